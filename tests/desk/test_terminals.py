"""The real terminal programs of Codex and Claude Code, from the desk to the phone and back."""

import asyncio
import os
import signal
import socket
import time
from contextlib import suppress

import psutil
import pytest

from adapters.engines.desk import hook
from tests.desk.terminal import terminal
from tests.rig import Call, Hold, Say, Shell, Write, missing

ASKS = {"claude": "Do you want to proceed?", "codex": "Would you like to run"}


@pytest.fixture(params=["claude", "codex"])
def engine(request):
    if reason := missing(request.param):
        pytest.skip(reason)
    return request.param


def touch(stage, name):
    wider = {"cmd": f"touch {name}", "sandbox_permissions": "require_escalated", "justification": "To write"}
    return Call("exec_command", wider) if stage.engine == "codex" else Shell(f"touch {name}")


async def leave(stage):
    since = len(stage.api.shown)
    stage.api.say("/away_on")
    await stage.answer("You are away", since=since)


def reply(stage, to, *steps):
    script = stage.model.script(*steps)
    stage.api.reply(to, f"Go on {script.cue}", quote=to.text[-4:])  # its header has the cue of another script
    return script


async def listed(stage, command, state):
    for _ in range(60):
        if found := [each for each in (await stage.cli(command, "--json")).lines if each["state"] == state]:
            return found
    raise AssertionError(f"{command} lists no session that is {state}")


def hooks(stage):
    found = []
    for process in stage.processes():
        with suppress(psutil.Error):
            found += [process] * any(word.endswith("hook.py") for word in process.cmdline())
    return found


async def test_from_the_desk_to_the_phone_and_back(engine, desk):
    async with terminal(desk) as screen:
        await screen.ask(Say("AT THE DESK"))
        [session] = await listed(desk, "inbox", "idle")
        assert session["answer"] == "AT THE DESK"
        await leave(desk)

        await screen.ask(touch(desk, "one"), Say("FIRST *answer*"))
        card = await desk.card("Once")  # although Tapeline's own mode lets everything pass
        assert "touch one" in card.text and engine in card.text and card.labels == ["Once", "Reject"]
        desk.api.tap(card, "Once")
        notice = await desk.answer("FIRST answer")
        assert notice.text.startswith(f"🖥 {engine} · project · Please do")
        assert (desk.project / "one").exists()

        desk.api.say("/restart")
        await desk.answer("is back")
        script = reply(desk, notice, touch(desk, "two"), Say("SECOND"))
        desk.api.tap(await desk.card("Once"), "Once")
        await desk.answer("SECOND")
        await screen.shows("SECOND")
        assert (desk.project / "two").exists() and "AT THE DESK" in str(script.requests[0])

        assert (await desk.cli("away", "off")).code == 0
        await screen.ask(Say("BACK AGAIN"))
        await screen.shows("BACK AGAIN")
        while (await listed(desk, "inbox", "idle"))[0]["answer"] != "BACK AGAIN":
            pass

    assert "Added 0 events" in (await desk.cli("import")).out
    finished = [(each["session"], each["data"]["answer"]) for each in await desk.events("turn.finished")]
    assert finished == [(session["id"], each) for each in ("AT THE DESK", "FIRST *answer*", "SECOND", "BACK AGAIN")]
    said = [each.text for each in desk.api.messages.values()]
    assert [sum(word in each for each in said) for word in ("AT THE DESK", "FIRST", "SECOND", "BACK")] == [0, 1, 1, 0]
    assert "Traceback" not in desk.log()


async def test_the_first_answer_wins(engine, desk):
    await leave(desk)
    async with terminal(desk) as screen:
        script = await screen.ask(touch(desk, "one"), touch(desk, "two"), Say("DONE"))
        card = await desk.card("Once")
        await screen.shows(ASKS[engine])
        while not (desk.project / "one").exists():  # a dialog ignores keys at first
            screen.press("\r")
            with suppress(AssertionError):
                await desk.until((desk.project / "one").exists, 10)
        await desk.api.until(lambda: "Answered in the terminal" in desk.api.messages[card.message_id].text)
        second = await desk.api.wait(lambda shown: "touch two" in shown.text and shown.button("Once"))
        while len(await desk.events("approval.shown")) < 2:
            pass
        await desk.restart()
        desk.api.reply(second, "Not that one")
        await desk.answer("DONE")
        await screen.shows("DONE")
        assert not (desk.project / "two").exists() and "Not that one" in str(script.requests[-1])


