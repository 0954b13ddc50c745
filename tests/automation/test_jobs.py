"""Jobs, tasks and research, in the chat and on the command line."""

import asyncio
import re
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.automation.support import crash_and_recover, shift_clock
from tests.rig import GROUP, Call, Fail, Hold, Say, Shell, Write
from tests.sessions.test_context import command, knows, turn


async def test_a_job_wakes_at_its_time_apart_from_the_conversation(stage):
    script = stage.model.script(Say("THE REPORT"))
    await stage.start()
    await turn(stage, "one")
    await stage.stop()
    shift_clock(stage, -52)  # so that its first minute is over in a few seconds
    await stage.start()
    made = await command(stage, f"/cron add every 1m Health: {script.cue}", "Made the job “Health”")
    assert len(re.findall(r"\d\d:\d\d", made.text)) == 3
    shift_clock(stage, 0)
    await stage.restart()
    assert (await stage.answer("THE REPORT")).text.startswith("⏰ Health")
    assert "asked-one" not in str(script.requests[0])
    await command(stage, "/cron disable health", "disabled")
    assert "THE REPORT" not in await turn(stage, "two")
    assert len((await stage.cli("sessions", "--json")).lines) == 1
    (run,) = (await stage.cli("cron", "history", "Health", "--json")).lines
    assert "THE REPORT" in (await stage.cli("replay", run["session"])).out


async def test_a_job_is_made_step_by_step_and_managed_with_buttons(chat):
    await command(chat, "/timezone new york", "America/New_York")
    await command(chat, "/timezone Berlinn", "Did you mean Europe/Berlin?")
    chat.api.tap(await command(chat, "/cron", "There is no job"), "Add Job")
    chat.api.tap(await chat.card("weekly"), "weekly")
    await chat.card("weekdays")
    await chat.restart()
    chat.api.tap(await command(chat, "Mon, Wed", "At what time?"), "09:00")
    await chat.answer("What should it do?")
    made = await command(chat, "Review: Look at the PRs", "weekly mon,wed 09:00")
    assert re.search(r"(Mon|Wed) .* 09:00 E[SD]T", made.text)
    await command(chat, "/timezone Asia/Tokyo", "Asia/Tokyo")
    chat.api.tap(await command(chat, "/cron", "09:00 JST"), "Review")
    assert "09:00 JST" in (await chat.cli("cron", "list")).out
    for label in ("Disable", "Enable", "Run now"):
        chat.api.tap(await chat.card(label), label)
    await chat.answer("No script for this")
    await command(chat, "/cron history review", "completed")
    chat.api.tap(await command(chat, "/cron delete Review", "Delete “Review”?"), "Delete")
    await chat.answer("Deleted “Review”")
    await command(chat, "/cron add 0 9 30 2 * Never: x", "“0 9 30 2 *”")
    assert (await chat.cli("cron", "list", "--json")).lines == []


@pytest.mark.needs("pi")
async def test_a_job_keeps_what_it_was_made_with_and_its_result_outlasts_an_outage(chat):
    script = chat.model.script(Shell("touch ran"), hold := Hold("THE REPORT"))
    chat.api.say("/create other", thread=5)
    await chat.answer("New session")
    for line in ("/engine pi", "/new", "/model text-only", f"/cron add daily 3am Job: {script.cue}"):
        chat.api.say(line, thread=5)
    for line in ("/engine claude", "/add main ~/project", "/mode ask"):
        chat.api.say(line, thread=5)
    chat.api.say("/cron run job", thread=5)
    await asyncio.wait_for(hold.reached.wait(), 90)
    chat.api.outage(method="sendMessage")
    hold.release()
    while not await chat.events("run.finished"):
        pass
    chat.api.heal()
    assert (await chat.answer("THE REPORT")).thread == 5 and script.requests[0]["model"] == "text-only"
    assert (chat.home / "tapeline-workspace/other/ran").exists()
    assert (await chat.cli("cron", "remove", "JOB")).code == 0 and not (await chat.cli("cron", "list", "--json")).lines


async def test_missed_runs_are_told_once_and_a_one_time_job_runs_late(stage):
    hourly, once = stage.model.script(Say("NEVER")), stage.model.script(Say("LATE"))
    soon = f"{datetime.now(UTC) + timedelta(hours=2):%Y-%m-%d %H:%M}"
    stage.env["TZ"] = "UTC"
    assert (await stage.cli("cron", "add", "every", "1h", "Hourly:", hourly.cue)).code == 0
    await stage.cli("cron", "add", f"once {soon} Reminder: {once.cue}")
    shift_clock(stage, 10.5 * 3600)
    await stage.start()
    assert "(late: it was due" in (await stage.answer("LATE")).text
    await stage.answer("Hourly missed 10 runs")
    await stage.stop()
    await stage.start()
    await command(stage, "/ping", "Pong")
    assert stage.api.transcript().count("missed") == 1 and (hourly.starts, once.starts) == (0, 1)


async def test_repeated_failures_are_told_once(stage):
    failing = Fail(400, "It broke")
    await stage.cli("cron", "add", f"every 1h Job: {stage.model.script(failing, Say('MENDED')).cue}")
    for hours in (1, 2, 3):
        failing.times = 0 if hours == 3 else failing.times
        shift_clock(stage, hours * 3600 + 5)
        await stage.start()
        await stage.logged("run.finished", hours)
        await command(stage, "/ping", "Pong")
        await stage.stop()
    assert stage.api.transcript().count("It broke") == stage.api.transcript().count("MENDED") == 1
    stage.config["claude"] = {"command": "no-such-program"}
    result = await stage.cli("cron", "run", "job")
    assert result.code == 1 and "was not found on PATH" in result.err


