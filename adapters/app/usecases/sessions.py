"""Opens sessions and queues turns. Every interface runs an agent this way."""

from contextlib import suppress
from uuid import uuid4

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.ports.engines import LaunchSpec
from adapters.app.queries import budget, instructions, mcp_servers
from adapters.app.queries.history import finished
from adapters.app.queries.session_settings import mode_of, model_of, peek, tools_of, upcoming
from adapters.app.system.logs import logger
from adapters.app.usecases.attachments import HOW_TO_ATTACH
from adapters.app.usecases.importing import import_transcript
from domain.chat import Chat, SessionLeft, SessionSelected, root_chat
from domain.session import Session, SessionConfigured, SessionOpened, SessionTitled, lifecycle, turns
from domain.session.state import Purpose, SessionFile, SessionStatus
from domain.text import headline
from domain.turn import Loop, Prompt
from domain.values import Refused
from projections import chats


def _opened(change: Change, like: Session, chat: str | None, title: str, **origin: object) -> Session:
    opened = SessionOpened(engine=like.engine, folder=like.place, chat=chat, tuning=like.tuning).replace(**origin)
    titled = [SessionTitled(title=headline(title, 120))] if title else []
    mode = [SessionConfigured(mode=like.mode)] if like.mode else []
    return change.add(Session(uuid4().hex[:12]), opened, *titled, *mode)


def open_session(change: Change, like: Session, chat: str | None = None, title: str = "", **lineage: object) -> Session:
    session = _opened(change, like, chat, title, **lineage)
    if chat:
        select(change, chat, session.id)
    return session


def open_background(
    change: Change, like: Session, chat: str | None, title: str, purpose: Purpose, routine: str | None = None
) -> Session:
    """Opens a session that is in no list and is no chat's current one. The chat that made it can still audit it."""
    return _opened(change, like, chat, title, purpose=purpose, routine=routine)


def fork(change: Change, parent: Session, count: int, chat: str | None) -> Session:
    """Opens a fork with the parent's first `count` turns. It does not copy the title, which may later be erased."""
    lifecycle.check_trusted(parent)
    version = change.app.journal.load(Session, parent.id).version
    title = f"Fork of {parent.id[:6]} at turn {count}"
    return open_session(change, parent, chat, title, parent=parent.id, parent_version=version, parent_turns=count)


def select(change: Change, chat: str, session_id: str) -> Session:
    """Makes a session the chat's current one, or a fork of it if it belongs to another chat. Returns the one in use."""
    chosen = change.load(Session, session_id)
    lifecycle.check_not_deleted(chosen)
    lifecycle.check_trusted(chosen)
    if chosen.chat and root_chat(chosen.chat) != root_chat(chat):
        # Its own chat can still read it, and must not come to read what is said in this one.
        return fork(change, chosen, len(finished(change.app, session_id)), chat)
    change.do(lifecycle.set_status, chosen, "active")
    if change.load(Chat, chat).session != session_id:
        change.add(Chat(chat), SessionSelected(session=session_id))
    return change.load(Session, session_id)


def set_status(change: Change, session: Session, shelf: SessionStatus) -> None:
    change.do(lifecycle.set_status, session, shelf)
    for chat in chats.with_session(change.app.views, session.id) if shelf != "active" else ():
        change.add(Chat(chat), SessionLeft(session=session.id))


def current(change: Change, chat: str) -> Session:
    state = change.load(Chat, chat)
    if not state.session:
        return open_session(change, upcoming(change.app, state), chat)
    return change.load(Session, state.session)


def prompt_of(app: App, typed: Prompt) -> Prompt:
    """Turns a person's message into a prompt, which is a loop if the config says so."""
    loop = Loop(task=typed.text, rounds=app.config.ralph.max_iterations)
    return typed.replace(loop=loop) if app.config.ralph.always else typed


def ask(change: Change, session: Session, prompt: Prompt, chat: str | None) -> str:
    """Queues a prompt in the session, and returns the turn's id."""
    if change.actor == "cli" and budget.holds(change.app):  # a command would wait until midnight
        raise Refused(f"{budget.HELD} with `tapeline usage --lift`. This prompt was not queued.")
    turn = str(uuid4())
    change.do(turns.queue, session, turn, prompt, chat)
    return turn


def instructions_for(app: App, session: Session) -> str:
    """Returns the part of the system prompt that may change during a session: instructions and MCP servers."""
    return f"{instructions.read(app)}\n\n{mcp_servers.note(app) if tools_of(session) == 'all' else ''}".strip()


def spec_of(app: App, session: Session, standing: str) -> LaunchSpec:
    external = session.engine == "opencode" and app.config.opencode.url
    return LaunchSpec(
        engine=session.engine,
        folder=session.folder,
        tuning=session.tuning.replace(model=model_of(app, session)),
        system=f"{HOW_TO_ATTACH}\n\n{standing}".strip(),
        gated=not (external and mode_of(app, session) == "auto"),
        tools=tools_of(session),
        servers=mcp_servers.offered(app, session.folder, tools_of(session)),
        native=session.native,
        unlisted=not session.native and app.engines.must_unlist(session.engine, session.folder),
    )


def warm(app: App, chat: str) -> None:
    """Starts the engine for the chat's next turn ahead of time, unless the session is busy or open in a terminal."""
    with suppress(Refused):  # the turn will say why
        session = peek(app, app.load(Chat, chat))
        busy = session.launch or session.turns or session.checkpoints.has_pending
        if app.is_local(session.place) and not busy and not app.engines.in_terminal(session):
            app.warm_pool.warm(spec_of(app, session, instructions_for(app, session)))


def import_terminal_turns(app: App, session: Session) -> Session:
    """Imports the session's turns that ran in a terminal, so that the log has the whole conversation."""
    if session.running or not app.is_local(session.place):
        return session
    own = [SessionFile(session.engine, session.native, session.folder, session.answered_at)] if session.native else []
    for file in filter(app.engines.went_on, (*own, *session.left)):
        import_session_file(app, file.engine, file.native, file.folder)
    return session


def import_session_file(app: App, engine: str, native: str, folder: str) -> None:
    """Imports the new turns of one session file. Doing it twice adds nothing."""
    for transcript in app.engines.transcripts(engine, native, folder):
        import_transcript(app.journal.store, transcript, app.secrets, logger().warning)
