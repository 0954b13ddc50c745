"""Stores the log in one SQLite file."""

import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from functools import cache, cached_property, partial
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.app.ports.store import END, EventFilter, Head, Unwritable, Verification
from adapters.app.system.masking import Secrets
from adapters.store import bodies, chain, codec, head_file
from adapters.store.layout import ERASURES, FORMAT, HEAD, LOCK_SECONDS, check_format
from domain.event import Event
from domain.transcript import IMPORTER
from domain.values import Refused

if TYPE_CHECKING:
    from adapters.store.recorder import ChainedRecorder

# Rows are never deleted, so SQLite's row ids have no gaps and serve as positions.
COLUMNS = "e.rowid, originator_id, originator_version, topic, state, content"
# For a large body, this selects the length in place of the content.
BRIEF = COLUMNS.replace("content", f"iif(length(content) > {bodies.LARGE}, length(content), content)")
EVENTS = "stored_events e LEFT JOIN bodies ON bodies.position = e.rowid"
FIELD = "json_extract(CAST(state AS TEXT), '$.{}')".format
CHECKED = f"""
SELECT e.rowid,
    CAST(e.rowid || x'00' || originator_id || x'00' || originator_version || x'00' || topic || x'00' AS BLOB),
    CAST(state AS BLOB), CAST(content AS BLOB), hash
FROM {EVENTS} LEFT JOIN chain ON chain.position = e.rowid WHERE e.rowid > ? ORDER BY e.rowid
"""
PAGE, PAGE_BYTES = 200, 1 << 20


class Erased(Refused):
    """A large body was erased after its event had been read."""


@cache
def _among(*kinds: type[Event]) -> str:
    names = ", ".join(f"'{topic}'" for kind in kinds for topic in codec.topics(kind))
    return f"topic IN ({names})" if kinds else "1"


