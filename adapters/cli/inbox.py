"""`tapeline inbox`, `waiting`, `show`, `reply` and `approve`: seeing what a session needs, and giving it."""

import sys
from collections.abc import Callable, Iterator
from enum import StrEnum
from sqlite3 import Connection
from typing import Annotated, Any

import typer

from adapters.app.queries import formatting
from adapters.cli import queries
from adapters.cli.base import Json, SessionId, cli, with_app
from adapters.cli.output import as_json, paint, show, table
from adapters.cli.queries import Limit
from projections import desk
from projections import sessions as listing

Request = Annotated[str | None, typer.Option(metavar="ID", help="The request's id, as `tapeline show` prints it.")]

cli.command("threads", help="The same as `sessions`.")(queries.sessions)


class Decision(StrEnum):
    approve = "approve"
    reject = "reject"


def _list(
    context: typer.Context, query: Callable[[Connection, None, int], list[listing.SessionRow]], limit: int, json: bool
) -> None:
    from adapters.app.usecases import inbox as inbox_usecases

    found = with_app(context, lambda app: inbox_usecases.list_sessions(app, query, limit))
    if json:
        show(map(as_json, found))
    elif found:
        words = [each["requests"][0]["text"] if each["requests"] else each["answer"] or "" for each in found]
        rows = [
            (s["id"], s["state"], s["engine"], s["title"], formatting.line(w, 80))
            for s, w in zip(found, words, strict=True)
        ]
        show(table([("id", "state", "engine", "title", "says"), *rows]))
    else:
        print("Nothing needs you.", file=sys.stderr)


@cli.command()
def inbox(context: typer.Context, limit: Limit = 20, json: Json = False) -> None:
    """List the sessions that wait for you, then those that have answered in a terminal."""
    _list(context, desk.inbox, limit, json)


@cli.command()
def waiting(context: typer.Context, limit: Limit = 20, json: Json = False) -> None:
    """List the sessions that wait for an approval or an answer."""
    _list(context, desk.waiting, limit, json)


@cli.command("show")
def show_(context: typer.Context, session: SessionId, limit: Limit = 5, json: Json = False) -> None:
    """Show a session's latest turns and open requests."""
    from adapters.app.usecases import inbox as inbox_usecases

    def lines(facts: dict[str, Any]) -> Iterator[str]:
        yield paint(" · ".join(facts[name] for name in ("title", "id", "engine", "folder", "state")), "bold")
        for turn in facts["latest"]:
            yield paint(f"\n> {turn['prompt']}", "cyan")
            yield paint(turn["answer"] or f"({turn['outcome'] or 'running'})")
        for request in facts["requests"]:
            yield paint(f"\nIt asks ({request['id']}):\n{request['text']}", "yellow")

    facts = with_app(context, lambda app: inbox_usecases.show(app, session, limit))
    show([as_json(facts)] if json else lines(facts))


@cli.command()
def reply(
    context: typer.Context,
    session: SessionId,
    message: Annotated[
        str, typer.Option(metavar="TEXT", help="The text to send, or - to read it from standard input.")
    ],
    json: Json = False,
) -> None:
    """Answer a session's question, or else give it its next prompt."""
    from adapters.app.usecases import inbox as inbox_usecases
    from adapters.app.usecases.replies import OUTCOMES

    text = sys.stdin.read() if message == "-" else message
    done = with_app(context, lambda app: inbox_usecases.reply(app, session, text))
    print(as_json(done) if json else OUTCOMES[done["outcome"]].format(done["session"]))


@cli.command()
def approve(
    context: typer.Context,
    session: SessionId,
    decision: Annotated[Decision, typer.Option(case_sensitive=False)],
    request: Request = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Told to the agent with a rejection.")] = "",
    json: Json = False,
) -> None:
    """Approve or reject a session's open request."""
    from adapters.app.usecases import inbox as inbox_usecases

    done = with_app(context, lambda app: inbox_usecases.approve(app, session, decision.value, request, reason))
    said = "Allowed" if decision is Decision.approve else "Rejected"
    print(as_json(done) if json else paint(f"{said}. {done['text']}"))
