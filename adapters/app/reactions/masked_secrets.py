"""Tells the person when a secret was masked in their message, since the agent then does not get it."""

from adapters.app.core.change import Change, reacts_to
from adapters.app.system.masking import MASK
from domain.event import Event, State
from domain.message import message
from domain.update import UpdateReceived

NOTICE = (
    f"🔒 Your message holds a key or a token. It is not stored, and an agent gets {MASK} in its place. "
    "To give the agent a key, send it as a file. Delete your message, since Telegram keeps it."
)


@reacts_to(UpdateReceived)
def react(change: Change, event: Event, before: State) -> None:
    if isinstance(event, UpdateReceived) and change.app.secrets.mask(event.raw).count(MASK) > event.raw.count(MASK):
        change.say(event.chat, message(NOTICE, silent=True))
