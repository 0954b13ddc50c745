"""Lists the unfinished operations."""

from sqlite3 import Connection

from domain.event import Event
from domain.operation import OperationFinished, OperationRequested
from projections.view import View


def apply(db: Connection, event: Event) -> None:
    if isinstance(event, OperationRequested):
        db.execute("INSERT INTO chores VALUES (?, ?, ?)", (event.key, event.chat, event.folder))
    else:
        db.execute("DELETE FROM chores WHERE id = ?", (event.key,))


VIEW = View(
    "CREATE TABLE chores (id TEXT PRIMARY KEY, chat TEXT, folder TEXT) WITHOUT ROWID;",
    (OperationRequested, OperationFinished),
    apply,
    shows={"chores": "SELECT * FROM chores"},
)


def open_operations(db: Connection, chat: str | None = None) -> list[str]:
    return [row[0] for row in db.execute("SELECT id FROM chores WHERE chat = coalesce(?, chat)", (chat,))]


def places(db: Connection) -> list[tuple[str, str]]:
    """Returns the id and the place of each unfinished operation."""
    return db.execute("SELECT id, folder FROM chores").fetchall()
