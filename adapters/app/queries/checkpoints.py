"""Reads a turn's checkpoints: waits for the last one, and lists the files that changed."""

from asyncio import to_thread
from collections.abc import Sequence

from adapters.app.core.app import App
from adapters.app.system.masking import MASK
from adapters.app.system.waiting import wait_any
from domain.session import Session
from domain.session.history import Exchange


async def wait_for_checkpoints(app: App, key: str) -> Session:
    """An answer does not wait for its turn's last checkpoint, so whoever needs that one has to."""
    while True:
        changed = app.changed
        session = app.load(Session, key)
        if session.running or not session.checkpoints.has_pending:
            return session
        await wait_any(changed)


async def changed_on_disk(app: App, exchange: Exchange) -> Sequence[str]:
    """The log masks a secret in a file's name too, and mends what is not UTF-8. The checkpoints have the real names."""
    if not (exchange.before and exchange.after and any(MASK in each or "\ufffd" in each for each in exchange.changed)):
        return exchange.changed
    logged, real = set(exchange.changed), app.git().changed
    found = await to_thread(real, exchange.folder, exchange.before, exchange.after)
    return [each for each in found if each in logged or app.secrets.mask(each) in logged]
