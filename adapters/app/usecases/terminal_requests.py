"""Puts a terminal's request for approval before the person, and waits for the answer."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from adapters.app.core.app import App
from adapters.app.system.waiting import wait_any
from domain.action import Action
from domain.approval import Verdict
from domain.session import Session, terminal
from projections import lineage

RETURN_SECONDS = 20  # for a request to come again after a restart, or for a prompt to show in the record


async def recorded(app: App, native: str, ready: Callable[[Session], object], seconds: float) -> Session | None:
    """A record is written a little late. Gives the session once it is `ready`, or else as it is after that time."""
    deadline = time.monotonic() + seconds
    while True:
        changed = app.changed
        session = app.load(Session, key) if (key := lineage.session_of(app.views, native)) else None
        if (session and ready(session)) or (left := deadline - time.monotonic()) <= 0:
            return session
        await wait_any(changed, seconds=left)


async def ask_person(
    app: App, session: Session, request: str, call: str, action: Action, settled: asyncio.Future[Any]
) -> Verdict | None:
    """Gives the person's answer, unless the terminal has `settled` it first."""
    approval = terminal.approval_id(request)
    app.terminals.asking.add(approval)
    try:
        if not settled.done():
            await app.do(terminal.ask, session, request, call, action)
        while True:
            changed = app.changed
            session = app.load(Session, session.id)
            if not session.approval(approval):
                return next((each for each in session.verdicts if each.request == request), None)
            if settled.done():
                await app.do(terminal.withdraw, session, approval)
            else:
                await wait_any(changed, settled)
    finally:
        app.terminals.asking.discard(approval)
