"""A session goes back and forth between the chat and the real programs in a terminal."""

import asyncio
import json
import re
import shlex
import shutil
from contextlib import suppress

import psutil
import pytest

from tests.desk.terminal import terminal
from tests.rig import Call, Hold, Say
from tests.sessions.test_context import command, knows, turn

ONE_SHOT = {"claude": ["-p"], "codex": ["exec"], "opencode": ["run"], "pi": ["-p"]}
LISTS = {"opencode": "Sessions", "pi": "Resume Session"}


async def let_go(stage):
    """Waits until the engine has written the first answer to its session file, and Codex has closed that file."""

    def is_open():
        paths = []
        for process in stage.processes():
            with suppress(psutil.Error):
                paths += [each.path for each in process.open_files()]
        return any("rollout-" in path or "thread-writer" in path for path in paths)

    await stage.until(lambda: not is_open())
    if stage.engine in ("claude", "pi"):
        await stage.until(lambda: any('"text":"said-one"' in each.read_text() for each in stage.home.rglob("*.jsonl")))


async def resume_line(stage):
    del stage.config["telegram"]["resume_line"]
    await stage.start()
    await turn(stage, "one")
    await let_go(stage)
    return (await stage.answer("said-one")).styled("pre")[0]


async def in_terminal(stage, line, word, step=None):
    program, *rest = shlex.split(line)
    script = stage.model.script(step or Say(f"said-{word}"))
    result = await stage.run(program, *ONE_SHOT[program], *rest, f"asked-{word} {script.cue}")
    assert f"said-{word}" in result.out, result.err
    return json.dumps(script.requests[-1])


async def test_turns_in_a_terminal_are_known_to_a_warm_engine_and_to_a_spare(stage, engine):
    line = await resume_line(stage)
    knows(await in_terminal(stage, line, "two"), "one")
    knows(await turn(stage, "three"), "one", "two")
    await turn(stage, "again")
    assert len(await stage.events("engine.launched")) == (2 if engine in ("claude", "pi") else 1)
    await stage.stop()
    await stage.start()
    await command(stage, "/ping", "Pong")
    await stage.until(stage.engines)
    await asyncio.sleep(3)
    knows(await in_terminal(stage, line, "four"), "one", "two", "three")
    knows(await turn(stage, "five"), "one", "two", "three", "four")
    history = (await command(stage, "/history", "asked-five")).text
    assert re.findall(r"asked-(\w+)", history) == ["one", "two", "three", "again", "four", "five"]


async def test_a_session_that_a_terminal_holds_gets_no_second_writer(stage, engine):
    line = await resume_line(stage)
    await in_terminal(stage, line, "two")
    running = asyncio.create_task(in_terminal(stage, line, "held", hold := Hold("said-held")))
    await asyncio.wait_for(hold.reached.wait(), 60)
    script = stage.ask(Say("FORKED"))
    card = await stage.card("Go on in a fork")
    assert "open in a terminal" in card.text and card.button("Try again") and not script.requests
    stage.api.tap(card, "Go on in a fork")
    await stage.answer("FORKED")
    knows(json.dumps(script.requests[0]), "one", "two")
    original, script = (await stage.events("session.opened"))[0]["session"], stage.model.script(Say("BY COMMAND"))
    followed = await stage.cli("follow", original, "--message", script.cue, "--events", "turn.finished", "--once")
    assert "in a fork" in followed.err and followed.lines[0]["data"]["answer"] == "BY COMMAND"
    assert "machine went down" not in str(await stage.events("engine.ended"))
    hold.release()
    await running
    await command(stage, line, "asked-one")
    knows(await turn(stage, "last"), "one", "two", "held")


async def pick(screen, then, search=""):
    engine = screen.stage.engine
    await screen.enter({"opencode": "/sessions", "pi": "/resume"}[engine], LISTS[engine])
    screen.press("\t" * (engine == "pi") + search)  # the sessions of all folders
    await asyncio.sleep(1)
    await screen.enter("", then)


async def second_folder(stage):
    """To OpenCode it is the same project, which it lists whole once its filter is off."""
    await stage.run("git", "worktree", "add", folder := stage.home / "second")
    (state := stage.home / ".local/state/opencode").mkdir(parents=True, exist_ok=True)
    (state / "kv.json").write_text('{"session_directory_filter_enabled": false}')
    return folder


def moves(stage):
    return stage.api.transcript().count("goes on in a new session file")


async def last_line(stage, word):
    return (await stage.answer(f"said-{word}")).styled("pre")[0]


@pytest.mark.parametrize("engine", ["opencode", "pi"])
@pytest.mark.parametrize("elsewhere", [False, True])
async def test_a_session_picked_from_a_terminals_list_leaves_it_that_record(stage, engine, elsewhere):
    del stage.config["telegram"]["resume_line"]
    await stage.start()
    await turn(stage, "one")
    async with terminal(stage, folder=await second_folder(stage) if elsewhere else None) as screen:
        await pick(screen, "said-one")
        knows(await turn(stage, "two"), "one")
        await screen.ask(Say("said-first"))
        await screen.shows("said-first")
        knows(await turn(stage, "three"), "one", "two")
        assert moves(stage) == 1
        script = await screen.ask(Say("said-there"))
        assert "said-one" in str(script.requests) and "said-two" not in str(script.requests)
        await screen.shows("said-there")
    await command(stage, await last_line(stage, "one"), "asked-one")
    knows(request := await turn(stage, "four"), "one", "two", "three")
    assert "said-first" in request and len(await stage.events("session.opened")) == 1


