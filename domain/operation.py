"""Tracks an operation: slow work that involves no model, such as a shell command or a clone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal, Self

from domain.event import Body, Event, State, StateMachine
from domain.project import Project
from domain.values import Value


class RunCommand(Value):
    kind: Literal["shell"] = "shell"
    command: str


class MakeProject(Value):
    kind: Literal["project"] = "project"
    project: Project  # it is cloned if it has an origin
    git: bool = True
    forum: bool = False


class AddWorktree(Value):
    kind: Literal["worktree"] = "worktree"
    branch: str


class RemoveWorktree(Value):
    kind: Literal["worktree_removal"] = "worktree_removal"
    repository: str


class UpdateTapeline(Value):
    kind: Literal["update"] = "update"
    commit: str


class DeferredCommand(Value):
    """A chat command that a worker runs later, because it is slow or needs another machine."""

    kind: Literal["errand"] = "errand"
    line: str
    user: int
    forum: bool = False
    picker: str | None = None
    target: str | None = None  # the session that it concerns


Work = DeferredCommand | UpdateTapeline | RunCommand | MakeProject | AddWorktree | RemoveWorktree


class OperationRequested(Event, name="chore.requested"):
    chat: str
    folder: str  # with its machine; see `domain.place`
    task: Body[Work | None] = None


class OperationStarted(Event, name="chore.started"):
    pass


class OperationStopRequested(Event, name="chore.stop_requested"):
    pass


class OperationFinished(Event, name="chore.finished"):
    failed: bool = False
    output: Body[str] = ""


class Phase(Enum):
    NEW = auto()
    WAITING = auto()
    RUNNING = auto()
    STOPPING = auto()
    OVER = auto()


TRANSITIONS = StateMachine(
    "chore",
    {
        (Phase.NEW, OperationRequested): Phase.WAITING,
        (Phase.WAITING, OperationStarted): Phase.RUNNING,
        (Phase.WAITING, OperationStopRequested): Phase.STOPPING,
        (Phase.RUNNING, OperationStopRequested): Phase.STOPPING,
        (Phase.RUNNING, OperationFinished): Phase.OVER,
        (Phase.STOPPING, OperationFinished): Phase.OVER,
    },
)


@dataclass(frozen=True)
class Operation(State):
    KIND = "chore"

    phase: Phase = Phase.NEW
    request: OperationRequested | None = None

    def evolve(self, event: Event) -> Self:
        request = event if isinstance(event, OperationRequested) else self.request
        return replace(self, phase=TRANSITIONS.step(self.phase, event), request=request)


def start(operation: Operation) -> Iterator[Event]:
    if operation.phase is Phase.WAITING:
        yield OperationStarted()


def stop(operation: Operation) -> Iterator[Event]:
    if operation.phase in (Phase.WAITING, Phase.RUNNING):
        yield OperationStopRequested()
