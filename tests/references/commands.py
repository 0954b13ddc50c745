"""The commands, from the chat's table and the command line's."""

from typing import get_args

import typer

from adapters import cli
from adapters.app.chat.dispatch import Group
from adapters.app.chat.registry import listed
from adapters.cli import base
from adapters.cli.help import SECTIONS

OPENING = """# Commands

`make docs` generates this page. `/help diff` explains a chat command in more detail, and `--help` lists the options
of a terminal command.
"""


def terminal_commands(words, command):
    inner = getattr(command, "commands", None)
    if not command.hidden and (not inner or (command.invoke_without_command and len(words) > 1)):
        yield words, command
    for name in sorted(inner or ()):
        yield from terminal_commands([*words, name], inner[name])


def text():
    lines = [OPENING, "## In the chat"]
    for group in get_args(Group):
        lines += ["", f"### {group}", ""]
        for each in listed():
            also = f" (also /{', /'.join(each.aliases)})" if each.aliases else ""
            if each.group == group:
                example = f". Example: `{each.example}`" if each.example else ""
                lines.append(f"- `{f'/{each.name} {each.usage}'.strip()}` {each.summary}{also}{example}")
    cli.load([])
    lines += ["", "## In the terminal", "", "Each of these follows `tapeline`."]
    commands = list(terminal_commands(["tapeline"], typer.main.get_command(base.cli)))
    placed = {name for names in SECTIONS.values() for name in names}
    for heading, names in {**SECTIONS, "Other": sorted({words[1] for words, _ in commands} - placed)}.items():
        lines += ["", f"### {heading}", ""] if names else []
        for words, command in (each for name in names for each in commands if each[0][1] == name):
            summary = " ".join((command.help or "").split("\n\n")[0].split())
            lines.append(f"- `{' '.join(words[1:])}` {summary}")
    return "\n".join([*lines, ""])
