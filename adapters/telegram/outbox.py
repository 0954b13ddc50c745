"""The worker that delivers a chat's messages, in order. This is the only place that retries a send."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.system.logs import logger
from adapters.app.system.waiting import retry_pause
from adapters.telegram.address import address_of
from adapters.telegram.calls import Call, calls_of
from adapters.telegram.client import Client
from adapters.telegram.errors import Blocked, Doubtful, Flooded, Moved, Rejected, Unreachable
from adapters.telegram.limiter import Limiter
from adapters.telegram.preview import Previews
from domain import access, delivery
from domain.access import ACCESS, Access
from domain.chat import root_chat
from domain.delivery import (
    Delivery,
    DeliveryCompleted,
    DeliveryDeferred,
    DeliveryFailed,
    DeliveryHeld,
    DeliveryQueued,
    PartDelivered,
    Phase,
)
from domain.event import Event
from domain.message import File, message
from projections import outbox

RENDERED_AT_ONCE = 5_000  # characters; more is rendered off the event loop
FINISHING_SECONDS = 3
FILE_ATTEMPTS = 7  # about half a minute


class Outbox:
    """Sends queued messages, and logs each attempt before it is made and its outcome after."""

    def __init__(self, app: App, client: Client, limiter: Limiter, previews: Previews) -> None:
        self._app, self._client, self._limiter, self._previews = app, client, limiter, previews

    async def deliver(self, chat: str, *, preview: bool = False) -> None:
        """Delivers the chat's queued messages, or with `preview` its queued previews, until there are none."""
        while key := outbox.first(self._app.views, chat, preview=preview):
            queued = self._app.load(Delivery, key).queued
            assert queued
            calls = await self._calls(key, queued)
            while (state := self._app.load(Delivery, key)).pending:
                if preview and not queued.replaces:
                    calls = self._previews.first_calls(queued)
                if await self._step(state, queued, calls[len(state.parts) :]):
                    return
            if state.failure:
                logger().warning(f"A message to chat {chat} was not delivered: {state.failure}")

    async def _calls(self, key: str, queued: DeliveryQueued) -> list[Call]:
        earlier = (
            [each for each in self._app.load(Delivery, queued.replaces).parts if each] if queued.replaces else None
        )
        if sum(len(block.text) for block in queued.message.blocks) <= RENDERED_AT_ONCE:
            return calls_of(key, queued.message, earlier)
        return await asyncio.to_thread(calls_of, key, queued.message, earlier)

    async def _step(self, state: Delivery, queued: DeliveryQueued, left: list[Call]) -> bool:
        """Makes the next call, or logs that the last one is in doubt. Returns whether the chat has blocked the bot."""

        async def record(decide: Callable[[Delivery], Iterable[Event]]) -> list[Event]:
            return await self._app.commit(
                lambda change: change.about(queued.session).do(decide, state), cause=queued.ref
            )

        if state.phase is Phase.SENDING:  # a claim with no outcome: the call timed out, or the service died
            await record(delivery.doubt)
            return False
        if not left:
            await record(delivery.give_up)
            return False
        if state.deferrals or state.doubts:
            await asyncio.sleep(min(state.not_before - time.time(), state.pause))
            await self._client.wait_until_reachable()
        address = address_of(self._app.load(Access, ACCESS), queued.chat)
        call = left[0].marked_as_repeat() if state.doubts else left[0]
        if call.method == "editMessageText" and (frame := self._limiter.frames.get((address["chat_id"], call.edits))):
            await asyncio.wait([frame])  # or it could overwrite the answer

        async def attempt() -> bool:
            if not await record(delivery.attempt):
                return False
            addressed = replace(call, parameters=call.parameters | address)
            if outcome := await self._outcome(state, queued, addressed, last=len(left) == 1):
                await record(lambda _: [outcome])
            return isinstance(outcome, DeliveryHeld)

        free = call.method == "deleteMessage"
        # A service that is told to stop finishes the call first, so that it need not be repeated.
        with nullcontext() if free else await self._limiter.take(address["chat_id"], preview=queued.preview):
            attempting = asyncio.create_task(attempt())
            try:
                return await asyncio.shield(attempting)
            except asyncio.CancelledError:
                await asyncio.wait([attempting], timeout=FINISHING_SECONDS)
                attempting.cancel()
                raise

    async def _outcome(self, state: Delivery, queued: DeliveryQueued, call: Call, last: bool) -> Event | None:
        """Makes the call, and returns the event for its outcome, or None if that is unknown."""
        try:
            message_id = await self._send(call)
        except Doubtful:
            return None
        except Flooded as flood:
            self._limiter.pause(call.parameters["chat_id"], flood.seconds, previews_only=queued.preview)
            return DeliveryDeferred(until=time.time() + flood.seconds, reason=str(flood))
        except Unreachable as error:
            if call.file and state.deferrals >= FILE_ATTEMPTS and not error.lasting:  # though Telegram answers others
                return await self._skip_file(call.file, queued, error, last)
            pause = retry_pause(state.deferrals, 600 if error.lasting else 30)
            return DeliveryDeferred(until=time.time() + pause, reason=str(error), doubtful=error.doubtful)
        except Moved as moved:
            await self._app.do(access.move, Access(ACCESS), int(root_chat(queued.chat)), moved.chat)
            return DeliveryDeferred(until=time.time() + min(state.deferrals, 30), reason=str(moved))
        except Blocked as blocked:
            logger().warning(f"Messages to chat {queued.chat} wait until someone writes there: {blocked}")
            return DeliveryHeld(reason=str(blocked))
        except Rejected as rejection:
            if call.file:
                return await self._skip_file(call.file, queued, rejection, last)
            return DeliveryFailed(reason=str(rejection))
        return DeliveryCompleted(message_id=message_id) if last else PartDelivered(message_id=message_id)

    async def _skip_file(self, file: File, queued: DeliveryQueued, error: Exception, last: bool) -> Event:
        """Skips a file that cannot be sent and tells the chat so. The rest of the message still goes out."""

        def tell(change: Change) -> None:
            change.about(queued.session).say(queued.chat, message(f"⚠️ Telegram did not accept {file.name}: {error}"))

        await self._app.commit(tell, cause=queued.ref)
        return DeliveryCompleted() if last else PartDelivered()

    async def _send(self, call: Call) -> int | None:
        """Makes the call, or a simpler one if it is rejected, and returns the id of the message or topic."""
        try:
            result = await self._client.call(call.method, **call.parameters)
        except Blocked:
            raise
        except Rejected as rejection:
            if call.method == "deleteMessage" or rejection.mentions("not modified"):
                return call.edits
            if simpler := call.fallback(rejection):
                return await self._send(simpler)
            raise
        return int(result.get("message_id") or result["message_thread_id"]) if isinstance(result, dict) else call.edits
