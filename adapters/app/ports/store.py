"""The interface to the log and the views."""

import errno
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection, OperationalError
from typing import NamedTuple, Protocol

from adapters.app.system.masking import Secrets
from domain.event import Event
from domain.place import placed
from domain.values import Refused

END = 1 << 62  # past every position and version


class Conflict(Exception):
    """Someone else appended to one of the streams first. Nothing was stored."""


class EventsLost(Refused):
    """The log has fewer events than it once had."""


class Unwritable(OSError):
    """The log cannot be written at present, as on a full disk. Nothing was stored."""


class Unconfirmed(Unwritable):
    """The database did not answer, so the events may have been stored. Appending them again is safe."""


def is_storage_fault(error: BaseException) -> bool:
    """Whether the error comes from a full disk or an unusable database.

    Such work is retried, not reported as failed.
    """
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return full or isinstance(error, Unwritable | OperationalError)


class Head(NamedTuple):
    position: int
    hash: bytes

    def __str__(self) -> str:
        return f"{self.position}:{self.hash.hex()}"


class EventFilter(NamedTuple):
    kinds: Collection[type[Event]] = ()
    session: str | None = None
    actor: str | None = None  # the whole actor, or one of its parts between colons
    since: float | None = None
    until: float | None = None


@dataclass(frozen=True)
class Verification:
    head: Head  # of the part that is sound
    bad_position: int | None = None
    fault: str = ""


class Log(Protocol):
    def append(self, events: Sequence[Event], secrets: Secrets) -> None:
        """Stores all of the events or none, and returns once they are on the disk."""

    def stream(
        self, name: str, after: int = 0, upto: int = END, kinds: Collection[type[Event]] = ()
    ) -> Iterator[Event]: ...
    def version(self, name: str) -> int: ...
    def event(self, position: int) -> Event | None: ...
    def read(self, after: int, upto: int, kinds: Collection[type[Event]] = ()) -> Iterator[Event]: ...
    def position_of(self, ref: str) -> int | None: ...
    def head(self) -> Head: ...
    def hash_at(self, position: int) -> bytes | None: ...

    def select(self, wanted: EventFilter, after: int, upto: int) -> Iterator[Event]:
        """Yields the matching events. Unlike `read`, it keeps no query open, so it suits a slow reader."""

    def position_at(self, moment: float) -> int:
        """Returns the log's last position at that time."""

    def verify(self, progress: Callable[[int], None], start: Head | None = None) -> Verification:
        """Verifies the hash chain after `start`. It may run on any thread."""

    def scrub(self) -> None:
        """Leaves no trace of erased bodies in the store's files."""

    def copy_to(self, path: Path) -> None:
        """Writes a consistent copy of the log to an SQLite file."""

    def close(self) -> None: ...


class Views(Protocol):
    def current(self, progress: Callable[[int], None] = ...) -> Connection:
        """Brings the views up to the end of the log, and returns their connection."""

    def rebuild(self, progress: Callable[[int], None] = ...) -> None:
        """Rebuilds the views in a new file. Other processes use the old ones until it is ready."""

    def as_of(self, position: int, progress: Callable[[int], None] = ...) -> Connection:
        """Returns a temporary copy of the views that `tapeline state` shows, as they were at that position."""

    def lag(self) -> int: ...
    def snapshot(self, stream: str) -> tuple[int, bytes] | None: ...
    def keep_snapshot(self, stream: str, version: int, state: bytes) -> None: ...
    def close(self) -> None: ...


class ChangeNotifier(Protocol):
    def listen(self, on_change: Callable[[], None]) -> None: ...
    def notify(self) -> None: ...
    def close(self) -> None: ...


class Store(NamedTuple):
    log: Log
    views: Views
    machine: str = ""  # this machine's name in places; empty if it began the log

    def place(self, path: str) -> str:
        return placed(self.machine, path)

    def close(self) -> None:
        self.views.close()
        self.log.close()
