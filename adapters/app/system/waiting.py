"""Waits for changes without polling."""

import asyncio
from typing import Any


class Signal:
    """Wakes waiters when something changes. Take `next` before reading the state, so that no change is missed."""

    def __init__(self) -> None:
        self._next: asyncio.Future[None] | None = None

    @property
    def next(self) -> asyncio.Future[None]:
        if not self._next:
            self._next = asyncio.get_running_loop().create_future()
        return self._next

    def fire(self) -> None:
        if self._next:
            self._next.set_result(None)
        self._next = None


async def wait_any(*changed: asyncio.Future[Any], seconds: float | None = None) -> None:
    await asyncio.wait(changed, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)


def retry_pause(failures: int, longest: float = 10) -> float:
    """Returns the seconds to wait before the next try. They double with each earlier failure, up to `longest`."""
    return float(min(0.25 * 2 ** min(failures, 12), longest))
