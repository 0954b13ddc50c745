"""Every example in the manual is run. Only what names another host, or stands for a value, is replaced."""

import asyncio
import re
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from aiohttp.test_utils import TestServer

from tests.automation.support import Site as Shop
from tests.machines import postgres
from tests.machines.site import Site
from tests.rig import TAPELINE, TOKEN, Say, Shell

ROOT = Path(__file__).parents[2]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def lines(page, language, **replaced):
    text = "".join(body for kind, body in blocks(f"docs/{page}.md") if (kind or "chat") == language)
    for old, new in replaced.items():
        text = text.replace(old, str(new))
    return [line.partition("  #")[0].strip() for line in text.splitlines()]


async def shell(stage, line):
    if not (stage.bin / "tapeline").exists():
        (stage.bin / "tapeline").symlink_to(TAPELINE)
    stage.write_config()
    result = await stage.run("sh", "-c", line)
    assert result.code == 0, f"{line}: {result}"
    return result.out


def lasting(stage, line):
    """The stage ends it."""
    with (output := stage.home / "lasting.log").open("w") as file:
        streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        subprocess.Popen(line, shell=True, cwd=stage.project, env=stage.env, **streams)
    return output.read_text


async def chat(stage, said, expected):
    for line, reply in zip(said, expected, strict=True):
        since = len(stage.api.shown)
        stage.api.say(line)
        await stage.answer(reply, 90, since=since)


def test_no_example_is_left_out():
    """tests/unit/test_docs.py loads the settings, and test_installing.py runs the README's commands."""
    pages = {path.stem: {kind for kind, _ in blocks(path)} - {"toml", "text"} for path in ROOT.glob("docs/*.md")}
    tested = {name.removeprefix("test_page_") for name in globals() if name.startswith("test_page_")}
    assert {name for name, kinds in pages.items() if kinds} == tested


async def test_page_install(stage):
    del stage.config["telegram"]["token"], stage.config["telegram"]["allowed_users"]
    for line in lines("install", "sh", TOKEN=TOKEN):
        await shell(stage, line)
    await stage.start()
    await chat(stage, ["/status"], ["Folder:"])


async def test_page_start(stage):
    (stage.home / "code/site").mkdir(parents=True)
    await stage.start()
    await chat(stage, lines("start", "chat"), ["New session", f"Folder: {stage.home}/code/site", "as a patch file"])


async def test_page_automation(stage):
    await stage.start()
    async with TestServer(Shop().app) as shop:
        said = lines("automation", "chat", **{"https://example.org/shop": shop.make_url("/page")})
        await chat(stage, said, [f"Made the {'job' if 'cron' in line else 'watch'}" for line in said])


async def test_page_mcp(stage):
    await stage.start()
    said = lines("mcp", "chat", **{"https://example.org": stage.api.url, "npx -y": "false"})
    await chat(stage, said, ["notes is saved", "docs is saved", "docs is off", "docs is on", "docs is removed"])


async def test_page_away(stage):
    stage.config["approvals"] = "ask"
    key = (await stage.cli("new")).out.strip()
    await stage.start()
    *switches, once, notifier = lines("away", "sh", **{"3f2a": key})
    assert [(await shell(stage, line)).split()[2] for line in switches] == ["followed.", "away.", "not"]
    stage.model.script(Say("ALL PASS"), cue="Run the tests")
    assert "ALL PASS" in await shell(stage, once)
    (stage.project / "notify.sh").write_text("#!/bin/sh\ncat >> notified\n")
    (stage.project / "notify.sh").chmod(0o700)
    lasting(stage, notifier)
    await stage.until(lambda: (mark := stage.state / "followers/alerts").exists() and mark.read_text())
    stage.ask(Shell("touch a"))
    await stage.until((stage.project / "notified").exists)


@pytest.mark.parametrize("engine", ["opencode"])
async def test_page_engines(stage, engine):
    await shell(stage, "tapeline --version")
    printed = lasting(stage, "\n".join(lines("engines", "sh", **{"4096": 0, "...": "a-password"})))
    address = await stage.until(lambda: re.search(r"http://127\.0\.0\.1:\d+", printed()), 90)
    stage.config |= {"approvals": "ask", "opencode": {"url": address[0], "password": "a-password"}}
    await stage.start()
    stage.ask(Shell("touch a"))
    assert "touch a" in (await stage.card(seconds=90)).text


@pytest.mark.usefixtures("server")  # which skips it if there is none
async def test_page_machines(stage):
    with closing(postgres.Server()) as server:
        server.sql("DROP ROLE tapeline")
        for statement in lines("machines", "sql"):
            server.sql(statement)
        url = re.search(r'url = "(.*)"', dict(blocks("docs/machines.md"))["toml"])[1]
        await shell(stage, "tapeline new")
        with closing(Site(stage, url.replace("server.example.org", f"127.0.0.1:{server.port}"))) as site:
            migrate, serve, worker = lines("machines", "sh")
            assert "Moved" in await shell(stage, migrate)
            laptop = site.add("laptop")
            (laptop.home / "code/api").mkdir(parents=True)
            stage.command, laptop.command = ([TAPELINE, *line.split()[1:]] for line in (serve, worker))
            await site.start("desk", "laptop")
            await chat(stage, lines("machines", "chat"), ["code/api", "notes is ready", "laptop: up"])


async def test_page_extending(stage):
    for name in ("adapters", "domain", "projections", "tapeline"):
        shutil.copytree(ROOT / name, stage.home / "source" / name)
    (stage.home / "source/tests/quick").mkdir(parents=True)
    for _, source in blocks("docs/extending.md"):
        (stage.home / "source" / source.partition("\n")[0].removeprefix("# ")).write_text(source)
    stage.env["PYTHONPATH"] = str(stage.home / "source")
    await stage.start()
    await chat(stage, ["/pin Buy milk", "/pin", "/help pin"], ["number 1", "Buy milk", "Pin a note"])
    assert [each["data"]["text"] for each in await stage.events("note.pinned")] == ["Buy milk"]


@pytest.mark.needs("claude")
async def test_the_demo():
    demo = await asyncio.create_subprocess_exec(sys.executable, "-m", "tests.demo", cwd=ROOT, stdout=subprocess.PIPE)
    printed = (await demo.communicate())[0].decode()
    assert not demo.returncode and "times that the command ran: 1" in printed and "events verified" in printed