async def test_a_question_is_answered_from_the_phone(desk):
    await leave(desk)
    options = [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cold"}]
    question = {"question": "Which colour?", "header": "Colour", "multiSelect": False, "options": options}
    async with terminal(desk) as screen:
        script = await screen.ask(Call("AskUserQuestion", {"questions": [question]}), Say("PAINTED"))
        desk.api.tap(card := await desk.card("Blue"), "Blue")
        await desk.answer("PAINTED")
        assert "Blue" in script.results[0] and "reply to this" in card.text
        reply(desk, desk.api.messages[card.message_id], Say("REPAINTED"))
        await screen.shows("REPAINTED")


async def test_a_terminal_that_cannot_be_reached_goes_on_in_a_fork_and_a_closed_one_by_itself(desk):
    async with terminal(desk) as screen:
        await screen.ask(Say("THE PLAN"))
        [session] = await listed(desk, "inbox", "idle")
        desk.api.say("/inbox")
        picker = await desk.answer("Tap one")
        desk.api.tap(picker, picker.labels[0])
        notice = await desk.answer("THE PLAN")
        script = reply(desk, notice, Say("IN A FORK"))
        await desk.answer("goes on in a fork")
        await desk.answer("IN A FORK")
        assert "THE PLAN" in script.prompt and "IN A FORK" not in screen.text
    reply(desk, notice, Say("IN THE SAME"))
    await desk.answer("IN THE SAME")
    assert (await desk.cli("sync")).code == 0
    finished = [
        (each["data"]["answer"], each["session"] == session["id"]) for each in await desk.events("turn.finished")
    ]
    assert finished == [("THE PLAN", True), ("IN A FORK", False), ("IN THE SAME", True)]


async def test_many_replies_in_a_row_all_get_their_answer(desk):
    await leave(desk)
    async with terminal(desk) as screen:
        await screen.ask(Say("ROUND 0."))
        for number in range(11):  # Claude Code takes eight in a row, and counts anew after a tool call
            steps = [Shell("ls")] * (number == 1)
            reply(desk, await desk.answer(f"ROUND {number}."), *steps, Say(f"ROUND {number + 1}."))
        await desk.answer("ROUND 11.")
        await screen.shows("ROUND 10.")
        assert "ROUND 11." not in screen.text and "in a fork" in desk.api.transcript()


async def delegate(screen, *steps):
    inner = screen.stage.model.script(*steps)
    given = {"description": "Help", "prompt": inner.cue, "subagent_type": "general-purpose"}
    await screen.ask(Call("Agent", given), Say("DELEGATED"), Say("HEARD BACK"))
    return inner


async def test_a_subagents_request_waits_for_the_phone_until_the_person_is_back(desk):
    await leave(desk)
    async with terminal(desk) as screen:
        await desk.until((desk.state / "hooks.hold").exists)
        await delegate(screen, touch(desk, "one"), touch(desk, "two"), Say("HELPED"))
        card = await desk.card("Once")
        await asyncio.sleep(hook.DIALOG_SECONDS + 1)
        desk.api.tap(card, "Once")
        second = await desk.api.wait(lambda shown: "touch two" in shown.text and shown.button("Once"))
        assert (desk.project / "one").exists()
        await desk.cli("away", "off")
        await screen.shows(ASKS["claude"])
        await desk.api.until(lambda: not desk.api.messages[second.message_id].labels)
        assert not (desk.project / "two").exists()


async def test_a_plan_is_accepted_from_the_phone(desk):
    await leave(desk)
    async with terminal(desk, "--permission-mode", "plan") as screen:
        script = await screen.ask(Say("I would do this."), Call("ExitPlanMode", {}), Say("UNDER WAY"))
        desk.api.tap(await desk.card("Accept"), "Accept")
        await desk.answer("UNDER WAY")
        assert "approved" in script.results[0]


async def test_a_window_that_is_closed_in_a_turn_leaves_nothing_open(desk):
    await leave(desk)
    async with terminal(desk) as screen:
        await screen.ask(touch(desk, "one"))
        card = await desk.card("Once")
    await desk.api.until(lambda: not desk.api.messages[card.message_id].labels)
    await listed(desk, "inbox", "idle")
    assert not (desk.project / "one").exists()


@pytest.mark.parametrize("engine", ["codex"])
async def test_a_patch_that_was_asked_while_the_service_was_down_is_shown_whole(engine, desk):
    await leave(desk)
    await desk.stop()
    async with terminal(desk) as screen:
        await screen.ask(Write("new.txt", "A new line\n"), Say("WRITTEN"))
        await screen.shows("Would you like to make")
        await desk.start()
        card = await desk.card("Once")
        assert "+A new line" in card.text
        desk.api.tap(card, "Once")
        await desk.answer("WRITTEN")
        assert (desk.project / "new.txt").exists()


async def test_a_prompt_waits_for_the_terminals_turn_and_then_goes_there_at_the_desk_too(engine, desk):
    async with terminal(desk) as screen:
        await screen.ask(held := Hold("SLOW ONE"))
        [session] = await listed(desk, "threads", "running")
        script = desk.model.script(Say("NEXT ONE"))
        assert "queued" in (await desk.cli("reply", session["id"], "--message", script.cue)).out
        held.release()
        await screen.shows("NEXT ONE")
    assert not desk.api.messages


@pytest.mark.parametrize("engine", ["codex"])
async def test_a_codex_without_its_daemon_goes_on_in_a_fork(engine, desk):
    async with terminal(desk, "--no-daemon") as screen:
        await screen.ask(Say("THE PLAN"))
        [session] = await listed(desk, "inbox", "idle")
        ran = await desk.cli("run", "--session", session["id"], desk.model.script(Say("IN A FORK")).cue)
        assert (ran.code, ran.out) == (0, "IN A FORK\n") and "goes on in a fork" in ran.err


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
async def test_a_service_that_is_down_does_not_hold_the_terminal_up_while_away(desk, how):
    await leave(desk)
    async with terminal(desk) as screen:
        await screen.ask(Say("FIRST"))
        notice = await desk.answer("FIRST")
        await desk.until(lambda: hooks(desk))
        await desk.stop(how)
        os.utime(desk.state / "hooks.hold", (time.time() + 3600,) * 2)  # so no hook ends merely by a time limit
        await screen.shows("? for shortcuts")
        await screen.ask(Say("WITHOUT TAPELINE"))
        await screen.shows("WITHOUT TAPELINE")
        await screen.shows("? for shortcuts")
        assert not hooks(desk)
        await desk.start()
        await desk.answer("WITHOUT TAPELINE")
        script = reply(desk, notice, Say("IN A FORK"))
        await desk.answer("IN A FORK")
        assert "goes on in a fork" in desk.api.transcript() and "WITHOUT TAPELINE" in script.prompt


async def test_a_suspended_service_does_not_hold_the_terminal_for_good(desk):
    await leave(desk)
    async with terminal(desk) as screen:
        await screen.ask(Say("FIRST"))
        await desk.answer("FIRST")
        await desk.until(lambda: hooks(desk))
        desk.process.send_signal(signal.SIGSTOP)
        await screen.shows("? for shortcuts", 3 * hook.SILENT_SECONDS)
        assert not hooks(desk)


async def test_a_turn_that_ends_during_a_restart_still_takes_a_reply(desk):
    def refused():
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(desk.state / "hooks.sock"))

    await leave(desk)
    async with terminal(desk) as screen:
        await screen.ask(held := Hold("FIRST"))
        await desk.until((desk.state / "hooks.hold").exists)
        desk.api.say("/restart")
        await desk.until(refused)
        held.release()
        reply(desk, await desk.answer("FIRST"), Say("SECOND"))
        await screen.shows("SECOND")


