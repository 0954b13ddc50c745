"""Tracks permits. A permit lets one approved call of Tapeline's own agent tools run once, and names its session."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Self

from domain.event import Event, State
from domain.policy import Mode

KEPT = 50  # unused permits kept for identical calls


def digest(folder: str, tool: str, arguments: object) -> str:
    return sha256(json.dumps([folder, tool, arguments], sort_keys=True).encode()).hexdigest()[:32]


class PermitGranted(Event, name="permit.granted"):
    """A call of a Tapeline tool was allowed, with these limits on what it may see and do."""

    call: str
    mode: Mode
    chat: str | None = None  # where messages go
    scope: str | None = None  # the chat whose sessions and jobs it may see; none for all


class PermitUsed(Event, name="permit.used"):
    granted: int  # the version of the `PermitGranted` event


@dataclass(frozen=True)
class Permits(State):
    """The unused permits for one tool, set of arguments and folder. The id is the `digest` of those three."""

    KIND = "permit"

    unused: tuple[PermitGranted, ...] = ()

    def evolve(self, event: Event) -> Self:
        match event:
            case PermitGranted():
                return replace(self, unused=(*self.unused, event)[-KEPT:])
            case PermitUsed():
                return replace(self, unused=tuple(each for each in self.unused if each.version != event.granted))
        return self


def use(permits: Permits, permit: PermitGranted) -> Iterator[Event]:
    yield PermitUsed(granted=permit.version, cause=permit.ref)
