"""/mcp. A line with more than a verb and a name never gets here as it was typed: see `mcp.adding`."""

from adapters.app import machines
from adapters.app.commands.picker import grid, one_of
from adapters.app.commands.table import Request, command
from adapters.app.config import server_name
from adapters.app.mcp import adding, servers
from domain.message import Message, button, message
from domain.text import headline
from domain.values import Refused

OFF = ("off", "disable", "disconnect")
REMOVING = ("remove", "delete", "rm")


@command("mcp", "Agent", "Show, add or switch MCP servers", usage="[add|connect|off|remove NAME ...]")
async def mcp(request: Request) -> Message:
    verb, rest = request.words(2)
    verb, name, app = verb.lower(), server_name(rest), request.app
    if verb == adding.REFUSED:
        raise Refused(f"Nothing was changed. {rest}\n{adding.USAGE}")
    if verb == "added" and not app.has(request.peek().place):
        there = machines.of(app, request.peek().place).name
        return message(f"{name} is saved in this machine's config.toml. This chat works on {there}: add it there too.")
    request.local()
    if verb in ("", "list", "status"):
        return await _shown(request, "")
    if verb == "added":
        return await _shown(request, f"{name} is saved in config.toml. Delete your message if it holds a credential.")
    one_of(verb, (*adding.ADDING, *OFF, *REMOVING), "option")
    if not name or (verb == "add" and name not in servers.PRESETS):
        raise Refused(f"Write it like this:\n{adding.USAGE}")
    if name == servers.OWN:
        raise Refused("Tapeline's own tools are always on.")
    if verb in REMOVING:
        adding.save(app, name, None)
        return await _shown(request, f"There is no {name} from the next turn on.")
    adding.switch(app, name, verb not in OFF)
    return await _shown(request, f"{name} is {'off' if verb in OFF else 'on'} from the next turn.")


async def _shown(request: Request, news: str) -> Message:
    app, session = request.app, request.peek()
    offered = servers.offered(app, session.folder)
    states = dict.fromkeys((each.name for each in offered), "on")
    try:
        reported = (await app.spares.catalog(session.engine, session.folder, offered)).servers
        states |= {name: headline(state, 300) for name, state in reported}
        heading = f"MCP servers, as {session.engine} reports them:"
    except Refused as refusal:
        heading = f"⚠️ {refusal}"
    known = {**dict.fromkeys(servers.PRESETS), **servers.configured(app)}
    lines = [f"{name}: {states.get(name, 'off')}" for name in {**states, **known}]
    on = {each.name for each in offered}
    buttons = [
        button(f"✓ {name}", f"/mcp off {name}") if name in on else button(name, f"/mcp connect {name}")
        for name in known
    ]
    return message(news, "\n".join((heading, *lines)), buttons=grid(buttons))
