"""/stop and /cancel. They stop only the current session, and offer buttons for whatever else is running."""

from adapters.app.chat.dispatch import Request, command
from domain import operation
from domain.chat import ARGUMENT_SECONDS, ArgumentAwaited
from domain.message import Button, Message, button, message
from domain.operation import Operation, RunCommand
from domain.place import parts
from domain.session import Session, terminal, turns
from domain.text import headline
from domain.values import Refused
from projections import sessions
from projections.operations import open_operations

OFFERED = 10


@command(
    "stop",
    "Chat",
    "Stop the agent's turn",
    details="It also ends the commands that the turn started.",
    aliases=("abort",),
    in_menu=True,
    risky=True,
    urgent=True,
)
def stop(request: Request) -> Message | None:
    change, asked = request.change, request.settings.awaited
    if asked:
        change.add(request.settings, ArgumentAwaited())
    session = change.load(Session, request.session_id) if request.session_id else Session("")
    operations = [change.load(Operation, key) for key in open_operations(request.app.views, request.chat)]
    own = [each for each in operations if each.request and each.request.session in (None, session.id)]
    for each in own:
        change.do(operation.stop, each)
    said = _stop_session(request, session)
    if not (others := _others(request, session, [each for each in operations if each not in own])):
        idle = "" if own else "Cancelled." if asked else "Nothing is running."
        return message(text) if (text := idle if said is None else said) else None
    idle = "" if own else "Nothing is running in this session."
    return message(
        idle if said is None else said, "These are still running. Tap one to stop it:", buttons=others[:OFFERED]
    )


def _stop_session(request: Request, session: Session) -> str | None:
    """Stops the session and returns the reply: empty if the turn's end will say it, or None if nothing ran."""
    if not session.running and session.queue:
        request.change.do(turns.drop, session, session.queue[0].id)
        wakeup = session.queue[0].prompt and session.queue[0].prompt.wakeup
        return "⏹ Cancelled the agent's wake-up." if wakeup else "⏹ Stopped before it began."
    if session.idle and not session.wakeups:
        return None
    if session.running and session.running.terminal:
        return terminal.ONLY_THERE
    request.change.do(turns.stop, session)
    if not session.running:
        return "⏹ Cancelled the agent's wake-up." if session.idle else "⏹ Stopped the background work."
    if due := sum(each.not_before <= request.change.now for each in session.queue):
        return f"Stopping. {due} in the queue will run next: see /queue."
    return (
        "Stopping. A later turn is still scheduled: /stop again cancels it." if session.queue or session.wakeups else ""
    )


def _others(request: Request, current: Session, operations: list[Operation]) -> list[list[Button]]:
    """Makes a Stop button for everything else that runs for this chat."""
    running = (request.app.load(Session, key) for key in sessions.running(request.app.views) if key != current.id)
    offers = [
        (f"{headline(each.title or 'Untitled', 30)} · {_folder_name(each.place)}", f"/stop_turn {each.id} {turn.id}")
        for each in running
        if (turn := each.running) and turn.chat == request.chat and not turn.terminal
    ]
    for each in operations:
        if each.request and (task := each.request.task):
            what = headline(task.command, 30) if isinstance(task, RunCommand) else task.kind
            offers.append((f"{what} · {_folder_name(each.request.folder)}", f"/stop_chore {each.id}"))
    return [[button(f"Stop {name}", stop_command)] for name, stop_command in offers]


def _folder_name(place: str) -> str:
    return parts(place)[1].rpartition("/")[2] or "/"


@command("cancel", "Chat", "Cancel a command that waits for input, or else stop the turn", risky=True, urgent=True)
def cancel(request: Request) -> Message | str | None:
    chat, session = request.settings, request.peek()
    # The question may have been closed by another command, with its "or /cancel" still on the screen.
    if not chat.awaited and not (session.running and chat.asked_at > request.change.now - ARGUMENT_SECONDS):
        return stop(request)
    request.change.add(chat, ArgumentAwaited())
    said = f"Cancelled {str(chat.awaited.command).split()[0]}." if chat.awaited else "No command is waiting for input."
    if not session.running:
        return said
    return message(
        f"{said} The turn is still running.",
        buttons=[[button("Stop", f"/stop_turn {session.id} {session.running.id}")]],
    )


@command("stop_turn")
def stop_turn(request: Request) -> None:
    """Stops the turn whose Stop button was tapped, and never a later one."""
    key, turn = request.args.split()
    session = request.change.load(Session, key)
    if not session.turn(turn):
        raise Refused("That turn is already over.")
    terminal.check_stoppable(session)
    request.change.do(turns.stop, session)
