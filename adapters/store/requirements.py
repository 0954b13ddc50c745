"""Checks that Python's SQLite is recent enough for the log and the views, and has FTS5."""

import sqlite3
import sys
from contextlib import closing

from domain.values import Refused

OLDEST = (3, 32, 0)  # for iif()


def _has_fts5() -> bool:
    with closing(sqlite3.connect(":memory:")) as db:
        return bool(db.execute("SELECT sqlite_compileoption_used('ENABLE_FTS5')").fetchone()[0])


def check_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST:
        fault = f"is {'.'.join(map(str, sqlite3.sqlite_version_info))}"
    elif not _has_fts5():
        fault = "has no FTS5"
    else:
        return
    raise Refused(
        f"Tapeline needs SQLite {OLDEST[0]}.{OLDEST[1]} or later with FTS5, and that of {sys.executable} {fault}. "
        "Install Tapeline with another Python: `uv tool install --force --managed-python .` in its clone fetches one."
    )
