"""Finds the terminals that may have a Pi session open.

A running Pi wipes its arguments, and can pick any folder's session from its list. So a session that begins while a Pi
is open is *unlisted*: its file goes in a folder that lists skip, and only a Pi that is pointed there can open it.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from adapters.app.config.schema import Config
from adapters.app.ports.engines import Holder
from adapters.engines import terminals

UNLISTED = "unlisted-"  # starts the id of such a session, and the name of its folder
FOLDER = "PI_CODING_AGENT_SESSION_DIR"


def chosen_folders(config: Config, folder: str) -> list[Path]:
    """Lists every session folder that Pi's arguments, variables or settings name.

    Pi uses only the first, but a terminal may have other arguments and variables than Tapeline.
    """
    named = [value for name, value in pairwise(config.pi.args) if name == "--session-dir"]
    named.append((os.environ | config.pi.env).get(FOLDER, ""))
    for place in (terminals.home("pi", config), *([Path(folder, ".pi")] if folder else [])):
        with suppress(OSError, ValueError, LookupError, TypeError):
            named.append(str(json.loads((place / "settings.json").read_bytes())["sessionDir"]))
    paths = (Path(folder, os.path.expanduser(each)) for each in named if each)
    return [each for each in paths if each.is_absolute()]


def own_folder(native: str, config: Config) -> Path | None:
    """Returns an unlisted session's folder, or None. Sessions that a terminal starts from one share its folder."""
    if native.startswith(UNLISTED):
        return terminals.home("pi", config) / "sessions/unlisted" / native
    folders = (each.parent for each in terminals.files_of("pi", config, native, "")) if native else ()
    return next((each for each in folders if each.name.startswith(UNLISTED)), None)


def any_open(folder: str, config: Config) -> bool:
    return any(_reaches(each, folder, config) and not _confined_to(each) for each in _open())


def holders(native: str, folder: str, config: Config, answered: float) -> Iterator[Holder]:
    for each in _open():
        own, near = own_folder(native, config), each.folder == Path(folder)
        wrote = terminals.grown("pi", config, native, folder, max(each.began, answered))
        if only := _confined_to(each):
            if own and own.name == only:
                yield Holder(sure=wrote or len(list(own.glob("*.jsonl"))) == 1)
        elif _reaches(each, folder, config) and not (own and each.began < _made(own)):
            yield Holder(sure=near and wrote)


def _reaches(program: terminals.Program, folder: str, config: Config) -> bool:
    return program.folder == Path(folder) or program.shares_home("pi", config)


def _open() -> Iterator[terminals.Program]:
    return (each for each in terminals.foreign("pi") if Path(each.words[0]).name in ("pi", "pi-rpc"))


def _confined_to(program: terminals.Program) -> str:
    name = Path(program.environment.get(FOLDER, "")).name
    return name if name.startswith(UNLISTED) else ""


def _made(folder: Path) -> float:
    """Returns when the folder's first session began, from that file's name."""
    with suppress(ValueError):
        stamp = min(each.name for each in folder.glob("*.jsonl"))[:19]
        return datetime.strptime(stamp, "%Y-%m-%dT%H-%M-%S").replace(tzinfo=UTC).timestamp() - 1
    return 0
