"""Shows a "Queued" note with buttons for as long as a message waits."""

from adapters.app.core.change import Change, delivery_id, reacts_to
from domain.event import Event, State
from domain.message import Message, button, message
from domain.session import Session
from domain.text import headline
from domain.turn import TurnDropped, TurnFinished, TurnQueued, TurnReworded, TurnStarted, TurnSteered


def note(session: Session, turn: str, text: str) -> Message:
    buttons = [button("Steer", f"/steer {session.id} {turn}"), button("Drop", f"/drop {session.id} {turn}")]
    hint = "The agent first needs your answer to its request above." if session.approvals else ""
    return message(f"Queued: {headline(text)}", hint, buttons=[buttons], silent=True)


@reacts_to(TurnQueued, TurnReworded, TurnSteered, TurnDropped, TurnStarted, TurnFinished)
def react(change: Change, event: Event, before: State) -> None:
    if not isinstance(before, Session):
        return
    match event:
        case TurnQueued(chat=str(chat)) if before.running and not event.not_before:
            change.say(chat, note(before, event.turn, event.prompt.text), key=delivery_id("queued", event.turn))
        case TurnReworded():
            change.revise(delivery_id("queued", event.turn), note(before, event.turn, event.prompt.text), unseen=True)
        case TurnSteered():
            change.revise(delivery_id("queued", event.turn), message("↪️ Passed to the running turn."))
        case TurnDropped():
            change.revise(delivery_id("queued", event.turn), message("🗑 Dropped from the queue."))
        case TurnStarted() | TurnFinished() if any(each.id == event.turn for each in before.queue):
            change.revise(delivery_id("queued", event.turn), Message())
