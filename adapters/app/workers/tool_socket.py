"""Serves calls of Tapeline's own tools on a socket, so that they need not start a process each."""

import asyncio
import json
from contextlib import closing, suppress

from adapters.app.core.app import App
from adapters.app.system.sockets import listener
from domain.values import Refused


async def serve(app: App) -> None:
    """Answers tool calls. One that gets no answer is retried by `tapeline call-tool`; its permit prevents a repeat."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        from adapters.app.usecases import agent_tools

        with closing(writer), suppress(OSError, ValueError):
            asked = await reader.read()
            try:
                outcome = await agent_tools.call(app, asked), False
            except Refused as refusal:
                outcome = str(refusal), True
            writer.write(json.dumps(outcome).encode())

    async with asyncio.TaskGroup() as tasks:

        def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            tasks.create_task(answer(reader, writer))

        with closing(await asyncio.start_unix_server(connected, sock=listener(app.home / "tools.sock"))):
            await asyncio.Future()
