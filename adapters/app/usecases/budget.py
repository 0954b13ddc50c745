"""Lifts today's budget."""

from adapters.app.core import zone
from adapters.app.core.change import Change
from domain import budget
from domain.budget import Budget
from domain.values import Refused


def lift(change: Change) -> str:
    if not (change.app.shared_settings.dollars or change.app.shared_settings.tokens):
        raise Refused("No budget is set, so there is none to lift. See [budget] in config.toml.")
    change.do(budget.lift, Budget(zone.day_of(change.now)))
    return "The budget is lifted for the rest of today."
