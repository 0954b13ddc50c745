"""Reads a session's conversation from the log, including the turns that it inherits from its parents."""

from itertools import takewhile

from adapters.app.core.app import App
from adapters.app.ports.store import END
from domain.engine import ToolCalled
from domain.event import Event, stream_of
from domain.session import Session, SessionOpened
from domain.session.history import OUTLINE, STEPS, Exchange, History, recall
from domain.values import Refused


def history(app: App, session: str, upto: int | None = None, *, steps: bool = False) -> History:
    """Returns the conversation at stream version `upto`. `steps` adds the tool calls, which are slow to read."""
    kinds: tuple[type[Event], ...] = (SessionOpened, *OUTLINE, *(STEPS if steps else ()))
    stream, whole = stream_of(Session, session), upto is None and not steps
    events = iter(app.journal.read(stream, kinds) if whole else app.journal.log.stream(stream, 0, upto or END, kinds))
    opened, inherited = next(events, None), []
    if isinstance(opened, SessionOpened) and opened.parent:
        inherited = history(app, opened.parent, opened.parent_version, steps=steps).exchanges[: opened.parent_turns]
    return recall(events, inherited)


def named(app: App, exchange: Exchange) -> list[str]:
    """Lists the paths and commands of the turn's tool calls that may have changed something."""
    later = app.journal.log.stream(stream_of(Session, exchange.session or ""), exchange.version, END, [ToolCalled])
    actions = [each.action for each in later if isinstance(each, ToolCalled) and each.turn == exchange.turn]
    return [each.subject for each in actions if each.kind not in ("read", "search")]


def finished(app: App, session: str) -> list[Exchange]:
    return list(takewhile(lambda each: each.outcome, history(app, session).exchanges))


def turn_number(typed: str, count: int) -> int:
    """Parses the turn number that a person typed. The default is the last turn."""
    if not count:
        raise Refused("The session has no finished turn to fork from.")
    number = typed.strip().removeprefix("#") or str(count)
    if not number.isdecimal() or not 1 <= int(number[:9]) <= count:
        raise Refused(f"Give a turn's number from 1 to {count}. /history shows them.")
    return int(number)
