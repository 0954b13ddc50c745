"""Runs this process's drivers, and ends engines that are idle for too long or beyond the limit."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

from adapters.app.core.app import App
from adapters.app.system.waiting import wait_any
from adapters.app.workers.driver import Driver
from domain.chat import Chat
from domain.session import Session, turns
from domain.session.next_step import LONGEST_WAIT
from projections import sessions

PAUSE_SECONDS = 60


class Drivers:
    def __init__(self, app: App) -> None:
        self._app = app
        self._drivers: dict[str, Driver] = {}

    async def drive(self, session: str) -> None:
        self._drivers[session] = Driver(self._app, session)
        try:
            await self._drivers[session].run()
        finally:
            del self._drivers[session]

    async def sweep(self) -> None:
        await self._app.engines.sweep(lambda launch: launch in sessions.launches(self._app.views))

    async def limit_idle(self) -> None:
        app = self._app
        while True:
            added = app.warm_pool.added.next
            idle = sorted(self._idle(), key=lambda each: -each[0])
            oldest_kept = time.time() - app.config.idle_minutes * 60
            for rank, (since, end) in enumerate(idle):
                if rank >= app.config.idle_engines or since <= oldest_kept:
                    await end()
            await wait_any(added, app.changed, seconds=min(LONGEST_WAIT, app.config.idle_minutes * 15))
            await asyncio.sleep(0.25)  # so as not to slow the turn that woke it

    def _in_use(self, session: Session) -> bool:
        """Whether this is a chat's current session and was just active.

        Such engines are kept beyond `idle_engines`, or busy chats would end each other's between two messages.
        """
        recent = time.time() - session.active_at < min(PAUSE_SECONDS, self._app.config.idle_minutes * 6)
        return recent and bool(session.chat) and self._app.load(Chat, session.chat or "").session == session.id

    def _idle(self) -> list[tuple[float, Callable[[], Awaitable[object]]]]:
        app = self._app
        idle: list[tuple[float, Callable[[], Awaitable[object]]]] = [
            (warm.since, partial(app.warm_pool.end, spec)) for spec, warm in app.warm_pool.ready.items()
        ]
        for driver in self._drivers.values():
            session = driver.session
            if driver.launch and session.idle and not turns.due(session, time.time()) and not self._in_use(session):
                idle.append(
                    (session.active_at, partial(app.do, turns.retire, session, driver.launch.id, "It was idle."))
                )
        return idle
