"""Defines the events about the log as a whole: erasing text, and restoring from a backup."""

from dataclasses import dataclass
from typing import Self

from domain.event import Event, State

LOG = "log"


class BodiesErased(Event, name="bodies.erased"):
    """The text of these events was erased, in the same transaction. No other may be missing."""

    positions: tuple[int, ...]


class ErasureCompleted(Event, name="erasure.completed"):
    """No file in Tapeline's home holds the session's text any more."""


class LogRestored(Event, name="log.restored"):
    head: str  # the backup's fingerprint


@dataclass(frozen=True)
class Maintenance(State):
    KIND = "keeping"

    def evolve(self, event: Event) -> Self:
        return self
