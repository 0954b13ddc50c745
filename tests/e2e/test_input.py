"""Everything that a person can send, on every engine."""

import asyncio
import base64
import json
from pathlib import Path

from tests.rig import GROUP, OWNER, Hold, Say
from tests.rig.pictures import png


async def test_photos_albums_and_documents_reach_every_engine(chat, engine):
    api, pictures = chat.api, [png(shade) for shade in range(5)]
    script = chat.model.script(Say("ALBUM"))
    api.album(
        [api.document(f"{n}.png", data, "image/png") for n, data in enumerate(pictures[:4])], f"Compare {script.cue}"
    )
    await chat.answer("ALBUM")
    assert json.dumps(script.requests[0]).count(";base64,") + json.dumps(script.requests[0]).count('"base64"') == 4

    bare = chat.model.script(Say("DESCRIBED"), cue="Describe what you see")
    api.say(None, **api.photo(png(9)))
    await chat.answer("DESCRIBED")
    assert "image" in json.dumps(bare.requests[0])

    script = chat.model.script(Say("READ"))
    files = {"../../notes.md": "\ufeffsmall text é".encode(), "large.txt": b"large " * 90_000, "a.bin": b"\0\1\2"}
    api.album([api.document(name, data) for name, data in files.items()], script.cue)
    await chat.answer("READ")
    assert "small text é" in script.prompt and "large large" not in script.prompt
    stored = {path.name: path for path in (chat.project / ".tapeline-uploads").glob("*/*")}
    for name, data in files.items():
        path = stored[Path(name).name]
        assert path.read_bytes() == data and str(path) in script.prompt
    queued = await chat.events("turn.queued")
    assert len(queued) == 3 and len(queued[2]["data"]["prompt"]["files"]) == 3
    assert (await chat.run("git", "status", "--porcelain")).out == ""


async def test_an_album_outlasts_a_crash_between_its_photos(chat):
    script = chat.model.script(Say("SEEN"))
    chat.api.say(script.cue, media_group_id="1", **chat.api.document("a.png", png(1), "image/png"))
    await chat.until(lambda: not chat.api.pending)
    chat.kill()
    chat.api.say(None, media_group_id="1", **chat.api.document("b.png", png(2), "image/png"))
    await chat.start()
    await chat.answer("SEEN")
    assert all(base64.b64encode(png(shade)).decode() in json.dumps(script.requests[0]) for shade in (1, 2))


async def test_a_file_past_the_download_limit_is_named(chat):
    chat.api.say("Read it", **chat.api.document("huge.zip", bytes(21 << 20)))
    assert "huge.zip is over the download limit" in (await chat.answer("20 MB")).text
    assert not await chat.events("turn.queued")


async def test_a_download_waits_out_an_outage_and_holds_up_no_stop(chat):
    hold = Hold("NEVER")
    chat.ask(hold)
    await hold.reached.wait()
    fault = chat.api.outage("download", times=3)
    script = chat.ask(Say("FETCHED"), **chat.api.document("a.txt", b"the content"))
    chat.api.say("/stop")
    await chat.answer("Stopped")
    assert fault.hits < 3
    await chat.answer("FETCHED")
    assert "the content" in script.prompt


async def test_a_split_paste_is_one_prompt(chat):
    script = chat.model.script(Say("JOINED"))
    pieces = [script.cue.ljust(4096, "a"), "b" * 3900, "the end"]
    for piece in pieces:
        chat.api.say(piece)
        await asyncio.sleep(0.8)
    await chat.answer("JOINED")
    assert f"{pieces[0]}{pieces[1]}\nthe end" in script.prompt
    for _ in range(50):
        chat.api.say("c" * 4096)
    await chat.answer("Send it as a file")
    assert len(await chat.events("turn.queued")) == 1 and len(chat.api.messages) == 2


