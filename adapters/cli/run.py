"""`tapeline run`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from adapters.cli.base import cli, with_app


@cli.command()
def run(
    context: typer.Context,
    prompt: Annotated[str, typer.Argument(help="What the agent should do, or - to read it from standard input.")],
    session: Annotated[str | None, typer.Option(metavar="ID", help="Go on with this session.")] = None,
    engine: Annotated[str | None, typer.Option(metavar="NAME", help="claude, codex, opencode or pi.")] = None,
    folder: Annotated[Path | None, typer.Option(metavar="DIR", help="Where a new session works.")] = None,
) -> None:
    """Run one turn and print its answer. Approvals are asked here."""
    from adapters.cli.turn import run_turn

    text = sys.stdin.read() if prompt == "-" else prompt
    raise typer.Exit(with_app(context, lambda app: run_turn(app, text, session, engine, folder)))
