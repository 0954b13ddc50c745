"""Finishes erasures that a crash interrupted, and applies those of other processes."""

import asyncio
from collections.abc import Callable

from adapters.app.core.app import App
from adapters.app.system.waiting import wait_any
from adapters.app.usecases import local_erasure
from adapters.app.usecases.erasure import erase
from projections import lineage


async def run(app: App, wipe_mirror: Callable[[], None]) -> None:
    for key in lineage.erasures(app.views):
        await erase(app, key, lambda position: None)
    seen = 0
    while changed := app.changed:
        if seen != (seen := app.journal.log.version(local_erasure.STREAM)):
            app.journal.forget()
            if app.cluster:
                await asyncio.to_thread(wipe_mirror)
        await wait_any(changed)
