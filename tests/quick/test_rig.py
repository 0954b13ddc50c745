"""The fast tier itself: a turn, a card, a restart and the moved clock."""

from tests.rig import Say, Shell


async def test_a_card_outlasts_a_restart_and_its_command_runs_once(stage):
    stage.config["approvals"] = "ask"
    await stage.start()
    script = stage.ask(Shell("echo ran >> notes"), Say("DONE"))
    card = await stage.card()
    await stage.restart()
    assert "DONE" in await stage.tap(card, "Once")
    assert (script.starts, (stage.project / "notes").read_text()) == (1, "ran\n")


async def test_a_card_expires_when_the_clock_is_moved_past_its_time(stage):
    stage.config["approvals"] = "ask"
    await stage.start()
    script = stage.ask(Shell("touch a"), Say("DONE"))
    await stage.card()
    await stage.settle()
    await stage.clock.advance(599)
    await stage.settle()
    assert not script.results
    await stage.clock.advance(2)
    await stage.answer("DONE")
    assert "Nobody answered in time" in script.results[0]
    assert not (stage.project / "a").exists()


async def test_a_job_runs_when_the_clock_reaches_it(chat):
    script = chat.model.script(Say("CHECKED"))
    await chat.send(f"/cron add every 2h Check: {script.cue}")
    await chat.clock.advance(2 * 3600)
    await chat.answer("CHECKED")
    assert script.starts == 1
