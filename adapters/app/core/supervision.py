"""Finds pending work and keeps its workers running. After a crash, the same code finds the same work."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from itertools import count
from sqlite3 import Connection

from adapters.app.core.app import App
from adapters.app.system.logs import logger
from adapters.app.system.waiting import Signal, retry_pause, wait_any

Worker = Callable[[], Awaitable[object]]


async def restart_on_failure(name: str, work: Worker) -> None:
    """Runs `work` until it returns, starting it again whenever it fails."""
    for failures in count():
        try:
            await work()
            return
        except Exception:
            logger().exception("A worker failed, and starts again.", worker=name)
        await asyncio.sleep(retry_pause(failures))


async def run_all(workers: Mapping[str, Worker]) -> None:
    async with asyncio.TaskGroup() as tasks:
        for name, work in workers.items():
            tasks.create_task(restart_on_failure(name, work))


async def for_each(
    app: App, find_keys: Callable[[Connection], Iterable[str]], work: Callable[[str], Awaitable[object]]
) -> None:
    """Keeps one task running for each key that `find_keys` returns, so that one bad item blocks no other."""
    busy: set[str] = set()
    ended, name = Signal(), find_keys.__module__

    async def run(key: str) -> None:
        changed = app.changed
        await restart_on_failure(f"{name} {key}", lambda: work(key))
        await wait_any(changed, seconds=1)  # work that changed nothing would be found again at once
        busy.remove(key)
        ended.fire()

    async def look(tasks: asyncio.TaskGroup) -> None:
        while True:
            changed = app.changed, ended.next
            for key in set(find_keys(app.journal.views_of_round())) - busy:
                busy.add(key)
                tasks.create_task(run(key))
            await wait_any(*changed)

    async with asyncio.TaskGroup() as tasks:
        await restart_on_failure(name, lambda: look(tasks))
