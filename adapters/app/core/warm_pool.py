"""Keeps engines that were started ahead of time. One appears in the log only when a turn takes it."""

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple

from adapters.app.ports.engines import Catalog, Engines, GetCatalog, Launch, LaunchSpec, McpServer
from adapters.app.system.waiting import Signal, wait_any
from domain.engine import EngineEnded
from domain.turn import TurnFinished
from domain.values import Refused

CATALOG_SECONDS = 300
SURVEY_SECONDS = 45


class WarmEngine(NamedTuple):
    since: float
    launching: asyncio.Task[Launch | None]


class WarmPool:
    def __init__(self, engines: Engines) -> None:
        self.ready: dict[LaunchSpec, WarmEngine] = {}
        self.added = Signal()
        self._engines = engines
        self._catalogs: dict[LaunchSpec, tuple[float, Catalog]] = {}

    def warm(self, spec: LaunchSpec) -> None:
        async def launch() -> Launch | None:
            with suppress(Refused, OSError):  # the turn that needs it will say why
                return await self._engines.launch(spec)
            return None

        if spec not in self.ready:
            self.ready[spec] = WarmEngine(time.time(), asyncio.create_task(launch()))
            self.added.fire()

    async def take(self, spec: LaunchSpec) -> Launch:
        if (warm := self.ready.pop(spec, None)) and (launch := await warm.launching):
            if launch.alive and not launch.outdated(spec.native):
                return launch
            await launch.end()
        return await self._engines.launch(spec)

    async def end(self, spec: LaunchSpec) -> None:
        if (warm := self.ready.pop(spec, None)) and (launch := await warm.launching):
            await launch.end()

    async def end_all(self) -> None:
        await asyncio.gather(*map(self.end, list(self.ready)))

    async def catalog(self, engine: str, folder: str, servers: tuple[McpServer, ...] = ()) -> Catalog:
        """Returns the engine's catalog, from a separate launch so that no session is disturbed.

        It is cached unless `servers` are given, whose state must be current.
        """
        spec = LaunchSpec(engine=engine, folder=folder, gated=False, servers=servers, survey=True)
        if servers or spec not in self._catalogs or self._catalogs[spec][0] < time.time() - CATALOG_SECONDS:
            launch = await self._engines.launch(spec)
            try:
                self._catalogs[spec] = time.time(), await asyncio.wait_for(_read_catalog(launch), SURVEY_SECONDS)
            except TimeoutError:
                raise Refused(f"{engine} did not answer in {SURVEY_SECONDS} s. Try it in a terminal.") from None
            finally:
                await launch.end()
        return self._catalogs[spec][1]


async def _read_catalog(launch: Launch) -> Catalog:
    while True:
        changed = launch.changed
        for report in launch.read():
            match report:
                case Catalog():
                    return report
                case EngineEnded(reason=why) | TurnFinished(error=why):
                    raise Refused(f"{launch.spec.engine} could not be asked. {why}")
        launch.send(GetCatalog())
        await wait_any(changed, seconds=1)
