"""The chat's commands, each until its first reply. For those that take a turn, that is the turn's answer."""

import asyncio
from functools import partial

from adapters.app.chat.registry import listed
from tests.bench.commands.measuring import blanks, four_times, used
from tests.bench.installations import CURRENT, SPARE
from tests.bench.timing import reply_time

# A tuple has steps before and after the timed one.
CHAT = {
    "ralph": ("/fork", "/ralph Work --max-iterations 1", ""),
    "summarize": ("/fork", "/summarize", ""),
    "cmd": ("/fork", "/cmd init", ""),
    "research": "/research Tides",
    **{name: f"/{name} {SPARE}" for name in ("switch", "archive", "unarchive")},
    "rename": "/rename Title {n}",
    "handoff": ("/new", "/handoff codex", ""),
    "undo": ("", "/undo", "/redo"),
    "redo": ("/undo", "/redo", ""),
    "unshare": ("/share", "/unshare", ""),
    "read": "/read README.md",
    "find": "/find file7",
    "search": "/search function7.*",
    "symbols": "/symbols function7",
    "shell": "/shell echo {n}",
    "clone": "/clone clone{n} {project}",
    "create": "/create made{n}",
    "add": "/add named{n} {folder}",
    "describe": ("/add named{n} {folder}", "/describe named{n} A folder", ""),
    "remove": ("/add named{n} {folder}", "/remove named{n}", ""),
    "worktree": ("/add tree{n} {project}", "/worktree branch{n}", ""),
    "recall": "/recall the",
    "task": "/task add Work {n}",
}
# Of those that reply again.
LAST_WORDS = {"/undo": "is undone", "/redo": "is back", "/clone": "is ready", "/restart": "is back"}


async def say(stage, line):
    """Seconds until the reply, the service's CPU seconds meanwhile, and the reply."""
    since, before = len(stage.api.shown), used(stage.process)
    seconds, spent = await reply_time(stage, line, seconds=600), used(stage.process) - before
    reply = await stage.answer("", since=since)
    if reply.text.endswith("…") and "\n" not in reply.text:  # the rest follows
        await stage.answer("", 600, since=stage.api.shown.index(reply) + 1)
    await stage.api.wait(LAST_WORDS.get(line.split()[0], ""), since=since)
    return seconds, spent, reply.text


async def at_rest(stage):
    while "Nothing is running" not in (await say(stage, "/agents"))[2]:
        await asyncio.sleep(0.3)


async def command(steps, stage):
    before, line, after = (each.format_map(values) for values in [blanks(stage)] for each in steps)
    for step in filter(None, (f"/switch {CURRENT}", before)):
        await say(stage, step)
    await asyncio.sleep(0.1)
    result = await say(stage, line)
    if after:
        await say(stage, after)
    if line.startswith("/research"):
        await at_rest(stage)
    return result


async def main(stages, wanted):
    print("Chat commands, small | large: ms for the first call, the best of three more, and their median CPU time")
    for name in filter(wanted, [entry.name for entry in listed()]):
        steps = CHAT.get(name, f"/{name}")
        await four_times(f"/{name}", stages, partial(command, ("", steps, "") if isinstance(steps, str) else steps))
