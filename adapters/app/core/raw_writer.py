"""Writes history down. Unlike a change it has no reactions, so nothing is sent or run because of it."""

import time
from collections.abc import Iterable
from typing import Generic

from adapters.app.core.journal import Folded, S
from adapters.app.ports.store import Log
from domain.event import Event, stream_of
from domain.session import Session


class RawEventWriter(Generic[S]):
    def __init__(self, log: Log, kind: type[S], key: str, actor: str, known: Folded[S] | None = None) -> None:
        self.state, self._version = known or Folded(kind(key), 0)
        self._stream, self._actor, self.events = stream_of(kind, key), actor, list[Event]()
        for event in () if known else log.stream(self._stream):
            self.state, self._version = self.state.evolve(event), event.version

    def add(self, events: Iterable[Event]) -> str:
        """Gives the `ref` of the last."""
        for event in list(events):
            self._version += 1
            stamped = event.replace(
                at=event.at or time.time(),
                actor=event.actor or self._actor,
                session=self.state.id if isinstance(self.state, Session) else event.session,
                stream=self._stream,
                version=self._version,
            )
            self.state = self.state.evolve(stamped)
            self.events.append(stamped)
        return f"{self._stream}@{self._version}"
