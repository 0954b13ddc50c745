"""Following through the engines' records, and what is sent when."""

import json
import time
from datetime import UTC, datetime

import pytest

from tests.rig import Say, Shell

ALONE = {"claude": ["-p"], "codex": ["exec"], "opencode": ["run"], "pi": ["-p"]}


def write_turn(stage, native, answer, at=None):
    """As Claude Code records it."""
    stamp = datetime.fromtimestamp(at or time.time(), UTC).isoformat()
    common = {"isSidechain": False, "sessionId": native, "cwd": str(stage.project), "timestamp": stamp}
    said = {"id": answer, "model": "m", "stop_reason": "end_turn", "content": [{"type": "text", "text": answer}]}
    rows = [{"type": "user", "message": {"content": "A prompt"}}, {"type": "assistant", "message": said}]
    path = stage.home / f".claude/projects/project/{native}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write("".join(json.dumps(common | row) + "\n" for row in rows))


async def answers(stage, count):
    for _ in range(100):
        if len(found := await stage.events("turn.finished")) >= count:
            break
    return [each["data"]["answer"] for each in found]


async def test_each_engines_own_run_is_recorded_once_and_so_is_tapelines(engine, desk):
    await desk.cli("away", "on")
    desk.ask(Shell("ls"), Say("FROM THE CHAT"))
    await desk.answer("FROM THE CHAT")
    script = desk.model.script(Say("Looking."), Shell("ls"), Say("FROM A SHELL"))
    ran = await desk.run(engine, *ALONE[engine], f"Please do {script.cue}")
    assert ran.code == 0, ran.err
    notice = await desk.answer("FROM A SHELL")
    assert notice.text.startswith(f"🖥 {engine} · project")

    script = desk.model.script(Say("AND ON"))
    desk.api.reply(notice, f"Go on {script.cue}", quote="SHELL")
    await desk.answer("AND ON")
    assert "FROM A SHELL" in str(script.requests[0])
    await desk.cli("sync")
    assert await answers(desk, 3) == ["FROM THE CHAT", "FROM A SHELL", "AND ON"]
    assert len((await desk.cli("threads", "--json")).lines) == 2
    assert sum("🖥" in each.text for each in desk.api.messages.values()) == 1


async def test_only_what_happens_while_away_is_sent(desk):
    await desk.stop()
    write_turn(desk, "one", "BEFORE LEAVING")
    await desk.cli("away", "ON")
    write_turn(desk, "one", "WHILE IT WAS DOWN")
    await desk.start()
    await desk.answer("WHILE IT WAS DOWN")

    desk.api.outage(method="sendMessage")
    write_turn(desk, "two", "NEVER SENT")
    await answers(desk, 3)
    await desk.cli("away", "off")
    write_turn(desk, "two", "AT THE DESK")
    assert await answers(desk, 4) == ["BEFORE LEAVING", "WHILE IT WAS DOWN", "NEVER SENT", "AT THE DESK"]
    desk.api.heal()
    desk.api.say("/waiting")
    await desk.answer("Nothing is waiting")
    assert sum("🖥" in each.text for each in desk.api.messages.values()) == 1


async def test_the_chat_can_say_that_the_person_has_left_and_is_back(desk):
    for command, away in (("/away_on", True), ("/away_off", False)):
        since = len(desk.api.shown)
        desk.api.say(command)
        await desk.answer("You are", since=since)
        assert (await desk.cli("away", "--json")).lines[0]["away"] is away


async def test_nothing_is_followed_unless_asked_and_sync_catches_up_once(chat):
    for number in range(3):
        write_turn(chat, f"old{number}", f"ANSWER {number}", time.time() - 86_400 + number)
    assert (await chat.cli("away", "--json")).lines == [{"away": False, "since": None, "following": False}]
    assert "tapeline terminals on" in (await chat.cli("away", "on")).out
    assert not (await chat.cli("sessions", "--json")).lines
    assert "to 3 of the 3 sessions" in (await chat.cli("sync")).out
    assert "Added 0 events" in (await chat.cli("sync")).out
    assert [each["answer"] for each in (await chat.cli("inbox", "--json", "--limit", "2")).lines] == [
        "ANSWER 2",
        "ANSWER 1",
    ]
    chat.api.say("/recent —limit 2")
    assert len((await chat.answer("Tap one")).labels) == 2

    await chat.cli("terminals", "on")
    write_turn(chat, "old0", "NOW FOLLOWED")
    await chat.answer("NOW FOLLOWED")


async def test_hooks_go_beside_the_persons_own_and_come_out_again(stage):
    own = {"model": "é", "hooks": {"Stop": [{"matcher": "", "hooks": [{"type": "command", "command": "say done"}]}]}}
    (kept := stage.home / "dotfiles.json").write_text("\ufeff" + json.dumps(own), newline="\r\n")
    (stage.home / ".claude").mkdir()
    (link := stage.home / ".claude/settings.json").symlink_to(kept)
    for _ in range(2):
        assert (await stage.cli("terminals", "on")).code == 0
    theirs, ours = json.loads(kept.read_bytes())["hooks"]["Stop"]
    assert theirs == own["hooks"]["Stop"][0] and link.is_symlink()

    # Neither with no service nor with a dead one does anything but the shell run.
    hook, stage.env["CLAUDE_CODE_ENTRYPOINT"] = ours["hooks"][0]["command"], "cli"
    for crashed in (False, True):
        if crashed:
            await stage.start()
            await stage.cli("away", "on")
            await stage.until((stage.state / "hooks.hold").exists)
            stage.kill()
        traced = await stage.run("/bin/sh", "-xc", hook, input="{}")
        assert (traced.code, traced.out) == (0, "") and "exec" not in traced.err

    await stage.cli("terminals", "off")
    assert json.loads(kept.read_bytes()) == own


@pytest.mark.parametrize("text", ["{ // a comment\n}", "[]", '{"hooks": {"Stop": 3}}'])
async def test_settings_that_are_not_understood_are_left_alone(stage, text):
    (stage.home / ".claude").mkdir()
    (path := stage.home / ".claude/settings.json").write_text(text)
    refused = await stage.cli("terminals", "on")
    assert refused.code == 1 and str(path) in refused.err and path.read_text() == text
    assert "not followed" in (await stage.cli("terminals")).out


@pytest.mark.needs("pi")
async def test_a_terminals_turn_is_known_after_the_session_has_left_its_record(desk):
    await desk.cli("away", "on")
    write_turn(desk, "left", "FIRST THERE")
    await desk.answer("FIRST THERE")
    (session,) = (await desk.cli("threads", "--json")).lines
    desk.api.say(f"/switch {session['id']}")
    desk.api.say("/handoff pi")
    desk.ask(Say("ON PI"))
    await desk.answer("ON PI")
    write_turn(desk, "left", "LATER THERE")
    notice, script = await desk.answer("LATER THERE"), desk.model.script(Say("KNOWN"))
    desk.api.reply(notice, script.cue, quote="THERE")
    await desk.answer("KNOWN")
    assert "LATER THERE" in str(script.requests[0])
