"""The content of a secret file stays out of shared pages, exports, backups and /diff, and git asks to print it."""

import subprocess
from base64 import b64encode
from contextlib import closing

import pytest

from adapters.app.queries import exports
from adapters.app.usecases import backups, gate
from adapters.store.sqlite import SQLiteLog
from adapters.wiring import Wiring
from domain import policy
from domain.action import Action
from projections import sessions
from tests.rig import Read, Say, Shell, Write

open_store = Wiring().store_in


def git(folder, *words):
    who = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    return subprocess.run(["git", *who, *words], cwd=folder, capture_output=True, check=True).stdout


def backed_up(chat):
    """The log and the checkpoints' objects that a backup gives back."""
    app, target, home = chat.app, chat.home / "backup", chat.home / "restored"
    head = backups.backup(app.journal.log, app.home, target, open_store, app.git(), app.secrets)
    home.mkdir()
    with closing(SQLiteLog(target, create=False)) as source:
        backups.restore(source, home, open_store)
    assert list(chat.home.glob("backup*")) == [target]
    with closing(open_store(home)) as store:
        assert not store.log.verify(lambda position: None).bad_position
        assert store.log.hash_at(head.position) == head.hash
    objects = [git(each, "cat-file", "--batch-all-objects", "--batch") for each in home.glob("checkpoints/*")]
    return target.read_bytes(), b"".join(objects)


async def test_what_a_tool_wrote_to_a_secret_file_is_not_shared_exported_or_backed_up(stage):
    stage.config["approvals"] = "ask"
    await stage.start()
    stage.ask(Write(".env", "A=marked"), Read(".env"), Write("a.txt", "public"), Say("WRITTEN"))
    await stage.tap(await stage.card(), "This turn")
    await stage.answer("WRITTEN")
    await stage.send("/share")
    store = stage.app.journal.store
    session = sessions.find(store.views.current(), (await stage.events("turn.started"))[0]["session"])
    pages = [exports.document(store, session, form, stage.app.render_page) for form in exports.FORMATS]
    for page in (*pages, stage.api.shown[-1].uploads[0].data, *backed_up(stage)):
        assert b"public" in page and b"marked" not in page


@pytest.mark.parametrize(("name", "text"), [(".env", "A=marked"), ("notes.txt", "ghp_" + "Zk93hfQ1xLm2" * 3)])
async def test_an_uploaded_secret_does_not_leave_in_a_backup(chat, name, text):
    for each in ((name, text.encode()), ("plain.txt", b"public")):
        await chat.send(None, **chat.api.document(*each))
    log, _ = backed_up(chat)
    assert b64encode(b"public") in log and b64encode(text.encode()) not in log and text.encode() not in log


@pytest.mark.parametrize("ignored", ["", ".env"])
async def test_a_copy_of_a_secret_file_is_withheld_too(chat, ignored):
    (chat.project / ".env").write_text("A=marked\n")
    (chat.project / ".gitignore").write_text(ignored)
    chat.ask(Shell("cp .env env.old; echo public > a.txt"), Say("COPIED"))
    await chat.answer("COPIED")
    said = await chat.send("/diff")
    assert "may hold secrets: env.old" in said and "+public" in said and "marked" not in said
    _, objects = backed_up(chat)
    assert b"public" in objects and b"marked" not in objects


def test_git_asks_before_it_prints_a_blob_by_its_id(tmp_path):
    for name in (".env", "a.txt"):
        (tmp_path / name).write_text(name)
    for words in ("init", "add -f .", "commit -m first", "branch other"):
        git(tmp_path, *words.split())
    blob = git(tmp_path, "rev-parse", "--short", "HEAD:.env").decode().strip()
    git(tmp_path, "tag", "-a", "-m", "note", "tagged", blob)
    context = policy.PolicyContext(str(tmp_path.resolve()), "/nonesuch", "/nonesuch/home", "ask", (), gate.RealDisk())

    def passes(line):
        return bool(policy.judge(Action(kind="shell", command=f"git {line}"), context))

    assert not any(map(passes, (f"show {blob}", f"show --stat {blob}", "show tagged", f"diff {blob} HEAD:a.txt")))
    assert all(map(passes, ("log --raw -1", "show other:a.txt", "show --stat other", "diff other..HEAD -- a.txt")))


async def test_a_session_goes_on_after_a_restore_without_its_secret_files(chat):
    await chat.send(None, **chat.api.document(".env", b"A=marked"))
    chat.ask(Write(".env", "A=marked"), Say("WRITTEN"))
    await chat.answer("WRITTEN")
    await chat.settle()
    backed_up(chat)
    await chat.stop()
    chat.state.rename(chat.home / "old")
    (chat.home / "restored").rename(chat.state)
    (chat.home / "old/config.toml").rename(chat.state / "config.toml")
    await chat.start()
    chat.ask(Write("a.txt", "public"), Say("AGAIN"))
    await chat.answer("AGAIN")
    assert "+public" in await chat.send("/diff")
    await chat.send("/share")
    assert b"WRITTEN" in chat.api.shown[-1].uploads[0].data
