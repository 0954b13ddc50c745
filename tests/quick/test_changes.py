"""A change is stored at the versions that it read, and what follows from a fact cannot refuse it."""

import asyncio
import threading

import orjson
import pytest

from adapters.app import service
from adapters.app.chat.commands import audit
from adapters.app.core.change import Change
from adapters.store import codec
from adapters.wiring import Wiring
from domain.approval import Verdict
from domain.session import Session, SessionTitled, turns
from domain.turn import Prompt, TurnFinished, TurnQueued
from domain.values import Refused
from tests.rig import Hold, Say, Write


async def current(chat):
    return (await chat.events("chat.session_selected"))[-1]["session"]


async def test_a_change_runs_again_when_its_stream_moved_after_it_was_loaded(chat):
    await chat.send("/new first")
    key, seen = await current(chat), []

    async def append_to_title(change):
        seen.append((session := change.load(Session, key)).title)
        if len(seen) == 1:
            await chat.app.commit(lambda other: other.add(session, SessionTitled(title="second")))
        change.add(session, SessionTitled(title=session.title + "!"))

    await chat.app.commit(append_to_title)
    assert (seen, chat.app.load(Session, key).title) == (["first", "second"], "second!")


async def test_undo_takes_the_turn_that_is_last_when_it_is_stored(chat, monkeypatch):
    chat.ask(Write("a.txt", "one"), Say("FIRST"))
    await chat.settle()
    git, reached, go_on = chat.app.git(), threading.Event(), threading.Event()
    real = git.left_out

    def slow_once(*arguments):
        if not reached.is_set():
            reached.set()
            go_on.wait(10)
        return real(*arguments)

    monkeypatch.setattr(git, "left_out", slow_once)
    chat.api.say("/undo")
    await chat.until(reached.is_set)
    later = Prompt(text=f"The later one {chat.model.script(Say('SECOND')).cue}")
    await chat.app.do(turns.queue, Session(await current(chat)), "later", later, "1001")
    await chat.answer("SECOND")
    go_on.set()
    await chat.answer("The turn is undone")
    assert [each["data"]["turn"] for each in await chat.events("rewind.finished")] == ["later"]
    assert (chat.project / "a.txt").exists()


async def test_stop_ends_a_slow_command_and_does_not_run_it_again(chat, monkeypatch):
    runs, ended = [], threading.Event()

    def endless(progress):
        runs.append(True)
        try:
            while not ended.wait(0.001):
                progress(1)
        finally:
            ended.set()

    monkeypatch.setattr(audit, "VERIFIED_AT_ONCE", 0)
    monkeypatch.setattr(chat.app.journal.log, "verify", endless)
    chat.api.say("/verify")
    await chat.until(lambda: runs)
    assert (await chat.send("/stop")).endswith("⏹ Stopped.")
    assert await asyncio.to_thread(ended.wait, 10) and len(runs) == 1


async def test_a_loop_whose_task_is_near_the_limit_has_all_its_rounds(chat):
    script = chat.model.script(Say("NOT YET"))
    task = f"{script.cue} ".ljust(turns.LONGEST_PROMPT - 10, "x")
    await chat.send(f"/ralph --max-iterations 2 {task}", date=0)
    await chat.clock.advance(3)
    await chat.answer("The limit of 2 is reached")
    assert script.starts == 2


async def test_a_reaction_that_refuses_is_reported_and_the_fact_stands(chat):
    def refusing(change: Change, event, before):
        raise Refused("That cannot follow.")

    chat.app.reactions[TurnFinished].insert(0, refusing)
    chat.ask(hold := Hold("ANSWERED"))
    hold.release()
    await chat.answer("ANSWERED")
    assert "⚠️ That cannot follow." in chat.api.transcript()
    assert [each["data"]["outcome"] for each in await chat.events("turn.finished")] == ["completed"]


async def test_workers_from_one_module_are_all_started(chat):
    async def one(app): ...

    async def other(app): ...

    workers = service.workers_of(chat.app, Wiring().outside() | {"one": one, "other": other}, {})
    assert {"one", "other", "erasure", "terminals"} <= workers.keys()


def test_a_copy_refuses_a_misspelled_field():
    with pytest.raises(TypeError, match="Prompt has no field txet"):
        Prompt().replace(txet="words")


def stored(topic, **fields):
    return codec.decode(1, "session:a", 2, topic, orjson.dumps(fields), None)


def test_the_sentences_of_format_1_become_typed_fields():
    assert stored("session.context_dropped/1", reason="It went on in a terminal.").left_to_terminal
    assert not stored("session.context_dropped/1", reason="It was summarized.").left_to_terminal
    assert not stored("session.context_dropped/2", reason="It went on in a terminal.").left_to_terminal
    said = {"text": f"{turns.CONTINUE} The request was:\n\nFix it"}
    assert stored("turn.queued/1", turn="t", prompt=said).prompt.resumed
    assert stored("turn.queued/2", turn="t", prompt=said) == TurnQueued(
        turn="t", prompt=Prompt(**said), position=1, stream="session:a", version=2
    )


def test_only_a_persons_rejection_counts_as_remarks():
    assert Verdict("r", "rejected", "Nobody answered in time, so this was not allowed.").remarks
    assert not Verdict("r", "expired", "Any other sentence.").remarks
