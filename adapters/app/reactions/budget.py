"""Warns when the daily budget is nearly used, and says when it holds a turn back."""

from adapters.app.core import zone
from adapters.app.core.change import Change, reacts_to
from adapters.app.queries.budget import HELD, holds, share
from domain import budget
from domain.budget import Budget, BudgetReached
from domain.engine import UsageReported
from domain.event import Event, State
from domain.message import Message, button, message
from domain.session import Session
from domain.transcript import IMPORTER
from domain.turn import TurnQueued


def _held() -> Message:
    return message(f"⏸ {HELD}.", buttons=[[button("Lift for today", "/lift")]])


@reacts_to(TurnQueued, UsageReported)
def react(change: Change, event: Event, before: State) -> None:
    app = change.app
    if isinstance(event, TurnQueued) and event.chat and holds(app):
        change.say(event.chat, _held())
    elif isinstance(event, UsageReported) and isinstance(before, Session) and event.actor != IMPORTER:
        day = zone.day_of(change.now)
        if (used := share(app, day, change.events)) < budget.WARNING_SHARE:
            return
        for step in change.do(budget.measure, Budget(day), used):
            notice = _held() if isinstance(step, BudgetReached) else message(f"⚠️ {used:.0%} of today's budget is used.")
            for chat in filter(None, dict.fromkeys((before.chat, app.owner))):
                change.say(chat, notice)
