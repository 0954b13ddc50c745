"""Finds the events that hold a secret file's content, so that shared pages, exports and backups can leave it out."""

import os
import re
from collections.abc import Iterable, Iterator

from adapters.app.ports.store import EventFilter, Log
from adapters.app.system.home import home_path
from adapters.app.system.masking import Secrets
from domain.approval import ApprovalRequested
from domain.delivery import DeliveryCompleted, DeliveryQueued, PartDelivered
from domain.engine import ToolCalled, ToolFinished
from domain.event import Event
from domain.message import File
from domain.policy.names import is_secret
from domain.turn import TurnQueued, TurnReworded
from domain.update import UpdateReceived

NOT_SHOWN = "(Not shown, since the file may hold secrets.)"
MESSAGE_ID = re.compile(r'"message_id": ?(\d+)')
CARRIERS = (
    *(TurnQueued, TurnReworded, ToolCalled, ApprovalRequested, ToolFinished),
    *(DeliveryQueued, PartDelivered, DeliveryCompleted, UpdateReceived),
)


class SecretCalls:
    """Follows events in their order, and recognizes the tool calls that read or edit a secret file."""

    def __init__(self) -> None:
        self._home = os.path.realpath(home_path())
        self._calls = set[tuple[str, str]]()  # stream and call id

    def is_secret(self, path: str) -> bool:
        """A relative path is judged by its own parts alone, whatever folder it starts in."""
        return is_secret(os.path.join("/folder", path), self._home)

    def includes(self, event: Event) -> bool:
        """Whether the event is such a call, its request for approval or its result."""
        if isinstance(event, ToolCalled | ApprovalRequested) and any(map(self.is_secret, event.action.paths)):
            self._calls.add((event.stream, event.call))
            return True
        if isinstance(event, ToolFinished) and (event.stream, event.call) in self._calls:
            self._calls.remove((event.stream, event.call))  # an engine may use the id again
            return True
        return False


def without_contents(events: Iterable[Event]) -> Iterator[Event]:
    """Yields the events, with a note in place of what a tool read from a secret file or wrote to one."""
    calls = SecretCalls()
    for event in events:
        if not calls.includes(event):
            yield event
        elif isinstance(event, ToolFinished):
            yield event.replace(output=NOT_SHOWN)
        elif isinstance(event, ToolCalled | ApprovalRequested):
            action = event.action.replace(diff=NOT_SHOWN if event.action.diff else "", detail="")
            yield event.replace(action=action, **({"input": ""} if isinstance(event, ToolCalled) else {}))


def positions(log: Log, upto: int, secrets: Secrets) -> list[int]:
    """Returns the positions of the events that hold a secret file: in a prompt, a message, a tool call or its card."""
    calls, approvals, found = SecretCalls(), set[str](), []
    cards: dict[str, str] = {}  # the chat of each such card, by its delivery
    shown = set[tuple[str, int | None]]()  # their chats and message ids

    def any_secret(files: Iterable[File]) -> bool:
        return any(calls.is_secret(file.name) or secrets.any_in(file.data) for file in files)

    for event in log.select(EventFilter(CARRIERS), 0, upto):
        holds = calls.includes(event)
        match event:
            case ApprovalRequested() if holds:
                approvals.add(event.approval)
            case TurnQueued() | TurnReworded():
                holds = any_secret(event.prompt.files)
            case DeliveryQueued() if event.approval in approvals or event.replaces in cards:
                holds, cards[event.key] = True, event.chat
            case DeliveryQueued():
                holds = any_secret(event.message.files)
            case PartDelivered() | DeliveryCompleted() if event.key in cards:
                shown.add((cards[event.key], event.message_id))
            case UpdateReceived():  # Telegram repeats a card's text in a tap on it, and in a reply to it
                holds = any((event.chat, int(each)) in shown for each in MESSAGE_ID.findall(event.raw))
        if holds:
            found.append(event.position)
    return found
