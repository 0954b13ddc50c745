"""Puts each new request for approval before the policy."""

from adapters.app.core.change import Change
from adapters.app.usecases.gate import pass_by_rule
from domain.approval import ApprovalRequested
from domain.event import Event, State


def judge_request(change: Change, event: Event, before: State) -> None:
    if isinstance(event, ApprovalRequested):
        pass_by_rule(change, before.id)
