"""Builds the settings that make an OpenCode server ask before each tool call, and checks that it has them."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

MARKER = "tapeline_gate"
UNASKED = ("question", "todowrite", "external_directory")  # as in gate.js
CONTENT = "OPENCODE_CONFIG_CONTENT"


def variables(inherited: Mapping[str, str]) -> dict[str, str]:
    """Returns the environment variables for such a server.

    Raises `ValueError` if the inherited settings are not JSON.
    """
    settings = json.loads(inherited.get(CONTENT) or "{}")
    plugins = [*settings.get("plugin", ()), Path(__file__).with_name("gate.js").as_uri()]
    return {
        CONTENT: json.dumps({**settings, "plugin": plugins}),
        "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        "OPENCODE_PURE": "0",
    }


def foreign_plugin(folder: Path) -> Path | None:
    """Finds a plugin that the repository brings, if any.

    The server would run it on opening the folder, even when told to skip the repository's settings.
    """
    for each in (folder, *folder.parents):
        if each == Path.home():
            break
        for found in each.glob(".opencode/plugin*/*"):
            return found
        for found in (*each.glob("opencode.json*"), *each.glob(".opencode/opencode.json*")):
            if found.is_file() and re.search(rb'"plugins?"\s*:\s*\[\s*[^\s\]]', found.read_bytes()):
                return found
        if (each / ".git").exists():
            break
    return None


def breach(agents: list[dict[str, Any]]) -> str:
    """Returns why the server's rules would let a tool run without asking, or "". The last matching rule wins."""
    for agent in agents:
        if not any(rule["permission"] == MARKER for rule in agent["permission"]):
            return "it has not loaded Tapeline's plugin"
        for rule in reversed(agent["permission"]):
            if rule["action"] == "allow" and rule["permission"] not in UNASKED:
                return f"its agent {agent['name']} may use {rule['permission']} without asking"
            if rule["permission"] == rule["pattern"] == "*":
                break
    return ""
