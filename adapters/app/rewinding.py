"""The driver's work on checkpoints: taking those that are owed, and carrying out an undo or a redo."""

import os
from asyncio import to_thread
from collections.abc import Iterator, Sequence

from adapters.app import gate
from adapters.app.app import App
from adapters.app.change import Change
from adapters.app.history import history
from adapters.app.ports import is_storage_fault
from adapters.app.secrets import MASK
from adapters.app.signal import first
from domain.approval import ApprovalDecided
from domain.checkpoint import CheckpointTaken, RewindFailed, RewindPrepared, RewindRequested, Rewound
from domain.event import Event, State
from domain.session import Session, managing
from domain.session.history import Exchange
from domain.session.state import ContextDropped
from domain.values import Refused


def guard_first_change(change: Change, event: Event, before: State) -> None:
    if isinstance(event, ApprovalDecided) and isinstance(before, Session) and event.allowed:
        asked = before.approval(event.approval)
        unguarded = event.turn not in before.checkpoints.guarded
        if asked and not asked.terminal and unguarded and gate.may_change(change.app, before, asked.action):
            change.do(managing.guard, before, event.turn)


async def settled(app: App, key: str) -> Session:
    """An answer does not wait for its turn's last checkpoint, so whoever needs that one has to."""
    while True:
        news = app.news
        session = app.load(Session, key)
        if session.running or not session.checkpoints.owing:
            return session
        await first(news)


async def pay(app: App, session: Session) -> None:
    if session.checkpoints.owed:
        await app.do(managing.record_checkpoint, session, await _taken(app, session))
    elif request := session.checkpoints.rewind:
        try:
            outcome = await _rewound(app, session, request)
        except (Refused, OSError) as error:
            outcome = [RewindFailed(reason=str(error))]

        def record(now: Session) -> Iterator[Event]:
            if now.checkpoints == session.checkpoints:
                yield from (event.but(cause=request.ref) for event in outcome)

        await app.do(record, session)


async def _taken(app: App, session: Session) -> CheckpointTaken:
    turn, moment, cause = session.checkpoints.owed[0]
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
            raise  # the tool waits for room, since nothing could undo it without this
        return taken.but(problem=str(error))
    return taken.but(commit=commit, changed=tuple(changed))


async def changed_on_disk(app: App, exchange: Exchange) -> Sequence[str]:
    """The log masks a secret in a file's name too, and mends what is not UTF-8. The checkpoints have the real names."""
    if not (exchange.before and exchange.after and any(MASK in each or "\ufffd" in each for each in exchange.changed)):
        return exchange.changed
    logged, real = set(exchange.changed), app.git().changed
    found = await to_thread(real, exchange.folder, exchange.before, exchange.after)
    return [each for each in found if each in logged or app.secrets.mask(each) in logged]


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
    return [done, ContextDropped(reason="A turn was taken back or brought back.")]
