"""A clock that is set back must not hold up what only had to wait a moment."""

import os
import re
import time
from datetime import datetime, timedelta

import pytest

from tests.chaos.faults import Clock
from tests.rig import Hold, Say

STAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")


@pytest.fixture
async def clock(stage):
    clock = Clock(stage)
    clock.shift = 86400
    await stage.start()
    return clock


async def test_a_deferred_message_still_goes_out(stage, clock):
    stage.api.flood(3)
    stage.api.say("/ping")
    while not await stage.events("delivery.deferred"):
        pass
    clock.shift = 0
    await stage.restart()
    await stage.answer("Pong")


async def test_a_forward_still_becomes_a_prompt(stage, clock):
    stage.api.say("/ping")
    await stage.answer("Pong")
    clock.shift = 0
    stage.api.forward(stage.model.script(Say("READ")).cue)
    await stage.answer("READ")


async def test_the_preview_goes_on(stage, clock):
    stage.ask(Hold("END", first="OPENING"))
    await stage.api.wait("OPENING")
    clock.shift, since = 0, len(stage.api.shown)
    await stage.until(lambda: len(stage.api.shown) > since + 1)
    assert "-" not in stage.api.shown[-1].text


@pytest.mark.parametrize("engine", ["claude", "codex"])
@pytest.mark.needs("codex")
async def test_a_turn_from_before_the_clock_was_set_back_is_not_read_in_again(stage, engine):
    clock = Clock(stage)
    clock.shift = 300
    await stage.start()
    stage.ask(Say("FIRST"), text="The earlier one")
    await stage.answer("FIRST")
    await stage.stop()
    for record in (*stage.home.glob(".claude/projects/*/*.jsonl"), *stage.home.glob(".codex/sessions/**/*.jsonl")):
        record.write_text(STAMP.sub(lambda found: ahead(found[0], 300), record.read_text()))  # as the engine's clock
        os.utime(record, (time.time() + 300,) * 2)
    clock.shift = 0
    await stage.start()
    stage.ask(Say("SECOND"), text="The later one")
    await stage.answer("SECOND")
    stage.api.say("/history")
    assert (await stage.answer("1. The earlier one")).labels == ["Fork at 1", "Fork at 2"]


def ahead(stamp, seconds):
    return (datetime.fromisoformat(stamp) + timedelta(seconds=seconds)).isoformat(timespec="milliseconds")[:-6] + "Z"
