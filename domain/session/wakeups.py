"""Tracks the wake-ups that an agent sets for itself. The engine holds them, and they become queued turns if it ends."""

from collections.abc import Iterator

from domain.engine import WakeupCleared, WakeupSet
from domain.event import Event
from domain.session.state import Session
from domain.turn import Prompt, TurnDropped, TurnQueued

GRACE_SECONDS = 10  # lets a restarted engine that has restored the wake-up fire it first
DUE = "[The wake-up that you set for yourself is due. Its prompt:]"


def carried_over(session: Session) -> Iterator[Event]:
    for each in session.wakeups:
        prompt = Prompt(text=f"{DUE}\n{each.prompt}", wakeup=each.name)
        yield TurnQueued(
            turn=each.id, prompt=prompt, chat=session.chat, not_before=each.due + GRACE_SECONDS, cause=each.ref
        )


def record_report(session: Session, report: WakeupSet | WakeupCleared) -> Iterator[Event]:
    """Records a wake-up that the engine set or cleared, and drops any queued turn for it.

    A report without a name means the wake-up that is due first.
    """
    queued = {each.prompt.wakeup: each for each in session.queue if each.prompt and each.prompt.wakeup}
    dues = {each.name: each.due for each in session.wakeups} | {name: each.not_before for name, each in queued.items()}
    name = report.name or min(dues, key=dues.__getitem__, default="")
    if name in queued:
        yield TurnDropped(turn=queued[name].id)
    yield report.replace(name=name)
