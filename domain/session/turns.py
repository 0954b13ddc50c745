"""Queues, starts, steers and stops a session's turns. Each command takes the state and yields events."""

from collections.abc import Iterator

from domain.approval import ApprovalWithdrawn
from domain.engine import EngineEnded, EngineErrorKind, EngineLaunched
from domain.event import Event
from domain.session import wakeups
from domain.session.state import Session, SessionTitled
from domain.text import headline
from domain.turn import (
    Phase,
    Prompt,
    StopRequested,
    Turn,
    TurnDropped,
    TurnFinished,
    TurnPreviewed,
    TurnQueued,
    TurnReworded,
    TurnStarted,
    TurnSteered,
)
from domain.values import Refused

LONGEST_PROMPT = 200_000
LONGEST_QUEUE = 500
CONTINUE = (
    "Your last turn was cut off. Go on with it. A step that was under way may or may not have taken effect, "
    "so check before you repeat one."
)


def check_prompt(prompt: Prompt) -> None:
    if not prompt.text.strip() and not prompt.files:
        raise Refused("The prompt is empty. Say what the agent should do.")
    if len(prompt.text) > LONGEST_PROMPT:
        raise Refused(f"That is over {LONGEST_PROMPT:,} characters, too long for a prompt. Send it as a file.")


def check_not_forgotten(session: Session) -> None:
    if session.forgotten:
        raise Refused("That session was forgotten: its text is erased, and it takes no more turns. Start a new one.")


def queue(
    session: Session, turn: str, prompt: Prompt, chat: str | None, not_before: float | None = None
) -> Iterator[Event]:
    check_not_forgotten(session)
    check_prompt(prompt)
    if len(session.turns) >= LONGEST_QUEUE:
        raise Refused(f"{LONGEST_QUEUE} messages already wait in this session. Send this one again when they are done.")
    if not session.title:
        yield SessionTitled(title=headline(prompt.text.strip() or prompt.files[0].name))
    yield TurnQueued(turn=turn, prompt=prompt, chat=chat, not_before=not_before)


def resume(session: Session, broken: str, turn: str, chat: str | None, not_before: float | None) -> Iterator[Event]:
    """Queues a turn that continues an unfinished one.

    The request is repeated, because the engine may never have stored it.
    """
    check_not_forgotten(session)
    if not session.unfinished or session.unfinished.id != broken:
        raise Refused("This session has had other turns since. Send a message to say what should happen next.")
    asked = session.unfinished.prompt or Prompt()
    text = asked.text if asked.resumed else f"{CONTINUE} The request was:\n\n{asked.text}"
    prompt = asked if asked.command else asked.replace(text=text, run=None, resumed=True)
    yield TurnQueued(turn=turn, prompt=prompt, chat=chat, not_before=not_before)


def next_round(session: Session, turn: str, prompt: Prompt, chat: str | None) -> Iterator[Event]:
    """Queues a loop's next round.

    The limits on prompt and queue size were checked for the first round, and are skipped here.
    """
    if not session.forgotten:
        yield TurnQueued(turn=turn, prompt=prompt, chat=chat)


def waiting(session: Session, turn: str) -> Turn:
    if not (found := session.turn(turn)) or found.phase is not Phase.QUEUED:
        raise Refused("That message is no longer waiting.")
    return found


def reword(session: Session, turn: str, prompt: Prompt) -> Iterator[Event]:
    check_prompt(prompt)
    yield TurnReworded(turn=waiting(session, turn).id, prompt=prompt)


def drop(session: Session, turn: str) -> Iterator[Event]:
    yield TurnDropped(turn=waiting(session, turn).id)


