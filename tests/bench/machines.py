"""A turn through PostgreSQL and a worker beside one on SQLite, a takeover, and what one database carries."""

import asyncio
import multiprocessing
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import psutil

from adapters.app.config.schema import StoreConfig
from adapters.app.system.masking import Secrets
from adapters.store import codec, opening
from adapters.store.views import SQLiteViews
from tests.bench.timing import ms, reply_time, round_trip
from tests.bench.turns import first_words
from tests.machines import postgres
from tests.machines.site import Site
from tests.rig import Say, Shell, staged

SECONDS, CALLS = 4, 10


async def side_by_side(measure, stages, times):
    seconds = [[], []]
    for _ in range(times):
        for stage, kept in zip(stages, seconds, strict=True):
            await asyncio.sleep(0.15)
            kept.append(await measure(stage))
    alone, shared = map(median, seconds)
    return f"{ms(alone)} on SQLite, {ms(shared)} through PostgreSQL and a worker ({shared / alone:.2f}x)"


def cpu(processes):
    return sum(sum(each.cpu_times()[:2]) for each in processes)


async def chats(server):
    """Gives the events of a turn with tool calls."""
    async with staged() as alone, staged() as desk:
        with closing(Site(desk, server.database())) as site:
            laptop = site.add("laptop")
            await alone.start()
            await site.start("desk", "laptop")
            await site.enter("laptop")
            await round_trip(alone), await round_trip(desk)
            print("a turn:", await side_by_side(round_trip, (alone, desk), 30))
            print("first words:", await side_by_side(first_words, (alone, desk), 5))
            print("/ls:", await side_by_side(lambda stage: reply_time(stage, "/ls"), (alone, desk), 15))

            before = len(await desk.events())
            services = [psutil.Process(each.process.pid) for each in (desk, laptop)]
            spent = [cpu([each]) for each in services]
            desk.ask(*(Shell(f"echo {'output ' * 200} | tee {number}") for number in range(CALLS)), Say("WORKED"))
            await desk.answer("WORKED")
            await asyncio.sleep(1)
            spent = [(cpu([each]) - earlier) / CALLS for each, earlier in zip(services, spent, strict=True)]
            with closing(opening.shared_log(desk.state, StoreConfig(url=site.url))[0]) as log:
                events = list(log.read(before, log.head().position))
            print(f"a tool call: {len(events) / CALLS:.1f} events, {ms(spent[0])} of the gateway's CPU", end=", ")
            print(f"{ms(spent[1])} of the worker's")

            site.add("server", gateway=True)
            await site.start("server")
            for fault, gone, back in (("a kill", desk.kill, "desk"), ("a pause", None, "server")):
                gone() if gone else psutil.Process(site.machines["server"].process.pid).suspend()
                began = time.monotonic()
                await site.say("/ping", "Pong")
                print(f"takeover after {fault}: {time.monotonic() - began:.1f} s until /ping is answered")
                await site.start(back) if gone else None
    return events


def write(url, events, number, batch):
    rows, count, deadline = [codec.encode(each, Secrets()) for each in events], 0, time.monotonic() + SECONDS
    with closing(opening.database(url)) as database:
        while time.monotonic() < deadline:
            some = [
                rows[at % len(rows)]._replace(stream=f"s:{number}", version=at + 1)
                for at in range(count, count + batch)
            ]
            database.append(some)
            count += batch
    return count


def capacity(server, events):
    events = [each for each in events if each.TYPE.startswith(("tool.", "approval.", "usage."))]
    for writers, batch in ((1, 1), (4, 1), (4, 20)):
        with closing(opening.database(url := server.database())) as database:
            database.open()
        with multiprocessing.get_context("spawn").Pool(writers) as pool:
            count = sum(pool.starmap(write, [(url, events, number, batch) for number in range(writers)]))
        print(f"appends, {writers} machines with {batch} events a commit: {count / SECONDS:,.0f} events/s")
    size = server.sql("SELECT pg_database_size(current_database())", url)[0][0]
    with tempfile.TemporaryDirectory() as home:
        began = time.monotonic()
        log, _ = opening.shared_log(Path(home), StoreConfig(url=url))
        with closing(log), closing(SQLiteViews(Path(home, "views.db"), log)) as views:
            views.current()
        print(f"a machine mirrors and folds {count / (time.monotonic() - began):,.0f} events/s", end=". ")
    print(f"The database takes {size / count:,.0f} bytes an event")


async def main():
    if not postgres.program("initdb"):
        print(postgres.MISSING)
        return
    with closing(postgres.Server()) as server:
        capacity(server, await chats(server))
