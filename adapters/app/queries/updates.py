"""Finds where Tapeline was installed from, and the latest version there."""

import filecmp
import subprocess
import tomllib
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from adapters.app.system import installation, processes
from domain.values import Refused


class Source(NamedTuple):
    url: str
    branch: str  # empty for the default one
    commit: str  # the one that is installed
    checkout: str = ""  # the folder that it was installed from, if any
    editable: bool = False


def run_git(*words: str) -> str:
    environment = processes.inherited() | {"GIT_TERMINAL_PROMPT": "0"}
    try:
        result = subprocess.run(
            ["git", *words], env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60
        )
    except subprocess.TimeoutExpired:
        raise Refused("git took over a minute to reach Tapeline's git repository. Try again later.") from None
    if result.returncode:
        raise Refused(
            f"Tapeline's git repository cannot be reached, so update it by hand. {result.stderr.strip()[-500:]}"
        )
    return result.stdout.strip()


def source() -> Source:
    origin = installation.origin()
    if vcs := origin.get("vcs_info"):
        return Source(origin["url"], vcs.get("requested_revision", ""), vcs["commit_id"])
    if "dir_info" not in origin:
        raise Refused(
            "Tapeline was not installed from git. Install the new version as you did this one, then /restart."
        )
    folder = installation.folder()
    remote, _, branch = run_git("-C", folder, "rev-parse", "--abbrev-ref", "@{upstream}").partition("/")
    url, commit = run_git("-C", folder, "remote", "get-url", remote), run_git("-C", folder, "rev-parse", "HEAD")
    editable = bool(origin["dir_info"].get("editable"))
    return Source(url, branch, commit if editable or _is_copy_of(Path(folder)) else "unknown", folder, editable)


def _is_copy_of(checkout: Path) -> bool:
    """Whether the installed source equals the checkout, which may have been pulled since. Installers note no commit."""
    installed = Path(__file__).parents[3]
    files = [each for package in ("adapters", "domain", "projections") for each in (checkout / package).rglob("*.py")]
    _, differing, missing = filecmp.cmpfiles(checkout, installed, [each.relative_to(checkout) for each in files])
    project = tomllib.loads((checkout / "pyproject.toml").read_text("utf-8"))["project"]
    return not (differing or missing) and project["version"] == version("tapeline")


def latest(where: Source) -> tuple[str, str]:
    """Fetches the newest version number and commit from the source."""
    with TemporaryDirectory() as folder:
        run_git("init", "--quiet", folder)
        run_git("-C", folder, "fetch", "--quiet", "--depth=1", "--", where.url, where.branch or "HEAD")
        project = tomllib.loads(run_git("-C", folder, "show", "FETCH_HEAD:pyproject.toml"))["project"]
        return project["version"], run_git("-C", folder, "rev-parse", "FETCH_HEAD^{commit}")