@pytest.mark.parametrize("engine", ["opencode"])
async def test_an_older_opencode_counts_only_once_it_opens_a_session(chat, engine):
    async with terminal(chat) as screen:
        await turn(chat, "one")
        await command(chat, "/fork", "now in a fork")
        await turn(chat, "two")
        await turn(chat, "three")
        assert not moves(chat)
        await pick(screen, "said-three")
        knows(await turn(chat, "four"), "one", "two", "three")
        assert moves(chat) == 1
        assert "said-four" not in str((await screen.ask(Say("said-there"))).requests)


@pytest.mark.parametrize("engine", ["opencode"])
async def test_an_opencode_in_another_project_does_not_count(chat, engine):
    await turn(chat, "one")
    (folder := chat.home / "unrelated").mkdir()
    async with terminal(chat, folder=folder) as screen:
        await screen.ask(Say("said-there"))
        await chat.until((chat.home / ".local/state/opencode/model.json").exists)
        knows(await turn(chat, "two"), "one")
    assert not moves(chat)


@pytest.mark.parametrize("engine", ["pi"])
async def test_a_session_that_begins_beside_an_open_pi_is_reached_only_by_its_line(stage, engine):
    async with terminal(stage) as older:
        await asyncio.sleep(3)  # a process's age is known only to the second
        line = await resume_line(stage)
        await older.enter("/resume", LISTS["pi"])
        older.press("\t")
        await older.shows("No sessions found")
        await stage.stop()
        await stage.start()
        assert "<record>" not in await turn(stage, "two")
        async with terminal(stage, line=line) as screen:
            await screen.shows("said-two")
            await command(stage, "Go on", "open in a terminal")
            await screen.ask(Say("said-there"))
            await screen.shows("said-there")
        await command(stage, "/new", "New session")
        await command(stage, line, "asked-one")
        assert "said-there" in await turn(stage, "three")
        assert not moves(stage)

        # The line that Pi itself prints at its end has the folder among the arguments, which it wipes.
        own_line = re.sub(r"\w+=(\S+) pi", r"pi --session-dir \1", line)
        await command(stage, own_line, "asked-one")
        async with terminal(stage, line=own_line) as screen:
            await screen.shows("said-three")
            knows(await turn(stage, "four"), "one", "three")
            assert moves(stage) == 1 and "said-four" not in str((await screen.ask(Say("said-again"))).requests)


@pytest.mark.parametrize("engine", ["pi"])
async def test_a_session_begun_after_an_unlisted_one_in_its_terminal_can_be_resumed(stage, engine):
    async with terminal(stage):
        line = await resume_line(stage)
    async with terminal(stage, line=line) as screen:
        await screen.enter("/new", "New session started")
        await screen.ask(Say("said-there"))
        await screen.shows("said-there")
    native = max((stage.home / ".pi/agent/sessions").rglob("*.jsonl")).stem[-36:]
    await command(stage, f"pi --session {native}", "Please do")
    request = await turn(stage, "two")
    assert "said-there" in request and "<record>" not in request
    async with terminal(stage, line=await last_line(stage, "two")) as screen:
        await screen.shows("said-two")


@pytest.mark.parametrize("engine", ["pi"])
@pytest.mark.parametrize("place", ["~/kept", ".pi/kept"])
async def test_turns_in_a_terminal_are_known_wherever_pi_keeps_its_records(stage, engine, place):
    settings = stage.home / ".pi/agent/settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"sessionDir": place}))
    knows(await in_terminal(stage, await resume_line(stage), "two"), "one")
    knows(await turn(stage, "three"), "one", "two")
    assert "asked-two" in (await command(stage, "/history", "asked-three")).text


@pytest.mark.parametrize("engine", ["pi"])
async def test_a_program_that_is_only_named_like_pi_does_not_count(chat, engine):
    await turn(chat, "one")
    (script := chat.home / "pi-backup.sh").write_text("#!/bin/sh\necho scripted; sleep 600\n")
    script.chmod(0o700)
    async with terminal(chat, line=str(script)):
        await turn(chat, "two")
    assert not moves(chat)


@pytest.mark.parametrize("engine", ["pi"])
async def test_research_goes_on_beside_a_terminal_without_gaining_tools(chat, engine):
    report = await command(chat, f"/research {chat.model.script(Say('THE REPORT')).cue}", "THE REPORT")
    async with terminal(chat):
        chat.api.reply(report, f"Go on {(script := chat.model.script(Say('MORE'))).cue}", quote="REPORT")
        await chat.answer("MORE")
    assert moves(chat) == 1 and "bash" not in [each["name"] for each in script.requests[0].get("tools", ())]


