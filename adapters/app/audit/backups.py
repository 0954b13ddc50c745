"""Copies of the log. Each gets its name only once it is whole and verified."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from adapters.app import zone
from adapters.app.audit import stowage, wording
from adapters.app.audit.scribe import Scribe
from adapters.app.git_port import Git
from adapters.app.home import service_lock
from adapters.app.ports import Head, Log, Store
from adapters.app.secrets import Secrets
from domain import chore, delivery, routine
from domain.checkpoint import CheckpointTaken
from domain.chore import Chore, ChoreFinished
from domain.delivery import Delivery, DeliveryFailed
from domain.event import Event
from domain.keeping import LOG, Keeping, LogRestored
from domain.policy.names import is_secret
from domain.routine import Routine
from domain.session import Session, managing, turns
from domain.update import Update, UpdateHandled
from domain.values import Refused
from projections import chores, inbox, outbox, routines, sessions

ACTOR = "restore"
REASON = "The log was restored from a backup."
Opener = Callable[[Path], Store]


def _copied(log: Log, folder: Path, store_in: Opener) -> Head:
    log.copy_to(folder / "log.db")
    with closing(store_in(folder)) as copy:
        result = copy.log.verify(lambda position: None)
    if result.bad_position:
        raise Refused(f"{wording.verified(result)} Nothing was written.")
    return result.head


def _place(folder: Path, target: Path) -> None:
    with (folder / "log.db").open("rb") as file:
        os.fsync(file.fileno())
    (folder / "log.db").rename(target)


def _is_secret(home: Path, folder: str, path: str) -> bool:
    return is_secret(os.path.join(folder, path), str(home))


def backup(log: Log, home: Path, target: Path, store_in: Opener, git: Git, secrets: Secrets) -> Head:
    if target.exists() or not target.parent.is_dir():
        raise Refused(f"{target} exists already, or its folder does not. Name a new file in a folder that exists.")
    with TemporaryDirectory(prefix=".tapeline-", dir=target.parent) as folder:
        head = _copied(log, Path(folder), store_in)
        # After the log was copied, so that every checkpoint that the copy names is there.
        taken = log.read(0, head.position, [CheckpointTaken])
        for worked_in in {each.folder for each in taken if isinstance(each, CheckpointTaken)}:
            git.copy(worked_in, Path(folder, stowage.FOLDER), partial(_is_secret, home, worked_in), secrets.any_in)
        stowage.stow(Path(folder), Path(folder, "log.db"))
        _place(Path(folder), target)
    return head


def restore(source: Log, home: Path, store_in: Opener) -> Head:
    with service_lock(home), TemporaryDirectory(prefix="restoring-", dir=home) as folder:
        if (home / "log.db").exists():
            with closing(store_in(home)) as present:
                if any(present.log.read(0, 1)) or present.log.head().position:
                    raise Refused(f"{home} already has a log. Move log.db* away, or set another TAPELINE_HOME.")
        head = _copied(source, Path(folder), store_in)
        stowage.unstow(Path(folder, "log.db"), Path(folder))
        with closing(store_in(Path(folder))) as store:
            store.log.append(list(_written_off(store, head)), Secrets())
        if (checkpoints := Path(folder, stowage.FOLDER)).exists():
            shutil.copytree(checkpoints, home / stowage.FOLDER, copy_function=shutil.move, dirs_exist_ok=True)
        for leftover in (*home.glob("log.db-*"), *home.glob("views.db*")):
            leftover.unlink()
        _place(Path(folder), home / "log.db")
        Path(folder, "views.db").rename(home / "views.db")  # or the next command would make them again
    return head


def _written_off(store: Store, head: Head) -> Iterator[Event]:
    """Whatever the backup still owes may have been done since it was made."""
    log, db = store.log, store.views.current()
    keeping = Scribe(log, Keeping, LOG, ACTOR)
    keeping.add([LogRestored(head=str(head))])
    yield from keeping.events
    for key in set(sessions.owed(db)):
        session = Scribe(log, Session, key, ACTOR)
        session.add(turns.end_engine(session.state, session.state.launch, REASON, keep_wakeups=False))
        for waiting in session.state.queue:
            session.add(turns.drop(session.state, waiting.id))
        session.add(managing.write_off(session.state, REASON))
        yield from session.events
    for key in chores.open_chores(db):
        errand = Scribe(log, Chore, key, ACTOR)
        errand.add([*chore.stop(errand.state), ChoreFinished(failed=True, output=REASON)])
        yield from errand.events
    for each in routines.listed(db):
        planned = Scribe(log, Routine, each.id, ACTOR)
        planned.add(routine.write_off(planned.state, REASON, time.time(), zone.current(log)))
        yield from planned.events
    for key in outbox.owed(db):
        owed = Scribe(log, Delivery, key, ACTOR)
        owed.add(list(delivery.give_up(owed.state)) or [DeliveryFailed(reason=REASON)])
        yield from owed.events
    for key in [key for chat in inbox.chats(db) for key in inbox.waiting(db, chat)]:
        update = Scribe(log, Update, key, ACTOR)
        update.add([UpdateHandled()])
        yield from update.events
