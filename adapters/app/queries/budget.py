"""Measures how much of the daily budget is used, and whether it holds new turns back."""

import time

from adapters.app.core import zone
from adapters.app.core.app import App
from domain.budget import Budget
from domain.engine import UsageReported
from domain.event import Event
from projections import usage

HELD = "Today's budget is used up, so new turns wait until midnight, or until the owner lifts it"


def share(app: App, day: str, unstored: list[Event]) -> float:
    limits = app.shared_settings
    if not (limits.dollars or limits.tokens):
        return 0
    used = usage.through_tapeline(app.views, zone.start_of(day), zone.end_of(day))
    for event in unstored:
        used = used.plus(usage.used_in(event)) if isinstance(event, UsageReported) else used
    return max(spent / most for spent, most in ((used.cost or 0, limits.dollars), (used.tokens, limits.tokens)) if most)


def holds(app: App) -> bool:
    day = zone.day_of(time.time())
    return share(app, day, []) >= 1 and not app.load(Budget, day).lifted
