"""Updating Tapeline from wherever it was installed. The new version is tried on the side before anything changes."""

import filecmp
import os
import subprocess
import sys
import sysconfig
import tomllib
from asyncio import to_thread
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from adapters.app import installation, processes
from adapters.app.chores import Done, Hands
from domain.chore import UpdateTapeline
from domain.service import SERVICE, RestartRequested, Service
from domain.values import Refused


class Source(NamedTuple):
    url: str
    branch: str  # empty for the default one
    commit: str  # the one that is installed
    checkout: str = ""  # the folder that it was installed from, if any
    editable: bool = False


def _git(*words: str) -> str:
    environment = processes.inherited() | {"GIT_TERMINAL_PROMPT": "0"}
    try:
        result = subprocess.run(
            ["git", *words], env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60
        )
    except subprocess.TimeoutExpired:
        raise Refused("git took over a minute to reach Tapeline's source. Try again later.") from None
    if result.returncode:
        raise Refused(f"Tapeline's source cannot be asked, so update it by hand. {result.stderr.strip()[-500:]}")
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
    remote, _, branch = _git("-C", folder, "rev-parse", "--abbrev-ref", "@{upstream}").partition("/")
    url, commit = _git("-C", folder, "remote", "get-url", remote), _git("-C", folder, "rev-parse", "HEAD")
    editable = bool(origin["dir_info"].get("editable"))
    return Source(url, branch, commit if editable or _is_copy_of(Path(folder)) else "unknown", folder, editable)


def _is_copy_of(checkout: Path) -> bool:
    """An installer notes no commit for a folder, and the folder may have been pulled since."""
    installed = Path(__file__).parents[2]
    files = [each for package in ("adapters", "domain", "projections") for each in (checkout / package).rglob("*.py")]
    _, differing, missing = filecmp.cmpfiles(checkout, installed, [each.relative_to(checkout) for each in files])
    project = tomllib.loads((checkout / "pyproject.toml").read_text("utf-8"))["project"]
    return not (differing or missing) and project["version"] == version("tapeline")


def latest(where: Source) -> tuple[str, str]:
    """Its version and its commit."""
    with TemporaryDirectory() as folder:
        _git("init", "--quiet", folder)
        _git("-C", folder, "fetch", "--quiet", "--depth=1", "--", where.url, where.branch or "HEAD")
        project = tomllib.loads(_git("-C", folder, "show", "FETCH_HEAD:pyproject.toml"))["project"]
        return project["version"], _git("-C", folder, "rev-parse", "FETCH_HEAD^{commit}")


async def perform(hands: Hands, task: UpdateTapeline) -> Done:
    where = await to_thread(source)

    async def must(*command: str) -> None:
        status, printed = await hands.run(*command)
        if status:
            raise Refused(f"The update failed, and the old version goes on running:\n{printed.strip()[-1200:]}")

    async def install(python: str, *what: str) -> None:
        await must(*installation.installer(python), *what)

    with TemporaryDirectory() as folder:
        copy, trial = os.path.join(folder, "source"), os.path.join(folder, "trial")
        await must("git", "clone", "--quiet", "--", where.url, copy)
        await must("git", "-C", copy, "checkout", "--quiet", task.commit)
        await must(sys.executable, "-E", "-P", "-m", "venv", "--without-pip", trial)
        # It sees the present packages, so it fetches only what is new, and can remove none of them.
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": trial}))
        (packages / "present.pth").write_text("\n".join(each for each in sys.path if each.endswith("-packages")))
        pinned = ("--constraint", lock) if os.path.exists(lock := os.path.join(copy, "requirements.lock")) else ()
        await install(os.path.join(trial, "bin/python"), *pinned, installation.requirement(copy))
        await must(os.path.join(trial, "bin/tapeline"), "self-test", "--home", str(hands.app.home))
        if not where.checkout:
            if (await to_thread(latest, where))[1] != task.commit:
                raise Refused("A still newer version came out meanwhile. Send /update again.")
            # pip puts the old files back if it fails, and notes the branch for the next update.
            wanted = installation.git_address(where.url, where.branch)
            on_disk = where.url.startswith("file:")  # an older pip takes no extras with such an address
            await install(sys.executable, *pinned, wanted if on_disk else installation.requirement(wanted))
            if installation.has_pip():  # which keeps what has the same version
                await install(sys.executable, "--force-reinstall", "--no-deps", wanted)
        else:
            before = _git("-C", where.checkout, "rev-parse", "HEAD")
            await must("git", "-C", where.checkout, "fetch", "--quiet")
            await must("git", "-C", where.checkout, "merge", "--quiet", "--ff-only", task.commit)
            try:
                await install(
                    sys.executable, *pinned, *["--editable"] * where.editable, installation.requirement(where.checkout)
                )
            except BaseException:
                _git("-C", where.checkout, "reset", "--keep", before)
                raise
    restart = RestartRequested(chat=hands.request.chat, machine=hands.app.cluster.name if hands.app.cluster else None)
    return Done("Updated. Restarting…", then=lambda change: change.add(Service(SERVICE), restart))
