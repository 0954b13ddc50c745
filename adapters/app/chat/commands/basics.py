"""/new, /status, /verbose, /stt and /ping."""

import time
from typing import cast, get_args

from adapters.app.chat.dispatch import Request, command
from adapters.app.chat.keyboards import choices, one_of
from adapters.app.config.schema import SpeechProvider
from adapters.app.queries import machines, session_settings
from adapters.app.queries.formatting import duration
from adapters.app.usecases import sessions
from domain.chat import ChatConfigured, Verbosity
from domain.delivery import Delivery, DeliveryQueued
from domain.event import stream_of
from domain.message import Message, message
from domain.values import Refused


@command(
    "new",
    "Chat",
    "Start a new session",
    usage="[title]",
    example="/new Fix the login page",
    details="The agent starts with no memory of this conversation. /sessions leads back to it.",
    aliases=("clear",),
    in_menu=True,
    risky=True,
)
def new(request: Request) -> str:
    like = session_settings.upcoming(request.app, request.settings)
    session = sessions.open_session(request.change, like, request.chat, request.args)
    title = f" “{session.title}”" if session.title else ""
    return f"New session{title}: {session.engine} in {session.place}."


@command("status", "Chat", "Show engine, folder and queue", in_menu=True)
async def status(request: Request) -> Message:
    app = request.app
    try:
        here = app.is_local((session := request.local(needed=False)).place)
        engine = f"{session.engine} {await app.engines.version(session.engine) if here else ''}".strip()
    except Refused as refusal:
        return message(f"⚠️ {refusal}", f"Uptime: {duration(time.time() - app.started)}")
    doing = f"running for {duration(time.time() - session.running.since)}" if session.running else "idle"
    lines = {
        "Session": f"{session.title or 'untitled'} ({session.id})" if session.id else "none yet",
        "State": "waiting for you" if session.approvals else doing,
        "Engine": engine,
        "Model": session.model or session_settings.model_of(app, session) or "the engine's default",
        "Effort": session.tuning.effort,
        "Agent": session.tuning.agent,
        "Folder": session.place,
        "Machine": machines.of(app, session.place).name + ("" if here else ", asleep or offline"),
        "Approvals": session_settings.mode_of(app, session),
        "Queue": str(len(session.queue)),
        "Background tasks": str(session.tasks or ""),
        "Uptime": duration(time.time() - app.started),
    }
    shown = "\n".join(f"{name}: {value}" for name, value in lines.items() if value)
    return message(shown, *(f"⚠️ {problem}" for problem in app.problems.values()))


@command(
    "verbose", "Chat", "Choose how much of the work is shown", usage="[quiet|normal|full]", example="/verbose quiet"
)
def verbose(request: Request) -> Message:
    levels = get_args(Verbosity)
    if request.args:
        typed = {"0": "quiet", "off": "quiet", "1": "normal", "2": "full", "on": "full"}.get(request.args.lower())
        level = cast(Verbosity, one_of(typed or request.args, levels, "level"))
        request.change.add(request.settings, ChatConfigured(verbosity=level))
    return message(
        "How much of the agent's work should this chat show?",
        "quiet: only the answer\nnormal: also the latest tools, changed files, todos and reasoning\n"
        "full: more tools, with longer arguments",
        buttons=choices("verbose", levels, request.settings.verbosity),
    )


@command("stt", "Chat", "Choose what transcribes voice notes", usage="[provider]", example="/stt auto")
def stt(request: Request) -> Message:
    speech = request.app.speech()
    if request.args:
        chosen = one_of("-".join(request.args.replace("_", " ").split()), get_args(SpeechProvider), "provider")
        speech.check(chosen)
        request.change.add(request.settings, ChatConfigured(speech=chosen))
    current = request.settings.speech or request.app.config.speech.provider
    speech.check(current if not speech.available() else "auto")
    return message(
        f"Voice notes are transcribed by: {current}.",
        "auto tries each provider that is set up, until one succeeds. local runs on this machine.",
        buttons=choices("stt", ("auto", *speech.available()), current),
    )


@command("ping", "Service", "Check that Tapeline answers")
def ping(request: Request) -> str:
    return "Pong."


@command("send_again")
def send_again(request: Request) -> None:
    """Sends a message once more whose delivery failed. It comes from the log, since the state keeps no files."""
    queued = next(request.app.journal.log.stream(stream_of(Delivery, request.args), upto=1), None)
    if not isinstance(queued, DeliveryQueued) or queued.erased:
        raise Refused("That answer was erased, so it cannot be sent again.")
    request.change.about(queued.session).say(request.chat, queued.message)
