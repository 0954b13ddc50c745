"""The main job, as a person in the chat sees it."""

import asyncio
import json

import pytest

from tests.rig import GROUP, OWNER, STRANGER, Call, Fail, Hold, Say, Shell, Write


async def test_a_turn_is_answered_and_recorded_whole(chat):
    chat.ask(Say("Looking.", thinking="First a look."), Shell("echo seen"), Say("It is **done**."), text="Check it")
    shown = await chat.answer("It is done.")
    assert shown.styled("bold") == ["done"]
    assert shown.styled("expandable_blockquote") == ["First a look.\n\nLooking."]
    assert not shown.silent
    events = {event["type"]: event for event in await chat.events()}
    assert events["turn.queued"]["data"]["prompt"]["text"].startswith("Check it")
    assert events["turn.queued"]["actor"] == f"telegram:{OWNER}"
    assert events["reasoning.written"]["data"]["text"] == "First a look."
    assert json.loads(events["tool.called"]["data"]["input"])["command"] == "echo seen"
    assert events["tool.finished"]["data"]["output"] == "seen"
    assert events["approval.decided"]["actor"] == "policy"
    assert events["usage.reported"]["data"]["cost"] > 0
    assert events["turn.finished"]["data"]["answer"] == "It is **done**."
    assert not chat.api.refusals


async def test_the_engine_is_started_ahead_and_stays_warm(chat):
    (engine,) = await chat.until(chat.engines)
    for marker in ("ONE", "TWO"):
        script = chat.ask(Say(marker))
        await chat.answer(marker)
    assert "ONE" in json.dumps(script.requests[0])
    assert chat.engines() == [engine]
    chat.api.say("/new Fresh start")
    await chat.answer("New session “Fresh start”")
    await chat.until(lambda: len(chat.engines()) == 2)
    script = chat.ask(Say("THREE"))
    await chat.answer("THREE")
    assert "ONE" not in json.dumps(script.requests[0]["messages"]).replace("NONE", "")
    assert len(chat.engines()) == 2


async def test_idle_engines_stop_are_capped_and_resume(stage):
    stage.config |= {"idle_engines": 1, "idle_minutes": 0.1}
    await stage.start()
    for thread in (5, 6, 7):
        stage.ask(Say(f"IN{thread}"), thread=thread)
        await stage.answer(f"IN{thread}")
    await stage.until(lambda: len(stage.engines()) <= 1, 4)
    await stage.until(lambda: not stage.engines() and not list((stage.state / "engines").iterdir()))
    script = stage.ask(Say("AGAIN"), thread=5)
    await stage.answer("AGAIN")
    assert "IN5" in json.dumps(script.requests[0])
    assert "IN6" not in json.dumps(script.requests[0])


async def test_messages_during_a_turn_wait_in_order(chat):
    hold = Hold("FIRST")
    chat.ask(hold)
    await hold.reached.wait()
    for marker in ("SECOND", "THIRD"):
        chat.ask(Say(marker))
    await chat.until(lambda: chat.api.transcript().count("Queued:") == 2)
    chat.api.say("/status")
    status = (await chat.answer("Uptime")).text
    for expected in ("claude 2.1.358", "Model: claude-", f"Folder: {chat.project}", "Queue: 2", "running for"):
        assert expected in status
    hold.release()
    await chat.answer("THIRD")
    assert [m.text for m in chat.api.messages.values() if m.text != status] == ["FIRST", "SECOND", "THIRD"]


