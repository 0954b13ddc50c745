"""What a stop, a crash, a power cut or a full disk can and cannot do."""

import asyncio
import json
import signal
import sqlite3
import sys
from contextlib import closing

from tests.rig import Say, Shell, Write

WAITS = "mktemp ran.XXXX; while [ ! -e go ]; do sleep 0.05; done"


def runs(stage):
    return len(list(stage.project.glob("ran.*")))


async def test_a_repeated_update_starts_no_turn(chat):
    script = chat.ask(Say("ONCE"))
    await chat.answer("ONCE")
    await chat.stop()
    chat.api.redeliver()
    chat.api.say("/ping")
    await chat.start()
    await chat.answer("Pong")
    assert script.starts == chat.api.transcript().count("ONCE") == 1


async def test_a_command_whose_confirmation_was_lost_is_not_run_again(chat):
    chat.api.say("/new")
    await chat.answer("New session")
    await chat.stop()
    for _ in range(2):
        chat.api.redeliver()
        await chat.start()
        await chat.until(lambda: not chat.api.pending)
        await chat.stop()
    assert len(await chat.events("session.opened")) == 1


async def test_a_backlog_is_handled_in_order(stage):
    for marker in ("ONE", "TWO", "THREE"):
        stage.ask(Say(marker))
    await stage.start()
    await stage.answer("THREE")
    assert [m.text for m in stage.api.messages.values() if "Queued" not in m.text] == ["ONE", "TWO", "THREE"]


async def test_sigterm_leaves_a_turn_running_and_ctrl_c_does_not(chat):
    chat.ask(Shell(WAITS), Say("FINISHED"))
    await chat.until(lambda: runs(chat))
    assert await chat.stop(signal.SIGTERM) == 0
    assert len(chat.engines()) == 1
    (chat.project / "go").touch()
    await chat.start()
    await chat.answer("FINISHED")
    assert runs(chat) == 1
    chat.ask(Shell("touch began; sleep 60"))
    await chat.until((chat.project / "began").exists)
    assert await chat.stop(signal.SIGINT) == 0
    assert not chat.processes()
    assert "Traceback" not in chat.log()


async def test_after_a_power_cut_nothing_is_repeated_until_the_person_says_so(chat):
    script = chat.ask(Shell(WAITS), Say("FINISHED"), text="The errand")
    await chat.until(lambda: runs(chat))
    chat.power_cut()
    await chat.start()
    card = await chat.card("Continue")
    assert "interrupted" in card.text
    assert (script.starts, runs(chat)) == (1, 1)
    resumed = chat.model.script(Say("CONTINUED"), cue="was cut off")
    (chat.project / "go").touch()
    chat.api.tap(card, "Continue")
    await chat.until(lambda: resumed.starts or script.starts > 1)
    assert "The errand" in json.dumps(chat.model.requests[-1]["messages"][-2:])
    assert "had other turns since" in await chat.api.callback_answer(chat.api.tap(card, "Continue"))


async def test_a_dead_engine_takes_its_orphans_with_it(chat):
    chat.ask(Shell("touch began; setsid sleep 987"))
    await chat.until((chat.project / "began").exists)
    chat.engines()[0].kill()
    assert "signal 9" in (await chat.card("Continue")).text
    await chat.until(lambda: "sleep 987" not in chat.command_lines())


async def test_a_spare_engine_left_by_a_crash_is_ended(chat):
    (warm,) = await chat.until(chat.engines)
    await chat.restart()
    await chat.until(lambda: len(chat.engines()) == 1 and chat.engines() != [warm])


async def test_a_torn_input_line_never_reaches_the_engine(chat):
    chat.ask(Say("WARM"))
    await chat.answer("WARM")
    await asyncio.sleep(0.2)
    engines = chat.engines()
    chat.kill()
    (folder,) = (chat.state / "engines").iterdir()
    with (folder / "in").open("ab") as lines:
        lines.write(b'{"tapeline": "Ask:torn", "type": "us')
    await chat.start()
    chat.ask(Say("WHOLE"))
    await chat.answer("WHOLE")
    assert chat.engines() == engines


async def test_deleted_views_lose_nothing_and_repeat_nothing(chat):
    chat.api.say("/new Kept")
    script = chat.ask(Shell("mktemp ran.XXXX"), Say("ANSWERED"))
    await chat.answer("ANSWERED")
    while len(await chat.events("checkpoint.taken")) < 2:
        pass
    await chat.stop()

    async def looks():
        listed = await chat.cli("sessions", "--json")
        return listed.out, (await chat.cli("replay", listed.lines[0]["id"])).out

    before, shown = await looks(), len(chat.api.shown)
    (chat.state / "views.db").unlink()
    await chat.start()
    assert await looks() == before
    (chat.state / "views.db").unlink()  # under the running service
    assert await looks() == before
    chat.api.say("/status")
    assert "Kept" in (await chat.answer("Uptime")).text
    assert (len(chat.api.shown), script.starts, runs(chat)) == (shown + 1, 1, 1)


async def test_damaged_views_are_made_again(chat):
    chat.api.say("/new Kept")
    await chat.answer("Kept")
    await chat.stop()
    (chat.state / "views.db").write_bytes(b"not a database" * 1000)
    assert (await chat.cli("sessions", "--json")).lines[0]["title"] == "Kept"


async def test_a_second_service_says_so_and_exits(chat):
    second = await chat.cli("serve")
    assert second.code == 1 and "already running" in second.err
    chat.api.say("/ping")
    await chat.answer("Pong")


async def test_a_newer_log_is_refused_untouched(stage):
    await stage.cli("sessions")
    with closing(sqlite3.connect(stage.state / "log.db")) as db:
        db.execute("PRAGMA user_version = 99")
    before = (stage.state / "log.db").read_bytes()
    for command in ("serve", "sessions", "rebuild"):
        result = await stage.cli(command)
        assert result.code == 1 and "format 99" in result.err and "Traceback" not in result.err
    assert (stage.state / "log.db").read_bytes() == before


FULL_ONCE = """
import errno
from adapters import git, wiring

real = git.GitCheckpoints.checkpoint

def full(*arguments):
    git.GitCheckpoints.checkpoint = real
    raise OSError(errno.ENOSPC, "No space left on device")

git.GitCheckpoints.checkpoint = full
wiring.main()
"""


async def test_a_change_waits_until_there_is_room_for_its_checkpoint(stage):
    stage.command = [sys.executable, "-P", "-c", FULL_ONCE, "serve"]
    await stage.start()
    stage.ask(Write(stage.project / "made.txt", "Made."), Say("WRITTEN"))
    await stage.answer("WRITTEN")
    stage.api.say("/undo")
    await stage.answer("The turn is undone")
    assert "No space left" in stage.log() and not (stage.project / "made.txt").exists()
