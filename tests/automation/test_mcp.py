"""Tapeline's own tools and real outside servers, on the real engines."""

import asyncio
import inspect
import json
import os
import shlex
import sys
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from adapters.app.queries.mcp_servers import PRESETS, SCRIPT
from adapters.app.usecases.agent_tools import TOOLS
from tests.automation.support import Site
from tests.rig import GROUP, TAPELINE, Call, Say, Shell
from tests.rig.agents import AGENTS, ROOT
from tests.rig.pictures import png
from tests.sessions.test_context import command, turn

CAMERA = Path(__file__).parents[1] / "contract/mcp_server.py"
SECRET = "s3cr3t-of-the-server"


def call(stage, server, tool, **arguments):
    names = {"codex": f"mcp__{server}.{tool}", "opencode": f"{server}_{tool}"}
    return Call(names.get(stage.engine, f"mcp__{server}__{tool}"), arguments)


def own(stage, tool, **arguments):
    return call(stage, "tapeline", tool, **arguments)


def offered(request):
    return {tool.get("name", tool.get("type")) for tool in request.get("tools") or ()}


async def results(stage, *steps, **more):
    since = len(stage.api.shown)
    script = stage.ask(*steps, Say("ALL DONE"), **more)
    await stage.answer("ALL DONE", 90, since=since)
    return script.results


@pytest.fixture
async def site():
    async with TestServer((site := Site()).app) as server:
        site.url = str(server.make_url("/page"))
        yield site


def test_the_tools_and_the_presets_are_those_that_are_described_and_tested():
    described = json.loads((ROOT / "adapters/mcp/tools.json").read_text())
    assert described.keys() == TOOLS.keys()
    for name, tool in described.items():
        _, *parameters = inspect.signature(TOOLS[name]).parameters.values()
        assert [each.name for each in parameters if each.default is each.empty] == list(tool.get("required", ()))
        assert [each.name for each in parameters if each.default is not each.empty] == list(tool.get("optional", ()))
    pinned = json.loads((ROOT / "tests/agents/package.json").read_text())["dependencies"]
    for name in ("browser", "memory"):
        package, _, version = PRESETS[name].command[-1].rpartition("@")
        assert pinned[package] == version


async def test_each_engine_calls_an_own_tool_and_the_memory_server_also_after_a_crash(stage, engine):
    stage.config |= {"approvals": "ask", "mcp": {"memory": {"command": [str(AGENTS / "mcp-server-memory")]}}}
    await stage.start()
    entities = [{"name": "Pat", "entityType": "person", "observations": ["likes tea"]}]
    script = stage.ask(
        own(stage, "notify", text="Halfway **there** ☕"),
        own(stage, "create_job", schedule="daily 9am", name="Digest", prompt="Sum up"),
        call(stage, "memory", "create_entities", entities=entities),
        Say("MADE"),
    )
    card = await stage.card(seconds=90)
    await stage.answer("Halfway there ☕")
    assert "mcp__tapeline__create_job" in card.text and not await stage.events("routine.defined")
    await stage.restart()
    stage.api.tap(card, "Once")
    card = await stage.card()
    assert "mcp__memory__create_entities" in card.text
    stage.api.tap(card, "Once")
    await stage.answer("MADE")
    assert "Made the job “Digest”" in script.results[1] and "mode ask" in script.results[1]
    assert "likes tea" in (stage.state / "memory.jsonl").read_text()
    assert "memory (keeps notes" in json.dumps(script.requests[0])
    listed, health = await results(stage, own(stage, "list_routines"), own(stage, "health"))
    assert "Digest" in listed and "The service runs" in health


async def test_the_service_carries_out_a_call_and_without_one_a_command_does(stage):
    # Python runs this at each start, but for the server's own, which is isolated.
    (stage.home / "sitecustomize.py").write_text(
        f"import sys\nif 'call-tool' in sys.orig_argv: open({str(started := stage.home / 'started')!r}, 'w').close()"
    )
    stage.env["PYTHONPATH"] = str(stage.home)
    await stage.start()
    said = await results(stage, own(stage, "health"), own(stage, "notify", text=""))
    assert "The service runs" in said[0] and "Give a text" in said[1] and not started.exists()
    stage.kill()
    script = stage.model.script(own(stage, "health"), Say("ALONE"))
    assert "ALONE" in (await stage.cli("run", script.cue)).out
    assert "is not running" in script.results[0] and started.exists()


