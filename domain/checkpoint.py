"""Checkpoints of a session's folder, around each turn that may change it, and the rewinds that they allow."""

from dataclasses import dataclass, replace
from typing import Literal

from domain.event import Body, Event
from domain.turn import TurnFinished

Direction = Literal["undo", "redo"]


class CheckpointWanted(Event, name="checkpoint.wanted"):
    """A turn's first change was allowed. The engine is told so once the checkpoint is taken."""

    turn: str


class CheckpointTaken(Event, name="checkpoint.taken"):
    turn: str
    moment: Literal["before", "after"]
    folder: str
    commit: str | None = None  # in Tapeline's own git store
    problem: Body[str] = ""  # why there is none
    changed: Body[tuple[str, ...]] = ()  # since the one before the turn, relative to the folder


class RewindRequested(Event, name="rewind.requested"):
    turn: str
    direction: Direction
    chat: str | None = None


class RewindPrepared(Event, name="rewind.prepared"):
    """What is about to be overwritten is safe, so the files can be written as often as it takes."""

    saved: str | None = None


class Rewound(Event, name="rewind.finished"):
    turn: str
    direction: Direction
    saved: str | None = None
    skipped: Body[tuple[str, ...]] = ()


class RewindFailed(Event, name="rewind.failed"):
    reason: Body[str] = ""


@dataclass(frozen=True)
class Checkpoints:
    guarded: tuple[str, ...] = ()  # the turns that wanted one and are not over
    pending: tuple[tuple[str, Literal["before", "after"], str], ...] = ()  # the turn, the moment and the cause
    opening: tuple[CheckpointTaken, ...] = ()  # the first of each pair whose second is to come
    rewind: RewindRequested | None = None
    prepared: RewindPrepared | None = None

    @property
    def has_pending(self) -> bool:
        return bool(self.pending or self.rewind)

    def evolve(self, event: Event) -> "Checkpoints":
        match event:
            case CheckpointWanted():
                return replace(
                    self,
                    guarded=(*self.guarded, event.turn),
                    pending=(*self.pending, (event.turn, "before", event.ref)),
                )
            case TurnFinished() if event.turn in self.guarded:
                guarded = tuple(each for each in self.guarded if each != event.turn)
                return replace(self, guarded=guarded, pending=(*self.pending, (event.turn, "after", event.ref)))
            case CheckpointTaken():
                others = tuple(each for each in self.opening if each.turn != event.turn)
                return replace(
                    self, pending=self.pending[1:], opening=(*others, event) if event.moment == "before" else others
                )
            case RewindRequested():
                return replace(self, rewind=event)
            case RewindPrepared():
                return replace(self, prepared=event)
            case Rewound() | RewindFailed():
                return replace(self, rewind=None, prepared=None)
        return self
