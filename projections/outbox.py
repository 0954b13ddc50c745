"""Tracks the messages that wait to be sent to each chat, and which delivery each sent message came from.

A chat has two queues. Ordinary messages go out in order, and previews also wait for earlier ordinary messages.
"""

from sqlite3 import Connection

from domain.chat import root_chat
from domain.delivery import (
    DeliveryCancelled,
    DeliveryCompleted,
    DeliveryFailed,
    DeliveryHeld,
    DeliveryQueued,
    PartDelivered,
)
from domain.event import Event
from domain.update import UpdateReceived
from projections.view import View

TABLES = """
CREATE TABLE outbox (id TEXT PRIMARY KEY, chat TEXT, position INTEGER, preview INTEGER) WITHOUT ROWID;
CREATE INDEX outbox_in_order ON outbox (chat, preview, position);
CREATE TABLE held_chats (chat TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE sent (chat TEXT, message_id INTEGER, delivery TEXT, PRIMARY KEY (chat, message_id)) WITHOUT ROWID;
"""
OPEN = "chat NOT IN held_chats"
ITS_TURN = """NOT EXISTS (
    SELECT 1 FROM outbox lasting WHERE chat = outbox.chat AND preview = 0 AND position < outbox.position
)"""


def apply(db: Connection, event: Event) -> None:
    match event:
        case DeliveryQueued():
            db.execute("INSERT INTO outbox VALUES (?, ?, ?, ?)", (event.key, event.chat, event.position, event.preview))
        case DeliveryHeld():
            db.execute("REPLACE INTO held_chats SELECT chat FROM outbox WHERE id = ?", (event.key,))
        case UpdateReceived():
            db.execute("DELETE FROM held_chats WHERE chat = ?1 OR chat GLOB ?1 || ':*'", (root_chat(event.chat),))
        case _:
            if isinstance(event, PartDelivered | DeliveryCompleted) and event.message_id:
                sent = event.message_id, event.key
                db.execute("REPLACE INTO sent SELECT chat, ?, id FROM outbox WHERE id = ?", sent)
            if not isinstance(event, PartDelivered):
                db.execute("DELETE FROM outbox WHERE id = ?", (event.key,))


VIEW = View(
    TABLES,
    (DeliveryQueued, PartDelivered, DeliveryCompleted, DeliveryFailed, DeliveryCancelled, DeliveryHeld, UpdateReceived),
    apply,
    shows={"outbox": "SELECT * FROM outbox ORDER BY position"},
)


def chats(db: Connection) -> list[str]:
    """Returns the chats that have an ordinary message ready to send."""
    return [row[0] for row in db.execute(f"SELECT DISTINCT chat FROM outbox WHERE preview = 0 AND {OPEN}")]


def chats_with_previews(db: Connection) -> list[str]:
    query = f"SELECT DISTINCT chat FROM outbox WHERE preview = 1 AND {OPEN} AND {ITS_TURN}"
    return [row[0] for row in db.execute(query)]


def first(db: Connection, chat: str, *, preview: bool = False) -> str | None:
    """Returns the next delivery to send from one of the chat's two queues."""
    query = f"SELECT id FROM outbox WHERE chat = ? AND preview = ? AND {OPEN} AND {ITS_TURN} ORDER BY position LIMIT 1"
    row = db.execute(query, (chat, preview)).fetchone()
    return str(row[0]) if row else None


def pending(db: Connection) -> list[str]:
    return [row[0] for row in db.execute("SELECT id FROM outbox ORDER BY position")]


def delivery_of(db: Connection, chat: str, message_id: int) -> str | None:
    row = db.execute("SELECT delivery FROM sent WHERE chat = ? AND message_id = ?", (chat, message_id)).fetchone()
    return str(row[0]) if row else None


def has_sent(db: Connection, chat: str) -> bool:
    return bool(db.execute("SELECT 1 FROM sent WHERE chat = ? LIMIT 1", (chat,)).fetchone())


def has_sent_to_a_group(db: Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM sent WHERE chat GLOB '-*' LIMIT 1").fetchone())


def oldest(db: Connection) -> int | None:
    query = f"SELECT min(position) FROM outbox WHERE preview = 0 AND {OPEN}"
    position: int | None = db.execute(query).fetchone()[0]
    return position
