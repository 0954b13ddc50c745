"""The commands that go on, each until it is ready, and the move to PostgreSQL that a worker needs."""

import time
from contextlib import closing

from tests.audit.browsing import served
from tests.bench.commands.measuring import row
from tests.bench.commands.tools import operator
from tests.bench.large_log import timed
from tests.machines import postgres
from tests.rig import TAPELINE

NAMES = ("web", "mcp", "serve", "daemon run", "migrate", "worker")


async def entered(context):
    began = time.monotonic()
    async with context:
        return time.monotonic() - began


async def service(stage, *words):
    stage.command = [TAPELINE, *words]
    seconds = await stage.start()
    await stage.stop()
    return seconds


async def worker(stage):
    stage.command, began, before = [TAPELINE, "worker"], time.monotonic(), stage.log().count("Serving on")
    stage.launch()
    await stage.until(lambda: stage.log().count("Serving on") > before, 1200)
    seconds = time.monotonic() - began
    await stage.stop()
    return seconds


async def migrate(stage, url):
    result = await stage.run(TAPELINE, "migrate", url, seconds=1200)
    assert result.code == 0, result.err


async def main(stages, wanted):
    print("Starts, small | large: ms by the clock, for the first and the best of two more")

    async def thrice(name, start):
        if wanted(name):
            sizes = [[await start(stage) for _ in range(3)] for stage in stages]
            row(name, [(first, min(rest)) for first, *rest in sizes])

    await thrice("web", lambda stage: entered(served(stage)))
    await thrice("mcp", lambda stage: entered(operator(stage)))
    for stage in stages:
        await stage.stop()
    await thrice("serve", lambda stage: service(stage, "serve"))
    await thrice("daemon run", lambda stage: service(stage, "daemon", "run"))
    if wanted("migrate") or wanted("worker"):
        with closing(postgres.Server()) as server:
            row("migrate", [[await timed(migrate(stage, server.database()))] for stage in stages])
            await thrice("worker", worker)
