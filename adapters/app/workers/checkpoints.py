"""Takes a session's pending checkpoints, and carries out an undo or a redo."""

import os
from asyncio import to_thread
from collections.abc import Iterator

from adapters.app.core.app import App
from adapters.app.ports.store import is_storage_fault
from adapters.app.queries.checkpoints import changed_on_disk
from adapters.app.queries.history import history
from domain.checkpoint import CheckpointTaken, RewindFailed, RewindPrepared, RewindRequested, Rewound
from domain.event import Event
from domain.session import Session, lifecycle
from domain.session.state import ContextDropped
from domain.values import Refused


async def perform(app: App, session: Session) -> None:
    if session.checkpoints.pending:
        await app.do(lifecycle.record_checkpoint, session, await _taken(app, session))
    elif request := session.checkpoints.rewind:
        try:
            outcome = await _rewound(app, session, request)
        except (Refused, OSError) as error:
            outcome = [RewindFailed(reason=str(error))]

        def record(now: Session) -> Iterator[Event]:
            if now.checkpoints == session.checkpoints:
                yield from (event.replace(cause=request.ref) for event in outcome)

        await app.do(record, session)


async def _taken(app: App, session: Session) -> CheckpointTaken:
    turn, moment, cause = session.checkpoints.pending[0]
    opening = next((each for each in session.checkpoints.opening if each.turn == turn), None)
    folder = opening.folder if opening else session.folder
    taken = CheckpointTaken(turn=turn, moment=moment, folder=folder, cause=opening.ref if opening else cause)
    if session.forgotten or (opening and not opening.commit):
        return taken
    try:
        commit = await to_thread(app.git().checkpoint, folder, session.id)
        changed = (
            await to_thread(app.git().changed, folder, opening.commit, commit) if opening and opening.commit else []
        )
    except (Refused, OSError) as error:
        if is_storage_fault(error):
            raise  # the tool call waits for disk space, since it could not be undone otherwise
        return taken.replace(problem=str(error))
    return taken.replace(commit=commit, changed=tuple(changed))


async def _rewound(app: App, session: Session, request: RewindRequested) -> list[Event]:
    past, prepared = history(app, session.id), session.checkpoints.prepared
    exchange = next(each for each in (*past.exchanges, *past.undone) if each.turn == request.turn)
    target, skipped = exchange.before if request.direction == "undo" else exchange.after, []
    if exchange.changed and target and os.path.isdir(exchange.folder):
        paths = await changed_on_disk(app, exchange)
        if not prepared:
            saved = await to_thread(app.git().checkpoint, exchange.folder, session.id, paths)
            return [RewindPrepared(saved=saved)]
        try:
            skipped = await to_thread(app.git().restore, exchange.folder, target, paths)
        except (Refused, OSError):  # what was already written goes back, so that files and conversation agree
            await to_thread(app.git().restore, exchange.folder, prepared.saved or target, paths)
            raise
    done = Rewound(
        turn=request.turn,
        direction=request.direction,
        saved=prepared.saved if prepared else None,
        skipped=tuple(skipped),
    )
    return [done, ContextDropped(reason="A turn was undone or redone.")]
