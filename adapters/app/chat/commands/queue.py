"""/queue, and the commands behind the Steer, Drop and Continue buttons."""

from uuid import uuid4

from adapters.app.chat.dispatch import Request, command
from adapters.app.core import zone
from domain.engine import TextWritten
from domain.event import stream_of
from domain.message import Message, bold, button, message
from domain.session import Session, turns
from domain.text import headline, quotation
from domain.turn import Prompt

SHOWN = 20


@command("queue", "Chat", "Show the queued messages")
def queue(request: Request) -> Message | str:
    session = request.peek()
    if not session.queue:
        return "No message is queued."
    lines, rows = [], []
    for number, turn in enumerate(session.queue[:SHOWN], 1):
        later = f" (on {zone.shown(turn.not_before)})" if turn.not_before > request.change.now else ""
        lines.append(f"{number}. {headline(turn.prompt.text if turn.prompt else '', 100)}{later}")
        rows.append([button(f"{verb} {number}", f"/queue_{verb} {session.id} {turn.id}") for verb in ("Steer", "Drop")])
    more = f"…and {len(session.queue) - SHOWN} more." if len(session.queue) > SHOWN else ""
    return message("\n".join(lines), more, buttons=rows)


@command("steer")
def steer(request: Request) -> None:
    """Passes a queued message to the running turn."""
    session, turn = request.args.split()
    request.change.do(turns.steer, Session(session), turn)


@command("tell")
def tell(request: Request) -> Message:
    """Passes on the reply to a question that the agent asked while it kept working."""
    key, version, number, words = request.words(4)
    asked = next(request.app.journal.log.stream(stream_of(Session, key), int(version) - 1))
    questions = asked.questions if isinstance(asked, TextWritten) else ()
    question = questions[int(number)].text if questions else ""
    prompt = Prompt(text=f"{words}\n\n{quotation(question)}".strip())
    request.change.do(turns.tell, Session(key), str(uuid4()), prompt, request.chat)
    shown = bold(question) if question and request.picker else ""
    return message(shown, f"✅ Passed to the agent: {headline(words, 400)}", silent=True)


@command("drop")
def drop(request: Request) -> None:
    """Takes a message out of the queue."""
    session, turn = request.args.split()
    request.change.do(turns.drop, Session(session), turn)


@command("queue_steer")
def steer_from_list(request: Request) -> Message | str:
    """Steers with a message in /queue, and shows the queue again."""
    steer(request)
    return queue(request)


@command("queue_drop")
def drop_from_list(request: Request) -> Message | str:
    """Drops a message in /queue, and shows the queue again."""
    drop(request)
    return queue(request)


@command("continue")
def resume(request: Request) -> None:
    """Continues a turn that failed or was interrupted, now or when the usage limit resets."""
    session, turn, *resets = request.args.split()
    not_before = float(resets[0]) if resets else None
    request.change.do(turns.resume, Session(session), turn, str(uuid4()), request.chat, not_before)
    if not_before and not_before > request.change.now:
        request.change.say(request.chat, message("The turn goes on when the limit resets. /queue can drop it."))
