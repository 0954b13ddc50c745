"""Looking after the service from the chat."""

import asyncio
import site
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from adapters.app.core import supervision
from adapters.app.system.waiting import Signal
from tests.automation.support import shift_clock
from tests.rig import GROUP, OWNER, TOKEN, Call, Hold, Say, Shell
from tests.rig.releases import commit_release, copy_source, must
from tests.sessions.test_context import command

ROOT = Path(__file__).parents[2]


async def test_a_restart_happens_once_keeps_the_turn_and_takes_new_settings(chat):
    chat.ask(Shell("mktemp ran.XXXX; while [ ! -e go ]; do sleep 0.05; done"), Say("FINISHED"))
    await chat.until(lambda: list(chat.project.glob("ran.*")))
    chat.config["approvals"] = "sometimes"
    chat.write_config()
    await command(chat, "/restart", "approvals: expected")
    chat.config |= {"approvals": "auto", "idle_engines": 7, "claude": {"env": {"PLAIN": "hidden-all-the-same"}}}
    chat.write_config()
    await command(chat, "/restart", "is back")
    chat.api.redeliver()
    settings = (await command(chat, "/settings", "idle_engines = 7")).text
    assert "telegram.token = [secret]" in settings and TOKEN not in settings and "hidden-all" not in settings
    (chat.project / "go").touch()
    await chat.answer("FINISHED")
    assert chat.running and len(await chat.events("service.restarted")) == len(list(chat.project.glob("ran.*"))) == 1


async def test_only_the_owner_runs_the_service(stage):
    stage.config["telegram"]["allowed_users"] = [OWNER, 1002]
    await stage.start()
    for typed in ("/restart", "/update", "/config"):
        stage.api.say(typed, user=1002)
    await stage.until(lambda: stage.api.transcript().count("Only the owner") == 3)


async def test_agents_and_org_show_what_runs_and_stop_it(chat):
    hold = Hold("NEVER")
    deferred = {"description": "Look around", "prompt": chat.model.script(hold).cue, "run_in_background": False}
    chat.ask(Call("Agent", deferred), text="The survey", thread=4)
    await hold.reached.wait()
    tree = (await command(chat, "/org", "The survey")).text
    assert tree.startswith(f"{chat.project}\n├ The survey") and "└ Look around" in tree
    chat.api.say("/agents", chat=GROUP)
    await chat.answer("Nothing is running")
    chat.api.tap(await command(chat, "/agents", "running for"), "Stop 1")
    assert (await chat.answer("Stopped")).thread == 4


async def test_health_is_judged_by_progress(chat):
    assert "Last poll" in (await command(chat, "/health", "Healthy")).text
    fault = chat.api.flood(3600)
    chat.api.say("/ping", chat=GROUP)
    await chat.until(lambda: fault.hits)
    await chat.stop()
    shift_clock(chat, 600)
    await chat.start()
    await command(chat, "/health", "An outgoing message has been waiting for 10 minutes")


async def test_a_worker_that_fails_starts_again_and_blocks_no_other():
    class App:
        journal, changed = SimpleNamespace(views_of_round=lambda: None), property(lambda self: Signal().next)

    pending, tries = {"bad", "good"}, []

    async def work(key):
        tries.append(key)
        if key == "bad" and tries.count(key) < 3:
            raise RuntimeError
        pending.remove(key)

    task = asyncio.create_task(supervision.for_each(App(), lambda views: pending, work))
    while pending:
        await asyncio.sleep(0.02)
    task.cancel()
    assert sorted(tries[:2]) == ["bad", "good"] and tries[2:] == ["bad", "bad"]


@pytest.mark.timeout(900)
@pytest.mark.parametrize("installed_from", ["a checkout", "a git address", "a checkout, by uv", "a git address, by uv"])
async def test_an_update_asks_and_one_that_fails_leaves_the_old_version(stage, installed_from):
    source, checkout, venv = (stage.home / name for name in ("source", "checkout", "venv"))
    copy_source(source)

    async def release(version, breakage=""):
        project = (ROOT / "pyproject.toml").read_text().split("\n")
        lines = [f'version = "{version}"' if line.startswith("version =") else line for line in project]
        (source / "pyproject.toml").write_text("\n".join(lines))
        (source / "domain/__init__.py").write_text(breakage)
        await commit_release(stage, source)

    await release("1.0.0")
    await must(stage, "git", "clone", source, checkout)
    what = checkout if "checkout" in installed_from else f"git+file://{source}"
    if installed_from.endswith("by uv"):  # an isolated tool, with no pip
        (stage.bin / "uv").symlink_to(Path(sys.executable).with_name("uv"))
        stage.env |= {"UV_TOOL_BIN_DIR": str(venv / "bin"), "UV_PYTHON_DOWNLOADS": "never"}
        await must(stage, "uv", "tool", "install", "--python", sys.executable, what)
    else:
        await must(stage, sys.executable, "-m", "venv", "--without-pip", venv)
        next(venv.glob("lib/*/site-packages")).joinpath("z.pth").write_text("\n".join(site.getsitepackages()))
        await must(
            stage, venv / "bin/python", "-m", "pip", "install", "--no-deps", *["--editable"] * (what == checkout), what
        )
    stage.command = [str(venv / "bin/tapeline"), "serve"]
    await stage.start()
    await command(stage, "/update", "is the latest")
    for version, breakage, outcome in [
        ("1.0.1", "raise SystemExit('Broken')", "running:\nBroken"),
        ("1.0.2", "", "1.0.2 is back"),
    ]:
        await release(version, breakage)
        if installed_from == "a checkout, by uv":  # which does not update the tool's copy
            await must(stage, "git", "-C", checkout, "pull")
        card = await command(stage, "/update", f"Available: {version}")
        assert "Installed: 1.0.0" in card.text
        since = len(stage.api.shown)
        stage.api.tap(card, "Update")
        ended = await stage.api.wait(lambda m: "is back" in m.text or "failed" in m.text, 400, since=since)
        assert outcome in ended.text
    await command(stage, "/update", "is the latest")
