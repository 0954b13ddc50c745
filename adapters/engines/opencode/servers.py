"""Gives OpenCode a launch's MCP servers. It keeps them for each folder, so all of a folder's sessions share them."""

import asyncio
import fcntl
import json
import time
from hashlib import sha256
from pathlib import Path

from adapters.app.system.json_type import Json
from adapters.engines.opencode.link import Link

NOTHING = {"permission": "*", "pattern": "*", "action": "deny"}  # a denied tool is not offered
LATEST = "-latest"  # a key among the server names: the start time of the launch that last set them
WEB = ("webfetch", "websearch", "tapeline_fetch")


def session_rules(tools: str) -> Json:
    asking = [NOTHING | {"permission": name, "action": "ask"} for name in WEB if tools == "web"]
    return {} if tools == "all" else {"permission": [NOTHING, *asking]}


def _config(server: Json) -> Json:
    if server["url"]:
        return {"type": "remote", "url": server["url"], "headers": dict(server["headers"]), "enabled": True}
    return {"type": "local", "command": server["command"], "environment": dict(server["env"])}


def _digest(value: object) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:16]


async def provide(link: Link, settings: Json) -> None:
    """Connects the launch's MCP servers.

    One that already runs with the same settings is left alone, since another session may be using it.
    """
    wanted = {each["name"]: _config(each) for each in json.loads(Path(settings["servers"]).read_bytes())}
    if not wanted:
        return
    (shared := Path(settings["shared"])).mkdir(0o700, exist_ok=True)
    with (shared / f"mcp-{_digest(settings['folder'])}").open("a+") as file:
        await asyncio.to_thread(fcntl.flock, file, fcntl.LOCK_EX)
        file.seek(0)
        given = dict(line.split() for line in file if line.endswith("\n"))
        running = {name for name, state in (await link.get("/mcp")).items() if state["status"] == "connected"}
        if settings["tools"] == "all":
            # A launch that was slow to start must not bring back the list from before a change.
            launched = settings["wanted_at"]
            if launched < float(given.get(LATEST, 0)) <= time.time() and running:
                return
            given[LATEST] = str(launched)
            stale = {name for name in wanted if name not in running or given.get(name) != _digest(wanted[name])}
            for name in (given.keys() - wanted.keys()) & running:
                await link.post(f"/mcp/{name}/disconnect")
        else:
            stale = wanted.keys() - running
        await asyncio.gather(*(link.post("/mcp", {"name": name, "config": wanted[name]}) for name in stale))
        file.truncate(0)
        file.writelines(f"{name} {mark}\n" for name, mark in (given | {n: _digest(wanted[n]) for n in stale}).items())
