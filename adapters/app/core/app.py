"""Defines `App`, which gives every handler and worker the log, the config and the adapters."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import cache
from inspect import isawaitable
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Concatenate, TypeVar, overload

from adapters.app.config.schema import Config
from adapters.app.core.change import Change, P, React, Reaction
from adapters.app.core.journal import Journal, S
from adapters.app.core.live_turns import LiveTurns
from adapters.app.core.terminal_connections import TerminalConnections
from adapters.app.core.warm_pool import WarmPool
from adapters.app.ports.cluster import Cluster
from adapters.app.ports.engines import Engines
from adapters.app.ports.git import Git
from adapters.app.ports.pages import Pages
from adapters.app.ports.speech import Speech
from adapters.app.ports.store import Conflict, Unconfirmed, Unwritable
from adapters.app.system.logs import debug, logger
from domain import access
from domain.access import ACCESS, Access
from domain.event import Event
from domain.machine import LEAD, Lead, SharedSettings
from domain.place import parts

T = TypeVar("T")


class App:
    def __init__(
        self,
        home: Path,
        config: Config,
        journal: Journal,
        engines: Engines,
        speech: Callable[[], Speech],
        git: Callable[[], Git],
        pages: Callable[[], Pages],
        render_page: Callable[[Any], str],
        reactions: Sequence[Reaction],
        cluster: Cluster | None = None,
    ) -> None:
        self.home, self.config, self.journal, self.engines = home, config, journal, engines
        self.speech, self.git, self.pages = cache(speech), cache(git), cache(pages)  # loaded when they are first needed
        self.cluster, self.machine, self.place = cluster, journal.store.machine, journal.store.place
        self.render_page = render_page  # gives a `Timeline` as one self-contained HTML page
        self.secrets = config.secrets()
        self.warm_pool = WarmPool(engines)
        self.live_turns = LiveTurns()
        self.terminals = TerminalConnections()
        self.started = time.time()
        self.polled_at = 0.0  # when the last poll of Telegram was answered and stored
        self.problems: dict[str, str] = {}  # what is wrong at present, by part
        self.leading_since = 0 if cluster else self.started  # 0 while this machine is not the leader
        self.is_service = False  # on a full disk the service waits, while a command fails
        self.reactions: dict[type[Event], list[React]] = {}
        for reaction in reactions:
            for kind in reaction.events:
                self.reactions.setdefault(kind, []).append(reaction.react)

    @property
    def views(self) -> Connection:
        return self.journal.views.current()

    @property
    def changed(self) -> asyncio.Future[None]:
        return self.journal.appended.next

    @property
    def shared_settings(self) -> SharedSettings:
        """Returns the bot's settings. Among several machines, the leader's apply."""
        return taken.terms if self.cluster and (taken := self.load(Lead, LEAD).taken) else self.config.shared_settings

    @property
    def users(self) -> list[int]:
        return self.load(Access, ACCESS).users(self.shared_settings.users)

    @property
    def owner(self) -> str | None:
        """Returns the owner's user id, which is also the id of their private chat."""
        return next(map(str, self.users), None)

    def scope(self, chat: str | None) -> str | None:
        """Returns the chat whose sessions `chat` may see, or None if it may see all."""
        return access.scope_of(chat, self.owner)

    def is_local(self, place: str) -> bool:
        """Whether that folder is on this machine."""
        return parts(place)[0] == self.machine

    def load(self, kind: type[S], key: str) -> S:
        return self.journal.load(kind, key).state

    @overload
    async def commit(self, work: Callable[[Change], Awaitable[T]], actor: str = ..., cause: str | None = ...) -> T: ...
    @overload
    async def commit(self, work: Callable[[Change], T], actor: str = ..., cause: str | None = ...) -> T: ...
    async def commit(
        self, work: Callable[[Change], object], actor: str = "tapeline", cause: str | None = None
    ) -> object:
        """Runs `work` on a new `Change`, and stores its events.

        On a conflict it runs again, so it must have no effect but its events.
        """
        while True:
            change = Change(self, actor, cause)
            try:
                result = work(change)
                if isawaitable(result):
                    result = await result
                if change.events:
                    await self._append(change.events)
                    self.report("log", None)
                    debug("Stored %s", [event.TYPE for event in change.events])
                return result
            except Conflict:
                continue
            except Unwritable as error:
                if not self.is_service:
                    raise
                self.report("log", str(error))
                await asyncio.sleep(1)

    async def _append(self, events: Sequence[Event]) -> None:
        while True:
            try:
                return await self.journal.append(events)
            except Unconfirmed as error:  # running `work` again could store the change twice
                if not self.is_service:
                    raise
                self.report("log", str(error))
                await asyncio.sleep(0.5)

    async def do(
        self, command: Callable[Concatenate[S, P], Iterable[Event]], on: S, /, *args: P.args, **kwargs: P.kwargs
    ) -> list[Event]:
        """Runs one domain command, and commits its events as a change of their own."""
        return await self.commit(lambda change: change.do(command, on, *args, **kwargs))

    def report(self, part: str, problem: str | None) -> None:
        """Sets or clears the current problem of a part. A problem is logged once, and so is its end."""
        if problem and self.problems.get(part) != problem:
            self.problems[part] = problem
            logger().warning(problem)
        elif not problem and part in self.problems:
            del self.problems[part]
            logger().info(f"The {part} works again.")

    async def close(self) -> None:
        await self.warm_pool.end_all()
        if self.cluster:
            self.cluster.close()
        await self.journal.close()
