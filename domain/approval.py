"""An approval: the engine asks, and a rule or a person answers."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal

from domain.action import Action
from domain.engine import EngineEvent
from domain.event import Body, StateMachine

Decision = Literal["rule", "once", "turn", "always", "answered", "rejected", "barred", "expired"]
REFUSALS = ("rejected", "barred", "expired")
Answers = tuple[tuple[str, ...], ...]  # for each question, the options that were chosen or the text that was typed


class ApprovalEvent(EngineEvent):
    approval: str = ""  # the launch and the engine's id of the request, since ids recur between launches


class ApprovalRequested(ApprovalEvent, name="approval.requested"):
    call: str = ""
    action: Body[Action] = Action()
    terminal: bool = False  # asked in the person's own terminal, where no rule of Tapeline's applies


class ApprovalShown(ApprovalEvent, name="approval.shown"):
    pass


class ApprovalProgressed(ApprovalEvent, name="approval.progressed"):
    """Some of the agent's questions have their answer, or options of the next one are ticked."""

    answers: Body[Answers] = ()
    ticked: Body[tuple[str, ...]] = ()


class ApprovalDecided(ApprovalEvent, name="approval.decided"):
    call: str = ""
    decision: Decision
    reason: Body[str] = ""  # the rule that let it pass, or why it was rejected
    answers: Body[Answers] = ()

    @property
    def allowed(self) -> bool:
        return self.decision not in REFUSALS


class ApprovalWithdrawn(ApprovalEvent, name="approval.withdrawn"):
    pass


class Phase(Enum):
    NEW = auto()
    OPEN = auto()
    SHOWN = auto()
    SETTLED = auto()


TRANSITIONS = StateMachine(
    "request for approval",
    {
        (Phase.NEW, ApprovalRequested): Phase.OPEN,
        (Phase.OPEN, ApprovalShown): Phase.SHOWN,
        (Phase.OPEN, ApprovalProgressed): Phase.SHOWN,
        (Phase.OPEN, ApprovalDecided): Phase.SETTLED,
        (Phase.OPEN, ApprovalWithdrawn): Phase.SETTLED,
        (Phase.SHOWN, ApprovalProgressed): Phase.SHOWN,
        (Phase.SHOWN, ApprovalDecided): Phase.SETTLED,
        (Phase.SHOWN, ApprovalWithdrawn): Phase.SETTLED,
    },
)


@dataclass(frozen=True)
class Approval:
    id: str
    phase: Phase = Phase.NEW
    turn: str | None = None
    call: str = ""
    action: Action = Action()  # noqa: RUF009 (frozen)
    since: float = 0  # the person's time to answer runs from here
    ref: str = ""
    answers: Answers = ()
    ticked: tuple[str, ...] = ()
    terminal: bool = False

    def evolve(self, event: ApprovalEvent) -> "Approval":
        approval = replace(self, phase=TRANSITIONS.step(self.phase, event), since=event.at)
        match event:
            case ApprovalRequested():
                return replace(
                    approval,
                    turn=event.turn,
                    call=event.call,
                    action=event.action,
                    ref=event.ref,
                    terminal=event.terminal,
                )
            case ApprovalProgressed():
                return replace(approval, answers=event.answers, ticked=event.ticked)
        return approval


@dataclass(frozen=True)
class Verdict:
    """The decision on an approval request, in the form that is sent to the engine."""

    request: str
    decision: Decision
    reason: str = ""
    answers: Answers = ()

    @property
    def allowed(self) -> bool:
        return self.decision not in REFUSALS

    @property
    def remarks(self) -> str:
        """Returns the reason that the person gave for rejecting the call, if any."""
        return self.reason if self.decision == "rejected" else ""

    @property
    def explanation(self) -> str:
        """Returns the text that tells the model why the call was refused."""
        if self.decision != "rejected":
            return self.reason
        return f"The person rejected this, and said: {self.reason}" if self.reason else "The person rejected this."
