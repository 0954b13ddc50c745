"""Lists jobs and watches, with the last outcome and the next due time of each."""

from sqlite3 import Connection
from typing import NamedTuple

from domain.event import Event
from domain.routine import (
    SET_BACK_SECONDS,
    Definition,
    Kind,
    RoutineDefined,
    RoutineDeleted,
    RoutineScheduled,
    RoutineToggled,
    RunFinished,
    RunMissed,
    RunRequested,
    RunStarted,
    SnapshotTaken,
    WatchChecked,
)
from domain.values import Refused
from projections.sessions import IN_CHAT
from projections.view import View

TABLES = """
CREATE TABLE routines (
    id TEXT PRIMARY KEY, kind TEXT, name TEXT, schedule TEXT, prompt TEXT, url TEXT, chat TEXT, created INTEGER,
    enabled INTEGER DEFAULT 1, due REAL, outcome TEXT DEFAULT '', outcome_at REAL, requested INTEGER DEFAULT 0,
    scheduled_at REAL
) WITHOUT ROWID;
CREATE INDEX routines_by_due ON routines (due) WHERE due IS NOT NULL;
CREATE INDEX routines_by_scheduling ON routines (scheduled_at) WHERE due IS NOT NULL;
CREATE INDEX routines_requested ON routines (id) WHERE requested;
CREATE TABLE routine_history (routine TEXT, position INTEGER, PRIMARY KEY (routine, position)) WITHOUT ROWID;
"""
SELECT = "SELECT id, kind, name, schedule, prompt, url, chat, enabled, due, outcome, outcome_at FROM routines"
DEFINE = """
INSERT INTO routines (id, kind, name, schedule, prompt, url, chat, created) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET name = excluded.name, schedule = excluded.schedule, prompt = excluded.prompt
"""


class RoutineRow(NamedTuple):
    id: str
    kind: Kind
    name: str
    schedule: str
    prompt: str
    url: str
    chat: str | None
    enabled: bool
    due: float | None
    outcome: str
    outcome_at: float | None


def apply(db: Connection, event: Event) -> None:
    def update(assignments: str, *values: object) -> None:
        db.execute(f"UPDATE routines SET {assignments} WHERE id = ?", (*values, event.key))

    def happened(outcome: str, *, noted: bool = True) -> None:
        update("outcome = ?, outcome_at = ?", outcome, event.at)
        if noted:
            db.execute("INSERT INTO routine_history VALUES (?, ?)", (event.key, event.position))

    match event:
        case RoutineDefined(definition=Definition() as it):
            db.execute(
                DEFINE, (event.key, it.kind, it.name, it.schedule.words, it.prompt, it.url, it.chat, event.position)
            )
        case RoutineToggled():
            update("enabled = ?", event.enabled)
        case RoutineDeleted():
            db.execute("DELETE FROM routines WHERE id = ?", (event.key,))
        case RoutineScheduled():
            update("due = ?, scheduled_at = ?", event.due, event.at)
        case RunRequested():
            update("requested = 1")
        case RunStarted():
            update("requested = 0")
            happened("running", noted=False)
        case RunMissed():
            update("requested = 0")
            happened("missed")
        case RunFinished():
            happened(event.outcome)
        case WatchChecked():
            update("requested = 0")
            happened("failed" if event.error else "unchanged", noted=bool(event.error))
        case SnapshotTaken():
            happened("snapshot taken")


VIEW = View(
    TABLES,
    (
        *(RoutineDefined, RoutineToggled, RoutineDeleted, RoutineScheduled),
        *(RunRequested, RunStarted, RunMissed, RunFinished, WatchChecked, SnapshotTaken),
    ),
    apply,
    shows={"jobs and watches": SELECT},
)


def listed(db: Connection, kind: Kind | None = None, chat: str | None = None) -> list[RoutineRow]:
    query = f"{SELECT} WHERE kind = coalesce(:kind, kind) AND {IN_CHAT} ORDER BY created"
    rows = map(RoutineRow._make, db.execute(query, {"kind": kind, "chat": chat}))
    return [each._replace(enabled=bool(each.enabled)) for each in rows]


def find(db: Connection, kind: Kind | None, typed: str, chat: str | None = None) -> RoutineRow:
    """Finds a job or watch by its name, or by the start of its id."""
    key, known = " ".join(typed.casefold().split()), listed(db, kind, chat)
    found = [each for each in known if each.name.casefold() == key] or [
        e for e in known if key and e.id.startswith(key)
    ]
    if len(found) > 1:
        raise Refused(f"Several match {typed[:80]!r}. Give an id: {', '.join(each.id for each in found[:10])}.")
    if not found:
        raise Refused(
            f"No {kind or 'job or watch'} has the name or id {typed[:80]!r}. List them to see which there are."
        )
    return found[0]


def pending(db: Connection, now: float) -> list[str]:
    """Lists the routines that are due, were asked to run, or were scheduled before the clock was set back."""
    query = """
        SELECT id FROM routines WHERE due <= ? UNION ALL SELECT id FROM routines WHERE requested
        UNION ALL SELECT id FROM routines WHERE scheduled_at > ? AND due IS NOT NULL
    """
    return [row[0] for row in db.execute(query, (now, now + SET_BACK_SECONDS))]


def soonest(db: Connection, after: float) -> float | None:
    due: float | None = db.execute("SELECT min(due) FROM routines WHERE due > ?", (after,)).fetchone()[0]
    return due


def history(db: Connection, routine: str, limit: int) -> list[int]:
    """Returns the log positions of a routine's outcomes, the latest first."""
    query = "SELECT position FROM routine_history WHERE routine = ? ORDER BY position DESC LIMIT ?"
    return [row[0] for row in db.execute(query, (routine, limit))]
