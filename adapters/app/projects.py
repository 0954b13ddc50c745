"""Named folders, and how a chat comes to work in one."""

import os
import re
import subprocess
from contextlib import suppress

from adapters.app import macos, sessions
from adapters.app.app import App
from adapters.app.change import Change
from domain.chat import Chat, ChatConfigured, whole
from domain.delivery import Delivery, DeliveryCompleted, DeliveryFailed
from domain.event import Event, State
from domain.message import Message, Topic, message
from domain.project import PROJECTS, Project, ProjectHoused, Projects
from domain.turn import Prompt
from domain.values import Refused

CREDENTIALS = re.compile(r"(?<=http://)[^/\s\"]*@|(?<=https://)[^/\s\"]*@", re.IGNORECASE)


def placed(app: App, typed: str) -> str:
    """A relative path starts in the workspace."""
    path = os.path.expanduser(typed.strip().strip("'\"`“”"))
    return macos.true_path(os.path.join(sessions.workspace(app), path))


def existing(app: App, name: str, path: str, description: str = "") -> Project:
    if not os.path.isdir(path):
        raise Refused(f"{path} is not a folder. Check the path, or make it with /create.")
    origin = ""
    with suppress(OSError, subprocess.SubprocessError):
        words = ["git", "config", "--file", os.path.join(path, ".git/config"), "remote.origin.url"]
        origin = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=5).stdout.strip()
    return Project(name=name, path=app.place(path), description=description, origin=CREDENTIALS.sub("", origin))


def settle_in(change: Change, chat: str, folder: str, prompt: str = "") -> None:
    state = change.add(Chat(chat), ChatConfigured(folder=folder))
    session = sessions.open_session(change, sessions.upcoming(change.app, state), chat)
    warning = macos.access_warning([folder]) if macos.runs_under_launchd() else ""
    change.say(chat, message(f"New session: {session.engine} in {folder}.", warning))
    if prompt:
        sessions.ask(change, session, sessions.prompt_of(change.app, Prompt(text=prompt)), chat)


def enter(change: Change, chat: str, project: Project, *, forum: bool) -> None:
    """In a forum the folder has a topic of its own. Elsewhere the chat itself turns to it."""
    topics, group = change.load(Projects, PROJECTS).topics, whole(chat)
    housed = [each for each, name in topics.items() if name == project.name and whole(each) == group]
    if not forum or chat in housed:
        settle_in(change, chat, project.path)
    elif housed:
        change.say(housed[-1], message(f"This is the topic of {project.name}."))
        change.say(chat, message(f"{project.name} has its own topic in this group."))
    else:
        change.say(chat, Message(topic=Topic(name=project.name, folder=project.path, project=project.name)))


def react(change: Change, event: Event, before: State) -> None:
    """A topic is opened through the outbox, and Telegram's id for it comes back as the message's."""
    if not isinstance(before, Delivery) or not before.queued or not (topic := before.queued.message.topic):
        return
    chat = before.queued.chat
    if isinstance(event, DeliveryCompleted):
        chat = f"{whole(chat)}:{event.message_id}"
        if topic.project:
            change.add(Projects(PROJECTS), ProjectHoused(name=topic.project, chat=chat))
    elif isinstance(event, DeliveryFailed):
        advice = "Make the bot an admin who may manage topics. Until then, the work goes on here."
        change.say(chat, message(f"⚠️ No topic could be opened: {event.reason}. {advice}"))
    else:
        return
    try:
        settle_in(change, chat, topic.folder, topic.prompt)
    except Refused as refusal:
        change.say(chat, message(str(refusal)))
