"""Ties a call of Tapeline's own tools to the approval that allowed it. The server itself knows no session."""

from adapters.app.core.change import Change
from domain import permit
from domain.permit import PermitGranted, Permits
from domain.session import Session
from domain.values import Refused


def redeem(change: Change, key: str, launch: str) -> tuple[Change, Session, PermitGranted]:
    """Uses up the permit of an open call. Returns the change on behalf of its session, the session and the permit.

    `launch`, where it is known, tells identical calls of two sessions apart.
    """
    held = [(change.load(Session, each.session or ""), each) for each in change.load(Permits, key).unused]
    if not (valid := [(session, each) for session, each in held if each.call in dict(session.calls)]):
        raise Refused("Tapeline's policy has not allowed this call, or it was done already. Nothing more was done.")
    session, granted = min(valid, key=lambda pair: pair[0].launch != launch)
    change = change.about(session.id).caused_by(granted.ref).by(f"engine:{session.engine}")
    change.do(permit.use, Permits(key), granted)
    return change, session, granted
