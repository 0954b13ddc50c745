"""`tapeline pair` and `tapeline users`."""

from typing import TYPE_CHECKING

import typer

from adapters.cli.base import Json, add_group, cli, with_app
from adapters.cli.escaping import printable
from adapters.cli.output import as_json
from domain.access import ACCESS, Access
from domain.values import Refused

if TYPE_CHECKING:
    from adapters.app.core.app import App

users = add_group("users", "List or remove the people who may use the bot.")


@cli.command()
def pair(context: typer.Context) -> None:
    """Print a one-time link that gives whoever opens it access to the bot."""
    from adapters.app.system.processes import refuse_agents
    from adapters.app.usecases.pairing import invitation

    refuse_agents("pair anyone")
    print(with_app(context, invitation))


@users.command("list")
def list_users(context: typer.Context, json: Json = False) -> None:
    """List the people who may use the bot, the owner first."""

    async def show(app: "App") -> None:
        for number, user in enumerate(app.users):
            source = "config" if user in app.shared_settings.users else "paired"
            name = app.load(Access, ACCESS).paired.get(user, "")
            line = as_json({"id": user, "name": name, "source": source, "owner": not number})
            print(line if json else printable(f"{user}  {source}  {'user' if number else 'owner'}  {name}"))

    with_app(context, show)


@users.command()
def remove(context: typer.Context, user: int) -> None:
    """Remove a paired user's access at once, and stop their turns and jobs."""
    from adapters.app.usecases import pairing

    async def remove_access(app: "App") -> None:
        if user in app.shared_settings.users:
            raise Refused(f"{user} is in [telegram] allowed_users. Take it out of config.toml, and restart.")
        await app.commit(lambda change: pairing.remove_user(change, user), actor="cli")

    with_app(context, remove_access)
    print(f"Removed {user}.")
