"""Lists the sessions that need the person: those that ask, and those whose last turn ran in a terminal."""

from sqlite3 import Connection

from domain.event import Event
from domain.turn import TurnFinished, TurnStarted, TurnVolunteered
from projections.sessions import IN_CHAT, SELECT, SessionRow
from projections.view import View

TABLES = "CREATE TABLE last_turns (session TEXT PRIMARY KEY, terminal INTEGER, finished INTEGER) WITHOUT ROWID;"
ASKING = "id IN (SELECT session FROM open_work WHERE state = 'waiting')"
ANSWERED = "state = 'idle' AND id IN (SELECT session FROM last_turns WHERE terminal)"


def apply(db: Connection, event: Event) -> None:
    if isinstance(event, TurnStarted | TurnVolunteered):
        change = "ON CONFLICT DO UPDATE SET terminal = excluded.terminal"
        db.execute(f"INSERT INTO last_turns VALUES (?, ?, NULL) {change}", (event.session, event.terminal))
    else:
        db.execute("UPDATE last_turns SET finished = ? WHERE session = ?", (event.position, event.session))


VIEW = View(TABLES, (TurnStarted, TurnVolunteered, TurnFinished), apply)


def _where(db: Connection, condition: str, chat: str | None, limit: int) -> list[SessionRow]:
    query = f"{SELECT} WHERE {condition} AND {IN_CHAT} ORDER BY rank DESC LIMIT :limit"
    return [SessionRow(*row) for row in db.execute(query, {"chat": chat, "limit": limit})]


def waiting(db: Connection, chat: str | None, limit: int) -> list[SessionRow]:
    return _where(db, ASKING, chat, limit)


def inbox(db: Connection, chat: str | None, limit: int) -> list[SessionRow]:
    asking = waiting(db, chat, limit)
    return asking + _where(db, ANSWERED, chat, limit - len(asking))


def last_finish(db: Connection, session: str) -> int | None:
    """Returns the log position of the session's latest `turn.finished`."""
    row = db.execute("SELECT finished FROM last_turns WHERE session = ?", (session,)).fetchone()
    return row[0] if row else None