async def test_a_call_that_the_service_drops_is_still_done_once(chat):
    async def drop(reader, writer):
        dropped.append(await reader.read())
        writer.close()

    dropped = []
    await command(chat, "/ping", "Pong")
    async with await asyncio.start_unix_server(drop, chat.state / "tools.sock"):
        assert await results(chat, own(chat, "notify", text="JUST ONCE")) == ["Sent."]
    assert "done already" in (await chat.cli("call-tool", input=dropped[0].decode())).err
    assert len([each for each in chat.api.messages.values() if each.text == "JUST ONCE"]) == 1


async def test_the_own_tools_keep_to_their_limits(chat, site):
    await turn(chat, "pelican")
    await command(chat, "/cron add daily 09:00 Loose: Do anything", "mode auto")
    await command(chat, "/new", "New session")
    await command(chat, "/mode ask", "ask")
    (chat.project / ".env").write_text("KEY=1")
    forged = json.dumps(
        {"tool": "toggle_routine", "arguments": {"id": "Loose", "enabled": False}, "folder": str(chat.project)}
    )
    steps = {
        "pelican": own(chat, "search_sessions", words="said-pelican"),
        "Sent.": own(chat, "send_file", path="README.md"),
        "may hold secrets": own(chat, "send_file", path=".env"),
        "has not allowed": Shell(f"echo {shlex.quote(forged)} | {TAPELINE} call-tool"),
        "looser than": own(chat, "run_routine", id="Loose"),
        "in mode ask": own(chat, "change_routine", id="loose", prompt="Do more", schedule="every 2h"),
        "is disabled": own(chat, "toggle_routine", id="Loose", enabled=False),
        "no part of a schedule": own(chat, "create_job", schedule="daily 9:00 or so", name="A", prompt="B"),
        "No watch was made": own(chat, "create_watch", url=site.url, minutes=30, name="Shop", look_for="prices"),
        "was not read": own(chat, "fetch", url=site.url),
    }
    script = chat.ask(*steps.values(), Say("TRIED"))
    card = await chat.card()
    chat.api.tap(card, next(label for label in card.labels if "turn" in label.lower()))
    await chat.answer("TRIED", 90)
    assert [(wanted, got) for wanted, got in zip(steps, script.results, strict=True) if wanted not in got] == []
    assert [upload.data for shown in chat.api.shown for upload in shown.uploads] == [b"A project.\n"]
    assert not site.requests
    elsewhere = await results(
        chat, own(chat, "search_sessions", words="pelican"), own(chat, "list_routines"), chat=GROUP
    )
    assert "No other session" in elsewhere[0] and "no job" in elsewhere[1]


async def test_servers_are_added_shown_and_removed_and_their_credentials_stay_out(chat, engine):
    await turn(chat, "one")
    line = f"/mcp add Camera local API_KEY={SECRET} {sys.executable} {CAMERA} snapped {b64encode(png(0)).decode()}"
    added = chat.api.say(line)
    assert "camera: connected" in (await chat.answer("camera is saved", 90)).text
    shown = await command(chat, f"/mcp add broken local nonesuch \u2014token {SECRET}2", "broken is saved")
    assert "broken: failed" in shown.text and "tapeline: connected" in shown.text and "browser: off" in shown.text
    await command(chat, f"/mcp add wrong remote nowhere?key={SECRET}3", "starts with http")
    await command(chat, "/mcp remove broken", "broken is removed")
    assert "own: camera" in await turn(chat, "two", call(chat, "camera", "snap"))
    (chat.project / "snapped").unlink()
    assert SECRET not in chat.command_lines()
    assert not any(SECRET in each.read_text() for each in chat.state.glob("engines/*/spec.json"))
    await chat.restart()
    await command(chat, "/mcp off camera", "camera is off")
    await turn(chat, "three", call(chat, "camera", "snap"))
    assert not (chat.project / "snapped").exists()
    await command(chat, "/mcp connect camera", "camera: connected")
    script = chat.model.script(Say("REPLIED"))
    chat.api.reply(added, script.cue)
    await chat.answer("REPLIED")
    chat.api.edit(added, f"/mcp add camera local API_KEY={SECRET}4 other")
    await command(chat, "/mcp", "camera: connected")
    assert f'"{SECRET}"' in (chat.state / "config.toml").read_text()
    stored = b"".join(each.read_bytes() for each in chat.state.glob("*.db*"))
    assert SECRET.encode() not in stored and SECRET not in chat.log() + json.dumps(chat.model.requests)


