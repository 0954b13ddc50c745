"""Adds, starts and closes tasks, for the chat and the command line."""

from secrets import token_hex

from adapters.app.core.change import Change
from adapters.app.usecases import sessions
from domain import task
from domain.session import Session, turns
from domain.task import Closing, Task, TaskAdded
from domain.turn import Prompt


def add(change: Change, like: Session, chat: str | None, title: str) -> str:
    turns.check_prompt(Prompt(text=title))
    return (
        change.about(None)
        .add(
            Task(token_hex(4)), TaskAdded(title=title, chat=chat, folder=like.place, engine=like.engine, mode=like.mode)
        )
        .id
    )


def start(change: Change, key: str, chat: str | None) -> tuple[str, str]:
    """Starts a task in a background session, and returns the ids of the session and the turn."""
    it = change.load(Task, key).open
    session = sessions.open_background(
        change, Session("", engine=it.engine, mode=it.mode).at(it.folder), chat, it.title, "task"
    )
    change.do(task.start, Task(key), session.id)
    return session.id, sessions.ask(change, session, Prompt(text=it.title), chat)


def close(change: Change, key: str, closing: Closing) -> None:
    session_id = change.load(Task, key).session
    change.about(session_id).do(task.close, Task(key), closing)
    if session_id:
        change.do(turns.stop_all, Session(session_id))
