"""The list of sessions, and which of them have work for an engine."""

from sqlite3 import Connection
from typing import NamedTuple

from domain.approval import ApprovalDecided, ApprovalRequested, ApprovalWithdrawn
from domain.engine import EngineEnded, EngineLaunched
from domain.event import Event
from domain.session import SessionConfigured, SessionOpened, SessionTitled
from domain.session.state import SessionForgotten, SessionStatusChanged
from domain.transcript import IMPORTER
from domain.turn import TurnDropped, TurnFinished, TurnJoined, TurnQueued, TurnRequeued, TurnStarted, TurnVolunteered
from domain.values import Refused
from projections import checkpoints
from projections.view import View

TABLES = """
CREATE TABLE sessions (
    id TEXT PRIMARY KEY, title TEXT DEFAULT '', engine TEXT, folder TEXT, chat TEXT,
    turns INTEGER DEFAULT 0, created REAL, updated REAL, launch TEXT, forgotten INTEGER DEFAULT 0,
    shelf TEXT DEFAULT 'active', rank REAL
) WITHOUT ROWID;
CREATE INDEX sessions_by_time ON sessions (rank);
CREATE INDEX sessions_launched ON sessions (launch) WHERE launch IS NOT NULL;
CREATE TABLE open_work (session TEXT, id TEXT, state TEXT, PRIMARY KEY (session, id)) WITHOUT ROWID;
"""
# The states sort by urgency: waiting (for a person), running, queued.
SELECT = """
SELECT id, title, engine, folder,
    coalesce(
        (SELECT max(state) FROM open_work WHERE session = sessions.id),
        iif(forgotten, 'forgotten', nullif(shelf, 'active')), 'idle'
    ) AS state,
    chat, turns, created, updated FROM sessions
"""
# A chat with all of its topics, or every session if :chat is NULL.
IN_CHAT = "(:chat IS NULL OR instr(chat || ':', :chat || ':') = 1)"


class SessionRow(NamedTuple):
    id: str
    title: str
    engine: str
    folder: str
    state: str
    chat: str | None
    turns: int
    created: float
    updated: float


def apply(db: Connection, event: Event) -> None:
    def update(assignments: str, *values: object) -> None:
        db.execute(f"UPDATE sessions SET {assignments} WHERE id = ?", (*values, event.session))

    def work(key: str, state: str | None) -> None:
        if state:
            db.execute("REPLACE INTO open_work VALUES (?, ?, ?)", (event.session, key, state))
        else:
            db.execute("DELETE FROM open_work WHERE session = ? AND id = ?", (event.session, key))

    def rank() -> None:
        """Moves the session to the top of the list, even if the clock was set back. Imports sort by their own time."""
        if event.actor == IMPORTER:
            update("rank = ?", event.at)
        else:
            update("rank = max(?, coalesce((SELECT max(rank) FROM sessions), 0) + 0.001)", event.at)

    match event:
        case ApprovalRequested():
            work(event.approval, "waiting")
        case ApprovalDecided() | ApprovalWithdrawn():
            work(event.approval, None)
        case TurnQueued():
            work(event.turn, "queued")
            update("turns = turns + 1, updated = ?, chat = coalesce(chat, ?)", event.at, event.chat)
            rank()
        case TurnStarted() | TurnVolunteered():
            work(event.turn, "running")
        case TurnRequeued():
            work(event.turn, "queued")
        case TurnFinished() | TurnDropped() | TurnJoined():
            work(event.turn, None)
        case SessionOpened():
            db.execute(
                "INSERT INTO sessions (id, engine, folder, chat, created, updated, shelf) VALUES (?, ?, ?, ?, ?, ?, ?)",
                (
                    event.session,
                    event.engine,
                    event.folder,
                    event.chat,
                    event.at,
                    event.at,
                    "apart" if event.purpose else "active",
                ),
            )
            rank()
        case SessionTitled():
            update("title = ?", event.title)
        case SessionForgotten():
            update("title = '', forgotten = 1")
        case SessionConfigured():
            update("engine = coalesce(?, engine), folder = coalesce(?, folder)", event.engine, event.folder)
        case SessionStatusChanged():
            update("shelf = ?", event.shelf)
        case EngineLaunched():
            update("launch = ?", event.launch)
        case EngineEnded():
            update("launch = NULL")


VIEW = View(
    TABLES,
    (
        *(
            SessionOpened,
            SessionTitled,
            SessionConfigured,
            SessionForgotten,
            SessionStatusChanged,
            EngineLaunched,
            EngineEnded,
        ),
        *(TurnQueued, TurnStarted, TurnVolunteered, TurnRequeued, TurnFinished, TurnDropped, TurnJoined),
        *(ApprovalRequested, ApprovalDecided, ApprovalWithdrawn),
    ),
    apply,
    shows={"sessions": f"{SELECT} ORDER BY rank DESC", "work": "SELECT * FROM open_work"},
)


def latest(db: Connection, limit: int = -1) -> list[SessionRow]:
    return [SessionRow(*row) for row in db.execute(f"{SELECT} ORDER BY rank DESC LIMIT ?", (limit,))]


def with_status(db: Connection, shelf: str | None, chat: str | None = None, limit: int = -1) -> list[SessionRow]:
    """Lists the sessions with that status, or the active and the archived ones if it is None."""
    where = f"shelf IN ('active', 'archived') AND shelf = coalesce(:shelf, shelf) AND {IN_CHAT}"
    rows = db.execute(
        f"{SELECT} WHERE {where} ORDER BY rank DESC LIMIT :limit", {"shelf": shelf, "chat": chat, "limit": limit}
    )
    return [SessionRow(*row) for row in rows]


def find(db: Connection, prefix: str, chat: str | None = None) -> SessionRow:
    key = prefix.strip().lower().encode(errors="replace").decode()
    query = f"{SELECT} WHERE id >= :key AND id < :end AND {IN_CHAT} LIMIT 5"
    rows = db.execute(query, {"key": key, "end": key + "\U0010ffff", "chat": chat}).fetchall()
    if not rows or not key:
        raise Refused(f"No session's id starts with {prefix!r}. `tapeline sessions` lists them.")
    if len(rows) > 1:
        raise Refused(f"Several ids start with {prefix!r}: {', '.join(row[0] for row in rows)}. Give more of the id.")
    return SessionRow(*rows[0])


def places(db: Connection) -> list[tuple[str, str]]:
    """Returns the id and place of each session that has a turn to run, an engine to read or a checkpoint to take."""
    query = f"""
        SELECT id, folder FROM sessions WHERE id IN (
            SELECT session FROM open_work UNION ALL SELECT id FROM sessions WHERE launch IS NOT NULL
            UNION ALL {checkpoints.PENDING}
        )
    """
    return db.execute(query).fetchall()


def pending(db: Connection) -> list[str]:
    return [key for key, _ in places(db)]


def running(db: Connection) -> list[str]:
    return [row[0] for row in db.execute("SELECT session FROM open_work WHERE state = 'running'")]


def launches(db: Connection) -> dict[str, str]:
    """Maps each launch that has not ended, according to the log, to its session."""
    return dict(db.execute("SELECT launch, id FROM sessions WHERE launch IS NOT NULL"))