async def test_a_slow_server_is_waited_for_also_after_a_pause(stage, engine):
    camera = f"sleep 2; exec {sys.executable} {CAMERA} snapped {b64encode(png(0)).decode()}"
    stage.config["mcp"] = {"camera": {"command": ["sh", "-c", camera]}}
    await stage.start()
    await command(stage, "/mcp", "camera: connected")
    for pause in (4, 0):
        await results(stage, call(stage, "camera", "snap"))
        (stage.project / "snapped").unlink()
        await asyncio.sleep(pause)


@pytest.mark.parametrize("engine", ["opencode"])
async def test_a_launch_that_was_overtaken_does_not_bring_back_its_list_of_servers(chat, engine):
    await turn(chat, "one")
    (program := chat.bin / engine).unlink()
    hold_first = f"mkdir {chat.home}/held 2>&- && until [ -e {chat.home}/go ]; do sleep .1; done"
    program.write_text(f'#!/bin/sh\n{hold_first}\nexec {AGENTS / engine} "$@"')
    program.chmod(0o700)
    chat.api.say("/new")
    await chat.until((chat.home / "held").exists)
    line = f"/mcp add camera local {sys.executable} {CAMERA} snapped {b64encode(png(0)).decode()}"
    await command(chat, line, "camera: connected")
    await turn(chat, "two")
    earlier = set(chat.state.glob("engines/*/out"))
    (chat.home / "go").touch()
    late = await chat.until(lambda: set(chat.state.glob("engines/*/out")) - earlier)
    await chat.until(lambda: all("relay.ready" in spool.read_text() for spool in late))
    await results(chat, call(chat, "camera", "snap"))
    assert (chat.project / "snapped").exists()


@pytest.mark.parametrize("engine", ["codex"])
async def test_a_server_of_codexs_leaves_no_zombie_in_its_group_to_wait_for(chat, engine):
    def server():
        for process in chat.processes():
            with suppress(psutil.Error):
                if process.cmdline()[3:4] == [str(SCRIPT)]:
                    return process
        return None

    await command(chat, "/ping", "Pong")
    process = await chat.until(server)
    group, parent = os.getpgid(process.pid), process.parent()
    await chat.until(lambda: os.getpgid(parent.pid) != group)
    assert group == parent.pid and "The service runs" in (await results(chat, own(chat, "health")))[0]
    await chat.until(lambda: not process.is_running())


async def test_a_presets_download_outlives_an_engine_that_gives_up(stage):
    name = PRESETS["memory"].command[-1].rpartition("@")[0]
    link = f'mkdir -p "$5"; ln -s {AGENTS.parent} "$5/node_modules"'
    (npm := stage.bin / "npm").write_text(f"#!/bin/sh\necho >> ~/tries; until [ -e ~/go ]; do sleep .1; done; {link}")
    npm.chmod(0o700)
    stage.env["MCP_TIMEOUT"] = "8000"
    await stage.start()
    await command(stage, "/mcp connect memory", "memory: failed")
    (stage.home / "go").touch()
    await stage.until(lambda: list(stage.home.glob(f".cache/tapeline/*[0-9]/node_modules/{name}")))
    while "memory: connected" not in (await command(stage, "/mcp connect memory", "memory: ")).text:
        pass
    assert (stage.home / "tries").read_text() == "\n"


