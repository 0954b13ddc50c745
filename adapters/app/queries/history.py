"""A session's conversation, read from the log through all of its parents."""

from itertools import takewhile

from adapters.app.core.app import App
from adapters.app.ports.store import END
from domain.engine import ToolCalled
from domain.event import Event, stream_of
from domain.session import Session, SessionOpened
from domain.session.history import OUTLINE, STEPS, Exchange, History, recall
from domain.values import Refused


def history(app: App, session: str, upto: int | None = None, *, steps: bool = False) -> History:
    """As it stood at version `upto` of its stream. The `steps` are most of a session, and few callers need them."""
    kinds: tuple[type[Event], ...] = (SessionOpened, *OUTLINE, *(STEPS if steps else ()))
    stream, whole = stream_of(Session, session), upto is None and not steps
    events = iter(app.journal.read(stream, kinds) if whole else app.journal.log.stream(stream, 0, upto or END, kinds))
    opened, inherited = next(events, None), []
    if isinstance(opened, SessionOpened) and opened.parent:
        inherited = history(app, opened.parent, opened.parent_version, steps=steps).exchanges[: opened.parent_turns]
    return recall(events, inherited)


def named(app: App, exchange: Exchange) -> list[str]:
    """The paths and commands of its calls that may have changed something."""
    later = app.journal.log.stream(stream_of(Session, exchange.session or ""), exchange.version, END, [ToolCalled])
    actions = [each.action for each in later if isinstance(each, ToolCalled) and each.turn == exchange.turn]
    return [each.subject for each in actions if each.kind not in ("read", "search")]


def finished(app: App, session: str) -> list[Exchange]:
    return list(takewhile(lambda each: each.outcome, history(app, session).exchanges))


def turn_number(typed: str, count: int) -> int:
    """The last one, unless a number is given."""
    if not count:
        raise Refused("That session has no finished turn yet.")
    number = typed.strip().removeprefix("#") or str(count)
    if not number.isdecimal() or not 1 <= int(number[:9]) <= count:
        raise Refused(f"Give a turn's number from 1 to {count}. /history shows them.")
    return int(number)