class SQLiteLog:
    def __init__(self, path: Path, *, create: bool = True, track_head: bool = False) -> None:
        """Opens the log. With `track_head`, it refuses a log that has fewer events than it once had."""
        self.path, self._track_head = path, track_head
        had = head_file.noted(path) if track_head else 0
        if not (path.exists() and path.stat().st_size):  # SQLite would delete its write-ahead log
            head_file.check(path, had, 0)
        if create and not path.exists():
            path.touch(0o600)  # SQLite gives its side files the same mode
        if self._format() < FORMAT:
            if not create:
                raise Refused(f"{path} is not a log of Tapeline's.")
            self._recorder.create_table()
        # The recorder's own reads decode twice and cache one statement: these take half the time.
        self._db = self._connect()
        if track_head:
            try:
                head_file.check(path, had, has := self.head().position)
            except sqlite3.DatabaseError as error:
                raise Refused(f"{path} is damaged: {error}. Keep the file, and restore a backup.") from None
            if has > had:
                head_file.note(path, has)

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.path, timeout=LOCK_SECONDS, isolation_level=None, check_same_thread=False)

    def _format(self) -> int:
        try:
            with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True, timeout=LOCK_SECONDS)) as db:
                found: int = db.execute("PRAGMA user_version").fetchone()[0]
        except sqlite3.DatabaseError as error:
            raise Refused(f"{self.path} cannot be opened: {error}. Check the disk, or restore a backup.") from None
        check_format(self.path, found)
        return found

    @cached_property
    def _recorder(self) -> "ChainedRecorder":
        from adapters.store.recorder import ChainedRecorder

        return ChainedRecorder(self.path)

    def append(self, events: Sequence[Event], secrets: Secrets) -> None:
        position = self._recorder.record([codec.encode(event, secrets) for event in events], codec.erased_by(events))
        if self._track_head and position:
            head_file.note(self.path, position)

    def stream(
        self, name: str, after: int = 0, upto: int = END, kinds: Collection[type[Event]] = ()
    ) -> Iterator[Event]:
        within = "originator_id = ? AND originator_version > ? AND originator_version <= ?"
        return self._select(f"{within} AND {_among(*kinds)} ORDER BY originator_version", name, after, upto)

    def version(self, name: str) -> int:
        query = "SELECT max(originator_version) FROM stored_events WHERE originator_id = ?"
        return int(self._db.execute(query, (name,)).fetchone()[0] or 0)

    def read(self, after: int, upto: int, kinds: Collection[type[Event]] = ()) -> Iterator[Event]:
        return self._select(f"e.rowid > ? AND e.rowid <= ? AND {_among(*kinds)} ORDER BY e.rowid", after, upto)

    def select(self, wanted: EventFilter, after: int, upto: int) -> Iterator[Event]:
        tests = {
            "session": f"instr(state, CAST('session\":\"' || :session AS BLOB)) AND {FIELD('session')} = :session",
            "actor": f"instr(':' || {FIELD('actor')} || ':', ':' || :actor || ':')",
            "since": f"{FIELD('at')} >= :since",
            "until": f"{FIELD('at')} <= :until",
        }
        values = wanted._asdict()
        asked = " AND ".join([_among(*wanted.kinds), *(test for key, test in tests.items() if values[key] is not None)])
        query = f"SELECT {BRIEF} FROM {EVENTS} WHERE e.rowid > :after AND e.rowid <= :upto AND {asked}"
        query += f" ORDER BY e.rowid LIMIT {PAGE}"
        while rows := self._db.execute(query, values | {"after": after, "upto": upto}).fetchall():
            yield from starmap(self._decode, rows)
            after = rows[-1][0]

    def event(self, position: int) -> Event | None:
        return next(iter(list(self._select("e.rowid = ?", min(position, END)))), None)

    def position_of(self, ref: str) -> int | None:
        stream, _, version = ref.rpartition("@")
        query = "SELECT rowid FROM stored_events WHERE originator_id = ? AND originator_version = ?"
        row = self._db.execute(query, (stream, int(version))).fetchone()
        return int(row[0]) if row else None

    def position_at(self, moment: float) -> int:
        query = f"SELECT rowid FROM stored_events WHERE {FIELD('at')} <= ? AND {FIELD('actor')} != ?"
        row = self._db.execute(f"{query} ORDER BY rowid DESC LIMIT 1", (moment, IMPORTER)).fetchone()
        return int(row[0]) if row else 0

    def head(self) -> Head:
        return Head(*(self._db.execute(HEAD).fetchone() or chain.GENESIS))

    def hash_at(self, position: int) -> bytes | None:
        row = self._db.execute("SELECT CAST(hash AS BLOB) FROM chain WHERE position = ?", (position,)).fetchone()
        return bytes(row[0]) if row else None

    def verify(self, progress: Callable[[int], None], start: Head | None = None) -> Verification:
        start = start or chain.GENESIS
        with closing(self._connect()) as db:
            db.execute("BEGIN")  # a consistent snapshot, whatever is appended or erased meanwhile
            recorded = Head(*(db.execute(HEAD).fetchone() or chain.GENESIS))
            query = "SELECT state FROM stored_events WHERE originator_id = ?"
            erased = chain.erased_by(state for (state,) in db.execute(query, (ERASURES,)))
            rows = db.execute(CHECKED, (start.position or -END,))
            return chain.verify(rows, start, recorded, erased, progress)

    def pages(self) -> Iterator[list[chain.Linked]]:
        """Yields every row as it is stored, in pages."""
        page, size = list[chain.Linked](), 0
        query = f"SELECT {COLUMNS}, hash FROM {EVENTS} JOIN chain ON chain.position = e.rowid ORDER BY e.rowid"
        for position, *row, hashed in self._db.execute(query):
            page.append(chain.Linked(position, codec.Row(*row), hashed))
            if (size := size + len(row[3]) + len(row[4] or b"")) > PAGE_BYTES:
                yield page
                page, size = [], 0
        yield from [page] if page else []

    def scrub(self) -> None:
        with closing(self._connect()) as db:
            db.execute("VACUUM")  # secure_delete would leave the copies that moving a row between pages makes
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise Unwritable(f"another program keeps reading {self.path}. End it, and run this command again.")

    def copy_to(self, path: Path) -> None:
        path.touch(0o600)
        self._db.execute("VACUUM INTO ?", (str(path),))

    def close(self) -> None:
        self._db.close()
        if "_recorder" in vars(self):
            self._recorder.datastore.close()

    def _select(self, condition: str, *values: object) -> Iterator[Event]:
        return starmap(self._decode, self._db.execute(f"SELECT {BRIEF} FROM {EVENTS} WHERE {condition}", values))

    def _decode(
        self, position: int, stream: str, version: int, topic: str, state: bytes, body: bytes | int | None
    ) -> Event:
        if not isinstance(body, int):
            return codec.decode(position, stream, version, topic, state, body)
        try:
            large = bodies.Large(body, partial(self._piece, position))
            return codec.decode(position, stream, version, topic, state, large)
        except Erased:
            return codec.decode(position, stream, version, topic, state, None)

    def _piece(self, position: int, start: int, end: int) -> bytes:
        try:
            with self._db.blobopen("bodies", "content", position, readonly=True) as body:
                body.seek(start)
                return body.read(end - start)
        except sqlite3.OperationalError as error:
            if "no such rowid" in str(error):
                raise Erased("That file was erased with its session.") from None
            raise
