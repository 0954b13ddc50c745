"""Decides whether Claude Code may load a folder's own settings.

Without a terminal it skips its trust dialog, and would start a repository's hooks and MCP servers without asking.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

# An agent definition can declare hooks and servers too. A skill's hooks run only after the skill was allowed.
BRING_PROGRAMS = (".claude/settings.json", ".claude/settings.local.json", ".claude/agents", ".mcp.json")


def distrusted(folder: str, environment: Mapping[str, str]) -> bool:
    """Whether the folder has settings that can run programs, and was never trusted in Claude Code's own dialog."""
    places = [Path(folder), *Path(folder).parents]
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        known = json.loads(Path(environment.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json").read_bytes())
        for place in places:
            if known["projects"].get(str(place), {}).get("hasTrustDialogAccepted"):
                return False
            if (place / ".git").exists():  # trust in a folder above says nothing of a clone inside it
                break
    own = Path.home().resolve()
    return any(os.path.lexists(place / name) for place in places if place != own for name in BRING_PROGRAMS)
