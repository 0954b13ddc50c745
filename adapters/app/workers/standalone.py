"""Drives a session inside a CLI command, when no service is running."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from adapters.app.core.app import App
from adapters.app.core.supervision import restart_on_failure
from adapters.app.system.home import service_runs
from adapters.app.system.waiting import wait_any
from adapters.app.workers.driver import Driver, release_engines
from domain.session import Session


@asynccontextmanager
async def drive_session(app: App, session: str) -> AsyncIterator[None]:
    """Drives the session unless a service does, and takes over if that dies. The launch's lock keeps them apart."""
    hosting = False

    async def host() -> None:
        nonlocal hosting
        while service_runs(app.home) or not app.is_local(app.load(Session, session).place):
            await asyncio.sleep(1)
        hosting = True
        while True:
            changed = app.changed
            await Driver(app, session).run()
            await wait_any(changed)

    task = asyncio.create_task(restart_on_failure("driver", host))
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
        state = app.load(Session, session)
        if hosting and state.launch:
            # Another turn may have begun, which its own command will go on with.
            await release_engines(
                app, {state.launch: session}, even_busy=not state.running and not service_runs(app.home)
            )
