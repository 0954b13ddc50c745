"""Finds the terminals that may have an OpenCode session open.

Only the arguments name a session, and the person may later pick any of the project's from a list. OpenCode saves a
model file whenever it opens a session, so that file's time limits which sessions it may be showing.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from adapters.app.config.schema import Config
from adapters.app.ports.engines import Holder
from adapters.engines import terminals
from adapters.engines.terminals import Program

SESSION = "SELECT project_id, time_created / 1000.0 FROM session WHERE id = ?"
PROJECTS = "SELECT directory, project_id FROM project_directory"  # all unlisted folders share the project "global"
SLACK_SECONDS = 1  # a process's start time is imprecise


def holders(native: str, folder: str, config: Config, answered: float) -> Iterator[Holder]:
    for each in terminals.foreign("opencode"):
        if _joins_our_server(each.words, config):
            continue
        if any(native in word for word in each.words):
            yield Holder()
        elif each.shares_home("opencode", config):
            near, files = each.folder == Path(folder), terminals.session_files("opencode", config)
            if near and terminals.grown("opencode", config, native, folder, max(each.began, answered)):
                yield Holder()
            elif any(_may_have_opened(each, file, native, near=near) for file in files):
                yield Holder(sure=False)


def _joins_our_server(words: list[str], config: Config) -> bool:
    """Whether the process is only a client of a server, or is the server in `url` that runs Tapeline's turns."""
    return "attach" in words or bool(config.opencode.url and {"serve", "web"} & set(words))


def _may_have_opened(program: Program, file: Path, native: str, *, near: bool) -> bool:
    try:
        with terminals.database(file) as db:
            found, projects = db.execute(SESSION, (native,)).fetchone(), dict(db.execute(PROJECTS))
    except sqlite3.Error:
        return True
    if not found:
        return False
    project, created = found
    places = map(str, (program.folder, *program.folder.parents))
    lists = near or project == next((projects[each] for each in places if each in projects), "global")
    if program.words[1:2] == ["run"]:  # which has no list
        return lists and created < program.began + SLACK_SECONDS and bool({"-c", "--continue"} & set(program.words))
    serves = bool({"serve", "web"} & set(program.words))  # its clients may be in any folder
    return (lists or serves) and _last_opening(program) >= max(created, program.began - SLACK_SECONDS)


def _last_opening(program: Program) -> float:
    with suppress(FileNotFoundError):
        return (program.path("XDG_STATE_HOME", "~/.local/state") / "opencode/model.json").stat().st_mtime
    return 0
