"""Telegram at its worst: outages, floods, conflicts, silence and rejections."""

import asyncio
import time

import pytest

from tests.rig import GROUP, TOKEN, Hold, Say, Shell


@pytest.fixture
async def hasty(stage):
    stage.config["telegram"]["timeout_seconds"] = 1
    await stage.start()
    return stage


async def test_conflicts_are_shown_and_outlasted(chat):
    chat.api.conflict(times=9)
    await chat.until(lambda: "another program polls" in chat.log())
    chat.api.say("/ping")
    await chat.answer("Pong", 60)
    assert len([call for call in chat.api.called("getUpdates") if call.refusal]) == 9
    chat.api.say("/health")
    await chat.answer("another program polls")


async def test_a_poll_that_hangs_is_given_up(hasty):
    fault = hasty.api.hang()
    await hasty.until(lambda: fault.hits)
    hasty.api.say("/ping")
    await hasty.answer("Pong")


async def test_the_offset_is_dropped_once_it_has_confirmed(hasty):
    hasty.api.say("/ping")
    await hasty.answer("Pong")
    polls = hasty.api.polls
    await hasty.until(lambda: hasty.api.polls > polls + 1)
    assert "offset" not in hasty.api.called("getUpdates")[-1].parameters


@pytest.mark.parametrize("fault", ["502", "refused"])
async def test_an_answer_waits_out_an_outage_and_is_not_marked(chat, fault):
    hold = Hold("READY")
    chat.ask(hold)
    await hold.reached.wait()
    await chat.api.refuse_connections() if fault == "refused" else chat.api.outage()
    await asyncio.sleep(0.1)
    hold.release()
    await chat.logged("turn.finished")
    await chat.logged("delivery.deferred")
    await chat.api.accept_connections() if fault == "refused" else chat.api.heal()
    assert (await chat.answer("READY")).text == "READY"
    assert TOKEN not in chat.log()


async def test_a_flood_wait_is_kept_whole_across_a_crash_and_keeps_the_formatting(chat):
    fault = chat.api.flood(4)
    chat.ask(Say("**BOLD** answer"))
    await chat.until(lambda: fault.hits)
    began = time.monotonic()
    chat.api.say("/ping")
    await chat.logged("delivery.deferred")
    await chat.until(lambda: not chat.api.pending)
    await chat.restart()
    shown = await chat.answer("BOLD")
    assert shown.at - began > 3.9
    assert (shown.text, shown.styled("bold")) == ("BOLD answer", ["BOLD"])
    assert (await chat.answer("Pong")).at > shown.at


async def test_a_flood_in_one_chat_holds_up_no_other(chat):
    fault = chat.api.flood(149)
    chat.api.say("/ping")
    await chat.until(lambda: fault.hits)
    chat.api.say("/ping", chat=GROUP)
    assert (await chat.answer("Pong")).chat == GROUP
    assert len(chat.api.called("sendMessage")) == 2


async def test_a_burst_keeps_to_telegrams_limits(stage):
    del stage.config["telegram"]["messages_per_second"]
    stage.api.flood_limits = True
    await stage.start()
    for _ in range(8):
        stage.api.say("/ping")
    await stage.until(lambda: len(stage.api.messages) == 8)
    assert not stage.api.refusals


async def test_an_unconfirmed_send_is_repeated_marked_and_only_so_often(hasty):
    hasty.api.swallow()
    hasty.ask(Say("**FIRST**", seconds=1))
    repeat = await hasty.answer("possible repeat")
    assert repeat.styled("bold") == ["FIRST"]
    assert hasty.api.transcript().count("FIRST") == 2
    hasty.api.cut(times=4)
    hasty.ask(Say("SECOND"))
    hasty.ask(Say("THIRD"))
    await hasty.answer("THIRD")
    assert len(await hasty.events("delivery.failed")) == 1


async def test_rejected_markup_arrives_as_plain_text(chat):
    chat.api.reject("Bad Request: can't parse entities: unsupported start tag")
    chat.ask(Say("**Mail** Pat <pat@example.org>"))
    shown = await chat.answer("Pat")
    assert (shown.text, shown.entities) == ("Mail Pat <pat@example.org>", [])


async def test_a_message_that_can_never_be_sent_blocks_no_other(chat):
    chat.api.reject("Bad Request: something unheard of")
    chat.api.say("/start")
    chat.api.say("/ping")
    await chat.answer("Pong")
    assert "unheard" in (await chat.events("delivery.failed"))[0]["data"]["reason"]


async def test_a_group_that_becomes_a_supergroup_keeps_its_session(chat):
    chat.ask(Say("BEFORE"), chat=-55)
    await chat.answer("BEFORE")
    chat.api.reject("Bad Request: group chat was upgraded to a supergroup chat", migrate_to_chat_id=GROUP)
    chat.api.say("/ping", chat=-55)
    assert (await chat.answer("Pong")).chat == GROUP
    script = chat.ask(Say("AFTER"), chat=GROUP)
    await chat.answer("AFTER")
    assert "BEFORE" in str(script.requests[0])


async def test_a_bad_token_is_named_and_not_shown(stage):
    stage.config["telegram"]["token"] = wrong = "424242:" + "W" * 35
    stage.launch()
    await stage.until(lambda: "does not accept the bot token" in stage.log())
    assert "W" * 35 not in stage.log() and wrong not in stage.log()


async def test_the_token_is_in_no_message_no_row_and_no_engine(stage):
    stage.env["TAPELINE_TELEGRAM__TOKEN"] = TOKEN
    await stage.start()
    secret = TOKEN.partition(":")[2]
    slowly = Say(f"It is {TOKEN} " + "and so on " * 20 + "END", seconds=1.5)
    script = stage.ask(Shell("env"), Shell(f"cat {stage.state}/config.toml"), slowly, text=f"Is {TOKEN} mine?")
    assert "It is [secret]" in (await stage.answer("END")).text
    assert secret not in script.prompt + script.results[0] and secret in script.results[1]
    assert not any(secret[:8] in shown.text for shown in stage.api.shown)
    await stage.stop()
    stored = [path for path in stage.state.rglob("*") if path.is_file() and path.name != "config.toml"]
    assert not [path for path in stored if secret.encode() in path.read_bytes()]
    assert secret not in stage.log()
