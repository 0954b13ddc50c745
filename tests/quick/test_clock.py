"""Order, identity and the days of usage do not rest on the clock or on the process's zone."""

import os

from domain.engine import EngineIdentified
from domain.session.own_turns import OwnTurns
from domain.turn import Prompt, TurnFinished, TurnQueued, TurnStarted
from tests.rig import Say, Shell, Write
from tests.rig.views import dump

DAY = 86400


async def test_a_job_keeps_its_rhythm_after_the_clock_was_a_day_ahead(chat):
    script = chat.model.script(Say("TICK"))
    await chat.send(f"/cron add every 1m Tick: {script.cue}")
    for jump in (DAY, -DAY):
        chat.clock.jump(jump)
        await chat.clock.advance(21)
        await chat.settle()
    runs = script.starts
    await chat.clock.advance(60)
    await chat.until(lambda: script.starts == runs + 1)


async def test_a_job_that_was_made_while_the_clock_was_ahead_runs_on_time(chat):
    script = chat.model.script(Say("TICK"))
    chat.clock.jump(DAY)
    await chat.send(f"/cron add every 5m Tick: {script.cue}")
    chat.clock.jump(-DAY)
    await chat.clock.advance(21)
    await chat.settle()
    await chat.clock.advance(300)
    await chat.answer("TICK")


async def test_a_due_time_runs_once_though_the_clock_passes_it_twice(chat):
    script = chat.model.script(Say("TICK"))
    await chat.send(f"/cron add every 1h Tick: {script.cue}")
    await chat.clock.advance(3601)
    await chat.answer("TICK")
    chat.clock.jump(-300)
    for _ in range(2):
        await chat.clock.advance(200)
        await chat.settle()
    assert script.starts == 1


async def test_the_latest_session_comes_first_and_redo_knows_what_came_since(chat):
    await chat.send("/new Older")
    chat.clock.jump(-300)
    await chat.send("/new Newer")
    chat.ask(Write("a.txt", "one"), Say("FIRST"))
    await chat.answer("FIRST")
    await chat.send("/undo")
    chat.clock.jump(-300)
    chat.ask(Say("SECOND"))
    await chat.answer("SECOND")
    assert "other turns since" in await chat.send("/redo")
    await chat.send("/sessions")
    assert ["Newer" in label for label in chat.api.shown[-1].labels] == [True, False]


def own_turns(*turns):
    events = []
    for key, (text, began, ended) in enumerate(turns):
        queued, started = TurnQueued(turn=str(key), prompt=Prompt(text=text)), TurnStarted(turn=str(key), at=began)
        events += [queued, started, EngineIdentified(native="n"), TurnFinished(turn=str(key), at=ended)]
    return OwnTurns(events, "n")


def test_own_turns_are_known_in_a_record_across_a_clock_that_was_set_back():
    own = own_turns(("fix the parser", 1000, 1100), ("and test it", 800, 810), ("go on", 820, 520))
    assert own.include(1001, "fix the parser", now=530, set_back=False)
    assert own.include(821, "go on", now=530, set_back=True), "the clock went back while it ran"
    assert not own.include(1050, "typed at the desk", now=1051, set_back=False)
    assert not own.include(1050, "typed at the desk", now=5000, set_back=True)
    assert not own.include(900, "fix the parser", now=5000, set_back=True)


async def test_a_rebuild_after_a_change_of_zone_gives_the_same_views(chat):
    await chat.send("/timezone Pacific/Kiritimati")
    chat.ask(Say("COUNTED"))
    await chat.answer("COUNTED")
    await chat.send("/timezone Pacific/Pago_Pago")
    said, before = await chat.send("/usage"), dump(chat.state / "views.db")["usage"]
    chat.app.journal.views.rebuild()
    assert (await chat.send("/usage"), dump(chat.state / "views.db")["usage"]) == (said, before)


async def test_the_persons_zone_reaches_no_command(chat):
    assert "Tokyo" in await chat.send("/timezone Tokyo")
    script = chat.ask(Shell("true"), Say("RAN"))
    await chat.answer("RAN")
    assert "zone=." in await chat.send("/shell echo zone=$TZ.")
    assert "TZ" not in os.environ and script.starts == 1
    assert "JST" in await chat.send("/timezone")
