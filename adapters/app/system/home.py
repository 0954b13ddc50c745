"""Finds Tapeline's home, and holds the lock that allows only one service in it."""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from domain.values import Refused


def home_path() -> Path:
    return Path(os.environ.get("TAPELINE_HOME") or "~/.tapeline").expanduser().resolve()


def home() -> Path:
    path = home_path()
    path.mkdir(0o700, parents=True, exist_ok=True)
    if path.stat().st_mode & 0o077:
        path.chmod(0o700)
    return path


def identity(folder: Path) -> str:
    if not (path := folder / "machine.id").exists():
        write_durably(path, os.urandom(8).hex().encode())
    return path.read_text().strip()


def write_durably(path: Path, data: bytes) -> None:
    """Writes a private file atomically, so that a power cut leaves either the old content or the new."""
    draft = path.with_name(f"{path.name}.new")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _locked(folder: Path, how: int) -> IO[bytes] | None:
    file = (folder / "service.lock").open("ab")
    try:
        fcntl.flock(file, how | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def service_lock(folder: Path) -> IO[bytes]:
    for _ in range(5):
        if lock := _locked(folder, fcntl.LOCK_EX):
            with suppress(OSError):  # a full disk
                lock.truncate(0)
                os.write(lock.fileno(), str(os.getpid()).encode())
            return lock
        time.sleep(0.02)  # `service_runs` holds it for a moment
    raise Refused(f"A Tapeline service is already running on {folder}. Stop it first, or set another TAPELINE_HOME.")


def service_runs(folder: Path) -> bool:
    if lock := _locked(folder, fcntl.LOCK_SH):
        lock.close()
    return not lock


def service_pid(folder: Path) -> int | None:
    return int((folder / "service.lock").read_text() or 0) or None if service_runs(folder) else None
