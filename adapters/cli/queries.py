"""Commands that query the views: `sessions`, `search`, `blame` and `usage`."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from adapters.app.core import zone
from adapters.app.queries import blame as blame_queries
from adapters.app.queries import formatting
from adapters.app.queries import search as search_queries
from adapters.cli.base import Json, cli, commit, dependencies
from adapters.cli.output import as_json, paint, show, table
from adapters.cli.times import moment
from domain.values import Refused
from projections import sessions as listing
from projections import usage as used

Limit = Annotated[int, typer.Option("--limit", min=1, max=10**9, help="Show at most this many, the latest first.")]


def _note_if_more(found: int, limit: int) -> None:
    if found > limit:
        print(f"These are the latest {limit}. --limit shows more.", file=sys.stderr)


@cli.command()
def sessions(
    context: typer.Context,
    limit: Annotated[int | None, typer.Option(min=1, max=10**9, help="Default: 50, or all with --json.")] = None,
    all_: Annotated[bool, typer.Option("--all", help="Also archived, deleted and background ones.")] = False,
    json: Json = False,
) -> None:
    """List the sessions, the latest first."""
    limit = limit or (10**9 if json else 50)
    views = dependencies(context).store().views.current()
    found = listing.latest(views, limit + 1) if all_ else listing.with_status(views, "active", None, limit + 1)
    shown = found[:limit]
    if json:
        show(as_json(formatting.listed(each)) for each in shown)
    elif shown:
        rows = [(s.id, s.state, s.engine, formatting.when(s.updated), s.folder, s.title) for s in shown]
        show(table([("id", "state", "engine", "updated", "folder", "title"), *rows]))
    _note_if_more(len(found), limit)


@cli.command(context_settings={"ignore_unknown_options": True})
def search(context: typer.Context, words: list[str], limit: Limit = 20, json: Json = False) -> None:
    """Find the prompts, answers and tool calls that have all of the words."""
    hits = search_queries.find(dependencies(context).store(), " ".join(words), limit + 1)

    def describe(hit: search_queries.Hit) -> str:
        event, session = hit.event, hit.session
        if json:
            place = {"position": event.position, "at": formatting.iso(event.at), "session": session.id}
            return as_json(place | {"title": session.title, "kind": hit.kind, "snippet": hit.snippet})
        snippet = "".join(paint(part, "yellow" if n % 2 else "plain") for n, part in enumerate(hit.parts))
        facts = f"{event.position:>7}  {formatting.when(event.at)}  {session.id}  {hit.kind}  {session.title}"
        return f"{paint(facts, 'dim')}\n         {snippet}"

    show(map(describe, hits[:limit]))
    _note_if_more(len(hits), limit)
    if not hits:
        print("Nothing matches all of those words.", file=sys.stderr)


@cli.command()
def blame(context: typer.Context, file: Path, limit: Limit = 20, json: Json = False) -> None:
    """List the turns that changed a file, each with its prompt and approval."""
    store, path = dependencies(context).store(), os.path.abspath(file.expanduser())
    found = [
        each
        for name in {path, os.path.realpath(path)}
        for each in blame_queries.blame(store, store.place(name), limit + 1)
    ]
    found.sort(key=lambda each: (each.call.event.at, each.call.event.position), reverse=True)

    def lines() -> Iterator[str]:
        for session, prompt, call in found[:limit]:
            event, asked, approval = call.event, prompt.prompt.text if prompt else "", formatting.verdict(call.decided)
            if json:
                place = {"position": event.position, "at": formatting.iso(event.at), "session": session.id}
                yield as_json(place | {"prompt": asked, "approval": approval, "diff": call.action.diff})
                continue
            yield paint(f"{event.position:>7}  {formatting.when(event.at)}  {session.id}  {call.action.label}", "cyan")
            yield paint(f"         {prompt.actor if prompt else session.engine}: {formatting.line(asked)}")
            yield paint(f"         {formatting.line(approval)}", "green")

    show(lines())
    _note_if_more(len(found), limit)
    if not found:
        print(paint(f"No change of {path} is in the log."), file=sys.stderr)


@cli.command()
def usage(
    context: typer.Context,
    by: Annotated[str, typer.Option(help="What to group by, with commas between.")] = ",".join(used.DIMENSIONS),
    since: Annotated[str | None, typer.Option(metavar="TIME", help="From that day on.")] = None,
    lift: Annotated[bool, typer.Option("--lift", help="Lift today's budget.")] = False,
    json: Json = False,
) -> None:
    """Show tokens and cost."""
    if lift:
        from adapters.app.system.processes import refuse_agents
        from adapters.app.usecases import budget as budget_usecases

        refuse_agents("lift the budget")
        print(commit(context, budget_usecases.lift))
        return
    keys = list(dict.fromkeys(by.lower().replace(",", " ").split()))
    if not keys or set(keys) - set(used.DIMENSIONS):
        raise Refused(f"--by takes any of {', '.join(used.DIMENSIONS)}, with commas between.")
    db = dependencies(context).store().views.current()
    totals = used.totals(db, keys, zone.start_of(zone.day_of(moment(since))) if since else 0)
    if json:
        show(as_json(dict(zip(keys, key, strict=True)) | each._asdict()) for key, each in totals.items())
        return
    whole = used.Used()
    for each in totals.values():
        whole = whole.plus(each)
    named = [*totals.items(), (("all", *[""] * (len(keys) - 1)), whole)]
    rows = [(*key, *(f"{count:,}" for count in each[:3]), formatting.cost(each) or "-") for key, each in named]
    show(table([(*keys, "input", "cached", "output", "cost"), *rows]))
