"""The ways of macOS, imitated."""

import os
import sqlite3
import subprocess
import sys
from pathlib import Path
from secrets import token_hex

import psutil
import pytest

from adapters.app.system import processes
from adapters.engines import terminals
from adapters.git.store import Store
from adapters.store import requirements
from domain.values import Refused
from tests.rig import Shell
from tests.rig.stage import is_alive


def on_disk(path):
    """The path that a disk which ignores case would take this one for."""
    found = Path("/")
    for name in Path(path).parts[1:]:
        entries = os.listdir(found) if found.is_dir() else []
        found /= next((each for each in entries if each.casefold() == name.casefold()), name)
    return found


async def test_a_folder_may_be_typed_in_another_case_and_a_protected_one_comes_with_advice(chat, monkeypatch):
    (chat.home / "Documents/Site").mkdir(parents=True)
    monkeypatch.setattr(os.path, "lexists", lambda path: on_disk(path).exists())
    monkeypatch.setenv("XPC_SERVICE_NAME", "local.tapeline")
    said = await chat.send("/add site ~/documents/site")
    assert f"in {chat.home}/Documents/Site." in said and "Full Disk Access" in said


async def test_undo_takes_back_a_rename_that_changes_only_case(chat, monkeypatch):
    """Hard links stand for the other spellings that find the file. No listing has them, and they go with it."""
    (chat.project / "Button.tsx").write_text("the only copy")
    unlink, listdir, git = os.unlink, os.listdir, Store.git

    def unlink_all(path):
        for each in listdir(folder := os.path.dirname(path)):
            if each.lower() == os.path.basename(path).lower():
                unlink(os.path.join(folder, each))

    def unlisted():
        return ("Button.tsx", "bUTTON.TSX", "BUTTON.TSX") if (chat.project / "button.tsx").exists() else ()

    def git_unaware(store, *words, **options):
        entries = git(store, *words, **options).split(b"\0")
        return b"\0".join(each for each in entries if each not in [f"?? {name}".encode() for name in unlisted()])

    monkeypatch.setattr(os, "listdir", lambda path: [each for each in listdir(path) if each not in unlisted()])
    monkeypatch.setattr(
        os, "unlink", lambda path, **at: unlink(path, **at) if at or ".tsx" not in str(path) else unlink_all(path)
    )
    monkeypatch.setattr(Store, "git", git_unaware)
    chat.ask(Shell("for name in button.tsx bUTTON.TSX BUTTON.TSX; do ln Button.tsx $name; done"))
    await chat.answer("Done")
    await chat.send("/undo")
    assert {path.name: path.read_text() for path in chat.project.glob("*.tsx")} == {"Button.tsx": "the only copy"}


@pytest.fixture
def like_macos(monkeypatch):
    """Apple's programs show no environment, reading another's can fail, and Node's name is always `node`."""
    real = psutil.Process.environ

    def environ(process):
        if process.pid == os.getppid():
            raise SystemError("returned NULL without setting an exception")
        return {} if process.name() in ("sh", "sleep") else real(process)

    monkeypatch.setattr(psutil, "LINUX", False)
    monkeypatch.setattr(psutil.Process, "environ", environ)


async def test_stop_ends_a_shell_and_its_orphan_though_they_show_no_environment(chat, like_macos):
    chat.api.say("/shell (sleep 30 & echo $! > new; mv new orphan); sleep 30")
    await chat.until((chat.project / "orphan").exists)
    orphan = psutil.Process(int((chat.project / "orphan").read_text()))
    chat.api.say("/stop")
    await chat.until(lambda: not is_alive(orphan))


def test_a_launch_ends_with_the_orphans_of_its_session(like_macos):
    environment = os.environ | {processes.MARK: (launch := token_hex(8))}
    script = "import os, time; os.system('sleep 30 >/dev/null & echo $!'); time.sleep(30)"
    apart = {"env": environment, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", script], **apart) as spooler:
        orphan = psutil.Process(int(spooler.stdout.readline()))
        processes.end_all(launch)
    assert not is_alive(orphan)


def test_a_node_program_is_known_by_its_title(like_macos, monkeypatch):
    title = f"pi{token_hex(4)}"
    with subprocess.Popen([title], executable="cat", stdin=subprocess.PIPE) as terminal:
        monkeypatch.setattr(psutil.Process, "name", lambda process: "node" if process.pid == terminal.pid else "other")
        assert [each.process.pid for each in terminals.foreign(title)] == [terminal.pid]


@pytest.mark.parametrize("fault", ["is 3.31.1", "has no FTS5"])
async def test_an_sqlite_that_will_not_do_is_named_before_anything_is_stored(stage, monkeypatch, fault):
    if "FTS5" in fault:
        monkeypatch.setattr(requirements, "_has_fts5", lambda: False)
    else:
        monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(Refused, match=fault):
        await stage.start()
    assert not (stage.state / "log.db").exists()
