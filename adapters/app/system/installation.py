"""Detects how this copy of Tapeline was installed, and builds the commands that change it."""

import json
import os
import shlex
import shutil
import sys
from importlib.util import find_spec
from typing import Any
from urllib.parse import unquote, urlsplit

from domain.values import Refused

EXTRAS = {"voice": "faster_whisper", "postgres": "psycopg"}  # each with a module that it brings
TOOLS = {"uv-receipt.toml": "uv tool install --force", "pipx_metadata.json": "pipx install --force"}
UV_PLACES = ("~/.local/bin", "~/.cargo/bin", "/opt/homebrew/bin")


def origin() -> dict[str, Any]:
    """Returns the installer's note of where Tapeline came from (PEP 610)."""
    from importlib.metadata import distribution

    noted: dict[str, Any] = json.loads(distribution("tapeline").read_text("direct_url.json") or "{}")
    return noted


def folder() -> str:
    """Returns the checkout or file that Tapeline was installed from."""
    return unquote(urlsplit(origin().get("url", "")).path)


def requirement(source: str, *more: str) -> str:
    """Builds a pip requirement from a folder or `git+` address, with the installed extras and those in `more`."""
    extras = ",".join(name for name, module in EXTRAS.items() if name in more or find_spec(module))
    if not extras:
        return source
    return f"tapeline[{extras}] @ {source}" if source.startswith("git+") else f"{source}[{extras}]"


def how_to_add(extra: str) -> str:
    """Returns the command that installs an extra into this copy."""
    noted = origin()
    tools = (command for mark, command in TOOLS.items() if os.path.exists(os.path.join(sys.prefix, mark)))
    command = next(tools, f"{shlex.quote(sys.executable)} -m pip install")
    if vcs := noted.get("vcs_info"):
        source = git_address(noted["url"], vcs.get("requested_revision", ""))
    else:
        source = folder() or "."
    editable = " --editable" if noted.get("dir_info", {}).get("editable") else ""
    return f"{command}{editable} {shlex.quote(requirement(source, extra))}"


def git_address(url: str, branch: str) -> str:
    return f"git+{url}@{branch}" if branch else f"git+{url}"


def has_pip() -> bool:
    return bool(find_spec("pip"))


def installer(python: str) -> list[str]:
    """Returns the start of an install command for that Python: pip, or uv if the environment has no pip."""
    if has_pip():
        return [python, "-E", "-P", "-m", "pip", "install", "--quiet"]
    places = os.pathsep.join([os.environ.get("PATH", ""), *map(os.path.expanduser, UV_PLACES)])
    if not (uv := shutil.which("uv", path=places)):
        raise Refused("Tapeline was installed by uv, which is not on the service's PATH. Update it in a terminal.")
    return [uv, "pip", "install", "--quiet", "--python", python, "--reinstall-package", "tapeline"]
