"""Commands that start, fork, switch, rename, archive, delete and rerun sessions."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.cli.base import SessionId, cli, commit, with_app
from adapters.cli.escaping import printable
from domain.chat import Chat
from domain.session import Session, lifecycle
from domain.session.state import SessionStatus
from domain.values import Refused
from projections import sessions as listing

if TYPE_CHECKING:
    from adapters.app.core.app import App
    from adapters.app.core.change import Change

ChatId = Annotated[
    str | None, typer.Option(metavar="ID", help="A chat's id, or CHAT:TOPIC. Default: the owner's chat.")
]


def _change_session(context: typer.Context, prefix: str, work: Callable[["Change", Session], str]) -> None:
    """Commits `work` on the session whose id starts with `prefix`, and prints what it returns."""

    def found(change: "Change") -> str:
        return work(change, change.load(Session, listing.find(change.app.views, prefix).id))

    print(printable(commit(context, found)))


def _chat(app: "App", given: str | None) -> str:
    if given and not given.removeprefix("-").replace(":", "", 1).isdecimal():
        raise Refused("--chat takes a chat's number, or CHAT:TOPIC. `tapeline sessions --json` shows them.")
    if not (chat := given or app.owner):
        raise Refused("There is no chat yet. `tapeline pair` connects one.")
    return chat


@cli.command()
def new(
    context: typer.Context,
    title: Annotated[str, typer.Argument()] = "",
    engine: Annotated[str | None, typer.Option(metavar="NAME", help="claude, codex, opencode or pi.")] = None,
    folder: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the agent works.")] = None,
) -> None:
    """Start an empty session, and print its id for `run --session`."""
    from adapters.app.usecases import sessions
    from adapters.cli.turn import session_for

    def work(change: "Change") -> str:
        return sessions.open_session(change, session_for(change.app, None, engine, folder), title=title).id

    print(commit(context, work))


@cli.command()
def fork(
    context: typer.Context,
    session: SessionId,
    turn: Annotated[str, typer.Argument(help="The turn's number. Default: the last.")] = "",
) -> None:
    """Branch off a new session from a turn of another, and print its id."""
    from adapters.app.queries.history import finished, turn_number
    from adapters.app.usecases import sessions

    def work(change: "Change", parent: Session) -> str:
        sessions.import_terminal_turns(change.app, parent)
        return sessions.fork(change, parent, turn_number(turn, len(finished(change.app, parent.id))), None).id

    _change_session(context, session, work)


@cli.command()
def switch(context: typer.Context, session: SessionId, chat: ChatId = None) -> None:
    """Make a session the current one of a chat."""
    from adapters.app.usecases import sessions

    def work(change: "Change", chosen: Session) -> str:
        return f"The chat's current session is now {sessions.select(change, _chat(change.app, chat), chosen.id).id}."

    _change_session(context, session, work)


@cli.command()
def current(context: typer.Context, chat: ChatId = None) -> None:
    """Print the id of a chat's session."""

    async def look(app: "App") -> str:
        if not (session := app.load(Chat, _chat(app, chat)).session):
            raise Refused("That chat has no session yet.")
        return session

    print(with_app(context, look))


@cli.command()
def rename(context: typer.Context, session: SessionId, title: list[str]) -> None:
    """Give a session a title."""

    def work(change: "Change", chosen: Session) -> str:
        change.do(lifecycle.rename, chosen, " ".join(title))
        return f"Renamed {chosen.id}."

    _change_session(context, session, work)


def _set_status(context: typer.Context, prefix: str, status: SessionStatus, said: str) -> None:
    from adapters.app.usecases import sessions

    def work(change: "Change", chosen: Session) -> str:
        sessions.set_status(change, chosen, status)
        return said.format(chosen.id)

    _change_session(context, prefix, work)


@cli.command()
def archive(context: typer.Context, session: SessionId) -> None:
    """Archive a session."""
    _set_status(context, session, "archived", "Archived {}. `tapeline sessions --all` still lists it.")


@cli.command()
def unarchive(context: typer.Context, session: SessionId) -> None:
    """Bring an archived or deleted session back."""
    _set_status(context, session, "active", "{} is back.")


@cli.command()
def delete(
    context: typer.Context, session: SessionId, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False
) -> None:
    """Hide a session. Its text stays in the log."""
    if not yes:
        typer.confirm(f"Delete {printable(session)}?", abort=True)
    _set_status(context, session, "deleted", "{0} is hidden. `tapeline forget {0} --yes` erases its text.")


@cli.command()
def rerun(
    context: typer.Context,
    session: SessionId,
    engine: Annotated[str | None, typer.Option(metavar="NAME", help="claude, codex, opencode or pi.")] = None,
    model: Annotated[str | None, typer.Option(metavar="ID", help="The model for the new run.")] = None,
) -> None:
    """Run a session's prompts again in a scratch copy of its starting files, and compare."""
    from adapters.cli.rerun import rerun

    raise typer.Exit(with_app(context, lambda app: rerun(app, session, engine, model)))
