"""Keeps calls within Telegram's rate limits: one a second in a chat, 20 a minute in a group, 30 a second in all."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

BURST = 4.8  # Telegram publishes no burst size
RESERVED_IN_CHAT = 3  # the calls that a preview leaves for other messages: a card, its update and an answer
RESERVED_IN_ALL = 12  # the same across chats. A turn's first frame and first words may take a third of either.
Reservation = AbstractContextManager[None]  # one call is made inside it


@dataclass
class Bucket:
    """A token bucket that refills at `rate` tokens a second, up to `size`."""

    rate: float
    size: float
    tokens: float = 0
    filled_at: float = field(default_factory=lambda: time.monotonic() - 3600)
    paused_until: float = 0
    under_way: int = 0  # calls that a network stall could still bunch with later ones

    def wait(self, tokens: float) -> float:
        """Refills the bucket, and returns the seconds until it has that many tokens."""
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
            bucket.wait(0)  # the time until now must not refill the call's own token
            bucket.under_way -= 1


class Limiter:
    """A token bucket for each chat, and one for the bot. Previews leave some tokens for other messages."""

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
        share = (2 / 3 if urgent else 1) if preview else 0
        paused = self._previews_from.get(chat, 0) - time.monotonic() if preview else 0
        return max(
            self._bucket(chat).wait(1 + RESERVED_IN_CHAT * share), self._all.wait(1 + RESERVED_IN_ALL * share), paused
        )

    async def take(self, chat: int, *, preview: bool = False) -> Reservation:
        """Waits until the chat may get a call, and returns the context to make it in."""
        while wait := self._wait(chat, preview):
            await asyncio.sleep(wait)
        return self.spend(chat)

    def can_send_frame(self, chat: int, *, urgent: bool) -> bool:
        """Whether a frame of a preview may go out now."""
        return not self._wait(chat, True, urgent)

    def spend(self, chat: int) -> Reservation:
        """Returns the context for one call, without waiting."""
        return _spending(self._bucket(chat), self._all)

    def pause(self, chat: int, seconds: float, *, previews_only: bool = False) -> None:
        """Holds back the chat's calls, or only its previews: Telegram may refuse a preview and still take an answer."""
        if previews_only:
            self._previews_from[chat] = time.monotonic() + seconds
        else:
            self._bucket(chat).paused_until = time.monotonic() + seconds
