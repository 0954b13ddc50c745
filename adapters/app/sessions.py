"""Opening sessions and queueing turns: the one way to run an agent, from any interface."""

import os
from contextlib import suppress
from typing import Literal
from uuid import uuid4

from adapters.app import instructions, machines
from adapters.app.app import App
from adapters.app.attachments import HOW_TO_ATTACH
from adapters.app.audit import budget
from adapters.app.change import Change
from adapters.app.engine_port import Spec
from adapters.app.history import finished, read_record
from adapters.app.macos import true_path
from adapters.app.mcp import servers
from domain.chat import Chat, SessionLeft, SessionSelected, whole
from domain.engine import Tuning
from domain.policy import Mode
from domain.session import Session, SessionConfigured, SessionOpened, SessionTitled, managing, turns
from domain.session.state import Purpose, Record, Shelf
from domain.text import headline
from domain.turn import Loop, Prompt
from domain.values import Refused
from projections import chats

WORKSPACE = "~/tapeline-workspace"


def default_engine(app: App) -> str:
    if found := [app.config.engine] if app.config.engine else app.engines.installed():
        return found[0]
    raise Refused(app.engines.how_to_install())


def workspace(app: App) -> str:
    return true_path(app.config.workspace or os.path.expanduser(WORKSPACE))


def default_folder(app: App) -> str:
    if not app.config.folder:
        os.makedirs(workspace(app), exist_ok=True)
    return true_path(app.config.folder or workspace(app))


def upcoming(app: App, chat: Chat) -> Session:
    """The chat's session as it would be opened now."""
    place = chat.folder or app.place(default_folder(app))
    engine = chat.engine or (not app.has(place) and machines.of(app, place).engine) or default_engine(app)
    return Session("", engine=engine, tuning=chat.tunings.get(engine, Tuning())).at(place)


def peek(app: App, chat: Chat) -> Session:
    """The session that the chat's next message goes to, without opening one."""
    return app.load(Session, chat.session) if chat.session else upcoming(app, chat)


def _opened(change: Change, like: Session, chat: str | None, title: str, **origin: object) -> Session:
    opened = SessionOpened(engine=like.engine, folder=like.place, chat=chat, tuning=like.tuning).but(**origin)
    titled = [SessionTitled(title=headline(title, 120))] if title else []
    mode = [SessionConfigured(mode=like.mode)] if like.mode else []
    return change.add(Session(uuid4().hex[:12]), opened, *titled, *mode)


def open_session(change: Change, like: Session, chat: str | None = None, title: str = "", **lineage: object) -> Session:
    session = _opened(change, like, chat, title, **lineage)
    if chat:
        select(change, chat, session.id)
    return session


def open_apart(
    change: Change, like: Session, chat: str | None, title: str, purpose: Purpose, routine: str | None = None
) -> Session:
    """It is in no list of sessions, and no chat's current one. A chat that made it can still audit it."""
    session = _opened(change, like, chat, title, purpose=purpose, routine=routine)
    change.session = session.id
    return session


def fork(change: Change, parent: Session, count: int, chat: str | None) -> Session:
    """It knows the first `count` turns. Its title is its own, so erasing the parent leaves no word behind."""
    managing.check_trusted(parent)
    version = change.app.journal.fold(Session, parent.id).version
    title = f"Fork of {parent.id[:6]} at turn {count}"
    return open_session(change, parent, chat, title, parent=parent.id, parent_version=version, parent_turns=count)


def select(change: Change, chat: str, session: str) -> None:
    change.session, chosen = session, change.load(Session, session)
    if chosen.shelf == "deleted" or chosen.forgotten:
        raise Refused("That session was deleted. /sessions lists the others.")
    managing.check_trusted(chosen)
    if chosen.chat and whole(chosen.chat) != whole(chat):
        # Its own chat can still read it, and must not come to read what is said in this one.
        fork(change, chosen, len(finished(change.app, session)), chat)
        return
    change.do(managing.shelve, chosen, "active")
    if change.load(Chat, chat).session != session:
        change.add(Chat(chat), SessionSelected())


def shelve(change: Change, session: Session, shelf: Shelf) -> None:
    change.do(managing.shelve, session, shelf)
    for chat in chats.with_session(change.app.views, session.id) if shelf != "active" else ():
        change.add(Chat(chat), SessionLeft())


def current(change: Change, chat: str) -> Session:
    state = change.load(Chat, chat)
    if not state.session:
        return open_session(change, upcoming(change.app, state), chat)
    change.session = state.session
    return change.load(Session, state.session)


def prompt_of(app: App, typed: Prompt) -> Prompt:
    """What a person's message becomes."""
    loop = Loop(task=typed.text, rounds=app.config.ralph.max_iterations)
    return typed.but(loop=loop) if app.config.ralph.always else typed


def resume_line(app: App, session: Session) -> str:
    return app.engines.resume_line(session.engine, session.native) if session.native else ""


def ask(change: Change, session: Session, prompt: Prompt, chat: str | None) -> str:
    """Gives the turn's id."""
    if change.actor == "cli" and budget.holds(change.app):  # a command would wait until midnight
        raise Refused(f"{budget.HELD} with `tapeline usage --lift`. This prompt was not queued.")
    turn = str(uuid4())
    change.do(turns.queue, session, turn, prompt, chat)
    return turn


def mode_of(app: App, session: Session) -> Mode:
    return session.mode or (app.config if app.has(session.place) else machines.of(app, session.place)).approvals


def model_of(app: App, session: Session) -> str:
    return session.tuning.model or (app.config.of(session.engine).model if app.has(session.place) else "")


def tools_of(session: Session) -> Literal["all", "web", "none"]:
    return "none" if session.purpose == "watch" else "web" if session.purpose == "research" else "all"


def standing_for(app: App, session: Session) -> str:
    """What the system prompt says and may change while the session runs."""
    return f"{instructions.read(app)}\n\n{servers.note(app) if tools_of(session) == 'all' else ''}".strip()


def spec_of(app: App, session: Session, standing: str) -> Spec:
    external = session.engine == "opencode" and app.config.opencode.url
    return Spec(
        engine=session.engine,
        folder=session.folder,
        tuning=session.tuning.but(model=model_of(app, session)),
        system=f"{HOW_TO_ATTACH}\n\n{standing}".strip(),
        gated=not (external and mode_of(app, session) == "auto"),
        tools=tools_of(session),
        servers=servers.offered(app, session.folder, tools_of(session)),
        native=session.native,
        unlisted=not session.native and app.engines.must_unlist(session.engine, session.folder),
    )


def warm(app: App, chat: str) -> None:
    """Starts the engine of the chat's next turn, unless it runs, is about to, or would open what a terminal holds."""
    with suppress(Refused):  # the turn will say why
        session = peek(app, app.load(Chat, chat))
        busy = session.launch or session.turns or session.checkpoints.owing
        if app.has(session.place) and not busy and not app.engines.in_terminal(session):
            app.spares.warm(spec_of(app, session, standing_for(app, session)))


def catch_up(app: App, session: Session) -> Session:
    """Brings in the turns that were taken in a terminal, for whatever builds on the log's conversation."""
    if session.running or not app.has(session.place):
        return session
    own = [Record(session.engine, session.native, session.folder, session.answered_at)] if session.native else []
    for record in filter(app.engines.went_on, (*own, *session.left)):
        read_record(app, record.engine, record.native, record.folder)
    return session
