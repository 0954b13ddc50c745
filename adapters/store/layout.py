"""Defines the log file's tables, other than eventsourcing's `stored_events`."""

from domain.event import stream_of
from domain.maintenance import LOG, Maintenance
from domain.values import Refused

FORMAT = 1
ERASURES = stream_of(Maintenance, LOG)  # the name of the stream that lists erasures
LOCK_SECONDS = 30
FIXED = "BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END"
TABLES = (
    "CREATE TABLE IF NOT EXISTS chain (position INTEGER PRIMARY KEY, hash BLOB NOT NULL)",
    "CREATE TABLE IF NOT EXISTS bodies (position INTEGER PRIMARY KEY, content BLOB NOT NULL)",
    *(
        f"CREATE TRIGGER IF NOT EXISTS {table}_no_{verb} BEFORE {verb} ON {table} {FIXED}"
        for table in ("stored_events", "chain")
        for verb in ("update", "delete")
    ),
    f"PRAGMA user_version = {FORMAT}",
)
HEAD = "SELECT position, hash FROM chain ORDER BY position DESC LIMIT 1"


def check_format(log: object, found: int) -> None:
    if found > FORMAT:
        raise Refused(
            f"{log} has format {found}, and this Tapeline reads up to {FORMAT}. "
            "Update Tapeline. The log was left as it is."
        )
