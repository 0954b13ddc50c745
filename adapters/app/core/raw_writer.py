"""Writes history down. Unlike a change it has no reactions, so nothing is sent or run because of it."""

import time
from collections.abc import Iterable
from typing import Generic

from adapters.app.core.journal import Folded, S
from adapters.app.ports.store import Log
from domain.event import Event, stream_of


class RawEventWriter(Generic[S]):
    def __init__(self, log: Log, kind: type[S], key: str, actor: str, known: Folded[S] | None = None) -> None:
        self._folded, self._actor, self.events = known or Folded(kind(key), 0), actor, list[Event]()
        self._stream = stream_of(kind, key)
        for event in () if known else log.stream(self._stream):
            self._folded = Folded(self.state.evolve(event), event.version)

    @property
    def state(self) -> S:
        return self._folded.state

    def add(self, events: Iterable[Event]) -> str:
        """Collects the events, and gives the `ref` of the last."""
        for event in list(events):
            stamped, self._folded = self._folded.extended(event, self._actor, None, at=event.at or time.time())
            self.events.append(stamped)
        return f"{self._stream}@{self._folded.version}"
