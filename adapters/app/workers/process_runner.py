"""Runs an operation's programs, and holds its result."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.system import processes
from domain.operation import OperationRequested
from domain.place import parts
from domain.values import Refused

KEPT_OUTPUT = 10 << 20


@dataclass(frozen=True)
class OperationResult:
    output: str = ""
    failed: bool = False
    then: Callable[[Change], object] = lambda change: None  # commits with the operation's end


@dataclass(frozen=True)
class ProcessRunner:
    """Runs an operation's programs. Each is marked with its id, so all can be ended, even after a crash."""

    app: App
    key: str
    request: OperationRequested

    @property
    def folder(self) -> str:
        return parts(self.request.folder)[1]

    async def run(self, *command: str, folder: str | None = None) -> tuple[int, str]:
        environment = processes.inherited() | {processes.MARK: self.key, "GIT_TERMINAL_PROMPT": "0"}
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                cwd=folder or self.folder,
                env=environment,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise Refused(f"{command[0]} could not be run: {error}") from None
        processes.note_session(self.key, process.pid)
        assert process.stdout
        printed = bytearray()
        while len(printed) <= KEPT_OUTPUT and (chunk := await process.stdout.read(1 << 16)):
            printed += chunk
        if len(printed) > KEPT_OUTPUT:
            await asyncio.to_thread(processes.end_all, self.key)
            await process.stdout.read()
            printed += b"\n[Stopped after 10 MB of output.]"
        return await process.wait(), printed.decode(errors="replace")

    async def git(self, *words: str, folder: str | None = None) -> str:
        status, printed = await self.run("git", *words, folder=folder)
        if status:
            raise Refused(f"git {words[0]} failed: {printed.strip()[-1000:]}")
        return printed.strip()
