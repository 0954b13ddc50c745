"""Runs the workers for terminals while they are followed. Their modules are imported only then."""

import asyncio
import time
from functools import partial

from adapters.app.core.app import App
from adapters.app.core.supervision import Worker, restart_on_failure
from adapters.app.core.terminal_connections import SETTLE_SECONDS
from adapters.app.system.waiting import wait_any
from adapters.app.usecases import terminal_requests
from domain.desk import DESK, Desk


async def follow(app: App) -> None:
    while True:
        await _until(app, True)
        app.terminals.back_by = time.time() + terminal_requests.RETURN_SECONDS
        from adapters.engines.desk import claude, codex
        from adapters.engines.desk.records import SessionFileWatcher

        watcher = SessionFileWatcher(app)
        workers: dict[str, Worker] = {
            "terminals' session files": watcher.read,
            "Claude Code's hooks": partial(claude.serve, app),
            "Codex's daemon": partial(codex.attach, app, watcher.notice),
        }
        workers |= {f"the session files in {folder}": partial(watcher.watch, folder) for folder in watcher.folders}
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(restart_on_failure(name, work)) for name, work in workers.items()]
            await _until(app, False)
            for task in tasks:
                task.cancel()


async def _until(app: App, following: bool) -> None:
    while True:
        changed = app.changed
        if (app.machine in app.load(Desk, DESK).followed) == following:
            return
        await wait_any(changed)
        await asyncio.sleep(SETTLE_SECONDS)
