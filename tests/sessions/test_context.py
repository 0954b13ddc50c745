"""What the model is told after a fork, an undo, a handoff or a summary, and what the disk holds then."""

import json
from itertools import pairwise

import pytest

from tests.rig import ENGINES, Fail, Hold, Say, Shell, Write


async def turn(stage, word, *steps):
    """Gives all that reached the model. Each turn leaves two words: one asked and one answered."""
    script = stage.ask(*steps, Say(f"said-{word}"), text=f"asked-{word}")
    await stage.answer(f"said-{word}", 90)
    return json.dumps(script.requests[0])


def knows(request, *words, unaware=()):
    for word in words:
        assert f"asked-{word}" in request and f"said-{word}" in request, word
    for word in unaware:
        assert f"asked-{word}" not in request and f"said-{word}" not in request, word


async def command(stage, typed, expected):
    since = len(stage.api.shown)
    stage.api.say(typed)
    return await stage.answer(expected, 60, since=since)


async def test_fork_undo_and_redo_give_the_right_context_and_files(chat, engine):
    one, two, readme = (chat.project / name for name in ("one.txt", "deep/two.txt", "README.md"))
    await turn(chat, "one", Write(one, "1\n"), Shell("echo output-$((6*7))"))
    await turn(chat, "two", Shell("mkdir deep; echo 2 > deep/two.txt; echo more >> one.txt; rm README.md"))
    assert "+more" in (await command(chat, "/diff", "3 files changed")).text

    await command(chat, "/undo", "The turn is undone")
    assert (one.read_text(), readme.read_text(), two.parent.exists()) == ("1\n", "A project.\n", False)
    request = await turn(chat, "three")
    knows(request, "one", unaware=["two"])
    assert "output-42" in request
    await command(chat, "/revert", "The turn is undone")
    await command(chat, "/redo", "The turn is back")
    since = len(chat.api.shown)
    chat.api.tap(await command(chat, "/unrevert", "other turns since"), "Redo anyway")
    await chat.answer("The turn is back", since=since)
    assert (one.read_text(), readme.exists(), two.read_text()) == ("1\nmore\n", False, "2\n")
    knows(await turn(chat, "four"), "one", "two", "three")

    (original,) = (await chat.cli("sessions", "--json")).lines
    chat.api.say("/history")
    chat.api.tap(await chat.card("Fork at 2"), "Fork at 2")
    await chat.answer("You are now in a fork")
    knows(await turn(chat, "five"), "one", "three", unaware=["two", "four"])
    await command(chat, f"/switch {original['id'][:6]}", original["id"])
    knows(await turn(chat, "six"), "one", "two", "three", "four", unaware=["five"])
    assert (await chat.run("git", "diff", "--cached", "--name-only")).out == ""
    assert (await chat.run("git", "for-each-ref", "--format=%(refname)")).out == "refs/heads/main\n"


@pytest.mark.needs(*ENGINES)
@pytest.mark.timeout(400)
async def test_a_handoff_carries_the_conversation_between_all_twelve_pairs(chat):
    route = [ENGINES[index] for index in (0, 1, 0, 2, 0, 3, 1, 2, 1, 3, 2, 3, 0)]
    assert route[0] == "claude" and len(set(pairwise(route))) == 12
    await turn(chat, "0.")
    for number, engine in enumerate(route[1:], 1):
        await command(chat, f"/handoff {engine.title()}", f"{engine} has this conversation")
        knows(await turn(chat, f"{number}."), *(f"{earlier}." for earlier in range(number)))
    assert [event["actor"] for event in await chat.events("turn.finished")] == [f"engine:{each}" for each in route]


