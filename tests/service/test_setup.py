"""Setting up, the service manager's files, and the doctor."""

import asyncio
import json
import plistlib
import re
import shlex
import tomllib

import aiohttp
import pytest

from adapters.engines.protocol import protocol_of
from tests.rig import ENGINES, OWNER, TAPELINE, TOKEN, Say, Shell
from tests.rig.terminal import terminal

BARE = ("--no-install-daemon", "--no-start-daemon")


def stand_in(stage, program, script=""):
    """For the service manager's command, which must not reach this machine's own."""
    (stage.bin / program).write_text(f"#!/bin/sh\n{script}\n")
    (stage.bin / program).chmod(0o700)


async def test_setup_from_flags_keeps_edits_and_clears_a_webhook(stage):
    path = stage.state / "config.toml"
    path.write_text(mine := f'# Mine\napprovals = "edits"  # on purpose\n\n[telegram]\napi_url = "{stage.api.url}"\n')
    stage.api.webhook = {"url": "http://127.0.0.1:9/old"}
    flags = ("--bot-token", TOKEN, "--chat-id", OWNER, "--allowed-user-id", 1002)
    planned = await stage.run(TAPELINE, "setup", *flags, "--dry-run", "--register-hermes")
    assert planned.code == 0 and "Would set telegram.token" in planned.out and "Would write" in planned.out
    assert TOKEN not in planned.out and path.read_text() == mine and not stage.api.calls
    assert not (stage.home / ".config/systemd").exists()
    for verb in ("setup", "init"):
        assert (await stage.run(TAPELINE, verb, *flags, *BARE)).code == 0
    assert path.read_text().startswith(mine) and path.stat().st_mode & 0o777 == 0o600 and not stage.api.webhook
    assert tomllib.loads(path.read_text())["telegram"]["allowed_users"] == [1002, OWNER]
    wrong = await stage.run(TAPELINE, "setup", "--bot-token", "424242:" + "W" * 35, *BARE)
    assert wrong.code == 1 and "does not accept" in wrong.err and TOKEN in path.read_text()


async def test_setup_on_a_terminal_asks_its_way_to_a_working_bot(stage):
    (path := stage.state / "config.toml").write_text(f'[telegram]\napi_url = "{stage.api.url}"\n')
    async with terminal(stage, TAPELINE, "setup") as screen:
        await screen.answer("Bot token", TOKEN)
        stage.api.say("/start " + (await screen.shows(r"start=(\S+)"))[1])
        for question, typed in [
            ("Engine", "Codex"),
            ("Folder", "~/work"),
            ("MCP", "memory"),
            ("Follow", "n"),
            ("background", "n"),
        ]:
            await screen.answer(question, typed)
        await screen.shows("`tapeline serve` starts")
    saved = tomllib.loads(path.read_text())
    assert (saved["engine"], saved["folder"]) == ("codex", str(stage.home / "work")) and "memory" in str(saved["mcp"])
    assert (await stage.run(TAPELINE, "telegram", "test", "--message", "<b>Hello")).out == "Sent.\n"
    assert (await stage.answer("<b>Hello")).chat == OWNER


@pytest.mark.needs("systemd-analyze")
async def test_the_unit_verifies_and_what_it_starts_finds_the_engine(stage):
    stage.write_config()
    stage.state.rename(odd := stage.home / "100% my $HOME")
    stage.env["TAPELINE_HOME"] = str(odd)
    stand_in(stage, "systemctl")
    # As fnm has it: a link in a folder that a reboot empties.
    (runtime := stage.home / "run").mkdir()
    (runtime / "shell").symlink_to(stage.bin)
    stage.env |= {
        "XDG_RUNTIME_DIR": str(runtime),
        "PATH": stage.env["PATH"].replace(str(stage.bin), f"{runtime}/shell"),
    }
    stage.env |= {"NODE_EXTRA_CA_CERTS": "/dev/null", "SSH_AUTH_SOCK": "/tmp/ssh-a1/agent.1", "TERM": "xterm-of-today"}
    planned = (await stage.run(TAPELINE, "daemon", "install", "--manager", "systemd")).out
    text = next(stage.home.glob(".config/systemd/user/*.service")).read_text()
    assert "ssh-agent -a" in planned and (odd / "service-environment.json").stat().st_mode & 0o777 == 0o600
    (runtime / "shell").unlink()
    stage.env["PATH"] = stage.env["PATH"].replace(f"{runtime}/shell", str(stage.bin))
    assert "KillMode=process" in text and "Restart=on-failure" in text and "ANTHROPIC_API_KEY" in planned
    assert stage.env["ANTHROPIC_API_KEY"] not in planned + text
    (unit := stage.home / "tapeline.service").write_text(text)
    verified = await stage.run("systemd-analyze", "verify", unit)
    assert (verified.code, verified.out + verified.err) == (0, "")

    values = {
        key: [shlex.split(v.replace("%%", "%")) for v in re.findall(rf"^{key}=(.*)", text, re.M)]
        for key in ("ExecStart", "Environment")
    }
    stage.env = {"HOME": str(stage.home)} | dict(words[0].split("=", 1) for words in values["Environment"])
    stage.command = values["ExecStart"][0]
    await stage.start()
    stage.ask(Shell("env > seen; touch began; sleep 60"))
    await stage.until((stage.project / "began").exists)
    seen = (stage.project / "seen").read_text()
    assert "NODE_EXTRA_CA_CERTS=/dev/null" in seen and "SSH_AUTH_SOCK=/tmp/ssh-a1" in seen and "of-today" not in seen
    assert (await stage.run(TAPELINE, "daemon", "status")).code == 0
    assert (await stage.run(TAPELINE, "daemon", "stop")).code == 0
    await stage.ended()
    assert not stage.processes() and (await stage.run(TAPELINE, "daemon", "status")).code == 3
    await stage.run(TAPELINE, "daemon", "uninstall")
    assert not (odd / "service-environment.json").exists()
    assert "not installed" in (await stage.run(TAPELINE, "daemon", "start")).err