async def test_a_trials_always_belongs_to_the_job_and_a_card_waits_for_the_deadline(stage):
    stage.config |= {"approvals": "ask", "approval_minutes": 0.01, "run_minutes": 0.2}
    await stage.start()
    script = stage.model.script(Shell("mkdir -p made"), Say("RAN"))
    stage.api.tap(await command(stage, f"/cron add daily 3am Night: {script.cue}", "mode ask"), "Trial run")
    card = await stage.card("Always")
    await asyncio.sleep(1.5)  # past the deadline of a card in a chat
    assert "Always, for this job" in card.text and "Night is running" in stage.api.transcript()
    await command(stage, "/cron run Night", "never overlap")
    stage.api.tap(card, "Always")
    await stage.answer("RAN")
    assert (await stage.cli("cron", "run", "Night")).out == "RAN\n"
    stage.api.tap(await command(stage, "/cron show Night", "completed"), "Rules")
    assert "mkdir" in (await stage.card("Revoke")).text
    stage.ask(Shell("mkdir -p made"), Say("ASKED"))
    await stage.answer("Nobody answered")
    await command(stage, f"/cron add daily 4am Slow: {stage.model.script(Hold('NEVER')).cue}", "Slow")
    await command(stage, "/cron run Slow", "passed its deadline")


@pytest.mark.timeout(600)
async def test_a_crash_at_any_step_of_a_run_neither_repeats_nor_loses_it(stage):
    script = stage.model.script(Shell("mktemp ran.XXXX"), Say("REPORTED"))
    await stage.cli("cron", "add", f"every 1d Job: {script.cue}")
    made = time.time()
    for day, fatal in enumerate([*range(1, 24), "run.started", "run.finished"], 1):
        await crash_and_recover(stage, made + day * 86_400, fatal, "REPORTED")
        assert script.starts == len(list(stage.project.glob("ran.*"))) == day, stage.log()
    assert len(await stage.events("run.finished")) == 25


async def test_research_may_read_the_public_web_and_nothing_else(chat):
    steps = Shell("touch made"), Write(chat.project / "a", "a"), Call("WebFetch", {"url": chat.api.url, "prompt": "x"})
    script = chat.model.script(*steps, Call("WebSearch", {"query": "tea"}), Say("## Findings\nGreen. " * 9, seconds=1))
    await command(chat, f"/research Tea {script.cue}", "Researching")
    await chat.answer("Findings")
    assert "three to five questions" in script.prompt and chat.api.previews
    decisions = [event["data"]["decision"] for event in await chat.events("approval.decided")]
    assert decisions[-2:] == ["barred", "rule"] and set(decisions[:-1]) == {"barred"}
    assert [path.name for path in chat.project.iterdir() if path.is_file()] == ["README.md"]
    assert (await chat.cli("sessions", "--json")).lines == []
    chat.api.reply(await chat.answer("Findings"), chat.model.script(Say("MORE")).cue)
    await chat.answer("MORE")
    await turn(chat, "mine", Shell("touch made"))
    assert (chat.project / "made").exists()
    research = next(each for each in (await chat.cli("sessions", "--all", "--json")).lines if "Tea" in each["title"])
    for verb in ("fork", "rerun"):
        assert "has read web pages" in (await chat.cli(verb, research["id"])).err


async def test_tasks_wait_run_apart_and_list_what_needs_a_person_first(stage):
    stage.config["approvals"] = "ask"
    await stage.start()
    await turn(stage, "one")
    script = stage.model.script(Shell("touch made"), Say("TASK DONE"))
    await command(stage, "/task add Later", "Kept for later")
    await stage.cli("tasks", "add", "Build", script.cue)
    stage.api.tap(await command(stage, "/tasks", "2. Build"), "Start 2")
    card = await stage.card()
    await command(stage, "/tasks", f"1. Build {script.cue} · ✋ needs your approval")
    stage.api.tap(card, "Once")
    await stage.answer("TASK DONE")
    knows(str(script.requests[0]), unaware=["one"])
    assert [each["state"] for each in (await stage.cli("tasks", "--json")).lines] == ["review", "open"]
    stage.api.tap(await command(stage, "/tasks", "ready for your review"), "Finish 1")
    await stage.answer("The task is finished")
    await stage.cli("tasks", "cancel", "later")
    await command(stage, "/tasks", "There is no open task")


async def test_forgetting_a_task_or_a_topic_leaves_no_word_of_it(chat):
    await turn(chat, "one")
    card = await command(chat, f"/task add Classified {chat.model.script(Say('BY TASK')).cue}", "Kept for later")
    await command(chat, "/tasks", "not started")
    chat.api.tap(card, "Start now")
    await chat.answer("BY TASK")
    chat.api.say(f"/new_thread Classified {chat.model.script(Say('BY TOPIC')).cue}", chat=GROUP)
    await chat.answer("BY TOPIC")
    for session in (await chat.cli("sessions", "--all", "--json")).lines:
        if "Classified" in session["title"]:
            assert (await chat.cli("forget", session["id"], "--yes")).code == 0
    await chat.stop()
    assert not [path for path in chat.state.rglob("*") if path.is_file() and b"Classified" in path.read_bytes()]
    assert "asked-one" in str(await chat.events())
