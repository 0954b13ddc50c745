"""A running 0.1.1 is replaced by this code, and its work goes on."""

import site
import sys
from importlib.metadata import version

import pytest

from tests.rig import Say, Shell
from tests.rig.releases import commit_release, copy_source, must, unpack_release
from tests.rig.stage import TAPELINE


async def test_a_running_turn_and_an_open_card_go_on(stage, engine):
    unpack_release("0.1.1", source := stage.home / "source")
    stage.config["approvals"], stage.env["PYTHONPATH"] = "ask", str(source)
    stage.command = [sys.executable, "-P", "-c", "from adapters.wiring import main; main()", "serve"]
    await stage.start()
    waits = Shell("mktemp ran.XXXX; while [ ! -e go ]; do sleep 0.05; done")
    running = stage.ask(waits, Shell("touch later"), Say("THE TURN WENT ON"), thread=1)
    stage.api.tap(await stage.card(seconds=120), "Once")
    await stage.until(lambda: list(stage.project.glob("ran.*")))
    asking = stage.ask(Shell("touch allowed"), Say("THE CARD WORKED"), thread=2)
    card = await stage.card(seconds=120)
    assert f"{source}/adapters/engines/keeper.py" in stage.command_lines()  # which only 0.1.1 has
    engines = set(stage.engines())
    assert await stage.stop() == 0

    copy_source(source)
    del stage.env["PYTHONPATH"]
    stage.command = [TAPELINE, "serve"]
    await stage.start()
    stage.api.tap(card, "Once")
    await stage.answer("THE CARD WORKED")
    (stage.project / "go").touch()
    stage.api.tap(await stage.card(), "Once")
    await stage.answer("THE TURN WENT ON")
    assert (running.starts, asking.starts, len(list(stage.project.glob("ran.*")))) == (1, 1, 1)
    assert (stage.project / "allowed").exists() and (stage.project / "later").exists()
    assert engines & set(stage.engines())

    stage.ask(Shell("touch next"), Say("THE NEXT TURN"), thread=1)
    stage.api.tap(await stage.card(seconds=120), "Once")
    await stage.answer("THE NEXT TURN")
    assert "verified" in (await stage.cli("verify")).out and "Traceback" not in stage.log()


@pytest.mark.timeout(900)
async def test_its_update_command_reaches_this_code(stage):
    source, checkout, venv = (stage.home / name for name in ("source", "checkout", "venv"))
    unpack_release("0.1.1", source)
    await commit_release(stage, source)
    await must(stage, "git", "clone", source, checkout)
    await must(stage, sys.executable, "-m", "venv", "--without-pip", venv)
    next(venv.glob("lib/*/site-packages")).joinpath("z.pth").write_text("\n".join(site.getsitepackages()))
    await must(stage, venv / "bin/python", "-m", "pip", "install", "--no-deps", "--editable", checkout)
    stage.command = [str(venv / "bin/tapeline"), "serve"]
    await stage.start()
    stage.ask(Say("BEFORE"))
    await stage.answer("BEFORE")

    copy_source(source)
    await commit_release(stage, source)
    stage.api.say("/update")
    card = await stage.answer("Installed: 0.1.1")
    stage.api.tap(card, card.labels[0])
    await stage.answer(f"{version('tapeline')} is back", 600)
    stage.api.say("/help diff")  # which 0.1.1 refuses
    await stage.answer("Example")
    stage.ask(Say("AFTER"))
    await stage.answer("AFTER")
    assert len(await stage.events("session.opened")) == 1 and "Traceback" not in stage.log()
