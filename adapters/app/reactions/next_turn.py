"""After a turn, queues a loop's next round, or resets the context if it was summarized or overflowed."""

from uuid import uuid4

from adapters.app.core.change import Change, reacts_to
from domain import loop
from domain.event import Event, State
from domain.session import Session, lifecycle, turns
from domain.turn import Phase, TurnFinished


@reacts_to(TurnFinished)
def react(change: Change, event: Event, before: State) -> None:
    if not isinstance(event, TurnFinished) or not isinstance(before, Session):
        return
    turn, session = before.turn(event.turn), change.load(Session, before.id)
    if event.trouble == "overflow" and not session.running:
        change.do(lifecycle.drop_context, session, "It no longer fitted the model's context window.")
    if event.outcome != "completed" or not turn or not turn.prompt or turn.phase is Phase.STOPPING:
        return
    if turn.prompt.loop and (prompt := loop.next_round(turn.prompt.loop, event.answer)):
        change.do(turns.next_round, session, str(uuid4()), prompt, turn.chat)
    elif turn.prompt.is_summarized_by(event.answer, call_failed=turn.call_failed) and not session.running:
        change.do(lifecycle.drop_context, session, "It was summarized.")
