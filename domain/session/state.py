"""Defines the session's own events, and `Session`, the state built from its whole stream."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from domain import approval, turn
from domain.approval import Approval, ApprovalDecided, ApprovalEvent, Verdict
from domain.checkpoint import Checkpoints
from domain.engine import (
    ContextLost,
    EngineEnded,
    EngineErrorReported,
    EngineEvent,
    EngineIdentified,
    EngineLaunched,
    ModelSettings,
    ReasoningWritten,
    TasksCounted,
    TextWritten,
    Todo,
    TodosListed,
    ToolCalled,
    ToolFinished,
    UsageReported,
    WakeupCleared,
    WakeupSet,
)
from domain.event import Body, Event, State
from domain.place import parts, placed
from domain.policy import Mode
from domain.transcript import IMPORTER, TranscriptRead
from domain.turn import Turn, TurnEvent, TurnFinished, TurnQueued, TurnStarted, TurnSteered
from domain.values import IllegalTransition, replace

SessionStatus = Literal["active", "archived", "deleted", "apart"]
Purpose = Literal["job", "watch", "research", "task"]  # why a background session exists
KEPT_VERDICTS = 200  # far more than an engine has requests open at once


class SessionOpened(Event, name="session.opened"):
    engine: str
    folder: str  # with its machine; see `domain.place`
    chat: str | None = None
    tuning: ModelSettings = ModelSettings()
    parent: str | None = None  # the session that this one is a fork of
    parent_version: int | None = None  # the parent's stream version at the fork
    parent_turns: int | None = None  # how many of the parent's turns this one inherits
    purpose: Purpose | None = None
    routine: str | None = None


class SessionForgotten(Event, name="session.forgotten"):
    """Its text is to be erased, and it takes no more turns."""


class SessionStatusChanged(Event, name="session.shelved"):
    shelf: SessionStatus


class ContextDropped(Event, name="session.context_dropped"):
    """The engine's session file no longer fits the conversation. The next turn starts one from the log."""

    SCHEMA = 2

    reason: str
    left_to_terminal: bool = False  # a terminal may still continue the old session file

    @classmethod
    def upcast(cls, fields: dict[str, Any], schema: int) -> dict[str, Any]:
        left = fields["reason"] in ("A terminal may have its record open.", "It went on in a terminal.")
        return fields | {"left_to_terminal": left}


MOST_LEFT = 8


@dataclass(frozen=True)
class SessionFile:
    """A session file that was left to a terminal. The log has its turns up to the time `at`."""

    engine: str
    native: str
    folder: str
    at: float


class SessionTitled(Event, name="session.titled"):
    title: Body[str] = ""


class SessionConfigured(Event, name="session.configured"):
    engine: str | None = None
    folder: str | None = None
    tuning: ModelSettings | None = None
    mode: Mode | None = None


