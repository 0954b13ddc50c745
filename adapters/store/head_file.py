"""Keeps the log's last position in a file beside it, to detect a log that was emptied or cut short."""

import os
from contextlib import suppress
from pathlib import Path

from adapters.app.ports.store import EventsLost


def _path(log: Path) -> Path:
    return log.with_name(f"{log.name}-head")


def note(log: Path, position: int) -> None:
    """Writes the position to the file.

    This happens after the commit, so after a power cut the file can lag the log but never be ahead of it.
    """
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
