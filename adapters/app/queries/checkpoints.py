"""Reads a turn's checkpoints: waits for the last one, and lists the files that changed."""

from asyncio import to_thread
from collections.abc import Sequence

from adapters.app.core.app import App
from adapters.app.system.masking import MASK
from adapters.app.system.waiting import wait_any
from domain.session import Session
from domain.session.history import Exchange


async def wait_for_checkpoints(app: App, key: str) -> Session:
    """Waits until an idle session has no pending checkpoint. An answer is sent before its last one is taken."""
    while True:
        changed = app.changed
        session = app.load(Session, key)
        if session.running or not session.checkpoints.has_pending:
            return session
        await wait_any(changed)


async def changed_on_disk(app: App, exchange: Exchange) -> Sequence[str]:
    """Returns the real names of the files that a turn changed.

    In the log, secrets and invalid UTF-8 in a name are replaced, so such names are read from the checkpoints.
    """
    if not (exchange.before and exchange.after and any(MASK in each or "\ufffd" in each for each in exchange.changed)):
        return exchange.changed
    logged, real = set(exchange.changed), app.git().changed
    found = await to_thread(real, exchange.folder, exchange.before, exchange.after)
    return [each for each in found if each in logged or app.secrets.mask(each) in logged]
