"""Indexes, for each file, the tool calls that tried to change it and the checkpoints that found it changed."""

import posixpath
from sqlite3 import Connection

from domain.action import Action
from domain.checkpoint import CheckpointTaken
from domain.engine import ToolCalled
from domain.event import Event
from domain.place import parts, placed
from projections.view import View

TABLES = "CREATE TABLE changes (path TEXT, at REAL, position INTEGER, PRIMARY KEY (path, at, position)) WITHOUT ROWID;"


def paths_of(action: Action, place: str) -> list[str]:
    """Returns the absolute paths that an action touches, each with its machine (see `domain.place`)."""
    machine, folder = parts(place)
    return [placed(machine, posixpath.normpath(posixpath.join(folder, action.cwd, path))) for path in action.paths]


def apply(db: Connection, event: Event) -> None:
    def place() -> str:
        return str(db.execute("SELECT folder FROM sessions WHERE id = ?", (event.session,)).fetchone()[0])

    paths: list[str] = []
    if isinstance(event, ToolCalled) and event.action.kind == "edit":
        paths = paths_of(event.action, place())
    elif isinstance(event, CheckpointTaken) and event.changed:
        paths = paths_of(Action(cwd=event.folder, paths=event.changed), place())
    for path in paths:
        db.execute("INSERT OR IGNORE INTO changes VALUES (?, ?, ?)", (path, event.at, event.position))


VIEW = View(
    TABLES,
    (ToolCalled, CheckpointTaken),
    apply,
    shows={"changes": "SELECT path, count(*) AS calls FROM changes GROUP BY path"},
)


def of_file(db: Connection, path: str, limit: int, skip: int = 0) -> list[int]:
    """Returns the log positions of the events that changed a file, the latest first."""
    query = "SELECT position FROM changes WHERE path = ? ORDER BY at DESC, position DESC LIMIT ? OFFSET ?"
    return [row[0] for row in db.execute(query, (path, limit, skip))]
