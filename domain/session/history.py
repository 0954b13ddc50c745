"""Rebuilds a session's conversation from its events, and keeps undone turns apart."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from domain.checkpoint import CheckpointTaken, Rewound
from domain.engine import TextWritten, ToolCalled, ToolFinished
from domain.event import Event
from domain.text import clipped
from domain.turn import (
    Outcome,
    Prompt,
    TurnFinished,
    TurnJoined,
    TurnQueued,
    TurnReworded,
    TurnStarted,
    TurnVolunteered,
)

STEP = 4_000  # characters of a tool's input or output that are passed to another engine
OUTLINE = (TurnQueued, TurnReworded, TurnStarted, TurnVolunteered, TurnJoined, TurnFinished, CheckpointTaken, Rewound)
STEPS = (TextWritten, ToolCalled, ToolFinished)


@dataclass
class Exchange:
    turn: str
    session: str | None
    prompt: Prompt
    began: float
    ended: float = 0
    steps: list[str] = field(default_factory=list)
    answer: str = ""
    outcome: Outcome | None = None
    folder: str = ""
    before: str | None = None  # the checkpoint that undo restores
    after: str | None = None  # the checkpoint that redo restores
    changed: tuple[str, ...] = ()
    problem: str = ""
    call_failed: bool = False  # set only if the events in `STEPS` were read
    joined: bool = False  # another prompt was steered into it
    version: int = 0  # of its session's stream when it began
    position: int = 0  # in the log, when it began
    undone_position: int = 0

    @property
    def is_summary(self) -> bool:
        """Whether this turn's answer is a summary that replaces the conversation before it."""
        summarized = self.prompt.is_summarized_by(self.answer, call_failed=self.call_failed)
        return summarized and self.outcome == "completed" and not self.joined


@dataclass
class History:
    exchanges: list[Exchange]
    undone: list[Exchange]


def recall(events: Iterable[Event], inherited: Iterable[Exchange] = ()) -> History:
    history, prompts = History(list(inherited), []), dict[str, Prompt]()
    known: dict[str | None, Exchange] = {}
    for event in events:
        match event:
            case TurnQueued() | TurnReworded():
                prompts[event.turn] = event.prompt
            case TurnStarted() | TurnVolunteered() if event.turn not in known:
                prompt = prompts.get(event.turn, Prompt())
                known[event.turn] = Exchange(
                    event.turn, event.session, prompt, event.at, version=event.version, position=event.position
                )
                history.exchanges.append(known[event.turn])
            case TurnJoined() if history.exchanges:
                history.exchanges[-1].joined = True
                history.exchanges[-1].steps.append(f"The person added: {prompts[event.turn].text}")
            case Rewound(direction="undo"):
                history.exchanges.remove(exchange := known[event.turn])
                history.undone.append(exchange)
                exchange.after, exchange.undone_position = event.saved or exchange.after, event.position
            case Rewound():
                history.undone.remove(exchange := known[event.turn])
                history.exchanges.append(exchange)
                exchange.before = event.saved or exchange.before
            case _ if found := known.get(getattr(event, "turn", None)):
                _add(found, event)
    return history


def _add(exchange: Exchange, event: Event) -> None:
    match event:
        case TextWritten(parent=None):
            exchange.steps.append(f"You wrote: {event.text}")
        case ToolCalled(parent=None):
            exchange.steps.append(f"You called {event.action.tool}: {clipped(event.input, STEP)}")
        case ToolFinished():
            exchange.call_failed |= event.failed
            exchange.steps.append(f"{'It failed' if event.failed else 'Result'}: {clipped(event.output, STEP)}")
        case TurnFinished():
            exchange.answer, exchange.outcome, exchange.ended = event.answer, event.outcome, event.at
            if exchange.steps[-1:] == [f"You wrote: {event.answer}"]:
                exchange.steps.pop()
        case CheckpointTaken(moment="before"):
            exchange.folder, exchange.before, exchange.problem = event.folder, event.commit, event.problem
        case CheckpointTaken():
            exchange.after, exchange.changed = event.commit, event.changed
            exchange.problem = exchange.problem or event.problem
