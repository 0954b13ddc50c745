"""The daily budget: it warns, then holds new turns until it is lifted or the day ends."""

import time

from adapters.app import zone
from adapters.app.app import App
from adapters.app.change import Change
from domain import budget
from domain.budget import Budget, BudgetReached
from domain.engine import UsageReported
from domain.event import Event, State
from domain.message import Message, button, message
from domain.session import Session
from domain.transcript import IMPORTER
from domain.turn import TurnQueued
from domain.values import Refused
from projections import usage

HELD = "Today's budget is used up, so new turns wait until midnight, or until the owner lifts it"


def share(app: App, day: str, unstored: list[Event]) -> float:
    limits = app.terms
    if not (limits.dollars or limits.tokens):
        return 0
    used = usage.through_tapeline(app.views, zone.start_of(day), zone.end_of(day))
    for event in unstored:
        used = used.plus(usage.used_in(event)) if isinstance(event, UsageReported) else used
    return max(spent / most for spent, most in ((used.cost or 0, limits.dollars), (used.tokens, limits.tokens)) if most)


def holds(app: App) -> bool:
    day = zone.day_of(time.time())
    return share(app, day, []) >= 1 and not app.load(Budget, day).lifted


def lift(change: Change) -> str:
    if not (change.app.terms.dollars or change.app.terms.tokens):
        raise Refused("No budget is set, so there is none to lift. See [budget] in config.toml.")
    change.do(budget.lift, Budget(zone.day_of(change.now)))
    return "The budget is lifted for the rest of today."


def _held() -> Message:
    return message(f"⏸ {HELD}.", buttons=[[button("Lift for today", "/lift")]])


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
