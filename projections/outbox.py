"""The messages that are owed to each chat, and the delivery behind each one that was sent."""

from sqlite3 import Connection

from domain.delivery import DeliveryCancelled, DeliveryCompleted, DeliveryFailed, DeliveryQueued, PartDelivered
from domain.event import Event
from projections.view import View

TABLES = """
CREATE TABLE outbox (id TEXT PRIMARY KEY, chat TEXT, position INTEGER) WITHOUT ROWID;
CREATE INDEX outbox_in_order ON outbox (chat, position);
CREATE TABLE sent (chat TEXT, message_id INTEGER, delivery TEXT, PRIMARY KEY (chat, message_id)) WITHOUT ROWID;
"""


def fold(db: Connection, event: Event) -> None:
    if isinstance(event, DeliveryQueued):
        db.execute("INSERT INTO outbox VALUES (?, ?, ?)", (event.key, event.chat, event.position))
        return
    if isinstance(event, PartDelivered | DeliveryCompleted) and event.message_id:
        db.execute("REPLACE INTO sent SELECT chat, ?, id FROM outbox WHERE id = ?", (event.message_id, event.key))
    if not isinstance(event, PartDelivered):
        db.execute("DELETE FROM outbox WHERE id = ?", (event.key,))


VIEW = View(
    TABLES,
    (DeliveryQueued, PartDelivered, DeliveryCompleted, DeliveryFailed, DeliveryCancelled),
    fold,
    shows={"outbox": "SELECT * FROM outbox ORDER BY position"},
)


def chats(db: Connection) -> list[str]:
    return [row[0] for row in db.execute("SELECT DISTINCT chat FROM outbox")]


def first(db: Connection, chat: str) -> str | None:
    row = db.execute("SELECT id FROM outbox WHERE chat = ? ORDER BY position LIMIT 1", (chat,)).fetchone()
    return str(row[0]) if row else None


def owed(db: Connection) -> list[str]:
    return [row[0] for row in db.execute("SELECT id FROM outbox ORDER BY position")]


def delivery_of(db: Connection, chat: str, message_id: int) -> str | None:
    row = db.execute("SELECT delivery FROM sent WHERE chat = ? AND message_id = ?", (chat, message_id)).fetchone()
    return str(row[0]) if row else None


def oldest(db: Connection) -> int | None:
    position: int | None = db.execute("SELECT min(position) FROM outbox").fetchone()[0]
    return position
