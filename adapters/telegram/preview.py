"""The live preview of a running turn: a draft in a private chat, or else one message that is edited.

Frames are lossy. One that cannot go out now is dropped, and never delays a lasting message.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from zlib import crc32

from adapters.app.app import App
from adapters.app.change import Change
from adapters.app.live import FIRST_WORDS
from adapters.app.notices.answers import preview_key
from adapters.app.signal import first
from adapters.telegram import frames
from adapters.telegram.address import GENERAL, address_of
from adapters.telegram.calls import NO_LINK_PREVIEW, keyboard
from adapters.telegram.client import Client
from adapters.telegram.errors import Flooded, Rejected, TelegramError
from adapters.telegram.limiter import Limiter
from adapters.telegram.render import render
from domain.access import ACCESS, Access
from domain.chat import Chat, is_private
from domain.delivery import Delivery
from domain.message import Block, Message, button
from domain.session import Session, turns
from domain.turn import Phase, Turn
from projections import outbox

SIGN_OF_LIFE = 0.4  # seconds; a turn that ends sooner shows only its answer
TYPING_SECONDS = 4.5
GROUP_PACE = 4


def draft_id(turn: str) -> int:
    return crc32(turn.encode()) % 2**31 or 1


@dataclass
class Screen:
    """What one turn's preview has shown so far."""

    chat: str
    drafts: bool
    due: float
    blocks: list[Block] = field(default_factory=list)
    shown_at: float = -inf
    typed_at: float = -inf
    showed_words: bool = False
    has_words: bool = False


class Previews:
    def __init__(self, app: App, client: Client, limiter: Limiter, forums: set[int]) -> None:
        self._app, self._client, self._limiter, self._forums = app, client, limiter, forums
        self._held_until: dict[str, float] = {}

    async def show(self, key: str) -> None:
        screens: dict[str, Screen] = {}
        while True:
            news = self._app.journal.news_of(Session, key)
            session = self._app.load(Session, key)
            if not (turn := session.running):
                return
            if not turn.chat or turn.run or turn.terminal or session.approvals:
                await first(news)
                continue
            if turn.id not in screens:
                drafts = is_private(turn.chat) and self._client.settings.notify_on_finish
                screens = {turn.id: Screen(turn.chat, drafts, due=time.monotonic() + SIGN_OF_LIFE)}
            screen = screens[turn.id]
            if not screen.has_words and self._app.lives.of(key).text:
                screen.has_words, screen.shown_at = True, -inf
                screen.due = min(screen.due, time.monotonic() + (FIRST_WORDS if screen.drafts else SIGN_OF_LIFE))
            if (wait := screen.due - time.monotonic()) > 0:
                await first(news, *(() if screen.has_words else (self._app.lives.signal(key).next,)), seconds=wait)
                continue
            screen.due = time.monotonic() + self._client.settings.preview_seconds
            address = address_of(self._app.load(Access, ACCESS), screen.chat)
            if not self._limiter.paused(address["chat_id"]) and self._held_until.get(screen.chat, 0) < time.monotonic():
                await self._frame(session, turn, screen, address)

    async def _frame(self, session: Session, turn: Turn, screen: Screen, address: dict[str, int]) -> None:
        now, verbosity = time.monotonic(), self._app.load(Chat, screen.chat).verbosity
        blocks = frames.work(self._app.lives.of(session.id), session.folder, verbosity, self._app.secrets)
        pace = 1 if is_private(screen.chat) else GROUP_PACE
        rest = self._client.settings.preview_seconds * (pace - 1) if blocks != screen.blocks else 4 * pace
        frame = [*blocks, frames.clock(max(0, time.time() - turn.since), turn.phase is Phase.STOPPING)]
        try:
            if now >= screen.shown_at + rest and await (
                self._draft(turn, address, frame, screen)
                if screen.drafts
                else self._edit(session, turn, address, frame)
            ):
                screen.blocks, screen.shown_at, screen.showed_words = blocks, now, screen.has_words
        except Flooded as flood:
            self._held_until[screen.chat] = now + flood.seconds
            if not screen.drafts:
                self._limiter.pause(address["chat_id"], flood.seconds)
            return
        except Rejected as rejection:
            screen.drafts = screen.drafts and rejection.mentions("entit", "url")
        except TelegramError:
            return
        if now >= screen.typed_at + TYPING_SECONDS and self._app.load(Session, session.id).turn(turn.id):
            screen.typed_at = now
            topic = {"message_thread_id": GENERAL} if address["chat_id"] in self._forums else {}
            with suppress(TelegramError):
                await self._client.call("sendChatAction", action="typing", **topic | address)

    async def _draft(self, turn: Turn, address: dict[str, int], frame: list[Block], screen: Screen) -> bool:
        if not (leave := self._limiter.take_draft(urgent=not screen.showed_words)):
            return False
        with leave:
            part = render(frame)[-1]
            text = {"text": part.text, "entities": part.entities or None}
            await self._client.call("sendMessageDraft", draft_id=draft_id(turn.id), can_stop=True, **text, **address)
        return True

    async def _edit(self, session: Session, turn: Turn, address: dict[str, int], frame: list[Block]) -> bool:
        assert turn.chat
        chat, key, stop = turn.chat, preview_key(turn.id), ((button("Stop", f"/stop_turn {session.id} {turn.id}"),),)

        def post(change: Change) -> None:
            """Through the outbox, so that the turn's end finds it even after a crash."""
            change.session = session.id
            if change.do(turns.preview, session, turn.id) and not change.load(Delivery, key).queued:
                change.say(chat, Message(blocks=(frame[-1],), buttons=stop, silent=True), key=key)

        if outbox.first(self._app.views, chat):
            return False
        if not turn.previewed:
            await self._app.commit(post, cause=turn.ref)
            return False
        posted = self._app.load(Delivery, key).parts
        if not posted or not (leave := self._limiter.take_spare(address["chat_id"])):
            return False
        part = render(frame)[-1]
        edit = self._client.call(
            "editMessageText",
            chat_id=address["chat_id"],
            message_id=posted[0],
            text=part.text,
            entities=part.entities or None,
            reply_markup=keyboard(key, stop),
            link_preview_options=NO_LINK_PREVIEW,
        )
        self._limiter.frames[place := (address["chat_id"], posted[0])] = asyncio.ensure_future(edit)
        try:
            with leave:
                await self._limiter.frames[place]
        finally:
            del self._limiter.frames[place]
        return True