async def test_a_queued_message_can_be_dropped_or_steer(chat):
    chat.ask(Shell("touch began; while [ ! -e go ]; do sleep 0.05; done"), Say("UNSTEERED"))
    await chat.until((chat.project / "began").exists)
    dropped = chat.ask(Say("DROPPED"), text="Never mind")
    chat.api.tap(await chat.card("Drop"), "Drop")
    await chat.answer("Dropped from the queue")
    chat.ask(Say("STEERED"), text="Change of plan")
    await chat.card("Steer")
    chat.api.say("/queue")
    listing = await chat.card("Steer 1")
    assert "1. Change of plan" in listing.text
    chat.api.tap(listing, "Steer 1")
    await chat.answer("Passed to the running turn")
    await asyncio.sleep(0.3)
    (chat.project / "go").touch()
    await chat.answer("STEERED")
    assert "UNSTEERED" not in chat.api.transcript()
    assert dropped.starts == 0
    assert len(await chat.events("turn.finished")) == len(await chat.events("turn.joined")) == 1


@pytest.mark.parametrize("word", ["/stop", "/cancel", " /ABORT "])
async def test_stop_ends_the_turn_and_its_command(chat, word):
    chat.ask(Shell("touch began; sleep 987"), Say("NEVER"))
    await chat.until((chat.project / "began").exists)
    chat.api.say(word)
    chat.api.say(word)
    await chat.answer("Stopped.")
    await chat.until(lambda: "sleep 987" not in chat.command_lines())
    chat.ask(Say("USABLE"))
    await chat.answer("USABLE")
    assert "NEVER" not in chat.api.transcript()


async def test_each_chat_and_topic_has_its_own_session(stage):
    stage.config["telegram"]["allowed_users"] = [OWNER, 1002]
    await stage.start()
    places = [{}, {"user": 1002}, {"thread": 9}, {"chat": GROUP}, {"chat": GROUP, "thread": 7}]
    for number, place in enumerate(places):
        stage.ask(Say(f"PLACE{number}"), **place)
    for number, place in enumerate(places):
        shown = await stage.answer(f"PLACE{number}")
        assert (shown.chat, shown.thread) == (place.get("chat", place.get("user", OWNER)), place.get("thread"))
    assert len((await stage.cli("sessions", "--json")).lines) == len(places)


async def test_a_stranger_gets_nothing_and_leaves_nothing(stage):
    stage.config["approvals"] = "ask"
    await stage.start()
    stage.ask(Shell("touch made"))
    card = await stage.card()
    await stage.until(lambda: stage.api.confirmed)
    while not await stage.events("approval.shown"):
        pass
    before = len(await stage.events())
    scripts = [stage.ask(Say("NO"), user=STRANGER), stage.ask(Say("NO"), user=STRANGER, chat=GROUP)]
    for text in ("/start", "/status", "/start " + "x" * 22, "spam " * 800):
        stage.api.say(text, user=STRANGER)
    stage.api.tap(card, "Once", user=STRANGER)
    stage.api.push(message={"unheard_of": True})
    await stage.until(lambda: not stage.api.pending)
    assert len(await stage.events()) == before
    assert {shown.chat for shown in stage.api.shown} == {OWNER}
    assert not stage.api.callback_answers
    assert not any(script.starts for script in scripts)
    assert not (stage.project / "made").exists()


async def test_commands_as_people_type_them(chat):
    for typed, expected in [
        ("/start", "Tapeline is ready"),
        ("/PING", "Pong."),
        ("/stop", "Nothing is running."),
        ("/stauts", "Did you mean /status?"),
        ("/decide a b once", "There is no command /decide"),
        ("/help", "/stop · "),
        ("/effort@tapeline_test_bot  High", "The effort is high."),
        ("/model sonnet \u2014global", "has no option --global"),
    ]:
        since = len(chat.api.shown)
        chat.api.say(typed, chat=GROUP)
        await chat.answer(expected, since=since)
    since = len(chat.api.shown)
    chat.api.say("/ping@another_bot", chat=GROUP)
    script = chat.ask(Say("A PATH"), text="/usr/bin/env is broken \u2014really", chat=GROUP)
    await chat.answer("A PATH")
    assert "Pong" not in "".join(shown.text for shown in chat.api.shown[since:])
    assert "\u2014really" in script.prompt
    assert {"new", "stop", "status", "help"} <= {each["command"] for each in chat.api.menu}
    assert len(chat.api.menu) < 15


