"""Sends what an agent asks or tells the person while it goes on working."""

from adapters.app.core.change import Change, reacts_to
from adapters.app.reactions.answers import fitted
from domain.engine import TextWritten
from domain.event import Event, State
from domain.message import Block, bold, button, markdown, message
from domain.session import Session

GOES_ON = Block(
    text="The agent keeps working meanwhile. Reply to this, and it gets your answer at once.", style="italic"
)


@reacts_to(TextWritten)
def react(change: Change, event: Event, before: State) -> None:
    if not (isinstance(event, TextWritten) and event.urgent and isinstance(before, Session)):
        return
    if not (chat := turn.chat if (turn := before.turn(event.turn)) else before.chat):
        return
    tell = f"/tell {before.id} {event.version}"
    for number, question in enumerate(event.questions):
        rows = [[button(option.label, f"{tell} {number} {option.label}")] for option in question.options]
        change.say(chat, message(bold(question.text), GOES_ON, buttons=rows, on_reply=f"{tell} {number}"))
    if not event.questions:
        text, files, cut = fitted(event.text)
        change.say(chat, message(markdown(text), cut, GOES_ON, files=files, on_reply=f"{tell} 0"))
