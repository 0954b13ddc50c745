"""Keeps the database of views and of snapshots of long streams. All of it can be rebuilt from the log."""

import fcntl
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path

import domain
import projections
from adapters.app.core import zone
from adapters.app.ports.store import Log
from adapters.app.system.logs import logger
from adapters.store.healing import HealingConnection, is_damage
from domain.event import Event
from domain.values import Refused
from projections.view import View

BATCH = 10_000
BULK_CACHE = "PRAGMA cache_size = -16000"  # KiB
TABLES = """
CREATE TABLE cursor (code TEXT, position INTEGER, hash BLOB);
CREATE TABLE snapshots (stream TEXT PRIMARY KEY, code TEXT, version INTEGER, state BLOB);
"""


class Projector:
    def __init__(self, views: Sequence[View]) -> None:
        self._tables = " ".join(view.tables for view in views)
        self._settle = [statement for view in views for statement in view.settle]
        self._handlers: dict[type[Event], list[Callable[[sqlite3.Connection, Event], None]]] = {}
        for view in views:
            for kind in view.wants:
                self._handlers.setdefault(kind, []).append(view.apply)

    def create(self, db: sqlite3.Connection) -> None:
        db.executescript(f"BEGIN; {TABLES} {self._tables}")
        db.execute("INSERT INTO cursor VALUES (?, 0, NULL)", (source_hash(),))
        db.commit()

    def advance(self, db: sqlite3.Connection, log: Log, head: int, progress: Callable[[int], None]) -> None:
        handlers = self._handlers
        while _position(db) < head:
            with db:
                db.cursor().execute("BEGIN IMMEDIATE")
                after = _position(db)  # another process may have got here first
                upto = max(after, min(after + BATCH, head))
                for event in log.read(after, upto, handlers):
                    for apply in handlers[type(event)]:
                        apply(db, event)
                for statement in self._settle:
                    db.execute(statement)
                db.execute("UPDATE cursor SET position = ?, hash = ?", (upto, log.hash_at(upto)))
            progress(upto)


@cache
def _projector(*, only_shown: bool = False) -> Projector:
    """Loads the projections. This is put off until needed, so that commands start quickly if the views are current."""
    from projections.registry import VIEWS

    return Projector([view for view in VIEWS if view.shows or not only_shown])


@cache
def source_hash() -> str:
    """Hashes the code that views and snapshots are made with, so that they are rebuilt when it changes."""
    files = (path for package in (domain, projections) for path in sorted(Path(package.__path__[0]).rglob("*.py")))
    return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def refuse_if_updated() -> None:
    """Refuses to go on if the code on disk has changed. Old and new code would keep rebuilding each other's views."""
    if source_hash() != source_hash.__wrapped__():
        raise Refused("Tapeline was updated after this program began. Start the program again.")


class SQLiteViews:
    def __init__(self, path: Path, log: Log) -> None:
        self._path, self._log = path, log
        self._db: HealingConnection | None = None
        self._inode = 0

    def current(self, progress: Callable[[int], None] = lambda position: None) -> sqlite3.Connection:
        db, head = self._connection(), self._log.head().position
        try:
            if _position(db) < head:
                _projector().advance(db, self._log, head, progress)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            return self._remade(db)
        return self._db or db  # a query may have had the views rebuilt

    def _remade(self, damaged: sqlite3.Connection) -> sqlite3.Connection:
        """Rebuilds damaged views, and returns a sound connection.

        The damaged one stays usable: each query that fails on it comes back here.
        """
        if damaged is self._db:
            logger().warning(f"{self._path} was damaged, and is rebuilt from the log.")
            self._db = None
            with self._alone():
                if self._inode == self._inode_now():
                    self._remove()
        _projector().advance(db := self._connection(), self._log, self._log.head().position, lambda position: None)
        return db

    def rebuild(self, progress: Callable[[int], None] = lambda position: None) -> None:
        fresh = self._path.with_suffix(".new")
        with self._path.with_suffix(".lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            fresh.unlink(missing_ok=True)  # a rebuild that was cut off left it
            fresh.touch(0o600)
            try:
                with closing(sqlite3.connect(fresh, isolation_level=None)) as db:
                    db.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {BULK_CACHE}")
                    _projector().create(db)
                    for _ in range(2):  # the second pass adds what was appended meanwhile
                        _projector().advance(db, self._log, self._log.head().position, progress)
                    db.execute("PRAGMA journal_mode = WAL")
                with fresh.open("rb") as file:
                    os.fsync(file.fileno())
                with self._alone():
                    self._remove()
                    fresh.rename(self._path)
            finally:
                fresh.unlink(missing_ok=True)

    def as_of(self, position: int, progress: Callable[[int], None] = lambda position: None) -> sqlite3.Connection:
        if position == self._log.head().position:
            self.current(progress)
            (present := _connect(self._path)).execute("BEGIN")
            if _position(present) == position:
                return present
            present.close()
        db, shown = _connect(""), _projector(only_shown=True)
        shown.create(db)
        shown.advance(db, self._log, position, progress)
        return db

    def lag(self) -> int:
        return max(0, self._log.head().position - _position(self._connection()))

    def snapshot(self, stream: str) -> tuple[int, bytes] | None:
        query = "SELECT version, state FROM snapshots WHERE stream = ? AND code = ?"
        row = self._connection().execute(query, (stream, source_hash())).fetchone()
        return (row[0], row[1]) if row else None

    def keep_snapshot(self, stream: str, version: int, state: bytes) -> None:
        row = (stream, source_hash(), version, state)
        self._connection().execute("REPLACE INTO snapshots VALUES (?, ?, ?, ?)", row)

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _connection(self) -> HealingConnection:
        """Returns the connection, and reopens it if the file was replaced.

        So the file is safe to delete at any time.
        """
        if not self._db or self._inode != self._inode_now():
            self.close()
            with self._alone():
                self._db = self._reopened() or self._created()
                self._inode = self._inode_now()
            self._db.execute("PRAGMA synchronous = NORMAL")
            self._db.remade = self._remade
        return self._db

    def _inode_now(self) -> int:
        try:
            return self._path.stat().st_ino
        except FileNotFoundError:
            return 0

    def _reopened(self) -> HealingConnection | None:
        if not self._path.exists():
            return None
        db = _connect(self._path)
        try:
            code, position, hashed = db.execute("SELECT * FROM cursor").fetchone()
            if code == source_hash() and hashed == self._log.hash_at(position):
                return db
        except (sqlite3.DatabaseError, TypeError):
            pass  # damaged: rebuild, as for views that are outdated or from another log
        db.close()
        return None

    def _created(self) -> HealingConnection:
        self._remove()
        self._path.touch(0o600)
        db = _connect(self._path)
        db.execute("PRAGMA journal_mode = WAL")
        _projector().create(db)
        return db

    def _remove(self) -> None:
        self.close()
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        folder = os.open(self._path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)


def _connect(path: Path | str) -> HealingConnection:
    db = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False, factory=HealingConnection)
    db.create_function("day_of", 1, zone.day_of)
    return db


def _position(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT position FROM cursor").fetchone()[0])
