"""Finds engines that run in the person's terminals, and checks whether they have added to a session file."""

import os
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import psutil

from adapters.app.config.schema import Config
from adapters.app.system import processes
from adapters.engines.protocol import protocol_of

STAMP = re.compile(rb'"timestamp":"(\d{4}-[\d-]+T[\d:.]+Z)"')
TAIL = 1 << 16
SLACK_SECONDS = 0.05  # a file's time is coarser than a row's
REMEMBERED = 256
_found: dict[tuple[Path, str], list[Path]] = {}


class Program(NamedTuple):
    process: psutil.Process
    words: list[str]
    environment: dict[str, str]
    folder: Path
    began: float

    def path(self, variable: str, usual: str) -> Path:
        """Returns the folder that this variable names in the process's environment, or else `usual`."""
        named = self.environment.get(variable) or usual
        return (self.folder / re.sub("^~", lambda _: self.environment.get("HOME", "~"), named)).resolve()

    @property
    def is_running(self) -> bool:
        with suppress(psutil.Error):
            return self.process.is_running() and self.process.status() != psutil.STATUS_ZOMBIE
        return False

    def has_open(self, name: str) -> bool:
        with suppress(psutil.Error, OSError):
            return any(name in each.path for each in self.process.open_files())
        return False

    def shares_home(self, engine: str, config: Config) -> bool:
        return self.path(*protocol_of(engine).SESSION_FILES[:2]) == home(engine, config).resolve()


def home(engine: str, config: Config) -> Path:
    variable, usual, *_ = protocol_of(engine).SESSION_FILES
    return Path(config.of(engine).env.get(variable) or os.environ.get(variable) or usual).expanduser()


def session_files(engine: str, config: Config, native: str = "", folder: str = "") -> list[Path]:
    """Lists the engine's session files, or only those that may hold the session `native` in `folder`."""
    protocol, name = protocol_of(engine), native or "?*"
    moved = (file for each in protocol.other_folders(config, folder) for file in each.glob(f"*{name}.jsonl"))
    return list(dict.fromkeys((*home(engine, config).glob(protocol.SESSION_FILES.files.format(name)), *moved)))


def files_of(engine: str, config: Config, native: str, folder: str) -> list[Path]:
    """Returns the files that may hold one session. Every turn asks, so the result is cached."""
    if len(_found) > REMEMBERED:
        _found.clear()
    key = home(engine, config), native
    _found[key] = _found.get(key) or session_files(engine, config, native, folder)
    return _found[key]


def grown(engine: str, config: Config, native: str, folder: str, moment: float) -> bool:
    return any(_written_since(each, moment, native) for each in files_of(engine, config, native, folder))


def database(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True))


def _written_since(file: Path, moment: float, native: str) -> bool:
    """Whether the session has a row later than `moment`. Rows' own times count, as Claude Code writes them late."""

    def is_later(at: float, slack: float = 0) -> bool:
        return at > moment + slack or at <= time.time() < moment  # or the clock was set back in between

    if file.suffix == ".db":
        with suppress(sqlite3.Error), database(file) as db:
            query = "SELECT time_created FROM message WHERE session_id = ? ORDER BY rowid DESC LIMIT 1"
            return any(is_later(created / 1000) for (created,) in db.execute(query, (native,)))
        return False
    with suppress(OSError, ValueError), file.open("rb") as rows:
        if is_later((status := os.fstat(rows.fileno())).st_mtime):
            rows.seek(max(0, status.st_size - TAIL))
            stamps = STAMP.findall(rows.read())
            return not stamps or is_later(datetime.fromisoformat(stamps[-1].decode()).timestamp(), SLACK_SECONDS)
    return False


def foreign(engine: str) -> Iterator[Program]:
    """Yields the engine's processes that Tapeline did not start."""
    for pid in psutil.pids():
        with suppress(*processes.UNREADABLE):
            if re.split(r"[.-]", _name(pid).strip(".\n"))[0] == engine:
                process = psutil.Process(pid)
                if processes.MARK not in (environment := process.environ()) and process.cmdline():  # or it has ended
                    yield Program(process, process.cmdline(), environment, Path(process.cwd()), process.create_time())


def _name(pid: int) -> str:
    if not psutil.LINUX:
        process = psutil.Process(pid)  # on macOS, a Node program's own title is only in its arguments
        return os.path.basename(" ".join(process.cmdline()[:1])).strip() if (name := process.name()) == "node" else name
    file = os.open(f"/proc/{pid}/comm", os.O_RDONLY)  # several times quicker, and each turn waits for this
    try:
        return os.read(file, 64).decode(errors="replace")
    finally:
        os.close(file)
