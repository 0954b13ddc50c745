"""The service's worker for terminals. What it needs is loaded only once they are followed."""

import asyncio
import time
from functools import partial

from adapters.app.app import App
from adapters.app.desk import relaying
from adapters.app.desk.lines import SETTLE_SECONDS
from adapters.app.signal import first
from adapters.app.workers import Worker, persist
from domain.desk import DESK, Desk


async def follow(app: App) -> None:
    while True:
        await _until(app, True)
        app.lines.back_by = time.time() + relaying.RETURN_SECONDS
        from adapters.engines.desk import claude, codex
        from adapters.engines.desk.records import Records

        records = Records(app)
        workers: dict[str, Worker] = {
            "terminals' records": records.read,
            "Claude Code's hooks": partial(claude.serve, app),
            "Codex's daemon": partial(codex.attach, app, records.notice),
        }
        workers |= {f"the records in {folder}": partial(records.watch, folder) for folder in records.folders}
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(persist(name, work)) for name, work in workers.items()]
            await _until(app, False)
            for task in tasks:
                task.cancel()


async def _until(app: App, following: bool) -> None:
    while True:
        news = app.news
        if (app.machine in app.load(Desk, DESK).followed) == following:
            return
        await first(news)
        await asyncio.sleep(SETTLE_SECONDS)
