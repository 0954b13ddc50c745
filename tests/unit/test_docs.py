"""The manual says what the code does."""

import re
import time
import tomllib
from datetime import UTC
from pathlib import Path

import pytest
import typer

from adapters import cli
from adapters.app.chat.dispatch import TABLE
from adapters.app.config.schema import Config, McpConfig
from adapters.app.config_file import SECTIONS
from adapters.cli import base
from domain.schedule import reading
from tests import references

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text() for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}


def examples(text):
    return re.findall(r"```toml\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("page", references.PAGES, ids=lambda page: page.name)
def test_a_page_that_is_made_from_the_code_is_current(page):
    assert page.read_text() == references.PAGES[page](), "Run `make docs`."


def test_each_example_of_settings_is_valid():
    found = examples("\n".join(PAGES.values()))
    assert len([Config.model_validate(tomllib.loads(each)) for each in found]) > 5


def test_every_setting_is_in_the_reference():
    sections = [Config, McpConfig, *SECTIONS.values()]
    keys = {key for section in sections for key in section.model_fields} - {*SECTIONS, "mcp"}
    assert {key for key in keys if f"| `{key}` |" not in PAGES[ROOT / "docs/configuration.md"]} == set()


def test_each_example_of_a_schedule_is_understood():
    lines = re.findall(r"^/cron add (.*)", PAGES[ROOT / "docs/automation.md"], re.MULTILINE)
    assert lines and all(all(reading.named(reading.read(line, time.time(), UTC)[1])) for line in lines)


def test_links_lead_somewhere():
    for path, text in PAGES.items():
        for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", text):
            page = path.parent / (target or path.name)
            assert page.exists(), f"{path.name}: {target}"
            headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE) if heading else [""]
            assert heading in [each.lower().replace(" ", "-") for each in headings], f"{path.name}: #{heading}"


def test_each_command_and_option_that_the_prose_names_exists():
    cli.load([])
    for path, text in PAGES.items():
        for name in re.findall(r"`/([a-z_]+)[ `]", text):
            assert name in (*TABLE, "newbot", "login", "pin", "setprivacy", "tmp"), f"{path.name}: /{name}"
        for line in re.findall(r"`tapeline ([a-z][^`]*)`", text):
            command = typer.main.get_command(base.cli)
            for word in re.findall(r"-*[a-z][a-z-]*", line.partition("|")[0]):
                if word.startswith("--"):
                    assert any(word in each.opts + each.secondary_opts for each in command.params), line
                elif hasattr(command, "commands"):
                    command = command.commands.get(word)
                    assert command, f"{path.name}: {line}"
