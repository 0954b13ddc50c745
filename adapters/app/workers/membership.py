"""Keeps this machine in a cluster: holds the lock on its name, and runs the leader's duties while it leads."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from adapters.app.core import zone
from adapters.app.core.app import App
from adapters.app.core.change import EPOCH
from adapters.app.ports.cluster import LEASE_SECONDS, Cluster, LeaseStatus
from adapters.app.queries import session_settings
from adapters.app.system.home import identity
from adapters.app.system.logs import logger
from adapters.app.usecases import routine_setup
from domain import machine
from domain.clock import CLOCK, Clock
from domain.machine import LEAD, MACHINES, Lead, LeadTaken, Machine, Machines
from domain.values import Refused

RENEW_SECONDS = 1
RETURN_SECONDS = 3  # for the others to reconnect after the database was unreachable
NAME_TAKEN = "Another service already runs as the machine {}. Give this one another `machine` under [store]."


async def take_name(cluster: Cluster) -> None:
    """Takes the lock on this machine's name. Call it first: two services with one name would end each other's turns."""
    deadline = time.monotonic() + LEASE_SECONDS + 2  # the holder may be this machine before it lost its power
    while not (await cluster.renew_locks((), lead=False)).present:
        if time.monotonic() > deadline:
            raise Refused(NAME_TAKEN.format(cluster.name))
        await asyncio.sleep(0.1)


class Member:
    def __init__(self, app: App, cluster: Cluster, duties: Callable[[], Awaitable[object]] | None) -> None:
        """A member without `duties` never becomes the leader."""
        self._app, self._cluster, self._duties = app, cluster, duties
        self._leading: asyncio.Task[None] | None = None
        self._epoch = 0
        engine = ""
        with suppress(Refused):
            engine = session_settings.default_engine(app)
        self._itself = Machine(
            name=cluster.name,
            home=identity(app.home),
            founder=cluster.name == cluster.founder,
            gateway=bool(duties) and app.config.telegram.connected,
            engine=engine,
            approvals=app.config.approvals,
        )

    async def run(self) -> None:
        try:
            while True:
                lease = await self._renew_locks()
                if not lease.leading or self._app.load(Lead, LEAD).epoch != self._epoch:
                    await self._step_down()
                # A commit waits for an unreachable database, and the locks must be renewed meanwhile.
                with suppress(TimeoutError):
                    async with asyncio.timeout(LEASE_SECONDS / 2):
                        if await self._follow(lease):
                            continue
                await asyncio.sleep(RENEW_SECONDS)
        finally:
            await self._step_down()

    async def _renew_locks(self) -> LeaseStatus:
        known = self._app.load(Machines, MACHINES).known
        # A machine without the bot's token must not lead if another has it.
        fit = self._itself.gateway or not any(each.gateway for each in known.values())
        try:
            lease = await self._cluster.renew_locks(known, lead=bool(self._duties) and fit)
        except OSError as error:
            self._app.report("database", str(error))
            return LeaseStatus()
        self._app.report("database", None if lease.present else NAME_TAKEN.format(self._cluster.name))
        return lease

    async def _follow(self, lease: LeaseStatus) -> bool:
        """Acts on the state of the locks.

        Returns True after storing a new epoch, when the lock must be checked again.
        """
        app = self._app
        if lease.present:
            await app.do(machine.join, Machines(MACHINES), self._itself)
        if not lease.leading:
            return False
        if not self._epoch:
            taken = LeadTaken(name=self._cluster.name, terms=app.config.shared_settings)
            self._epoch = (await app.commit(lambda change: change.add(Lead(LEAD), taken))).epoch
            return True
        if not app.load(Clock, CLOCK).zone and (own := zone.own_name()):  # or a takeover could move every job
            await app.commit(lambda change: routine_setup.set_zone(change, own))
        if not self._leading:
            self._leading = asyncio.create_task(self._lead(self._epoch))
        elif time.time() > app.leading_since + RETURN_SECONDS:
            for name in lease.absent:
                await app.do(machine.leave, Machines(MACHINES), name, lease.position)
        return False

    async def _lead(self, epoch: int) -> None:
        assert self._duties
        EPOCH.set(epoch)
        self._app.leading_since = time.time()
        logger().info(f"This machine runs the bot and the scheduled jobs, in epoch {epoch}.")
        try:
            await self._duties()
        finally:
            self._app.leading_since = 0

    async def _step_down(self) -> None:
        leading, self._leading, self._epoch = self._leading, None, 0
        if leading:
            leading.cancel()
            await asyncio.wait([leading])
