"""Keeps each running turn's progress in memory, for previews. None of it is stored."""

from dataclasses import dataclass, field
from typing import Literal

from adapters.app.ports.engines import EngineOutput, TextDelta
from adapters.app.system.waiting import Signal
from domain.action import Action
from domain.engine import EngineErrorReported, TextWritten, Todo, TodosListed, ToolCalled, ToolFinished
from domain.turn import TurnFinished

FIRST_WORDS = 0.015  # seconds to delay a preview, in case the whole answer comes first
KEPT_TEXT = 6_000
KEPT_STEPS = 50


@dataclass
class Step:
    action: Action
    state: Literal["running", "done", "failed"] = "running"


@dataclass
class LiveTurn:
    written: str = ""
    writing: str = ""
    steps: dict[str, Step] = field(default_factory=dict)
    changed: dict[str, None] = field(default_factory=dict)  # paths, in order
    todos: tuple[Todo, ...] = ()

    @property
    def text(self) -> str:
        return f"{self.written}\n\n{self.writing}".strip()

    def take(self, report: EngineOutput) -> None:
        match report:
            case TextDelta():
                self.writing = (self.writing + report.text)[-KEPT_TEXT:]
            case TextWritten(parent=None):
                self.written, self.writing = f"{self.written}\n\n{report.text}"[-KEPT_TEXT:], ""
            case EngineErrorReported(trouble="retry" | "rate_limit"):
                self.writing = ""  # it will be written again
            case TodosListed():
                self.todos = report.todos
            case ToolCalled():
                self.steps[report.call] = Step(report.action)
                if len(self.steps) > KEPT_STEPS:
                    del self.steps[next(iter(self.steps))]
            case ToolFinished() if step := self.steps.get(report.call):
                step.state = "failed" if report.failed else "done"
                if step.action.kind == "edit" and not report.failed:
                    self.changed |= dict.fromkeys(step.action.paths)


class LiveTurns:
    def __init__(self) -> None:
        self._turns: dict[str, LiveTurn] = {}
        self._signals: dict[str, Signal] = {}

    def of(self, session: str) -> LiveTurn:
        return self._turns.get(session) or LiveTurn()

    def signal(self, session: str) -> Signal:
        return self._signals.setdefault(session, Signal())

    def take(self, session: str, reports: list[EngineOutput]) -> None:
        for report in reports:
            if isinstance(report, TurnFinished):
                self._turns.pop(session, None)
            else:
                self._turns.setdefault(session, LiveTurn()).take(report)
        self.signal(session).fire()

    def put(self, session: str, live: LiveTurn) -> None:
        self._turns[session] = live
        self.signal(session).fire()

    def forget(self, session: str) -> None:
        self._turns.pop(session, None)
        self._signals.pop(session, Signal()).fire()
