"""Forwards the answers and requests of terminals to the owner while they are away."""

from secrets import token_hex

from adapters.app.core.change import Change, delivery_id, reacts_to
from adapters.app.reactions import cards
from adapters.app.reactions.answers import fitted
from domain import delivery
from domain.approval import Approval, ApprovalRequested
from domain.delivery import Delivery, DeliveryDeferred, DeliveryDoubted, DeliveryQueued
from domain.desk import DESK, Desk, DeskReturned
from domain.event import Event, State
from domain.message import Message, markdown, message
from domain.session import Session
from domain.text import headline
from domain.transcript import IMPORTER
from domain.turn import TurnFinished
from projections import outbox


@reacts_to(TurnFinished, ApprovalRequested, DeskReturned, DeliveryDeferred, DeliveryDoubted)
def react(change: Change, event: Event, before: State) -> None:
    match event, before:
        case TurnFinished(outcome="completed" | "failed"), Session() if event.actor == IMPORTER:
            if (turn := before.turn(event.turn)) and not turn.chat and (chat := _owner_away(change, event)):
                _queue(change, chat, answer_message(before, event), away=True)
        case ApprovalRequested(terminal=True), Session():
            session = change.load(Session, before.id)
            turn, asked = session.turn(event.turn), session.approval(event.approval)
            asker = turn.chat if turn else None
            if asked and (chat := asker or _owner_away(change, event)):
                send_card(change, chat, session, asked, away=not asker)
        case DeskReturned(), _:
            for key in outbox.pending(change.app.views):
                _drop(change, key)
        case DeliveryDeferred() | DeliveryDoubted(), _ if not change.load(Desk, DESK).away_since:
            _drop(change, before.id)


def _owner_away(change: Change, event: Event) -> str | None:
    since = change.load(Desk, DESK).away_since
    return change.app.owner if since and since <= event.at else None


def _queue(change: Change, chat: str, said: Message, *, away: bool) -> None:
    change.add(Delivery(token_hex(10)), DeliveryQueued(chat=chat, message=said, away=away))


def _drop(change: Change, key: str) -> None:
    if (queued := change.load(Delivery, key).queued) and queued.away:
        change.do(delivery.give_up, Delivery(key))


def send_card(change: Change, chat: str, session: Session, asked: Approval, *, away: bool = False) -> None:
    """Sends a request's card. Only the first card is edited once it is answered; a tap on a later one says so."""
    key = token_hex(10) if change.load(Delivery, delivery_id(asked.id)).queued else delivery_id(asked.id)
    card = cards.card(change, session, asked)
    change.add(Delivery(key), DeliveryQueued(chat=chat, message=card, approval=asked.id, away=away, session=session.id))


def answer_message(session: Session, event: TurnFinished) -> Message:
    """Builds the message with a terminal's answer. A reply to it goes to that session."""
    text, files, cut = fitted(event.answer if event.answer.strip() else "(No answer was written.)")
    failure = "" if event.outcome == "completed" else f"⚠️ {event.outcome.title()}. {headline(event.error, 1_500)}"
    return message(cards.header(session), markdown(text), cut, failure, files=files)
