"""Commands on a session's approvals."""

from collections.abc import Iterator

from domain.approval import Answers, Approval, ApprovalDecided, ApprovalProgressed, ApprovalShown, Decision, Phase
from domain.event import Event
from domain.session.state import Session
from domain.values import Refused

UNANSWERED = "Nobody answered in time, so this was not allowed."


def pending(session: Session, approval: str) -> Approval:
    if not (found := session.approval(approval)):
        raise Refused("That request is already answered, or has expired.")
    return found


def decide(
    session: Session, approval: str, decision: Decision, reason: str = "", answers: Answers = ()
) -> Iterator[Event]:
    asked = pending(session, approval)
    yield ApprovalDecided(
        approval=approval,
        turn=asked.turn,
        call=asked.call,
        decision=decision,
        reason=reason,
        answers=answers,
        cause=asked.ref,
        actor={"rule": "policy", "barred": "policy", "expired": "clock"}.get(decision, ""),
    )


def mark_shown(session: Session, approval: str) -> Iterator[Event]:
    if (asked := session.approval(approval)) and asked.phase is Phase.OPEN:
        yield ApprovalShown(approval=approval, turn=asked.turn, cause=asked.ref)


def deadline(session: Session, asked: Approval, patience: float) -> float:
    """Nobody may be there when a job runs, so its card waits as long as the run does."""
    turn = session.turn(asked.turn)
    return turn.deadline if turn and turn.run else asked.since + patience


def expire(session: Session, now: float, patience: float) -> Iterator[Event]:
    for each in session.approvals:
        if deadline(session, each, patience) <= now:
            yield from decide(session, each.id, "expired", UNANSWERED)


def at_question(session: Session, approval: str, number: int) -> Approval:
    asked = pending(session, approval)
    if number != len(asked.answers) or number >= len(asked.action.questions):
        raise Refused("That question already has its answer.")
    return asked


def tick(session: Session, approval: str, number: int, option: str) -> Iterator[Event]:
    asked = at_question(session, approval, number)
    ticked = tuple(each for each in asked.ticked if each != option) + (() if option in asked.ticked else (option,))
    yield ApprovalProgressed(approval=approval, turn=asked.turn, answers=asked.answers, ticked=ticked)


def answer(session: Session, approval: str, number: int, words: str) -> Iterator[Event]:
    """Answers the agent's next question with what is ticked, and with `words` if there are any."""
    asked = at_question(session, approval, number)
    if not (chosen := (*asked.ticked, words) if words else asked.ticked):
        raise Refused("Tick at least one option, or reply with your own answer.")
    answers = (*asked.answers, chosen)
    if len(answers) < len(asked.action.questions):
        yield ApprovalProgressed(approval=approval, turn=asked.turn, answers=answers)
    else:
        yield from decide(session, approval, "answered", answers=answers)
