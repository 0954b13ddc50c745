"""Turns away mode on and off."""

from adapters.app.core.change import Change
from domain import desk
from domain.desk import DESK, Desk

NOT_FOLLOWING = "To get your terminal sessions in Telegram, first run `tapeline terminals on` on the machine."


def set_away(change: Change, away: bool) -> str:
    change.do(desk.set_away, Desk(DESK), away)
    return describe(change.load(Desk, DESK))


def describe(state: Desk) -> str:
    if not state.away_since:
        return "You are not away. Terminal sessions send nothing to Telegram."
    return "You are away. " + (
        "Answers and questions of terminal sessions go to Telegram." if state.followed else NOT_FOLLOWING
    )
