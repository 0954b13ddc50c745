"""Wake-ups that an agent sets for itself. Its engine keeps them, and they become queued turns when it ends."""

from collections.abc import Iterator

from domain.engine import WakeupCleared, WakeupSet
from domain.event import Event
from domain.session.state import Session
from domain.turn import Prompt, TurnDropped, TurnQueued

GRACE_SECONDS = 10  # an engine that was started again may have brought the wake-up back, and then goes first
DUE = "[The wake-up that you set for yourself is due. Its prompt:]"


def carried_over(session: Session) -> Iterator[Event]:
    for each in session.wakeups:
        prompt = Prompt(text=f"{DUE}\n{each.prompt}", wakeup=each.name)
        yield TurnQueued(
            turn=each.id, prompt=prompt, chat=session.chat, not_before=each.due + GRACE_SECONDS, cause=each.ref
        )


def heard(session: Session, report: WakeupSet | WakeupCleared) -> Iterator[Event]:
    """The engine's word replaces a queued turn for the same wake-up. With no name, it is the one due first."""
    queued = {each.prompt.wakeup: each for each in session.queue if each.prompt and each.prompt.wakeup}
    dues = {each.name: each.due for each in session.wakeups} | {name: each.not_before for name, each in queued.items()}
    name = report.name or min(dues, key=dues.__getitem__, default="")
    if name in queued:
        yield TurnDropped(turn=queued[name].id)
    yield report.replace(name=name)
