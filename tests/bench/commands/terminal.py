"""The commands of `tapeline` that end by themselves, beside a running service."""

import time

import typer

from adapters import cli
from adapters.cli import base
from tests.bench.commands import starting
from tests.bench.commands.measuring import blanks, row
from tests.bench.commands.tools import session_that_asks
from tests.bench.installations import CURRENT, SPARE
from tests.bench.large_log import cpu
from tests.bench.timing import reply_time
from tests.references.commands import terminal_commands
from tests.rig import STRANGER, TAPELINE, TOKEN, Say, Write

WORDS = {
    "setup": f"--bot-token {TOKEN} --no-install-daemon",
    "telegram setup": f"--bot-token {TOKEN}",
    "users remove": "{made}",
    "rerun": "{made}",
    "restore": "{made}",
    **{f"daemon {verb}": "--dry-run" for verb in ("install", "uninstall", "start", "stop", "status", "logs")},
    **dict.fromkeys(("replay", "export", "show", "switch", "fork"), CURRENT),
    **dict.fromkeys(("archive", "unarchive"), SPARE),
    **dict.fromkeys(("cron run", "cron history", "cron remove"), "n0"),
    **dict.fromkeys(("watch check", "watch history", "watch remove"), "Shop"),
    **dict.fromkeys(("tasks start", "tasks finish", "tasks cancel"), "{made}"),
    "hermes install": "--dry-run",
    "approve": "{made} --decision approve",
    "search": "the",
    "blame": "/srv/p1/src/module_1.py",
    "log": f"--session {SPARE}",
    "why": "500",
    "run": "Hello",
    "reply": f"{CURRENT} --message Hello",
    "rename": f"{SPARE} Title",
    "delete": f"{SPARE} --yes",
    "forget": "000000000002 --yes",
    "backup": "{folder}/backup",
    "follow": "--duration 1s",
    "projects add": "{folder} --id named",
    "projects remove": "named",
    "cron add": "daily 09:00 Digest: Sum up",
    "watch add": "{page} 600 Shop: the price",
    "tasks add": "Work",
}


async def task(stage):
    return (await stage.cli("tasks", "add", "Work")).out.strip()


async def paired_user(stage):
    code = (await stage.cli("pair")).out.partition("?start=")[2].split()[0]
    await reply_time(stage, f"/start {code}", user=STRANGER)
    return STRANGER


async def session_of_one_turn(stage):
    await stage.cli("run", stage.model.script(Write(f"file{blanks(stage)['n']}.txt", "Made."), Say("Done")).cue)
    return (await stage.cli("sessions", "--json", "--limit=1")).lines[0]["id"]


async def backup(stage):
    await stage.run(TAPELINE, "backup", path := blanks(stage)["folder"] / "backup", seconds=600)
    return path


MADE = {
    "approve": session_that_asks,
    "tasks": task,
    "users": paired_user,
    "rerun": session_of_one_turn,
    "restore": backup,
}


async def command(stage, name):
    words, values = WORDS.get(name, ""), blanks(stage)
    made = await MADE[name.split()[0]](stage) if "{made}" in words else ""
    empty_home = ["env", f"TAPELINE_HOME={values['folder']}"] * (name == "restore")
    line = [*empty_home, TAPELINE, *name.split(), *words.format(**values, made=made).split()]
    began = time.monotonic()
    seconds, _, said = await cpu(stage, *line, check=False)
    return (time.monotonic() - began, seconds), said


async def main(stages, wanted):
    print("CLI commands, small | large: ms by the clock and of CPU time, once")
    cli.load([])
    names = [" ".join(words[1:]) for words, _ in terminal_commands(["tapeline"], typer.main.get_command(base.cli))]
    for name in sorted(names, key=lambda name: (name.endswith(("remove", "delete", "forget")), name)):
        if wanted(name) and name not in starting.NAMES:
            results = [await command(stage, name) for stage in stages]
            row(name, [figures for figures, _ in results], results[-1][1])
