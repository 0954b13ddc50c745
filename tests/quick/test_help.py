"""What a newcomer meets first: the welcome, /add and /help."""

import re

import pytest

from adapters.app.chat.dispatch import TABLE, listed
from adapters.app.usecases.pairing import invitation
from tests.rig import STRANGER, Say


async def test_help_fits_a_phones_screen_and_its_buttons_lead_to_every_command(chat):
    text = await chat.send("/help")
    overview = chat.api.shown[-1]
    assert len(re.findall(r"^/\w+ · ", text, re.MULTILINE)) == 12
    assert sum(len(line) // 44 + 1 for line in text.splitlines()) <= 16  # as a phone wraps them
    found = set()
    for label in overview.labels:
        found |= set(re.findall(r"^/(\w+) · ", await chat.tap(overview, label), re.MULTILINE))
        assert await chat.tap(chat.api.shown[-1], "Back") == text
    assert found == {each.name for each in listed()}
    assert {each.message_id for each in chat.api.shown[chat.api.shown.index(overview) :]} == {overview.message_id}


async def test_help_explains_one_command_with_an_example(chat):
    said = await chat.send("/help DIFF")
    assert said.startswith("/diff [full]") and "as a patch file" in said and said.endswith("/diff full")
    assert "Also: /revert" in await chat.send("/help revert")
    assert "/cron · " in await chat.send("/help automation")
    assert "There is no command /decide" in await chat.send("/help decide")


def test_every_command_that_takes_arguments_has_an_example_of_itself():
    for each in listed():
        assert not each.usage or each.example.partition(" ")[0] == f"/{each.name}", each.name


@pytest.mark.parametrize("name", ["cron", "task", "timezone", "create", "mode", "verbose", "recent", "ralph"])
async def test_an_example_works_as_it_stands(chat, name):
    said = await chat.send(TABLE[name].example)
    assert said and not re.search(r"There is no (option|mode|level|time zone)|Use: |Nothing was done", said)


async def test_the_welcome_after_pairing_leads_to_ones_own_repository(chat):
    (site := chat.home / "code/site").mkdir(parents=True)
    code = re.search(r"start[= ](\S+)", await invitation(chat.app))[1]
    assert "/add ~/code/site" in await chat.send(f"/start {code}", user=STRANGER)
    await chat.send("/start")
    assert "Send its path" in await chat.tap(chat.api.shown[-1], "Add my repository")
    assert f"New session: claude in {site}" in await chat.send("~/code/site")


async def test_add_names_a_folder_after_itself(chat):
    for path in ("code/site", "old/Site", "My Code/the app"):
        (chat.home / path).mkdir(parents=True)
    for typed in ("~/code/site", "~/code/site/", "~/old/Site", "~/My Code/the app", "“~/My Code/the app”"):
        assert "New session" in await chat.send(f"/add {typed}"), typed
    assert "New session" in await chat.send("/add app ~/My Code/the app")
    assert "is not a folder" in await chat.send("/add ~/nowhere")
    assert re.findall(r"^(\S+): /", await chat.send("/list"), re.MULTILINE) == ["site", "Site-2", "the-app", "app"]


async def test_a_page_past_the_end_still_lists_the_tasks(chat):
    await chat.send("/task add Upgrade")
    assert await chat.send("/tasks 2") == await chat.send("/tasks 0") == "1. Upgrade · not started"


async def test_diff_undo_and_redo_say_why_they_have_nothing_to_do(chat):
    await chat.send("/new")
    assert "no finished turn" in await chat.send("/diff")
    assert await chat.send("/undo") == "There is nothing to undo in this session."
    chat.ask(Say("DONE"))
    await chat.answer("DONE")
    assert await chat.send("/redo") == "There is nothing to redo in this session."
    await chat.send("/fork")
    assert "before this session was forked" in await chat.send("/undo")
