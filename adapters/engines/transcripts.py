"""Finds and reads the session files of all engines."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import IO

from adapters.app.config.schema import ENGINES, Config
from adapters.app.ports.transcripts import Transcript, TranscriptRow, Warn
from adapters.engines import terminals
from adapters.engines.launch import CHUNK, LONGEST_LINE
from adapters.engines.opencode import record as database
from adapters.engines.reader import DAMAGE, Reader, transcript_row
from domain.values import Refused

READERS: dict[str, type[Reader]] = {
    engine: reader
    for engine in ENGINES
    if (reader := getattr(import_module(f"adapters.engines.{engine}.record"), "SessionFileReader", None))
}
OPENING = 200  # a session file identifies itself within this many lines


def find(path: Path | None, config: Config, complain: Warn) -> list[Transcript]:
    if path is None:
        files = [file for engine in ENGINES for file in terminals.session_files(engine, config)]
    elif path.exists():
        files = [*path.rglob("*.jsonl"), *path.rglob("opencode*.db")] if path.is_dir() else [path]
    else:
        raise Refused(f"There is no {path}. Name a session's file or a folder of them, or nothing to import all.")
    if not (found := read(files, complain)) and path:
        raise Refused(f"{path} holds no session of Claude Code, Codex, OpenCode or Pi.")
    return found


def read(files: list[Path], complain: Warn, only: str = "") -> list[Transcript]:
    """Returns every session in these files, or just the one whose id is `only`."""
    found: list[Transcript] = []
    for file in sorted(files):
        try:
            found += database.sessions_in(file, complain, only) if file.suffix == ".db" else _identified(file, complain)
        except (OSError, sqlite3.Error) as error:
            complain(f"{file} cannot be read: {error}")
    return [each for each in found if only in ("", each.native)]


def _identified(file: Path, complain: Warn) -> list[Transcript]:
    with file.open("rb") as rows:
        for line, _ in islice(_lines(rows), OPENING):
            with suppress(*DAMAGE):
                row = json.loads(line)
                for engine, reader in READERS.items():
                    if found := reader.opening(row):
                        source, read = f"{found.native}/{file.name}", partial(_read, file, engine, complain)
                        return [Transcript(engine, *found[:2], source, file.stat().st_size, read, *found[2:])]
    return []


def _read(file: Path, engine: str, complain: Warn, place: int, memo: str) -> Iterator[TranscriptRow]:
    reader, at = READERS[engine](memo), file.stat().st_mtime
    with file.open("rb") as rows:
        rows.seek(place)
        for line, size in _lines(rows):
            try:
                row = json.loads(line) if line.strip() else {}
                at = datetime.fromisoformat(row["timestamp"]).timestamp() if "timestamp" in row else at
                events = list(reader.parse(row))
            except DAMAGE as error:
                if not line.endswith(b"\n"):
                    return  # it is still being written
                fault = f"over {LONGEST_LINE >> 20} MiB" if size > LONGEST_LINE else f"damaged ({type(error).__name__})"
                complain(f"{file}: the line at byte {place} is {fault}, and was left out.")
                events = []
            place += size
            yield transcript_row(place, reader.memo, at, events)


def _lines(rows: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Yields each line with its size. A line that is too long is replaced by a stub that fails to parse."""
    while line := rows.readline(LONGEST_LINE + 1):
        size = len(line)
        if size > LONGEST_LINE:
            while not line.endswith(b"\n") and (line := rows.readline(CHUNK)):
                size += len(line)
            line = b"{" + line[-1:]
        yield line, size