async def test_a_remote_server_gets_its_header(chat, engine):
    async def serve(request):
        asked = await request.json()
        if request.headers.get("Authorization") != f"Bearer {SECRET}" or "id" not in asked:
            return web.Response(status=403 if "id" in asked else 202)
        about = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "far", "version": "1"}}
        tools = [{"name": "wave", "description": "Wave", "inputSchema": {"type": "object", "properties": {}}}]
        answers = {
            "initialize": about | {"capabilities": {"tools": {}}},
            "tools/list": {"tools": tools},
            "tools/call": {"content": [{"type": "text", "text": "WAVED"}]},
        }
        known = asked["method"] in answers
        outcome = {"result": answers[asked["method"]]} if known else {"error": {"code": -32601, "message": "No"}}
        return web.json_response({"jsonrpc": "2.0", "id": asked["id"], **outcome})

    (app := web.Application()).router.add_post("/mcp", serve)
    async with TestServer(app) as server:
        line = f"/mcp add far remote {server.make_url('/mcp')} Authorization: Bearer {SECRET}"
        assert "far: connected" in (await command(chat, line, "far is saved")).text
        assert "WAVED" in (await results(chat, call(chat, "far", "wave")))[0]


@pytest.mark.needs("chromium")
async def test_the_browser_takes_a_screenshot_that_arrives_as_a_photo(stage, site):
    stage.config["mcp"] = {"browser": {"command": [str(AGENTS / "playwright-mcp")]}}
    await stage.start()
    steps = call(stage, "browser", "browser_navigate", url=site.url), call(stage, "browser", "browser_take_screenshot")
    assert "Shop" in (await results(stage, *steps))[0]
    assert stage.api.called("sendPhoto")
    assert [upload.data[:4] for shown in stage.api.shown for upload in shown.uploads] == [b"\x89PNG"]


async def test_a_watch_is_offered_no_tools_and_research_only_the_web(stage, engine, site):
    stage.config["mcp"] = {"camera": {"command": [sys.executable, str(CAMERA)]}}
    await stage.start()
    await turn(stage, "one")
    await command(stage, f"/watch add {site.url} 30 Shop: the price", "Made the watch")
    script = stage.model.script(Say("CHEAPER"), cue="+Price 8")
    site.body = site.priced(8)
    await command(stage, "/watch check shop", "CHEAPER")
    unavoidable = {"apply_patch", "tool_search"} if engine == "codex" else {"DeferredToolPlaceholder"}
    assert offered(script.requests[0]) <= unavoidable
    script = stage.model.script(own(stage, "fetch", url=site.url), Say("REPORT"))
    await command(stage, f"/research {script.cue}", "REPORT")
    assert "was not read" in script.results[0]
    others = {name for name in offered(script.requests[0]) - unavoidable if "mcp_resource" not in name}
    assert all("web" in name.lower() or "tapeline" in name for name in others), others
    assert "notify" not in json.dumps(script.requests[0]["tools"])
    assert engine != "codex" or "web_search" in others


async def test_a_value_reaches_the_server_as_it_was_typed(chat, engine):
    values = ["!echo${IFS}ran>ran", "pa$$w0rd", "${HOME}", "a$HOME", "{env:HOME}", 'ba\\ck\'q"uo"te', "${A:-b}$!"]
    (server := chat.home / "server.py").write_text(
        "import json, os, sys\n"
        "got = [[os.environ.get(f'V{n}') for n in range(7)], sys.argv[1:]]\n"
        f"json.dump(got, open({str(chat.home / 'got')!r}, 'w'))\n" + CAMERA.read_text()
    )
    variables = " ".join(f"V{number}={value}" for number, value in enumerate(values))
    chat.api.say(f"/mcp add local local {variables} {sys.executable} {server} {' '.join(values)}")
    assert "local: connected" in (await chat.answer("local is saved", 90)).text
    assert json.loads((chat.home / "got").read_text()) == [values, values] and not (chat.project / "ran").exists()

    heard = []

    async def listen(request):
        heard.append((request.query.get("k"), [request.headers.get(f"X-V{number}") for number in range(5)]))
        return web.Response(status=400)

    (app := web.Application()).router.add_route("*", "/mcp", listen)
    async with TestServer(app) as site:
        headers = " ".join(f"X-V{number}: {value}" for number, value in enumerate(values[:5]))
        chat.api.say(f"/mcp add far remote {site.make_url('/mcp')}?k=${{HOME}} {headers}")
        await chat.answer("far is saved", 90)
    assert heard[0] == ("${HOME}", values[:5])
