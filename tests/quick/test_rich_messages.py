"""A rich message from a person reaches the agent as Markdown, with its files."""

import aiogram.types

from tests.rig import Say
from tests.rig.pictures import png

EXPECTED = """## Plan

Please **fix** `a_b()` in [the docs](https://example.org/d) *today* 🙂.

- [x] Read
- [ ] Write
  1. first

| Name | Size |
| --- | --: |
| a \\| b | 1 |
|  | 2 |

> Quoted
>
> — Pat

````sh
echo ```
````

[Attached: photo]

The crash

[Attached: notes.txt]"""


def paragraph(*text):
    return {"type": "paragraph", "text": list(text)}


def cell(text, align="left", **more):
    return {"text": text, "align": align, "valign": "top"} | more


async def test_its_text_lists_tables_and_files_arrive_faithfully(chat):
    link = {"type": "url", "text": "the docs", "url": "https://example.org/d"}
    smile = {"type": "custom_emoji", "custom_emoji_id": "5", "alternative_text": "🙂"}
    bold, code = {"type": "bold", "text": "fix "}, {"type": "code", "text": "a_b()"}
    numbered = {"type": "list", "items": [{"label": "1.", "value": 1, "type": "1", "blocks": [paragraph("first")]}]}
    items = [
        {"label": "•", "has_checkbox": True, "is_checked": True, "blocks": [paragraph("Read")]},
        {"label": "•", "has_checkbox": True, "blocks": [paragraph("Write"), numbered]},
    ]
    header = [cell("Name", is_header=True), cell("Size", "right", is_header=True)]
    blocks = [
        {"type": "heading", "size": 2, "text": "Plan"},
        paragraph("Please ", bold, code, " in ", link, " ", {"type": "italic", "text": "today"}, " ", smile, "."),
        {"type": "list", "items": items},
        {"type": "table", "cells": [header, [cell("a | b", rowspan=2), cell("1", "right")], [cell("2", "right")]]},
        {"type": "blockquote", "blocks": [paragraph("Quoted")], "credit": "Pat"},
        {"type": "pre", "language": "sh", "text": "echo ```"},
        {"type": "collage", "blocks": [{"type": "photo"} | chat.api.photo(png(1))], "caption": {"text": "The crash"}},
        {"type": "document"} | chat.api.document("notes.txt", b"What I saw"),
    ]
    aiogram.types.RichMessage.model_validate({"blocks": blocks})  # it has the Bot API's shape
    script = chat.model.script(Say("READ"), cue="Plan")
    await chat.send(None, rich_message={"blocks": blocks})
    assert EXPECTED in script.prompt
    assert [path.read_bytes() for path in chat.project.rglob("notes.txt")] == [b"What I saw"]
    assert [each.data for each in chat.model.asks[0].images] == [png(1)]


async def test_a_credential_in_a_rich_command_is_not_stored(chat):
    await chat.send(None, rich_message={"blocks": [paragraph("/mcp add github sk-one-of-a-kind-1234")]})
    assert "one-of-a-kind" not in str(await chat.events())
