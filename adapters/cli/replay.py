"""`tapeline replay` and `tapeline state`."""

import time
from collections.abc import Iterator
from contextlib import closing
from textwrap import indent
from typing import Annotated

import typer

from adapters.app.ports.store import END
from adapters.app.queries import exports, formatting
from adapters.app.queries.timeline import Entry, Timeline, events_of
from adapters.cli.base import Json, SessionId, cli, dependencies
from adapters.cli.output import as_json, paint, progress, show, table
from adapters.cli.times import moment
from domain.approval import ApprovalDecided
from domain.engine import ToolFinished
from domain.event import Event
from domain.values import Refused
from projections import sessions
from projections.registry import VIEWS

LONGEST_PAUSE = 10  # seconds, so that a night between two turns is not waited through
OUTPUT_LINES = 12
DIFF = {"+": "green", "-": "red", "@": "cyan"}
MARGIN = " " * 9


def _entry(entry: Entry) -> Iterator[str]:
    event = entry.event
    place = paint(f"{event.position:>7}  ", "dim")
    if entry.kind == "prompt":
        yield f"\n{place}{paint(f'{event.actor}, {formatting.when(event.at)}', 'cyan')}"
        yield indent(paint(entry.text, "bold"), MARGIN)
    elif entry.kind == "call":
        yield place + indent(f"{paint(entry.action.label, 'yellow')} {paint(entry.action.subject)}", MARGIN).lstrip()
        yield from (MARGIN + paint(line, DIFF.get(line[:1], "plain")) for line in entry.action.diff.splitlines())
    else:
        text = {"text": entry.text, "reasoning": f"(thinks) {entry.text}"}.get(entry.kind) or exports.footer(entry)
        yield place + indent(paint(text, "plain" if entry.kind == "text" else "dim"), MARGIN).lstrip()


def _event_lines(timeline: Timeline, event: Event, full: bool) -> Iterator[str]:
    for entry in timeline.take(event):
        yield from _entry(entry)
    if not isinstance(event, ApprovalDecided | ToolFinished):
        return
    call = next((each for each in reversed(timeline.entries) if event is each.decided or event is each.finished), None)
    which = f" (call {call.event.position})" if call and call is not timeline.entries[-1] else ""
    place = paint(f"{event.position:>7}  ", "dim")
    if isinstance(event, ApprovalDecided):
        yield place + paint(
            formatting.line(formatting.verdict(event), 400) + which, "green" if event.allowed else "red"
        )
        return
    seconds = f" in {formatting.took(call.seconds or 0)}" if call else ""
    yield place + paint(f"{'failed' if event.failed else 'done'}{seconds}{which}", "red" if event.failed else "dim")
    lines = event.output.splitlines()
    if not full and len(lines) > OUTPUT_LINES:
        lines[OUTPUT_LINES:] = [f"… {len(lines) - OUTPUT_LINES} more lines, which --full shows"]
    yield from (MARGIN + paint(f"│ {line}", "dim") for line in lines)


@cli.command()
def replay(
    context: typer.Context,
    session: SessionId,
    speed: Annotated[
        float | None, typer.Option(min=0.01, help="Play it back with pauses, this many times as fast.")
    ] = None,
    at: Annotated[int | None, typer.Option(metavar="POSITION", min=1, help="Stop at this position in the log.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Show the whole output of tools.")] = False,
    json: Json = False,
) -> None:
    """Show a session as it happened."""
    store = dependencies(context).store()
    listed = sessions.find(store.views.current(), session)
    timeline = Timeline(listed)
    events = [event for event in events_of(store, listed.id) if event.position <= (at or END)]

    def lines() -> Iterator[str]:
        if not json:
            yield paint(f"{listed.title or 'Untitled'} · {listed.id} · {listed.engine} · {listed.folder}", "bold")
        for before, event in zip(events[:1] + events, events, strict=False):
            if speed:
                time.sleep(min(max(event.at - before.at, 0) / speed, LONGEST_PAUSE))
            yield from [as_json(formatting.as_json(store.log, event))] if json else _event_lines(timeline, event, full)
        if not json:
            yield paint(f"\nIn all: {formatting.spent(timeline.used)}", "bold")

    if speed:
        for line in lines():
            print(line, flush=True)
    else:
        show(lines())


@cli.command()
def state(
    context: typer.Context,
    at: Annotated[str | None, typer.Option(metavar="POSITION|TIME", help="Default: now.")] = None,
    json: Json = False,
) -> None:
    """Show sessions, jobs and other state as they were at a time or a position in the log."""
    store = dependencies(context).store()
    position = head = store.log.head().position
    if at:
        position = int(at) if at.strip().isdecimal() else store.log.position_at(moment(at, end_of_day=True))
    if position > head:
        raise Refused(f"The log ends at position {head}. For a date, write it with dashes: 2026-12-01.")
    with progress("Replaying", position) as advance:
        db = store.views.as_of(position, advance)

    def lines() -> Iterator[str]:
        if not json:
            yield f"At position {position}:"
        for title, query in (each for view in VIEWS for each in view.shows.items()):
            found = db.execute(query)
            names, clock = [column[0] for column in found.description], formatting.iso if json else formatting.when
            timed = [name in ("created", "updated") for name in names]
            rows = [[clock(cell) if t else cell for cell, t in zip(row, timed, strict=True)] for row in found]
            if json:
                yield from (as_json({"view": title, **dict(zip(names, row, strict=True))}) for row in rows)
            else:
                yield paint(f"\n{title}: {len(rows)}", "cyan")
                yield from table([names, *rows]) if rows else ()

    with closing(db):
        show(lines())
