"""Tracks requests to restart the service."""

from dataclasses import dataclass, replace
from typing import Self

from domain.event import Event, State

SERVICE = "all"


class RestartRequested(Event, name="service.restart_requested"):
    chat: str
    machine: str | None = None  # set when several machines share the log


class Restarted(Event, name="service.restarted"):
    pass


@dataclass(frozen=True)
class Service(State):
    KIND = "service"

    restart: RestartRequested | None = None

    def evolve(self, event: Event) -> Self:
        return replace(self, restart=event if isinstance(event, RestartRequested) else None)
