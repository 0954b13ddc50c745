"""Finds the tool calls and prompts that changed a file."""

import posixpath
from typing import NamedTuple

from adapters.app.ports.store import Store
from adapters.app.queries import timeline
from adapters.app.queries.causes import causes
from adapters.app.queries.timeline import Entry
from domain.checkpoint import CheckpointTaken
from domain.engine import ToolCalled
from domain.event import Event
from domain.place import parts, placed
from domain.turn import TurnQueued, TurnReworded
from projections import changes, sessions

NEAR = 2_000  # how many events after a call are searched for its result


class Blamed(NamedTuple):
    session: sessions.SessionRow
    prompt: TurnQueued | TurnReworded | None
    call: Entry


def blame(store: Store, path: str, limit: int) -> list[Blamed]:
    """Lists the calls that changed a file, the latest first. Rejected and failed calls are left out."""
    db, skip = store.views.current(), 0
    found: list[Blamed] = []
    while len(found) < limit and (positions := changes.of_file(db, path, limit - len(found), skip)):
        skip += len(positions)
        for position in positions:
            called, *earlier = causes(store.log, position)
            session = sessions.find(db, called.session or "")
            if isinstance(called, CheckpointTaken):
                call = _culprit(store, session, called, earlier, path)
            else:
                call = _call(store, session, called)
            if call and (isinstance(called, CheckpointTaken) or not undone(call)):
                prompt = next((each for each in earlier if isinstance(each, TurnQueued | TurnReworded)), None)
                found.append(Blamed(session, prompt, call))
    return found


def _culprit(
    store: Store, session: sessions.SessionRow, found: CheckpointTaken, earlier: list[Event], path: str
) -> Entry | None:
    """Guesses which call made a change that a checkpoint found.

    That is the turn's command that names the file, or else the first that could change it. Returns None if an edit
    explains the change.
    """
    first = next((each for each in earlier if isinstance(each, ToolCalled)), earlier[-1])
    entries = timeline.read(store, session, first.version - 1, found.version).entries
    calls = [each for each in entries if each.decided and each.decided.allowed]
    edits = [each for each in calls if each.action.kind == "edit" and not undone(each)]
    if any(path in changes.paths_of(each.action, placed(parts(path)[0], found.folder)) for each in edits):
        return None
    commands = [each for each in calls if each.action.kind in ("shell", "mcp", "other")] or calls
    return max(commands, key=lambda each: posixpath.basename(path) in each.action.subject, default=None)


def undone(call: Entry) -> bool:
    return call.waiting or bool((call.decided and not call.decided.allowed) or (call.finished and call.finished.failed))


def _call(store: Store, session: sessions.SessionRow, called: Event) -> Entry:
    seen = timeline.Timeline(session)
    call = seen.take(called)
    for event in store.log.stream(called.stream, called.version, called.version + NEAR):
        seen.take(event)
        if call[0].finished:
            break
    return call[0]
