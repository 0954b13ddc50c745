"""Decides what a session's driver does next, and when it has to look again."""

from collections.abc import Iterator
from enum import Enum, auto

from domain.event import Event
from domain.session import approvals, turns
from domain.session.state import Session
from domain.turn import Phase

STOP_SECONDS = 5  # an engine that has not stopped by then is ended
STALL_SECONDS = 600  # an engine that has only been retrying for this long is ended
RELEASE_SECONDS = 1  # after an answer, until the engine releases its session so that a terminal can resume it
LONGEST_WAIT = 30  # timers stand still while a laptop sleeps, and deadlines do not


class Step(Enum):
    END_LAUNCH = auto()  # the driver holds an engine that the session no longer has
    ATTACH = auto()  # the session has an engine that the driver does not hold
    CHECKPOINT = auto()  # take a checkpoint, or carry out an undo
    FOLLOW_TERMINAL = auto()
    START_TURN = auto()
    ENFORCE_DEADLINES = auto()
    WAIT = auto()
    EXIT = auto()


def next_step(session: Session, held: str | None, now: float, approval_seconds: float, *, may_start: bool) -> Step:
    """Returns the driver's next step.

    `held` is the launch that the driver holds. `may_start` is false while the budget holds new turns back.
    """
    if held != session.launch:
        return Step.END_LAUNCH if held else Step.ATTACH
    if session.checkpoints.has_pending:
        return Step.CHECKPOINT
    if session.in_terminal:
        return Step.FOLLOW_TERMINAL
    if may_start and turns.due(session, now):
        return Step.START_TURN
    if not held and not session.turns:
        return Step.EXIT
    return Step.ENFORCE_DEADLINES if any(enforce_deadlines(session, now, approval_seconds)) else Step.WAIT


def enforce_deadlines(session: Session, now: float, approval_seconds: float) -> Iterator[Event]:
    """Rejects unanswered requests, or else stops a run that is overdue, or else ends an engine that is stuck."""
    if expired := list(approvals.expire(session, now, approval_seconds)):
        yield from expired
    elif any(deadline <= now for deadline in _run_deadlines(session)):
        yield from turns.stop(session)
    elif any(deadline <= now for deadline in _engine_deadlines(session, now)):
        yield from turns.end_engine(session, session.launch, "It made no progress, so Tapeline ended it.")


def next_deadline(session: Session, now: float, approval_seconds: float) -> float:
    """Returns the next time at which the step can change without any event."""
    deadlines = [
        *(approvals.deadline(session, each, approval_seconds) for each in session.approvals),
        *_run_deadlines(session),
        *_engine_deadlines(session, now),
        *(each.not_before for each in session.queue),
        session.answered_at + RELEASE_SECONDS,
    ]
    return min([now + LONGEST_WAIT, *(each for each in deadlines if each > now)])


def should_release(session: Session, now: float) -> bool:
    """Whether no prompt has followed the last answer, so that a terminal may want the session."""
    return not session.running and abs(now - session.answered_at) >= RELEASE_SECONDS


def _run_deadlines(session: Session) -> list[float]:
    return [each.deadline for each in session.turns if each.run and each.phase is Phase.RUNNING]


def _engine_deadlines(session: Session, now: float) -> list[float]:
    stalled = [each.stalled_since + STALL_SECONDS for each in session.turns if each.stalled_since]
    stopping = [each.since for each in session.turns if each.phase is Phase.STOPPING]
    # A clock that was set back must not put off a stop.
    return stalled + [now if since > now + STOP_SECONDS else since + STOP_SECONDS for since in stopping]
