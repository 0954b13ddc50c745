"""Tracks the checkpoints taken before and after each turn that may change files, and undo and redo ("rewinds")."""

from dataclasses import dataclass, replace
from typing import Literal

from domain.event import Body, Event
from domain.turn import TurnFinished

Direction = Literal["undo", "redo"]


class CheckpointWanted(Event, name="checkpoint.wanted"):
    """A turn's first change was allowed. It waits for the checkpoint."""

    turn: str


class CheckpointTaken(Event, name="checkpoint.taken"):
    turn: str
    moment: Literal["before", "after"]
    folder: str
    commit: str | None = None  # in Tapeline's own git store
    problem: Body[str] = ""  # why no commit could be made
    changed: Body[tuple[str, ...]] = ()  # paths changed during the turn, relative to the folder


class RewindRequested(Event, name="rewind.requested"):
    turn: str
    direction: Direction
    chat: str | None = None


class RewindPrepared(Event, name="rewind.prepared"):
    """The files that an undo or redo will overwrite are saved, so it is safe to retry."""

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
    guarded: tuple[str, ...] = ()  # unfinished turns that asked for a checkpoint
    pending: tuple[tuple[str, Literal["before", "after"], str], ...] = ()  # still to take: turn, moment, cause
    opening: tuple[CheckpointTaken, ...] = ()  # "before" checkpoints that have no "after" yet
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
