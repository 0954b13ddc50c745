"""/history, /fork, /handoff, /summarize, /ralph and /system, and the engine's own commands."""

from dataclasses import replace
from uuid import uuid4

from adapters.app.chat.dispatch import Request, command
from adapters.app.chat.keyboards import choices, grid, one_of
from adapters.app.config.schema import ENGINES
from adapters.app.queries import instructions
from adapters.app.queries.formatting import TODO_MARKS
from adapters.app.queries.history import finished, turn_number
from adapters.app.usecases import sessions
from domain.engine import ModelSettings
from domain.loop import MOST_ROUNDS
from domain.message import Message, button, message, output
from domain.session import Session, lifecycle, turns
from domain.text import headline
from domain.turn import Loop, Prompt
from domain.values import Refused

SHOWN = 8
SUMMARIZE = (
    "Summarize our conversation for an agent that will go on with it and has nothing but your summary: the goal, "
    "what was decided and why, what is done and in which files, what is left, and whatever the person asked you to "
    "keep in mind. Use no tools."
)


@command("history", "Sessions", "Show the latest turns, with buttons to fork from one")
def history(request: Request) -> Message | str:
    session = sessions.import_terminal_turns(request.app, request.local(needed=False))
    numbered = list(enumerate(finished(request.app, session.id), 1))[-SHOWN:]
    lines = [
        f"{number}. {headline(each.prompt.text or '(unprompted)', 120)}\n"
        f"→ {headline(each.answer or str(each.outcome), 160)}"
        for number, each in numbered
    ]
    buttons = [button(f"Fork at {number}", f"/fork_at {session.id} {each.turn}") for number, each in numbered]
    parents = [each.session for _, each in numbered if each.session and each.session != session.id]
    inherited = ", ".join(dict.fromkeys(parents))
    shown = message(inherited and f"Forked from {inherited}.", *lines, buttons=grid(buttons, 4))
    return shown if lines else "This session has no finished turn yet."


def _fork(request: Request, parent: Session, number: int) -> str:
    fork = sessions.fork(request.change, parent, number, request.chat)
    return (
        f"You are now in a fork ({fork.id[:4]}) that knows the conversation up to turn {number}. The files are as they "
        f"are now. /switch {parent.id[:6]} goes back to the original."
    )


@command(
    "fork",
    "Sessions",
    "Branch off a new session from a turn",
    usage="[turn]",
    example="/fork 3",
    details="The new session knows the conversation up to that turn, by default the last. Files do not change.",
)
def fork(request: Request) -> str:
    parent = sessions.import_terminal_turns(request.app, request.local(needed=False))
    return _fork(request, parent, turn_number(request.args, len(finished(request.app, parent.id))))


@command("fork_at")
def fork_at(request: Request) -> None:
    """Forks at the turn whose button in /history was tapped."""
    session, turn = request.args.split()
    known = [each.turn for each in finished(request.app, session)]
    if turn not in known:
        raise Refused("That turn was undone. /history shows the remaining ones.")
    said = _fork(request, request.change.load(Session, session), known.index(turn) + 1)
    request.change.about(request.settings.session).say(request.chat, message(said))


@command("handoff", "Sessions", "Move the conversation to another engine", usage="ENGINE", example="/handoff codex")
async def handoff(request: Request) -> Message | str:
    request.local()
    if not request.args:
        others = [each for each in request.app.engines.installed() if each != request.peek().engine]
        if not others:
            raise Refused(f"No other engine is installed. {request.app.engines.how_to_install()}")
        return message("Which engine takes over?", buttons=choices("handoff", others, None))
    engine = one_of(request.args, ENGINES, "engine")
    await request.app.engines.version(engine)
    return _hand_off(request, request.session(), engine)


def _hand_off(request: Request, session: Session, engine: str) -> str:
    sessions.import_terminal_turns(request.app, request.app.load(Session, session.id))
    request.change.do(lifecycle.hand_off, session, engine, request.settings.tunings.get(engine, ModelSettings()))
    ended = (
        " Planning has ended, so your mode and rules apply again. /agent plan resumes it." if session.planning else ""
    )
    return f"{engine} has this conversation from here on.{ended}"


