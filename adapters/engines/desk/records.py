"""Watches the engines' session files, and imports what is added to them."""

import asyncio
import logging
from pathlib import Path

from watchfiles import awatch

from adapters.app.config.schema import ENGINES
from adapters.app.core.app import App
from adapters.app.ports.transcripts import Transcript
from adapters.app.system.json_type import Json
from adapters.app.system.logs import logger
from adapters.app.system.waiting import Signal, wait_any
from adapters.app.usecases import terminal_recording
from adapters.engines import terminals, transcripts
from adapters.engines.protocol import protocol_of

LOOK_SECONDS = 0.5  # between retries for a missing folder, or a file that Tapeline's own engine is using


class SessionFileWatcher:
    def __init__(self, app: App) -> None:
        self._app, self._noticed = app, Signal()
        self.folders = {
            terminals.home(each, app.config) / protocol_of(each).SESSION_FILES.folder: each for each in ENGINES
        }
        self.folders |= {folder: each for each in ENGINES for folder in protocol_of(each).other_folders(app.config, "")}
        self._changed: set[Path] = set()
        self._backlog: list[Transcript] = []
        self._deferred: dict[str, Transcript] = {}
        logging.getLogger("watchfiles").setLevel(logging.WARNING)

    def notice(self, path: Path) -> None:
        self._changed.add(path)
        self._noticed.fire()

    async def watch(self, folder: Path) -> None:
        engine = self.folders[folder]
        while not folder.is_dir():
            await asyncio.sleep(LOOK_SECONDS)
        stop = asyncio.Event()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._parse(engine, folder, stop))
            tasks.create_task(self._sweep(engine))  # it starts once the watch is set, so nothing falls between them
            try:
                await stop.wait()
            finally:
                stop.set()  # cancelling alone would delay the service's exit by five seconds

    async def _parse(self, engine: str, folder: Path, stop: asyncio.Event) -> None:
        pace: Json = {"debounce": 200, "step": 100, "ignore_permission_denied": True, "stop_event": stop}
        async for changes in awatch(folder, watch_filter=None, recursive=engine != "opencode", **pace):
            for path in {Path(name) for _, name in changes}:
                if path == folder and not folder.is_dir():
                    raise FileNotFoundError(folder)  # the worker is then restarted
                for file in path.rglob("*.jsonl") if engine != "opencode" and path.is_dir() else [path]:
                    if file.suffix == ".jsonl" or file.match("opencode*.db") or file.match("opencode*.db-wal"):
                        self.notice(file.with_name(file.name.removesuffix("-wal")))

    async def _sweep(self, engine: str) -> None:
        files = await asyncio.to_thread(terminals.session_files, engine, self._app.config)
        found = await asyncio.to_thread(transcripts.read, files, logger().warning)
        self._backlog += [each for each in found if terminal_recording.behind(self._app, each)]
        self._noticed.fire()

    async def read(self) -> None:
        """Imports changed session files for ever. Fresh changes go before the backlog."""
        while True:
            noticed = self._noticed.next
            changed, self._changed = [each for each in self._changed if each.is_file()], set()
            fresh = await asyncio.to_thread(transcripts.read, changed, logger().warning) if changed else []
            deferred, self._deferred = self._deferred, {}
            for transcript in (deferred | {each.source: each for each in fresh}).values():
                await self._take(transcript)
            while self._backlog and not self._changed:
                await self._take(self._backlog.pop())
                await asyncio.sleep(0)
            await wait_any(noticed, seconds=LOOK_SECONDS if self._deferred else None)

    async def _take(self, transcript: Transcript) -> None:
        try:
            if (
                terminal_recording.behind(self._app, transcript)
                and await terminal_recording.record_new_rows(self._app, transcript) is None
            ):
                self._deferred[transcript.source] = transcript
        except Exception:  # one bad file must not block the others
            logger().exception("A terminal's session file could not be read.", source=transcript.source)
