"""Tracks the Telegram updates that are not yet handled, and the turn that each message became."""

from sqlite3 import Connection
from typing import NamedTuple

from domain.event import Event
from domain.update import UpdateHandled, UpdateReceived
from projections.view import View

TABLES = """
CREATE TABLE inbox (id TEXT PRIMARY KEY, chat TEXT, position INTEGER) WITHOUT ROWID;
CREATE TABLE prompted (
    chat TEXT, message_id INTEGER, session TEXT, turn TEXT, latest TEXT, PRIMARY KEY (chat, message_id)
) WITHOUT ROWID;
"""
PROMPTED = """
INSERT INTO prompted VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET latest = excluded.latest,
    turn = coalesce(excluded.turn, turn), session = iif(excluded.turn IS NULL, session, excluded.session)
"""
LARGEST_BATCH = 200  # messages


class Earlier(NamedTuple):
    session: str | None
    turn: str | None
    update: str  # the one that has its latest text


def apply(db: Connection, event: Event) -> None:
    match event:
        case UpdateReceived():
            db.execute("INSERT INTO inbox VALUES (?, ?, ?)", (event.key, event.chat, event.position))
        case UpdateHandled():
            db.execute("DELETE FROM inbox WHERE id = ?", (event.key,))
            if event.message_id:
                db.execute(PROMPTED, (event.chat, event.message_id, event.session, event.turn, event.key))


VIEW = View(TABLES, (UpdateReceived, UpdateHandled), apply, shows={"inbox": "SELECT * FROM inbox ORDER BY position"})


def chats(db: Connection) -> list[str]:
    return [row[0] for row in db.execute("SELECT DISTINCT chat FROM inbox")]


def waiting(db: Connection, chat: str) -> list[str]:
    return [row[0] for row in db.execute("SELECT id FROM inbox WHERE chat = ? ORDER BY position", (chat,))]


def earlier(db: Connection, chat: str, message_id: int) -> Earlier | None:
    query = "SELECT session, turn, latest FROM prompted WHERE chat = ? AND message_id = ?"
    return next(map(Earlier._make, db.execute(query, (chat, message_id))), None)


def batch_around(db: Connection, chat: str, message_id: int, turn: str) -> list[str]:
    """Returns the updates of all the messages that were combined into the turn."""
    query = "SELECT latest FROM prompted WHERE chat = ? AND message_id BETWEEN ? AND ? AND turn = ? ORDER BY message_id"
    return [row[0] for row in db.execute(query, (chat, message_id - LARGEST_BATCH, message_id + LARGEST_BATCH, turn))]


def oldest(db: Connection) -> int | None:
    position: int | None = db.execute("SELECT min(position) FROM inbox").fetchone()[0]
    return position
