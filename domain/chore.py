"""A chore: slow work that a person asks for and no model takes part in, such as a command or a clone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal, Self

from domain.event import Body, Event, Machine, State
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


class Errand(Value):
    """A chat's command that needs another machine, or much time."""

    kind: Literal["errand"] = "errand"
    line: str
    user: int
    forum: bool = False
    picker: str | None = None
    target: str | None = None  # the session that it concerns


Task = Errand | UpdateTapeline | RunCommand | MakeProject | AddWorktree | RemoveWorktree


class ChoreRequested(Event, name="chore.requested"):
    chat: str
    folder: str  # a place
    task: Body[Task | None] = None


class ChoreStarted(Event, name="chore.started"):
    pass


class ChoreStopRequested(Event, name="chore.stop_requested"):
    pass


class ChoreFinished(Event, name="chore.finished"):
    failed: bool = False
    output: Body[str] = ""


class Phase(Enum):
    NEW = auto()
    WAITING = auto()
    RUNNING = auto()
    STOPPING = auto()
    OVER = auto()


MACHINE = Machine(
    "chore",
    {
        (Phase.NEW, ChoreRequested): Phase.WAITING,
        (Phase.WAITING, ChoreStarted): Phase.RUNNING,
        (Phase.WAITING, ChoreStopRequested): Phase.STOPPING,
        (Phase.RUNNING, ChoreStopRequested): Phase.STOPPING,
        (Phase.RUNNING, ChoreFinished): Phase.OVER,
        (Phase.STOPPING, ChoreFinished): Phase.OVER,
    },
)


@dataclass(frozen=True)
class Chore(State):
    KIND = "chore"

    phase: Phase = Phase.NEW
    request: ChoreRequested | None = None

    def evolve(self, event: Event) -> Self:
        request = event if isinstance(event, ChoreRequested) else self.request
        return replace(self, phase=MACHINE.step(self.phase, event), request=request)


def start(chore: Chore) -> Iterator[Event]:
    if chore.phase is Phase.WAITING:
        yield ChoreStarted()


def stop(chore: Chore) -> Iterator[Event]:
    if chore.phase in (Phase.WAITING, Phase.RUNNING):
        yield ChoreStopRequested()
