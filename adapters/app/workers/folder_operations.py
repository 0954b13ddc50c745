"""Runs the operations that make or remove a folder. Each is safe to start again after a crash."""

import asyncio
import os
import re
import shutil
from pathlib import Path

from adapters.app.core.change import Change
from adapters.app.queries import session_settings
from adapters.app.usecases import projects
from adapters.app.usecases.projects import occupied
from adapters.app.workers.process_runner import OperationResult, ProcessRunner
from domain import project
from domain.operation import AddWorktree, MakeProject, RemoveWorktree
from domain.project import PROJECTS, Projects
from domain.session import Session, lifecycle
from domain.values import Refused
from projections import sessions as listing


async def perform(runner: ProcessRunner, task: MakeProject | AddWorktree | RemoveWorktree) -> OperationResult:
    match task:
        case MakeProject():
            return await _make_project(runner, task)
        case AddWorktree():
            return await _add_worktree(runner, task)
        case RemoveWorktree():
            return await _remove_worktree(runner, task)


async def _make_project(runner: ProcessRunner, task: MakeProject) -> OperationResult:
    """Creates or clones a named folder. It is built under a temporary name, so it appears complete or not at all."""
    path, origin = Path(runner.folder), task.project.origin
    draft, parent = path.with_name(f".{path.name}.{runner.key}"), str(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    await asyncio.to_thread(shutil.rmtree, draft, ignore_errors=True)
    if not occupied(str(path)):  # it was free at the request, so only an earlier attempt can have filled it
        try:
            draft.mkdir()
            if origin:
                await runner.git("clone", "--quiet", "--", origin, str(draft), folder=parent)
            elif task.git:
                await runner.git("init", "--quiet", str(draft), folder=parent)
            draft.rename(path)
        finally:
            await asyncio.to_thread(shutil.rmtree, draft, ignore_errors=True)

    def then(change: Change) -> None:
        change.do(project.register, Projects(PROJECTS), task.project)
        projects.enter(change, runner.request.chat, task.project, forum=task.forum)

    return OperationResult(f"{task.project.name} is ready in {task.project.path}.", then=then)


async def _add_worktree(runner: ProcessRunner, task: AddWorktree) -> OperationResult:
    if (await runner.run("git", "check-ref-format", "--branch", task.branch))[0] or task.branch.startswith("-"):
        raise Refused(f"{task.branch!r} cannot be a branch's name. Use letters, digits, dashes and slashes.")
    if (await runner.run("git", "rev-parse", "--verify", "HEAD"))[0]:
        raise Refused(f"{runner.folder} is not a git repository with a commit, so it cannot have a worktree.")
    await runner.git("worktree", "prune")
    trees = [_fields(each) for each in (await runner.git("worktree", "list", "--porcelain")).split("\n\n")]
    name = re.sub(r"[^\w.-]", "-", f"{os.path.basename(trees[0]['worktree'])}-{task.branch}")
    path = os.path.join(session_settings.workspace(runner.app), "worktrees", name)
    found = next((each for each in trees if each.get("branch") == f"refs/heads/{task.branch}"), None)
    if found is trees[0]:
        raise Refused(f"{task.branch} is checked out in {trees[0]['worktree']} itself. Name another branch.")
    if half_made := next(
        (each for each in trees if (each["worktree"], each.get("locked")) == (path, "initializing")), None
    ):
        await runner.git("worktree", "remove", "--force", "--force", path)
    if found and found is not half_made:
        path = found["worktree"]
    else:
        known = await runner.git("for-each-ref", f"refs/heads/{task.branch}", f"refs/remotes/*/{task.branch}")
        await runner.git("worktree", "add", "--quiet", *((path, task.branch) if known else ("-b", task.branch, path)))
    moved = f"This session now works on {task.branch} in {path}. `/worktree --remove` brings it back."
    return OperationResult(
        moved,
        then=lambda change: change.do(lifecycle.move, Session(runner.request.session or ""), os.path.realpath(path)),
    )


def _fields(paragraph: str) -> dict[str, str]:
    return {line.partition(" ")[0]: line.partition(" ")[2] for line in paragraph.splitlines()}


async def _remove_worktree(runner: ProcessRunner, task: RemoveWorktree) -> OperationResult:
    path, session = runner.folder, runner.request.session or ""
    if os.path.isdir(path):
        if any(
            each.folder == runner.request.folder and each.state in ("queued", "running", "waiting")
            for each in listing.latest(runner.app.views)
        ):
            raise Refused("A session is at work in that worktree. Wait for it, or stop it first.")
        # git itself would delete ignored files, such as a .env, without asking.
        unsaved = await runner.git("status", "--short", "--ignored", "--untracked-files=normal")
        if not unsaved and not await runner.git("for-each-ref", "--contains", "HEAD", "--count=1"):
            unsaved = "commits that are on no branch"
        if unsaved:
            raise Refused(f"The worktree stays, because it holds unsaved work. Commit or delete it:\n{unsaved[:2000]}")
        await runner.git("worktree", "remove", path, folder=task.repository)

    def bring_back(change: Change) -> None:
        """Moves the session, and any fork that works in the worktree, back to the repository."""
        there = [each.id for each in listing.latest(runner.app.views) if each.folder == runner.request.folder]
        for key in dict.fromkeys((session, *there)):
            change.do(lifecycle.move, Session(key), task.repository)

    back = f"The worktree is removed, and its branch stays. This session works in {task.repository} again."
    return OperationResult(back, then=bring_back)
