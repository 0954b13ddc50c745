"""The service carries out the calls of Tapeline's own tools, which spares each one the start of a process."""

import asyncio
import json
from contextlib import closing, suppress

from adapters.app.core.app import App
from adapters.app.system.sockets import listener
from domain.values import Refused


async def serve(app: App) -> None:
    """A call that gets no answer here goes to `tapeline call-tool`. Its permit sees to it that it is done once."""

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
