"""Only a real summary replaces the context, and a context that overflows has a way out."""

import pytest

from adapters.engines.translation import error_kind
from domain.turn import TurnFinished
from tests.rig import Hold, Say, Shell
from tests.rig.engine import Report

SUMMARIZE = "Summarize our conversation"


async def test_a_message_cannot_be_steered_into_a_summary(chat):
    chat.ask(Say("NOTED"), text="Remember the okapi")
    await chat.answer("NOTED")
    chat.model.script(hold := Hold("THE SUMMARY, with the okapi"), cue=SUMMARIZE)
    await chat.send("/summarize")
    script = chat.ask(Say("Sure, 4."), text="what is 2+2")
    assert "a turn of its own" in await chat.tap(await chat.card("Steer"), "Steer")
    hold.release()
    await chat.answer("Sure, 4.")
    assert "up to here: THE SUMMARY, with the okapi" in script.prompt


@pytest.mark.parametrize(
    "steps",
    [[Say(" ")], [Say("Done.")], [Say("I can’t summarize that.")], [Shell("false"), Say("That failed, so I gave up.")]],
)
async def test_what_is_no_summary_replaces_nothing(chat, steps):
    chat.ask(Say("NOTED"), text="Remember the okapi")
    await chat.answer("NOTED")
    chat.model.script(*steps, cue=SUMMARIZE)
    assert "wrote no summary" in await chat.send("/summarize")
    assert not await chat.events("session.context_dropped")
    await chat.send("/fork")
    script = chat.ask(Say("KNOWN"))
    await chat.answer("KNOWN")
    assert "Remember the okapi" in script.prompt


async def test_a_text_file_is_quoted_only_as_far_as_the_window_allows(chat):
    file = "notes.txt", b"some words " * 5_000, "text/plain"
    large = chat.ask(Say("LARGE"), **chat.api.document(*file))
    await chat.answer("LARGE")
    await chat.send("/model small")
    small = chat.ask(Say("SMALL"), **chat.api.document(*file))
    await chat.answer("SMALL")
    assert "<file>\nsome words" in large.prompt
    assert "notes.txt]" in small.prompt and len(small.prompt) < 1_000


async def test_each_overflow_shortens_what_the_model_is_told_until_it_fits(chat):
    chat.ask(Say("words " * 30_000), text="Remember the okapi")
    await chat.settle()
    chat.ask(Report(TurnFinished(turn="", outcome="failed", error="prompt is too long", trouble="overflow")))
    for _ in range(3):
        card = await chat.card("Try again")
        assert "did not fit the model's context window" in card.text
        await chat.tap(card, "Try again")
    sizes = [len(ask.text) for ask in chat.model.asks[-3:]]
    assert sizes[0] > 150_000 > 70_000 > sizes[1] > 3 * sizes[2]
    assert all("Remember the okapi" in ask.text for ask in chat.model.asks[-3:])


def test_a_request_that_is_too_large_is_an_overflow():
    assert error_kind("Request too large (max 32MB). Accumulated images and attachments") == "overflow"
    assert error_kind('413 {"type":"request_too_large"}') == error_kind("413 Payload Too Large") == "overflow"
    assert error_kind("429 Request too large for gpt-5 on tokens per min (TPM)") == "rate_limit"
