"""Finds the engines' programs and launches them."""

import asyncio
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from secrets import token_hex

from pydantic import TypeAdapter

from adapters.app.config.schema import ENGINES, Config
from adapters.app.ports.engines import Holder, LaunchSpec, McpServer
from adapters.app.ports.transcripts import Transcript
from adapters.app.system.logs import logger
from adapters.app.system.processes import MARK, inherited
from adapters.engines import installs, launch, terminals
from adapters.engines.launch import DetachedLaunch
from adapters.engines.protocol import SERVERS, protocol_of
from domain.session import Session
from domain.session.state import SessionFile
from domain.values import Refused


@cache
def _reported_version(program: tuple[str, ...], changed: float) -> str:
    environment = inherited() | {MARK: "version"}  # else it would be taken for a terminal's engine
    try:
        result = subprocess.run(
            [*program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=30, env=environment
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Refused(f"{program[0]} does not start: {error}") from None
    said = (result.stdout or result.stderr).decode(errors="replace").strip()
    if result.returncode or not (found := re.search(r"\d+\.\d+\.\d+", said)):
        raise Refused(f"`{program[0]} --version` failed. Run it in a terminal to see why. It said: {said[-300:]}")
    return found[0]


class Launcher:
    def __init__(self, home: Path, config: Config) -> None:
        self._folder, self._config = home / "engines", config

    def _program(self, engine: str) -> list[str] | None:
        settings = self._config.of(engine)
        name, *rest = settings.command or (engine,)
        path = shutil.which(os.path.expanduser(name), path=settings.env.get("PATH"))
        return [os.path.abspath(path), *rest] if path else None

    def installed(self) -> list[str]:
        return [each for each in ENGINES if self._program(each) or not protocol_of(each).needs_program(self._config)]

    def how_to_install(self, engine: str | None = None) -> str:
        if not engine:
            ways = "".join(f"\n  npm install -g {protocol_of(each).PACKAGE}" for each in ENGINES)
            return f"No coding agent is on PATH. Install one of these, and log in to it once in a terminal:{ways}"
        name = (self._config.of(engine).command or (engine,))[0]
        return (
            f"{name} was not found on PATH. Install it with `npm install -g {protocol_of(engine).PACKAGE}`, "
            f"or give its path as `command` under [{engine}] in config.toml."
        )

    def how_to_log_in(self, engine: str) -> str:
        return protocol_of(engine).LOG_IN

    def resume_line(self, engine: str, native: str) -> str:
        return protocol_of(engine).resume_line(native, self._config)

    def transcripts(self, engine: str, native: str, folder: str) -> list[Transcript]:
        from adapters.engines import transcripts

        return transcripts.read(terminals.session_files(engine, self._config, native, folder), logger().warning, native)

    def went_on(self, file: SessionFile) -> bool:
        return terminals.grown(file.engine, self._config, file.native, file.folder, file.at)

    def in_terminal(self, session: Session) -> Holder | None:
        if not session.native:
            return None
        found = protocol_of(session.engine).holders(session.native, session.folder, self._config, session.answered_at)
        return max(found, key=lambda each: each.sure, default=None)

    def must_unlist(self, engine: str, folder: str) -> bool:
        return protocol_of(engine).must_unlist(folder, self._config)

    async def version(self, engine: str) -> str:
        protocol = protocol_of(engine)
        if not protocol.needs_program(self._config):
            return "(a server of your own)"
        if not (program := self._program(engine)):
            raise Refused(self.how_to_install(engine))
        try:
            version = await asyncio.to_thread(_reported_version, tuple(program), os.stat(program[0]).st_ctime)
        except Refused as refusal:
            raise Refused(
                await asyncio.to_thread(installs.lacking_node, engine, protocol, program[0]) or str(refusal)
            ) from None
        if tuple(map(int, version.split("."))) < protocol.OLDEST:
            needed = ".".join(map(str, protocol.OLDEST))
            advice = installs.how_to_update(protocol, program[0])
            raise Refused(f"{engine} {version} is too old: Tapeline needs {needed} or later. {advice}")
        return version

    async def logged_in(self, engine: str) -> bool | None:
        protocol, environment = protocol_of(engine), inherited() | self._config.of(engine).env
        if not protocol.LOGIN_STATUS or not protocol.needs_login(environment):
            return bool(protocol.LOGIN_STATUS) or None
        asked = [*(self._program(engine) or []), *protocol.LOGIN_STATUS]
        with suppress(subprocess.TimeoutExpired):
            run = partial(subprocess.run, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
            return not (await asyncio.to_thread(run, asked, env=environment)).returncode
        return False

    async def launch(self, spec: LaunchSpec) -> DetachedLaunch:
        wanted_at = time.time()  # before any wait, which two launches may leave in either order
        await self.version(spec.engine)
        if not os.path.isdir(spec.folder) or not os.access(spec.folder, os.X_OK):
            raise Refused(
                f"The folder {spec.folder} does not exist. Create it, or set another `folder` in config.toml."
            )
        protocol, folder = protocol_of(spec.engine)(spec, self._config), self._folder / token_hex(8)
        protocol.wanted_at = wanted_at
        folder.mkdir(0o700, parents=True)
        held = launch.lock(folder)
        assert held is not None
        with ExitStack() as undo:
            undo.callback(launch.remove, folder)
            with ExitStack() as unlock:
                unlock.callback(os.close, held)
                command = protocol.command(self._program(spec.engine) or [], folder)
                child = launch.spawn(
                    folder, protocol, command, protocol.environment(inherited() | protocol.settings.env)
                )
                unlock.pop_all()
            started = DetachedLaunch(folder, held, protocol, child)
            undo.pop_all()
        return started

    def attach(self, launch_id: str) -> DetachedLaunch | None:
        folder = self._folder / launch_id
        try:
            spec = LaunchSpec.model_validate_json((folder / "spec.json").read_bytes())
            servers = TypeAdapter(tuple[McpServer, ...]).validate_json((folder / SERVERS).read_bytes())
            spec = spec.replace(servers=servers)
        except ValueError:  # a power cut left it empty
            raise FileNotFoundError(folder) from None
        held = launch.lock(folder)
        return None if held is None else DetachedLaunch(folder, held, protocol_of(spec.engine)(spec, self._config))

    def is_gone(self, launch_id: str) -> bool:
        return launch.is_gone(self._folder / launch_id)

    async def sweep(self, in_use: Callable[[str], bool]) -> None:
        async def clear(folder: Path) -> None:
            with suppress(FileNotFoundError):
                just_made = not any(folder.iterdir()) and folder.stat().st_mtime > time.time() - 5
                if not just_made and not in_use(folder.name) and (held := launch.lock(folder)) is not None:
                    try:
                        if not in_use(folder.name):
                            await asyncio.to_thread(launch.remove, folder)
                    finally:
                        os.close(held)

        await asyncio.gather(*map(clear, self._folder.glob("[0-9a-f]" * 16)))
