"""Relays one session of an OpenCode server as JSON lines on stdio. It runs as a program, with its settings as JSON.

It passes on the events of the session and its subagents, some more than once, and adds its own, whose types start with
"relay.". The server cannot replay events, so after a gap or a silence the relay fetches what it may have missed.
"""

import asyncio
import json
import os
import signal
import sys
import time
from contextlib import suppress
from secrets import token_hex

import httpx

from adapters.app.system.json_type import Json
from adapters.engines.opencode import commands, servers
from adapters.engines.opencode.link import Link
from adapters.engines.opencode.server import Unavailable

SILENCE_SECONDS = 15
UNREACHABLE_SECONDS = 120
CAUGHT_UP_MESSAGES = 100
PASSED = ("message.", "permission.", "question.", "todo.", "session.status", "session.error")
BROKE_OFF = "The connection to OpenCode's server broke off."


def _fresh_id(kind: str) -> str:
    """Makes an id in the server's own format, which sorts by time."""
    return f"{kind}_{(int(time.time() * 1000) << 12) % (1 << 48):012x}{token_hex(7)}"


class Relay:
    def __init__(self, settings: Json) -> None:
        self._link, self._session = Link(settings), settings["native"]
        self._settings = settings
        self._family: set[str] = set()  # the session and those of its subagents
        self._messages: set[str] = set()
        self._working = False
        self._since = 0  # when the turn began, by the server's clock
        self._unanswered: Json | None = None  # the last prompt, until the model is called for it
        self._failed = False
        self._heard_at = time.monotonic()
        self._subscribed, self._doubt, self._acting = asyncio.Event(), asyncio.Event(), asyncio.Lock()
        self._listener: asyncio.Task[None] | None = None
        self._ready, self._default = False, ""

    def tell(self, kind: str, **properties: object) -> None:
        line, password = json.dumps({"type": kind, "properties": properties}), self._link.password
        print(line.replace(password, "[secret]") if self._link.own and password else line, flush=True)

    async def run(self) -> None:
        loop, requests = asyncio.get_running_loop(), asyncio.StreamReader(limit=1 << 30)
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(requests), sys.stdin)
        main = asyncio.current_task()
        assert main
        loop.add_signal_handler(signal.SIGTERM, main.cancel)
        watcher = asyncio.create_task(self._watch())
        try:
            with suppress(Unavailable, httpx.HTTPError, ValueError):  # the turn that needs it tries again, and says why
                await self._prepare()
            while line := await requests.readline():
                await self._handle(json.loads(line))
        except (Unavailable, httpx.HTTPError, ValueError) as error:
            print(f"The connection to its server broke: {error}", file=sys.stderr)
        finally:
            watcher.cancel()
            if self._working:  # the server would go on with nobody watching
                with suppress(httpx.HTTPError, TimeoutError):
                    await asyncio.wait_for(self._abort(), 1.5)
            os._exit(0)

    async def _prepare(self) -> None:
        """Does the slow setup before the first prompt.

        That prompt creates the session, so an unused relay leaves none.
        """
        link = self._link
        await link.open()
        self._listener = self._listener or asyncio.create_task(self._listen())
        await link.require_gate()
        if self._session:
            try:
                await link.get(f"/session/{self._session}")
            except httpx.HTTPStatusError as error:
                if error.response.status_code != 404:
                    raise
                self.tell("relay.lost")
                await asyncio.Future()
            self._family.add(self._session)
            if link.own and await self._busy():  # its last relay was killed
                await self._abort()
        providers = (await link.get("/config/providers"))["providers"]
        kept = ("id", "providerID", "name", "capabilities", "cost", "limit", "variants")  # the rest may hold keys
        models = [{key: model.get(key) for key in kept} for each in providers for model in each["models"].values()]
        models = [model | {"variants": list(model["variants"] or ())} for model in models]
        self._default, agents = (await link.get("/config")).get("model", ""), await link.get("/agent")
        primary = [(a["name"], a.get("description")) for a in agents if a["mode"] != "subagent" and not a.get("hidden")]
        await servers.provide(link, self._settings)
        tools = await link.get("/experimental/tool/ids")
        tools += [f"mcp__{name}__*" for name in await link.get("/mcp")]
        self.tell("relay.ready", models=models, default=self._default, agents=primary, tools=tools)
        await self._subscribed.wait()
        self._ready = True

    async def _handle(self, outgoing: Json) -> None:
        match outgoing:
            case {"do": "prompt" | "survey"}:
                try:
                    if not self._ready:
                        await self._prepare()
                    elif not self._link.own:  # it may have been started anew, with other settings
                        await self._link.require_gate()
                    await (self._prompt if outgoing["do"] == "prompt" else self._survey)(outgoing)
                except (Unavailable, httpx.HTTPError, ValueError) as error:
                    said = error.response.text[:500] if isinstance(error, httpx.HTTPStatusError) else str(error)
                    self.tell("relay.refused", turn=outgoing.get("turn", ""), why=said or BROKE_OFF)
            case {"do": "reply"}:
                await self._reply(outgoing["path"], outgoing["body"])
            case {"do": "stop"} if self._working:
                while self._unanswered and not self._failed:  # an abort before the model is called stops nothing
                    await asyncio.sleep(0.02)
                async with self._acting:
                    self._working = False
                    await self._abort()
                    self.tell("relay.echo", **outgoing)
            case _:
                self.tell("relay.echo", **outgoing)

    async def _reply(self, path: str, body: Json) -> None:
        """Posts a reply, and retries until the server is reached. That is safe, since an answered request gives 404."""
        while True:
            with suppress(httpx.TransportError):
                with suppress(httpx.HTTPStatusError):
                    await self._link.post(path, body)
                return
            await asyncio.sleep(1)

    async def _survey(self, outgoing: Json) -> None:
        known = [(each["name"], each.get("description")) for each in await self._link.get("/command")]
        self.tell("relay.echo", **outgoing, commands=known, servers=await self._link.get("/mcp"))

    async def _prompt(self, outgoing: Json) -> None:
        if outgoing.get("command"):
            outgoing = commands.expanded(outgoing, await self._link.get("/command"))
        if not self._session:  # a title saves the model's call that would make one
            made = {"title": outgoing["title"]} | servers.session_rules(self._settings["tools"])
            self._session = (await self._link.post("/session", made))["id"]
            self._family.add(self._session)
        parts = [part | {"id": _fresh_id("prt")} for part in outgoing["body"]["parts"]]
        body = outgoing["body"] | {"messageID": _fresh_id("msg"), "parts": parts}
        # A model that is not named stays the last one used, though the choice may have been cleared since.
        if model := body.get("model") or ("agent" not in body and self._default):
            body["model"] = dict(zip(("providerID", "modelID"), model.partition("/")[::2], strict=True))
        async with self._acting:
            self._since = self._since if self._working else 0
            self._working, self._unanswered, self._failed, self._heard_at = True, body, False, time.monotonic()
            self.tell("relay.taken", turn=outgoing["turn"], session=self._session, images=len(parts) > 1)
            await self._link.post(f"/session/{self._session}/prompt_async", body)

    async def _abort(self) -> None:
        await asyncio.gather(*(self._link.post(f"/session/{each}/abort") for each in self._family))

    async def _busy(self) -> bool:
        return self._session in await self._link.get("/session/status")

    async def _listen(self) -> None:
        reached_at = time.monotonic()
        while not self._link.ended and time.monotonic() < reached_at + UNREACHABLE_SECONDS:
            with suppress(httpx.HTTPError):
                async for event in self._link.events():
                    reached_at = time.monotonic()
                    self._parse(event["type"], event.get("properties") or {})
            await asyncio.sleep(0.25)
        print("Its server has ended, or cannot be reached.", file=sys.stderr, flush=True)
        os._exit(1)

    def _parse(self, kind: str, given: Json) -> None:
        info = given.get("info") or {}
        if kind == "server.connected":
            self._subscribed.set()
            self._doubt.set()
        elif kind == "session.created" and info.get("parentID") in self._family:
            self._family.add(info["id"])
        if given.get("sessionID") not in self._family:
            return
        self._heard_at, ours = time.monotonic(), given["sessionID"] == self._session
        if ours and kind == "message.updated":
            self._note(info)
        if kind.startswith(PASSED):
            self.tell(kind, **given)
        if ours and kind == "session.error":
            self._failed = True
        if ours and self._working and kind in ("session.idle", "session.error"):
            # "Idle" also comes twice, or just before a steered prompt is taken up. After an error it may not come.
            self._settle() if kind == "session.idle" and not (self._unanswered or self._failed) else self._doubt.set()

    def _note(self, message: Json) -> None:
        if self._unanswered and self._unanswered["messageID"] in (message["id"], message.get("parentID")):
            self._since = self._since or message["time"]["created"]
            self._unanswered = None if message["role"] == "assistant" else self._unanswered
        if message["role"] == "assistant" and message["id"] not in self._messages:
            self._messages.add(message["id"])
            if not self._working and not self._acting.locked():
                self._working, self._since = True, message["time"]["created"]
                self.tell("relay.volunteered", turn=message["id"])

    def _settle(self) -> None:
        self._working, self._unanswered, self._failed = False, None, False
        self.tell("relay.settled")

    async def _watch(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._doubt.wait(), SILENCE_SECONDS)
                await asyncio.sleep(0.2)
            doubted = self._doubt.is_set()
            self._doubt.clear()
            silent = time.monotonic() > self._heard_at + SILENCE_SECONDS
            async with self._acting:
                if self._working and (doubted or silent):
                    with suppress(httpx.HTTPError):
                        await self._catch_up(silent)

    async def _catch_up(self, silent: bool) -> None:
        link, busy = self._link, await self._busy()  # asked first, so that the messages of an idle session are whole
        sessions = [self._session]
        for session in sessions:
            children = await link.get(f"/session/{session}/children")
            sessions += [child["id"] for child in children if child["time"]["updated"] >= self._since]
            self._family.add(session)
            messages = await link.get(f"/session/{session}/message", limit=CAUGHT_UP_MESSAGES)
            for message in messages:
                if self._unanswered and session == self._session:
                    self._note(message["info"])
                if self._working and self._since and message["info"]["time"]["created"] >= self._since:
                    self._parse("message.updated", {"sessionID": session, "info": message["info"]})
                    for part in message["parts"]:
                        self.tell("message.part.updated", sessionID=session, part=part)
        for kind in ("permission", "question") if busy else ():
            for request in await link.get(f"/{kind}"):
                if request["sessionID"] in self._family:
                    self.tell(f"{kind}.asked", **request)
        if busy or not self._working:
            return
        if self._failed or not self._unanswered:
            self._settle()
        elif silent:  # it came just as the turn ended. With the same ids, it is not stored twice.
            await link.post(f"/session/{self._session}/prompt_async", self._unanswered)


if __name__ == "__main__":
    asyncio.run(Relay(json.loads(sys.argv[1])).run())