@pytest.mark.needs("codex")
async def test_a_limit_offers_a_handoff_that_goes_on_with_the_turn(stage):
    stage.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    await stage.start()
    await turn(stage, "one")
    failing = Fail(429)
    script = stage.ask(failing, Say("TAKEN OVER"))
    card = await stage.card("Hand off to codex")
    failing.times = 0
    stage.api.tap(card, "Hand off to codex")
    await stage.answer("TAKEN OVER")
    knows(json.dumps(script.requests[-1]["input"]), "one")


async def test_a_summary_takes_the_place_of_the_context(chat):
    await turn(chat, "one")
    chat.model.script(Say("The gist"), cue="Summarize our conversation")
    await command(chat, "/summarize", "this summary replaces")
    request = await turn(chat, "two")
    assert "The gist" in request
    knows(request, unaware=["one"])


async def test_standing_instructions_apply_from_the_next_turn(chat, engine):
    skill = chat.state / "SKILL.md"
    skill.write_text("\ufeffSpeak like a pirate.\r\n")
    assert "Speak like a pirate." in await turn(chat, "one")
    skill.write_text("Speak like a poet.")
    request = await turn(chat, "two")
    assert "Speak like a poet." in request
    knows(request, "one")
    await command(chat, "/system", "Speak like a poet.")
    await command(chat, "/system reload", "apply from the next turn")


async def test_the_config_may_name_the_instructions(stage):
    (stage.home / "rules.md").write_text("Speak like a judge.")
    stage.config["instructions"] = "~/rules.md"
    await stage.start()
    assert "Speak like a judge." in await turn(stage, "one")


async def test_an_answer_ends_with_its_resume_line_which_leads_back(stage, engine):
    del stage.config["telegram"]["resume_line"]
    await stage.start()
    await turn(stage, "one")
    (line,) = (await stage.answer("said-one")).styled("pre")
    assert line.split()[0] == engine
    await command(stage, "/new", "New session")
    await command(stage, line.replace("--", "\u2014"), "asked-one")
    knows(await turn(stage, "two"), "one")
    await command(stage, "claude --resume 00000000-0000-0000-0000-000000000000", "knows no session")


async def test_a_loop_runs_until_it_is_complete_and_outlasts_a_crash(chat):
    hold = Hold("Mended.\nRALPH_COMPLETE: all good")
    review = chat.model.script(hold, cue="Review your work so far")
    chat.api.say("/ralph-loop Build it --verbose \u2014max-iterations 5")
    await chat.answer("Round 1 of 5")
    await hold.reached.wait()
    await chat.restart()
    hold.release()
    await chat.answer("Complete in round 2 of 5")
    assert review.starts == 1 and "Build it --verbose" in review.prompt and "RALPH_COMPLETE" in review.prompt
    assert len(await chat.events("turn.queued")) == 2


async def test_a_loop_ends_at_its_limit_or_when_it_is_stopped(stage):
    stage.config["ralph"] = {"always": True, "max_iterations": 2}
    await stage.start()
    await command(stage, "Tidy up", "The limit of 2 is reached")
    await command(stage, "/ralph Go --max-iterations many", "takes a number")
    stage.ask(hold := Hold("NEVER"))
    await hold.reached.wait()
    await command(stage, "/stop", "Stopped")
    assert len(await stage.events("turn.queued")) == 3


async def test_the_engines_own_commands_are_listed_and_run(stage, engine):
    script = stage.model.script(Say("GREETED"))
    body = f"---\nname: greet\ndescription: Greets someone\n---\nThe greeting text {script.cue}\n"
    places = (".claude/commands/greet.md", ".agents/skills/greet/SKILL.md", ".config/opencode/command/greet.md")
    path = (
        stage.home
        / dict(zip(("claude", "codex", "opencode", "pi"), (*places, ".pi/agent/prompts/greet.md"), strict=True))[engine]
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(body)
    await stage.start()
    await command(stage, "/commands", "greet")
    await command(stage, "/cmd nonesuch", "has no command")
    await command(stage, "/cmd Greet Pat", "GREETED")
    assert "The greeting text" in json.dumps(script.requests[0])
