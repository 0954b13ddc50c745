"""Continues a prompt in a fork when a terminal holds its session."""

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.ports.store import EventFilter
from adapters.app.queries.history import finished
from adapters.app.usecases import sessions
from domain.event import stream_of
from domain.session import Session
from domain.turn import Prompt, TurnDropped, TurnQueued


def again_in_fork(change: Change, key: str, prompt: Prompt, chat: str | None) -> Session:
    """Forks the session, and queues the prompt there. It had failed because a terminal holds the session."""
    parent = change.app.load(Session, key)
    sessions.import_terminal_turns(change.app, parent)
    fork = sessions.fork(change, parent, len(finished(change.app, key)), chat)
    sessions.ask(change, fork, prompt, chat)
    return fork


def fork_for(app: App, key: str, turn: str) -> TurnQueued | None:
    """Finds the turn in a fork that replaced this dropped turn, if any."""
    log = app.journal.log
    for dropped in log.stream(stream_of(Session, key), kinds=(TurnDropped,)):
        if isinstance(dropped, TurnDropped) and dropped.turn == turn:
            later = log.select(EventFilter((TurnQueued,)), dropped.position, log.head().position)
            return next((each for each in later if isinstance(each, TurnQueued) and each.cause == dropped.ref), None)
    return None
