"""A service with 1,000 jobs and 1,000 watches: its idle load, and a turn beside one with none."""

import asyncio
import time
from datetime import UTC

import psutil

from adapters.app.core.raw_writer import RawEventWriter
from adapters.app.system.masking import Secrets
from adapters.wiring import open_store
from domain import routine
from domain.routine import Definition, Routine
from domain.schedule import meaning
from tests.bench.timing import ms, round_trip, typical
from tests.rig import staged

IDLE_SECONDS = 30


def fill(stage, count=2_000, first_minutes=60):
    store, events, now = open_store(stage.state), [], time.time()
    for number in range(count):
        schedule = meaning.interval(f"{first_minutes + number}m", now)
        fields = {"name": f"n{number}", "prompt": "p", "folder": str(stage.project), "engine": "claude"}
        definition = Definition(kind=("job", "watch")[number % 2], schedule=schedule, **fields)
        writer = RawEventWriter(store.log, Routine, f"{number:08x}", "bench")
        writer.add(routine.define(writer.state, definition, now, UTC))
        events += writer.events
    store.log.append(events, Secrets())
    store.close()


async def main():
    turns = []
    for prepare in (lambda stage: None, fill):
        async with staged() as stage:
            prepare(stage)
            await stage.start()
            await round_trip(stage)
            turns.append(await typical(lambda: round_trip(stage)))
            if prepare is fill:
                process = psutil.Process(stage.process.pid)
                before = sum(process.cpu_times()[:2])
                await asyncio.sleep(IDLE_SECONDS)
                print(f"idle: {(sum(process.cpu_times()[:2]) - before) / IDLE_SECONDS:.2%} of a core")
    print(f"a turn: {ms(turns[1])}, {turns[1] / turns[0]:.2f}x that with none")
