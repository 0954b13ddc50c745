"""Describes named folders, and moves a chat into one."""

import os
import re
import subprocess
from contextlib import suppress

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.queries import session_settings
from adapters.app.system import macos
from adapters.app.usecases import sessions
from domain.chat import Chat, ChatConfigured, root_chat
from domain.message import Message, Topic, message
from domain.project import PROJECTS, Project, Projects
from domain.turn import Prompt
from domain.values import Refused

CREDENTIALS = re.compile(r"(?<=http://)[^/\s\"]*@|(?<=https://)[^/\s\"]*@", re.IGNORECASE)


def resolve_path(app: App, typed: str) -> str:
    """Resolves a typed path. A relative one starts in the workspace."""
    path = os.path.expanduser(typed.strip().strip("'\"`“”"))
    return macos.true_path(os.path.join(session_settings.workspace(app), path))


def existing(app: App, name: str, path: str, description: str = "") -> Project:
    if not os.path.isdir(path):
        raise Refused(f"{path} is not a folder. Check the path, or make it with /create.")
    origin = ""
    with suppress(OSError, subprocess.SubprocessError):
        words = ["git", "config", "--file", os.path.join(path, ".git/config"), "remote.origin.url"]
        origin = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=5).stdout.strip()
    return Project(name=name, path=app.place(path), description=description, origin=CREDENTIALS.sub("", origin))


def start_session_in(change: Change, chat: str, folder: str, prompt: str = "") -> None:
    state = change.add(Chat(chat), ChatConfigured(folder=folder))
    session = sessions.open_session(change, session_settings.upcoming(change.app, state), chat)
    warning = macos.access_warning([folder]) if macos.runs_under_launchd() else ""
    change.about(session.id).say(chat, message(f"New session: {session.engine} in {folder}.", warning))
    if prompt:
        sessions.ask(change, session, sessions.prompt_of(change.app, Prompt(text=prompt)), chat)


def enter(change: Change, chat: str, project: Project, *, forum: bool) -> None:
    """Starts a session in a named folder: in the folder's own topic in a forum, and otherwise in this chat."""
    topics, group = change.load(Projects, PROJECTS).topics, root_chat(chat)
    housed = [each for each, name in topics.items() if name == project.name and root_chat(each) == group]
    if not forum or chat in housed:
        start_session_in(change, chat, project.path)
    elif housed:
        change.say(housed[-1], message(f"This is the topic of {project.name}."))
        change.say(chat, message(f"{project.name} has its own topic in this group."))
    else:
        change.say(chat, Message(topic=Topic(name=project.name, folder=project.path, project=project.name)))


def occupied(path: str) -> bool:
    return os.path.lexists(path) and (not os.path.isdir(path) or bool(os.listdir(path)))
