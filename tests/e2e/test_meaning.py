"""Only what a person meant for the agent, or for a command, reaches it."""

import asyncio
import re
import signal
import subprocess

from tests.rig import GROUP, OWNER, STRANGER, TAPELINE, TOKEN, Hold, Say, Shell
from tests.rig.pictures import png
from tests.sessions.test_context import command


async def test_an_edit_that_changes_nothing_or_a_command_runs_nothing(chat):
    script = chat.ask(Say("ONCE"))
    await chat.answer("ONCE")
    typed = chat.api.say("/shell mktemp ran.XXXX")
    await chat.answer("ran.")
    for message in (script.message, typed):
        chat.api.edit(message, message["text"])
    chat.api.edit(typed, "/shell mktemp ran.XXXXX")
    await chat.answer("An edited command is not run")
    assert len(await chat.events("turn.queued")) == len(list(chat.project.glob("ran.*"))) == 1


async def test_an_edited_caption_replaces_a_queued_album(chat):
    chat.ask(hold := Hold("FIRST"))
    await hold.reached.wait()
    wrong, right = chat.model.script(Say("WRONG")), chat.model.script(Say("RIGHT"))
    first, _ = chat.api.album([chat.api.document(name, name.encode() * 2) for name in "xy"], wrong.cue)
    await chat.card("Drop")
    chat.api.edit(first, right.cue)
    await chat.answer(f"Queued: {right.cue}")
    hold.release()
    await chat.answer("RIGHT")
    assert wrong.starts == 0 and "xx" in right.prompt and "yy" in right.prompt


async def test_a_commands_question_takes_one_answer_from_whoever_was_asked(stage):
    stage.config["telegram"]["allowed_users"] = [OWNER, 1002]
    await stage.start()
    stage.api.say("/shell", chat=GROUP)
    question = await stage.answer("Which command?")
    stage.ask(Say("NOT A COMMAND"), chat=GROUP, user=1002)
    await stage.answer("NOT A COMMAND")
    stage.api.reply(question, "echo $((6*7))", entities=[{"type": "code", "offset": 0, "length": 13}])
    await stage.answer("42")
    await command(stage, "/shell", "Which command?")
    stage.ask(hold := Hold("NEVER"), **stage.api.document("a.txt", b"a"))
    await hold.reached.wait()
    await command(stage, "/stop", "Stopped")
    stage.ask(Say("A PROMPT"), text="touch up")
    await stage.answer("A PROMPT")
    assert len(await stage.events("chore.requested")) == 1


async def test_styles_give_their_marks_back_and_a_split_command_is_one(chat):
    styles = [{"type": "italic", "offset": 8, "length": 4}, {"type": "code", "offset": 20, "length": 3}]
    script = chat.ask(Say("READ"), text="🙂 Open init.py and run", entities=styles)
    await chat.answer("READ")
    assert "🙂 Open __init__.py and `run`" in script.prompt
    chat.api.say("/task add Long".ljust(4096, "a"))
    await command(chat, "b and the end", "Kept for later")
    assert (await chat.events("task.added"))[0]["data"]["title"].endswith("ab and the end")


async def test_words_to_a_colleague_start_no_turn(chat):
    theirs = chat.api.say("Lunch?", chat=GROUP, user=STRANGER)
    chat.api.reply(theirs, "Yes, at one")
    chat.api.say("@user6666 coming", chat=GROUP, entities=[{"type": "mention", "offset": 0, "length": 9}])
    script = chat.model.script(Say("EXPLAINED"))
    chat.api.reply(theirs, f"@tapeline_test_bot explain {script.cue}")
    await chat.answer("EXPLAINED")
    assert "> Lunch?" in script.prompt and len(await chat.events("turn.queued")) == 1


async def test_stop_recalls_a_message_that_is_still_being_fetched(chat):
    chat.api.hang("download")
    chat.ask(Say("NEVER"), **chat.api.document("a.txt", b"a"))
    await chat.until(lambda: chat.api.actions)
    await command(chat, "/stop", "Stopped before it began")
    assert not await chat.events("turn.queued")


async def test_a_removed_users_work_ends_with_their_access(chat):
    chat.api.say("/start " + re.search(r"start=(\S+)", (await chat.cli("pair")).out)[1], user=1002, thread=9)
    await chat.answer("Tapeline is ready")
    chat.api.say("/cron add every 1h Theirs: x", user=1002)
    chat.ask(hold := Hold("NEVER"), user=1002)
    await hold.reached.wait()
    queued = chat.ask(Say("NEVER"), user=1002)
    await chat.card("Drop")
    await chat.cli("users", "remove", "1002")
    await chat.answer("Stopped")
    assert queued.starts == 0 and not (await chat.cli("cron", "list", "--json")).lines[0]["enabled"]


async def test_a_late_yes_on_the_terminal_allows_no_later_request(stage):
    stage.config |= {"approvals": "ask", "approval_minutes": 0.03}
    stage.write_config()
    script = stage.model.script(Shell("touch seen"), hold := Hold("Next"), Shell("touch unseen"))
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(TAPELINE, "run", script.cue, env=stage.env, **pipes)
    await process.stderr.readuntil(b"has expired")
    process.stdin.write(b"y\n")
    await asyncio.sleep(0.5)
    hold.release()
    await process.stderr.readuntil(b"touch unseen")
    await process.communicate()
    assert not (stage.project / "unseen").exists()


async def test_a_fault_of_the_folder_is_told_and_blocks_nothing(stage):
    (stage.project / ".tapeline-uploads").symlink_to(outside := stage.home / "tmp")
    await stage.start()
    script = stage.ask(Say("TOLD"), **stage.api.document("a.txt", b"the content"))
    await stage.answer("TOLD")
    assert "could not be saved" in script.prompt and "the content" in script.prompt
    assert not list(outside.rglob("a.txt")) and not (outside / ".gitignore").exists()
    await stage.stop()
    del stage.config["folder"]
    stage.config["workspace"] = str(stage.project / "README.md/inside")
    await stage.start()
    await command(stage, "/new", "Not a directory")
    await command(stage, "/ping", "Pong")


async def test_a_secret_that_is_cut_in_two_is_still_masked(stage):
    stage.config["approvals"] = "ask"
    await stage.start()
    stage.ask(Shell(f"touch {'a' * 752}{TOKEN} {'b' * 3000}"))
    await stage.card()
    assert TOKEN[7:27] not in str(await stage.events()) + stage.api.transcript()


async def test_what_telegram_will_not_take_is_told(chat):
    chat.api.reject("Bad Request: something unheard of")
    chat.ask(Say("LOST"))
    await chat.answer("An answer may not have arrived")
    (chat.project / "a.png").write_bytes(png(1))
    chat.api.outage("sendPhoto")
    chat.ask(Say("Attach: a.png"))
    await chat.answer("Telegram did not accept a.png", 90)
    assert "was not delivered" in chat.log()


async def test_nohup_holds(stage):
    stage.command.insert(0, "nohup")
    await stage.start()
    stage.process.send_signal(signal.SIGHUP)
    stage.ask(Hold("NEVER", first="The opening"))
    assert (await stage.api.wait("The opening")).preview
