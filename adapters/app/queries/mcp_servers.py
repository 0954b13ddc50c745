"""Lists the MCP servers that a session's engine gets: Tapeline's own, the presets and the person's."""

import os
import shutil
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from adapters.app import config_file
from adapters.app.config.schema import McpConfig
from adapters.app.core.app import App
from adapters.app.ports.engines import McpServer
from domain.values import Refused

OWN = "tapeline"
SCRIPT = Path(__file__).parents[2] / "mcp/server.py"
BROWSERS = ("chromium", "chromium-browser", "google-chrome")


class Preset(NamedTuple):
    about: str
    command: tuple[str, ...] = ()


def _npm(package: str) -> tuple[str, ...]:
    return (sys.executable, "-I", "-S", str(SCRIPT.with_name("package.py")), package)


PRESETS = {
    "browser": Preset("drives a web browser and takes screenshots", _npm("@playwright/mcp@0.0.88")),
    "fetch": Preset("reads web pages as Markdown", ("uvx", "mcp-server-fetch==2026.10.24")),
    "memory": Preset("keeps notes across sessions", _npm("@modelcontextprotocol/server-memory@2026.8.31")),
    "filesystem": Preset("works on the given folders", _npm("@modelcontextprotocol/server-filesystem@2026.8.31")),
    "github": Preset("works with GitHub", _npm("@modelcontextprotocol/server-github@2025.4.8")),
    "context7": Preset("looks up the documentation of libraries", _npm("@upstash/context7-mcp@4.7.1")),
}


@lru_cache(1)
def _read(home: Path, changed: tuple[int, ...]) -> dict[str, McpConfig]:
    return config_file.load(home).mcp


def configured(app: App) -> dict[str, McpConfig]:
    """Returns the servers now in config.toml. If it is missing or broken, returns those from the service's start."""
    with suppress(OSError, Refused):
        status = (app.home / "config.toml").stat()
        found = _read(app.home, (status.st_ino, status.st_mtime_ns, status.st_size))
        app.secrets.add(secret for each in found.values() for secret in each.secrets())
        return found
    return app.config.mcp


def _preset(home: Path, name: str, given: McpConfig) -> tuple[tuple[str, ...], dict[str, str]]:
    """Returns a preset's arguments and environment variables."""
    match name:
        case "browser":
            program = next(filter(None, map(shutil.which, BROWSERS)), "")
            found = ("--executable-path", program) if program and "--executable-path" not in given.args else ()
            root = ("--no-sandbox",) if os.getuid() == 0 else ()  # Chromium's sandbox does not work for root
            return ("--headless", "--isolated", "--output-dir", str(home / "browser"), *found, *root), {}
        case "memory":
            return (), {"MEMORY_FILE_PATH": str(home / "memory.jsonl")}
        case "github":
            return (), {"GITHUB_PERSONAL_ACCESS_TOKEN": given.token}
        case "context7" if given.token:
            return (), {"CONTEXT7_API_KEY": given.token}
    return given.paths, {}


def _server(home: Path, name: str, given: McpConfig) -> McpServer:
    preset = PRESETS.get(name, Preset(""))
    if given.url:
        bearer = {"Authorization": f"Bearer {given.token}"} if given.token else {}
        return McpServer(name=name, url=given.url, headers=tuple((bearer | given.headers).items()))
    arguments, variables = _preset(home, name, given)
    program, *rest = (*(given.command or preset.command), *arguments, *given.args)
    return McpServer(
        name=name, command=(os.path.expanduser(program), *rest), env=tuple((variables | given.env).items())
    )


def offered(app: App, folder: str, tools: str = "all") -> tuple[McpServer, ...]:
    command = (sys.executable, "-I", "-S", str(SCRIPT), str(app.home), folder)
    if tools != "all":
        return (McpServer(name=OWN, command=(*command, "fetch")),) if tools == "web" else ()
    outside = (_server(app.home, name, each) for name, each in configured(app).items() if each.enabled)
    return (McpServer(name=OWN, command=command), *outside)


def note(app: App) -> str:
    """Returns the sentence for the system prompt that lists the enabled servers."""
    names = [name for name, each in configured(app).items() if each.enabled]
    on = ", ".join(f"{name} ({PRESETS[name].about})" if name in PRESETS else name for name in names)
    return on and f"These MCP servers are on, beside Tapeline's own: {on}."
