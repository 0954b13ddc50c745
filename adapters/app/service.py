"""Runs the service: starts every worker, and stops them on a signal."""

import asyncio
import gc
import signal
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from sqlite3 import Connection

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.core.supervision import Worker, for_each, run_all
from adapters.app.ports.cluster import LEASE_SECONDS, Cluster
from adapters.app.queries import budget, machines
from adapters.app.system.logs import logger
from adapters.app.system.waiting import wait_any
from adapters.app.usecases import sessions
from adapters.app.workers import heartbeat, operations, routines
from adapters.app.workers.driver import release_engines
from adapters.app.workers.idle_engines import Drivers
from domain.chat import SessionSelected
from domain.message import message
from domain.service import SERVICE, Restarted, RestartRequested, Service
from domain.session import Session, turns
from projections import inbox, outbox
from projections import sessions as listing
from projections.operations import places as operation_places

RESTART = 0  # in place of a signal
Outside = Callable[[App], Awaitable[None]]


async def serve(
    app: App, outside: Mapping[str, Outside], leading: Mapping[str, Outside], *, once: bool = False
) -> bool:
    """Runs the workers until a signal, and returns whether the service should start again.

    Ctrl-C ends the engines, and SIGTERM leaves the busy ones running. With nothing in `leading`, it only runs this
    machine's turns.
    """
    if app.cluster:
        from adapters.app.workers import membership

        await membership.take_name(app.cluster)
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    app.is_service = True
    gc.freeze()  # what was imported stays, and need not be searched for garbage during a turn
    workers = workers_of(app, outside, leading) | {
        "end": partial(_stop_when_idle if once else _await_restart, app, signals)
    }
    task = asyncio.create_task(run_all(workers))
    logger().info(f"Serving on {app.home}{f', as the machine {app.cluster.name}' if app.cluster else ''}.")
    received = await signals.get()
    app.is_service = False
    task.cancel()
    await asyncio.wait([task])
    with suppress(OSError):
        async with asyncio.timeout(LEASE_SECONDS if app.cluster else None):  # the database may be silent
            await release_engines(app, listing.launches(app.views), even_busy=received == signal.SIGINT)
    return received == RESTART


def workers_of(app: App, outside: Mapping[str, Outside], leading: Mapping[str, Outside]) -> dict[str, Worker]:
    """Returns the service's workers by name: its own, those of other adapters, and those that only the leader runs."""
    drivers = Drivers(app)
    workers: dict[str, Worker] = {
        "drivers": partial(for_each, app, lambda db: machines.ours(app, listing.places(db)), drivers.drive),
        "operations": partial(
            for_each, app, lambda db: machines.ours(app, operation_places(db)), partial(operations.work, app)
        ),
        "sweep": drivers.sweep,
        "idle engines": drivers.limit_idle,
        "warming": partial(_warm, app),
        "pulse": partial(heartbeat.run, app),
    }
    workers |= {name: partial(work, app) for name, work in outside.items()}
    duties: dict[str, Worker] = {"routines": partial(for_each, app, routines.pending, partial(routines.perform, app))}
    duties |= {name: partial(work, app) for name, work in leading.items()}
    return workers | (_cluster_workers(app, app.cluster, duties if leading else {}) if app.cluster else duties)


def _cluster_workers(app: App, cluster: Cluster, duties: dict[str, Worker]) -> dict[str, Worker]:
    from adapters.app.workers import previews
    from adapters.app.workers.membership import Member

    def turning(db: Connection) -> set[str]:
        return set(listing.running(db)) & set(machines.ours(app, listing.places(db)))

    led = partial(run_all, duties | {"previews": partial(previews.receive, app, cluster)}) if duties else None
    return {
        "membership": Member(app, cluster, led).run,
        "previews": partial(for_each, app, turning, partial(previews.send, app, cluster)),
    }


async def _await_restart(app: App, signals: asyncio.Queue[int]) -> None:
    def wanted() -> RestartRequested | None:
        asked = app.load(Service, SERVICE).restart
        return asked if asked and (not app.cluster or asked.machine in (None, app.cluster.name)) else None

    if asked := wanted():  # asked before this start, so this start is the restart

        def report(change: Change) -> None:
            change.add(Service(SERVICE), Restarted())
            change.say(asked.chat, message(f"Tapeline {version('tapeline')} is back."))

        await app.commit(report, cause=asked.ref)
    while (changed := app.changed) and not wanted():
        await wait_any(changed)
    signals.put_nowait(RESTART)


async def _stop_when_idle(app: App, signals: asyncio.Queue[int]) -> None:
    """Stops the service once all work that needs no person is done. It waits only briefly if Telegram is down."""
    telegram = app.config.telegram
    while True:
        changed, db = app.changed, app.views
        working = (app.load(Session, key) for key in machines.ours(app, listing.places(db)))
        held = budget.holds(app)
        turning = any(
            not each.approvals
            and (each.running or each.checkpoints.has_pending or (turns.due(each, time.time()) and not held))
            for each in working
        )
        reachable = telegram.connected and (not app.problems or time.time() < app.started + telegram.timeout_seconds)
        unheard = not app.polled_at if not telegram.webhook_url else time.time() < app.started + 5
        has_pending = routines.pending(db) or (reachable and (unheard or inbox.chats(db) or outbox.chats(db)))
        undecided = app.cluster and time.time() < app.started + LEASE_SECONDS  # leader election may still be under way
        if not (
            turning or undecided or (app.leading_since and has_pending) or machines.ours(app, operation_places(db))
        ):
            break
        await wait_any(changed, seconds=0.25)
    signals.put_nowait(signal.SIGTERM)


async def _warm(app: App) -> None:
    """Starts the engines that the next prompts will probably need."""
    seen = app.journal.log.head().position
    if app.config.telegram.connected or app.cluster:
        recent = [each.chat for each in listing.latest(app.views, 1) if each.chat]
        for chat in filter(None, dict.fromkeys((app.owner, *recent))):
            sessions.warm(app, chat)
    while app.cluster:  # another machine may have handled the command that chose a session here
        changed = app.changed
        for event in list(app.journal.log.read(seen, seen := app.journal.log.head().position, [SessionSelected])):
            sessions.warm(app, event.key)
        await wait_any(changed)