async def test_forwards_keep_their_origin_and_links(chat):
    script = chat.model.script(Say("NOTED"))
    link = {"type": "text_link", "offset": 0, "length": 4, "url": "https://example.org/hidden"}
    chat.api.forward(f"Here {script.cue}", author="Pat", entities=[link])
    chat.api.forward("/new", author="Sam")
    await chat.answer("NOTED")
    assert "[Forwarded from Pat (@user77)]\nHere" in script.prompt and "https://example.org/hidden" in script.prompt
    assert "[Forwarded from Sam (@user77)]\n/new" in script.prompt


async def test_other_kinds_of_message_are_put_into_words(chat):
    place, rich = chat.model.script(Say("PLACE"), cue="52.5"), chat.model.script(Say("RICH"), cue="deep down")
    chat.api.say(location={"latitude": 52.5, "longitude": 13.4})
    await chat.answer("PLACE")
    nested = "deep down"
    for _ in range(15):
        nested = {"type": "bold", "text": nested}
    chat.api.say(rich_message={"blocks": [{"type": "unheard_of", "text": nested}]})
    await chat.answer("RICH")
    assert "[A location]" in place.prompt and "bold" not in rich.prompt


async def test_a_reply_carries_its_quote_and_returns_to_the_answers_session(chat):
    chat.ask(Say("Alpha and beta"), text="The old topic", thread=3)
    old = await chat.answer("Alpha and beta")
    chat.api.say("/new", thread=3)
    chat.ask(Say("ELSEWHERE"), thread=3)
    await chat.answer("ELSEWHERE")
    await chat.restart()
    script = chat.model.script(Say("BACK"))
    chat.api.reply(old, f"Why? {script.cue}", quote="beta")
    await chat.answer("BACK")
    assert "> beta" in script.prompt and "Alpha" not in script.prompt
    assert "The old topic" in str(script.requests[0]) and "ELSEWHERE" not in str(script.requests[0])
    assert "Back in the session" in chat.api.transcript()

    document = chat.api.say("/ping@someone_else", **chat.api.document("a.txt", b"quoted file")) | {"caption": "Mine"}
    script = chat.model.script(Say("WITH FILE"))
    chat.api.reply(document, script.cue)
    await chat.answer("WITH FILE")
    assert "quoted file" in script.prompt and "> Mine" in script.prompt


async def test_an_edit_replaces_a_queued_message_and_corrects_a_sent_one(chat):
    hold = Hold("FIRST")
    first = chat.ask(hold)
    await hold.reached.wait()
    wrong, right, fix = chat.ask(Say("WRONG")), chat.model.script(Say("RIGHT")), chat.model.script(Say("FIXED"))
    await chat.card("Drop")
    chat.api.edit(wrong.message, f"Rather {right.cue}")
    await chat.answer("Queued: Rather")
    hold.release()
    await chat.answer("RIGHT")
    chat.api.edit(first.message, f"I meant {fix.cue}")
    await chat.answer("FIXED")
    assert wrong.starts == 0 and "Correction" not in right.prompt and "[Correction" in fix.prompt


async def test_a_command_without_its_argument_asks_even_across_a_crash(chat):
    chat.ask(Say("A rare zebra"))
    await chat.answer("zebra")
    since = len(chat.api.shown)
    chat.api.say("/recall")
    await chat.api.wait(lambda shown: not shown.preview, since=since)
    await chat.restart()
    chat.api.say("zebra")
    await chat.answer("rare zebra", since=since)
    assert len(await chat.events("turn.queued")) == 1


async def test_an_anonymous_admin_is_told_why_unless_the_group_is_trusted(stage):
    stage.config["telegram"]["anonymous_admin_groups"] = [-77]
    await stage.start()
    refused = [stage.ask(Say("NO"), chat=GROUP, thread=7, anonymous=True) for _ in range(2)]
    assert (await stage.answer("anonymous admin")).thread == 7
    stage.ask(Say("TRUSTED"), chat=-77, anonymous=True)
    await stage.answer("TRUSTED")
    assert stage.api.transcript().count("anonymous admin") == 1 and not any(script.starts for script in refused)
    assert OWNER not in {shown.chat for shown in stage.api.shown}
