"""Joining a group, and its upgrade to a supergroup."""

import pytest

from adapters.app.usecases import doctor
from adapters.telegram.client import call_once
from tests.rig import GROUP, STRANGER, Say


async def test_an_upgrade_in_the_anonymous_admins_name_draws_no_warning_and_keeps_the_session(chat):
    chat.ask(Say("BEFORE"), chat=-55)
    await chat.answer("BEFORE")
    await chat.settle()  # a group is known once the log has its first delivery
    assert not await chat.send(None, chat=GROUP, anonymous=True, migrate_from_chat_id=-55)
    assert not await chat.send(None, chat=GROUP, anonymous=True, forum_topic_created={"name": "Plans"})
    chat.ask(Say("AFTER"), chat=GROUP)
    assert (await chat.answer("AFTER")).chat == GROUP
    assert len({each["session"] for each in await chat.events("turn.finished")}) == 1


async def test_a_strangers_upgrade_is_not_stored(chat):
    await chat.send(None, chat=-77, anonymous=True, migrate_from_chat_id=-66)
    assert not [each for each in await chat.events() if "-66" in str(each["data"])]


@pytest.mark.parametrize(
    ("privacy", "joining", "told"),
    [
        (True, {}, True),
        (False, {}, False),
        (True, {"status": "administrator"}, False),
        (True, {"user": STRANGER, "chat": -77}, False),
    ],
)
async def test_the_bot_says_when_it_joins_a_group_that_it_cannot_hear(chat, privacy, joining, told):
    chat.api.me["can_read_all_group_messages"] = not privacy
    chat.api.add_bot(**joining)
    await chat.settle()
    assert ("add it again" in chat.api.transcript()) == told
    findings = await doctor.telegram(chat.app, call_once)
    assert {each.check: each.status for each in findings}["groups"] == ("warn" if told else "ok")
