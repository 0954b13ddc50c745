"""Backs up and restores the log. A copy gets its final name only once it is complete and verified."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from adapters.app.core import zone
from adapters.app.core.raw_writer import RawEventWriter
from adapters.app.ports.git import Git
from adapters.app.ports.store import Head, Log, Store
from adapters.app.queries import formatting, secret_files
from adapters.app.system.home import service_lock
from adapters.app.system.masking import Secrets
from adapters.app.usecases import backup_checkpoints
from domain import delivery, operation, routine
from domain.checkpoint import CheckpointTaken
from domain.delivery import Delivery, DeliveryFailed
from domain.event import Event
from domain.maintenance import LOG, BodiesErased, LogRestored, Maintenance
from domain.operation import Operation, OperationFinished
from domain.policy.names import is_secret
from domain.routine import Routine
from domain.session import Session, lifecycle, turns
from domain.update import Update, UpdateHandled
from domain.values import Refused
from projections import inbox, operations, outbox, routines, sessions

ACTOR = "restore"
REASON = "The log was restored from a backup."
Opener = Callable[[Path], Store]


def _copied(log: Log, folder: Path, store_in: Opener) -> Head:
    log.copy_to(folder / "log.db")
    with closing(store_in(folder)) as copy:
        result = copy.log.verify(lambda position: None)
    if result.bad_position:
        raise Refused(f"{formatting.verified(result)} Nothing was written.")
    return result.head


def _place(folder: Path, target: Path) -> None:
    with (folder / "log.db").open("rb") as file:
        os.fsync(file.fileno())
    (folder / "log.db").rename(target)


def _is_secret(home: Path, folder: str, path: str) -> bool:
    return is_secret(os.path.join(folder, path), str(home))


def _erase_secret_files(folder: Path, store_in: Opener, head: Head, secrets: Secrets) -> None:
    """Erases secret files from the copy of the log in `folder`. An event lists them, so the copy still verifies."""
    with closing(store_in(folder)) as copy:
        if positions := secret_files.positions(copy.log, head.position, secrets):
            writer = RawEventWriter(copy.log, Maintenance, LOG, "backup")
            writer.add([BodiesErased(positions=tuple(positions))])
            copy.log.append(writer.events, secrets)
            copy.log.scrub()


def backup(log: Log, home: Path, target: Path, store_in: Opener, git: Git, secrets: Secrets) -> Head:
    if target.exists() or not target.parent.is_dir():
        raise Refused(f"{target} exists already, or its folder does not. Name a new file in a folder that exists.")
    with TemporaryDirectory(prefix=".tapeline-", dir=target.parent) as folder:
        head = _copied(log, Path(folder), store_in)
        _erase_secret_files(Path(folder), store_in, head, secrets)
        # After the log was copied, so that every checkpoint that the copy names is there.
        taken = log.read(0, head.position, [CheckpointTaken])
        for worked_in in {each.folder for each in taken if isinstance(each, CheckpointTaken)}:
            git.copy(
                worked_in, Path(folder, backup_checkpoints.FOLDER), partial(_is_secret, home, worked_in), secrets.any_in
            )
        backup_checkpoints.pack(Path(folder), Path(folder, "log.db"))
        _place(Path(folder), target)
    return head


def restore(source: Log, home: Path, store_in: Opener) -> Head:
    with service_lock(home), TemporaryDirectory(prefix="restoring-", dir=home) as folder:
        if (home / "log.db").exists():
            with closing(store_in(home)) as present:
                if any(present.log.read(0, 1)) or present.log.head().position:
                    raise Refused(f"{home} already has a log. Move log.db* away, or set another TAPELINE_HOME.")
        head = _copied(source, Path(folder), store_in)
        backup_checkpoints.unpack(Path(folder, "log.db"), Path(folder))
        with closing(store_in(Path(folder))) as store:
            store.log.append(list(_cancel_pending(store, head)), Secrets())
        if (checkpoints := Path(folder, backup_checkpoints.FOLDER)).exists():
            shutil.copytree(
                checkpoints, home / backup_checkpoints.FOLDER, copy_function=shutil.move, dirs_exist_ok=True
            )
        for leftover in (*home.glob("log.db-*"), *home.glob("views.db*")):
            leftover.unlink()
        _place(Path(folder), home / "log.db")
        Path(folder, "views.db").rename(home / "views.db")  # or the next command would make them again
    return head


def _cancel_pending(store: Store, head: Head) -> Iterator[Event]:
    """Yields the events that cancel all of the backup's pending work, which may have been done since it was made."""
    log, db = store.log, store.views.current()
    maintenance = RawEventWriter(log, Maintenance, LOG, ACTOR)
    maintenance.add([LogRestored(head=str(head))])
    yield from maintenance.events
    for key in set(sessions.pending(db)):
        session = RawEventWriter(log, Session, key, ACTOR)
        session.add(turns.end_engine(session.state, session.state.launch, REASON, keep_wakeups=False))
        session.add(turns.drop_queue(session.state))
        session.add(lifecycle.abandon_pending(session.state, REASON))
        yield from session.events
    for key in operations.open_operations(db):
        deferred = RawEventWriter(log, Operation, key, ACTOR)
        deferred.add([*operation.stop(deferred.state), OperationFinished(failed=True, output=REASON)])
        yield from deferred.events
    for each in routines.listed(db):
        planned = RawEventWriter(log, Routine, each.id, ACTOR)
        planned.add(routine.abandon_pending(planned.state, REASON, time.time(), zone.current(log)))
        yield from planned.events
    for key in outbox.pending(db):
        pending = RawEventWriter(log, Delivery, key, ACTOR)
        pending.add(list(delivery.give_up(pending.state)) or [DeliveryFailed(reason=REASON)])
        yield from pending.events
    for key in [key for chat in inbox.chats(db) for key in inbox.waiting(db, chat)]:
        update = RawEventWriter(log, Update, key, ACTOR)
        update.add([UpdateHandled()])
        yield from update.events
