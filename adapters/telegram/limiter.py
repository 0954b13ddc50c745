"""The one rate limiter: a message a second in a chat, 20 a minute in a group, 30 a second in all."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

BURST = 4.8  # Telegram publishes no burst size
KEPT_BACK = 3  # the calls that a preview leaves for lasting messages: a card, its settling and an answer
KEPT_IN_ALL = 12  # the same across chats. A turn's first frame and first words may take a third of either.
Leave = AbstractContextManager[None]  # for one call, which is made inside it


@dataclass
class Bucket:
    rate: float
    size: float
    tokens: float = 0
    filled_at: float = field(default_factory=lambda: time.monotonic() - 3600)
    paused_until: float = 0
    under_way: int = 0  # calls that a stall on the line could still bunch with later ones

    def wait(self, tokens: float) -> float:
        now = time.monotonic()
        self.tokens = min(self.size - self.under_way, self.tokens + (now - self.filled_at) * self.rate)
        self.filled_at = now
        return max(self.paused_until - now, (tokens - self.tokens) / self.rate, 0)


@contextmanager
def _spending(*buckets: Bucket) -> Iterator[None]:
    for bucket in buckets:
        bucket.tokens, bucket.under_way = bucket.tokens - 1, bucket.under_way + 1
    try:
        yield
    finally:
        for bucket in buckets:
            bucket.wait(0)  # the time until now must not refill the call's own place
            bucket.under_way -= 1


class Limiter:
    def __init__(self, per_second: float) -> None:
        self._rate = per_second
        self._all = Bucket(30 * per_second, 25 * max(per_second, 1))
        self.frames: dict[tuple[int, int | None], asyncio.Future[object]] = {}  # edits in flight, by chat and message
        self._chats: dict[int, Bucket] = {}
        self._previews_from: dict[int, float] = {}

    def _bucket(self, chat: int) -> Bucket:
        if chat not in self._chats:
            self._chats[chat] = Bucket(self._rate / 3 if chat < 0 else self._rate, BURST)
        return self._chats[chat]

    def _wait(self, chat: int, preview: bool, urgent: bool = True) -> float:
        share = preview * (2 / 3 if urgent else 1)
        paused = self._previews_from.get(chat, 0) - time.monotonic() if preview else 0
        return max(self._bucket(chat).wait(1 + KEPT_BACK * share), self._all.wait(1 + KEPT_IN_ALL * share), paused)

    async def take(self, chat: int, *, preview: bool = False) -> Leave:
        while wait := self._wait(chat, preview):
            await asyncio.sleep(wait)
        return self.spend(chat)

    def has_spare(self, chat: int, *, urgent: bool) -> bool:
        """Whether a frame of a preview may go out now."""
        return not self._wait(chat, True, urgent)

    def spend(self, chat: int) -> Leave:
        return _spending(self._bucket(chat), self._all)

    def pause(self, chat: int, seconds: float, *, previews_only: bool = False) -> None:
        """A refusal of a preview is no reason to hold back an answer that Telegram may well take."""
        if previews_only:
            self._previews_from[chat] = time.monotonic() + seconds
        else:
            self._bucket(chat).paused_until = time.monotonic() + seconds
