"""Commands that choose the engine and its model, effort and agent."""

from collections import Counter

from adapters.app.chat.dispatch import Request, command
from adapters.app.chat.keyboards import choices, one_of, paged, ticked
from adapters.app.config.schema import ENGINES
from adapters.app.ports.engines import Catalog, Model
from adapters.app.queries import session_settings
from domain.chat import ChatConfigured, ChatTuned
from domain.engine import ModelSettings
from domain.message import Message, button, message
from domain.session import SessionConfigured
from domain.text import headline
from domain.values import Refused

RESET = ("clear", "default", "reset")


async def _catalog(request: Request) -> Catalog:
    session = request.local()
    return await request.app.warm_pool.catalog(session.engine, session.folder)


def _set_model_settings(request: Request, **choice: str) -> str:
    """Changes the session's model settings, and returns a note on when that applies.

    Without `--session`, the chat's later sessions on the same engine get them too.
    """
    change, session = request.change, request.session()
    change.add(session, SessionConfigured(tuning=session.tuning.replace(**choice)))
    if "session" not in request.flags:
        later = request.settings.tunings.get(session.engine, ModelSettings()).replace(**choice)
        change.add(request.settings, ChatTuned(engine=session.engine, tuning=later))
    return " It applies from the next turn." + (" That ends the background tasks." if session.tasks else "")


def _current(request: Request, catalog: Catalog) -> Model | None:
    session = request.peek()
    chosen = session_settings.model_of(request.app, session)
    return next((each for each in catalog.models if (each.id == chosen if chosen else each.default)), None)


@command(
    "engine",
    "Agent",
    "Pick the engine for new sessions",
    usage="[name]",
    example="/engine codex",
    details="An engine is an agent program: claude, codex, opencode or pi. /handoff moves this session to another.",
    in_menu=True,
)
async def engine(request: Request) -> Message | str:
    app = request.app
    request.run_at(request.settings.folder or app.place("/"))
    if not request.args:
        installed = app.engines.installed()
        absent = ", ".join(name for name in ENGINES if name not in installed)
        current = session_settings.upcoming(app, request.settings).engine
        buttons = choices("engine", installed, current, 4)
        return message(f"New sessions use {current}.", absent and f"Not installed: {absent}.", buttons=buttons)
    name = one_of(request.args, ENGINES, "engine")
    await app.engines.version(name)
    chat = request.change.add(request.settings, ChatConfigured(engine=name))
    session = request.peek()
    if session.used and session.engine != name:
        text = f"New sessions use {name}. This one stays with {session.engine}."
        return message(text, buttons=[[button(f"New {name} session", "/new")]])
    if session.id and session.engine != name:
        request.change.add(session, SessionConfigured(engine=name, tuning=session_settings.upcoming(app, chat).tuning))
    return f"This chat uses {name}."


def _picker(request: Request, catalog: Catalog, part: str, page: int) -> Message:
    current, found = _current(request, catalog), _matching(catalog, part)
    if not found:
        raise Refused(f"{request.peek().engine} offers no model{f' like {part[:60]!r}' if part else ''}. See /models.")
    names = Counter(model.name for model in catalog.models)
    buttons = []
    for model in found:
        abilities = {"🧠": model.reasoning, "👁": model.vision, "🆓": model.free}
        badges = "".join(badge for badge, has_it in abilities.items() if has_it)
        name = model.name if names[model.name] == 1 and model.name else model.id
        label = ticked(f"{name} {badges}", model is current)
        buttons.append(button(label.strip(), " ".join(("/model", model.id, *(f"--{flag}" for flag in request.flags)))))
    return paged(
        f"Models of {request.peek().engine}. 🧠 reasoning, 👁 vision, 🆓 free", buttons, page, f"/models_page {part}"
    )


def _matching(catalog: Catalog, part: str) -> list[Model]:
    words = part.lower().split()
    return [each for each in catalog.models if all(word in f"{each.id} {each.name}".lower() for word in words)]


