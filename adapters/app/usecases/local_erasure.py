"""Removes erased text from this machine's own files, whichever machine erased it."""

import fcntl
from collections.abc import Callable
from pathlib import Path

from adapters.app.ports.git import Git
from adapters.app.ports.store import Store
from domain.event import stream_of
from domain.maintenance import LOG, BodiesErased, Maintenance

STREAM = stream_of(Maintenance, LOG)


def wipe(store: Store, home: Path, git: Callable[[], Git], progress: Callable[[int], None] = lambda at: None) -> None:
    """Scrubs the log file, the views and the checkpoints after new erasures.

    The file `wiped` names the last one done. If it is lost, the work is only repeated.
    """
    if not store.log.version(STREAM):
        return
    with (home / "wiped").open("a+") as note:
        fcntl.flock(note, fcntl.LOCK_EX)
        note.seek(0)
        erasures, done = list(store.log.stream(STREAM, kinds=(BodiesErased,))), note.read()
        marks = [f"{each.position} {each.at}" for each in erasures]
        if pending := erasures[marks.index(done) + 1 :] if done in marks else erasures:
            store.log.scrub()
            store.views.rebuild(progress)
            for session in {each.session for each in pending if each.session}:
                git().forget(session)
            note.truncate(0)
            note.write(marks[-1])
