"""The live preview of a running turn: one silent message with a Stop button, edited as the work goes on.

The outbox posts and deletes it, so that the turn's end finds it even after a crash. Its frames are never stored, and
one that cannot go out now is dropped.
"""

import asyncio
import time
from dataclasses import dataclass, field
from math import inf

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.core.live_turns import FIRST_WORDS
from adapters.app.reactions.answers import preview_key
from adapters.app.system.waiting import wait_any
from adapters.telegram import frames
from adapters.telegram.address import address_of
from adapters.telegram.calls import NO_LINK_PREVIEW, TEXT_LIMIT, Call, Json, keyboard
from adapters.telegram.client import Client
from adapters.telegram.errors import Flooded, Rejected, TelegramError
from adapters.telegram.limiter import Limiter
from adapters.telegram.render import render
from domain.access import ACCESS, Access
from domain.chat import Chat, is_private, root_chat
from domain.delivery import Delivery, DeliveryQueued
from domain.message import Block, Button, button, message
from domain.session import Session, turns
from domain.turn import Phase, Turn
from projections import outbox

SIGN_OF_LIFE = 0.4  # seconds; a turn that ends sooner, with no words before its end, shows only its answer
GROUP_PACE = 4
CLOCK_PACE = 4  # how much more seldom a frame goes out in which only the time has changed
FRAMES_PER_SECOND = 20  # in all chats together


@dataclass
class Screen:
    """What one turn's preview has shown so far."""

    turn: str
    chat: str
    began: float  # by the monotonic clock, as are the other times
    due: float
    shown: tuple[list[Block], str] = field(default_factory=lambda: ([], ""))  # the work, and the status
    shown_at: float = -inf
    showed_words: bool = False
    gone: bool = False  # the person has deleted the message


class Previews:
    def __init__(self, app: App, client: Client, limiter: Limiter) -> None:
        self._app, self._client, self._limiter = app, client, limiter
        self._screens: dict[str, Screen] = {}  # by session

    async def show(self, key: str) -> None:
        try:
            while turn := (session := self._app.load(Session, key)).running:
                await self._step(session, turn)
        finally:
            self._screens.pop(key, None)

    def opening(self, queued: DeliveryQueued) -> list[Call]:
        """The call that posts a preview, with the frame of this moment. There is none once its turn is over."""
        session = self._app.load(Session, queued.session or "")
        if not (turn := session.running) or preview_key(turn.id) != queued.key:
            return []
        frame = self._frame(session, turn, self._screen(session, turn))
        return [Call("sendMessage", frame | {"disable_notification": True})]

    def _screen(self, session: Session, turn: Turn) -> Screen:
        if not (screen := self._screens.get(session.id)) or screen.turn != turn.id:
            now = time.monotonic()
            began = now - max(0, time.time() - turn.since)
            screen = self._screens[session.id] = Screen(turn.id, turn.chat or "", began, now + SIGN_OF_LIFE)
        return screen

    async def _step(self, session: Session, turn: Turn) -> None:
        changed = self._app.journal.changes_to(Session, session.id)
        if not turn.chat or turn.run or turn.terminal or (session.approvals and not turn.previewed):
            return await wait_any(changed)
        screen, delivery = self._screen(session, turn), self._app.load(Delivery, preview_key(turn.id))
        if delivery.pending:
            return await wait_any(changed, self._app.journal.changes_to(Delivery, delivery.id))
        if screen.gone or (turn.previewed and not delivery.parts):
            return await wait_any(changed)
        has_words = bool(self._app.live_turns.of(session.id).text)
        if has_words and not screen.showed_words:
            screen.due = min(screen.due, time.monotonic() + FIRST_WORDS)
        if (wait := screen.due - time.monotonic()) > 0:
            return await wait_any(
                changed, *(() if has_words else (self._app.live_turns.signal(session.id).next,)), seconds=wait
            )
        if not turn.previewed:
            await self._post(session, turn, screen.chat)
        elif not await self._edit(session, turn, screen, delivery.parts[0], urgent=has_words > screen.showed_words):
            await wait_any(changed, seconds=self._pace(screen) / 4)
        return None

    def _pace(self, screen: Screen) -> float:
        """The seconds between two frames. The previews of one chat share its rate, and all share the bot's."""
        beside = sum(root_chat(each.chat) == root_chat(screen.chat) for each in self._screens.values())
        own = beside * (1 if is_private(screen.chat) else GROUP_PACE)
        return self._client.settings.preview_seconds * max(own, len(self._screens) / FRAMES_PER_SECOND)

    def _view(self, session: Session, turn: Turn, screen: Screen) -> tuple[list[Block], str]:
        verbosity = self._app.load(Chat, screen.chat).verbosity
        work = frames.work(self._app.live_turns.of(session.id), session.folder, verbosity, self._app.secrets)
        return work, "Stopping" if turn.phase is Phase.STOPPING else "Waiting for you" if session.approvals else ""

    def _frame(self, session: Session, turn: Turn, screen: Screen) -> Json:
        """The text and button of the next frame, which from here on counts as shown."""
        work, status = screen.shown = self._view(session, turn, screen)
        screen.shown_at, screen.showed_words = time.monotonic(), bool(self._app.live_turns.of(session.id).text)
        screen.due = screen.shown_at + self._pace(screen)
        part = render([*work, frames.status(status, screen.shown_at - screen.began)], TEXT_LIMIT)[-1]
        return {
            "text": part.text,
            "entities": part.entities or None,
            "reply_markup": keyboard(preview_key(turn.id), ((_stop(session, turn),),)),
            "link_preview_options": NO_LINK_PREVIEW,
        }

    async def _post(self, session: Session, turn: Turn, chat: str) -> None:
        stored = message(frames.status("", 0), buttons=[[_stop(session, turn)]], silent=True)

        def post(change: Change) -> bool:
            change.session = session.id
            if posted := bool(change.do(turns.preview, session, turn.id)):
                change.add(Delivery(preview_key(turn.id)), DeliveryQueued(chat=chat, message=stored, preview=True))
            return posted

        changed = self._app.journal.changes_to(Session, session.id)
        if not await self._app.commit(post, cause=turn.ref):  # the turn is ending
            await wait_any(changed, seconds=SIGN_OF_LIFE)

    async def _edit(self, session: Session, turn: Turn, screen: Screen, posted: int | None, urgent: bool) -> bool:
        """Sends a frame, if there is something new to show and no lasting message could need its place."""
        chat = address_of(self._app.load(Access, ACCESS), screen.chat)["chat_id"]
        if outbox.first(self._app.views, screen.chat) or not self._limiter.has_spare(chat, urgent=urgent):
            return False
        if not urgent and self._view(session, turn, screen) == screen.shown:
            ticks_at = screen.shown_at + CLOCK_PACE * max(1, self._pace(screen))
            if screen.shown[1] or time.monotonic() < ticks_at:
                return False
        edit = self._client.call(
            "editMessageText", chat_id=chat, message_id=posted, **self._frame(session, turn, screen)
        )
        self._limiter.frames[chat, posted] = under_way = asyncio.ensure_future(edit)
        try:
            with self._limiter.spend(chat):
                await under_way
        except Flooded as flood:
            self._limiter.pause(chat, flood.seconds, previews_only=True)
        except Rejected as rejection:
            screen.gone = rejection.mentions("not found")
        except TelegramError:
            screen.shown = [], ""
        finally:
            del self._limiter.frames[chat, posted]
        return True


def _stop(session: Session, turn: Turn) -> Button:
    return button("Stop", f"/stop_turn {session.id} {turn.id}")
