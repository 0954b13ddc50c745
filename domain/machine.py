"""Tracks the machines that share a log, and the leader, which talks to Telegram and runs the schedule."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from domain.event import Event, State
from domain.policy import Mode
from domain.values import Refused, Value

MACHINES = LEAD = "all"
NAME = r"[a-z0-9][a-z0-9_.-]{0,62}"


class NameTaken(Refused):
    pass


class Machine(Value):
    name: str
    home: str = ""  # a random id of Tapeline's home, to detect a second home with a copied config
    founder: bool = False  # the log began here, so paths without a machine name refer to it
    gateway: bool = False  # it has the bot's token
    engine: str = ""  # its default one
    approvals: Mode = "ask"


class MachineJoined(Event, name="machine.joined"):
    machine: Machine


class MachineLeft(Event, name="machine.left"):
    name: str


@dataclass(frozen=True)
class Machines(State):
    KIND = "machines"

    known: Mapping[str, Machine] = field(default_factory=dict)
    up: Mapping[str, int] = field(default_factory=dict)  # the log position at which each running machine joined

    @property
    def founder(self) -> str:
        return next((each.name for each in self.known.values() if each.founder), "")

    def evolve(self, event: Event) -> Self:
        match event:
            case MachineJoined(machine=it):
                return replace(self, known={**self.known, it.name: it}, up={**self.up, it.name: event.position})
            case MachineLeft():
                return replace(self, up={name: at for name, at in self.up.items() if name != event.name})
        return self


def join(machines: Machines, it: Machine) -> Iterator[Event]:
    if it.name not in machines.up or machines.known[it.name] != it:
        yield MachineJoined(machine=it)


def leave(machines: Machines, name: str, missed_at: int) -> Iterator[Event]:
    """Marks a machine as gone, unless it has rejoined since log position `missed_at`, where it was found missing."""
    if name in machines.up and machines.up[name] <= missed_at:
        yield MachineLeft(name=name)


class SharedSettings(Value):
    """The bot's settings, which the leader shares with every machine."""

    users: tuple[int, ...] = ()
    notify_on_finish: bool = True
    resume_line: bool = True
    dollars: float | None = None
    tokens: int | None = None


class LeadTaken(Event, name="machine.lead_taken"):
    """A machine became the leader. The version is the new epoch, and older epochs are refused."""

    name: str
    terms: SharedSettings


@dataclass(frozen=True)
class Lead(State):
    KIND = "lead"

    taken: LeadTaken | None = None

    @property
    def epoch(self) -> int:
        return self.taken.version if self.taken else 0

    def evolve(self, event: Event) -> Self:
        return replace(self, taken=event) if isinstance(event, LeadTaken) else self
