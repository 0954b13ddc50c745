"""`tapeline doctor`, `tapeline info`, `tapeline telegram status` and `tapeline self-test`."""

import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.app.system.home import home_path, service_pid
from adapters.cli.base import Json, cli, dependencies, with_app
from adapters.cli.escaping import printable
from adapters.cli.output import as_json
from adapters.cli.setup import telegram
from domain.values import Refused

if TYPE_CHECKING:
    from adapters.app.core.app import App
    from adapters.app.usecases.doctor import Call, Finding


def _checked(context: typer.Context, look: Callable[["App", "Call"], Awaitable[list["Finding"]]]) -> list["Finding"]:
    from adapters.app.usecases import doctor as doctor_usecases

    try:
        return with_app(context, lambda app: look(app, dependencies(context).telegram))
    except Refused as refusal:
        return [doctor_usecases.unreadable(refusal)]


def _report(findings: list["Finding"], json: bool) -> None:
    for each in findings:
        line = f"{each.status:4}  {each.check:9}  {each.detail}"
        if each.fix:
            line += f"\n{'':17}Fix: {each.fix}"
        print(as_json(each._asdict()) if json else printable(line))
    raise typer.Exit(any(each.status == "fail" for each in findings))


@cli.command()
def doctor(context: typer.Context, json: Json = False) -> None:
    """Check everything that Tapeline needs, and say how to fix each problem."""
    from adapters.app.usecases import doctor as doctor_usecases

    _report(_checked(context, doctor_usecases.run_checks), json)


@telegram.command()
def status(context: typer.Context, json: Json = False) -> None:
    """Check the bot's token, its users and how its messages arrive."""
    from adapters.app.usecases import doctor as doctor_usecases

    _report(_checked(context, doctor_usecases.telegram), json)


@cli.command()
def info(context: typer.Context, json: Json = False) -> None:
    """Show the version, the paths and the size of the log."""
    from importlib.metadata import version

    async def look(app: "App") -> dict[str, object]:
        return {
            "version": version("tapeline"),
            "python": f"{sys.version.split()[0]} at {sys.executable}",
            "home": str(app.home),
            "config": str(app.home / "config.toml"),
            "events": app.journal.log.head().position,
            "engines": ", ".join(app.engines.installed()),
            "telegram": app.config.telegram.connected,
            "service": service_pid(app.home),
        }

    facts = with_app(context, look)
    lines = (
        f"{name:9} {'no' if value is None or value is False else 'yes' if value is True else value}"
        for name, value in facts.items()
    )
    print(as_json(facts) if json else printable("\n".join(lines)))


@cli.command(hidden=True)
def self_test(context: typer.Context, home: Annotated[Path | None, typer.Option()] = None) -> None:
    """Load what the service loads and read the config, changing nothing. `/update` runs this in the new version."""
    from adapters.app import config_file

    dependencies(context).load_service(config_file.load(home or home_path()))
