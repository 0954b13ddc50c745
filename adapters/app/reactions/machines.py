"""Tells the chat when work waits for a machine that is offline."""

from adapters.app.core.app import App
from adapters.app.core.change import Change, delivery_id, reacts_to
from adapters.app.queries.machines import asleep, of
from domain.delivery import Delivery
from domain.event import Event, State
from domain.machine import MachineLeft
from domain.message import Message, button, message
from domain.operation import (
    DeferredCommand,
    Operation,
    OperationRequested,
    OperationStarted,
    OperationStopRequested,
    Phase,
)
from domain.session import Session
from domain.turn import Turn, TurnDropped, TurnFinished, TurnQueued, TurnStarted
from projections import operations, sessions


@reacts_to(
    TurnQueued,
    TurnStarted,
    TurnDropped,
    TurnFinished,
    OperationRequested,
    OperationStarted,
    OperationStopRequested,
    MachineLeft,
)
def react(change: Change, event: Event, before: State) -> None:
    app = change.app
    match event, before:
        case TurnQueued(), Session() if asleep(app, before.place):
            _tell(change, before, change.load(Session, before.id).turn(event.turn))
        case TurnStarted() | TurnDropped() | TurnFinished(), Session() if app.cluster:
            change.revise(delivery_id("asleep", event.turn), Message())
        case OperationRequested(), _ if asleep(app, event.folder):
            _tell_of_operation(change, before.id)
        case OperationStarted(), _ if app.cluster:
            change.revise(delivery_id("asleep", before.id), Message())
        case OperationStopRequested(), _ if app.cluster:
            change.revise(delivery_id("asleep", before.id), message("🗑 Dropped."))
        case MachineLeft(), _:
            for key, place in operations.places(app.views):
                if of(app, place).name == event.name:
                    _tell_of_operation(change, key)
            for key, place in sessions.places(app.views):
                if of(app, place).name == event.name:
                    session = change.load(Session, key)
                    for turn in session.turns:
                        _tell(change, session, turn)


def _waits(app: App, place: str, what: str) -> str:
    return f"💤 {of(app, place).name} is asleep or offline. {what} when it is back."


def _tell_of_operation(change: Change, operation: str) -> None:
    state, key = change.load(Operation, operation), delivery_id("asleep", operation)
    if state.phase is Phase.WAITING and (asked := state.request) and not isinstance(asked.task, DeferredCommand):
        change, drop = change.about(asked.session), button("Drop", f"/stop_chore {operation}")
        if not change.load(Delivery, key).queued:
            change.say(asked.chat, message(_waits(change.app, asked.folder, "That runs"), buttons=[[drop]]), key=key)


def _tell(change: Change, session: Session, turn: Turn | None) -> None:
    if not turn or not turn.chat or change.load(Delivery, key := delivery_id("asleep", turn.id)).queued:
        return
    drop = [] if turn.active else [button("Drop", f"/drop {session.id} {turn.id}")]
    what = "The turn goes on" if turn.active else f"{turn.run.heading} runs" if turn.run else "Your message runs"
    change.about(session.id).say(turn.chat, message(_waits(change.app, session.place, what), buttons=[drop]), key=key)
