"""A person at work while faults strike. The seed fixes the order of the faults; the machine adds its own timing."""

import asyncio
import time
from contextlib import asynccontextmanager, closing
from random import Random

from aiohttp.test_utils import TestServer

from adapters.wiring import open_store
from tests.automation.support import Site
from tests.chaos import promises
from tests.chaos.faults import Faults
from tests.chaos.ledger import Ledger
from tests.chaos.person import Person
from tests.rig import disks

STANDSTILL = 150  # seconds without one event while work is owed. The service's longest pause is 30.
BACKLOG = 6


class Chaos:
    def __init__(self, stage, site, log, seed):
        self.stage, self.ledger, self._pace = stage, Ledger(log), Random(f"pace {seed}")
        self.person = Person(stage, site, Random(f"person {seed}"))
        self.faults = Faults(stage, seed, self._meanwhile)

    async def strike(self, count):
        for _ in range(count):
            await self._until(lambda: self._backlog() <= BACKLOG)
            await self._meanwhile()
            await self.faults.strike()

    async def complaints(self):
        """Lets all work end, and checks the promises. The service is down afterwards."""
        self.stage.api.heal()
        await self._until(lambda: not self._backlog())
        self.stage.kill_all()
        while self._backlog():  # a job came due just then
            self.stage.launch()
            await self._until(lambda: not self._backlog())
            self.stage.kill_all()
        found = [each for check in promises.CHECKS for each in check(self.stage, self.person, self.ledger)]
        return found + await promises.the_log_is_whole(self.stage)

    def _backlog(self):
        return len(self.stage.api.pending) + len(self.ledger.catch_up().pending)

    async def _meanwhile(self, condition=None):
        self.person.act()
        end = time.monotonic() + self._pace.random() * 0.8
        await self._until(condition or (lambda: time.monotonic() > end), busy=bool(condition))

    async def _until(self, condition, busy=False):
        """Waits on progress and not on a time, so a slow machine only makes it slow."""
        position, moved = 0, time.monotonic()
        while not condition():
            assert self.stage.running or condition(), f"The service ended by itself:\n{self.stage.log()[-4000:]}"
            self.person.tap()
            if busy and self._backlog() < 2:
                self.person.act()
            if position != self.ledger.catch_up().position:
                position, moved = self.ledger.position, time.monotonic()
            assert time.monotonic() < moved + STANDSTILL, (
                f"Nothing moves, with this owed: {self.ledger.pending!r:.4000}"
            )
            await asyncio.sleep(0.05)


@asynccontextmanager
async def chaos_on(stage, seed):
    if not disks.missing():
        stage.use_small_disk()
    stage.config["approvals"] = "ask"
    stage.config["telegram"]["timeout_seconds"] = 2
    site = Site()
    async with TestServer(site.app) as server:
        site.url = str(server.make_url("/page"))
        with closing(open_store(stage.state)) as store:
            chaos = Chaos(stage, site, store.log, seed)
            stage.launch()
            await chaos.person.move_in()
            yield chaos
