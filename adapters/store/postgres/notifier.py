"""Learns of other machines' events through LISTEN/NOTIFY. It also receives previews, which are never stored."""

import asyncio
import sqlite3
from collections.abc import Callable
from contextlib import suppress

import psycopg

from adapters.app.ports.store import Unconfirmed
from adapters.store.postgres.keys import APPENDED, PREVIEWS
from adapters.store.postgres.link import parameters
from adapters.store.postgres.log import PostgresLog

RETRY_SECONDS = 0.5


class PostgresNotifier:
    def __init__(self, log: PostgresLog) -> None:
        self.previewed: Callable[[str], None] = lambda text: None
        self.failure = ""  # why the mirror cannot follow at present
        self._log, self._behind = log, asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []

    def listen(self, on_change: Callable[[], None]) -> None:
        self._tasks = [asyncio.create_task(self._hear()), asyncio.create_task(self._follow(on_change))]

    def notify(self) -> None:
        """Does nothing, because each append has already sent a NOTIFY."""

    def catch_up(self) -> None:
        self._behind.set()

    async def _hear(self) -> None:
        link = self._log.database.link
        while True:
            with suppress(psycopg.Error):
                async with await psycopg.AsyncConnection.connect(autocommit=True, **parameters(link.url)) as db:
                    await db.execute(f"LISTEN {APPENDED}; LISTEN {PREVIEWS}")
                    self.catch_up()
                    pieces = ""
                    async for note in db.notifies():
                        if note.channel == APPENDED:
                            if note.pid != link.pid:
                                self.catch_up()
                        elif (pieces := pieces + note.payload.partition(" ")[2]).endswith(
                            "\n"
                        ):  # the pieces of one preview arrive together
                            self.previewed(pieces)
                            pieces = ""
            await asyncio.sleep(RETRY_SECONDS)

    async def _follow(self, on_change: Callable[[], None]) -> None:
        while await self._behind.wait():
            self._behind.clear()
            try:
                await asyncio.to_thread(self._log.pull)
            except (OSError, sqlite3.Error) as error:
                self.failure = "" if isinstance(error, Unconfirmed) else f"The log cannot be followed: {error}"
                await asyncio.sleep(RETRY_SECONDS)
                self.catch_up()
            else:
                self.failure = ""
                on_change()

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
