"""Writes to the SQLite log through eventsourcing's recorder. Read-only commands never import this."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eventsourcing.persistence import IntegrityError, OperationalError, StoredEvent
from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteCursor, SQLiteDatastore

from adapters.app.ports.store import Conflict, Unwritable
from adapters.store import chain
from adapters.store.codec import Row
from adapters.store.layout import HEAD, LOCK_SECONDS, TABLES


class ChainedRecorder(SQLiteApplicationRecorder):
    def __init__(self, path: Path) -> None:
        datastore = SQLiteDatastore(
            path.as_uri(), lock_timeout=LOCK_SECONDS, pool_size=1, max_overflow=0, originator_id_type="text"
        )
        with datastore.get_connection(commit=True) as connection:
            connection.cursor().execute("PRAGMA synchronous = FULL")  # the default depends on SQLite's build
            connection.cursor().execute("PRAGMA fullfsync = ON")  # on macOS, a plain sync stops at the drive's cache
        super().__init__(datastore)
        self._path = path

    def construct_create_table_statements(self) -> list[str]:
        return [*super().construct_create_table_statements(), *TABLES]

    def record(self, rows: Sequence[Row], erased: Sequence[int]) -> int:
        """Appends the rows and deletes the erased bodies, in one transaction. Returns the last row's position."""
        try:
            positions = self.insert_events([StoredEvent(*row[:4]) for row in rows], rows=rows, erased=erased)
            return max(positions or (), default=0)
        except IntegrityError:
            raise Conflict from None
        except OperationalError as error:
            raise Unwritable(f"{self._path} cannot be written: {error}. Make room on its disk.") from None

    def _insert_events(self, c: SQLiteCursor, stored_events: Sequence[StoredEvent], **options: Any) -> Sequence[int]:
        positions = super()._insert_events(c, stored_events) or ()  # first, because it takes the write lock
        c.execute(HEAD)
        previous = (c.fetchone() or chain.GENESIS)[1]
        links, bodies = [], []
        for position, (*row, body) in zip(positions, options["rows"], strict=True):
            previous = chain.link(previous, position, *row)
            links.append((position, previous))
            if body:
                bodies.append((position, body))
        c.executemany("INSERT INTO chain VALUES (?, ?)", links)
        c.executemany("INSERT INTO bodies VALUES (?, ?)", bodies)
        if erased := options["erased"]:
            c.executemany("DELETE FROM bodies WHERE position = ?", [(position,) for position in erased])
        return positions
