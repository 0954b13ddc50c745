"""Changes a session as a whole: its title, status, folder, engine and checkpoints."""

from collections.abc import Iterator

from domain.checkpoint import CheckpointTaken, CheckpointWanted, Direction, RewindFailed, RewindRequested
from domain.engine import ModelSettings
from domain.event import Event
from domain.place import placed
from domain.session.state import (
    ContextDropped,
    Session,
    SessionConfigured,
    SessionStatus,
    SessionStatusChanged,
    SessionTitled,
)
from domain.session.turns import end_engine
from domain.text import headline
from domain.values import Refused


def check_idle(session: Session) -> None:
    if session.running or session.checkpoints.rewind:
        raise Refused("That session is at work. Wait for it, or /stop it first.")


def check_not_deleted(session: Session) -> None:
    if session.shelf == "deleted" or session.forgotten:
        raise Refused("That session was deleted. /sessions lists the others.")


def check_trusted(session: Session) -> None:
    if session.distrusted:
        raise Refused("That session has read web pages, so for safety it cannot be given more tools. Start a new one.")


def rename(session: Session, title: str) -> Iterator[Event]:
    if not title.strip():
        raise Refused("The title is empty. Give it some text.")
    yield SessionTitled(title=headline(title, 120))


def set_status(session: Session, shelf: SessionStatus) -> Iterator[Event]:
    if shelf != "active":
        check_idle(session)
        if session.queue:
            raise Refused("Messages are waiting in that session. Drop them in /queue first.")
        yield from end_engine(session, session.launch, f"Its session was {shelf}.", keep_wakeups=False)
    if session.shelf != shelf:
        yield SessionStatusChanged(shelf=shelf)


def drop_context(session: Session, why: str, *, left_to_terminal: bool = False) -> Iterator[Event]:
    check_idle(session)
    yield from end_engine(session, session.launch, why)
    yield ContextDropped(reason=why, left_to_terminal=left_to_terminal)


def hand_off(session: Session, engine: str, tuning: ModelSettings) -> Iterator[Event]:
    if engine == session.engine:
        raise Refused(f"This session already uses {engine}.")
    yield from drop_context(session, f"It was handed to {engine}.")
    yield SessionConfigured(engine=engine, tuning=tuning)


def move(session: Session, folder: str) -> Iterator[Event]:
    if folder != session.folder:
        yield from drop_context(session, "It moved to another folder.")
        yield SessionConfigured(folder=placed(session.machine, folder))


def request_checkpoint(session: Session, turn: str | None) -> Iterator[Event]:
    if turn and session.turn(turn) and turn not in session.checkpoints.guarded:
        yield CheckpointWanted(turn=turn)


def record_checkpoint(session: Session, taken: CheckpointTaken) -> Iterator[Event]:
    if session.checkpoints.pending and session.checkpoints.pending[0][:2] == (taken.turn, taken.moment):
        yield taken


def rewind(session: Session, turn: str, direction: Direction, chat: str | None) -> Iterator[Event]:
    """Requests an undo or redo.

    The engine and its background work are ended first, so that nothing writes files meanwhile.
    """
    check_idle(session)
    yield from end_engine(session, session.launch, "A turn was undone.", keep_wakeups=False)
    yield RewindRequested(turn=turn, direction=direction, chat=chat)


def abandon_pending(session: Session, reason: str) -> Iterator[Event]:
    """Marks pending checkpoints and rewinds as failed, because the folder may have changed meanwhile."""
    for turn, moment, cause in session.checkpoints.pending:
        yield CheckpointTaken(turn=turn, moment=moment, folder=session.folder, problem=reason, cause=cause)
    if session.checkpoints.rewind:
        yield RewindFailed(reason=reason)
