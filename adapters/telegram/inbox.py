"""The worker that handles a chat's stored updates in order. Each is marked as handled in the commit of its events."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from adapters.app.chat.dispatch import error_message
from adapters.app.chat.registry import Request
from adapters.app.core import zone
from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.ports.store import is_storage_fault
from adapters.app.system.waiting import wait_any
from adapters.app.usecases import sessions
from adapters.app.workers import deferred_commands
from adapters.telegram import batching, routing
from adapters.telegram.address import address_of
from adapters.telegram.client import Client
from adapters.telegram.errors import TelegramError
from adapters.telegram.incoming import Incoming, parse
from adapters.telegram.prompts import Composer
from domain.access import ACCESS, Access
from domain.chat import Chat
from domain.message import message
from domain.session import Session
from domain.update import Update, UpdateHandled
from domain.values import Refused
from projections import inbox

TOAST = 200  # characters
TYPING_SECONDS = 4.5
Handler = Callable[[Request], Awaitable[routing.Handled]]


class Pending(NamedTuple):
    """A stored update that is not handled yet."""

    key: str
    ref: str
    message: Incoming


def _replying(text: str) -> Handler:
    async def say(request: Request) -> routing.Handled:
        if text:
            request.change.say(request.chat, message(text))
        return routing.Handled(request.change.session_id)

    return say


class Inbox:
    """Turns stored updates into commands and prompts."""

    def __init__(self, app: App, client: Client) -> None:
        self._app, self._client = app, client
        self._background: set[asyncio.Task[None]] = set()

    async def work(self, chat: str) -> None:
        """Handles the chat's pending updates until there are none."""
        while batch := await self._next_batch(chat):
            await deferred_commands.wait_for_remote(self._app, chat)  # one that an earlier leader sent
            await self._handle(chat, batch)
            await deferred_commands.wait_for_remote(self._app, chat)
            zone.adopt(self._app.journal.log)
        sessions.warm(self._app, chat)

    def _pending(self, key: str) -> Pending:
        received = self._app.load(Update, key).received
        assert received
        incoming = parse(json.loads(received.raw)) if received.raw else Incoming({}, 0)
        return Pending(key, received.ref, incoming)

    async def _next_batch(self, chat: str) -> list[Pending]:
        """Returns the next updates that belong together, after a short wait if more may follow."""
        batch: list[Pending] = []
        seen_at = 0.0  # not when it was stored: after a restart the rest may still be at Telegram
        while True:
            changed = self._app.changed
            for pending in map(self._pending, inbox.waiting(self._app.views, chat)[len(batch) :]):
                if batch and not batching.continues(batch[-1].message, pending.message):
                    return batch
                batch.append(pending)
                seen_at = time.monotonic()
            seconds = batching.seconds_to_wait(batch[-1].message) if batch else 0
            if not seconds or (left := seen_at + seconds - time.monotonic()) <= 0:
                return batch
            await wait_any(changed, seconds=left)

    async def _handle(self, chat: str, batch: list[Pending]) -> None:
        head, toast = batch[0].message, ""
        try:
            await self._commit(chat, batch, await self._handler(chat, batch))
        except Exception as error:
            if is_storage_fault(error):
                raise  # the disk is at fault, not the update
            text = error_message(error)
            toast = text if head.tap and len(text) <= TOAST else ""
            await self._commit(chat, batch, _replying("" if toast else text))
        if head.tap:
            self._in_background(self._answer_tap(head.tap["id"], toast))

    def _in_background(self, call: Coroutine[None, None, None]) -> None:
        """Makes the call in the background."""
        self._background.add(task := asyncio.create_task(call))
        task.add_done_callback(self._background.discard)

    async def _handler(self, chat: str, batch: list[Pending]) -> Handler:
        """Returns the batch's handler. Downloads happen here, once, since the handler itself may run again."""
        head, messages = batch[0].message, [each.message for each in batch]
        if head.user > 0 and head.user not in self._app.users:  # removed since
            return _replying("")
        earlier = inbox.earlier(self._app.views, chat, head.source["message_id"]) if head.edited else None
        if earlier:
            before = self._pending(earlier.update).message
            if before.content == head.content:  # Telegram also reports changes that are not the person's
                return _replying("")
            if batching.is_command(before) or batching.is_command(head):
                return _replying("An edited command is not run. Send it as a new message.")
            if earlier.turn and any(
                each.id == earlier.turn for each in self._app.load(Session, earlier.session or "").queue
            ):
                keys = inbox.batch_around(self._app.views, chat, head.source["message_id"], earlier.turn)
                messages = [head if key == earlier.update else self._pending(key).message for key in keys]
        whole = replace(head, text=batching.joined(messages))
        with_files = routing.takes_files(head) and any(each and each.media for each in (*messages, head.replied))
        if head.empty or head.tap or (batching.is_command(head) and not with_files):
            return lambda request: routing.control(request, whole)
        composer = Composer(self._app, self._client, chat)

        async def compose() -> None:
            await composer.take(messages)
            await composer.take_context(messages[0])

        if head.replied or any(each.media for each in messages):
            await self._wait_handling_urgent(chat, batch, asyncio.create_task(compose()))
        else:
            await compose()
        if with_files:
            return lambda request: routing.control(request, whole, composer)
        return lambda request: routing.prompt(request, head, composer, earlier)

    async def _wait_handling_urgent(self, chat: str, batch: list[Pending], slow: asyncio.Task[None]) -> None:
        """Waits for a download or transcription, and meanwhile handles button taps and /stop, but no prompts."""
        typing_due = time.monotonic() + 0.5
        try:
            while not slow.done():
                changed = self._app.changed
                for pending in map(self._pending, inbox.waiting(self._app.views, chat)[len(batch) :]):
                    session = self._app.load(Session, self._app.load(Chat, chat).session or "")
                    if routing.is_stop(pending.message) and session.idle:
                        await self._commit(chat, [pending], _replying(""))
                        raise Refused("⏹ Stopped before it began.")
                    if routing.is_urgent(pending.message):
                        await self._handle(chat, [pending])
                if time.monotonic() >= typing_due:
                    typing_due += TYPING_SECONDS
                    self._in_background(self._type(chat))
                await wait_any(changed, slow, seconds=typing_due - time.monotonic())
            slow.result()
        finally:
            slow.cancel()

    async def _commit(self, chat: str, batch: list[Pending], handler: Handler) -> None:
        head = batch[0].message

        async def work(change: Change) -> None:
            if change.load(Update, batch[0].key).handled:
                return
            forum = bool(head.source.get("chat", {}).get("is_forum"))
            session_id, turn = await handler(
                Request(change.about(change.load(Chat, chat).session), chat, head.user, forum=forum)
            )
            for pending in batch:
                said = None if head.tap else pending.message.source.get("message_id")
                handled = UpdateHandled(chat=chat, message_id=said, turn=turn, session=session_id, cause=pending.ref)
                change.add(Update(pending.key), handled)

        await self._app.commit(work, actor=f"telegram:{head.user}", cause=batch[0].ref)

    async def _type(self, chat: str) -> None:
        with suppress(TelegramError):
            await self._client.call(
                "sendChatAction", action="typing", **address_of(self._app.load(Access, ACCESS), chat)
            )

    async def _answer_tap(self, tap: str, toast: str) -> None:
        with suppress(TelegramError):
            await self._client.call("answerCallbackQuery", callback_query_id=tap, text=self._app.secrets.mask(toast))
