"""Applies the policy to each new approval request."""

from adapters.app.core.change import Change, reacts_to
from adapters.app.usecases.gate import pass_by_rule
from domain.approval import ApprovalRequested
from domain.event import Event, State


@reacts_to(ApprovalRequested)
def react(change: Change, event: Event, before: State) -> None:
    pass_by_rule(change, before.id)