async def test_the_service_finds_each_engines_home_where_the_shell_has_it(stage):
    homes = {protocol_of(engine).SESSION_FILES.variable: f"/elsewhere/{engine}" for engine in ENGINES}
    stage.env |= homes
    stand_in(stage, "systemctl")
    await stage.cli("daemon", "install", "--manager", "systemd")
    assert homes.items() <= json.loads((stage.state / "service-environment.json").read_text()).items()


async def test_launchd_starts_a_job_that_is_loaded_and_its_refusals_are_explained(stage):
    (stage.home / "Documents/site").mkdir(parents=True)
    await stage.cli("projects", "add", stage.home / "Documents/site")
    stand_in(
        stage, "launchctl", f"case $1 in bootstrap) exit 5;; kickstart) {TAPELINE} serve >/dev/null 2>&1 & ;; esac"
    )
    installed = await stage.cli("daemon", "install", "--manager", "launchd")
    assert "Documents/site" in installed.out and "Full Disk Access" in installed.out
    assert "is running" in (await stage.cli("daemon", "start", "--manager", "launchd")).out
    await stage.until(lambda: stage.api.polls)
    await stage.cli("daemon", "stop", "--manager", "launchd")
    stand_in(stage, "launchctl", "exit 125")
    assert "on the Mac's screen" in (await stage.cli("daemon", "start", "--manager", "launchd")).err


async def test_the_launchd_agent_and_every_dry_run(stage):
    planned = (await stage.cli("daemon", "install", "--dry-run", "--manager", "launchd")).out
    agent = plistlib.loads(re.search(r"<\?xml.*</plist>", planned, re.DOTALL)[0].encode())
    assert agent["ProgramArguments"] == [TAPELINE, "daemon", "run"] and agent["AbandonProcessGroup"]
    assert str(stage.bin) in agent["EnvironmentVariables"]["PATH"] and agent["KeepAlive"] == {"SuccessfulExit": False}
    for verb, expected in [
        ("start", "bootstrap"),
        ("stop", "bootout"),
        ("uninstall", "Would remove"),
        ("logs", "tail"),
    ]:
        assert expected in (await stage.cli("daemon", verb, "--dry-run", "--manager", "launchd")).out


async def test_run_once_does_what_is_owed_and_exits(stage):
    stage.ask(Shell("sleep 1"), Say("ANSWERED"))
    result = await stage.cli("--debug", "daemon", "run", "--once")
    assert result.code == 0 and "ANSWERED" in stage.api.transcript() and not stage.processes()
    assert "turn.finished" in result.err and "Calling sendMessage" in result.err and TOKEN not in result.err


async def findings(stage, *words):
    result = await stage.cli(*words, "--json")
    assert all(each["fix"] for each in result.lines if each["status"] != "ok")
    assert result.code == any(each["status"] == "fail" for each in result.lines) and TOKEN not in result.out
    return {each["check"]: each for each in result.lines}


@pytest.mark.needs("codex", "opencode", "pi")
async def test_the_doctor_passes_a_sound_installation(chat):
    await chat.until((chat.state / "pulse.json").exists)
    found = await findings(chat, "doctor")
    assert found.keys() >= {"config", "token", "updates", "claude", "codex", "opencode", "pi", "log", "modes", "disk"}
    assert {each["status"] for name, each in found.items() if name != "disk"} == {"ok"}, found
    assert (await chat.cli("info", "--json")).lines[0]["service"] == chat.process.pid


async def test_the_doctor_names_each_fault_with_its_fix(stage):
    del stage.env["ANTHROPIC_API_KEY"]
    stage.config |= {"folder": "/nowhere"} | {name: {"command": "absent"} for name in ("codex", "opencode", "pi")}
    stage.write_config()
    (stage.state / "config.toml").chmod(0o644)

    async def rival():
        async with aiohttp.ClientSession() as http:
            while True:
                await http.post(f"{stage.api.url}/bot{TOKEN}/getUpdates", json={"timeout": 30})
                await asyncio.sleep(0.3)

    polling = asyncio.create_task(rival())
    found = await findings(stage, "doctor")
    polling.cancel()
    fixes = {
        "config": "Create it",
        "updates": "other program",
        "claude": "/login",
        "modes": "chmod 600",
        "service": "daemon start",
    }
    assert all(fix in found[check]["fix"] for check, fix in fixes.items()), found
    stage.api.webhook = {"url": "http://127.0.0.1:9/old"}
    assert "webhook" in (await findings(stage, "telegram", "status"))["updates"]["detail"]
    await stage.cli("telegram", "disable")
    assert "turned off" in (await findings(stage, "telegram", "status"))["token"]["detail"]
    stage.config["approvals"] = "sometimes"
    assert "approvals: expected" in (await findings(stage, "doctor"))["config"]["fix"]


async def test_the_shell_completes_commands(stage):
    stage.env |= {"_TAPELINE_COMPLETE": "complete_bash", "COMP_WORDS": "tapeline d", "COMP_CWORD": "1"}
    assert {"daemon", "doctor", "delete"} <= set((await stage.cli()).out.split())
