"""Tracks jobs and watches, together called routines.

A job runs an agent when it is due, and a watch does so when its page has changed.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import tzinfo
from enum import Enum, auto
from itertools import chain, islice, takewhile
from typing import Literal, Self

from domain.engine import ModelSettings
from domain.event import Body, Event, State, StateMachine
from domain.policy import Mode
from domain.schedule import Schedule
from domain.turn import TurnFinished
from domain.values import Refused, Value

Kind = Literal["job", "watch"]
IRRELEVANT = "IRRELEVANT"  # what a watch's agent answers to a change that does not matter
GRACE_SECONDS = 300
REMEMBERED_RUNS = 100  # their due times are not run again if the clock is set back
SET_BACK_SECONDS = 5  # less may be the difference between two machines' clocks
MOST_COUNTED = 1_000  # missed runs are counted up to this number


class Definition(Value):
    kind: Kind
    name: str
    prompt: str  # for a watch, what to look for
    schedule: Schedule
    chat: str | None = None
    folder: str
    engine: str
    tuning: ModelSettings = ModelSettings()
    mode: Mode = "ask"
    url: str = ""
    private: bool = False  # the person typed an address that is not public


class RoutineDefined(Event, name="routine.defined"):
    definition: Body[Definition | None] = None


class RoutineToggled(Event, name="routine.toggled"):
    enabled: bool


class RoutineDeleted(Event, name="routine.deleted"):
    pass


class RoutineScheduled(Event, name="routine.scheduled"):
    """The next run is due then. All earlier due times have been handled."""

    due: float | None = None


class RunRequested(Event, name="run.requested"):
    pass


class RunStarted(Event, name="run.started"):
    due: float | None = None  # none for one that a person asked for
    snapshot: int | None = None  # for a watch, the version of the snapshot to analyse


class RunMissed(Event, name="run.missed"):
    due: float  # the first time that was missed
    count: int = 1
    overlapped: bool = False


class RunFinished(Event, name="run.finished"):
    outcome: Literal["completed", "failed", "stopped", "relevant", "irrelevant"]
    error: Body[str] = ""


class WatchChecked(Event, name="watch.checked"):
    error: str = ""
    etag: str = ""
    modified: str = ""


class SnapshotTaken(Event, name="watch.snapshot_taken"):
    digest: str
    text: Body[str] = ""


class Phase(Enum):
    RESTING = auto()
    RUNNING = auto()


TRANSITIONS = StateMachine(
    "run", {(Phase.RESTING, RunStarted): Phase.RUNNING, (Phase.RUNNING, RunFinished): Phase.RESTING}
)


@dataclass(frozen=True)
class Routine(State):
    KIND = "routine"

    definition: Definition | None = None  # none once it is deleted
    enabled: bool = True
    due: float | None = None
    scheduled_at: float = 0  # when `due` was calculated
    ran: tuple[float, ...] = ()  # the due times of the latest runs
    requested: bool = False
    phase: Phase = Phase.RESTING
    failing: bool = False
    overlapping: bool = False

    checked: WatchChecked | None = None  # the last check that succeeded
    unreachable: bool = False
    digest: str = ""
    snapshot: int = 0  # the stream version of the latest snapshot
    judged: int = 0  # the version of the last snapshot that was analysed
    judging: int = 0  # the version of the snapshot that is being analysed now

    @property
    def defined(self) -> Definition:
        if not self.definition:
            raise Refused("That was deleted.")
        return self.definition

    def times(self, after: float, zone: tzinfo) -> Iterator[float]:
        """Yields the due times after `after`, except those that have already run."""
        return (each for each in self.defined.schedule.times(after, zone) if each not in self.ran)

    def scheduled(self, after: float, zone: tzinfo) -> RoutineScheduled:
        return RoutineScheduled(due=next(self.times(after, zone), None))

    def was_set_back(self, now: float) -> bool:
        """Whether the clock was set back since `due` was calculated, so that an earlier run may be due."""
        return self.due is not None and self.scheduled_at > now + SET_BACK_SECONDS

    def evolve(self, event: Event) -> Self:
        match event:
            case RoutineDefined():
                return replace(self, definition=event.definition)
            case RoutineToggled():
                return replace(self, enabled=event.enabled)
            case RoutineDeleted():
                return replace(self, definition=None, due=None, requested=False)
            case RoutineScheduled():
                return replace(self, due=event.due, scheduled_at=event.at)
            case RunRequested():
                return replace(self, requested=True)
            case RunStarted():
                phase = TRANSITIONS.step(self.phase, event)
                started = replace(self, phase=phase, requested=False, overlapping=False, judging=event.snapshot or 0)
                return replace(started, ran=(*self.ran, event.due)[-REMEMBERED_RUNS:]) if event.due else started
            case RunMissed():
                return replace(self, requested=False, overlapping=self.overlapping or event.overlapped)
            case RunFinished():
                phase, judged = TRANSITIONS.step(self.phase, event), self.judging or self.judged
                return replace(self, phase=phase, failing=event.outcome == "failed", judged=judged)
            case WatchChecked():
                checked = self.checked if event.error else event
                return replace(self, requested=False, unreachable=bool(event.error), checked=checked)
            case SnapshotTaken():
                return replace(self, digest=event.digest, snapshot=event.version, judged=self.judged or event.version)
        return self


def define(routine: Routine, definition: Definition, now: float, zone: tzinfo) -> Iterator[Event]:
    if not definition.prompt.strip():
        raise Refused("Say what it should do, like this: Name: the prompt for the agent.")
    yield RoutineDefined(definition=definition)
    if routine.enabled and (not routine.definition or routine.definition.schedule != definition.schedule):
        yield RoutineScheduled(due=definition.schedule.next(now, zone))


def toggle(routine: Routine, enabled: bool, now: float, zone: tzinfo) -> Iterator[Event]:
    schedule = routine.defined.schedule
    if enabled != routine.enabled:
        yield RoutineToggled(enabled=enabled)
        yield RoutineScheduled(due=schedule.next(now, zone) if enabled else None)


def rezone(routine: Routine, now: float, zone: tzinfo) -> Iterator[Event]:
    if routine.due and routine.due > now and routine.defined.schedule.cron:
        yield routine.scheduled(now, zone)


def delete(routine: Routine) -> Iterator[Event]:
    if routine.defined:
        yield RoutineDeleted()


def request(routine: Routine) -> Iterator[Event]:
    if routine.defined.kind == "job" and routine.phase is Phase.RUNNING:
        raise Refused("It is running now, and runs of one job never overlap.")
    if not routine.requested:
        yield RunRequested()


def tick(job: Routine, now: float, zone: tzinfo) -> Iterator[Event]:
    """Starts a job that is due, records missed runs and schedules the next.

    Each due time is handled once, however the clock moves.
    """
    recent: list[float] = []
    if job.due is not None and job.due <= now:
        schedule, running = job.defined.schedule, job.phase is Phase.RUNNING
        late = job.due if schedule.once else max(job.due, now - GRACE_SECONDS)
        recent = list(takewhile(lambda each: each <= now, chain([job.due], job.times(max(job.due, late - 1), zone))))
        recent = [each for each in recent if each >= late]
        # Only the latest due time can still run, and only if no other run is under way.
        end = recent[-1] if recent and not running else now + 1e-3
        dues = takewhile(lambda each: each < end, chain([job.due], job.times(job.due, zone)))
        if missed := sum(1 for _ in islice(dues, MOST_COUNTED)):
            yield RunMissed(due=job.due, count=missed, overlapped=running)
        yield job.scheduled(now, zone)
    elif job.was_set_back(now):
        yield job.scheduled(now, zone)
    if job.phase is Phase.RESTING and (recent or job.requested):
        yield RunStarted(due=recent[-1] if recent else None)


def outcome_of(end: TurnFinished, deadline: float, now: float) -> RunFinished:
    """Derives a run's outcome from how its turn ended. A run that was stopped at its deadline has failed."""
    if end.outcome == "completed":
        return RunFinished(outcome="completed")
    if end.outcome == "stopped" and not 0 < deadline <= now:
        return RunFinished(outcome="stopped")
    return RunFinished(outcome="failed", error=end.error or "It passed its deadline.")


def is_irrelevant(answer: str) -> bool:
    return bool(re.match(rf"\W*{IRRELEVANT}\b", answer))


def check(
    watch: Routine, checked: WatchChecked, snapshot: SnapshotTaken | None, now: float, zone: tzinfo
) -> Iterator[Event]:
    if watch.definition:
        yield checked
        if snapshot and snapshot.digest != watch.digest:
            yield snapshot
        if (watch.due is not None and watch.due <= now) or watch.was_set_back(now):
            yield watch.scheduled(now, zone)


def analyse(watch: Routine, snapshot: int) -> Iterator[Event]:
    if watch.definition and watch.phase is Phase.RESTING and watch.judged < snapshot:
        yield RunStarted(snapshot=snapshot)


def abandon_pending(routine: Routine, reason: str, now: float, zone: tzinfo) -> Iterator[Event]:
    """Closes a routine's running and overdue work without doing it, since it may have been done already."""
    overdue = routine.due is not None and routine.due <= now
    if routine.phase is Phase.RUNNING:
        yield RunFinished(outcome="stopped", error=reason)
    if routine.requested or overdue:
        yield RunMissed(due=routine.due if routine.due and overdue else now)
    if overdue:
        yield routine.scheduled(now, zone)
