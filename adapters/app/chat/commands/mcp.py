"""/mcp. A command that may hold credentials is saved and redacted before it gets here: see `mcp_setup`."""

from adapters.app.chat.dispatch import Request, command
from adapters.app.chat.keyboards import grid, one_of
from adapters.app.config.schema import server_name
from adapters.app.queries import machines, mcp_servers
from adapters.app.usecases import mcp_setup
from domain.message import Message, button, message
from domain.text import headline
from domain.values import Refused

OFF = ("off", "disable", "disconnect")
REMOVING = ("remove", "delete", "rm")


@command(
    "mcp",
    "Agent",
    "Show, add or switch MCP servers",
    usage="[add|connect|off|remove NAME ...]",
    example="/mcp connect fetch",
)
async def mcp(request: Request) -> Message:
    verb, rest = request.words(2)
    verb, name, app = verb.lower(), server_name(rest), request.app
    if verb == mcp_setup.REFUSED:
        raise Refused(f"Nothing was changed. {rest}\n{mcp_setup.USAGE}")
    if verb == "added" and not app.is_local(request.peek().place):
        there = machines.of(app, request.peek().place).name
        return message(f"{name} is saved in this machine's config.toml. This chat works on {there}: add it there too.")
    request.local()
    if verb in ("", "list", "status"):
        return await _shown(request, "")
    if verb == "added":
        return await _shown(request, f"{name} is saved in config.toml. Delete your message if it holds a credential.")
    one_of(verb, (*mcp_setup.ADDING, *OFF, *REMOVING), "option")
    if not name or (verb == "add" and name not in mcp_servers.PRESETS):
        raise Refused(f"Write it like this:\n{mcp_setup.USAGE}")
    if name == mcp_servers.OWN:
        raise Refused("Tapeline's own tools are always on.")
    if verb in REMOVING:
        mcp_setup.save(app, name, None)
        return await _shown(request, f"{name} is removed, from the next turn on.")
    mcp_setup.switch(app, name, verb not in OFF)
    return await _shown(request, f"{name} is {'off' if verb in OFF else 'on'} from the next turn.")


async def _shown(request: Request, notice: str) -> Message:
    app, session = request.app, request.peek()
    offered = mcp_servers.offered(app, session.folder)
    states = dict.fromkeys((each.name for each in offered), "on")
    try:
        reported = (await app.warm_pool.catalog(session.engine, session.folder, offered)).servers
        states |= {name: headline(state, 300) for name, state in reported}
        heading = f"MCP servers, as {session.engine} reports them:"
    except Refused as refusal:
        heading = f"⚠️ {refusal}"
    known = {**dict.fromkeys(mcp_servers.PRESETS), **mcp_servers.configured(app)}
    lines = [f"{name}: {states.get(name, 'off')}" for name in {**states, **known}]
    on = {each.name for each in offered}
    buttons = [
        button(f"✓ {name}", f"/mcp off {name}") if name in on else button(name, f"/mcp connect {name}")
        for name in known
    ]
    return message(notice, "\n".join((heading, *lines)), buttons=grid(buttons))
