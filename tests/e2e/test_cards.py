"""Approvals, questions and plans in the chat."""

import pytest

from tests.rig import GROUP, Call, Parallel, Read, Say, Shell, Write


@pytest.fixture
async def asking(stage):
    stage.config["approvals"] = "ask"
    await stage.start()
    return stage


async def test_once_runs_exactly_what_the_card_shows(asking):
    command = "echo '<b>*x*</b>' > made"
    asking.ask(Shell("ls"), Read(asking.project / "README.md"), Shell(command), Say("DONE"), chat=GROUP, thread=7)
    card = await asking.card()
    assert (card.styled("pre"), card.thread) == ([command], 7)
    assert card.labels == ["Once", "This turn", "Always", "Reject"]
    assert not (asking.project / "made").exists()
    asking.api.tap(card, "Once")
    await asking.answer("DONE")
    assert (asking.project / "made").read_text() == "<b>*x*</b>\n"
    settled = asking.api.messages[card.message_id]
    assert "Allowed" in settled.text and not settled.buttons
    assert "already answered" in await asking.api.callback_answer(asking.api.tap(card, "Reject"))


async def test_a_reply_rejects_with_its_reason(asking):
    script = asking.ask(Shell("touch one"), Shell("touch two"), Say("DONE"))
    asking.api.tap(first := await asking.card(), "Reject")
    second = await asking.card()
    assert second.message_id != first.message_id
    asking.api.reply(second, "Use  the other folder")
    await asking.answer("DONE")
    assert "Use  the other folder" in script.results[1]
    assert not list(asking.project.glob("[ot][nw][eo]"))


async def test_a_long_or_tricky_request_hides_nothing(asking):
    text = "".join(f"line {number}\n" for number in range(2000))
    asking.ask(Write(asking.project / "long.txt", text), Shell("touch a\u202eb"), Say("DONE"))
    card = await asking.card()
    (upload,) = (await asking.answer("+line 1999")).uploads
    assert upload.name == "change.diff" and upload.data.count(b"\n+line") == 2000
    asking.api.tap(card, "Once")
    assert (await asking.card()).styled("pre") == ["touch a\\u202eb"]


async def test_this_turn_ends_with_the_turn(asking):
    asking.ask(Shell("touch a"), Shell("mkdir b"), Say("DONE"))
    asking.api.tap(await asking.card(), "This turn")
    await asking.answer("DONE")
    assert (asking.project / "b").is_dir()
    asking.ask(Shell("touch c"))
    assert "touch c" in (await asking.card()).text


async def test_always_holds_for_the_folder_until_it_is_revoked(asking):
    asking.ask(Shell("git commit --allow-empty -m one"), Say("FIRST"))
    card = await asking.card()
    assert "`git commit` with any arguments" in card.text
    asking.api.tap(card, "Always")
    await asking.answer("FIRST")
    await asking.restart()
    asking.ask(Shell("cd . && git commit --allow-empty -m two | tail"), Say("SECOND"), thread=3)
    await asking.answer("SECOND")
    assert (asking.project / ".git/COMMIT_EDITMSG").read_text() == "two\n"
    asking.api.say("/permissions")
    asking.api.tap(await asking.card("Revoke"), "Revoke")
    await asking.answer("no Always rules")
    asking.ask(Shell("git commit -m three"))
    assert "git commit -m three" in (await asking.card()).text


async def test_always_retires_an_equal_request_that_is_open(asking):
    secret = asking.home / "notes.txt"
    secret.write_text("outside\n")
    asking.ask(Parallel(Read(secret), Read(secret)), Say("DONE"))
    await asking.until(lambda: sum(bool(m.button("Always")) for m in asking.api.messages.values()) == 2)
    one, other = (m for m in asking.api.messages.values() if m.button("Always"))
    asking.api.tap(one, "Always")
    await asking.answer("DONE")
    assert not any(m.buttons for m in asking.api.messages.values())
    assert "already answered" in await asking.api.callback_answer(asking.api.tap(other, "Once"))


async def test_a_late_tap_shows_the_true_outcome(stage):
    stage.config |= {"approvals": "ask", "approval_minutes": 0.02}
    await stage.start()
    stage.ask(Shell("touch made"), Say("DONE"))
    card = await stage.card()
    await stage.answer("DONE")
    assert "already answered" in await stage.api.callback_answer(stage.api.tap(card, "Once"))
    assert "Nobody answered in time" in stage.api.messages[card.message_id].text
    assert not (stage.project / "made").exists()
    assert (await stage.events("approval.decided"))[0]["actor"] == "clock"


async def test_mode_and_standing_rules(stage):
    stage.config |= {"approvals": "ask", "claude": {"allowed_tools": ["mkdir"]}}
    await stage.start()
    stage.ask(Shell("mkdir free"), Write(stage.project / "a.txt", "a"), Shell("touch b"), Say("DONE"))
    assert "a.txt" in (await stage.card()).text
    stage.api.say("/mode")
    stage.api.tap(await stage.card("edits"), "edits")
    await stage.answer("touch b")
    stage.api.say("/mode AUTO")
    await stage.answer("DONE")
    reasons = [event["data"]["reason"] for event in await stage.events("approval.decided")]
    assert "mkdir" in reasons[0] and "edits" in reasons[1] and "auto" in reasons[2]
    stage.api.say("/new")
    stage.api.say("/status")
    await stage.answer("Approvals: ask")


async def test_questions_take_one_choice_several_or_typed_words(asking):
    def question(text, multiple):
        options = [{"label": label, "description": f"About {label}"} for label in ("Red", "Green", "Blue")]
        return {"question": text, "header": "Pick", "multiSelect": multiple, "options": options}

    questions = [question("One?", False), question("Some?", True), question("Other?", False)]
    script = asking.ask(Call("AskUserQuestion", {"questions": questions}), Say("DONE"))
    asking.api.tap(await asking.card("Green"), "Green")
    await asking.answer("Some?")
    for label in ("Red", "Blue"):
        asking.api.tap(await asking.card("Done"), label)
        await asking.card(f"☑ {label}")
    await asking.restart()
    asking.api.tap(await asking.card("Done"), "Done")
    await asking.answer("Other?")
    asking.api.say("A dark teal")
    await asking.answer("DONE")
    for answer in ('"Green"', '"Red, Blue"', '"A dark teal"'):
        assert answer in script.results[0]


async def test_models_are_paged_matched_and_kept(chat):
    chat.api.say("/models")
    picker = await chat.card("Opus")
    assert picker.labels[0].startswith("✓ Default") and "🧠👁" in picker.labels[0]
    chat.api.say("/model SONNET")
    await chat.answer("The model is Sonnet")
    chat.api.say("/effort low")
    await chat.answer("The effort is low")
    await chat.restart()
    chat.api.say("/new")
    script = chat.ask(Say("ANSWERED"))
    await chat.answer("ANSWERED")
    assert "sonnet" in script.requests[0]["model"]
    assert script.requests[0]["output_config"]["effort"] == "low"
    chat.api.say("/model haiku \u2014session")
    chat.api.say("/model nonesuch")
    await chat.answer("offers no model like 'nonesuch'")
    script = chat.ask(Say("SWITCHED"))
    await chat.answer("SWITCHED")
    assert "haiku" in script.requests[0]["model"] and "ANSWERED" in str(script.requests[0])
