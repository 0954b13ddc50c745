"""Turns an engine's reports into session events: drops those that do not apply, and links the rest to their causes."""

from collections.abc import Iterator

from domain.approval import ApprovalRequested, ApprovalWithdrawn
from domain.engine import (
    ContextLost,
    EngineEnded,
    EngineEvent,
    EngineIdentified,
    TasksCounted,
    ToolCalled,
    ToolFinished,
    UsageReported,
    WakeupCleared,
    WakeupSet,
)
from domain.event import Event
from domain.session import wakeups
from domain.session.state import ContextDropped, Session
from domain.session.turns import end_engine
from domain.turn import Phase, TurnFinished, TurnJoined, TurnRequeued, TurnStarted, TurnVolunteered


def record_output(session: Session, launch: str, report: EngineEvent) -> Iterator[Event]:
    if session.launch == launch:
        for event in _accepted(session, launch, report):
            yield event.replace(offset=report.offset) if isinstance(event, EngineEvent) else event


def _accepted(session: Session, launch: str, report: EngineEvent) -> Iterator[Event]:
    turn = session.turn(report.turn) or session.running
    placed = report.replace(turn=turn.id, cause=turn.ref) if turn else report
    match report:
        case TurnFinished():
            yield from _finished(session, report)
        case TurnVolunteered() if not session.turn(report.turn):
            yield report.replace(chat=session.chat)
        case TurnJoined() if turn and turn.id == report.turn and turn.phase is Phase.STEERING:
            yield placed
        case ApprovalRequested() if not session.approval(approval := f"{launch}/{report.approval}"):
            yield placed.replace(approval=approval, cause=dict(session.calls).get(report.call, placed.cause))
        case ApprovalWithdrawn() if asked := session.approval(f"{launch}/{report.approval}"):
            yield placed.replace(approval=asked.id, cause=asked.ref)
        case TurnVolunteered() | TurnJoined() | ApprovalRequested() | ApprovalWithdrawn():
            return
        case ToolFinished():
            yield placed.replace(cause=dict(session.calls).get(report.call, placed.cause))
        case ToolCalled(parent=str(parent)):
            yield placed.replace(cause=dict(session.calls).get(parent, placed.cause))
        case UsageReported(running_cost=float(total)):
            spent = total - session.running_cost
            yield placed.replace(cost=round(spent if spent >= 0 else total, 8))
        case EngineIdentified() if (report.native, report.model or session.model) == (session.native, session.model):
            return
        case WakeupSet() | WakeupCleared():
            yield from wakeups.record_report(session, report.replace(turn=placed.turn, cause=placed.cause))
        case TasksCounted() if report.tasks == session.tasks:
            return
        case ContextLost() if session.native:
            yield placed
            yield from _requeued(session)
        case ContextLost():
            yield from end_engine(session, launch, "The engine could not open a session.")
        case EngineEnded(offset=int(offset)) if offset <= session.offset:
            # Output that was already read is gone from the disk, so the session file may have lost its end too.
            yield from end_engine(session, launch, "The machine went down before its last output was on the disk.")
            if session.native and not any(each.terminal for each in session.turns):
                yield ContextDropped(reason="The end of the engine's session file may be lost.")
        case EngineEnded():
            yield from end_engine(session, launch, report.reason)
        case _:
            yield placed


def _finished(session: Session, report: TurnFinished) -> Iterator[Event]:
    turn = session.turn(report.turn)
    if not turn or turn.phase is Phase.QUEUED:
        return
    stopped = turn.phase is Phase.STOPPING and report.outcome != "completed"
    # After a turn that completed, a background subagent may still be waiting for its answer.
    if report.outcome != "completed" or not session.tasks:
        for each in session.approvals:
            if each.turn == turn.id:
                yield ApprovalWithdrawn(approval=each.id, turn=each.turn, cause=each.ref)
    finished = report.replace(answer=report.answer or turn.said, cause=turn.ref)
    yield finished.replace(outcome="stopped", error="", trouble=None) if stopped else finished
    others = [each for each in session.turns if each is not turn]
    late = next((each for each in others if each.phase is Phase.STEERING), None)
    if late and not any(each.active for each in others):
        yield TurnStarted(turn=late.id, cause=late.ref)


def _requeued(session: Session) -> Iterator[Event]:
    for each in session.turns:
        if each.phase is Phase.STOPPING or not each.prompt:
            yield TurnFinished(turn=each.id, outcome="stopped", cause=each.ref)
        elif each.phase is not Phase.QUEUED:
            yield TurnRequeued(turn=each.id, cause=each.ref)
    yield from (ApprovalWithdrawn(approval=each.id, turn=each.turn, cause=each.ref) for each in session.approvals)
    yield EngineEnded(reason="It had lost its session file.")
