"""Tracks an update from Telegram. Each has its own stream, so a repeated update is stored only once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from domain.event import Body, Event, State


class UpdateReceived(Event, name="update.received"):
    chat: str
    raw: Body[str] = ""


class UpdateHandled(Event, name="update.handled"):
    message_id: int | None = None
    chat: str | None = None
    turn: str | None = None  # the turn that the message became


@dataclass(frozen=True)
class Update(State):
    KIND = "update"

    received: UpdateReceived | None = None
    handled: bool = False

    def evolve(self, event: Event) -> Self:
        return replace(self, received=event) if isinstance(event, UpdateReceived) else replace(self, handled=True)


def receive(update: Update, event: UpdateReceived) -> Iterator[Event]:
    if not update.received:
        yield event
