"""A turn: one prompt, and the engine's work on it."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, Literal

from domain.engine import EngineErrorKind, EngineEvent
from domain.event import Body, StateMachine
from domain.message import File
from domain.values import Value

Outcome = Literal["completed", "failed", "stopped", "interrupted"]
NO_SUMMARY = re.compile(  # nothing, a bare acknowledgement, or a short refusal or question
    r"\W*((done|ok|okay|sure|understood|will do)\W*)?"
    r"|(sorry|i.m (sorry|unable)|i (can.?t|cannot|won.t|will not)).{,300}"
    r"|.{,300}\?",
    re.IGNORECASE | re.DOTALL,
)
KEPT_NOTES = 12_000  # characters; the log has them all


class Loop(Value):
    task: str
    rounds: int
    round: int = 1


class Run(Value):
    """The extra details of a turn that is the run of a job or a watch."""

    heading: str
    seconds: float  # from its start; the turn is stopped then, and its cards wait until then
    hushed: bool = False  # the job's last run failed too, so the chat hears only of a success
    partial: bool = False  # a watch's agent got only a part of the difference


class Prompt(Value):
    text: str = ""
    files: tuple[File, ...] = ()
    loop: Loop | None = None
    run: Run | None = None
    summary: bool = False  # the answer will replace the conversation before it
    command: bool = False  # the text is one of the engine's own slash commands
    wakeup: str = ""  # the name of the agent's wake-up, if this prompt replaces one
    resumed: bool = False  # its text already says that it goes on with a turn that broke off

    def is_summarized_by(self, answer: str, *, call_failed: bool) -> bool:
        """Whether `answer` is the summary that this prompt asked for.

        After a failed or rejected tool call it is not, because the agent's last words are about that call.
        """
        return self.summary and not call_failed and not NO_SUMMARY.fullmatch(answer.strip())


class TurnEvent(EngineEvent):
    turn: str


class TurnQueued(TurnEvent, name="turn.queued"):
    SCHEMA = 2

    prompt: Body[Prompt] = Prompt()
    chat: str | None = None  # where the answer goes; none for a terminal
    not_before: float | None = None

    @classmethod
    def upcast(cls, fields: dict[str, Any], schema: int) -> dict[str, Any]:
        if (
            (prompt := fields.get("prompt", {}))
            .get("text", "")
            .startswith("Your last turn was cut off. Go on with it.")
        ):
            prompt["resumed"] = True
        return fields


class TurnReworded(TurnEvent, name="turn.reworded"):
    prompt: Body[Prompt] = Prompt()


class TurnDropped(TurnEvent, name="turn.dropped"):
    pass


class TurnSteered(TurnEvent, name="turn.steered"):
    """The prompt goes to the engine now, without waiting for the running turn."""


class TurnJoined(TurnEvent, name="turn.joined"):
    """The engine took a steered prompt into its running turn."""


class TurnStarted(TurnEvent, name="turn.started"):
    fresh: bool = False  # the engine has no session file, so it is sent the conversation from the log
    instructions: Body[str | None] = None  # the person's standing instructions, if they have changed
    terminal: bool = False  # the person's own terminal runs it


class TurnVolunteered(TurnEvent, name="turn.volunteered"):
    """The engine began by itself, as when a background task ends."""

    chat: str | None = None
    terminal: bool = False


class TurnPreviewed(TurnEvent, name="turn.previewed"):
    """A message in the chat shows the work in progress."""


class TurnRequeued(TurnEvent, name="turn.requeued"):
    """The engine provably did nothing with the prompt."""


class StopRequested(TurnEvent, name="turn.stop_requested"):
    pass


class TurnFinished(TurnEvent, name="turn.finished"):
    outcome: Outcome = "completed"
    answer: Body[str] = ""
    error: Body[str] = ""
    trouble: EngineErrorKind | None = None
    resets_at: float | None = None  # when a usage limit ends


class Phase(Enum):
    NEW = auto()
    QUEUED = auto()
    STEERING = auto()
    RUNNING = auto()
    STOPPING = auto()
    OVER = auto()


TRANSITIONS = StateMachine(
    "turn",
    {
        (Phase.NEW, TurnQueued): Phase.QUEUED,
        (Phase.NEW, TurnVolunteered): Phase.RUNNING,
        (Phase.QUEUED, TurnReworded): Phase.QUEUED,
        (Phase.QUEUED, TurnDropped): Phase.OVER,
        (Phase.QUEUED, TurnSteered): Phase.STEERING,
        (Phase.QUEUED, TurnStarted): Phase.RUNNING,
        (Phase.QUEUED, TurnFinished): Phase.OVER,  # its engine could not start
        (Phase.STEERING, TurnJoined): Phase.OVER,
        (Phase.STEERING, TurnStarted): Phase.RUNNING,  # it came too late to join
        (Phase.STEERING, TurnRequeued): Phase.QUEUED,
        (Phase.STEERING, TurnFinished): Phase.OVER,
        (Phase.RUNNING, TurnPreviewed): Phase.RUNNING,
        (Phase.RUNNING, TurnRequeued): Phase.QUEUED,
        (Phase.RUNNING, StopRequested): Phase.STOPPING,
        (Phase.RUNNING, TurnFinished): Phase.OVER,
        (Phase.STOPPING, TurnFinished): Phase.OVER,
    },
)


@dataclass(frozen=True)
class Turn:
    id: str
    phase: Phase = Phase.NEW
    prompt: Prompt | None = None  # none when the engine began by itself
    chat: str | None = None
    asker: str = ""
    not_before: float = 0
    since: float = 0  # when it entered its phase
    ref: str = ""  # the event that later ones name as their cause
    deadline: float = 0  # when the run of a job or watch is stopped
    fresh: bool = False
    instructions: str | None = None
    previewed: bool = False
    terminal: bool = False
    trusted: bool = False  # the person allowed everything for this turn
    said: str = ""  # the latest text, which is the answer unless more comes
    notes: str = ""  # the reasoning and the remarks before it
    asked: bool = False  # the agent sent an urgent message, and has no reply yet
    call_failed: bool = False
    troubles: tuple[EngineErrorKind, ...] = ()
    stalled_since: float | None = None  # the engine has only been retrying since then

    @property
    def active(self) -> bool:
        return self.phase in (Phase.RUNNING, Phase.STOPPING)

    @property
    def run(self) -> Run | None:
        return self.prompt.run if self.prompt else None

    def noting(self, text: str) -> "Turn":
        notes = f"{self.notes}\n\n{text}".strip()
        return replace(self, notes=notes if len(notes) <= KEPT_NOTES else "…" + notes[-KEPT_NOTES:])

    def evolve(self, event: TurnEvent) -> "Turn":
        phase = TRANSITIONS.step(self.phase, event)
        turn = self if phase is self.phase else replace(self, phase=phase, since=event.at)
        match event:
            case TurnQueued():
                queued = replace(turn, prompt=event.prompt, chat=event.chat, asker=event.actor)
                return replace(queued, not_before=event.not_before or 0, ref=event.ref)
            case TurnVolunteered():
                return replace(turn, chat=event.chat, ref=event.ref, terminal=event.terminal)
            case TurnReworded():
                return replace(turn, prompt=event.prompt, ref=event.ref)
            case TurnStarted():
                turn = replace(turn, deadline=event.at + self.run.seconds) if self.run else turn
                return replace(
                    turn, ref=event.ref, fresh=event.fresh, instructions=event.instructions, terminal=event.terminal
                )
            case TurnPreviewed():
                return replace(turn, previewed=True)
        return turn
