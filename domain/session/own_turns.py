"""Recognises the turns in a session file that Tapeline itself ran, so that only a terminal's turns are imported."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from domain.engine import EngineIdentified
from domain.event import Event
from domain.transcript import IMPORTER
from domain.turn import TurnFinished, TurnQueued, TurnReworded, TurnStarted, TurnSteered, TurnVolunteered

SET_BACK_SECONDS = 5  # rows are not written strictly in the order of their times
ARRIVAL_SECONDS = 60  # the longest that a prompt takes to reach the session file of a starting engine
MATCHED = 30  # leading characters of a prompt that are compared


@dataclass
class Span:
    began: float
    ended: float = 0
    sent: list[tuple[float, str]] = field(default_factory=list)  # when each prompt went to the engine, and its start

    def holds(self, at: float) -> bool:
        return self.began - 0.002 <= at <= self.ended

    def sent_then(self, at: float, prompt: str) -> bool:
        return any(text in prompt and -0.002 <= at - sent <= ARRIVAL_SECONDS for sent, text in self.sent)


class OwnTurns:
    """The time spans of the turns that Tapeline ran in one session file.

    Rows are matched by time, since the file and the log share a clock. If it was set back, the prompt must match too.
    """

    KINDS = (TurnQueued, TurnReworded, TurnSteered, TurnStarted, TurnVolunteered, TurnFinished, EngineIdentified)

    def __init__(self, events: Iterable[Event], native: str) -> None:
        self._spans: list[Span] = []
        texts: dict[str, str] = {}
        span, ended, theirs, current, here = None, 0.0, None, False, False
        for event in events:
            match event:
                case TurnQueued() | TurnReworded():
                    texts[event.turn] = event.prompt.text.strip()[:MATCHED]
                case EngineIdentified():
                    current = event.native == native
                    here |= current  # a turn may move to another session file halfway
                case TurnStarted() | TurnVolunteered() if event.terminal or event.actor == IMPORTER:
                    theirs = event.turn
                case TurnStarted():
                    span, current = Span(event.at, sent=[(event.at, texts[event.turn])]), current and not event.fresh
                    here = current
                case TurnVolunteered():  # recorded only after the engine began it
                    span, here = Span(ended), current
                case TurnSteered() if span:
                    span.sent.append((event.at, texts[event.turn]))
                case TurnFinished() if span or event.turn != theirs:  # one may fail without starting
                    if here and span:
                        span.ended = event.at
                        self._spans.append(span)
                    span, ended = None, event.at

    def include(self, at: float, prompt: str | None, now: float, *, set_back: bool) -> bool:
        """Whether the row written at `at` belongs to a turn that Tapeline ran.

        `prompt` is its text, if it is a prompt.
        """

        def has_it(span: Span) -> bool:
            if prompt is None or not span.sent:
                return span.holds(at)
            if span.ended < span.began:
                return span.sent_then(at, prompt)
            doubted = set_back or span.ended > now + SET_BACK_SECONDS
            return span.holds(at) and (not doubted or any(text in prompt for _, text in span.sent))

        return any(map(has_it, self._spans))
