"""The preview: one silent, edited message, which nothing waits for."""

import asyncio
import time

import pytest

from adapters.telegram import outbox
from tests.rig import GROUP, OWNER, Hold, Say, Shell


async def passing(stage, seconds, step=0.25):
    for _ in range(int(seconds / step)):
        await stage.clock.advance(step)
        await asyncio.sleep(0.001)


@pytest.fixture
async def paced(stage):
    """At Telegram's own rates."""
    stage.config["telegram"]["messages_per_second"], stage.api.flood_limits = 1, True
    await stage.start()
    return stage


@pytest.mark.parametrize(("place", "thread"), [(OWNER, None), (OWNER, 4), (GROUP, 7)])
async def test_it_is_posted_with_the_first_words_and_gives_way_to_one_notification(chat, place, thread):
    chat.ask(hold := Hold(" and the end", first="The opening"), chat=place, thread=thread)
    preview = await chat.api.wait("The opening")
    assert (preview.method, preview.thread, preview.labels, preview.silent) == ("sendMessage", thread, ["Stop"], True)
    await chat.settle()
    await chat.restart()
    await chat.settle()
    await chat.clock.advance(1)
    await chat.until(lambda: len(chat.api.previews) > 1)
    hold.release()
    await chat.answer("The opening and the end")
    await chat.until(lambda: not chat.api.live)
    assert [shown.silent for shown in chat.api.shown if shown.method == "sendMessage"] == [True, False]
    assert not chat.api.refusals


async def test_its_button_stops_the_turn_and_its_words_are_not_stored(chat):
    chat.ask(Hold("NEVER", first="Fleeting words"))
    assert "Stopped" in await chat.tap(await chat.api.wait("Fleeting"), "Stop")
    await chat.until(lambda: not chat.api.live)
    assert "Fleeting" not in str(await chat.events("delivery.queued"))


@pytest.mark.parametrize("fault", ["hang", "swallow", "outage", "flood"])
@pytest.mark.parametrize("meets", ["the post", "an edit"])
async def test_a_preview_in_trouble_holds_up_neither_a_card_nor_the_answer(stage, fault, meets, monkeypatch):
    monkeypatch.setattr(outbox, "FINISHING_SECONDS", 0)  # the test ends with a call that never does
    stage.config["approvals"] = "ask"
    await stage.start()
    stage.ask(hold := Hold(" go on", first="Words"), Shell("touch a"), Say("THE ANSWER"))
    if meets == "an edit":
        await stage.api.wait("Words")
        await stage.settle()
    trouble = stage.api.flood(149, "preview") if fault == "flood" else getattr(stage.api, fault)("preview")
    await stage.clock.advance(5)
    await stage.until(lambda: trouble.hits)
    hold.release()
    stage.api.tap(await stage.card(), "Once")
    assert not (await stage.answer("THE ANSWER")).silent


async def test_one_that_is_confirmed_only_after_the_answer_is_still_deleted(chat, monkeypatch):
    confirm, send = asyncio.Event(), chat.api._sendMessage

    async def slowly(parameters):
        sent = send(parameters)
        await confirm.wait() if chat.api.shown[-1].preview else None
        return sent

    monkeypatch.setattr(chat.api, "_sendMessage", slowly)
    chat.ask(hold := Hold(" END", first="Words"))
    await chat.api.wait("Words")
    hold.release()
    await chat.answer("END")
    confirm.set()
    await chat.until(lambda: not chat.api.live)


async def test_topics_share_their_chats_rate_and_leave_room_for_every_answer(paced):
    holds = [Hold(f" END{thread}", first=f"Topic{thread}") for thread in (2, 3, 4)]
    for thread, hold in enumerate(holds, 2):
        paced.ask(hold, thread=thread)
    await paced.until(lambda: all(hold.reached.is_set() for hold in holds))
    await passing(paced, 40)
    assert all(sum(each.thread == thread for each in paced.api.previews) >= 3 for thread in (2, 3, 4))
    began = time.monotonic()
    for hold in holds:
        hold.release()
    await paced.until(lambda: len(paced.api.messages) == 3)
    assert time.monotonic() - began < 0.9 and not paced.api.refusals


async def test_it_says_when_the_turn_waits_for_the_person(stage):
    stage.config["approvals"] = "ask"
    await stage.start()
    stage.ask(hold := Hold(" go on", first="Words"), Shell("touch a"))
    await stage.api.wait("Words")
    hold.release()
    await stage.card()
    await passing(stage, 12)
    assert [each.text.endswith("Waiting for you") for each in stage.api.previews] == [False, True]
