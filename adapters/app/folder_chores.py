"""Chores that make or remove a folder. Each ends in the same state however often a crash makes it start again."""

import asyncio
import os
import re
import shutil
from pathlib import Path

from adapters.app import projects, sessions
from adapters.app.change import Change
from adapters.app.chores import Done, Hands
from domain import project
from domain.chore import AddWorktree, MakeProject, RemoveWorktree
from domain.project import PROJECTS, Projects
from domain.session import Session, managing
from domain.values import Refused
from projections import sessions as listing


async def perform(hands: Hands, task: MakeProject | AddWorktree | RemoveWorktree) -> Done:
    match task:
        case MakeProject():
            return await _make_project(hands, task)
        case AddWorktree():
            return await _add_worktree(hands, task)
        case RemoveWorktree():
            return await _remove_worktree(hands, task)


def occupied(path: str) -> bool:
    return os.path.lexists(path) and (not os.path.isdir(path) or bool(os.listdir(path)))


async def _make_project(hands: Hands, task: MakeProject) -> Done:
    """It is made beside its place and renamed, so that the place holds all of it or nothing."""
    path, origin = Path(hands.folder), task.project.origin
    draft, parent = path.with_name(f".{path.name}.{hands.key}"), str(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    await asyncio.to_thread(shutil.rmtree, draft, ignore_errors=True)
    if not occupied(str(path)):  # it was free when the chore was asked for
        try:
            draft.mkdir()
            if origin:
                await hands.git("clone", "--quiet", "--", origin, str(draft), folder=parent)
            elif task.git:
                await hands.git("init", "--quiet", str(draft), folder=parent)
            draft.rename(path)
        finally:
            await asyncio.to_thread(shutil.rmtree, draft, ignore_errors=True)

    def then(change: Change) -> None:
        change.do(project.register, Projects(PROJECTS), task.project)
        projects.enter(change, hands.request.chat, task.project, forum=task.forum)

    return Done(f"{task.project.name} is ready in {task.project.path}.", then=then)


async def _add_worktree(hands: Hands, task: AddWorktree) -> Done:
    if (await hands.run("git", "check-ref-format", "--branch", task.branch))[0] or task.branch.startswith("-"):
        raise Refused(f"{task.branch!r} cannot be a branch's name. Use letters, digits, dashes and slashes.")
    if (await hands.run("git", "rev-parse", "--verify", "HEAD"))[0]:
        raise Refused(f"{hands.folder} is no git repository with a commit, so it can have no worktree.")
    await hands.git("worktree", "prune")
    trees = [_fields(each) for each in (await hands.git("worktree", "list", "--porcelain")).split("\n\n")]
    name = re.sub(r"[^\w.-]", "-", f"{os.path.basename(trees[0]['worktree'])}-{task.branch}")
    path = os.path.join(sessions.workspace(hands.app), "worktrees", name)
    found = next((each for each in trees if each.get("branch") == f"refs/heads/{task.branch}"), None)
    if found is trees[0]:
        raise Refused(f"{task.branch} is checked out in {trees[0]['worktree']} itself. Name another branch.")
    if half_made := next(
        (each for each in trees if (each["worktree"], each.get("locked")) == (path, "initializing")), None
    ):
        await hands.git("worktree", "remove", "--force", "--force", path)
    if found and found is not half_made:
        path = found["worktree"]
    else:
        known = await hands.git("for-each-ref", f"refs/heads/{task.branch}", f"refs/remotes/*/{task.branch}")
        await hands.git("worktree", "add", "--quiet", *((path, task.branch) if known else ("-b", task.branch, path)))
    moved = f"This session now works on {task.branch} in {path}. `/worktree --remove` brings it back."
    return Done(
        moved, then=lambda change: change.do(managing.move, Session(change.session or ""), os.path.realpath(path))
    )


def _fields(paragraph: str) -> dict[str, str]:
    return {line.partition(" ")[0]: line.partition(" ")[2] for line in paragraph.splitlines()}


async def _remove_worktree(hands: Hands, task: RemoveWorktree) -> Done:
    path, session = hands.folder, hands.request.session or ""
    if os.path.isdir(path):
        if any(
            each.folder == hands.request.folder and each.state in ("queued", "running", "waiting")
            for each in listing.latest(hands.app.views)
        ):
            raise Refused("A session is at work in that worktree. Wait for it, or stop it first.")
        # git itself would delete ignored files, such as a .env, without asking.
        unsaved = await hands.git("status", "--short", "--ignored", "--untracked-files=normal")
        if not unsaved and not await hands.git("for-each-ref", "--contains", "HEAD", "--count=1"):
            unsaved = "commits that are on no branch"
        if unsaved:
            raise Refused(f"The worktree stays, because it holds unsaved work. Commit or delete it:\n{unsaved[:2000]}")
        await hands.git("worktree", "remove", path, folder=task.repository)

    def bring_back(change: Change) -> None:
        """Its forks work there too."""
        there = [each.id for each in listing.latest(hands.app.views) if each.folder == hands.request.folder]
        for key in dict.fromkeys((session, *there)):
            change.do(managing.move, Session(key), task.repository)

    back = f"The worktree is removed, and its branch stays. This session works in {task.repository} again."
    return Done(back, then=bring_back)
