"""Kills the service at every commit and every effect of one conversation, in turn."""

import asyncio
import itertools
import sys
from pathlib import Path

import pytest

from tests.rig import TAPELINE, Say, Shell, staged
from tests.rig.views import dump

SHARES = 6  # so that the sweep spreads over the test workers
pytestmark = [pytest.mark.needs("claude", "git"), pytest.mark.timeout(900)]


async def converse(stage):
    first = stage.ask(Shell("mktemp ran.XXXX"), Say("FIRST"))
    card = await stage.card()
    second = stage.ask(Say("SECOND"))
    await stage.card("Drop")
    stage.api.tap(card, "Once")
    await stage.answer("SECOND")
    stage.api.say("/ping")
    await stage.answer("Pong")
    return first, second


async def revive(stage):
    await stage.until(lambda: not stage.running, 600)
    stage.command = [TAPELINE, "serve"]
    stage.launch()


async def play(fatal):
    """False if the conversation has fewer steps than that."""
    async with staged(approvals="ask") as stage:
        stage.command = [sys.executable, "-P", str(Path(__file__).with_name("crashing.py")), str(fatal)]
        stage.launch()
        reviver = asyncio.create_task(revive(stage))
        try:
            scripts = await converse(stage)
            await asyncio.sleep(0.2)
        except AssertionError as error:
            raise AssertionError(f"Step {fatal}: {stage.log()}") from error
        finally:
            reviver.cancel()
        where = f"Step {fatal}: {stage.log()}\n{stage.api.describe()}"
        assert [script.starts for script in scripts] == [1, 1], where
        assert len(list(stage.project.glob("ran.*"))) == 1, where
        texts = [shown.text for shown in stage.api.messages.values()]
        answers = [text for text in texts if text.endswith(("FIRST", "SECOND"))]
        assert answers[0].endswith("FIRST") and answers[-1].endswith("SECOND"), where
        assert all(texts.count(text) == 1 for text in ("FIRST", "SECOND", "Pong.") if text in texts), where
        assert "Traceback" not in stage.log(), where

        stage.kill_all()
        await stage.cli("sessions")
        live = dump(stage.state / "views.db")
        assert (await stage.cli("rebuild")).code == (await stage.cli("verify")).code == 0, where
        assert dump(stage.state / "views.db") == live, where
        return "Killed after" in stage.log()


@pytest.mark.parametrize("share", range(1, SHARES + 1))
async def test_a_kill_at_any_step_loses_nothing_and_repeats_nothing(share):
    for fatal in itertools.count(share, SHARES):
        if not await play(fatal):
            break
    assert fatal > 30
