"""What the application needs of a database that several machines share, beside the log."""

from collections.abc import Callable, Collection
from typing import NamedTuple, Protocol

LEASE_SECONDS = 7  # a machine that has not renewed its locks for this long loses them


class LeaseStatus(NamedTuple):
    present: bool = False  # false while another service holds this machine's name
    leading: bool = False
    absent: Collection[str] = ()
    position: int = 0  # the log's last position when `absent` was checked


class Cluster(Protocol):
    name: str
    founder: str

    async def renew_locks(self, others: Collection[str], *, lead: bool) -> LeaseStatus:
        """Takes or keeps this machine's locks. An `OSError` means that they are lost."""

    async def broadcast(self, line: str) -> None:
        """Sends one line to every machine that is listening."""

    def subscribe(self, heard: Callable[[str], None]) -> None: ...

    def scrub(self) -> None:
        """Rewrites the database's files that held erased bodies."""

    def close(self) -> None: ...
