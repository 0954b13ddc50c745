"""Shows the live preview of a running turn: one silent message with a Stop button, edited as the work goes on.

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
from adapters.app.system.json_type import Json
from adapters.app.system.waiting import wait_any
from adapters.telegram import frames
from adapters.telegram.address import address_of
from adapters.telegram.calls import NO_LINK_PREVIEW, TEXT_LIMIT, Call, keyboard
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

FIRST_FRAME_SECONDS = 0.4  # a turn that ends sooner, with no words before its end, shows only its answer
GROUP_PACE = 4
CLOCK_PACE = 4  # a frame in which only the time has changed goes out this many times less often
FRAMES_PER_SECOND = 20  # in all chats together


@dataclass
class PreviewState:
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
    """Keeps the preview of each running turn up to date."""

    def __init__(self, app: App, client: Client, limiter: Limiter) -> None:
        self._app, self._client, self._limiter = app, client, limiter
        self._states: dict[str, PreviewState] = {}  # by session

    async def show(self, key: str) -> None:
        """Updates the session's preview for as long as a turn is running."""
        try:
            while turn := (session := self._app.load(Session, key)).running:
                await self._step(session, turn)
        finally:
            self._states.pop(key, None)

    def first_calls(self, queued: DeliveryQueued) -> list[Call]:
        """Returns the call that posts a preview with its current frame, or no call if its turn is over."""
        session = self._app.load(Session, queued.session or "")
        if not (turn := session.running) or preview_key(turn.id) != queued.key:
            return []
        frame = self._frame(session, turn, self._state(session, turn))
        return [Call("sendMessage", frame | {"disable_notification": True})]

    def _state(self, session: Session, turn: Turn) -> PreviewState:
        if not (state := self._states.get(session.id)) or state.turn != turn.id:
            now = time.monotonic()
            began = now - max(0, time.time() - turn.since)
            state = self._states[session.id] = PreviewState(turn.id, turn.chat or "", began, now + FIRST_FRAME_SECONDS)
        return state

    async def _step(self, session: Session, turn: Turn) -> None:
        changed = self._app.journal.changes_to(Session, session.id)
        if not turn.chat or turn.run or turn.terminal or (session.approvals and not turn.previewed):
            return await wait_any(changed)
        state, delivery = self._state(session, turn), self._app.load(Delivery, preview_key(turn.id))
        if delivery.pending:
            return await wait_any(changed, self._app.journal.changes_to(Delivery, delivery.id))
        if state.gone or (turn.previewed and not delivery.parts):
            return await wait_any(changed)
        has_words = bool(self._app.live_turns.of(session.id).text)
        if first_words := has_words and not state.showed_words:
            state.due = min(state.due, time.monotonic() + FIRST_WORDS)
        if (wait := state.due - time.monotonic()) > 0:
            return await wait_any(
                changed, *(() if has_words else (self._app.live_turns.signal(session.id).next,)), seconds=wait
            )
        if not turn.previewed:
            await self._post(session, turn, state.chat)
        elif not await self._edit(session, turn, state, delivery.parts[0], urgent=first_words):
            await wait_any(changed, seconds=self._pace(state) / 4)
        return None

    def _pace(self, state: PreviewState) -> float:
        """Returns the seconds between two frames. A chat's previews share its rate, and all share the bot's."""
        beside = sum(root_chat(each.chat) == root_chat(state.chat) for each in self._states.values())
        own = beside * (1 if is_private(state.chat) else GROUP_PACE)
        return self._client.settings.preview_seconds * max(own, len(self._states) / FRAMES_PER_SECOND)

    def _view(self, session: Session, turn: Turn, state: PreviewState) -> tuple[list[Block], str]:
        verbosity = self._app.load(Chat, state.chat).verbosity
        work = frames.work(self._app.live_turns.of(session.id), session.folder, verbosity, self._app.secrets)
        return work, "Stopping" if turn.phase is Phase.STOPPING else "Waiting for you" if session.approvals else ""

    def _frame(self, session: Session, turn: Turn, state: PreviewState) -> Json:
        """Returns the text and button of the next frame, which from here on counts as shown."""
        work, status = state.shown = self._view(session, turn, state)
        state.shown_at, state.showed_words = time.monotonic(), bool(self._app.live_turns.of(session.id).text)
        state.due = state.shown_at + self._pace(state)
        part = render([*work, frames.status(status, state.shown_at - state.began)], TEXT_LIMIT)[-1]
        return {
            "text": part.text,
            "entities": part.entities or None,
            "reply_markup": keyboard(preview_key(turn.id), ((_stop(session, turn),),)),
            "link_preview_options": NO_LINK_PREVIEW,
        }

    async def _post(self, session: Session, turn: Turn, chat: str) -> None:
        stored = message(frames.status("", 0), buttons=[[_stop(session, turn)]], silent=True)

        def post(change: Change) -> bool:
            if posted := bool(change.do(turns.preview, session, turn.id)):
                change.add(
                    Delivery(preview_key(turn.id)),
                    DeliveryQueued(chat=chat, message=stored, preview=True, session=session.id),
                )
            return posted

        changed = self._app.journal.changes_to(Session, session.id)
        if not await self._app.commit(post, cause=turn.ref):  # the turn is ending
            await wait_any(changed, seconds=FIRST_FRAME_SECONDS)

    async def _edit(self, session: Session, turn: Turn, state: PreviewState, posted: int | None, urgent: bool) -> bool:
        """Sends a frame if there is something new and no other message needs the call. Returns whether it did."""
        chat = address_of(self._app.load(Access, ACCESS), state.chat)["chat_id"]
        if outbox.first(self._app.views, state.chat) or not self._limiter.can_send_frame(chat, urgent=urgent):
            return False
        if not urgent and self._view(session, turn, state) == state.shown:
            ticks_at = state.shown_at + CLOCK_PACE * max(1, self._pace(state))
            if state.shown[1] or time.monotonic() < ticks_at:
                return False
        edit = self._client.call(
            "editMessageText", chat_id=chat, message_id=posted, **self._frame(session, turn, state)
        )
        self._limiter.frames[chat, posted] = under_way = asyncio.ensure_future(edit)
        try:
            with self._limiter.spend(chat):
                await under_way
        except Flooded as flood:
            self._limiter.pause(chat, flood.seconds, previews_only=True)
        except Rejected as rejection:
            state.gone = rejection.mentions("not found")
        except TelegramError:
            state.shown = [], ""
        finally:
            del self._limiter.frames[chat, posted]
        return True


def _stop(session: Session, turn: Turn) -> Button:
    return button("Stop", f"/stop_turn {session.id} {turn.id}")
