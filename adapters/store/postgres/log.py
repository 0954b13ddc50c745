"""Gives one machine access to the shared log. Appends go to the database, and reads to a local SQLite mirror.

No read waits for the network. If the mirror lags, an append conflicts, and the mirror then catches up.
"""

import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from adapters.app.ports.store import END, Conflict, Head, Unconfirmed, Unwritable, Verification
from adapters.app.queries import formatting
from adapters.app.system.masking import Secrets
from adapters.store import chain, codec
from adapters.store.chain import Linked
from adapters.store.layout import ERASURES, HEAD
from adapters.store.postgres.database import Database, Deposed
from adapters.store.sqlite import SQLiteLog
from domain.event import Event

ANY_POSITION = range(END)


class PostgresLog(SQLiteLog):
    def __init__(self, database: Database, mirror: Path) -> None:
        super().__init__(mirror)
        self.database = database
        self._writer, self._writing, self._checked = self._connect(), threading.RLock(), 0
        self._writer.execute("PRAGMA synchronous = NORMAL")  # rows lost in a power cut are fetched again

    def append(self, events: Sequence[Event], secrets: Secrets) -> None:
        rows = [codec.encode(event, secrets) for event in events]
        erased = codec.erased_by(events)
        epoch = min((event.epoch for event in events if event.epoch), default=None)
        with self._writing:
            with suppress(Unconfirmed):  # the connection may only have grown stale
                return self._append(rows, erased, epoch)
            return self._append(rows, erased, epoch)

    def _append(self, rows: Sequence[codec.Row], erased: Sequence[int], epoch: int | None) -> None:
        try:
            self._check()
            try:
                stored = self.database.append(rows, erased, epoch)
            except Conflict:
                self.pull()
                if not all(map(self._has, rows)):  # or an attempt whose answer was lost has stored them
                    raise
            else:
                self._take(stored) if stored[0].position <= self._head().position + 1 else self.pull()
        except Deposed:
            raise
        except (OSError, sqlite3.OperationalError) as error:  # it counts as stored only once the mirror has it
            raise Unconfirmed(str(error)) from None

    def _has(self, row: codec.Row) -> bool:
        query = "SELECT topic, state FROM stored_events WHERE originator_id = ? AND originator_version = ?"
        found = self._writer.execute(query, row[:2]).fetchone()
        # Each encoding salts the body anew, but no two changes have the same moment and actor.
        return bool(found) and (found[0], codec.unsalted(found[1])) == (row.topic, codec.unsalted(row.state))

    def pull(self) -> None:
        with self._writing:
            self._check()
            for page in self.database.pages(self._head().position):
                self._take(page)

    def _check(self) -> None:
        """Checks that the database has the mirror's last event.

        This is done for each new connection, since the database may have been replaced.
        """
        if self.database.link.connected and self._checked == self.database.link.pid:
            return
        if not self.database.holds(head := self._head()):
            raise Unwritable(
                f"The database lacks event {head.position}, which this machine has seen: it is another one, or was "
                f"cut or rewritten. Move {self.path}* away to go on with it as it is. That file is a whole log, which "
                "`tapeline restore` takes."
            )
        self._checked = self.database.link.pid

    def _head(self) -> Head:
        return Head(*(self._writer.execute(HEAD).fetchone() or chain.GENESIS))

    def _take(self, page: list[Linked]) -> None:
        with self._writer as db:
            db.execute("BEGIN IMMEDIATE")
            head = self._head()  # another process may have got here first
            page = [each for each in page if each.position > head.position]
            found = chain.verify((each.stored for each in page), head, head, ANY_POSITION, lambda position: None)
            if found.bad_position:
                raise Unwritable(f"{formatting.verified(found)} The database was changed by hand. Restore a backup.")
            db.executemany(
                "INSERT INTO stored_events (rowid, originator_id, originator_version, topic, state) "
                "VALUES (?, ?, ?, ?, ?)",
                [(each.position, *each.row[:4]) for each in page],
            )
            db.executemany("INSERT INTO chain VALUES (?, ?)", [(each.position, each.hash) for each in page])
            db.executemany("INSERT INTO bodies VALUES (?, ?)", [(e.position, e.row.body) for e in page if e.row.body])
            erased = chain.erased_by(each.row.state for each in page if each.row.stream == ERASURES)
            db.executemany("DELETE FROM bodies WHERE position = ?", [(position,) for position in erased])

    def verify(self, progress: Callable[[int], None], start: Head | None = None) -> Verification:
        shared = self.database.verify(progress, start or chain.GENESIS)
        if shared.bad_position:
            return shared
        self.pull()
        if (own := super().verify(lambda position: None, start)).bad_position:
            return Verification(own.head, own.bad_position, f"{own.fault} in {self.path}. Delete that file")
        return shared

    def close(self) -> None:
        with self._writing:
            self.database.close()
            self._writer.close()
        super().close()
