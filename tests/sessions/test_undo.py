"""Undo where it is not simple: doubt, what checkpoints lack, crashes, and reruns."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.rig import TAPELINE, Hold, Read, Say, Shell, Write, staged
from tests.sessions.test_context import command, turn


async def test_a_turn_that_only_talks_or_reads_takes_no_checkpoint(chat):
    await turn(chat, "one", Read(chat.project / "README.md"), Shell("ls"))
    await command(chat, "/diff", "changed no file")
    assert not await chat.events("checkpoint.wanted") and not (chat.state / "checkpoints").exists()


async def test_a_file_changed_since_is_asked_about_and_never_lost(chat):
    shutil.rmtree(chat.project / ".git")
    mine, other = chat.project / "a.txt", chat.project / "other.txt"
    await turn(chat, "one", Write(mine, "the agent's"))
    await command(chat, "/diff", "1 file changed")
    mine.write_text("my own edit")
    other.write_text("unrelated")
    card = await command(chat, "/undo", "Changed since:\na.txt")
    assert mine.exists()
    chat.api.tap(card, "Undo anyway")
    await chat.answer("The turn is undone")
    assert not mine.exists() and other.exists()
    await command(chat, "/redo", "The turn is back")
    assert mine.read_text() == "my own edit"


async def test_a_folder_or_file_named_like_a_secret_or_not_in_utf8_is_worked_in_and_undone(stage):
    (folder := stage.home / "billing-service").mkdir()
    stage.config |= {"folder": str(folder), "claude": {"env": {"PGPASSWORD": "billing-service"}}}
    await stage.start()
    await turn(stage, "one", Shell("echo ONE > $PGPASSWORD.txt; echo TWO > $(printf 'caf\\351'); echo THREE > plain"))
    made = sorted(folder.iterdir())
    shown = (await command(stage, "/diff", "3 files changed")).text
    assert len(made) == 3 and all(word in shown for word in ("+ONE", "+TWO", "+THREE"))
    stage.api.tap(await command(stage, "/undo", "No tool call of the turn"), "Undo anyway")
    await stage.answer("The turn is undone")
    assert not list(folder.iterdir())
    await command(stage, "/redo", "The turn is back")
    assert sorted(folder.iterdir()) == made and "billing-service" not in stage.api.transcript()


async def test_another_session_in_the_folder_is_a_doubt(chat):
    await turn(chat, "one", Shell("touch a"))
    chat.ask(Shell("touch b"), Say("ELSEWHERE"), thread=5)
    await chat.answer("ELSEWHERE")
    chat.api.tap(await command(chat, "/undo", "Another session"), "Cancel")
    await chat.answer("Nothing was changed")
    assert (chat.project / "a").exists()


async def test_what_checkpoints_lack_is_named_and_left_alone(chat):
    project = chat.project
    (project / ".gitignore").write_text("kept.log\n")
    (project / ".gitattributes").write_text("* text eol=lf\n")
    (project / "kept.log").write_text("precious")
    (project / "huge.bin").write_bytes(bytes(21 << 20))
    (project / "dos.txt").write_bytes(b"a\r\nb\r\n")
    (project / "dos.txt").chmod(0o600)
    await chat.run("git", "init", "inner")
    (project / "inner/nested.txt").write_text("old")
    changes = ": > .gitignore; echo small > huge.bin; echo x > dos.txt; echo new > inner/nested.txt; touch still.bin"
    await turn(chat, "one", Shell(f"{changes}; truncate -s 21M still.bin; ln -s /etc link; touch ':(glob) é*'"))
    assert "still.bin" in (await command(chat, "/undo", "Checkpoints leave out")).text
    await chat.answer("The turn is undone")
    assert (project / "kept.log").read_text() == "precious" and (project / "huge.bin").exists()
    assert (project / "dos.txt").read_bytes() == b"a\r\nb\r\n" and (project / "dos.txt").stat().st_mode & 0o777 == 0o600
    assert (project / "inner/nested.txt").read_text() == "old"
    assert not (project / "link").is_symlink() and not (project / ":(glob) é*").exists()


async def test_an_undo_keeps_folders_that_were_empty_and_restores_a_file_that_grew_huge(chat):
    (chat.project / "var/logs").mkdir(parents=True)
    readme = chat.project / "README.md"
    await turn(chat, "one", Shell("mkdir made; touch made/a var/logs/b; truncate -s 21M README.md"))
    await command(chat, "/undo", "The turn is undone")
    assert readme.read_text() == "A project.\n" and not (chat.project / "made").exists()
    assert list((chat.project / "var/logs").iterdir()) == []
    await command(chat, "/redo", "The turn is back")
    assert readme.stat().st_size == 21 << 20


async def test_the_sessions_patch_applies_and_blame_knows_the_shell(chat):
    await turn(chat, "one", Shell("echo 1 > a.txt"))
    await turn(chat, "two", Shell(r"echo 2 >> a.txt; printf '\0\1' > b.bin"))
    chat.api.say("/diff full")
    (upload,) = (await chat.api.wait(lambda shown: shown.uploads)).uploads
    blame = (await chat.cli("blame", "a.txt")).out
    assert "asked-one" in blame and "asked-two" in blame
    (chat.home / "patch").write_bytes(upload.data)
    await chat.run("git", "clean", "-f")
    assert (await chat.run("git", "apply", chat.home / "patch")).code == 0
    assert ((chat.project / "a.txt").read_text(), (chat.project / "b.bin").read_bytes()) == ("1\n2\n", b"\0\1")


async def test_a_rerun_works_in_a_copy_and_compares(stage):
    script = stage.model.script(Shell("cat a.txt > b.txt; pwd > where.txt; echo changed > a.txt"), Say("Same words"))
    (stage.project / "a.txt").write_text("start\n")
    await stage.cli("run", script.cue)
    (session,) = (await stage.cli("sessions", "--json")).lines
    stage.config["approvals"] = "ask"
    result = await stage.cli("rerun", session["id"], "--model", "sonnet", input="y\n")
    assert result.code == 0 and "Allow [o]nce" in result.err
    for expected in ("The same answer.", "The diff differs:", "original  claude", "claude-sonnet", " tokens  $"):
        assert expected in result.out
    scratch = Path(result.out.rpartition("stay in ")[2].strip().removesuffix("."))
    assert (scratch / "b.txt").read_text() == "start\n"
    assert (stage.project / "where.txt").read_text() == f"{stage.project}\n"


@pytest.mark.needs("claude", "git")
@pytest.mark.timeout(600)
@pytest.mark.parametrize("deferred", ["undo", "clone"])
async def test_a_crash_at_any_step_of_an_undo_or_a_clone_ends_in_a_whole_state(deferred):
    crashing = Path(__file__).parents[1] / "e2e/crashing.py"
    async with staged() as stage:
        for fatal, step in enumerate([*range(1, 15), "rewind.prepared" if deferred == "undo" else "chore.started"]):
            await stage.start()
            if deferred == "undo":
                await turn(stage, f"{fatal}.", Shell("touch a b; rm README.md"))
                await command(stage, "/diff", "3 files changed")
            await stage.stop()
            since, typed = (
                len(stage.api.shown),
                f"/clone copy{fatal} {stage.project}" if deferred == "clone" else "/undo",
            )
            stage.api.say(typed)
            stage.command = [sys.executable, "-P", str(crashing), str(step)]
            stage.launch()
            done = "New session" if deferred == "clone" else "is undone"
            await stage.until(lambda: not stage.running or any(done in m.text for m in stage.api.shown[since:]))  # noqa: B023
            stage.kill()
            stage.command = [TAPELINE, "serve"]
            await stage.start()
            await stage.answer(done, since=since)
            await stage.stop()
            folder = stage.home / f"tapeline-workspace/copy{fatal}" if deferred == "clone" else stage.project
            assert sorted(path.name for path in folder.iterdir()) == [".git", "README.md"], stage.log()
            assert not list(folder.parent.glob(".copy*"))
        assert "Killed after rewind.prepared" in stage.log() or "Killed after chore.started" in stage.log()
        assert len(await stage.events("rewind.finished" if deferred == "undo" else "project.registered")) == 15


async def test_a_backup_carries_the_checkpoints_and_forget_erases_them(chat):
    await turn(chat, "kept", Shell("echo public > kept.txt"))
    await command(chat, "/diff", "1 file changed")
    await command(chat, "/new", "New session")
    await turn(chat, "one", Shell("echo classified > a.txt"))
    await command(chat, "/diff", "1 file changed")
    await command(chat, "/create empty", "New session")
    await command(chat, "/find x", "No file")
    await command(chat, "/switch asked-one", "claude in")
    assert (await chat.cli("backup", chat.home / "backup")).code == 0
    await chat.stop()
    chat.state.rename(chat.home / "old")
    chat.state.mkdir()
    shutil.copy(chat.home / "old/config.toml", chat.state)
    assert (await chat.cli("restore", chat.home / "backup")).code == 0
    await chat.start()
    await command(chat, "/undo", "The turn is undone")
    assert not (chat.project / "a.txt").exists()

    async def objects():
        store = next((chat.state / "checkpoints").glob("*/refs/sessions")).parents[1]
        return (
            await chat.run("sh", "-c", f"git --git-dir {store} cat-file --batch-all-objects --batch | tr -cd a-z")
        ).out

    assert "classified" in await objects()
    assert (await chat.cli("forget", (await chat.cli("current")).out.strip(), "--yes")).code == 0
    assert "classified" not in await objects() and "public" in await objects()


async def test_what_the_person_changed_meanwhile_is_asked_about_and_losses_are_named(stage):
    (app := stage.project / "app").mkdir()
    (stage.project / ".gitignore").write_text(".env\n/app/build/\n")
    for name in (".env", "build/out.txt", "key.txt", "later.txt"):
        (app / name).parent.mkdir(exist_ok=True)
        (app / name).write_text("KEY=secret\n")
    (app / "key.txt").chmod(0o600)
    stage.config["folder"] = str(app)
    await stage.start()
    assert (await command(stage, "/search KEY", "KEY")).text == "key.txt:1:KEY=secret\nlater.txt:1:KEY=secret"
    stage.ask(Shell("rm .env key.txt; echo later.txt > .gitignore; echo newer > later.txt"), hold := Hold("DONE"))
    await hold.reached.wait()
    (app / "mine.txt").write_text("mine")
    hold.release()
    await stage.answer("DONE")
    assert "newer" not in (await command(stage, "/diff", "files changed")).text
    card = await command(stage, "/undo", "The changes may be yours:\nmine.txt")
    assert "cannot be brought back: .env" in card.text and (app / "mine.txt").exists()
    stage.api.tap(card, "Undo anyway")
    await stage.answer("The turn is undone")
    assert (app / "key.txt").stat().st_mode & 0o777 == 0o600


async def test_no_secret_leaves_in_a_backups_checkpoints(chat):
    key = "AKIA" + "ZK93HFQ1XLM2" + "ABCD"
    hidden = {".env": "A=dotenv-marked", 'deep/é "x/id_rsa': "rsa-marked", "settings.py": f"cloud = '{key}'"}
    for name, text in hidden.items():
        (chat.project / name).parent.mkdir(parents=True, exist_ok=True)
        (chat.project / name).write_text(text)
    await turn(chat, "one", Shell("cat .env .env > next; mv next .env"))
    assert "marked" not in (await command(chat, "/diff", "may hold secrets: .env")).text
    await turn(chat, "two", Shell("echo public > a.txt"))
    await command(chat, "/diff", "1 file changed")
    for number in ("1", "2"):  # a home that was restored is backed up too
        assert (await chat.cli("backup", chat.home / f"backup{number}")).code == 0
        await chat.stop()
        chat.state.rename(chat.home / f"old{number}")
        chat.state.mkdir()
        shutil.copy(chat.home / f"old{number}/config.toml", chat.state)
        assert (await chat.cli("restore", chat.home / f"backup{number}")).code == 0
        [store] = (chat.state / "checkpoints").iterdir()
        dump = f"git --git-dir {store} cat-file --batch-all-objects --batch | tr -cd a-zA-Z0-9-"
        held = (await chat.run("sh", "-c", dump)).out
        assert "public" in held and "marked" not in held and key not in held
        await chat.start()
    await command(chat, "/diff", "+public")
    await command(chat, "/undo", "The turn is undone")
    assert not (chat.project / "a.txt").exists()
    chat.api.say("/undo")
    await chat.answer("leaves out files with secrets")
    assert (chat.project / ".env").read_text() == "A=dotenv-marked" * 2
    assert (chat.project / "settings.py").read_text() == hidden["settings.py"]
