"""Grants a permit when a call of Tapeline's own tools is allowed."""

import json
from contextlib import suppress

from adapters.app.core.change import Change, reacts_to
from adapters.app.queries import session_settings
from domain import permit
from domain.approval import ApprovalDecided
from domain.event import Event, State
from domain.permit import PermitGranted, Permits
from domain.policy.purposes import OWN
from domain.session import Session


@reacts_to(ApprovalDecided)
def react(change: Change, event: Event, before: State) -> None:
    if not (isinstance(event, ApprovalDecided) and event.allowed and isinstance(before, Session)):
        return
    asked, app = before.approval(event.approval), change.app
    if not asked or not asked.action.tool.startswith(OWN):
        return
    turn = before.turn(asked.turn)
    chat = (turn and turn.chat) or before.chat
    with suppress(ValueError):
        arguments = json.loads(app.secrets.mask(asked.action.detail)) or {}
        key = permit.digest(before.folder, asked.action.tool.removeprefix(OWN), arguments)
        change.add(
            Permits(key),
            PermitGranted(
                call=asked.call, mode=session_settings.mode_of(app, before), chat=chat, scope=app.scope(chat)
            ),
        )
