"""Gives advice on updating an engine that fits the way it was installed."""

import os
import re
import shutil
import subprocess
from contextlib import suppress

from adapters.engines.protocol import EngineProtocol

# Keys match the program's real path, and the first match wins. Homebrew's Node keeps npm's packages in its prefix.
UPDATES = {
    r"/Caskroom/([^/]+)/": "brew upgrade --cask {}",
    r"/Cellar/(?!node[@/])([^/]+)/": "brew upgrade {}",
    r"/mise/installs/(?!node/)([^/]+)/": "mise upgrade",
    r"/\.bun/": "bun add -g {package}@latest",
    r"/pnpm/": "pnpm add -g {package}@latest",
    r"/\.?yarn/": "yarn global add {package}@latest",
    r"/\.volta/": "volta install {package}@latest",
    r"/node_modules/": "npm install -g {package}@latest",
    r"/\.local/share/claude/|/\.claude/local/": "claude update",
    r"/\.opencode/bin/": "opencode upgrade",
}


def how_to_update(protocol: type[EngineProtocol], program: str) -> str:
    path = os.path.realpath(program)
    for part, command in UPDATES.items():
        if found := re.search(part, path):
            return f"Run `{command.format(*found.groups(), package=protocol.PACKAGE)}`."
    return f"Update {path} in the way that you installed it."


def lacking_node(engine: str, protocol: type[EngineProtocol], program: str) -> str:
    """Returns an error message if the program needs a Node that is missing or too old, and otherwise ""."""
    if not protocol.NODE or not os.path.realpath(program).endswith("js"):
        return ""
    found = "there is none on PATH"
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        node = shutil.which("node") or "node"
        version = subprocess.run([node, "--version"], capture_output=True, text=True, timeout=30).stdout.strip("v\n")
        if tuple(map(int, version.split(".")[:2])) >= protocol.NODE:
            return ""
        found = f"{node} is {version}"
    needed = ".".join(map(str, protocol.NODE))
    return f"{engine} needs Node {needed} or later, and {found}. Put a newer Node first on PATH."
