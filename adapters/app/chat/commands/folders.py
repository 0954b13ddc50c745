"""Commands for named folders, topics and worktrees: /add, /clone, /create, /project, /worktree and others."""

import os
import re
from pathlib import Path

from adapters.app.chat.dispatch import Request, command
from adapters.app.chat.keyboards import paged, ticked
from adapters.app.queries import machines, session_settings
from adapters.app.system.masking import MASK
from adapters.app.usecases import projects, sessions
from adapters.app.usecases.operations import request_operation
from adapters.app.usecases.projects import occupied
from domain import project
from domain.message import Message, Topic, button, message
from domain.operation import AddWorktree, MakeProject, RemoveWorktree
from domain.place import parts
from domain.project import PROJECTS, Project, Projects
from domain.session import lifecycle
from domain.text import headline
from domain.values import Refused

PATH_START = re.compile(r"[~'\"`“]|.*[/:]")  # a word that no folder's name could be


def _known(request: Request) -> Projects:
    return request.change.load(Projects, PROJECTS)


def _words(request: Request, needed: int, most: int, usage: str) -> list[str]:
    if not all((words := request.words(most))[:needed]):
        raise Refused(f"Something is missing. Use: {usage}")
    return words


def _path(request: Request, typed: str) -> str:
    """Resolves a typed path on the machine that it names, or else on this one."""
    root, path = machines.split(request.app, typed)
    request.run_at(root)
    return projects.resolve_path(request.app, path)


def _make(request: Request, new: Project) -> None:
    _known(request).check_free(new.name)
    if occupied(parts(new.path)[1]):
        raise Refused(f"{new.path} already exists. `/add {new.name} {new.path}` adds it as it is.")
    task = MakeProject(project=new, git="no-git" not in request.flags, forum=request.forum)
    request_operation(request.change, request.chat, new.path, task)


@command(
    "clone",
    "Folders",
    "Clone a repository",
    usage="NAME URL [path]",
    example="/clone site https://example.com/you/site.git",
    details="Without a path, the clone goes into the workspace folder.",
    asks="Send a name for the folder, then the repository's URL, such as: site https://example.com/you/site.git",
    risky=True,
)
def clone(request: Request) -> None:
    name, url, path = _words(request, 2, 3, "/clone NAME URL [path]")
    if MASK in url or projects.CREDENTIALS.search(url):
        raise Refused("That address held a credential, which was not stored. Use SSH or git's credential helper.")
    request.app.secrets.refuse_altered(request.args, "The repository was not cloned")
    _make(request, Project(name=name, path=request.app.place(_path(request, path or name)), origin=url))


@command(
    "create",
    "Folders",
    "Make a new folder",
    usage="NAME [--no-git] [description]",
    example="/create notes --no-git My meeting notes",
    flags=("no-git",),
    asks="What should the new folder be called?",
)
def create(request: Request) -> None:
    name, description = _words(request, 1, 2, "/create NAME")
    path = request.app.place(_path(request, name))
    _make(request, Project(name=machines.split(request.app, name)[1], path=path, description=description))


@command(
    "add",
    "Folders",
    "Work in a folder of yours",
    usage="[NAME] [MACHINE:]PATH",
    example="/add ~/code/site",
    details="The folder gets a name, by default its own, and /project comes back to it.",
    asks="Which folder? Send its path, such as ~/code/site.",
    in_menu=True,
)
def add(request: Request) -> None:
    name, typed = request.words(2)
    if not typed or PATH_START.match(name):  # there is no name, and the path may have spaces
        name, typed = "", request.args
    path, known = _path(request, typed), _known(request).known
    folder = projects.existing(request.app, name or project.name_for(path, known), path)
    if not name and (named := [each for each in known.values() if each.path == folder.path]):
        folder = named[0]
    else:
        request.change.do(project.register, _known(request), folder)
    projects.enter(request.change, request.chat, folder, forum=request.forum)


@command(
    "describe",
    "Folders",
    "Describe a named folder",
    usage="NAME TEXT",
    example="/describe site The company's web site",
    asks="Send the folder's name, then its description.",
)
def describe(request: Request) -> str:
    name, text = _words(request, 1, 2, "/describe NAME TEXT")
    request.change.do(project.describe, _known(request), name, text)
    return "The description is saved."


@command("list", "Folders", "List the named folders", aliases=("projects",))
def list_(request: Request) -> Message | str:
    entries = [
        "\n".join(filter(None, (f"{each.name}: {each.path}", each.description, each.origin)))
        for each in _known(request).known.values()
    ]
    return message(*entries) if entries else "No folder has a name yet. See /add, /clone and /create."


def _picker(request: Request, verb: str, page: int) -> Message | str:
    here, known = request.peek().place, _known(request).known.values()
    buttons = [button(ticked(each.name, each.path == here), f"/{verb} {each.name}") for each in known]
    return paged("Which folder?", buttons, page, f"/projects_page {verb}") if buttons else list_(request)


@command("projects_page")
def projects_page(request: Request) -> Message | str:
    """Shows another page of the folders for /project or /remove."""
    verb, page = request.args.split()
    return _picker(request, verb, int(page))


@command(
    "remove", "Folders", "Remove a folder's name; its files stay", usage="NAME", example="/remove site", risky=True
)
def remove(request: Request) -> Message | str:
    if not request.args:
        return _picker(request, "remove", 1)
    removed = _known(request).named(request.args)
    request.change.do(project.remove, _known(request), removed.name)
    return f"Removed the name {removed.name}. The files stay in {removed.path}."


@command(
    "project",
    "Folders",
    "Switch to a named folder",
    usage="[NAME]",
    example="/project site",
    details="It starts a new session there. Without a name, it shows the folders to pick from.",
    in_menu=True,
)
def project_(request: Request) -> Message | str | None:
    if not request.args:
        return _picker(request, "project", 1)
    projects.enter(request.change, request.chat, _known(request).named(request.args), forum=request.forum)
    return None


@command(
    "new_thread",
    "Folders",
    "Start a new session in this folder; in a forum, in a new topic",
    usage="[prompt]",
    example="/new_thread Review the open pull requests",
)
def new_thread(request: Request) -> None:
    folder = session_settings.upcoming(request.app, request.settings).place
    if request.forum:
        topic = Topic(name=headline(request.args) or os.path.basename(folder), folder=folder, prompt=request.with_quote)
        request.change.say(request.chat, Message(topic=topic))
    else:
        projects.start_session_in(request.change, request.chat, folder, request.with_quote)


@command(
    "worktree",
    "Folders",
    "Give this session its own git worktree",
    usage="BRANCH | --remove",
    example="/worktree fix-login",
    flags=("remove",),
    asks="Which branch should the worktree use?",
)
def worktree(request: Request) -> None:
    request.local()
    lifecycle.check_idle(session := sessions.import_terminal_turns(request.app, request.session()))
    if "remove" not in request.flags:
        request.start_operation(AddWorktree(branch=request.args))
        return
    link = Path(session.folder, ".git")  # in a worktree, a file that names its entry in the repository
    repository, found, _ = (
        link.read_text().removeprefix("gitdir: ").partition("/.git/worktrees/") if link.is_file() else ("", "", "")
    )
    if not found:
        raise Refused("This session does not work in a worktree.")
    request.start_operation(
        RemoveWorktree(repository=os.path.realpath(link.parent / repository)),
    )
