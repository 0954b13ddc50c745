"""A note beside the log of how far it has come, by which a log that was emptied or cut short is known."""

import os
from contextlib import suppress
from pathlib import Path

from adapters.app.ports.store import EventsLost


def _path(log: Path) -> Path:
    return log.with_name(f"{log.name}-head")


def note(log: Path, position: int) -> None:
    """It is written after the commit and never synced, so a power cut can only leave it behind the log."""
    with suppress(OSError):
        file = os.open(_path(log), os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.write(file, b"%20d\n" % position)
        finally:
            os.close(file)


def noted(log: Path) -> int:
    with suppress(OSError, ValueError):
        return int(_path(log).read_bytes())
    return 0


def check(log: Path, had: int, has: int) -> None:
    if has < had:
        raise EventsLost(
            f"The log is broken at position {has + 1}. {log} has lost events: it had {had:,}, and has {has:,}. "
            f"Move {log}* away and run `tapeline restore BACKUP`. Or delete {_path(log)} to go on with what is left."
        )
