"""Writes the service's state to a file every few seconds, for `tapeline doctor`."""

import asyncio
from contextlib import suppress

import orjson

from adapters.app.core.app import App
from adapters.app.queries.health import heartbeat

NOTE_SECONDS = 5


async def run(app: App) -> None:
    while True:
        with suppress(OSError):
            (draft := app.home / "pulse.new").write_bytes(orjson.dumps(tuple(heartbeat(app))))
            draft.replace(app.home / "pulse.json")
        await asyncio.sleep(NOTE_SECONDS)
