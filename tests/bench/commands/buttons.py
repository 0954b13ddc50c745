"""Each kind of button, from the tap until the chat changes. For one that starts a turn, that is the turn's answer."""

import asyncio
import re
import time
from contextlib import AsyncExitStack
from functools import partial

from adapters.app.chat.dispatch import TABLE
from tests.bench.commands.chat import at_rest, say
from tests.bench.commands.measuring import blanks, four_times, used
from tests.bench.installations import CURRENT, SPARE, withdraw_release
from tests.bench.timing import round_trip
from tests.rig import Call, Fail, Hold, Shell

OPTIONS = [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cold"}]


def asks(*steps):
    async def ask(stage, afterwards):
        stage.ask(*steps)

    return ask


def question(*, several):
    asked = {"question": "Which colour?", "header": "Colour", "multiSelect": several, "options": OPTIONS}
    return asks(Call("AskUserQuestion", {"questions": [asked]}))


def fails(status):
    async def fail(stage, afterwards):
        since = len(stage.api.shown)
        stage.ask(failing := Fail(status))
        await stage.api.wait(lambda shown: shown.buttons and not shown.preview, since=since)
        failing.times = 0

    return fail


async def busy(stage, afterwards, **place):
    stage.ask(hold := Hold("Done", "Working"), **place)
    await hold.reached.wait()
    afterwards.callback(hold.release)


async def turn(stage, afterwards):
    await round_trip(stage)


async def long_command(stage, afterwards):
    stage.api.say("/shell sleep 60")


async def stopped_afterwards(stage, afterwards):
    afterwards.push_async_callback(say, stage, "/stop")


async def resume_line(stage):
    await say(stage, "/new")
    await round_trip(stage)
    return re.search(r"claude --resume \S+", (await say(stage, "/current"))[2])[0]


async def held_by_a_terminal(stage, afterwards):
    program, *words = (await resume_line(stage)).split()
    script = stage.model.script(hold := Hold("Done"))
    afterwards.push_async_callback(asyncio.wait, [asyncio.create_task(stage.run(program, "-p", *words, script.cue))])
    afterwards.callback(hold.release)
    await hold.reached.wait()
    stage.ask()


async def on_pi(stage, afterwards):
    await say(stage, "/engine pi")
    afterwards.push_async_callback(say, stage, "/engine claude")


async def update_that_fails(stage, afterwards):
    """Nothing may be installed here."""
    await say(stage, "/update")
    afterwards.enter_context(withdraw_release(stage))
    afterwards.push_async_callback(stage.answer, "The update failed", since=len(stage.api.shown))


# The steps that bring a button up, then its label.
BUTTONS = {
    "decide": ("/fork", "/mode ask", asks(Shell("touch tapped")), "Once"),
    "answer": (question(several=False), "Blue"),
    "tick": (question(several=True), stopped_afterwards, "Blue"),
    "rules_page": ("/permissions", "Next"),
    "revoke": ("/permissions", "Revoke"),
    "stop_turn": (busy, "Stop"),
    "stop_session": (busy, "/agents", "Stop 1"),
    "stop_chore": (long_command, "Stop"),
    "steer": (busy, asks(), "Steer"),
    "drop": (busy, asks(), "Drop"),
    "queue_steer": (busy, "Later", "/queue", "Steer 1"),
    "queue_drop": (busy, "Later", "/queue", "Drop 1"),
    "continue": (fails(400), "Try again"),
    "handoff_turn": ("/fork", fails(429), "Hand off to pi"),
    "continue_in_fork": (held_by_a_terminal, "Go on in a fork"),
    "last_words": (turn, "/recent", "The long one"),
    "fork_at": ("/history", "Fork at"),
    "rewind": ("/undo", "Redo"),
    "sessions_page": (*["/new"] * 3, "/sessions", "Next"),
    "delete_confirmed": ("/new Doomed {n}.", "/delete Doomed {n}.", "Delete"),
    "dismiss": (f"/delete {SPARE}", "Keep"),
    "projects_page": ("/project", "Next"),
    "models_page": (on_pi, "/new", "/models", "Next"),
    "help_group": ("/help", "Sessions"),
    "task_start": ("/task add Work", "Start now"),
    "task_close": ("/task add Work", "/tasks", "Cancel 1"),
    "routine_delete": ("/cron add daily 09:00 Job{n}: Hello", "/cron delete Job{n}", "Delete"),
    "update_to": (update_that_fails, "Update"),
    # Other buttons run a command that can be typed too. These stand for them.
    "switch": (turn, "/sessions", "The long one"),
    "cron": ("/cron", "n0"),
}


async def tap(steps, label, stage):
    await say(stage, f"/switch {CURRENT}")
    values, shown = blanks(stage), stage.api.shown
    async with AsyncExitStack() as afterwards:
        since = len(shown)
        for step in steps:
            await (say(stage, step.format_map(values)) if isinstance(step, str) else step(stage, afterwards))
        await stage.api.wait(lambda each: each.button(label), since=since)
        await asyncio.sleep(0.2)
        since, before, began = len(shown), used(stage.process), time.monotonic()
        tapped = stage.api.tap(next(each for each in reversed(shown) if each.button(label)), label)
        assert not (refusal := await stage.api.callback_answer(tapped)), refusal
        change = await stage.answer("", since=since)
        result = change.at - began, used(stage.process) - before, change.text
    await asyncio.sleep(0.3)
    await at_rest(stage)
    return result


async def paste(stage):
    return await say(stage, await resume_line(stage))


async def main(stages, wanted):
    print("Buttons, small | large: as for the chat's commands")
    kinds = [name for name, entry in TABLE.items() if not entry.group]
    for name in filter(wanted, dict.fromkeys((*kinds, *BUTTONS))):
        # `resume` is no button, but a terminal's line that is sent to the chat.
        measure = paste if name == "resume" else partial(tap, BUTTONS[name][:-1], BUTTONS[name][-1])
        await four_times(name, stages, measure)
