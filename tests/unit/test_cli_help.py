"""`tapeline --help`."""

import re

import typer
from typer.testing import CliRunner

from adapters import cli
from adapters.cli import base
from adapters.cli.help import SECTIONS


def visible(group):
    return {name: each for name, each in group.commands.items() if not each.hidden}


def top_level():
    cli.load([])
    return typer.main.get_command(base.cli)


def help_of(*words):
    return CliRunner().invoke(base.cli, [*words, "--help"]).output


def test_it_is_grouped_by_task_and_starts_with_setup():
    assert sorted(visible(top_level())) == sorted(name for names in SECTIONS.values() for name in names)
    text = help_of()
    assert re.findall(r"^(\S.*):$", text, re.MULTILINE) == [*SECTIONS, "Options"]
    assert re.search(r":\n  (\S+)", text)[1] == "setup" and "--version" in text


def test_no_summary_is_cut_short():
    top = top_level()
    groups = {(): top} | {(name,): each for name, each in visible(top).items() if hasattr(each, "commands")}
    for words, group in groups.items():
        shown = "".join(help_of(*words).split())
        for name, command in visible(group).items():
            assert name + "".join(command.help.partition("\n\n")[0].split()) in shown, (words, name)
