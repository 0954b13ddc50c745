"""Ties a call of Tapeline's own tools to the approval that allowed it. The server itself knows no session."""

import json
from contextlib import suppress

from adapters.app import sessions
from adapters.app.change import Change
from domain import permit
from domain.approval import ApprovalDecided
from domain.event import Event, State
from domain.permit import PermitGranted, Permits
from domain.policy.purposes import OWN
from domain.session import Session
from domain.values import Refused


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
            PermitGranted(call=asked.call, mode=sessions.mode_of(app, before), chat=chat, scope=app.scope(chat)),
        )


def redeem(change: Change, key: str, launch: str) -> tuple[Session, PermitGranted]:
    """A permit holds while its call is open. `launch` tells equal calls of two sessions apart, where it is known."""
    held = [(change.load(Session, each.session or ""), each) for each in change.load(Permits, key).unused]
    if not (valid := [(session, each) for session, each in held if each.call in dict(session.calls)]):
        raise Refused("Tapeline's policy has not allowed this call, or it was done already. Nothing more was done.")
    session, granted = min(valid, key=lambda pair: pair[0].launch != launch)
    change.session, change.cause, change.actor = session.id, granted.ref, f"engine:{session.engine}"
    change.do(permit.use, Permits(key), granted)
    return session, granted
