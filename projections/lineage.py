"""Tracks the engines' own session ids, forks, how far session files were read, and unfinished erasures."""

from sqlite3 import Connection

from domain.engine import EngineIdentified
from domain.event import Event
from domain.maintenance import ErasureCompleted
from domain.session.state import SessionForgotten, SessionOpened
from domain.transcript import TranscriptRead
from projections.view import View

TABLES = """
CREATE TABLE natives (native TEXT PRIMARY KEY, session TEXT) WITHOUT ROWID;
CREATE TABLE forks (parent TEXT, position INTEGER, session TEXT, PRIMARY KEY (parent, position)) WITHOUT ROWID;
CREATE TABLE transcripts (source TEXT PRIMARY KEY, place INTEGER) WITHOUT ROWID;
CREATE TABLE erasures (session TEXT PRIMARY KEY) WITHOUT ROWID;
"""


def apply(db: Connection, event: Event) -> None:
    match event:
        case EngineIdentified():
            db.execute("INSERT OR IGNORE INTO natives VALUES (?, ?)", (event.native, event.session))
        case SessionOpened(parent=str(parent)):
            db.execute("INSERT INTO forks VALUES (?, ?, ?)", (parent, event.position, event.session))
        case TranscriptRead():
            db.execute("REPLACE INTO transcripts VALUES (?, ?)", (event.source, event.place))
        case SessionForgotten():
            db.execute("REPLACE INTO erasures VALUES (?)", (event.session,))
        case ErasureCompleted():
            db.execute("DELETE FROM erasures WHERE session = ?", (event.session,))


VIEW = View(
    TABLES,
    (EngineIdentified, SessionOpened, TranscriptRead, SessionForgotten, ErasureCompleted),
    apply,
    shows={"forks": "SELECT session, parent FROM forks", "erasures": "SELECT session FROM erasures"},
)


def session_of(db: Connection, native: str) -> str | None:
    row = db.execute("SELECT session FROM natives WHERE native = ?", (native,)).fetchone()
    return str(row[0]) if row else None


def forks_of(db: Connection, session: str) -> list[int]:
    """Returns the log position at which each fork of the session was opened."""
    return [row[0] for row in db.execute("SELECT position FROM forks WHERE parent = ? ORDER BY position", (session,))]


def place_in(db: Connection, source: str) -> int:
    row = db.execute("SELECT place FROM transcripts WHERE source = ?", (source,)).fetchone()
    return int(row[0]) if row else 0


def erasures(db: Connection) -> list[str]:
    return [row[0] for row in db.execute("SELECT session FROM erasures")]
