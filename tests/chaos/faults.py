"""What goes wrong. Each fault is a method, and says whether it found something to hit."""

import asyncio
import contextlib
import struct
import sys
from collections import Counter
from pathlib import Path
from random import Random

import psutil

SERVICE = [sys.executable, "-P", str(Path(__file__).parents[1] / "e2e/crashing.py")]
METHODS = ("sendMessage", "sendMessage", "sendMessage", "editMessageText", "getUpdates", "preview", None)
WEIGHTS = {
    "service_killed": 3,
    "service_killed_at_a_step": 3,
    "service_stopped": 1,
    "engine_killed": 3,
    "keeper_killed": 1,
    "power_cut": 2,
    "telegram_down": 2,
    "telegram_unreachable": 1,
    "telegram_silent": 3,
    "flood": 2,
    "update_repeated": 1,
    "clock_jumped": 3,
    "disk_full": 3,
}


class Clock:
    """That of the stage's service, from its next start on. `shift` is how far it is ahead, and works at once."""

    def __init__(self, stage):
        self._file = stage.home / "clock"
        self._file.write_bytes(struct.pack("d", 0))
        stage.env["CLOCK_FILE"], stage.command = str(self._file), [*SERVICE, "0"]

    @property
    def shift(self):
        return struct.unpack("d", self._file.read_bytes())[0]

    @shift.setter
    def shift(self, seconds):
        with self._file.open("r+b") as file:
            file.write(struct.pack("d", seconds))


class Faults:
    def __init__(self, stage, seed, meanwhile):
        """`meanwhile(condition)` keeps the person busy for a moment, or until the condition holds."""
        self.stage, self.api, self.meanwhile = stage, stage.api, meanwhile
        self._order, self.random = Random(f"order {seed}"), Random(f"details {seed}")
        self.landed, self._deck = Counter(), []
        self._clock, stage.random = Clock(stage), Random(f"damage {seed}")
        self.damaged = 0  # files, by power cuts
        self.weights = {name: count for name, count in WEIGHTS.items() if name != "disk_full" or stage.disk}

    async def strike(self):
        """Drawn as from a deck of cards, so that a short run has every kind too."""
        if not self._deck:
            rounds = [[name for name in self.weights if WEIGHTS[name] > each] for each in range(max(WEIGHTS.values()))]
            self._deck = [name for names in rounds for name in self._order.sample(names, len(names))]
        name = self._deck.pop(0)
        while not await getattr(self, name)():
            await self.meanwhile()
        self.landed[name] += 1

    async def service_killed(self):
        self.stage.kill()
        self.stage.launch()
        return True

    async def service_killed_at_a_step(self):
        """Right after a commit or an effect, most often while it is still mending the last crash."""
        self.stage.kill()
        self.stage.command = [*SERVICE, str(self.random.randint(1, 25))]
        self.stage.launch()
        self.stage.command = [*SERVICE, "0"]
        await self.meanwhile(lambda: not self.stage.running)
        self.stage.launch()
        return True

    async def service_stopped(self):
        polls = self.api.polls
        await self.meanwhile(lambda: self.api.polls > polls + 1)  # so that it is up
        self.stage.process.terminate()
        assert await self.stage.ended(300) == 0, self.stage.log()[-4000:]
        self.stage.launch()
        return True

    async def engine_killed(self, victim=lambda engine: engine):
        with contextlib.suppress(psutil.Error, IndexError):
            engines = self.stage.engines()
            process = victim(engines[int(self.random.random() * len(engines))])
            if process and process.pid != self.stage.process.pid and process in self.stage.processes():
                process.kill()
                return True
        return False

    async def keeper_killed(self):
        return await self.engine_killed(psutil.Process.parent)

    async def power_cut(self):
        self.damaged += len(self.stage.power_cut())
        self.stage.launch()
        return True

    async def _met(self, fault):
        await self.meanwhile(lambda: fault.hits)
        return True

    async def telegram_down(self):
        if self.random.random() < 0.2:
            return await self._met(self.api.conflict(2))
        return await self._met(self.api.outage(self.random.choice(METHODS), self.random.randint(1, 3)))

    async def telegram_unreachable(self):
        await self.api.refuse_connections()
        await self.meanwhile()
        await self.api.accept_connections()
        return True

    async def telegram_silent(self):
        how = self.random.choice((self.api.cut, self.api.cut, self.api.swallow, self.api.hang))
        return await self._met(how(self.random.choice(METHODS)))

    async def flood(self):
        return await self._met(self.api.flood(self.random.randint(1, 2), self.random.choice(METHODS)))

    async def update_repeated(self):
        self.api.redeliver(self.api.updates[-1 - int(self.random.random() * min(20, len(self.api.updates)))])
        return True

    async def clock_jumped(self):
        """Either way, but never to before the engines' clock, which stays true."""
        jump = self.random.choice((30, 700, 1200, 3600, 86400, -30, -3600, -86400))
        self._clock.shift += jump if self._clock.shift + jump >= 0 else -jump
        return True

    async def disk_full(self):
        self.stage.disk.fill()
        await self.meanwhile()
        await asyncio.sleep(self.random.random())
        self.stage.disk.free()
        return True
