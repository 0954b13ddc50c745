"""Tracks when each session was changing its folder. A row with no end has a checkpoint or a rewind pending."""

from sqlite3 import Connection

from domain.checkpoint import CheckpointTaken, CheckpointWanted, RewindFailed, RewindRequested, Rewound
from domain.event import Event
from projections.view import View

TABLES = """
CREATE TABLE touches (session TEXT, turn TEXT, folder TEXT, ended INTEGER, PRIMARY KEY (session, turn)) WITHOUT ROWID;
CREATE INDEX touches_by_end ON touches (ended);
"""
PENDING = "SELECT session FROM touches WHERE ended IS NULL"


def apply(db: Connection, event: Event) -> None:
    turn = event.turn if isinstance(event, CheckpointWanted | CheckpointTaken) else "rewind"
    if isinstance(event, CheckpointWanted | RewindRequested):
        db.execute("REPLACE INTO touches SELECT id, ?, folder, NULL FROM sessions WHERE id = ?", (turn, event.session))
    elif not isinstance(event, CheckpointTaken) or event.moment == "after":
        db.execute("UPDATE touches SET ended = ? WHERE session = ? AND turn = ?", (event.position, event.session, turn))


VIEW = View(
    TABLES,
    (CheckpointWanted, CheckpointTaken, RewindRequested, Rewound, RewindFailed),
    apply,
    shows={"checkpoints": "SELECT * FROM touches"},
)


def others_at_work(db: Connection, session: str, folder: str, since: int) -> bool:
    """Whether another session worked in that folder, or one above or below it, since that position of the log."""
    query = """
        SELECT 1 FROM touches WHERE (ended IS NULL OR ended >= :since) AND session != :session
        AND (instr(folder || '/', :folder || '/') = 1 OR instr(:folder || '/', folder || '/') = 1) LIMIT 1
    """
    return bool(db.execute(query, {"session": session, "folder": folder, "since": since}).fetchone())
