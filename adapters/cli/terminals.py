"""`tapeline terminals`, `away`, `sync`, `mcp` and `hermes`."""

import os
import shlex
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.app.system.home import home, service_runs
from adapters.cli.base import Json, add_group, cli, dependencies, with_app
from adapters.cli.output import as_json, paint, progress
from domain import desk
from domain.desk import DESK, Desk
from domain.values import Refused

if TYPE_CHECKING:
    from adapters.app.core.app import App

hermes = add_group("hermes", "Let the Hermes agent use Tapeline.")
NO_SERVICE = "The service is not running, so nothing is followed or sent until it starts."


class Switch(StrEnum):
    on = "on"
    off = "off"
    status = "status"


SwitchArgument = Annotated[Switch, typer.Argument(metavar="on|off|status", case_sensitive=False)]


def _release_hooks() -> None:
    """Lets go of the Claude Code hooks that wait for a reply, including those that wait for a stopped service."""
    from adapters.app.core.terminal_connections import HOLD

    (home() / HOLD).unlink(missing_ok=True)


def follow_terminals(context: typer.Context, on: bool) -> None:
    """Installs or removes the engines' hooks, and stores whether this machine's terminals are followed."""

    async def choose(app: "App") -> None:
        dependencies(context).set_hooks(app.config, on)
        await app.commit(lambda change: change.do(desk.follow, Desk(DESK), app.machine, on), actor="cli")
        if not on:
            _release_hooks()

    with_app(context, choose)


async def _followed(app: "App") -> bool:
    return app.machine in app.load(Desk, DESK).followed


@cli.command()
def terminals(context: typer.Context, switch: SwitchArgument = Switch.status) -> None:
    """Follow the sessions that you start in your own terminal, or stop that."""
    if switch is not Switch.status:
        follow_terminals(context, switch is Switch.on)
    if not with_app(context, _followed):
        print("Terminals are not followed.")
        return
    print("Terminals are followed. `tapeline away on` sends their answers and questions to Telegram.")
    if not service_runs(home()):
        print(NO_SERVICE, file=sys.stderr)


@cli.command()
def away(context: typer.Context, switch: SwitchArgument = Switch.status, json: Json = False) -> None:
    """Turn away mode on or off. While it is on, your terminals' answers and questions go to Telegram."""
    from adapters.app.queries.formatting import iso
    from adapters.app.usecases import away as away_usecases

    async def say(app: "App") -> Desk:
        if switch is not Switch.status:
            await app.commit(lambda change: away_usecases.set_away(change, switch is Switch.on), actor="cli")
        return app.load(Desk, DESK)

    state = with_app(context, say)
    if not state.away_since:
        _release_hooks()
    since = iso(state.away_since) if state.away_since else None
    print(
        as_json({"away": bool(since), "since": since, "following": bool(state.followed)})
        if json
        else away_usecases.describe(state)
    )
    if since and not service_runs(home()):
        print(NO_SERVICE, file=sys.stderr)


@cli.command()
def sync(context: typer.Context) -> None:
    """Read what is new in your terminal sessions into the log, once."""
    from adapters.app.usecases import terminal_recording

    async def read(app: "App") -> list[int]:
        find, counts = dependencies(context).transcripts(), list[int]()
        found = find(None, app.config, lambda problem: print(paint(problem), file=sys.stderr))
        with progress("Reading", len(found)) as advance:
            for each in found:
                counts.append(
                    (terminal_recording.behind(app, each) and await terminal_recording.record_new_rows(app, each)) or 0
                )
                advance(len(counts))
        return counts

    counts = with_app(context, read)
    print(f"Added {sum(counts)} events to {sum(map(bool, counts))} of the {len(counts)} sessions that were found.")


@cli.command()
def mcp(context: typer.Context) -> None:
    """Serve MCP on standard input and output, for an outside agent that you trust."""
    dependencies(context).serve_operator()


def install_hermes(command: str, dry_run: bool) -> None:
    """Registers `tapeline mcp` with Hermes, which `command` starts."""
    import subprocess

    try:
        program = [os.path.expanduser(word) for word in shlex.split(command)] or ["hermes"]
    except ValueError as error:
        raise Refused(f"--hermes-command is not a whole command: {error}.") from None
    words = [*program, "mcp", "add", "tapeline", "--command", os.path.abspath(sys.argv[0])]
    words += ["--env", f"TAPELINE_HOME={home()}", "--args", "mcp"]
    if dry_run:
        print(paint(f"Would run: {shlex.join(words)}"))
        return
    try:
        # Hermes asks whether to replace the entry and to enable the tools, and saves nothing without an answer.
        status = subprocess.run(words, input=None if os.isatty(0) else b"y\ny\n").returncode
    except OSError as error:
        raise Refused(f"{program[0]} does not start: {error.strerror}. Name Hermes with --hermes-command.") from None
    if status:
        raise Refused(f"Hermes ended with status {status}. Its output above says why.")


@hermes.command()
def install(
    hermes_command: Annotated[str, typer.Option(metavar="COMMAND", help="How Hermes is started.")] = "hermes",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print the command.")] = False,
) -> None:
    """Register `tapeline mcp` with Hermes."""
    install_hermes(hermes_command, dry_run)
