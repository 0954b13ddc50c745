"""Installed in each way, outside the checkout, it does its main job."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rig import ENGINES, Call, Say, Shell
from tests.rig.releases import ROOT, commit_release, copy_source, must

UV = str(Path(sys.executable).with_name("uv"))
pytestmark = [pytest.mark.timeout(1200), pytest.mark.needs("make", *ENGINES)]


@pytest.fixture
async def source(stage):
    copy_source(source := stage.home / "source")
    await commit_release(stage, source)
    return source


async def works(stage, program, engines):
    stage.command, stage.config["approvals"] = [str(program), "serve"], "ask"
    await stage.start()
    for engine in engines:
        stage.api.say(f"/engine {engine}")
        stage.api.say("/new")
        stage.ask(Shell(f"touch {engine}"), Say(f"DONE BY {engine}"))
        stage.api.tap(await stage.card(seconds=120), "Once")
        await stage.answer(f"DONE BY {engine}", 90)
        assert (stage.project / engine).exists()
    stage.ask(Call("mcp__tapeline__notify", {"text": "BY ITS OWN TOOL"}), Say("TOLD"))
    await stage.answer("BY ITS OWN TOOL", 90)
    stage.api.say("/share")
    assert (await stage.answer("<style")).holds("DONE BY claude")
    await stage.stop()
    assert "verified" in await must(stage, program, "verify") and "Traceback" not in stage.log()


async def test_a_wheel_and_a_git_address(stage, source):
    venv, wheels = stage.home / "venv", stage.home / "wheels"
    await must(stage, sys.executable, "-m", "venv", venv)
    pip = venv / "bin/python", "-m", "pip"
    await must(stage, *pip, "wheel", "--no-deps", "--wheel-dir", wheels, source)
    await must(stage, *pip, "install", "--constraint", source / "requirements.lock", *wheels.iterdir())
    source = source.rename(stage.home / "elsewhere")
    await works(stage, venv / "bin/tapeline", reversed(ENGINES))

    await must(stage, *pip, "uninstall", "--yes", "tapeline")
    await must(stage, *pip, "install", f"git+file://{source}")
    shutil.rmtree(source)
    for seen in (stage.api.shown, stage.api.messages):
        seen.clear()
    await works(stage, venv / "bin/tapeline", ["pi", "claude"])

    stage.env["TAPELINE_STORE__URL"] = f"postgresql:///none?host={stage.home}"
    assert "needs the `postgres` extra" in (await stage.run(venv / "bin/tapeline", "sessions")).err


async def test_make_run_in_a_fresh_clone(stage, source):
    for place in (stage.bin / "python3", source / ".venv/bin/python"):  # too old, as macOS ships it
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_text("#!/bin/sh\nexit 1\n")
        place.chmod(0o700)
    refused = await stage.run("make", "-C", source, "run", "PYTHON=python3")
    assert refused.code and "needs Python 3.11 to 3.14" in refused.err and "brew install" in refused.err
    (stage.bin / f"python3.{sys.version_info.minor}").symlink_to(os.path.realpath(sys.executable))
    stage.command = ["make", "-C", str(source), "run"]
    stage.launch()
    await stage.until(lambda: "Serving on" in stage.log() or not stage.running, 900)
    stage.ask(Say("FROM A FRESH CLONE"))
    await stage.answer("FROM A FRESH CLONE")


@pytest.mark.parametrize("python", ["3.11", "3.14"])
@pytest.mark.parametrize("system", ["apple-darwin", "manylinux_2_28"])
@pytest.mark.parametrize("processor", ["x86_64", "aarch64"])
def test_the_lock_has_a_wheel_of_everything(python, system, processor):
    voice = (processor, system, python) != ("x86_64", "apple-darwin", "3.14")  # as the manual says
    target = "--python-version", python, "--python-platform", f"{processor}-{system}"
    wanted = "pyproject.toml", "--constraint=requirements.lock", "--extra=postgres", *["--extra=voice"] * voice
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
    words = UV, "pip", "compile", "--only-binary=:all:", *target, *wanted
    result = subprocess.run(words, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert not result.returncode, result.stderr


async def test_as_an_isolated_tool_on_the_oldest_versions_that_it_accepts(stage, source):
    stage.env |= {"UV_TOOL_BIN_DIR": str(stage.bin), "UV_PYTHON_DOWNLOADS": "never"}
    await must(stage, UV, "tool", "install", "--python", sys.executable, "--resolution=lowest-direct", source)
    for words in (["--help"], ["daemon", "install", "--help"], ["setup", "--help"], ["self-test"]):
        await must(stage, "tapeline", *words)
    await works(stage, stage.bin / "tapeline", ["opencode", "claude"])
    stage.env["TAPELINE_STORE__URL"] = f"postgresql:///none?host={stage.home}"
    assert f"uv tool install --force '{source}[postgres]'" in (await stage.run("tapeline", "sessions")).err


@pytest.mark.parametrize("engine", ["opencode"])
async def test_a_project_on_pythonpath_may_have_packages_of_the_same_names(stage, engine):
    for name in ("adapters", "domain", "projections", "httpx"):
        (stage.project / name).mkdir()
        (stage.project / name / "__init__.py").write_text("raise SystemExit('The project was imported')")
    stage.env["PYTHONPATH"] = "."
    await stage.start()
    script = stage.ask(Shell('echo "[$PYTHONPATH]"'), Say("IT WORKS"))
    await stage.answer("IT WORKS", 90)
    assert "[.]" in script.results[0]
