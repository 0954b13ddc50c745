"""Runs one turn from the command line: asks for its approvals, and prints its errors and its answer."""

import asyncio
import os
import signal
import sys
import termios
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from adapters.app.chat.keyboards import one_of
from adapters.app.config.schema import ENGINES
from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.queries import checkpoints as checkpoint_queries
from adapters.app.queries import machines, session_settings
from adapters.app.queries.formatting import request_text
from adapters.app.reactions.engine_errors import explained
from adapters.app.system.macos import true_path
from adapters.app.system.processes import refuse_agents
from adapters.app.system.waiting import wait_any
from adapters.app.usecases import gate, sessions, terminal_forks
from adapters.app.workers import terminal_turns
from adapters.app.workers.standalone import drive_session
from adapters.cli.escaping import printable
from domain.approval import Approval, Decision
from domain.chat import Chat
from domain.engine import ContextLost, EngineErrorReported, EngineEvent
from domain.event import stream_of
from domain.session import Session, approvals, turns
from domain.turn import Prompt, TurnDropped, TurnFinished, TurnJoined
from domain.values import Refused
from projections import sessions as listing

CHOICES: dict[str, Decision] = {
    **dict.fromkeys(("o", "once", "y", "yes"), "once"),
    **dict.fromkeys(("t", "turn", "this turn"), "turn"),
    **dict.fromkeys(("a", "always"), "always"),
}


def tell(text: str, end: str = "\n") -> None:
    """Prints a note on standard error, so that standard output has only the answer."""
    print(printable(text), end=end, file=sys.stderr, flush=True)


async def run_turn(app: App, text: str, prefix: str | None, engine: str | None, folder: Path | None) -> int:
    """Queues the prompt, follows its turn to the end, and returns the exit status."""
    like = session_for(app, prefix, engine, folder)
    if app.is_local(like.place):
        await app.engines.version(like.engine)
    elif machines.asleep(app, like.place):
        tell(f"{machines.of(app, like.place).name} is asleep or offline. This runs when it is back.")

    def queue(change: Change) -> tuple[str, str, int]:
        session = like if like.id else sessions.open_session(change, like)
        return session.id, sessions.ask(change, session, Prompt(text=text), None), change.events[0].version - 1

    key, turn, seen = await app.commit(queue, actor="cli")
    if not prefix and sys.stderr.isatty():
        tell(f"Session {key}: {like.engine} in {like.place}")
    status = await follow(app, key, turn, seen)
    if fork := terminal_forks.fork_for(app, key, turn):
        tell(terminal_turns.FORKED.format(fork.session))
        return await follow(app, fork.session or "", fork.turn)
    return status


async def follow(app: App, session: str, turn: str, seen: int = 0) -> int:
    """Follows a queued turn to its end, running it here if no service does, and returns the exit status."""
    async with drive_session(app, session):
        return await Follower(app, session, turn).follow(seen)


def session_for(app: App, prefix: str | None, engine: str | None, folder: Path | None) -> Session:
    """Returns the session whose id starts with `prefix`. Without one, it is what a new session would be like."""
    engine = engine and one_of(engine.strip(), ENGINES, "engine")
    path = true_path(folder.expanduser()) if folder else None
    if path and not os.path.isdir(path):
        raise Refused(f"{path} is not a folder. Create it, or name another with --folder.")
    if prefix is None:
        like = session_settings.upcoming(app, Chat("", engine=engine))
        return replace(like, folder=path or like.folder)
    session = app.load(Session, listing.find(app.views, prefix).id)
    if (engine or session.engine, app.place(path) if path else session.place) != (session.engine, session.place):
        raise Refused(f"That session runs {session.engine} in {session.place}. Leave out --session to start another.")
    return session


