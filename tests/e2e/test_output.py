"""Previews, answers and files, as they arrive."""

from tests.rig import Call, Hold, Say, Shell, Write
from tests.rig.pictures import png


async def test_a_preview_streams_words_tools_and_time_and_its_button_stops(chat):
    todos = [{"content": "Tidy up", "status": "in_progress", "activeForm": "Tidying"}]
    hold = Hold("NEVER", first="The **opening** words", thinking="Hidden thought")
    steps = Call("TodoWrite", {"todos": todos}), Shell("false"), Write(chat.project / "a.txt", "a"), hold
    chat.ask(*steps, thread=4)
    preview = await chat.api.wait("opening")
    assert (preview.silent, preview.thread, preview.styled("bold")) == (True, 4, ["opening"])
    for expected in ("✗ Run false", "✓ Write a.txt", "Changed: a.txt", "▸ Tidy up", "Working · "):
        assert expected in preview.text
    assert not any("Hidden thought" in each.text for each in chat.api.previews)
    await chat.restart()
    chat.api.tap(await chat.api.wait("opening", since=len(chat.api.shown)), "Stop")
    await chat.answer("Stopped")
    await chat.until(lambda: not chat.api.live)
    assert len(chat.api.messages) == len({each.message_id for each in chat.api.previews}) == 1


async def test_quiet_shows_only_the_answer(chat):
    chat.api.say("/verbose")
    chat.api.tap(await chat.card("quiet"), "quiet")
    await chat.card("✓ quiet")
    chat.ask(Shell("sleep 1"), Say("Plain answer", thinking="A thought"))
    assert (await chat.answer("Plain answer")).text == "Plain answer"
    assert chat.api.previews and not any("sleep" in each.text for each in chat.api.previews)


async def test_without_notifications_the_preview_becomes_the_answer(stage):
    stage.config["telegram"] |= {"notify_on_finish": False, "preview_seconds": 0.2}
    await stage.start()
    stage.ask(Say("word " * 60 + "END", seconds=3))
    await stage.until(lambda: any(m.text.endswith("END") and not m.buttons for m in stage.api.messages.values()))
    assert len(stage.api.messages) == 1 and stage.api.shown[0].silent
    assert len(stage.api.previews) > 5
    stage.ask(Hold("NEVER", first="Begun"))
    stage.api.tap(await stage.api.wait("Begun"), "Stop")
    await stage.answer("Stopped")


async def test_text_arrives_as_written_from_every_engine(chat, engine):
    literal = "List<String> $HOME/$USER a || b __init__.py Pat <pat@example.org>"
    table = "| Name | Size |\n|---|---|\n| a.py | 1 |"
    chat.ask(Say(f"{literal}\n\n{table}\n\n1. [docs](https://example.org/a)\n2. `x < y`", thinking="Thought"))
    shown = await chat.answer(literal)
    assert shown.styled("text_link") == ["docs"] and shown.styled("code") == ["$HOME/$USER", "__init__.py", "x < y"]
    assert "a.py" in shown.styled("pre")[0] and shown.styled("expandable_blockquote") == ["Thought"]

    (chat.project / "chart.png").write_bytes(png(1))
    (chat.project / "my report.pdf").write_bytes(b"%PDF")
    (chat.project / ".env").write_text("KEY=1")
    (chat.home / "private.txt").write_text("private")
    (chat.project / "link.txt").symlink_to(chat.home / "private.txt")
    paths = ("my report.pdf", "link.txt", "../private.txt", ".env", "missing.txt")
    script = chat.ask(Say("![A chart](chart.png)\n" + "\n".join(f"Attach: `{path}`" for path in paths)), thread=3)
    await chat.answer("%PDF")
    sent = [(shown.method, shown.thread, *shown.uploads) for shown in chat.api.shown if shown.uploads]
    assert sent == [("sendPhoto", 3, ("chart.png", png(1))), ("sendDocument", 3, ("my report.pdf", b"%PDF"))]
    assert chat.api.transcript().count("was not sent") == 4
    assert "Attach: PATH" in str(script.requests[0])


async def test_a_long_answer_is_split_inside_its_code_block(chat):
    lines = [f"row{number:03} = '🙂 <b>' * {number}" for number in range(300)]
    chat.ask(Say("```python\n" + "\n".join(lines) + "\n```\nEND", thinking="A thought"))
    await chat.answer("END")
    thought, *parts = chat.api.messages.values()
    assert thought.styled("expandable_blockquote") == ["A thought"] and thought.silent
    assert [part.silent for part in parts] == [False, True]
    assert "\n".join(part.styled("pre")[0] for part in parts).splitlines() == lines
    assert {part.entities[0]["language"] for part in parts} == {"python"}


async def test_a_very_long_answer_is_its_opening_and_a_file(chat):
    text = "".join(f"Paragraph {number} of very many.\n\n" for number in range(36_000)) + "END"
    chat.ask(Say(text))
    assert (await chat.answer("END")).uploads == [("answer.md", text.encode())]
    opening, _ = chat.api.messages.values()
    assert opening.text.startswith("Paragraph 0 of very many.") and "answer.md" in opening.text


async def test_a_picture_that_telegram_refuses_comes_as_a_document(chat):
    (chat.project / "wide.png").write_bytes(png(1))
    chat.api.reject("Bad Request: PHOTO_INVALID_DIMENSIONS", "sendPhoto")
    chat.ask(Say("Attach: wide.png"))
    assert (await chat.api.wait(lambda shown: shown.uploads)).method == "sendDocument"
