"""The commands, from the chat's table and the command line's."""

from typing import get_args

import typer

from adapters import cli
from adapters.app.chat.dispatch import Group
from adapters.app.chat.registry import listed
from adapters.cli import base


def row(words, *cells):
    return "| " + " | ".join(text.replace("|", "\\|") for text in (f"`{words}`", *cells)) + " |"


def terminal_commands(words, command):
    inner = getattr(command, "commands", None)
    if not command.hidden and (not inner or (command.invoke_without_command and len(words) > 1)):
        yield words, command
    for name in sorted(inner or ()):
        yield from terminal_commands([*words, name], inner[name])


def text():
    lines = ["# Commands", "", "This page is made from the code by `make docs`."]
    for group in get_args(Group):
        lines += ["", f"## {group}", "", "| In the chat | Does | Example |", "|---|---|---|"]
        for each in listed():
            also = f" (also /{', /'.join(each.aliases)})" if each.aliases else ""
            if each.group == group:
                example = f"`{each.example}`" if each.example else ""
                lines.append(row(f"/{each.name} {each.usage}".strip(), each.summary + also, example))
    cli.load([])
    lines += ["", "## Command line", "", "`--help` gives each one's options.", "", "| Command | Does |", "|---|---|"]
    for words, command in terminal_commands(["tapeline"], typer.main.get_command(base.cli)):
        lines.append(row(" ".join(words), " ".join((command.help or "").split("\n\n")[0].split())))
    return "\n".join([*lines, ""])
