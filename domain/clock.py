"""Holds the time zone that the person chose."""

from dataclasses import dataclass, replace
from typing import Self

from domain.event import Event, State

CLOCK = "all"


class TimezoneSet(Event, name="timezone.set"):
    zone: str  # empty for the machine's


@dataclass(frozen=True)
class Clock(State):
    KIND = "clock"

    zone: str = ""

    def evolve(self, event: Event) -> Self:
        return replace(self, zone=event.zone) if isinstance(event, TimezoneSet) else self
