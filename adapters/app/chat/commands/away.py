"""/away_on and /away_off, and the lists of sessions that need an answer: /inbox, /waiting and /recent."""

from adapters.app.chat.commands.sessions import label
from adapters.app.chat.dispatch import Request, command
from adapters.app.reactions import terminals
from adapters.app.usecases import away as away_usecases
from domain.message import Message, button, message
from domain.session import Session
from domain.turn import TurnFinished
from domain.values import Refused
from projections import desk
from projections import sessions as listing

USUAL, MOST = 10, 50


def _away(request: Request, away: bool) -> str:
    request.owner_only("change that, since the terminal sessions are theirs")
    return away_usecases.set_away(request.change, away)


@command(
    "away_on",
    "Sessions",
    "Send your terminals' answers and questions here",
    details="This is for agents that you started in a terminal. Run `tapeline terminals on` once first.",
)
def away_on(request: Request) -> str:
    return _away(request, True)


@command("away_off", "Sessions", "Stop sending your terminals' answers and questions here")
def away_off(request: Request) -> str:
    return _away(request, False)


def _limit(request: Request) -> int:
    rest, given = request.option("limit")
    typed = given or rest or str(USUAL)
    if not typed.isdecimal() or not 1 <= int(typed[:9]) <= MOST:
        raise Refused(f"Give a number from 1 to {MOST}, as in --limit 20.")
    return int(typed)


def _listed(title: str, found: list[listing.SessionRow]) -> Message:
    return message(title, buttons=[[button(label(each), f"/last_words {each.id}")] for each in found])


@command(
    "inbox",
    "Sessions",
    "List sessions that need you, or that have answered in a terminal",
    usage="[--limit N]",
    example="/inbox --limit 20",
)
def inbox(request: Request) -> Message | str:
    found = desk.inbox(request.app.views, request.scope, _limit(request))
    return _listed("Tap one to see its question or its answer.", found) if found else "The inbox is empty."


@command(
    "waiting",
    "Sessions",
    "List sessions that wait for an approval or an answer",
    usage="[--limit N]",
    example="/waiting --limit 20",
)
def waiting(request: Request) -> Message | str:
    found = desk.waiting(request.app.views, request.scope, _limit(request))
    return _listed("Tap one to see what it asks.", found) if found else "Nothing is waiting for you."


@command(
    "recent",
    "Sessions",
    "List the latest sessions, to read their answers",
    usage="[--limit N]",
    example="/recent --limit 20",
)
def recent(request: Request) -> Message | str:
    found = listing.with_status(request.app.views, "active", request.scope, _limit(request))
    return _listed("Tap one to see its latest answer.", found) if found else "There is no session yet."


@command("last_words")
def last_words(request: Request) -> None:
    """Sends the tapped session's open cards, or else its latest answer."""
    change, session = request.change.about(request.args), request.change.load(Session, request.args)
    for asked in session.approvals:
        if asked.terminal and request.scope is not None:
            raise Refused("That request comes from a terminal session. The owner can answer it in their private chat.")
        terminals.send_card(change, request.chat, session, asked)
    if not session.approvals:
        event = request.app.journal.log.event(desk.last_finish(request.app.views, session.id) or 0)
        if not isinstance(event, TurnFinished):
            raise Refused("That session has no finished turn yet.")
        change.say(request.chat, terminals.answer_message(session, event))