@dataclass(frozen=True)
class Session(State):
    KIND = "session"

    engine: str = ""
    folder: str = ""  # a path
    machine: str = ""  # empty for the machine that began the log
    title: str = ""
    chat: str | None = None  # where the last prompt came from
    tuning: ModelSettings = ModelSettings()  # noqa: RUF009 (frozen)
    mode: Mode | None = None  # none follows the config
    used: bool = False
    shelf: SessionStatus = "active"
    purpose: Purpose | None = None
    routine: str | None = None
    instructions: str = ""  # the person's standing instructions, as last sent to the engine
    checkpoints: Checkpoints = Checkpoints()  # noqa: RUF009 (frozen)
    forgotten: bool = False

    native: str | None = None
    left: tuple[SessionFile, ...] = ()  # session files that a terminal may continue, the last used at the end
    model: str = ""  # the one that the engine says it uses
    launch: str | None = None
    offset: int = 0
    tasks: int = 0
    wakeups: tuple[WakeupSet, ...] = ()  # those that the running engine holds
    running_cost: float = 0
    active_at: float = 0
    answered_at: float = 0  # when an engine last ended a turn
    terminal_at: float = 0  # when a terminal ended the last turn; 0 if it ran here
    cursor: TranscriptRead | None = None  # how far a session file was last read
    todos: tuple[Todo, ...] = ()
    overflows: int = 0  # turns in a row that did not fit the model's context window

    turns: tuple[Turn, ...] = ()  # the unfinished ones, in order
    unfinished: Turn | None = None  # the last turn, if it broke off
    approvals: tuple[Approval, ...] = ()  # the open ones
    verdicts: tuple[Verdict, ...] = ()
    calls: tuple[tuple[str, str], ...] = ()  # each open tool call, and its latest event

    @property
    def exists(self) -> bool:
        return bool(self.engine)

    @property
    def place(self) -> str:
        return placed(self.machine, self.folder)

    def at(self, place: str) -> Self:
        machine, folder = parts(place)
        return replace(self, machine=machine, folder=folder)

    @property
    def distrusted(self) -> bool:
        """Whether the session has read web pages unattended, and so may have been given hostile instructions."""
        return self.purpose in ("watch", "research")

    @property
    def planning(self) -> bool:
        return self.tuning.agent == "plan"

    @property
    def in_terminal(self) -> bool:
        """Whether a terminal runs its turn, or waits for the answer to a request."""
        return any(each.terminal for each in self.approvals) or bool(self.running and self.running.terminal)

    @property
    def running(self) -> Turn | None:
        return next((each for each in reversed(self.turns) if each.active), None)

    @property
    def recorded(self) -> str | None:
        """Returns the turn that further lines of the session file belong to."""
        return self.cursor.turn if self.cursor else None

    @property
    def queue(self) -> tuple[Turn, ...]:
        return tuple(each for each in self.turns if each.phase is turn.Phase.QUEUED)

    @property
    def idle(self) -> bool:
        return not (self.running or self.approvals or self.tasks)

    def turn(self, turn_id: str | None) -> Turn | None:
        return next((each for each in self.turns if each.id == turn_id), None)

    def approval(self, approval_id: str) -> Approval | None:
        return next((each for each in self.approvals if each.id == approval_id), None)

    def evolve(self, event: Event) -> Self:
        if not self.exists and not isinstance(event, SessionOpened):
            raise IllegalTransition(f"{event.TYPE} cannot happen to a session that was never opened")
        checkpoints = self.checkpoints.evolve(event)
        return (self if checkpoints is self.checkpoints else replace(self, checkpoints=checkpoints))._evolved(event)

    def _evolved(self, event: Event) -> Self:
        if isinstance(event, EngineEvent):
            return replace(self, offset=event.offset or self.offset, active_at=event.at)._heard(event)
        match event:
            case SessionOpened():
                opened = replace(self.at(event.folder), engine=event.engine, chat=event.chat, tuning=event.tuning)
                shelf: SessionStatus = "apart" if event.purpose else "active"
                return replace(
                    opened, used=bool(event.parent), shelf=shelf, purpose=event.purpose, routine=event.routine
                )
            case SessionStatusChanged():
                return replace(self, shelf=event.shelf)
            case ContextDropped():
                left = self.left
                if self.native and event.left_to_terminal:
                    left = (*left, SessionFile(self.engine, self.native, self.folder, self.answered_at))[-MOST_LEFT:]
                return replace(self, native=None, left=left, running_cost=0, todos=())
            case SessionForgotten():
                return replace(self, forgotten=True, title="", todos=(), unfinished=None, verdicts=())
            case SessionTitled():
                return replace(self, title=event.title)
            case SessionConfigured():
                engine, tuning, mode = event.engine or self.engine, event.tuning or self.tuning, event.mode or self.mode
                moved, model = self.at(event.folder or self.place), "" if event.tuning else self.model
                return replace(moved, engine=engine, tuning=tuning, mode=mode, model=model)
            case EngineLaunched():
                return replace(self, launch=event.launch, offset=0, active_at=event.at, verdicts=())
            case TranscriptRead():
                left = tuple(sorted(self.left, key=lambda each: event.source.startswith(each.native)))
                return replace(self, cursor=event, left=left)
        return self

    def _heard(self, event: EngineEvent) -> Self:
        match event:
            case TurnEvent():
                return self._turn_moved(event)
            case ApprovalEvent():
                return self._approval_moved(event)
            case EngineIdentified():
                return replace(self, native=event.native, model=event.model or self.model)
            case ContextLost():
                return replace(self, native=None, running_cost=0)
            case EngineEnded():
                return replace(self, launch=None, tasks=0, wakeups=(), verdicts=(), calls=())
            case TasksCounted():
                return replace(self, tasks=event.tasks)
            case WakeupSet() | WakeupCleared():
                others = tuple(each for each in self.wakeups if each.name != event.name)
                return replace(self, wakeups=(*others, event) if isinstance(event, WakeupSet) else others)
            case TodosListed():
                return replace(self, todos=event.todos)
            case UsageReported(running_cost=float(total)):
                return replace(self, running_cost=total)
            case ToolCalled():
                return self._call_at(event.call, event.ref)._worked(event)
            case ToolFinished():
                failed_in = self.turn(event.turn) if event.failed else None
                return (self._with(replace(failed_in, call_failed=True)) if failed_in else self)._call_at(
                    event.call, None
                )
            case TextWritten() | ReasoningWritten() | EngineErrorReported():
                return self._worked(event)
        return self

    def _worked(self, event: EngineEvent) -> Self:
        if not (current := self.turn(event.turn)):
            return self
        match event:
            case EngineErrorReported():
                stalled = None if event.trouble in ("no_vision", "other") else current.stalled_since or event.at
                troubles = tuple(dict.fromkeys((*current.troubles, event.trouble)))
                return self._with(replace(current, troubles=troubles, stalled_since=stalled))
            case ReasoningWritten(parent=None):
                current = current.noting(event.text)
            case TextWritten(urgent=True):
                current = replace(current, asked=True)
            case TextWritten(parent=None):
                current = replace(current.noting(current.said), said=event.text)
        return self._with(replace(current, stalled_since=None))

    def _turn_moved(self, event: TurnEvent) -> Self:
        moved = (self.turn(event.turn) or Turn(event.turn)).evolve(event)
        session = self._with(moved)
        match event:
            case TurnQueued():
                return replace(session, used=True, chat=event.chat or self.chat, unfinished=None)
            case TurnSteered() if self.running:
                return session._with(replace(self.running, asked=False))
            case TurnStarted(instructions=str(instructions)):
                return replace(session, instructions=instructions)
            case TurnFinished():
                overflows = 0 if event.outcome == "completed" else self.overflows + (event.trouble == "overflow")
                session = replace(session, terminal_at=event.at if moved.terminal else 0, overflows=overflows)
                answered = event.at if self.running and event.actor != IMPORTER else self.answered_at
                return replace(
                    session, unfinished=None if event.outcome == "completed" else moved, answered_at=answered
                )
        return session

    def _with(self, changed: Turn) -> Self:
        turns = {each.id: each for each in (*self.turns, changed)}.values()
        return replace(self, turns=tuple(each for each in turns if each.phase is not turn.Phase.OVER))

    def _approval_moved(self, event: ApprovalEvent) -> Self:
        moved = (self.approval(event.approval) or Approval(event.approval)).evolve(event)
        approvals = {each.id: each for each in (*self.approvals, moved)}.values()
        session = replace(self, approvals=tuple(a for a in approvals if a.phase is not approval.Phase.SETTLED))
        if not isinstance(event, ApprovalDecided):
            return session
        if event.decision == "turn" and (trusted := self.turn(moved.turn)):
            session = session._with(replace(trusted, trusted=True))
        verdict = Verdict(event.approval.partition("/")[2], event.decision, event.reason, event.answers)
        return replace(session._call_at(moved.call, event.ref), verdicts=(*self.verdicts, verdict)[-KEPT_VERDICTS:])

    def _call_at(self, call: str, ref: str | None) -> Self:
        others = tuple(each for each in self.calls[-KEPT_VERDICTS:] if each[0] != call)
        return replace(self, calls=(*others, (call, ref)) if ref else others)
