"""Gives this process the log: cached stream states, one writer thread, and a signal after each append."""

import asyncio
import sqlite3
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar, cast
from weakref import WeakValueDictionary

from pydantic import TypeAdapter

from adapters.app.ports.store import ChangeNotifier, Store, Unconfirmed
from adapters.app.system.masking import Secrets
from adapters.app.system.waiting import Signal
from domain.event import Event, State, stream_of
from domain.session import Session

S = TypeVar("S", bound=State)
Kinds = tuple[type[Event], ...]
CACHED_STREAMS = 512
SNAPSHOT_EVERY = 500


class VersionedState(NamedTuple, Generic[S]):
    state: S
    version: int

    def extended(
        self, event: Event, actor: str, session_id: str | None, **stamp: object
    ) -> tuple[Event, "VersionedState[S]"]:
        """Stamps the event as the stream's next, and applies it. Its own actor and session override the given ones."""
        state, version = self.state, self.version + 1
        stamped = event.replace(
            actor=event.actor or actor,
            session=state.id if isinstance(state, Session) else event.session or session_id,
            stream=stream_of(type(state), state.id),
            version=version,
            **stamp,
        )
        return stamped, VersionedState(state.evolve(stamped), version)


_adapter = cast(Callable[[type[Any]], TypeAdapter[Any]], cache(TypeAdapter))


class Journal:
    def __init__(self, store: Store, notifier: ChangeNotifier, secrets: Secrets) -> None:
        self.log, self.views = store.log, store.views
        self.appended = Signal()
        self.store, self._notifier, self._secrets = store, notifier, secrets
        self._cache: OrderedDict[str, VersionedState[State]] = OrderedDict()
        self._last_read: tuple[tuple[str, Kinds], int, list[Event]] | None = None
        self._waiting: list[tuple[Sequence[Event], asyncio.Future[None]]] = []
        self._flusher: asyncio.Task[None] | None = None
        self._writer = ThreadPoolExecutor(1, "writer")
        self._followed: WeakValueDictionary[str, asyncio.Future[None]] = WeakValueDictionary()
        self._round_views: sqlite3.Connection | None = None
        notifier.listen(lambda: self._announce(list(self._followed)))

    def changes_to(self, kind: type[State], key: str) -> asyncio.Future[None]:
        """Returns a future that completes when this stream grows, or when another process appends anything."""
        return self._followed.setdefault(stream_of(kind, key), asyncio.get_running_loop().create_future())

    def views_of_round(self) -> sqlite3.Connection:
        """Returns the views, brought up to date once for all the workers that one commit wakes."""
        if not (db := self._round_views):
            db = self._round_views = self.views.current()
            asyncio.get_running_loop().call_soon(setattr, self, "_round_views", None)
        return db

    def _announce(self, streams: Iterable[str]) -> None:
        self._round_views = None
        for stream in streams:
            if changed := self._followed.pop(stream, None):
                changed.set_result(None)
        self.appended.fire()

    def load(self, kind: type[S], key: str) -> VersionedState[S]:
        stream = stream_of(kind, key)
        state, known = cast(VersionedState[S], self._cache.pop(stream, None)) or self._snapshot(kind, key)
        version = known
        for event in self.log.stream(stream, after=known):
            state, version = state.evolve(event), event.version
        self._cache[stream] = VersionedState(state, version)
        if len(self._cache) > CACHED_STREAMS:
            self._cache.popitem(last=False)
        if version // SNAPSHOT_EVERY > known // SNAPSHOT_EVERY:
            with suppress(sqlite3.Error, OSError):  # a snapshot is only an optimization
                self.views.keep_snapshot(stream, version, _adapter(kind).dump_json(state))
        return VersionedState(state, version)

    def _snapshot(self, kind: type[S], key: str) -> VersionedState[S]:
        stream = stream_of(kind, key)
        if any(islice(self.log.stream(stream, after=SNAPSHOT_EVERY), 1)) and (found := self.views.snapshot(stream)):
            with suppress(ValueError):  # if it is damaged, replay the stream
                return VersionedState(_adapter(kind).validate_json(found[1]), found[0])
        return VersionedState(kind(key), 0)

    def read(self, stream: str, kinds: Kinds) -> list[Event]:
        """Returns a stream's events of these kinds.

        The last result is cached, since one command on a long session is often followed by another.
        """
        last = self._last_read
        _, known, events = last if last and last[0] == (stream, kinds) else (None, 0, [])
        version = self.log.version(stream)
        events = [*events, *self.log.stream(stream, known, version, kinds)]
        self._last_read = (stream, kinds), version, events
        return events

    def forget(self) -> None:
        """Clears the caches after an erasure, since they hold text."""
        self._cache.clear()
        self._last_read = None

    @property
    def writing(self) -> bool:
        return bool(self._flusher and not self._flusher.done())

    async def append(self, events: Sequence[Event]) -> None:
        stored: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.append((events, stored))
        if not self.writing:
            self._flusher = asyncio.create_task(self._flush())
        await stored

    async def _flush(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            changes = [events for events, _ in batch]
            errors = await asyncio.get_running_loop().run_in_executor(self._writer, self._write, changes)
            for (_, stored), error in zip(batch, errors, strict=True):
                if stored.cancelled():
                    continue
                if error:
                    stored.set_exception(error)
                else:
                    stored.set_result(None)
            if None in errors:
                self._announce(event.stream for events in changes for event in events)

    def _write(self, changes: list[Sequence[Event]]) -> list[Exception | None]:
        """Writes all waiting changes in one synced commit. If that fails, each is tried alone."""
        try:
            self.log.append([event for events in changes for event in events], self._secrets)
        except Exception as error:
            if len(changes) == 1 or isinstance(error, Unconfirmed):
                return [error] * len(changes)
            return [self._write([events])[0] for events in changes]
        with suppress(OSError):
            self._notifier.notify()
        return [None] * len(changes)

    async def close(self) -> None:
        if self._flusher:
            await self._flusher
        self._writer.shutdown()
        self._notifier.close()
        self.store.close()
