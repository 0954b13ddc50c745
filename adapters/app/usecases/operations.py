"""Requests slow work that needs no model, such as a shell command or a clone."""

from secrets import token_hex

from adapters.app.core.change import Change
from domain.operation import Operation, OperationRequested, Work


def request_operation(change: Change, chat: str, place: str, task: Work) -> None:
    change.add(Operation(token_hex(8)), OperationRequested(chat=chat, folder=place, task=task))
