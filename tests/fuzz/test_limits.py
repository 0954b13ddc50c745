"""The manual's limits, far overstepped, with too little memory to take such an input in whole."""

import gzip
import json
import resource
from dataclasses import replace
from pathlib import Path

import aiogram  # noqa: F401 (first, or the client would defer the models that other tests in this process use)
import psutil
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from adapters.app.chat import dispatch
from adapters.app.config.schema import Config
from adapters.app.usecases import attachments, gate, sessions
from adapters.engines import transcripts
from adapters.pages import Fetcher
from adapters.speech import Transcribers
from adapters.telegram.client import Client
from adapters.telegram.errors import Rejected
from adapters.telegram.prompts import LARGEST_FILE
from domain import policy
from domain.action import Action
from domain.difference import difference
from domain.message import File
from domain.session import Session, turns
from domain.turn import Prompt
from domain.values import Refused
from tests.fuzz.damage import TURN, sample
from tests.fuzz.test_streams import heard
from tests.rig import OWNER, TOKEN

ROOM = 450 << 20
GIGABYTE = 1 << 30
ENDLESS = ROOM + (50 << 20)


@pytest.fixture(autouse=True)
def cap(app):
    if not psutil.LINUX:
        pytest.skip("Only Linux keeps a process to such a cap.")
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + ROOM, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_DATA, before)


def hollow(path, size, before=b"", after=b""):
    """A file that takes no room on the disk."""
    with Path(path).open("wb") as file:
        file.write(before)
        file.truncate(size)
        file.seek(size)
        file.write(after)
    return Path(path)


def lines(engine, kind):
    return "".join(json.dumps(row) + "\n" for row in sample(engine, kind)).encode()


@pytest.mark.parametrize(
    ("start", "filler", "reason"),
    [
        ("/ralph ", "word ", "over 200,000 characters"),
        ("/ralph Go --max-iterations ", "9", "100"),
        ("/research ", "word ", "over 200,000 characters"),
        ("/cron add daily 9am Job: ", "word ", "over 200,000 characters"),
        ("/cron add every ", "1m ", "seems to belong to the schedule"),
        ("/cron add ", "1,", "schedule"),
        ("/inbox --limit ", "9", "from 1 to 50"),
        ("/read huge ", " ", "over 50 MB"),
        ("/system ", " ", "over 64 KB"),
    ],
)
def test_a_command_past_its_limit_is_refused(app, run, start, filler, reason):
    hollow(f"{app.config.folder}/huge", 10 * GIGABYTE)
    hollow(app.home / "SKILL.md", 10 * GIGABYTE)
    line = start + filler * 2_000_000
    with pytest.raises(Refused, match=reason) as refusal:
        run(app.commit(lambda change: dispatch.run(dispatch.Request(change, str(OWNER), OWNER), line, typed=True)))
    assert len(str(refusal.value)) < 1000


def test_a_queue_ends(app, run):
    def flood(change):
        for _ in range(turns.LONGEST_QUEUE * 10):
            sessions.ask(change, sessions.current(change, str(OWNER)), Prompt(text="More"), None)

    with pytest.raises(Refused, match="500 messages"):
        run(app.commit(flood))


def test_an_endless_line_of_an_engines_is_left_out_and_the_turn_goes_on(app, run):
    def write(path, turn):
        with path.open("wb") as file:  # not sparse: zeroes in an engine's output mean a power cut
            file.writelines(b"{" * (1 << 20) for _ in range(ENDLESS >> 20))
            file.write(b"\n" + lines("pi", "stream").replace(TURN.encode(), turn.encode()))

    session, [end] = run(heard(app, "pi", write))
    assert end.answer == "Done." and "over 128 MiB" in str(list(app.journal.log.stream(f"session:{session}")))


