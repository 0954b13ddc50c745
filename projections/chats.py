"""Each chat's current session."""

from sqlite3 import Connection

from domain.chat import SessionLeft, SessionSelected
from domain.event import Event
from projections.view import View


def apply(db: Connection, event: Event) -> None:
    session = event.session if isinstance(event, SessionSelected) else None
    db.execute("REPLACE INTO chats VALUES (?, ?)", (event.key, session))


VIEW = View(
    "CREATE TABLE chats (id TEXT PRIMARY KEY, session TEXT) WITHOUT ROWID;",
    (SessionSelected, SessionLeft),
    apply,
    shows={"chats": "SELECT * FROM chats"},
)


def with_session(db: Connection, session: str) -> list[str]:
    return [row[0] for row in db.execute("SELECT id FROM chats WHERE session = ?", (session,))]
