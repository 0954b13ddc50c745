"""Tapeline as other programs drive it: `mcp`, `follow`, and the commands beneath them."""

import json

from mcp import Client, StdioServerParameters

from tests.rig import TAPELINE, Call, Say, Shell
from tests.rig.releases import copy_source


async def test_the_official_client_drives_the_server(stage):
    stage.config["approvals"] = "ask"
    await stage.start()
    stage.ask(Shell("touch made"), Say("MADE IT"))
    await stage.card("Once")

    async with Client(StdioServerParameters(command=TAPELINE, args=["mcp"], env=stage.env)) as client:

        async def call(tool, **given):
            result = await client.call_tool(tool, given)
            assert not result.is_error, result.content
            return result.structured_content.get("result", result.structured_content)

        names = {each.name for each in (await client.list_tools()).tools}
        assert names == {"doctor", "threads", "inbox", "waiting", "show", "reply", "approve"}
        [asking] = await call("waiting")
        assert [asking] == await call("inbox") and asking["requests"][0]["text"].endswith("touch made")
        key = asking["id"]
        await call("approve", id=key[:6], decision="approve", request=asking["requests"][0]["id"])
        await stage.answer("MADE IT")
        assert (stage.project / "made").exists()
        again = await client.call_tool("approve", {"id": key, "decision": "approve"})
        assert again.is_error and "has no open request" in again.content[0].text

        script = stage.model.script(Say("SECOND"))
        assert (await call("reply", id=key, message=f"--help {script.cue}"))["session"] == key
        while (shown := await call("show", id=key))["answer"] != "SECOND":
            pass
        assert [each["answer"] for each in shown["latest"]] == ["MADE IT", "SECOND"]
        assert [each["id"] for each in await call("threads", limit=1)] == [key]

        [resource] = (await client.list_resources()).resources
        assert json.loads((await client.read_resource(resource.uri)).contents[0].text)["answer"] == "SECOND"
        assert len((await client.list_prompts()).prompts) == 3
        assert key in (await client.get_prompt("catch_up", {"id": key})).messages[0].content.text
        assert "token" in json.dumps(await call("doctor")).lower()


async def test_an_agent_of_tapelines_cannot_give_itself_more(chat):
    key = (await chat.cli("new")).out.strip()
    commands = (
        f"approve {key} --decision approve",
        f"reply {key} --message yes",
        f"follow {key} --message yes",
        "pair",
    )
    script = chat.ask(*(Shell(f"env -u TAPELINE_LAUNCH {TAPELINE} {each}") for each in commands), Say("TRIED"))
    await chat.answer("TRIED", 120)
    assert ["An agent that Tapeline runs may not" in each for each in script.results] == [True] * 4

    marked = StdioServerParameters(command=TAPELINE, args=["mcp"], env=chat.env | {"TAPELINE_LAUNCH": "x"})
    async with Client(marked) as client:
        refused = await client.call_tool("approve", {"id": key, "decision": "approve"})
        assert refused.is_error and "may not approve" in refused.content[0].text
        refused = await client.call_tool("reply", {"id": key, "message": "yes"})
        assert refused.is_error and "may not reply" in refused.content[0].text


async def test_each_call_meets_what_a_new_command_would(stage):
    copy_source(stage.home / "code")
    stage.env["PYTHONPATH"] = str(stage.home / "code")
    key, config = (await stage.cli("new", "Pelican")).out.strip(), stage.state / "config.toml"
    async with Client(StdioServerParameters(command=TAPELINE, args=["mcp"], env=stage.env)) as client:

        async def said(tool, **given):
            return str((await client.call_tool(tool, given)).content)

        listed = (await client.call_tool("threads", {})).structured_content["result"]
        assert listed == (await stage.cli("threads", "--json")).lines and "Pelican" in await said("show", id=key)
        assert "greater than or equal to 1" in await said("show", id=key, limit=0)
        await stage.cli("forget", key, "--yes")
        assert "Pelican" not in (shown := await said("show", id=key)) and "forgotten" in shown

        sound = config.read_text()
        config.write_text("engine = ")
        assert "not valid TOML" in await said("inbox") and '"check":"config"' in await said("doctor")
        config.write_text(sound)
        assert key in await said("threads")

        (stage.home / "code/projections/__init__.py").write_text('"""Newer."""')
        assert "Tapeline was updated" in await said("threads")


async def test_reply_answers_a_question_and_approve_rejects_with_a_reason(stage):
    stage.config["approvals"] = "ask"
    await stage.start()
    options = [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cold"}]
    question = {"question": "Which colour?", "header": "Colour", "multiSelect": False, "options": options}
    script = stage.ask(Call("AskUserQuestion", {"questions": [question]}), Shell("touch no"), Say("OVER"))
    await stage.card("Blue")
    key, *_ = (await stage.cli("waiting")).out.splitlines()[1].split()
    assert "Which colour? / Red / Blue" in (await stage.cli("show", key)).out
    assert "tapeline reply" in (await stage.cli("approve", key, "--decision", "approve")).err
    await stage.cli("reply", key, "--message", "Green")
    await stage.card("Once")
    assert "Rejected" in (await stage.cli("approve", key, "--decision", "Reject", "--reason", "Not now")).out
    await stage.answer("OVER")
    assert "Green" in script.results[0] and "Not now" in script.results[1]


async def test_follow_sends_a_message_and_waits_for_its_answer(chat):
    key, script = (await chat.cli("new")).out.strip(), chat.model.script(Say("THE ANSWER"))
    [event] = (await chat.cli("follow", key, "--message", script.cue, "--events", "turn.finished", "--once")).lines
    assert (event["session"], event["data"]["answer"]) == (key, "THE ANSWER")


async def test_a_named_follower_goes_on_where_it_stopped(stage):
    async def follow(*more):
        return await stage.cli("follow", "--name", "Mine", "--events", "session.titled", *more)

    await stage.cli("new", "Earlier")
    assert (await follow("--duration", "0.1s")).out == ""
    for title in ("One", "$(touch hit)", "Three"):
        await stage.cli("new", title)
    assert [each["data"]["title"] for each in (await follow("--once")).lines] == ["One"]
    failed = await follow("--exec", "exit 3")
    assert failed.code == 1 and "status 3" in failed.err
    await follow("--exec", "cat >> got", "--duration", "0")
    got = [json.loads(line)["data"]["title"] for line in (stage.project / "got").read_text().splitlines()]
    assert got == ["$(touch hit)", "Three"] and not (stage.project / "hit").exists()
    assert (await follow("--duration", "0")).out == ""
    assert "not a clear length" in (await follow("--duration", "soon")).err


async def test_hermes_is_told_how_to_start_the_server(stage):
    (hermes := stage.bin / "hermes").write_text('#!/bin/sh\nread answer; echo "$answer $*" > told\n')
    hermes.chmod(0o700)
    words = f"mcp add tapeline --command {TAPELINE} --env TAPELINE_HOME={stage.state} --args mcp"
    assert words in (await stage.cli("hermes", "install", "--dry-run")).out
    assert not (stage.project / "told").exists()
    assert (await stage.cli("hermes", "install", "--hermes-command", "hermes -p work")).code == 0
    assert (stage.project / "told").read_text() == f"y -p work {words}\n"
    assert "--hermes-command" in (await stage.cli("hermes", "install", "--hermes-command", "absent")).err