@command(
    "models", "Agent", "Pick a model from a list", usage="[part of a name]", example="/models sonnet", in_menu=True
)
async def models(request: Request) -> Message:
    return _picker(request, await _catalog(request), request.args, 1)


@command("models_page")
async def models_page(request: Request) -> Message:
    """Shows another page of /models."""
    part, _, page = request.args.rpartition(" ")
    return _picker(request, await _catalog(request), part, int(page))


@command(
    "model",
    "Agent",
    "Set the model",
    usage="[part of a name|clear] [--session]",
    example="/model sonnet",
    details="It also applies to this chat's later sessions, unless you add --session.",
    flags=("session",),
)
async def model(request: Request) -> Message | str:
    catalog, typed = await _catalog(request), request.args.lower()
    found = [each for each in catalog.models if each.id.lower() == typed]
    if not found and typed in RESET:
        return "The model is the default again." + _set_model_settings(request, model="", effort="")
    found = found or _matching(catalog, typed)
    if len(found) != 1 or not typed:
        return _picker(request, catalog, request.args, 1)
    effort = request.peek().tuning.effort
    note = _set_model_settings(request, model=found[0].id, effort=effort if effort in found[0].efforts else "")
    return f"The model is {found[0].name or found[0].id}.{note}"


@command(
    "effort",
    "Agent",
    "Set how hard the model thinks",
    usage="[level|clear] [--session]",
    example="/effort high",
    details="It also applies to this chat's later sessions, unless you add --session.",
    flags=("session",),
)
async def effort(request: Request) -> Message | str:
    if request.args.lower() in RESET:
        return "The effort is the default again." + _set_model_settings(request, effort="")
    catalog = await _catalog(request)
    current = _current(request, catalog)
    levels = current.efforts if current else tuple(dict.fromkeys(e for each in catalog.models for e in each.efforts))
    if not levels:
        raise Refused("This model has no levels of effort. /models marks those that reason with 🧠.")
    if not request.args:
        chosen = request.peek().tuning.effort or "default"
        return message(f"The effort is {chosen}.", buttons=choices("effort", (*levels, "default"), chosen))
    level = one_of(request.args, levels, "effort")
    return f"The effort is {level}." + _set_model_settings(request, effort=level)


@command(
    "agent",
    "Agent",
    "Set the engine's agent, such as plan",
    usage="[name|clear]",
    example="/agent plan",
    details="Engines offer agents for different kinds of work. With plan, you accept a plan before the work starts.",
)
async def agent(request: Request) -> Message | str:
    session = request.peek()
    name = ""
    if request.args.lower() not in RESET:
        agents = dict((await _catalog(request)).agents)
        if not agents:
            raise Refused(f"{session.engine} has no agents to choose from.")
        if not request.args:
            lines = "\n".join(f"{each}: {headline(about, 100)}" for each, about in agents.items())
            return message(
                "Which agent should this session use?",
                lines,
                buttons=choices("agent", (*agents, "default"), session.tuning.agent or "default"),
            )
        name = one_of(request.args, agents, "agent")
    session = request.session()
    request.change.add(session, SessionConfigured(tuning=session.tuning.replace(agent=name)))
    return f"This session's agent is {name or 'the default'}, from the next turn."


@command("providers", "Agent", "List the engine's model providers")
async def providers(request: Request) -> str:
    counts = Counter(each.provider for each in (await _catalog(request)).models)
    lines = [f"{name}: {count} {'model' if count == 1 else 'models'}" for name, count in counts.items()]
    return "\n".join(lines) or f"{request.peek().engine} has no provider set up. Log in to one in a terminal."


@command("tools", "Agent", "List the engine's tools")
async def tools(request: Request) -> str:
    return f"Tools of {request.peek().engine}: " + ", ".join((await _catalog(request)).tools)
