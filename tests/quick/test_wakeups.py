"""An agent's own wake-up holds whatever becomes of its engine."""

import time

from domain.engine import WakeupCleared, WakeupSet
from tests.rig import Say
from tests.rig.engine import Report


async def sleeping(chat, seconds=3600):
    later = chat.model.script(Say("WOKEN"))
    chat.ask(Report(WakeupSet(id=later.cue, name="loop", due=time.time() + seconds, prompt=later.cue)), Say("SET"))
    await chat.settle()
    return later


async def idle_for(chat, seconds):
    await chat.clock.advance(seconds)
    await chat.clock.advance(1)
    await chat.settle()


async def test_it_wakes_after_the_idle_engine_was_stopped(chat):
    later = await sleeping(chat)
    await idle_for(chat, 1900)
    assert await chat.events("engine.ended") and not later.starts
    assert later.cue in await chat.send("/queue")
    await chat.restart()
    await idle_for(chat, 1800)
    await chat.answer("WOKEN")
    assert later.starts == 1


async def test_stop_cancels_it_before_and_after_its_engine_has_ended(chat):
    for seconds in (0, 1900):
        later = await sleeping(chat)
        await idle_for(chat, seconds)
        assert "Cancelled the agent's wake-up" in await chat.send("/stop")
        await idle_for(chat, 3700)
        assert not later.starts


async def test_the_agent_cancels_it_from_a_later_engine(chat):
    later = await sleeping(chat)
    await idle_for(chat, 1900)
    chat.ask(Report(WakeupCleared(name="loop")), Say("CANCELLED"))
    await idle_for(chat, 0)
    await idle_for(chat, 3700)
    assert not later.starts and await chat.send("/queue") == "No message is queued."