class Follower:
    """Shows one turn on the terminal, and passes on what the person types. Ctrl-C stops the turn."""

    def __init__(self, app: App, session: str, turn: str, *, quiet: bool = False) -> None:
        self._app, self._key, self._turn, self._quiet = app, session, turn, quiet
        self._typed: asyncio.Future[str] | None = None
        self._stale = False
        self._interrupted: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def follow(self, seen: int) -> int:
        """Shows the session's events after version `seen` until the turn ends, and returns the exit status."""
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self._interrupt)
        shown, stopping = None, False
        while True:
            changed = self._app.changed
            session = self._app.load(Session, self._key)
            for event in list(self._app.journal.log.stream(stream_of(Session, self._key), seen)):
                seen = event.version
                mine = isinstance(event, EngineEvent) and event.turn == self._turn
                if mine and (status := self._report(session, event)) is not None:
                    await checkpoint_queries.wait_for_checkpoints(self._app, self._key)
                    return status
            asked = next((each for each in session.approvals if each.turn == self._turn), None)
            if shown and (not asked or asked.id != shown[0]):
                tell("\nThat request was answered elsewhere, or has expired.")
                shown, self._stale = None, True
            if self._interrupted.done() and not stopping:
                stopping = True
                await self._commit(self._stop)
            elif asked and (asked.id, asked.answers) != shown:
                shown = asked.id, asked.answers
                self._show(session, asked)
            elif asked and self._typed and self._typed.done():
                line, self._typed, shown = self._typed.result(), None, None
                await self._commit(lambda change: self._answer(change, asked, line))  # noqa: B023
            else:
                typed = [self._typed] if asked and self._typed else []
                await wait_any(changed, *typed, *([] if stopping else [self._interrupted]))

    def _interrupt(self) -> None:
        if self._interrupted.done():
            os._exit(130)
        self._interrupted.set_result(None)

    async def _commit(self, work: Callable[[Change], None]) -> None:
        with suppress(Refused):  # it was answered elsewhere meanwhile
            await self._app.commit(work, actor="cli")

    def _stop(self, change: Change) -> None:
        change.do(turns.stop_turn, Session(self._key), self._turn)

    def _report(self, session: Session, event: object) -> int | None:
        """Prints what the event means for the person, and returns the exit status if it ends the turn."""
        match event:
            case EngineErrorReported():
                tell(explained(self._app, session.engine, event.trouble, event.text))
            case ContextLost():
                tell(f"{session.engine} has lost its session file, so it gets the conversation from Tapeline's log.")
            case TurnDropped() | TurnJoined():
                tell("The prompt was taken out of the queue.")
                return 1
            case TurnFinished():
                if event.answer and not self._quiet:
                    print(printable(event.answer) if sys.stdout.isatty() else event.answer, flush=True)
                if event.outcome == "failed":
                    tell(explained(self._app, session.engine, event.trouble, event.error))
                elif event.outcome != "completed":
                    tell(f"The turn was {event.outcome}. {event.error}".strip())
                return int(event.outcome != "completed")
        return None

    def _show(self, session: Session, asked: Approval) -> None:
        action = asked.action
        if self._stale and self._typed and self._typed.done():  # typed for a request that is gone
            self._typed = None
        if os.isatty(0):
            termios.tcflush(0, termios.TCIFLUSH)
        self._stale = False
        if action.kind == "question":
            question = action.questions[len(asked.answers)]
            options = [f"  {n}. {each.label}  {each.description}" for n, each in enumerate(question.options, 1)]
            tell("\n".join((question.text, *options, "Numbers, or your own answer: ")), end="")
        elif action.kind == "plan":
            tell(f"{action.detail}\nAccept this plan? [y]es, or say what to change: ", end="")
        else:
            covers = "; ".join(rule.describe() for rule in gate.always_adds(self._app, session, asked))
            tell("{}:\n{}".format(*request_text(action, session.place)) + f"\nAlways would cover: {covers}")
            tell("Allow [o]nce, this [t]urn or [a]lways? Anything else rejects: ", end="")
        self._typed = self._typed or _read_line()

    def _answer(self, change: Change, asked: Approval, line: str) -> None:
        words = line.strip()
        try:
            refuse_agents("approve")
        except Refused as refusal:
            tell(str(refusal))
            gate.settle(change, self._key, asked.id, "rejected", str(refusal))
            return
        if not line:
            tell("\nNo answer on standard input, so it was rejected.")
        if asked.action.kind == "question" and words:
            labels = {
                str(n): each.label for n, each in enumerate(asked.action.questions[len(asked.answers)].options, 1)
            }
            picked = [labels.get(each) for each in words.replace(",", " ").split()]
            answer = ", ".join(filter(None, picked)) if all(picked) else words
            change.do(approvals.answer, Session(self._key), asked.id, len(asked.answers), answer)
        elif decision := CHOICES.get(words.lower()):
            gate.settle(change, self._key, asked.id, "once" if asked.action.kind == "plan" else decision)
        else:
            reason = "" if words.lower() in ("n", "no", "r", "reject") else words
            gate.settle(change, self._key, asked.id, "rejected", reason)


def _read_line() -> asyncio.Future[str]:
    """Starts to read one line from standard input. The result is empty at the end of input.

    It reads unbuffered and on a daemon thread, so that waiting for it never holds up the exit.
    """
    loop = asyncio.get_running_loop()
    typed: asyncio.Future[str] = loop.create_future()

    def read() -> None:
        line = b""
        with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as source:
            line = source.readline()
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(typed.set_result, line.decode(errors="replace"))

    threading.Thread(target=read, daemon=True).start()
    return typed
