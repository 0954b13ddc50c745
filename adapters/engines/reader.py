"""Holds the base class and the helpers for reading the engines' session files."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from adapters.app.ports.transcripts import TranscriptRow
from adapters.app.system.json_type import Json
from adapters.engines import translation
from domain.action import Action
from domain.engine import EngineEvent, ToolCalled
from domain.turn import Outcome, Prompt, TurnFinished, TurnQueued

DAMAGE = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


def transcript_row(place: int, memo: str, written: float, events: Iterable[EngineEvent]) -> TranscriptRow:
    """Builds a `TranscriptRow`, and replaces impossible times.

    The views could not give such a time a day, and a driver would wait for it.
    """
    now = time.time()
    at = written if 0 < written <= now else now
    return TranscriptRow(
        place, memo, at, written, [each if 0 <= each.at <= now else each.replace(at=at) for each in events]
    )


def end(outcome: Outcome = "completed", error: str = "") -> TurnFinished:
    return TurnFinished(turn="", outcome=outcome, error=error)


def prompt(text: str) -> TurnQueued:
    return TurnQueued(turn="", prompt=Prompt(text=text))


def text_in(content: str | list[Json] | None) -> str:
    return content if isinstance(content, str) else translation.text_of(content or [])


def written(blocks: list[Json], action_of: Callable[[str, Json], Action]) -> Iterator[EngineEvent]:
    for block in blocks:
        if words := translation.words_in(block):
            yield words
        match block:
            case {"type": "tool_use", "id": call, "name": tool, "input": given} | {
                "type": "toolCall",
                "id": call,
                "name": tool,
                "arguments": given,
            }:
                yield ToolCalled(call=call, action=action_of(tool, given), input=translation.compact(given))


class Opening(NamedTuple):
    native: str
    folder: str
    parent: str | None = None
    subagent: bool = False


class Reader:
    """Turns the rows of a JSON Lines session file into events. `memo` is the state that it keeps between rows."""

    def __init__(self, memo: str) -> None:
        self.memo = memo

    @staticmethod
    def opening(row: Json) -> Opening | None:
        """Returns which session the file holds, if this row is this engine's and says so."""
        raise NotImplementedError

    def parse(self, row: Json) -> Iterator[EngineEvent]:
        raise NotImplementedError
