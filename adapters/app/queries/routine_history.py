"""Reads the history of a job or a watch from the log."""

from dataclasses import dataclass

from adapters.app.core import zone
from adapters.app.core.app import App
from adapters.app.ports.store import Store
from domain.difference import difference
from domain.event import stream_of
from domain.routine import Routine, RunFinished, RunMissed, SnapshotTaken, WatchChecked
from projections import routines


@dataclass(frozen=True)
class RunEntry:
    position: int
    at: float
    what: str
    session: str | None = None
    snapshot: str = ""
    difference: str = ""  # from the snapshot before


def history_of(store: Store, routine: str, limit: int) -> list[RunEntry]:
    """Lists a routine's runs and snapshots, the latest first."""
    positions, entries = routines.history(store.views.current(), routine, -1), []
    events = (event for position in positions for event in store.log.read(position - 1, position))
    later: SnapshotTaken | None = None  # kept until the snapshot before it is read

    def describe(snapshot: SnapshotTaken, earlier: str | None) -> RunEntry:
        what, changes = ("baseline", "") if earlier is None else ("changed", difference(earlier, snapshot.text))
        return RunEntry(snapshot.position, snapshot.at, what, snapshot=snapshot.text, difference=changes)

    for number, event in enumerate(events):
        if isinstance(event, SnapshotTaken):
            entries += [describe(later, event.text)] if later else []
            later = event if number < limit else None
        if number >= limit and not later:
            break
        match event if number < limit else None:
            case RunFinished(outcome=outcome, error=error):
                entries.append(RunEntry(event.position, event.at, f"{outcome} {error}".strip(), event.session))
            case RunMissed(count=count):
                entries.append(RunEntry(event.position, event.at, f"missed {count}"))
            case WatchChecked(error=error):
                entries.append(RunEntry(event.position, event.at, f"failed: {error}"))
    entries += [describe(later, None)] if later else []
    return sorted(entries, key=lambda each: -each.position)


def summary(each: routines.RoutineRow) -> str:
    last = f"{each.outcome} on {zone.shown(each.outcome_at)}" if each.outcome_at else "not run yet"
    following = f"next {zone.shown(each.due)}" if each.due else "over" if each.enabled else "disabled"
    return f"{each.name} ({each.id}) · {each.schedule} · {last} · {following}"


def changes_of(app: App, watch: Routine, upto: int) -> str:
    return difference(*(snapshot_text(app, watch.id, version) for version in (watch.judged, upto)))


def snapshot_text(app: App, key: str, version: int) -> str:
    event = next(app.journal.log.stream(stream_of(Routine, key), version - 1))
    return event.text if isinstance(event, SnapshotTaken) else ""
