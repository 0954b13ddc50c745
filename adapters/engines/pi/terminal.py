"""Nothing tells which session a Pi shows: it wipes its arguments, and its list has the sessions of every folder.

So a session that begins while any Pi is open is *unlisted*. Its record has a folder of its own, below those that lists
read, and only a Pi that is started on that folder can open it.
"""

from collections.abc import Iterator
from pathlib import Path

from adapters.app.config import Config
from adapters.app.engine_port import Holder
from adapters.engines import terminals

UNLISTED = "unlisted-"  # starts the id of such a session
FOLDER = "PI_CODING_AGENT_SESSION_DIR"


def own_folder(native: str, config: Config) -> Path | None:
    return terminals.home("pi", config) / "sessions/unlisted" / native if native.startswith(UNLISTED) else None


def any_open(config: Config) -> bool:
    return any(each.shares_home("pi", config) and not _confined_to(each) for each in terminals.foreign("pi"))


def holders(native: str, folder: str, config: Config, answered: float) -> Iterator[Holder]:
    for each in terminals.foreign("pi"):
        if (only := _confined_to(each)) or native.startswith(UNLISTED):
            if only == native:
                yield Holder()
        elif each.folder == Path(folder):
            yield Holder(sure=terminals.grown("pi", config, native, max(each.began, answered)))
        elif each.shares_home("pi", config):
            yield Holder(sure=False)


def _confined_to(program: terminals.Program) -> str:
    name = Path(program.environment.get(FOLDER, "")).name
    return name if name.startswith(UNLISTED) else ""
