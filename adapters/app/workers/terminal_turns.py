"""Handles a session that a terminal has: forwards prompts to it, or forks, and closes its turns when it is gone."""

import asyncio
import time
from dataclasses import replace

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.ports.engines import HELD
from adapters.app.queries.history import finished
from adapters.app.system.waiting import wait_any
from adapters.app.usecases import prompts, sessions
from adapters.app.usecases.terminal_requests import RETURN_SECONDS
from domain.desk import DESK, Desk
from domain.message import message
from domain.session import Session, lifecycle, terminal, turns

CONNECT_SECONDS = 3  # for a terminal to connect after a turn's end
RECHECK_SECONDS = 5
LOOK_SECONDS = 0.2
FORKED = (
    "That session may be open in a terminal that Tapeline cannot reach, so this goes on in a fork of it ({}), "
    "which knows the conversation so far. The terminal does not see it."
)
ASIDE = (
    "A terminal may have this session open, so {} goes on in a new session file, with the conversation so far. "
    "Its background commands end, and its resume command changes."
)


async def follow(app: App, session: Session, changed: list[asyncio.Future[None]]) -> None:
    """Waits while a terminal has the session's turn or request, and closes either once the terminal is gone."""
    now, asked = time.time(), [each for each in session.approvals if each.terminal]
    lost = [each for each in asked if each.id not in app.terminals.asking]
    if lost and now > app.started + RETURN_SECONDS:
        await app.do(terminal.withdraw, session, lost[0].id, "tapeline")
    elif session.running and session.running.terminal and not asked and (reason := _ended(app, session, now)):
        await app.do(terminal.give_up, session, session.active_at, reason)
    else:
        await wait_any(*changed, seconds=RECHECK_SECONDS)


async def divert(app: App, session: Session, native: str, changed: list[asyncio.Future[None]]) -> bool:
    """Keeps a due turn from Tapeline's own engine if a terminal may have the session. Returns whether it did."""
    now, there = time.time(), session.terminal_at
    if there and native in app.terminals.to:
        await _pass_on(app, session, native)
    elif there and now < app.terminals.back_by:
        await wait_any(*changed, app.terminals.opened.next, seconds=LOOK_SECONDS)
    elif (session.engine == "codex" and not there) or not (holder := app.engines.in_terminal(session)):
        return False  # Codex's own lock refuses a second writer, so no search is needed
    elif there and now < (max(there, app.started) + RETURN_SECONDS if holder.busy else there + CONNECT_SECONDS):
        await wait_any(
            *changed, app.terminals.opened.next, seconds=LOOK_SECONDS
        )  # Claude Code is busy while its hook runs
    elif there and not session.distrusted:
        sessions.import_terminal_turns(app, session)
        await app.commit(lambda change: _fork(change, session.id))
    elif not holder.sure:
        sessions.import_terminal_turns(app, session)
        await app.commit(lambda change: _step_aside(change, session.id))
    else:
        await app.do(turns.fail_to_start, session, HELD, now, "held")
    return True


def _ended(app: App, session: Session, now: float) -> str:
    """Returns why the terminal's running turn should be closed, or "" if it may still go on."""
    turn, quiet = session.running, now - max(session.active_at, app.started)
    if turn and turn.id != session.recorded and quiet > RETURN_SECONDS:
        return "The terminal did not accept the message."
    if session.forgotten or quiet > terminal.SILENCE_SECONDS:
        return "Nothing more was heard from the terminal."
    if session.queue and turn and not turn.chat and app.machine not in app.load(Desk, DESK).followed:
        return "Terminals are not followed, so the rest of this turn is not in the log."
    # Claude Code's status files are quick to check. Codex and Pi need a process search, and OpenCode cannot be checked.
    doubted = session.engine == "claude" or (session.queue and session.engine != "opencode")
    if doubted and quiet > CONNECT_SECONDS and not _surely_held(app, session):
        return "Its terminal was closed."
    return ""


def _surely_held(app: App, session: Session) -> bool:
    earlier = (
        replace(session, engine=each.engine, native=each.native, folder=each.folder, answered_at=each.at)
        for each in session.left
    )
    return any((holder := app.engines.in_terminal(each)) and holder.sure for each in (session, *earlier))


async def _pass_on(app: App, session: Session, native: str) -> None:
    connection = app.terminals.to[native]
    if await app.do(terminal.hand_over, session, time.time()) and (turn := app.load(Session, session.id).running):
        try:
            await connection(await prompts.engine_prompt(app, session, turn))
        except ConnectionError:
            app.terminals.close(native, connection)
            await app.do(terminal.take_back, session, turn.id)


def _fork(change: Change, key: str) -> None:
    session = change.load(Session, key)
    waiting = [each for each in session.queue if each.prompt and each.not_before <= change.now]
    if not waiting:
        return
    change, chat = change.caused_by(waiting[0].ref), waiting[0].chat
    fork = sessions.fork(change, session, len(finished(change.app, key)), chat)
    if chat:
        change.about(fork.id).say(chat, message(FORKED.format(fork.id[:6])))
    for each in waiting:
        assert each.prompt
        (dropped,) = change.do(turns.drop, session, each.id)
        sessions.ask(change.caused_by(dropped.ref), fork, each.prompt, each.chat)


def _step_aside(change: Change, key: str) -> None:
    """Moves the session to a new session file.

    The terminal is probably unrelated, so no fork is made, and the session keeps its title and its undo.
    """
    session = change.load(Session, key)
    if session.native and (turn := turns.due(session, change.now)):
        change = change.caused_by(turn.ref).about(key)
        change.do(lifecycle.drop_context, session, "A terminal may have its session file open.", left_to_terminal=True)
        if turn.chat:
            change.say(turn.chat, message(ASIDE.format(session.engine), silent=True))
