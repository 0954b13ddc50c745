"""Tracks the current turn, its usage and its proposed plan, for engines that do not report those themselves."""

from collections.abc import Iterator

from adapters.app.ports.engines import EngineOutput
from domain.action import Action
from domain.approval import ApprovalRequested, ApprovalWithdrawn, Verdict
from domain.engine import EngineErrorKind, UsageReported
from domain.turn import TurnFinished, TurnJoined, TurnVolunteered

PLAN = "plan-"  # the id prefix of plan approvals that Tapeline raises itself
PLAN_ACCEPTED = "The person accepted the plan. Carry it out."
PLAN_DECLINED = "The plan was not accepted. Say what should change."


def after_plan(verdict: Verdict) -> str | None:
    """Returns the prompt that continues the turn after a plan, or None if it was refused without remarks."""
    if verdict.allowed:
        return PLAN_ACCEPTED
    return f"The person sent the plan back. Revise it: {verdict.remarks}" if verdict.remarks else None


class TurnTracker:
    def __init__(self) -> None:
        self.turn: str | None = None
        self.plan: str | None = None  # the request that holds the turn open while the engine is idle
        self._usage = UsageReported()

    def take(self, turn: str) -> Iterator[EngineOutput]:
        """Notes that the engine accepted this turn's prompt. If another turn is running, this one joins it."""
        if self.plan:
            yield ApprovalWithdrawn(approval=self.plan)
        if self.turn not in (None, turn):
            yield TurnJoined(turn=turn)
        self.turn, self.plan = self.turn or turn, None

    def volunteer(self, turn: str) -> Iterator[EngineOutput]:
        if not self.turn:
            self.turn = turn
            yield TurnVolunteered(turn=turn)

    def spend(self, model: str, fresh: int, cached: int, output: int, cost: float | None = None) -> None:
        spent = self._usage
        self._usage = UsageReported(
            model=model,
            input_tokens=spent.input_tokens + fresh,
            cached_tokens=spent.cached_tokens + cached,
            output_tokens=spent.output_tokens + output,
            cost=spent.cost if cost is None else (spent.cost or 0) + cost,
        )

    def propose(self, key: str, plan: str) -> Iterator[EngineOutput]:
        self.plan = PLAN + key
        yield ApprovalRequested(approval=self.plan, action=Action(kind="plan", tool="plan", detail=plan))

    def finish(self, answer: str = "") -> Iterator[EngineOutput]:
        return self._close(TurnFinished(turn="", answer=answer))

    def fail(
        self, error: str, trouble: EngineErrorKind | None = None, resets_at: float | None = None
    ) -> Iterator[EngineOutput]:
        return self._close(TurnFinished(turn="", outcome="failed", error=error, trouble=trouble, resets_at=resets_at))

    def stop(self) -> Iterator[EngineOutput]:
        return self._close(TurnFinished(turn="", outcome="stopped"))

    def _close(self, ending: TurnFinished) -> Iterator[EngineOutput]:
        turn, usage = self.turn, self._usage
        self.turn, self.plan, self._usage = None, None, UsageReported()
        if turn and usage.model:
            yield usage.replace(turn=turn)
        if turn:
            yield ending.replace(turn=turn)
