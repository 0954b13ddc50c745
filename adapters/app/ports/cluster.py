"""What the application needs of a database that several machines share, beside the log."""

from collections.abc import Callable, Collection
from typing import NamedTuple, Protocol

LEASE_SECONDS = 7  # a machine that has not attended for so long loses its locks


class LeaseStatus(NamedTuple):
    present: bool = False  # false while another service holds this machine's name
    leading: bool = False
    absent: Collection[str] = ()
    position: int = 0  # where the log ended before they were found absent


class Cluster(Protocol):
    name: str
    founder: str

    async def attend(self, others: Collection[str], *, lead: bool) -> LeaseStatus:
        """Takes or keeps this machine's locks. An `OSError` means that they are lost."""

    async def broadcast(self, line: str) -> None:
        """One line to every machine that listens now."""

    def tune_in(self, heard: Callable[[str], None]) -> None: ...

    def scrub(self) -> None:
        """Rewrites the database's files that held erased bodies."""

    def close(self) -> None: ...
