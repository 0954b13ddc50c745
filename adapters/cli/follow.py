"""`tapeline follow`: streams new events to a program."""

import re
import sys
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from adapters.app.ports.store import EventFilter
from adapters.app.queries import formatting
from adapters.cli.base import cli, with_app
from adapters.cli.events import kinds_of
from adapters.cli.output import as_json
from adapters.cli.times import duration
from domain.values import Refused
from projections import sessions

if TYPE_CHECKING:
    from adapters.app.core.app import App


class Bookmark:
    """How far `tapeline follow` has read the log. With a name, it is kept in a file for the next run.

    It is not an event, because each such event would itself have to be followed.
    """

    def __init__(self, app: "App", name: str | None) -> None:
        self._log = app.journal.log
        self._file: BinaryIO | None = None
        self.position = self._log.head().position
        if name is not None:
            self._open(app, name.strip().lower())

    def _open(self, app: "App", name: str) -> None:
        import fcntl

        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise Refused("--name takes up to 64 letters, digits, dots, dashes or underscores.")
        (path := app.home / "followers" / name).parent.mkdir(0o700, exist_ok=True)
        path.touch(0o600)
        self._file = path.open("r+b", buffering=0)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refused(f"Another `tapeline follow` has the name {name}. Stop it, or use another name.") from None
        if kept := self._file.read().strip():
            position, _, digest = kept.partition(b":")
            if not position.isdigit() or self._hash(int(position)) != digest.decode(errors="replace"):
                raise Refused(
                    f"{path} does not match this log, which may have been restored. Delete it to start from now."
                )
            self.position = int(position)
        self.move(self.position)

    def _hash(self, position: int) -> str:
        return (self._log.hash_at(position) or b"").hex()

    def move(self, position: int) -> None:
        self.position = position
        if self._file:
            self._file.seek(0)
            self._file.write(f"{position}:{self._hash(position)}".ljust(100).encode())


async def _emit(line: str, command: str | None) -> None:
    """Prints the event's JSON, or runs the command with it as input."""
    import asyncio

    if command is None:
        print(line, flush=True)
        return
    process = await asyncio.create_subprocess_shell(command, stdin=asyncio.subprocess.PIPE)
    await process.communicate(f"{line}\n".encode())
    if process.returncode:
        raise Refused(
            f"The command ended with status {process.returncode}. With --name, the next run repeats that event."
        )


@cli.command()
def follow(
    context: typer.Context,
    session: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this session's events.")] = None,
    events: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Such as turn.finished,approval.")] = None,
    message: Annotated[str | None, typer.Option(metavar="TEXT", help="First send this to the session.")] = None,
    lasting: Annotated[str | None, typer.Option("--duration", metavar="D", help="Such as 90s or 2h.")] = None,
    once: Annotated[bool, typer.Option("--once", help="End after the first event.")] = False,
    command: Annotated[str | None, typer.Option("--exec", help="Run this for each event, with it as input.")] = None,
    name: Annotated[str | None, typer.Option(help="Go on where the last run with this name stopped.")] = None,
) -> None:
    """Stream new events as JSON Lines."""
    import time

    from adapters.app.system.processes import refuse_agents
    from adapters.app.system.waiting import wait_any
    from adapters.app.usecases.replies import OUTCOMES, send
    from adapters.app.usecases.terminal_forks import fork_for

    kinds, seconds = set(kinds_of(events or [])), None if lasting is None else duration(lasting)
    if message is not None:
        refuse_agents("reply")
        if session is None:
            raise Refused("--message needs the id of the session that gets it. `tapeline sessions` lists them.")

    async def stream(app: "App") -> None:
        log, key = app.journal.log, None if session is None else sessions.find(app.views, session).id
        mark, turn = Bookmark(app, name), None
        if key and message is not None:
            key, outcome, turn = await send(app, key, message)
            if outcome in ("stored", "forked"):
                print(OUTCOMES[outcome].format(key), file=sys.stderr)
        end = None if seconds is None else time.monotonic() + seconds
        while True:
            changed, head = app.changed, log.head().position
            if key and turn and (fork := fork_for(app, key, turn)):
                key, turn = fork.session, fork.turn
                print(OUTCOMES["forked"].format(key), file=sys.stderr)
            for event in log.select(EventFilter(kinds, key), mark.position, head):
                if once and turn and getattr(event, "turn", turn) != turn:
                    continue
                await _emit(as_json(formatting.as_json(log, event)), command)
                mark.move(event.position)
                if once or (seconds and end and time.monotonic() > end):
                    return
            mark.move(head)
            if end and time.monotonic() >= end:
                return
            await wait_any(changed, seconds=end and end - time.monotonic())

    with_app(context, stream)
