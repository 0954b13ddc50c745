import asyncio
import subprocess
from contextlib import closing

import pytest

from adapters.app.system.masking import Secrets
from adapters.cli.times import moment
from adapters.wiring import open_store
from domain.engine import TextWritten
from domain.values import Refused
from tests.rig import TAPELINE


async def test_log_filters(stage, history):
    async def types(*words):
        return [line["type"] for line in (await stage.cli("log", "--json", *words)).lines]

    call = ["tool.called", "approval.requested", "approval.decided", "tool.finished"]
    assert await types("--tool", "BASH") == call
    assert await types("--file", "cart.py", "--actor", "1001") == ["approval.decided"] * 2
    assert await types("--session", "bb", "--type", "Approval", "--since", "2h") == call[1:3]
    assert await types("--since", "1 min ago") == []
    assert "turn.finished" in (await stage.cli("log", "--type", "nope")).err


async def test_follow_prints_what_comes_later(stage, history):
    words = ("log", "-f", "--type", "turn.finished")
    process = await asyncio.create_subprocess_exec(TAPELINE, *words, env=stage.env, stdout=subprocess.PIPE)
    assert b"half-up" in await process.stdout.readline()
    await process.stdout.readline()
    await stage.cli("run", "Hello")
    assert b"turn.finished" in await asyncio.wait_for(process.stdout.readline(), 10)


async def test_search_takes_words_as_text(stage, history):
    wanted = {"CAFE": "prompt", "购物车": "prompt", "误": "prompt", '"half-up AND NOT (': "answer", "--force": "tool"}
    for words, kind in wanted.items():
        assert [hit["kind"] for hit in (await stage.cli("search", "--json", words)).lines] == [kind], words
    assert not (await stage.cli("search", "车购")).out
    assert "at least one word" in (await stage.cli("search", "*")).err


async def test_blame_and_why_lead_to_the_person(stage, history):
    (change,) = (await stage.cli("blame", "./cart.py", "--json")).lines
    assert change["prompt"].startswith("Round") and change["approval"] == "allowed once by telegram:1001"
    causes = (await stage.cli("why", change["position"], "--json")).lines
    assert [each["type"] for each in causes] == ["tool.called", "turn.started", "turn.queued", "update.received"]


async def test_replay_and_state_stop_at_a_position(stage, history):
    asked = (await stage.events("approval.requested"))[0]
    whole = (await stage.cli("replay", "aa", "--speed", "1000")).out
    assert all(text in whole for text in ("Floats.", "+new", "rejected by telegram:1001", "$0.04", "Forked into bbbb"))
    assert "allowed" not in (await stage.cli("replay", "aa", "--at", asked["position"])).out
    for at in (asked["position"], asked["at"].replace("+00:00", "999Z")):
        rows = (await stage.cli("state", "--at", at, "--json")).lines
        assert [row["state"] for row in rows if row["view"] == "sessions"] == ["waiting"]


async def test_usage_guesses_no_cost(stage, history):
    rows = (await stage.cli("usage", "--by", "engine", "--json")).lines
    assert {row["engine"]: row["cost"] for row in rows} == {"claude": 0.04, "codex": None}


async def test_control_characters_never_come_out_raw(stage, history):
    for words in ("log", "log --json", "replay bb", "sessions", "search script", "state", "usage", "export bb"):
        out = (await stage.cli(*words.split())).out
        assert "onerror" in out and not set(out) & set("\x1b\x9b\u202e"), words


async def test_markdown_keeps_text_inside_its_fence(stage, history):
    await stage.cli("export", "bb", "-o", "out.MD")
    assert "````text\n<img" in (stage.project / "out.MD").read_text()


def test_times_as_people_type_them():
    assert moment("2026/12/1 9:05") == moment(" 2026-12-01T09:05 ") == moment("2026-12-01") + 9 * 3600 + 300
    with pytest.raises(Refused, match="year first"):
        moment("01/12/2026")


async def test_a_slow_command_answers_at_once_and_gives_its_result_later(stage):
    key = (await stage.cli("new", "A long one")).out.strip()
    texts = [TextWritten(stream=f"session:{key}", version=3 + n, session=key, text=f"line {n}") for n in range(3_500)]
    with closing(open_store(stage.state)) as store:
        store.log.append(texts, Secrets())
    await stage.start()
    for line in ("/verify", f"/share {key}"):
        stage.api.say(line)
    for note, result in (("Checking 3,5", "events verified"), ("Making the page", "line 3499")):
        assert (await stage.answer(note)).message_id < (await stage.answer(result)).message_id
