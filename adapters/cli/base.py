"""What every command shares: the top-level group, access to the application, and how errors end a command."""

import os
import sqlite3
import sys
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, TypeVar, cast, overload

import typer

from adapters.cli.dependencies import Dependencies
from adapters.cli.escaping import printable
from adapters.cli.help import CommandGroup, TopLevelGroup
from domain.values import Refused

if TYPE_CHECKING:
    from adapters.app.core.app import App
    from adapters.app.core.change import Change

T = TypeVar("T")
cli = typer.Typer(cls=TopLevelGroup, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
SessionId = Annotated[str, typer.Argument(metavar="ID", help="A session's id, or a unique start of it.")]


def add_group(name: str, summary: str, *, needs_subcommand: bool = True) -> typer.Typer:
    """Adds a command that has subcommands, such as `tapeline cron`, and returns it."""
    group = typer.Typer(cls=CommandGroup, no_args_is_help=needs_subcommand, help=summary)
    cli.add_typer(group, name=name)
    return group


def names() -> set[str | None]:
    """Returns the names of the commands that have been imported so far."""
    commands = {
        each.name or getattr(each.callback, "__name__", "").replace("_", "-") for each in cli.registered_commands
    }
    return commands | {each.name for each in cli.registered_groups}


def dependencies(context: typer.Context) -> Dependencies:
    """Returns the adapters that `main` was given."""
    return cast(Dependencies, context.obj)


def with_app(context: typer.Context, work: Callable[["App"], Awaitable[T]], *, verbose: bool = False) -> T:
    """Opens the application, runs `work` on it in an event loop, and closes it. `verbose` also logs at INFO."""
    import asyncio
    import logging

    from adapters.app import config_file
    from adapters.app.system import logs
    from adapters.app.system.home import home

    config = config_file.load(home())
    usual = logging.INFO if verbose else logging.WARNING
    logs.configure(config.secrets(), logging.DEBUG if context.find_root().params.get("debug") else usual)

    async def run() -> T:
        app = dependencies(context).app(config)
        try:
            return await work(app)
        finally:
            await app.close()

    return asyncio.run(run())


@overload
def commit(context: typer.Context, work: Callable[["Change"], Awaitable[T]]) -> T: ...
@overload
def commit(context: typer.Context, work: Callable[["Change"], T]) -> T: ...
def commit(context: typer.Context, work: Callable[["Change"], object]) -> object:
    """Opens the application, and commits the one change that `work` makes."""
    return with_app(context, lambda app: app.commit(work, actor="cli"))


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("tapeline", version("tapeline"))
        raise typer.Exit


@cli.callback()
def tapeline(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Log each event and each call to Telegram.")] = False,
) -> None:
    """Drive the coding agents on this machine from Telegram, on a log that survives any crash."""


def main(adapters: Dependencies) -> None:
    """Runs the command line. An expected error ends it with a message and status 1, without a traceback."""
    try:
        try:
            cli(obj=adapters, prog_name="tapeline")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Refused as refusal:
        sys.exit(printable(str(refusal)))
    except (OSError, sqlite3.Error) as error:
        sys.exit(printable(f"Tapeline could not go on: {error}"))
