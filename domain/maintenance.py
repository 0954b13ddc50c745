"""What is done to the log as a whole: erasing bodies, and restoring it from a backup."""

from dataclasses import dataclass
from typing import Self

from domain.event import Event, State

LOG = "log"


class BodiesErased(Event, name="bodies.erased"):
    """The store removes these bodies in the transaction that appends this. No other body may be missing."""

    positions: tuple[int, ...]


class ErasureCompleted(Event, name="erasure.completed"):
    """No file in the home has a trace of the session's text any more."""


class LogRestored(Event, name="log.restored"):
    head: str  # of the backup


@dataclass(frozen=True)
class Maintenance(State):
    KIND = "keeping"

    def evolve(self, event: Event) -> Self:
        return self
