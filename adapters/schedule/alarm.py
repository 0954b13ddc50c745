"""Keeps one APScheduler job set for the soonest due time."""

import time
from datetime import UTC, datetime

from adapters.app.core.app import App
from adapters.app.system.waiting import wait_any
from projections import routines

HEARTBEAT_SECONDS = 20  # timers stop while a laptop sleeps, and do not notice changes of the clock


async def keep_time(app: App) -> None:
    while True:
        changed = app.changed
        if routines.soonest(app.views, 0):
            break
        await wait_any(changed)
    from apscheduler.schedulers.asyncio import AsyncIOScheduler  # only now, since it is slow to load

    async def wake() -> None:
        app.journal.appended.fire()

    scheduler, armed = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None}), None
    scheduler.start()
    now = time.time()
    try:
        while True:
            if now > (now := time.time()):  # the clock was set back
                await wake()
            if (due := routines.soonest(app.views, now)) != armed:
                if not armed or armed <= now:  # a due time may have passed without an alarm
                    await wake()
                if armed := due:
                    at = datetime.fromtimestamp(armed + 0.001, UTC)
                    scheduler.add_job(wake, "date", run_date=at, id="due", replace_existing=True)
            await wait_any(app.changed, seconds=HEARTBEAT_SECONDS)
    finally:
        scheduler.shutdown(wait=False)
