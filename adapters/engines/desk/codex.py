"""Connects to the daemon that Codex's terminals share, and subscribes to each thread while it is active."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from itertools import count
from pathlib import Path

import aiohttp

from adapters.app.core.app import App
from adapters.app.core.terminal_connections import TerminalConnection
from adapters.app.ports.engines import SendPrompt
from adapters.app.system.json_type import Json
from adapters.app.usecases import terminal_requests
from adapters.engines import terminals, translation
from adapters.engines.codex import requests
from adapters.engines.codex.protocol import CLIENT

LOOK_SECONDS = 0.5
LONGEST_PAUSE = 2
LAST_TURN = {"limit": 1, "itemsView": "full"}  # a request to apply a patch does not repeat the patch


async def attach(app: App, notice: Callable[[Path], None]) -> None:
    path = terminals.home("codex", app.config) / "app-server-control" / "app-server-control.sock"
    while True:
        while not path.exists():
            app.terminals.all_back()
            await asyncio.sleep(LOOK_SECONDS)
        with suppress(aiohttp.ClientError, OSError):
            async with (
                aiohttp.ClientSession(connector=aiohttp.UnixConnector(str(path.resolve()))) as client,
                client.ws_connect("http://localhost/", max_msg_size=0) as socket,
            ):
                await Daemon(app, socket, notice).run()
        app.terminals.all_back()
        await asyncio.sleep(LONGEST_PAUSE)  # a daemon that died leaves its socket


class Daemon:
    def __init__(self, app: App, socket: aiohttp.ClientWebSocketResponse, notice: Callable[[Path], None]) -> None:
        self._app, self._socket, self._notice = app, socket, notice
        self._tasks, self._numbers = asyncio.TaskGroup(), count()
        self._calls: dict[str, asyncio.Future[Json]] = {}
        self._connections: dict[str, TerminalConnection] = {}
        self._threads: dict[str, Json] = {}  # those that it listens to
        # by thread, the terminals open when it last became active
        self._terminals: dict[str, list[terminals.Program]] = {}
        self._items: dict[str, Json] = {}
        self._settled: dict[str, asyncio.Future[None]] = {}

    async def run(self) -> None:
        try:
            async with self._tasks:
                self._tasks.create_task(self._greet())
                async for frame in self._socket:
                    if frame.type is aiohttp.WSMsgType.TEXT:
                        self._parse(frame.json())
                raise ConnectionResetError
        except* ConnectionError:
            pass
        finally:
            for thread, line in self._connections.items():
                self._app.terminals.close(thread, line)

    async def _call(self, method: str, **params: object) -> Json:
        """Calls the daemon and returns its whole reply, which has `result` or `error`."""
        key = f"tapeline:{next(self._numbers)}"
        answer = self._calls[key] = asyncio.Future[Json]()
        await self._socket.send_json({"id": key, "method": method, "params": params})
        async with asyncio.timeout(terminal_requests.RETURN_SECONDS):
            return await answer

    async def _greet(self) -> None:
        await self._call("initialize", **CLIENT)
        await self._socket.send_json({"method": "initialized"})
        for thread in (await self._call("thread/loaded/list"))["result"]["data"]:
            read = await self._call("thread/read", threadId=thread)
            self._status_changed(thread, read.get("result", {}).get("thread", {}).get("status", {}).get("type", "idle"))
        self._app.terminals.all_back()

    def _parse(self, line: Json) -> None:
        match line:
            case {"id": key, "method": _, "params": {"threadId": _}}:
                self._settled[str(key)] = settled = asyncio.get_running_loop().create_future()
                self._tasks.create_task(self._asked(line, settled))
            case {"id": str(key)} if (answer := self._calls.pop(key, None)) and not answer.done():
                answer.set_result(line)
            case {"method": "thread/status/changed", "params": {"threadId": thread, "status": {"type": state}}}:
                self._status_changed(thread, state)
            case {"method": "thread/started", "params": {"thread": {"id": thread, "ephemeral": False}}}:
                self._status_changed(thread, "idle")
            case {"method": "thread/closed", "params": {"threadId": thread}}:
                self._status_changed(thread, "notLoaded")
            case {"method": "item/started", "params": {"item": item}}:
                self._items[item["id"]] = item
            case {"method": "item/completed", "params": {"item": item}}:
                self._items.pop(item["id"], None)
            case {"method": "serverRequest/resolved", "params": {"requestId": key}} if str(key) in self._settled:
                self._settled.pop(str(key)).set_result(None)

    def _status_changed(self, thread: str, state: str) -> None:
        if thread not in self._terminals or (state == "active" and thread not in self._threads):
            self._terminals[thread] = [each for each in terminals.foreign("codex") if "app-server" not in each.words]
        if state != "notLoaded":
            self._app.terminals.open(thread, self._connections.setdefault(thread, partial(self._prompt, thread)))
        elif line := self._connections.pop(thread, None):
            self._app.terminals.close(thread, line)
            del self._terminals[thread]
        self._tasks.create_task(self._listen(thread) if state == "active" else self._leave(thread))

    async def _listen(self, thread: str) -> None:
        """Subscribes to a thread, which makes the daemon repeat its open requests.

        This fails while the thread has no session file, and is retried at its next status change.
        """
        if thread not in self._threads:
            self._threads[thread] = {}
            answer = await self._call("thread/resume", threadId=thread, excludeTurns=True, initialTurnsPage=LAST_TURN)
            if "result" in answer and thread in self._threads:
                self._threads[thread] = answer["result"]["thread"]
                for turn in (answer["result"].get("initialTurnsPage") or {}).get("data", ()):
                    self._items |= {each["id"]: each for each in turn["items"] if each.get("status") == "inProgress"}
            else:
                self._threads.pop(thread, None)
        if path := self._threads.get(thread, {}).get("path"):
            self._notice(Path(path))  # macOS reports no changes to a file that stays open

    async def _leave(self, thread: str) -> None:
        """Unsubscribes from a thread, so that the daemon can unload it once its terminal closes."""
        if (known := self._threads.pop(thread, None)) is not None:
            await self._call("thread/unsubscribe", threadId=thread)
            if path := known.get("path"):
                await asyncio.sleep(LOOK_SECONDS)
                self._notice(Path(path))

    async def _is_shown(self, thread: str) -> bool:
        """Whether the thread's terminal is still open.

        The daemon keeps a thread a minute longer, and does not say which terminal has it. So all candidates must still
        be running: those in the thread's folder, or else all.
        """
        folder = (await self._call("thread/read", threadId=thread)).get("result", {}).get("thread", {}).get("cwd")
        everyone = self._terminals.get(thread, [])
        likely = [each for each in everyone if str(each.folder) == folder] or everyone
        return bool(likely) and all(each.is_running for each in likely)

    async def _prompt(self, thread: str, ask: SendPrompt) -> None:
        if not await self._is_shown(thread):  # it would run under the terminal's settings, with nobody watching
            raise ConnectionRefusedError
        images = [{"type": "image", "url": translation.data_url(each)} for each in ask.images]
        with suppress(TimeoutError):  # it may have arrived; the session file will show
            said = [*images, {"type": "text", "text": ask.text}]
            if "error" in await self._call("turn/start", threadId=thread, input=said, clientUserMessageId=ask.turn):
                raise ConnectionRefusedError

    async def _asked(self, request: Json, settled: asyncio.Future[None]) -> None:
        """Passes a request on to the person. One that Tapeline cannot show is left to the terminal."""
        given = request["params"]
        if not (asked := requests.asked(request, self._items)):
            return
        native = self._threads.get(given["threadId"], {}).get("parentThreadId") or given["threadId"]
        if not (session := await terminal_requests.wait_for_session(self._app, native, lambda now: now.running, 10)):
            return
        key = sha256(f"{given.get('turnId')} {asked[0]} {request['id']}".encode()).hexdigest()[:16]
        if verdict := await terminal_requests.ask_person(self._app, session, key, *asked, settled):
            if reason := requests.reason(request, verdict):
                await self._call("thread/inject_items", **reason)
            await self._socket.send_json(requests.answer(request, verdict))
