import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from domain.session.state import SessionForgotten
from tests.rig import GROUP, Say, Shell, Write

TRIGGERS = "".join(f"DROP TRIGGER {t}_no_{v};" for t in ("stored_events", "chain") for v in ("update", "delete"))


def tamper(stage, statements):
    with closing(sqlite3.connect(stage.state / "log.db")) as db:
        db.executescript(TRIGGERS + statements)


def holders(stage, text):
    return [file.name for file in stage.state.rglob("*") if file.is_file() and text.encode() in file.read_bytes()]


@pytest.mark.parametrize(
    "statements",
    [
        "UPDATE stored_events SET state = replace(state, '1001', '1002') WHERE rowid = 4",
        "DELETE FROM stored_events WHERE rowid = 4",
        "UPDATE stored_events SET rowid = 1000 WHERE rowid = 4; UPDATE stored_events SET rowid = 4 WHERE rowid = 5",
        "UPDATE bodies SET content = content || ' ' WHERE position = 4",
        "DELETE FROM bodies WHERE position = 4",
    ],
)
async def test_verify_names_the_first_bad_position(stage, history, statements):
    tamper(stage, statements)
    result = await stage.cli("verify")
    assert result.code == 1 and "position 4:" in result.out


async def test_a_kept_head_finds_a_cut_tail(stage, history):
    head = (await stage.cli("verify")).out.split()[-1]
    assert (await stage.cli("verify", "--expect", head.upper())).code == 0
    assert "rewritten" in (await stage.cli("verify", "--expect", "5:" + "0" * 64)).out
    tamper(stage, "DELETE FROM stored_events WHERE rowid > 9; DELETE FROM chain WHERE position > 9")
    result = await stage.cli("verify")
    assert result.code == 1 and "position 10" in result.out and "has lost events" in result.out
    (stage.state / "log.db-head").unlink()  # as whoever cut it on purpose would
    result = await stage.cli("verify", "--expect", head)
    assert result.code == 1 and "position 10" in result.out


async def test_forget_leaves_no_trace_while_the_service_runs(stage, engine):
    stage.config["approvals"] = "ask"
    await stage.start()
    stage.ask(Shell("touch zebrafish"), Say("zebrafish ONE"), Shell("mkdir zebrafish2"), text="zebrafish please")
    stage.api.tap(await stage.card("Always"), "Always")
    await stage.card("Once")
    (key,) = [each["id"] for each in (await stage.cli("sessions", "--json")).lines]
    for line in ("/new", "/recall zebrafish", f"/audit {key}", f"/share {key}"):
        stage.api.say(line)
    script = stage.model.script(Say("TWO"))
    stage.api.reply(await stage.answer("prompt\nzebrafish"), f"What was that? {script.cue}", quote="zebrafish ONE")
    await stage.answer("TWO")
    stage.api.say("/new")
    stage.ask(Say("KEPT"), text="okapi")
    await stage.answer("KEPT")
    assert (await stage.cli("forget", key)).code == 1 and holders(stage, "zebrafish")
    result = await stage.cli("forget", key, "--yes")
    assert f"{engine}'s own session file" in result.out, result.err
    assert (await stage.cli("verify")).code == 0
    assert "zebrafish" not in (await stage.cli("log", "--json")).out and (await stage.cli("search", "okapi")).out
    assert "forgotten" in (await stage.cli("run", "--session", key, "More")).err
    assert not holders(stage, "zebrafish")
    stage.ask(Say("STILL"))
    await stage.answer("STILL")


async def test_the_service_completes_an_erasure_that_was_cut_off(stage, history):
    history.session = "aaaa00000000"
    history.add(SessionForgotten())
    history.store()
    await stage.start()
    assert await stage.events("erasure.completed")
    assert not holders(stage, "half-up") and (await stage.cli("verify")).code == 0


async def test_restore_repeats_nothing(stage):
    stage.config["approvals"] = "ask"
    await stage.start()
    stage.ask(Shell("touch a"), Say("FIRST"))
    await stage.card()
    stage.api.outage(method="sendMessage")
    queued = stage.ask(Say("SECOND"))
    await stage.until(lambda: len(stage.api.called("sendMessage")) > 1)
    assert (await stage.cli("backup", "copy.db")).code == 0
    assert "exists" in (await stage.cli("backup", "copy.db")).err
    stage.kill_all()
    assert "already has a log" in (await stage.cli("restore", "copy.db")).err
    for file in stage.state.glob("log.db*"):
        file.unlink()
    shutil.rmtree(stage.state / "engines")
    assert "cannot be opened" in (await stage.cli("restore", "README.md")).err
    assert (await stage.cli("restore", "copy.db")).code == 0
    with (stage.state / "views.db").open() as made:
        assert len((await stage.cli("sessions", "--json")).lines) == 1
        assert os.fstat(made.fileno()).st_nlink == 1, "the views were made a second time"
    stage.api.heal()
    sent = len(stage.api.called("sendMessage"))
    await stage.start()
    stage.ask(Say("THIRD"))
    await stage.answer("THIRD")
    assert len(stage.api.called("sendMessage")) == sent + 1 and not queued.starts
    assert (await stage.cli("verify")).code == 0


async def test_a_chat_sees_only_its_own_sessions(stage, history):
    await stage.start()
    stage.ask(Write(stage.project / "a.txt", "x"), Say("DONE"), chat=GROUP)
    await stage.answer("DONE")
    assert (await stage.cli("rebuild")).code == 0
    asked = {
        "/recall floor": "Nothing matches all",
        "/share aaaa": "No session",
        "/audit": "allowed by policy",
        "/verify": "verify --expect",
        "/usage": "By engine",
    }
    for line, reply in asked.items():
        stage.api.say(line, chat=GROUP)
        assert "codex" not in (await stage.answer(reply)).text
    stage.api.say("/recall floor")
    await stage.answer("half-up")
    stage.api.say("/share aaaa")
    page = await stage.answer("<!doctype html>")
    stage.api.say("/unshare aaaa")
    await stage.answer("The page is deleted")
    since = len(stage.api.shown)
    stage.api.say("/share aaaa")
    second = await stage.answer("<!doctype html>", since=since)
    stage.api.say("/unshare aaaa")
    await stage.answer("The page is deleted", since=since)
    deleted = [call.parameters["message_id"] for call in stage.api.called("deleteMessage")]
    assert [deleted.count(each.message_id) for each in (page, second)] == [1, 1]


async def test_the_budget_warns_then_holds_until_lifted(stage):
    stage.config["budget"] = {"tokens": 140}
    await stage.start()
    stage.ask(Say("ONE"))
    await stage.answer("86% of today's budget")
    stage.ask(Say("TWO"))
    card = await stage.card("Lift for today")
    held = stage.ask(Say("THREE"))
    assert "--lift" in (await stage.cli("run", "Hello")).err and not held.starts
    stage.api.tap(card, "Lift for today")
    await stage.answer("THREE")