async def test_a_line_of_many_megabytes_is_read(chat):
    text = "0123456789" * 600_000
    chat.ask(Write(chat.project / "large.txt", text), Say("WRITTEN"))
    await chat.answer("WRITTEN")
    (called,) = await chat.events("tool.called")
    assert json.loads(called["data"]["input"])["content"] == text


async def test_a_background_task_gets_its_own_later_answer(chat):
    chat.model.unprompted(Say("LATER"))
    waits = {"command": "while [ ! -e go ]; do sleep 0.05; done", "description": "Wait", "run_in_background": True}
    chat.ask(Call("Bash", waits), Say("INTERIM"), thread=4)
    await chat.answer("INTERIM")
    chat.api.say("/status", thread=4)
    await chat.answer("Background tasks: 1")
    (chat.project / "go").touch()
    assert (await chat.answer("LATER")).thread == 4


async def test_a_background_subagent_is_waited_for(chat):
    chat.model.unprompted(Say("THE REAL ANSWER"))
    hold = Hold("the subagent's finding")
    deferred = {"description": "Look", "prompt": chat.model.script(hold).cue, "run_in_background": True}
    chat.ask(Call("Agent", deferred), Say("INTERIM"))
    await chat.answer("INTERIM")
    await chat.restart()
    hold.release()
    await chat.answer("THE REAL ANSWER")


async def test_a_task_that_died_with_its_engine_does_not_answer_the_next_prompt(chat):
    chat.model.unprompted(Say("ABOUT THE TASK"))
    chat.ask(Call("Bash", {"command": "sleep 60", "description": "Wait", "run_in_background": True}), Say("BEGUN"))
    await chat.answer("BEGUN")
    await chat.until(lambda: "sleep 60" in chat.command_lines())
    await chat.until(
        lambda: any('"text":"BEGUN"' in each.read_text() for each in chat.home.glob(".claude/*/*/*.jsonl"))
    )
    chat.kill_all()
    await chat.start()
    chat.ask(Say("MY OWN ANSWER"))
    await chat.answer("MY OWN ANSWER")
    assert "wrote no answer" not in chat.api.transcript()


async def test_a_lost_transcript_is_named_and_the_message_still_answered(chat):
    chat.ask(Say("BEFORE"))
    await chat.answer("BEFORE")
    await chat.stop()
    for transcript in (chat.home / ".claude/projects").rglob("*.jsonl"):
        transcript.unlink()
    await chat.start()
    script = chat.ask(Say("AFTER"))
    await chat.answer("AFTER")
    assert "context was lost" in chat.api.transcript() and "BEFORE" in script.prompt
    assert script.starts == 1


async def test_a_failed_turn_keeps_the_history_and_frees_the_session(chat):
    chat.ask(Say("REMEMBERED"))
    await chat.answer("REMEMBERED")
    chat.ask(Fail(400, "The request is malformed"))
    script = chat.ask(Say("NEXT"))
    assert (await chat.answer("The request is malformed")).labels == ["Try again"]
    await chat.answer("NEXT")
    assert "REMEMBERED" in json.dumps(script.requests[0])
    assert (await chat.events("turn.finished"))[1]["data"]["outcome"] == "failed"


async def test_the_list_of_engines_starts_none(stage):
    (program := stage.home / "slow-codex").write_text(f"#!/bin/sh\ntouch {stage.home}/started\n")
    program.chmod(0o700)
    stage.config |= {"codex": {"command": [str(program)]}, "pi": {"command": ["absent"]}}
    await stage.start()
    stage.api.say("/engine")
    shown = await stage.answer("New sessions use claude.")
    assert shown.labels[:2] == ["✓ claude", "codex"] and shown.text.endswith("pi.") and not shown.button("pi")
    assert not (stage.home / "started").exists()
    stage.api.tap(shown, "codex")
    await stage.until(lambda: (stage.home / "started").exists())
