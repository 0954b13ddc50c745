"""Decides, expires and answers a session's approval requests."""

from collections.abc import Iterator

from domain import policy
from domain.approval import Answers, Approval, ApprovalDecided, ApprovalProgressed, ApprovalShown, Decision, Phase
from domain.event import Event
from domain.policy import purposes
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


def decide_by_policy(session: Session, context: policy.PolicyContext | None) -> Iterator[Event]:
    """Decides each open request that the policy can allow or bar without a person.

    `context` is None unless this is the machine that has the folder.
    """
    for asked in (each for each in session.approvals if not each.terminal):
        if barred := purposes.bars(session.purpose, asked.action):
            yield from decide(session, asked.id, "barred", barred)
        elif reason := _why_it_passes(session, asked, context):
            yield from decide(session, asked.id, "rule", reason)


def _why_it_passes(session: Session, asked: Approval, context: policy.PolicyContext | None) -> str | None:
    if session.purpose == "research":
        return "research"
    if context and (reason := policy.judge(asked.action, context)):
        return reason
    turn = session.turn(asked.turn)
    return "allowed for this turn" if turn and turn.trusted and may_trust_turn(session, asked) else None


def may_trust_turn(session: Session, asked: Approval) -> bool:
    """Whether "This turn" applies to a request. While the agent plans, each change asks by itself."""
    return bool(asked.turn) and not (asked.terminal or session.planning or asked.action.kind in ("question", "plan"))


def mark_shown(session: Session, approval: str) -> Iterator[Event]:
    if (asked := session.approval(approval)) and asked.phase is Phase.OPEN:
        yield ApprovalShown(approval=approval, turn=asked.turn, cause=asked.ref)


def deadline(session: Session, asked: Approval, patience: float) -> float:
    """Returns when a request expires.

    The card of a job or watch waits as long as its run may, since nobody may be there.
    """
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