def test_so_is_one_in_a_record(tmp_path):
    opening, _, rest = lines("pi", "record").partition(b"\n")
    complaints, path = [], hollow(tmp_path / "a.jsonl", ENDLESS, opening + b"\n", b"\n" + rest)
    [found] = transcripts.read([path], complaints.append)
    *_, last = found.read(0, "")
    assert (last.place, last.events[0].text) == (found.end, "Done.")
    assert ["over 128 MiB" in each for each in complaints] == [True]


def test_a_checkpoint_leaves_a_huge_file_out_and_refuses_a_huge_folder(app):
    folder, git = app.config.folder, app.git()
    hollow(f"{folder}/huge", 10 * GIGABYTE)
    assert git.left_out(folder, git.checkpoint(folder, "session")) == ["huge"]
    for number in range(2_000):
        hollow(f"{folder}/{number}", 20 << 20)
    with pytest.raises(Refused, match="4 GB"):
        git.checkpoint(folder, "session")


def test_a_page_is_dropped_at_its_limit_however_it_is_packed(run):
    async def serve(request):
        packed = request.path == "/packed"
        response = web.StreamResponse(headers={"content-encoding": "gzip"} if packed else {})
        await response.prepare(request)
        piece = gzip.compress(bytes(11 << 20)) if packed else bytes(1 << 20)
        for _ in range(10_000):
            await response.write(piece)
        return response

    async def fetch():
        (site := web.Application()).router.add_get("/{name}", serve)
        async with TestServer(site) as server:
            for path in ("/packed", "/plain"):
                with pytest.raises(Refused, match="over 10 MB"):
                    await Fetcher().fetch(str(server.make_url(path)), private=True)

    run(fetch())


def test_the_largest_pages_and_answers_are_read_in_one_pass():
    old, new = ("\n".join(f"{word} {number}" for number in range(200_000)) for word in ("old", "new"))
    assert difference(old, new).count("\n") == 399_999
    assert attachments.attached_paths("![" * 200_000 + "\n```" * 200_000 + "\nAttach: a") == ["a"]


@pytest.mark.parametrize(
    "action",
    [
        Action(kind="shell", command="; ".join(["ls"] * 500)),
        Action(kind="shell", command="ls | " * 1_000_000 + "ls"),
        Action(kind="shell", command="echo " + "$(" * 1_000_000),
        Action(kind="shell", command="cat " + "a" * 5_000_000),
        Action(kind="shell", command="".join(f"cd d{number}; " for number in range(40)) + "ls"),
        Action(kind="shell", command="cat many/*"),
        Action(kind="read", paths=("a",) * 1_000_000),
    ],
    ids=["commands", "operators", "nesting", "length", "directories", "matches", "paths"],
)
def test_a_request_past_the_policys_limits_asks(app, action):
    (many := Path(app.config.folder, "many")).mkdir()
    for number in range(1_500):
        (many / str(number)).touch()
    context = replace(gate.policy_context(app, Session("", engine="claude", folder=app.config.folder), ()), mode="ask")
    assert policy.judge(Action(kind="shell", command="cat many/1*"), context)
    assert not policy.judge(action, context) and len(policy.proposed(action, context)) <= 20


def test_an_endless_download_and_a_recording_too_large_for_its_service_are_refused(run):
    async def serve(request):
        if request.path.endswith("getFile"):
            return web.json_response({"ok": True, "result": {"file_path": "endless"}})
        await (response := web.StreamResponse()).prepare(request)
        for _ in range(10_000):
            await response.write(bytes(1 << 20))
        return response

    async def take():
        (site := web.Application()).router.add_route("*", "/{path:.*}", serve)
        async with TestServer(site) as server:
            url = str(server.make_url(""))
            config = Config(telegram={"token": TOKEN, "api_url": url}, speech={"openai_url": url})
            with pytest.raises(Rejected, match="too big"):
                await (client := Client(config)).download("file", LARGEST_FILE)
            await client.close()
            with pytest.raises(Refused, match="at most 25 MB"):
                await Transcribers(config).transcribe(File(name="a.ogg", data=bytes(LARGEST_FILE)), "openai")

    run(take())
