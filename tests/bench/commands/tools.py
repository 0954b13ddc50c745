"""The tools of both MCP servers: the agent's own, and those of `tapeline mcp`."""

import time
from contextlib import AsyncExitStack

from mcp import Client, StdioServerParameters

from adapters.app.usecases.agent_tools import TOOLS
from tests.bench.commands.chat import at_rest, say
from tests.bench.commands.measuring import row
from tests.bench.installations import CURRENT
from tests.rig import TAPELINE, Call, Say, Shell

ARGUMENTS = {  # Those for the web refuse the one page here, which is not public.
    "create_job": {"schedule": "daily 09:00", "name": "Made", "prompt": "Hello"},
    "create_watch": {"url": "{page}", "minutes": 60, "name": "Made", "look_for": "news"},
    "fetch": {"url": "{page}"},
    "change_routine": {"id": "Made", "prompt": "Hi"},
    "toggle_routine": {"id": "Made", "enabled": True},
    "run_routine": {"id": "Made"},
    "notify": {"text": "Hello"},
    "send_file": {"path": "README.md"},
    "search_sessions": {"words": "the"},
    "show": {"id": CURRENT},
    "reply": {"id": CURRENT, "message": "Hello"},
    "approve": {"decision": "approve"},
}


def operator(stage):
    return Client(StdioServerParameters(command=TAPELINE, args=["mcp"], env=stage.env))


async def own_call(stage, name):
    given = {key: stage.page if each == "{page}" else each for key, each in ARGUMENTS.get(name, {}).items()}
    since, script = len(stage.api.shown), stage.ask(Call(f"mcp__tapeline__{name}", given), Say("CALLED"))
    shown = await stage.api.wait(lambda shown: shown.button("Once") or shown.holds("CALLED"), since=since)
    began = script.asked_at[0]
    if shown.button("Once"):
        began = time.monotonic()
        stage.api.tap(shown, "Once")
    await stage.answer("CALLED", since=since)
    return script.asked_at[1] - began, script.results[0]


async def session_that_asks(stage):
    for line in ("/new", "/mode ask"):
        await say(stage, line)
    since, _ = len(stage.api.shown), stage.ask(Shell("touch approved"))
    await stage.api.wait(lambda shown: shown.button("Once"), since=since)
    return (await stage.cli("waiting", "--json")).lines[0]["id"]


async def operator_call(stage, client, name):
    given = ARGUMENTS.get(name, {})
    if name == "approve":
        given = given | {"id": await session_that_asks(stage)}
    began = time.monotonic()
    result = await client.call_tool(name, given)
    seconds = time.monotonic() - began
    assert not result.is_error, result.content
    await at_rest(stage)
    return seconds


async def main(stages, wanted):
    print("Tools for the agent, small | large: ms from the leave for a call to its result, once")
    for stage in stages:
        await say(stage, "/new")
    for name in filter(wanted, TOOLS):
        results = [await own_call(stage, name) for stage in stages]
        row(name, [[seconds] for seconds, _ in results], results[-1][1])
    print("Tools of `tapeline mcp`, small | large: ms for the first call, and the best of two more")
    async with AsyncExitStack() as stack:
        clients = {stage: await stack.enter_async_context(operator(stage)) for stage in stages}
        for name in filter(wanted, [each.name for each in (await clients[stages[0]].list_tools()).tools]):
            sizes = [[await operator_call(stage, clients[stage], name) for _ in range(3)] for stage in stages]
            row(name, [(first, min(rest)) for first, *rest in sizes])