@pytest.mark.parametrize("engine", ["codex"])
async def test_codex_keeps_its_thread_while_a_background_command_runs(stage, engine):
    del stage.config["telegram"]["resume_line"]
    await stage.start()
    await turn(stage, "one", Call("exec_command", {"cmd": "sleep 7; touch late", "yield_time_ms": 250}))
    await stage.until((stage.project / "late").exists)
    await let_go(stage)
    knows(await in_terminal(stage, (await stage.answer("said-one")).styled("pre")[0], "two"), "one")


async def test_the_resume_line_of_a_terminals_own_session_brings_it_in(chat, engine):
    await in_terminal(chat, engine, "one")
    if engine == "opencode":
        native = json.loads((await chat.run("opencode", "session", "list", "--format", "json")).out)[0]["id"]
    else:
        folder = {"claude": ".claude/projects", "codex": ".codex/sessions", "pi": ".pi/agent/sessions"}[engine]
        native = next((chat.home / folder).rglob("*.jsonl")).stem[-36:]
    await command(chat, f"{engine} --resume {native}", "asked-one")
    knows(await turn(chat, "two"), "one")


@pytest.mark.parametrize("engine", ["opencode"])
async def test_a_commands_shell_snippet_does_not_run_unasked(stage, engine):
    script = stage.model.script(Say("RAN"))
    (path := stage.home / ".config/opencode/command/look.md").parent.mkdir()
    path.write_text(f"Look at $1 and $2: !`touch {stage.project}/made` {script.cue}")
    await stage.start()
    await command(stage, f'/cmd look "a b" c !`touch {stage.project}/made`', "RAN")
    assert "Look at a b and c" in script.prompt and not (stage.project / "made").exists()


@pytest.mark.parametrize("engine, followed", [("pi", True), ("pi", False), ("opencode", False)])
async def test_a_turn_on_a_record_that_was_left_is_known_even_if_it_overlaps_the_chats(stage, engine, followed):
    if followed:
        await stage.cli("terminals", "on")
    await resume_line(stage)
    async with terminal(stage) as screen:
        await pick(screen, "said-one")
        stage.ask(held := Hold("said-two"), text="asked-two")
        await held.reached.wait()
        await screen.ask(Say("said-there"))
        await screen.shows("said-there")
        await asyncio.sleep(1)
        held.release()
        await stage.answer("said-two", 60)
    assert "said-there" in await turn(stage, "three")
    answers = [each["data"].get("answer") for each in await stage.events("turn.finished")]
    assert answers == ["said-one", "said-two", "said-there", "said-three"]


@pytest.mark.parametrize("engine", ["pi"])
async def test_the_chat_waits_for_a_followed_turn_on_a_record_that_was_left(stage, engine):
    await stage.cli("terminals", "on")
    async with terminal(stage, line=await resume_line(stage)) as screen:
        await screen.shows("said-one")
        stage.ask(in_chat := Hold("said-two"), text="asked-two")
        await in_chat.reached.wait()
        await screen.ask(held := Hold("said-there"))  # before the chat's turn ends
        await held.reached.wait()
        in_chat.release()
        await stage.answer("said-two")
        await asyncio.sleep(3)
        script = stage.ask(Say("said-three"))
        await asyncio.sleep(7)  # past the next look for its terminal
        held.release()
        await stage.answer("said-three", 60)
    assert "said-there" in json.dumps(script.requests[0])


@pytest.mark.parametrize("engine", ["pi"])
async def test_a_pi_with_another_home_does_not_move_the_session_at_every_turn(stage, engine):
    shutil.copytree(stage.home / ".pi/agent", stage.home / "other")
    stage.config.setdefault("pi", {})["env"] = {"PI_CODING_AGENT_DIR": str(stage.home / "other")}
    await stage.start()
    async with terminal(stage):
        await asyncio.sleep(3)
        for word in ("one", "two", "three"):
            await turn(stage, word)
    assert not moves(stage)


@pytest.mark.parametrize("engine", ["opencode"])
async def test_an_answer_that_was_being_written_when_its_record_was_left_is_known(stage, engine):
    await resume_line(stage)
    async with terminal(stage, folder=await second_folder(stage)) as screen:
        await pick(screen, "said-one")
        await screen.ask(held := Hold("said-there"))
        await held.reached.wait()
        await turn(stage, "two")
        held.release()
        await screen.shows("said-there")
        await asyncio.sleep(2)
    assert "said-there" in await turn(stage, "three") and moves(stage) == 1


@pytest.mark.parametrize("engine", ["pi"])
async def test_a_record_that_a_turn_on_an_earlier_one_outdated_is_still_read(stage, engine):
    first = await resume_line(stage)
    async with terminal(stage):
        await turn(stage, "two")
    second = await last_line(stage, "two")
    await in_terminal(stage, first, "first")
    assert "said-first" in await turn(stage, "three")
    script = stage.model.script(Say("said-second"))
    assert "said-second" in (await stage.run("sh", "-c", f"{second} -p {script.cue}")).out
    assert "said-second" in await turn(stage, "four")
