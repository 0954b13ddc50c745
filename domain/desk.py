"""Tracks whether the person's own terminals are followed, and whether the person is away from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from domain.event import Event, State

DESK = "own"


class TerminalsFollowed(Event, name="desk.terminals_followed"):
    on: bool
    machine: str | None = None  # none for the machine that began the log


class DeskLeft(Event, name="desk.left"):
    """From now on, what happens in a terminal is sent to the owner."""


class DeskReturned(Event, name="desk.returned"):
    pass


@dataclass(frozen=True)
class Desk(State):
    KIND = "desk"

    followed: frozenset[str] = frozenset()  # the machines whose terminals are followed
    away_since: float | None = None

    def evolve(self, event: Event) -> Self:
        match event:
            case TerminalsFollowed():
                one = {event.machine or ""}
                return replace(self, followed=self.followed | one if event.on else self.followed - one)
            case DeskLeft():
                return replace(self, away_since=event.at)
            case DeskReturned():
                return replace(self, away_since=None)
        return self


def follow(desk: Desk, machine: str, on: bool) -> Iterator[Event]:
    if (machine in desk.followed) != on:
        yield TerminalsFollowed(on=on, machine=machine or None)


def set_away(desk: Desk, away: bool) -> Iterator[Event]:
    if away != bool(desk.away_since):
        yield DeskLeft() if away else DeskReturned()
