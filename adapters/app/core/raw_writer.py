"""Builds events without reactions, for imports and restores, so that nothing is sent or run because of them."""

import time
from collections.abc import Iterable
from typing import Generic

from adapters.app.core.journal import S, VersionedState
from adapters.app.ports.store import Log
from domain.event import Event, stream_of


class RawEventWriter(Generic[S]):
    def __init__(self, log: Log, kind: type[S], key: str, actor: str, known: VersionedState[S] | None = None) -> None:
        self._versioned, self._actor, self.events = known or VersionedState(kind(key), 0), actor, list[Event]()
        self._stream = stream_of(kind, key)
        for event in () if known else log.stream(self._stream):
            self._versioned = VersionedState(self.state.evolve(event), event.version)

    @property
    def state(self) -> S:
        return self._versioned.state

    def add(self, events: Iterable[Event]) -> str:
        """Collects the events, and returns the `ref` of the last."""
        for event in list(events):
            stamped, self._versioned = self._versioned.extended(event, self._actor, None, at=event.at or time.time())
            self.events.append(stamped)
        return f"{self._stream}@{self._versioned.version}"