def steer(session: Session, turn: str) -> Iterator[Event]:
    queued = waiting(session, turn)
    if not session.running or session.running.phase is not Phase.RUNNING:
        raise Refused("No turn is running, so there is nothing to steer. The message stays in the queue.")
    if session.running.terminal:
        raise Refused("That turn runs in a terminal. The message stays in the queue, and runs after it.")
    if any(each.prompt and each.prompt.summary for each in (session.running, queued)):
        raise Refused("A summary needs a turn of its own. The message stays in the queue, and runs next.")
    yield TurnSteered(turn=turn, cause=queued.ref)


def tell(session: Session, turn: str, prompt: Prompt, chat: str) -> Iterator[Event]:
    """Gives the running turn a reply that it asked for. If that turn is over, the reply is the next prompt."""
    yield from queue(session, turn, prompt, chat)
    if (running := session.running) and running.phase is Phase.RUNNING and not running.terminal:
        yield TurnSteered(turn=turn)


def due(session: Session, now: float) -> Turn | None:
    busy = session.running or session.checkpoints.has_pending
    return None if busy else next((each for each in session.queue if each.not_before <= now), None)


def start(session: Session, launch: str, now: float, instructions: str = "") -> Iterator[Event]:
    """Starts the next due turn, and an engine if there is none. Whoever appends these events must run the turn."""
    if (turn := due(session, now)) and session.launch in (None, launch):
        if not session.launch:
            yield EngineLaunched(launch=launch, cause=turn.ref)
        changed = None if instructions == session.instructions else instructions
        yield TurnStarted(turn=turn.id, cause=turn.ref, fresh=not session.native, instructions=changed)


def fail_to_start(session: Session, error: str, now: float, trouble: EngineErrorKind | None = None) -> Iterator[Event]:
    if turn := due(session, now):
        yield TurnFinished(turn=turn.id, outcome="failed", error=error, trouble=trouble, cause=turn.ref)


def preview(session: Session, turn: str) -> Iterator[Event]:
    if (found := session.turn(turn)) and found.phase is Phase.RUNNING and not found.previewed:
        yield TurnPreviewed(turn=turn, cause=found.ref)


def stop(session: Session) -> Iterator[Event]:
    """Asks the running turn to stop, or ends the background work if no turn runs. Asking twice changes nothing."""
    if not session.running and (session.wakeups or not session.idle):
        yield from end_engine(session, session.launch, "Its background work was stopped.", keep_wakeups=False)
        return
    yield from (
        StopRequested(turn=each.id) for each in session.turns if each.phase is Phase.RUNNING and not each.terminal
    )


def stop_turn(session: Session, turn: str) -> Iterator[Event]:
    """Drops the turn if it still waits, and stops it if it runs."""
    if found := session.turn(turn):
        yield from drop(session, turn) if found.phase is Phase.QUEUED else stop(session)


def drop_queue(session: Session) -> Iterator[Event]:
    yield from (TurnDropped(turn=each.id) for each in session.queue)


def stop_all(session: Session) -> Iterator[Event]:
    yield from drop_queue(session)
    yield from stop(session)


def end_engine(session: Session, launch: str | None, reason: str, *, keep_wakeups: bool = True) -> Iterator[Event]:
    """Ends a launch, with its running turns and open requests. Queued turns stay, and wake-ups become queued turns."""
    if not launch or session.launch != launch:
        return
    if keep_wakeups and not session.routine:  # a run is over with its answer
        yield from wakeups.carried_over(session)
    yield from (
        ApprovalWithdrawn(approval=each.id, turn=each.turn, cause=each.ref)
        for each in session.approvals
        if not each.terminal
    )
    for each in session.turns:
        if each.phase is Phase.STOPPING:
            yield TurnFinished(turn=each.id, outcome="stopped", cause=each.ref)
        elif each.phase is not Phase.QUEUED and not each.terminal:
            yield TurnFinished(turn=each.id, outcome="interrupted", error=reason, cause=each.ref)
    yield EngineEnded(reason=reason)


def retire(session: Session, launch: str, reason: str) -> Iterator[Event]:
    """Ends the engine, but only if the session is idle."""
    if session.idle:
        yield from end_engine(session, launch, reason)
