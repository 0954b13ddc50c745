"""Asks for a checkpoint before a turn's first change is allowed."""

from adapters.app.core.change import Change, reacts_to
from adapters.app.usecases import gate
from domain.approval import ApprovalDecided
from domain.event import Event, State
from domain.session import Session, lifecycle


@reacts_to(ApprovalDecided)
def react(change: Change, event: Event, before: State) -> None:
    if isinstance(event, ApprovalDecided) and isinstance(before, Session) and event.allowed:
        asked = before.approval(event.approval)
        unguarded = event.turn not in before.checkpoints.guarded
        if asked and not asked.terminal and unguarded and gate.may_change(change.app, before, asked.action):
            change.do(lifecycle.request_checkpoint, before, event.turn)
