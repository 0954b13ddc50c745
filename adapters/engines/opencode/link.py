"""Connects a relay to OpenCode's HTTP server, for one folder."""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import httpx

from adapters.app.system.json_type import Json
from adapters.engines.opencode import permissions, server
from adapters.engines.opencode.server import Unavailable

CALL_SECONDS = 60
HEARTBEATS_SECONDS = 25  # the server sends one every 10


class Link:
    def __init__(self, settings: Json) -> None:
        self._settings = settings
        self.own = not settings["url"]
        self.password = os.environ.get("OPENCODE_SERVER_PASSWORD", "")
        # Loading the certificates is slow, and plain HTTP needs none. Neither may it go through a proxy.
        secure = settings["url"].lower().startswith("https:")
        place = {"directory": settings["folder"]}
        self._http = httpx.AsyncClient(params=place, timeout=CALL_SECONDS, verify=secure, trust_env=secure)

    @property
    def ended(self) -> bool:
        return self.own and not server.runs(Path(self._settings["shared"]))

    async def open(self) -> None:
        given, user = self._settings, os.environ.get("OPENCODE_SERVER_USERNAME", "opencode")
        url = given["url"]
        if (self.own or given["gated"]) and (plugin := permissions.foreign_plugin(Path(given["folder"]))):
            raise Unavailable(
                f"Approvals cannot be enforced here: OpenCode would run the repository's plugin in {plugin} unasked. "
                "If you trust it, move it to your own settings in ~/.config/opencode. Or pick another /engine."
            )
        if self.own:
            place = (Path(given["shared"]), given["program"], given["hostname"], given["port"])
            user, (url, self.password) = "opencode", await asyncio.to_thread(server.join, *place)
        self._http.base_url, self._http.auth = url, httpx.BasicAuth(user, self.password)
        for patience in (1, 2, 4, 8):  # a request that comes while it boots may never be answered
            try:
                return self._check(await self._http.get("/global/health", timeout=patience))
            except httpx.TimeoutException:
                continue
            except httpx.HTTPError:
                break
        raise Unavailable(f"OpenCode's server at {url} does not answer. Start it, or check `url` under [opencode].")

    def _check(self, health: httpx.Response) -> None:
        if health.status_code == 401:
            raise Unavailable("OpenCode's server refused the password. Set `password` under [opencode].")
        version, oldest = health.raise_for_status().json()["version"], self._settings["oldest"]
        if [int(part) for part in version.partition("-")[0].split(".")] < oldest:
            needed = ".".join(map(str, oldest))
            raise Unavailable(f"The server's opencode {version} is too old: Tapeline needs {needed} or later.")

    async def require_gate(self) -> None:
        if (breach := permissions.breach(await self.get("/agent"))) and self._settings["gated"]:
            cure = "Look for a plugin of yours that changes permissions."
            cure = cure if self.own else "Start it as `tapeline opencode-settings` shows, or use /mode auto."
            raise Unavailable(f"Approvals cannot be enforced on OpenCode's server: {breach}. {cure}")

    async def get(self, path: str, **query: str | int) -> Any:
        return (await self._http.get(path, params=query)).raise_for_status().json()

    async def post(self, path: str, body: Json | None = None) -> Any:
        response = (await self._http.post(path, json=body or {})).raise_for_status()
        return response.json() if response.content else None

    async def events(self) -> AsyncIterator[Json]:
        async with self._http.stream("GET", "/event", timeout=HEARTBEATS_SECONDS) as response:
            line = bytearray()  # not `aiter_lines`, which also splits at the separators that JSON leaves in text
            async for chunk in response.raise_for_status().aiter_bytes():
                *ends, rest = chunk.split(b"\n")
                for end in ends:
                    whole, line = line + end, bytearray()
                    if whole.startswith(b"data:"):
                        yield json.loads(whole[5:].decode(errors="replace"))
                line += rest
