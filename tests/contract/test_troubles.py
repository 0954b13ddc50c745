"""What goes wrong with an engine or its provider shows in the chat, with what to do."""

import time

from tests.contract.moves import only, put, reply_to
from tests.rig import Fail, Say


async def test_a_bad_key_a_rate_limit_and_a_retry_are_told_at_once(chat, engine):
    chat.ask(Fail(500, times=5 if engine == "codex" else 1), Say("RECOVERED"))
    await chat.answer("is trying again")
    await chat.answer("RECOVERED")
    for status, words in ((429, "limiting requests"), (401, "was refused")):
        since = len(chat.api.shown)
        chat.ask(Fail(status, "Rate limit exceeded" if status == 429 else "No such key"))
        await chat.answer(words, since=since)
        chat.api.say("/stop")
        await chat.api.wait(lambda shown: "Stopped" in shown.text or shown.button("Try again"), since=since)
    chat.ask(Say("WELL AGAIN"))
    await chat.answer("WELL AGAIN")


@only("claude", "codex")
async def test_a_usage_limit_offers_to_continue_when_it_resets(stage, engine):
    resets = str(int(time.time()) + 3600)
    if engine == "claude":  # only a subscription has such limits
        stage.env["CLAUDE_CODE_OAUTH_TOKEN"] = stage.env.pop("ANTHROPIC_API_KEY").replace("ant-", "ant-oat01-")
        said = {"status": "rejected", "reset": resets, "representative-claim": "five_hour"}
        headers = {f"anthropic-ratelimit-unified-{key}": value for key, value in said.items()}
    else:
        headers = {"x-codex-primary-used-percent": "100", "x-codex-primary-reset-at": resets}
    await stage.start()
    stage.ask(Fail(429, headers=headers, kind="usage_limit_reached" if engine == "codex" else ""))
    assert "usage limit" in (await stage.card("Continue when it resets")).text
    since = len(stage.api.shown)
    stage.ask(Fail(429, headers=headers, kind="usage_limit_reached" if engine == "codex" else ""))
    assert (await stage.answer("usage limit", since=since)).button("Continue when it resets"), "and so does a retry"


@only("claude", "codex", "pi")  # OpenCode compacts its context by itself
async def test_a_context_that_overflows_has_a_way_out(chat, engine):
    chat.ask(Say("NOTED"), text="Remember the okapi")
    await chat.answer("NOTED")
    said = "Your input exceeds the context window" if engine == "codex" else "prompt is too long: 210000 > 200000"
    chat.ask(failing := Fail(400, said))
    assert "did not fit the model's context window" in (await chat.card("Try again")).text
    failing.times, script = 0, chat.ask(Say("WENT ON"))
    await chat.answer("WENT ON")
    assert "<record>" in script.prompt and "Remember the okapi" in script.prompt


@only("pi")
async def test_pi_on_an_old_node_says_which_it_needs(stage, engine):
    (stage.bin / "node").unlink()
    put(stage.bin / "node", '#!/bin/sh\n[ "$1" = --version ] && exec echo v20.20.2\necho SyntaxError >&2; exit 1\n')
    (stage.bin / "node").chmod(0o755)
    await stage.start()
    for said in ((await reply_to(stage, "Hello", "Node")).text, (await stage.cli("doctor")).out):
        assert "pi needs Node 22.19 or later" in said and "20.20.2" in said and "SyntaxError" not in said


async def test_an_old_or_missing_program_is_named(stage, engine):
    (stage.bin / engine).unlink()
    put(stage.bin / engine, "#!/bin/sh\necho 0.9.1\n")
    (stage.bin / engine).chmod(0o755)
    await stage.start()
    assert "or later" in (await reply_to(stage, "Hello", f"{engine} 0.9.1 is too old")).text
    (stage.bin / engine).unlink()
    assert "npm install" in (await reply_to(stage, "Hello", f"{engine} was not found")).text


@only("claude")
async def test_an_engine_that_closes_its_output_and_stays_is_ended(stage, engine):
    put(stage.bin / "mute", '#!/bin/sh\n[ "$1" = --version ] && exec echo 9.0.0\nread line\nexec sleep 418 >&-\n')
    (stage.bin / "mute").chmod(0o755)
    stage.config["claude"] = {"command": "mute"}
    await stage.start()
    await reply_to(stage, "Hello", "closed its output")
    await stage.until(lambda: len(stage.processes()) == 1, what="all but the service to end")


@only("codex")
async def test_codex_takes_its_own_key_before_openais(stage, engine):
    settings = stage.home / ".codex/config.toml"
    put(settings, settings.read_text().replace("wire_api", "requires_openai_auth = true\nwire_api"))
    put(settings, settings.read_text().replace("[features]", "[features]\napi_key_model_discovery = false"))
    for keys in ({}, {"CODEX_API_KEY": "sk-dummy-key-for-codex"}):
        stage.env |= keys
        await stage.start()
        script = stage.ask(Say(f"KEYS {len(keys)}"))
        await stage.answer(f"KEYS {len(keys)}")
        key = stage.env.get("CODEX_API_KEY", stage.env["OPENAI_API_KEY"])
        assert script.starts == 1 and stage.model.headers[-1]["Authorization"] == f"Bearer {key}"
        await stage.stop()
    assert not (stage.home / ".codex/auth.json").exists()
