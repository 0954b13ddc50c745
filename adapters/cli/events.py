"""`tapeline log` and `tapeline why`."""

import os
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from adapters.app.ports.store import ChangeNotifier, EventFilter, Log, Store
from adapters.app.queries import causes, formatting
from adapters.cli.base import Json, cli, dependencies
from adapters.cli.output import as_json, paint, show
from adapters.cli.times import moment
from domain import registry
from domain.approval import ApprovalDecided, ApprovalRequested
from domain.engine import ToolCalled, ToolFinished
from domain.event import Event
from domain.values import Refused
from projections import changes, sessions

COLOURS = {"turn": "cyan", "tool": "green", "approval": "yellow"}
CALL_EVENTS = (ToolCalled, ApprovalRequested, ApprovalDecided, ToolFinished)


def _line(log: Log, event: Event, json: bool) -> str:
    if json:
        return as_json(formatting.as_json(log, event))
    place = paint(f"{event.position:>7}  {formatting.when(event.at)}  {event.session or '-':12}", "dim")
    kind = paint(f"{event.TYPE:21}", COLOURS.get(event.TYPE.partition(".")[0], "plain"))
    return f"{place}  {kind}  {paint(f'{event.actor:15}', 'dim')}  {paint(formatting.gist(event))}".rstrip()


def kinds_of(patterns: list[str]) -> Iterator[type[Event]]:
    """Yields the event types that match the patterns, such as `turn.finished`, `approval` or `tool.*`."""
    for pattern in ",".join(patterns).lower().replace(",", " ").split():
        types = registry.every()
        if not (names := [name for name in types if fnmatch(name, pattern) or name.startswith(f"{pattern}.")]):
            raise Refused(f"No event has the type {pattern!r}. There are: {', '.join(sorted(types))}.")
        yield from (types[name] for name in names)


def _call_filter(store: Store, tool: str, file: Path | None) -> Callable[[Event], bool]:
    """Returns a filter that keeps the matching tool calls, and their approvals and results."""
    calls: set[tuple[str | None, str]] = set()
    places = {store.place(whole(file.expanduser())) for whole in (os.path.abspath, os.path.realpath) if file}
    folder = cache(lambda session: sessions.find(store.views.current(), session).folder)

    def keeps(event: Event) -> bool:
        if isinstance(event, ToolCalled | ApprovalRequested):
            action = event.action
            paths = changes.paths_of(action, folder(event.session)) if file else []
            there = any(f"{path}/".startswith(f"{place}/") for path in paths for place in places)
            if tool not in ("", action.tool.lower(), action.kind, action.label.lower()) or (file and not there):
                return False
            calls.add((event.session, event.call))
        return isinstance(event, CALL_EVENTS) and (event.session, event.call) in calls

    return keeps


@cli.command()
def log(
    context: typer.Context,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Only this session's events.")] = None,
    types: Annotated[list[str] | None, typer.Option("--type", help="Such as turn.finished, or approval.")] = None,
    actor: Annotated[str | None, typer.Option(help="Such as cli, policy, telegram, or a user's id.")] = None,
    tool: Annotated[str, typer.Option(help="A tool's name, or its kind: shell, edit, read, web, mcp.")] = "",
    file: Annotated[Path | None, typer.Option(help="Tool calls on this file, or within this folder.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2h, or 2026-12-01.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Leave out later events.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on printing new events.")] = False,
    json: Json = False,
) -> None:
    """Print the events in the log."""
    store = dependencies(context).store()
    kinds, by_call = set(kinds_of(types or [])), bool(tool or file)
    wanted = EventFilter(
        CALL_EVENTS if by_call else kinds,
        None if session is None else sessions.find(store.views.current(), session).id,
        actor.strip().lower() if actor else None,
        moment(since) if since else None,
        moment(until, end_of_day=True) if until else None,
    )
    about = _call_filter(store, tool.strip().lower(), file)

    def lines(after: int, upto: int) -> Iterator[str]:
        # A call must be seen even where only its approval is asked for.
        for event in store.log.select(wanted._replace(actor=None) if by_call else wanted, after, upto):
            by_actor = not wanted.actor or f":{wanted.actor}:" in f":{event.actor}:"
            if not by_call or (about(event) and by_actor and (not kinds or type(event) in kinds)):
                yield _line(store.log, event, json)

    if follow:
        _follow(store.log, dependencies(context).notifier(), lines)
    show(lines(0, store.log.head().position))


def _follow(log: Log, notifier: ChangeNotifier, lines: Callable[[int, int], Iterable[str]]) -> None:
    import asyncio

    async def watch() -> None:
        changed, seen = asyncio.Event(), 0
        notifier.listen(changed.set)
        try:
            while True:
                changed.clear()
                for line in lines(seen, seen := log.head().position):
                    print(line, flush=True)
                await changed.wait()
        finally:
            notifier.close()

    asyncio.run(watch())


@cli.command()
def why(context: typer.Context, position: int, json: Json = False) -> None:
    """Show why an event happened: its causes, back to the message that started it."""
    events = dependencies(context).store().log
    show(_line(events, event, json) for event in causes.causes(events, max(position, 0)))
