"""A change: the events of one or more commands, stored together or not at all."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from hashlib import sha256
from secrets import token_hex
from typing import TYPE_CHECKING, Concatenate, ParamSpec, cast

from adapters.app.core.journal import Folded, S
from adapters.app.ports.store import Conflict
from adapters.app.system.logs import logger
from domain import delivery
from domain.delivery import Delivery, DeliveryQueued
from domain.event import Event, State, stream_of
from domain.message import Message, message
from domain.session import Session
from domain.transcript import IMPORTER
from domain.values import Refused

if TYPE_CHECKING:
    from adapters.app.core.app import App

P = ParamSpec("P")
EPOCH: ContextVar[int | None] = ContextVar("epoch", default=None)  # set for all the work of a machine's lead
Reaction = Callable[["Change", Event, State], None]
"""What follows from an event in the same transaction. It gets the state before the event, and cannot refuse it."""


def delivery_id(*name: str) -> str:
    """For a message that must be found again, such as a request's card. Short enough for a button."""
    return sha256("\0".join(name).encode()).hexdigest()[:20]


class Change:
    def __init__(self, app: "App", reactions: Sequence[Reaction], actor: str, cause: str | None = None) -> None:
        self.app, self.actor, self.cause = app, actor, cause
        self.session: str | None = None  # the session that events of other streams belong to
        self.now = time.time()
        self.events: list[Event] = []
        self._reactions = reactions
        self._read: dict[str, Folded[State]] = {}  # each stream as this change first saw it
        self._written: dict[str, Folded[State]] = {}

    def load(self, kind: type[S], key: str) -> S:
        """The state as this change first read it, with its own events. It writes to that version or not at all."""
        return self._fold(kind, key).state

    def do(
        self, command: Callable[Concatenate[S, P], Iterable[Event]], on: S, /, *args: P.args, **kwargs: P.kwargs
    ) -> list[Event]:
        """Runs a command of the domain on `on`'s stream. Raises `Conflict` if that has moved since it was read."""
        stream = stream_of(type(on), on.id)
        read = None if stream in self._written else self._read.get(stream)
        if read and read.version != self.app.journal.log.version(stream):
            raise Conflict
        state, version = self._fold(type(on), on.id)
        steps = []
        for decided in list(command(state, *args, **kwargs)):
            version += 1
            event = decided.replace(
                at=decided.at if decided.actor == IMPORTER else self.now,
                actor=decided.actor or self.actor,
                cause=decided.cause or self.cause,
                session=on.id if isinstance(on, Session) else decided.session or self.session,
                epoch=EPOCH.get(),
                stream=stream,
                version=version,
            )
            steps.append((event, state))
            state = state.evolve(event)
            self._written[stream] = Folded(state, version)
            self.events.append(event)
        for event, before in steps:
            self._react(event, before)
        return [event for event, _ in steps]

    def add(self, on: S, *events: Event) -> S:
        """For facts that need no decision. Gives the new state."""
        self.do(lambda _: events, on)
        return self.load(type(on), on.id)

    def say(self, chat: str, message: Message, *, key: str | None = None, approval: str | None = None) -> None:
        self.add(Delivery(key or token_hex(10)), DeliveryQueued(chat=chat, message=message, approval=approval))

    def revise(self, key: str, message: Message, *, unseen: bool = False, name: str | None = None) -> None:
        """Edits an earlier delivery, or deletes it for an empty message.

        One that is still waiting is not sent at all. With `unseen`, the new message then takes its place.
        """
        earlier = self.load(Delivery, key)
        if not earlier.queued:
            return
        if not unseen and self.do(delivery.cancel, earlier):
            return
        if unseen or earlier.pending or earlier.parts:
            preview = earlier.queued.preview and not message.blocks
            revision = DeliveryQueued(chat=earlier.queued.chat, message=message, replaces=key, preview=preview)
            self.add(Delivery(name or token_hex(10)), revision)

    def _fold(self, kind: type[S], key: str) -> Folded[S]:
        if (stream := stream_of(kind, key)) not in self._read:
            self._read[stream] = cast(Folded[State], self.app.journal.fold(kind, key))
        return cast(Folded[S], self._written.get(stream) or self._read[stream])

    def _react(self, event: Event, before: State) -> None:
        outer = self.actor, self.cause, self.session
        self.actor, self.cause, self.session = "tapeline", event.ref, event.session
        try:
            for reaction in self._reactions:
                try:
                    reaction(self, event, before)
                except Refused as refusal:  # the event is a fact, and stands whatever cannot follow from it
                    self._report(refusal, event, before)
        finally:
            self.actor, self.cause, self.session = outer

    def _report(self, refusal: Refused, event: Event, before: State) -> None:
        logger().warning(f"A reaction to {event.TYPE} was skipped: {refusal}")
        if isinstance(before, Session) and before.chat:
            self.say(before.chat, message(f"⚠️ {refusal}"))
