"""Handles turns and approvals that run in the person's terminal.

Tapeline logs them and forwards prompts and answers, but never runs or stops them.
"""

from collections.abc import Iterator

from domain.action import Action
from domain.approval import ApprovalRequested, ApprovalWithdrawn
from domain.event import Event
from domain.session import turns
from domain.session.state import Session
from domain.turn import TurnFinished, TurnRequeued, TurnStarted
from domain.values import Refused

ACTOR = "terminal"
ONLY_THERE = "That turn runs in a terminal, and can only be stopped there."
SILENCE_SECONDS = 30 * 60  # a turn that is silent this long is closed; later output starts a new turn


def approval_id(request: str) -> str:
    return f"{ACTOR}/{request}"


def check_stoppable(session: Session) -> None:
    if session.running and session.running.terminal:
        raise Refused(ONLY_THERE)


def ask(session: Session, request: str, call: str, action: Action) -> Iterator[Event]:
    known = session.approval(approval_id(request)) or any(each.request == request for each in session.verdicts)
    if not known and not session.forgotten:
        turn = session.running
        yield ApprovalRequested(
            approval=approval_id(request),
            turn=turn.id if turn else None,
            call=call,
            action=action,
            terminal=True,
            actor=f"engine:{session.engine}",
            cause=dict(session.calls).get(call, turn.ref if turn else None),
        )


def withdraw(session: Session, approval: str, actor: str = ACTOR) -> Iterator[Event]:
    if asked := session.approval(approval):
        yield ApprovalWithdrawn(approval=asked.id, turn=asked.turn, cause=asked.ref, actor=actor)


def hand_over(session: Session, now: float) -> Iterator[Event]:
    """Marks the next due turn as started in the terminal. Call it before sending the prompt there."""
    if turn := turns.due(session, now):
        yield TurnStarted(turn=turn.id, cause=turn.ref, terminal=True)


def take_back(session: Session, turn: str) -> Iterator[Event]:
    if (found := session.turn(turn)) and found.active:
        yield TurnRequeued(turn=turn, cause=found.ref)


def give_up(session: Session, active_at: float, reason: str) -> Iterator[Event]:
    """Ends the terminal's turn as interrupted, unless the session has been active since `active_at`."""
    if (turn := session.running) and turn.terminal and session.active_at == active_at:
        yield TurnFinished(turn=turn.id, outcome="interrupted", answer=turn.said, error=reason, cause=turn.ref)