@command("handoff_turn")
def handoff_turn(request: Request) -> None:
    """Moves the session to another engine, and continues its failed turn there."""
    key, turn, engine = request.args.split()
    request.run_at(request.change.load(Session, key).place)
    said = _hand_off(request, request.change.load(Session, key), engine)
    request.change.do(turns.resume, Session(key), turn, str(uuid4()), request.chat, None)
    request.change.say(request.chat, message(said))


@command(
    "summarize",
    "Sessions",
    "Compact the context into a summary",
    usage="[what to keep]",
    example="/summarize Keep the list of failing tests",
    details="The agent sums up the conversation, and continues from that summary alone.",
    aliases=("compact",),
    risky=True,
)
def summarize(request: Request) -> None:
    if not (session := request.peek()).used:
        raise Refused("There is nothing to summarize yet.")
    sessions.ask(
        request.change, session, Prompt(text=f"{SUMMARIZE} {request.args}".strip(), summary=True), request.chat
    )


@command("todo", "Sessions", "Show the agent's todo list")
def todo(request: Request) -> str:
    lines = [f"{TODO_MARKS[each.status]} {each.text}" for each in request.peek().todos]
    return "\n".join(lines) or "The agent has no todo list."


@command(
    "ralph",
    "Automation",
    "Have the agent review its work and continue until it is done",
    usage="PROMPT [--max-iterations N]",
    example="/ralph Make all tests pass --max-iterations 5",
    aliases=("ralph-loop", "ralph_loop"),
    asks="What is the task?",
    takes_quote=True,
)
def ralph(request: Request) -> None:
    task, typed = request.option("max-iterations")
    if typed is not None and not (typed.isdecimal() and 1 <= int(typed[:9]) <= MOST_ROUNDS):
        raise Refused(f"--max-iterations takes a number from 1 to {MOST_ROUNDS}.")
    task = replace(request, args=task).with_quote
    rounds = int(typed) if typed else request.app.config.ralph.max_iterations
    sessions.ask(
        request.change,
        request.session(),
        Prompt(text=task, files=request.files, loop=Loop(task=task, rounds=rounds)),
        request.chat,
    )


@command(
    "system",
    "Agent",
    "Show the instructions that every session gets",
    usage="[reload]",
    example="/system reload",
    details="They come from SKILL.md in Tapeline's home. Changes apply from the next turn, even without reload.",
)
def system(request: Request) -> Message | str:
    request.local()
    text, path = instructions.read(request.app), instructions.source(request.app)
    if not text:
        return f"No instructions are set for all sessions. Write them in {path}."
    if request.args:
        one_of(request.args, ["reload"], "option")
        return f"Read {len(text):,} characters from {path}. They apply from the next turn."
    return output(text, path.name, title=str(path))


@command("commands", "Agent", "List the engine's own commands and skills")
async def commands(request: Request) -> Message | str:
    session = request.local()
    known = (await request.app.warm_pool.catalog(session.engine, session.folder)).commands
    lines = [f"{name} · {headline(about, 70)}" if about else name for name, about in known]
    return (
        message(f"Commands of {session.engine}. /cmd NAME runs one:", "\n".join(lines))
        if lines
        else f"{session.engine} has no commands or skills in this folder."
    )


@command(
    "cmd",
    "Agent",
    "Run one of the engine's own commands",
    usage="NAME [arguments]",
    example="/cmd review",
    details="/commands lists them.",
    asks="Which command? /commands lists them.",
)
async def cmd(request: Request) -> None:
    session, (typed, *arguments) = request.local(), request.args.split(maxsplit=1)
    known = dict((await request.app.warm_pool.catalog(session.engine, session.folder)).commands)
    if not (name := next((each for each in known if each.lower() == typed.lstrip("/$").lower()), None)):
        raise Refused(f"{session.engine} has no command {typed[:60]!r}. /commands lists them.")
    prompt = Prompt(text=replace(request, args=" ".join((f"/{name}", *arguments))).with_quote, command=True)
    sessions.ask(request.change, request.session(), prompt, request.chat)
