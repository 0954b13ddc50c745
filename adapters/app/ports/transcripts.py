"""The interface to the session files that the engines keep on their own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from adapters.app.config.schema import Config
from domain.engine import EngineEvent

Warn = Callable[[str], None]


class TranscriptRow(NamedTuple):
    """One line or message of a session file."""

    place: int  # the read position after this row
    memo: str
    at: float
    written: float  # its time as written; `at` differs if that is impossible
    events: Sequence[EngineEvent]  # a prompt comes as a `TurnQueued`, and the end of its answer as a `TurnFinished`


@dataclass(frozen=True)
class Transcript:
    engine: str
    native: str
    folder: str
    source: str
    end: int  # the read position of its current end
    read: Callable[[int, str], Iterator[TranscriptRow]]  # takes a read position and the memo that was saved with it
    parent: str | None = None  # the engine's id of the session that it was forked from
    subagent: bool = False


Finder = Callable[[Path | None, Config, Warn], list[Transcript]]
