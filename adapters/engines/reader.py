"""What the readers of the engines' own records share."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from adapters.app.audit.importing import Piece
from adapters.engines import shapes
from adapters.engines.wire import Json
from domain.action import Action
from domain.engine import Heard, ToolCalled
from domain.turn import Outcome, Prompt, TurnFinished, TurnQueued

DAMAGE = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


def piece(place: int, memo: str, written: float, events: Iterable[Heard]) -> Piece:
    """A time that cannot be is not stored: the views could not give it a day, and a driver would wait for it."""
    now = time.time()
    at = written if 0 < written <= now else now
    return Piece(place, memo, at, written, [each if 0 <= each.at <= now else each.but(at=at) for each in events])


def end(outcome: Outcome = "completed", error: str = "") -> TurnFinished:
    return TurnFinished(turn="", outcome=outcome, error=error)


def prompt(text: str) -> TurnQueued:
    return TurnQueued(turn="", prompt=Prompt(text=text))


def text_in(content: str | list[Json] | None) -> str:
    return content if isinstance(content, str) else shapes.text_of(content or [])


def written(blocks: list[Json], action_of: Callable[[str, Json], Action]) -> Iterator[Heard]:
    for block in blocks:
        if words := shapes.words_in(block):
            yield words
        match block:
            case {"type": "tool_use", "id": call, "name": tool, "input": given} | {
                "type": "toolCall",
                "id": call,
                "name": tool,
                "arguments": given,
            }:
                yield ToolCalled(call=call, action=action_of(tool, given), input=shapes.compact(given))


class Opening(NamedTuple):
    native: str
    folder: str
    parent: str | None = None
    subagent: bool = False


class Reader:
    """For a record in JSON Lines. It turns one row into events, and keeps a memo between rows."""

    def __init__(self, memo: str) -> None:
        self.memo = memo

    @staticmethod
    def opening(row: Json) -> Opening | None:
        """If the row says which session of this engine the file holds."""
        raise NotImplementedError

    def hear(self, row: Json) -> Iterator[Heard]:
        raise NotImplementedError
