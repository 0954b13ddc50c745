"""Setting up, the service manager's files, and the doctor."""

import asyncio
import plistlib
import re
import shlex
import tomllib

import aiohttp
import pytest

from adapters.engines.wire import wire_of
from tests.rig import ENGINES, OWNER, TAPELINE, TOKEN, Say, Shell
from tests.rig.terminal import terminal

BARE = ("--no-install-daemon", "--no-start-daemon")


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
    planned = (await stage.run(TAPELINE, "daemon", "install", "--dry-run", "--manager", "systemd")).out
    text = re.search(r"\[Unit\].*default.target\n", planned, re.DOTALL)[0]
    assert "KillMode=process" in text and "Restart=on-failure" in text and "ANTHROPIC_API_KEY" in planned
    assert stage.env["ANTHROPIC_API_KEY"] not in planned
    (unit := stage.home / "tapeline.service").write_text(text)
    verified = await stage.run("systemd-analyze", "verify", unit)
    assert (verified.code, verified.out + verified.err) == (0, "")

    values = {
        key: [shlex.split(v.replace("%%", "%")) for v in re.findall(rf"^{key}=(.*)", text, re.M)]
        for key in ("ExecStart", "Environment")
    }
    stage.env |= dict(words[0].split("=", 1) for words in values["Environment"])
    stage.command = values["ExecStart"][0]
    await stage.start()
    stage.ask(Shell("touch began; sleep 60"))
    await stage.until((stage.project / "began").exists)
    assert (await stage.run(TAPELINE, "daemon", "status")).code == 0
    assert (await stage.run(TAPELINE, "daemon", "stop")).code == 0
    await stage.ended()
    assert not stage.processes() and (await stage.run(TAPELINE, "daemon", "status")).code == 3
    assert "not installed" in (await stage.run(TAPELINE, "daemon", "start")).err


async def test_the_service_finds_each_engines_home_where_the_shell_has_it(stage):
    homes = {wire_of(engine).RECORDS.variable: f"/elsewhere/{engine}" for engine in ENGINES}
    stage.env |= homes
    planned = (await stage.cli("daemon", "install", "--dry-run", "--manager", "systemd")).out
    assert [name for name, value in homes.items() if f"{name}={value}" not in planned] == []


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
