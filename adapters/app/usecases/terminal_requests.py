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

RETURN_SECONDS = 20  # for a request to come again after a restart, or a prompt to reach the session file


async def wait_for_session(app: App, native: str, ready: Callable[[Session], object], seconds: float) -> Session | None:
    """Waits up to `seconds` for the session to be `ready`, since session files lag, and returns it either way."""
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
    """Asks the person and returns their answer, or None if the terminal has `settled` the request first."""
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
