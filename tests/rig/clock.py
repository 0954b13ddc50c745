"""This process's clock, which runs as usual and can also be moved."""

import asyncio
import time


class MovedClock:
    def __init__(self, monkeypatch):
        self._wall = self._steady = 0.0
        wall, steady = time.time, time.monotonic
        monkeypatch.setattr(time, "time", lambda: wall() + self._wall)
        monkeypatch.setattr(time, "monotonic", lambda: steady() + self._steady)  # asyncio's timers follow it

    async def advance(self, seconds):
        """Lets that much time pass at once. The timers that it covers go off."""
        self._wall += seconds
        self._steady += seconds
        for _ in range(3):  # one round for the timers, and the others for what they wake
            await asyncio.sleep(0)

    def jump(self, seconds):
        """Sets the time of day forwards or back, as a person or a time server does. No timer notices."""
        self._wall += seconds
