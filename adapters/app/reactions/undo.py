"""Tells the chat the outcome of an undo or a redo."""

from adapters.app.core.change import Change, reacts_to
from domain.checkpoint import RewindFailed, Rewound
from domain.event import Event, State
from domain.message import button, message
from domain.session import Session

LISTED = 15


def some(paths: tuple[str, ...] | list[str]) -> str:
    return "\n".join(paths[:LISTED]) + (f"\n…and {len(paths) - LISTED} more" if len(paths) > LISTED else "")


@reacts_to(Rewound, RewindFailed)
def react(change: Change, event: Event, before: State) -> None:
    if not isinstance(event, Rewound | RewindFailed) or not isinstance(before, Session):
        return
    if not (request := before.checkpoints.rewind) or not request.chat:
        return
    if isinstance(event, RewindFailed):
        change.say(request.chat, message(f"⚠️ The {request.direction} failed: {event.reason}"))
        return
    text, back = ("↩️ The turn is undone.", "redo") if event.direction == "undo" else ("↪️ The turn is back.", "undo")
    blocked = f"These were not restored, because something else is now at their paths:\n{some(event.skipped)}"
    buttons = [[button(back.title(), f"/rewind {before.id} {back} {event.turn} check")]]
    change.say(request.chat, message(text, blocked if event.skipped else "", buttons=buttons))
