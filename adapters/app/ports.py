"""What the application needs of the world. The engines' port is in `engine_port`."""

import errno
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection, OperationalError
from typing import TYPE_CHECKING, NamedTuple, Protocol

from adapters.app.secrets import Secrets
from domain.event import Event
from domain.message import File
from domain.place import placed
from domain.values import Refused

if TYPE_CHECKING:
    from adapters.app.audit.timeline import Timeline

END = 1 << 62  # past every position and version


class Conflict(Exception):
    """Someone else appended to one of the streams first. Nothing was stored."""


class EventsLost(Refused):
    """The log has fewer events than it once had."""


class Unwritable(OSError):
    """The store takes nothing at present, as on a full disk. Nothing was stored."""


class Unconfirmed(Unwritable):
    """The database did not answer, so it may have stored them. Appending the same events again is safe."""


def is_storage_fault(error: BaseException) -> bool:
    """Such work is tried again until there is room. Any other failure is the work's own, and is reported."""
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return full or isinstance(error, Unwritable | OperationalError)


class Head(NamedTuple):
    position: int
    hash: bytes

    def __str__(self) -> str:
        return f"{self.position}:{self.hash.hex()}"


class Wanted(NamedTuple):
    kinds: Collection[type[Event]] = ()
    session: str | None = None
    actor: str | None = None  # all of it, or a part between colons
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

    def select(self, wanted: Wanted, after: int, upto: int) -> Iterator[Event]:
        """Unlike `read` it holds nothing open between events, so it suits a slow reader."""

    def position_at(self, moment: float) -> int:
        """Where the log ended then."""

    def verify(self, progress: Callable[[int], None], start: Head | None = None) -> Verification:
        """Checks what follows `start`. It may run on any thread."""

    def scrub(self) -> None:
        """Leaves no trace of erased bodies in the store's files."""

    def copy_to(self, path: Path) -> None:
        """Writes one moment of the log as an SQLite file."""

    def close(self) -> None: ...


class Views(Protocol):
    def current(self, progress: Callable[[int], None] = ...) -> Connection:
        """The views, advanced to the end of the log."""

    def rebuild(self, progress: Callable[[int], None] = ...) -> None:
        """Makes them anew on the side, so other processes go on with the old ones until these are ready."""

    def as_of(self, position: int, progress: Callable[[int], None] = ...) -> Connection:
        """A throwaway copy of the views that show something, as they stood then."""

    def lag(self) -> int: ...
    def snapshot(self, stream: str) -> tuple[int, bytes] | None: ...
    def keep_snapshot(self, stream: str, version: int, state: bytes) -> None: ...
    def close(self) -> None: ...


class Bell(Protocol):
    def listen(self, rung: Callable[[], None]) -> None: ...
    def ring(self) -> None: ...
    def close(self) -> None: ...


class Speech(Protocol):
    def available(self) -> list[str]:
        """The providers that are set up, the cheapest first."""

    def check(self, provider: str) -> None:
        """Raises `Refused`, with how to set it up, unless it is."""

    async def transcribe(self, audio: File, provider: str) -> str:
        """Raises `Refused`, with each provider's reason, if none could."""


class Page(NamedTuple):
    text: str | None  # none if it has not changed since the given marks
    etag: str
    modified: str
    private: bool


class Pages(Protocol):
    async def is_public(self, url: str) -> bool: ...

    async def fetch(self, url: str, *, private: bool = False, etag: str = "", modified: str = "") -> Page:
        """With `private`, the address may be a private one. `Refused` gives the cause as a clause: "it is ..."."""


class Store(NamedTuple):
    log: Log
    views: Views
    page: Callable[["Timeline"], str]  # a session as one self-contained HTML page
    machine: str = ""  # what the places of this machine's folders start with

    def place(self, path: str) -> str:
        return placed(self.machine, path)

    def close(self) -> None:
        self.views.close()
        self.log.close()
