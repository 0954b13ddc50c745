"""What an agent does without waiting for a prompt: its own wake-ups, and questions that do not hold its turn."""

import re
import time

import pytest

from tests.chaos.faults import Clock
from tests.contract.moves import only, put, recorded, sent
from tests.rig import Call, Hold, Say


def wakeup(prompt, seconds=3600):
    return Call("ScheduleWakeup", {"delaySeconds": seconds, "reason": "To check", "prompt": prompt, "noop": False})


def once(prompt):
    due = time.gmtime(time.time() + 3600)
    return Call("CronCreate", {"cron": f"{due.tm_min} {due.tm_hour} * * *", "prompt": prompt, "recurring": False})


@pytest.mark.parametrize("timer", [wakeup, once])
async def test_claudes_wakeup_outlasts_its_engine_and_a_restart(stage, timer):
    clock, stage.env["TZ"] = Clock(stage), "UTC"
    await stage.start()
    later = stage.model.script(Say("WOKEN"))
    stage.ask(timer(later.cue), Say("SET"))
    await stage.answer("SET")
    await stage.stop()
    assert not stage.engines()
    clock.shift = 3700
    await stage.start()
    await stage.answer("WOKEN")
    assert later.starts == 1


@pytest.mark.timeout(300)
async def test_a_wakeup_that_claude_keeps_itself_runs_once_as_a_turn(chat):
    later = chat.model.script(hold := Hold("WOKEN"))
    chat.ask(wakeup(later.cue, 60), Say("SET"))
    await chat.until(hold.reached.is_set, 150)
    await chat.api.wait(lambda shown: shown.preview and "SET" not in shown.text, since=len(chat.api.shown))
    hold.release()
    await chat.answer("WOKEN")
    await chat.stop()
    assert (len(await recorded(chat, "turn.queued")), len(await recorded(chat, "turn.volunteered"))) == (1, 1)


async def test_a_repeating_task_of_claudes_is_sent_to_the_jobs(chat):
    script = chat.ask(Call("CronCreate", {"cron": "7 3 * * *", "prompt": "Check"}), Say("TRIED"))
    await chat.answer("TRIED")
    assert "create_job" in script.results[0]


@pytest.fixture
async def default_model(stage):
    settings = stage.home / ".codex/config.toml"
    put(settings, re.sub(r"(?m)^model = .*\n", "", settings.read_text()))
    await stage.start()
    return stage


@only("codex")
async def test_codexs_default_model_asks_with_buttons_and_its_turn_gets_the_answer(default_model, engine):
    chat, questions = default_model, [{"title": "Which colour?", "options": ["Red", "Green"]}]
    script = chat.ask(Call("request_user_input_async", {"questions": questions}), hold := Hold("UNANSWERED"))
    card = await chat.card("Green")
    await hold.reached.wait()
    assert not card.silent and card.labels == ["Red", "Green"] and script.requests[0]["model"] != "gpt-5.5"
    answered = chat.model.script(Say("IT IS GREEN"), cue="Green\n\n[In reply to:]\n> Which colour?")
    chat.api.tap(card, "Green")
    await chat.answer("IT IS GREEN")
    assert script.cue in sent(answered) and len(await recorded(chat, "turn.joined")) == 1


@only("codex")
async def test_codexs_urgent_message_notifies_and_the_next_message_joins_its_turn(default_model, engine):
    chat = default_model
    chat.ask(Call("send_message_to_user_async", {"message": "Is **prod** meant?"}), hold := Hold("UNANSWERED"))
    assert not (await chat.answer("Is prod meant?")).silent
    await hold.reached.wait()
    chat.ask(Say("STAGING THEN"), text="No, staging")
    assert "prod" not in (await chat.answer("STAGING THEN")).text
    assert len(await recorded(chat, "turn.joined")) == 1
