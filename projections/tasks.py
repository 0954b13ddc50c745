"""The open tasks."""

from sqlite3 import Connection
from typing import NamedTuple

from domain.event import Event
from domain.task import TaskAdded, TaskClosed, TaskStarted
from projections.sessions import IN_CHAT
from projections.view import View

TABLES = (
    "CREATE TABLE tasks (id TEXT PRIMARY KEY, title TEXT, chat TEXT, position INTEGER, session TEXT) WITHOUT ROWID;"
)
ORDER = ("waiting", "review", "running", "queued", "open")  # what waits on a person comes first


class TaskRow(NamedTuple):
    id: str
    title: str
    state: str
    session: str | None


def apply(db: Connection, event: Event) -> None:
    match event:
        case TaskAdded():
            db.execute(
                "INSERT INTO tasks VALUES (?, ?, ?, ?, NULL)", (event.key, event.title, event.chat, event.position)
            )
        case TaskStarted():
            db.execute("UPDATE tasks SET session = ? WHERE id = ?", (event.session, event.key))
        case TaskClosed():
            db.execute("DELETE FROM tasks WHERE id = ?", (event.key,))


VIEW = View(
    TABLES, (TaskAdded, TaskStarted, TaskClosed), apply, shows={"tasks": "SELECT id, title, session FROM tasks"}
)


def listed(db: Connection, chat: str | None = None) -> list[TaskRow]:
    work = "SELECT max(state) FROM open_work WHERE session = tasks.session"
    state = f"coalesce(({work}), iif(session IS NULL, 'open', 'review'))"
    rows = db.execute(
        f"SELECT id, title, {state}, session FROM tasks WHERE {IN_CHAT} ORDER BY position", {"chat": chat}
    )
    return sorted(map(TaskRow._make, rows), key=lambda each: ORDER.index(each.state))
