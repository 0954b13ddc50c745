"""Defines `Change`, the unit of work: the events of one or more commands, stored together or not at all."""

import time
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from hashlib import sha256
from secrets import token_hex
from typing import TYPE_CHECKING, Concatenate, NamedTuple, ParamSpec, Self, cast

from adapters.app.core.journal import S, VersionedState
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
EPOCH: ContextVar[int | None] = ContextVar("epoch", default=None)  # the leader's fencing token, in all of its work
React = Callable[["Change", Event, State], None]


class Reaction(NamedTuple):
    """A function that adds follow-up events to a change. It gets the state before the event, and cannot refuse it."""

    events: tuple[type[Event], ...]
    react: React


def reacts_to(*events: type[Event]) -> Callable[[React], Reaction]:
    return lambda react: Reaction(events, react)


def delivery_id(*name: str) -> str:
    """Makes the id of a message that must be found again, such as a card. It is short enough for a button."""
    return sha256("\0".join(name).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Change:
    """Collects events to store together.

    `about`, `caused_by` and `by` return the same change with another session, cause or actor for the events that are
    added through it.
    """

    app: "App"
    actor: str
    cause: str | None = None
    session_id: str | None = None  # the session that events of other streams belong to, and are erased with
    now: float = field(default_factory=lambda: time.time())
    events: list[Event] = field(default_factory=list)
    _read: dict[str, VersionedState[State]] = field(default_factory=dict)  # each stream as this change first saw it
    _written: dict[str, VersionedState[State]] = field(default_factory=dict)

    def about(self, session_id: str | None) -> Self:
        return replace(self, session_id=session_id)

    def caused_by(self, ref: str) -> Self:
        return replace(self, cause=ref)

    def by(self, actor: str) -> Self:
        return replace(self, actor=actor)

    def load(self, kind: type[S], key: str) -> S:
        """Returns a stream's state as this change first read it, plus the change's own events."""
        return self._versioned(kind, key).state

    def do(
        self, command: Callable[Concatenate[S, P], Iterable[Event]], on: S, /, *args: P.args, **kwargs: P.kwargs
    ) -> list[Event]:
        """Runs a domain command on the stream of `on`. Raises `Conflict` if that has grown since it was read."""
        stream = stream_of(type(on), on.id)
        read = None if stream in self._written else self._read.get(stream)
        if read and read.version != self.app.journal.log.version(stream):
            raise Conflict
        versioned, steps = self._versioned(type(on), on.id), []
        for decided in list(command(versioned.state, *args, **kwargs)):
            at, before = decided.at if decided.actor == IMPORTER else self.now, versioned.state
            event, versioned = versioned.extended(
                decided, self.actor, self.session_id, at=at, cause=decided.cause or self.cause, epoch=EPOCH.get()
            )
            steps.append((event, before))
            self._written[stream] = cast(VersionedState[State], versioned)
            self.events.append(event)
        for event, before in steps:
            self._react(event, before)
        return [event for event, _ in steps]

    def add(self, on: S, *events: Event) -> S:
        """Adds events that need no command to decide them, and returns the new state."""
        self.do(lambda _: events, on)
        return self.load(type(on), on.id)

    def say(self, chat: str, message: Message, *, key: str | None = None, approval: str | None = None) -> None:
        """Puts a message in the outbox."""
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

    def _versioned(self, kind: type[S], key: str) -> VersionedState[S]:
        if (stream := stream_of(kind, key)) not in self._read:
            self._read[stream] = cast(VersionedState[State], self.app.journal.load(kind, key))
        return cast(VersionedState[S], self._written.get(stream) or self._read[stream])

    def _react(self, event: Event, before: State) -> None:
        following = replace(self, actor="tapeline", cause=event.ref, session_id=event.session)
        for react in self.app.reactions.get(type(event), ()):
            try:
                react(following, event, before)
            except Refused as refusal:  # the event is a fact, and stands whatever cannot follow from it
                logger().warning(f"A reaction to {event.TYPE} was skipped: {refusal}")
                if isinstance(before, Session) and before.chat:
                    following.say(before.chat, message(f"⚠️ {refusal}"))
