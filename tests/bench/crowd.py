"""Fifty chats streaming at once, inside Telegram's limits, on replayed engine output."""

import asyncio
import gc
import time
from random import Random
from statistics import quantiles

import psutil

from tests.bench.timing import load, ms
from tests.rig import OWNER, staged
from tests.rig.replay import played, recording, replay_on

CHATS = range(OWNER, OWNER + 50)
TURNS = 10


class Crowd:
    def __init__(self, stage):
        self.api, self._answers = stage.api, {chat: asyncio.Queue() for chat in CHATS}

    async def turn(self, chat, marker, seconds):
        """The time on the way to the engine, and on the way back."""
        sent = time.monotonic()
        self.api.say(f"{marker} {seconds}", user=chat)
        shown, answer = await asyncio.wait_for(self._answers[chat].get(), 60)
        assert answer.marker == marker
        return answer.heard - sent, shown.at - answer.answered

    async def converse(self, chat):
        """Answers take 3 to 9 s and the next message follows within a second, so nearly all stream at any time."""
        random, times = Random(chat), []
        await asyncio.sleep(random.uniform(0, 6))
        for number in range(TURNS):
            times.append(await self.turn(chat, f"turn{number}", random.uniform(3, 9)))
            await asyncio.sleep(random.random())
        return times

    async def sort_answers(self):
        seen = 0
        while True:
            await self.api.until(lambda seen=seen: len(self.api.shown) > seen, 600)
            for shown in self.api.shown[seen:]:
                if not shown.preview and (answer := played(shown)):
                    self._answers[shown.chat].put_nowait((shown, answer))
            seen = len(self.api.shown)


def spread(seconds):
    cuts = quantiles(seconds, n=100, method="inclusive")
    return f"median {ms(cuts[49])}, 99th percentile {ms(cuts[98])}"


async def measure(recorded):
    async with staged() as stage:
        replay_on(stage, recorded)
        stage.config["telegram"] |= {"allowed_users": list(CHATS), "messages_per_second": 1}
        stage.api.flood_limits = True
        await stage.start()
        service, crowd = psutil.Process(stage.process.pid), Crowd(stage)
        sorter = asyncio.create_task(crowd.sort_answers())
        for chat in CHATS:
            await crowd.turn(chat, "hello", 0)
        began, used = time.monotonic(), sum(service.cpu_times()[:2])
        psutil.cpu_percent()
        gc.disable()  # the simulator keeps every call, and its own pauses would count as the service's
        times = [each for chat in await asyncio.gather(*map(crowd.converse, CHATS)) for each in chat]
        share = (sum(service.cpu_times()[:2]) - used) / (time.monotonic() - began)
        gc.enable()
        sorter.cancel()
        print(f"  {len(times)} turns, added in all: {spread(map(sum, times))} (under 100 ms)")
        print(f"  to the engine: {spread(a for a, _ in times)}; back: {spread(b for _, b in times)}")
        print(
            f"  {len(stage.api.previews)} frames, {len(stage.api.refusals)} refusals; the service {share:.0%} of a core"
        )
        print(f"  the machine {psutil.cpu_percent():.0f}% busy, {load()}", flush=True)


async def main():
    await measure(await recording())