async def test_a_request_is_kept_through_a_downtime_also_if_it_comes_during_it(desk):
    await leave(desk)
    async with terminal(desk) as screen:
        await desk.until((hold := desk.state / "hooks.hold").exists)
        await desk.stop()
        os.utime(hold, (0, 0))
        await screen.ask(touch(desk, "one"), Say("FIRST"))
        await screen.shows(ASKS["claude"])
        await desk.start()
        card = await desk.card("Once")
        while not await desk.events("approval.shown"):
            pass
        await desk.stop()
        desk.api.tap(card, "Once")
        await desk.start()
        await desk.answer("FIRST")
        assert (desk.project / "one").exists()


async def test_a_tap_during_a_downtime_does_not_claim_what_the_terminal_has_refused(desk):
    await leave(desk)
    async with terminal(desk) as screen:
        await screen.ask(touch(desk, "one"))
        card = await desk.card("Once")
        await screen.shows(ASKS["claude"])
        await desk.stop()
        while hooks(desk):  # a dialog ignores keys at first
            screen.press("\x1b")
            with suppress(AssertionError):
                await desk.until(lambda: not hooks(desk), 5)
        desk.api.tap(card, "Once")
        await desk.start()
        await desk.api.until(lambda: not desk.api.messages[card.message_id].labels)
        assert "terminal" in desk.api.messages[card.message_id].text and not (desk.project / "one").exists()


@pytest.mark.parametrize("engine", ["codex"])
async def test_a_reply_just_after_a_codex_terminal_has_closed_is_under_tapelines_policy(engine, desk):
    await leave(desk)
    await desk.stop()
    desk.config["approvals"] = "ask"
    await desk.start()
    async with terminal(desk, line="codex -a never -s danger-full-access") as screen:
        await screen.ask(Say("AT THE DESK"))
        notice = await desk.answer("AT THE DESK")
    await desk.until(lambda: "-a never" not in desk.command_lines(), what="the terminal to close")
    reply(desk, notice, Shell("touch unasked"), Say("TRIED"))
    assert "touch unasked" in (await desk.card("This turn")).text
    desk.api.say("/stop")
    await desk.answer("Stopped")
    assert not (desk.project / "unasked").exists()
