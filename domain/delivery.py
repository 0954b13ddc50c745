"""Tracks the delivery of one message to a chat, which may take several calls to Telegram."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Self

from domain.event import Body, Event, State, StateMachine
from domain.message import Message

MOST_REPEATS = 3


class DeliveryQueued(Event, name="delivery.queued"):
    chat: str
    message: Body[Message] = Message()
    replaces: str | None = None  # an earlier delivery to edit; an empty message deletes it
    approval: str | None = None  # the approval request, if this message is its card
    away: bool = False  # sent only because the person is away
    preview: bool = False  # posts or deletes a turn's preview, which no other message waits for


class DeliveryAttempted(Event, name="delivery.attempted"):
    """A call to Telegram begins. If no outcome follows, it may have arrived."""


class PartDelivered(Event, name="delivery.part_sent"):
    message_id: int | None = None


class DeliveryCompleted(Event, name="delivery.sent"):
    message_id: int | None = None


class DeliveryDeferred(Event, name="delivery.deferred"):
    """The call failed, and is made again later. Unless it is `doubtful`, it certainly did not arrive."""

    until: float
    reason: str
    doubtful: bool = False


class DeliveryHeld(Event, name="delivery.held"):
    """The bot is blocked, or may not write in that chat. The message waits until someone writes there."""

    reason: str


class DeliveryDoubted(Event, name="delivery.doubted"):
    pass


class DeliveryFailed(Event, name="delivery.failed"):
    reason: str


class DeliveryCancelled(Event, name="delivery.cancelled"):
    pass


class Phase(Enum):
    NEW = auto()
    WAITING = auto()
    SENDING = auto()
    SENT = auto()
    ABANDONED = auto()


TRANSITIONS = StateMachine(
    "delivery",
    {
        (Phase.NEW, DeliveryQueued): Phase.WAITING,
        (Phase.WAITING, DeliveryAttempted): Phase.SENDING,
        (Phase.WAITING, DeliveryCancelled): Phase.ABANDONED,
        (Phase.WAITING, DeliveryFailed): Phase.ABANDONED,
        (Phase.SENDING, PartDelivered): Phase.WAITING,
        (Phase.SENDING, DeliveryCompleted): Phase.SENT,
        (Phase.SENDING, DeliveryDeferred): Phase.WAITING,
        (Phase.SENDING, DeliveryHeld): Phase.WAITING,
        (Phase.SENDING, DeliveryDoubted): Phase.WAITING,
        (Phase.SENDING, DeliveryFailed): Phase.ABANDONED,
    },
)


@dataclass(frozen=True)
class Delivery(State):
    KIND = "delivery"

    phase: Phase = Phase.NEW
    queued: DeliveryQueued | None = None
    parts: tuple[int | None, ...] = ()  # Telegram's message id of each part that was sent
    doubts: int = 0  # attempts at the next part that may or may not have arrived
    deferrals: int = 0
    not_before: float = 0
    pause: float = 0  # the length of the wait, which limits it if the clock is set back
    failure: str = ""

    @property
    def pending(self) -> bool:
        return self.phase in (Phase.WAITING, Phase.SENDING)

    @property
    def untouched(self) -> bool:
        return self.phase is Phase.WAITING and not self.parts and not self.doubts

    def evolve(self, event: Event) -> Self:
        delivery = replace(self, phase=TRANSITIONS.step(self.phase, event))
        if not delivery.pending and self.queued and self.queued.message.files:  # free the files' memory
            delivery = replace(delivery, queued=self.queued.replace(message=self.queued.message.replace(files=())))
        match event:
            case DeliveryFailed():
                return replace(delivery, failure=event.reason)
            case DeliveryQueued():
                return replace(delivery, queued=event)
            case PartDelivered() | DeliveryCompleted():
                return replace(delivery, parts=(*self.parts, event.message_id), doubts=0, deferrals=0)
            case DeliveryDeferred():
                pause, doubts = event.until - event.at, max(self.doubts, int(event.doubtful))
                return replace(
                    delivery, not_before=event.until, pause=pause, deferrals=self.deferrals + 1, doubts=doubts
                )
            case DeliveryDoubted():
                return replace(delivery, doubts=self.doubts + 1)
        return delivery


def attempt(delivery: Delivery) -> Iterator[Event]:
    if delivery.phase is Phase.WAITING:
        yield DeliveryAttempted()


def doubt(delivery: Delivery) -> Iterator[Event]:
    if delivery.phase is not Phase.SENDING:
        return
    if delivery.doubts < MOST_REPEATS:
        yield DeliveryDoubted()
    else:
        yield DeliveryFailed(reason=f"Telegram confirmed none of {MOST_REPEATS + 1} attempts")


def cancel(delivery: Delivery) -> Iterator[Event]:
    """Cancels the delivery, but only if no part of it can have reached the chat."""
    if delivery.untouched:
        yield DeliveryCancelled()


def give_up(delivery: Delivery) -> Iterator[Event]:
    """Cancels a delivery that has nothing left to send.

    Its text was erased, its turn is over, or the message that it was to delete never arrived.
    """
    if delivery.phase is Phase.WAITING:
        yield DeliveryCancelled()
