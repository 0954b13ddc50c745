"""Exports a session as one document."""

import re
from collections.abc import Callable

import orjson

from adapters.app.ports.store import Store
from adapters.app.queries import formatting, secret_files, timeline
from adapters.app.queries.timeline import Entry
from projections.sessions import SessionRow

FORMATS = ("html", "md", "jsonl")


def document(store: Store, session: SessionRow, form: str, render_page: Callable[[timeline.Timeline], str]) -> bytes:
    """Renders the session in one of `FORMATS`, without the contents of secret files."""
    events = secret_files.without_contents(timeline.events_of(store, session.id))
    if form == "jsonl":
        return b"".join(orjson.dumps(formatting.as_json(store.log, event)) + b"\n" for event in events)
    read = timeline.Timeline(session)
    for event in events:
        read.take(event)
    if form == "html":
        return render_page(read).encode()
    facts = f"{session.id} · {session.engine} · {session.folder} · {formatting.spent(read.used)}"
    parts = [f"# {_plain(session.title or 'Untitled')}", _plain(facts), *map(_markdown, read.entries)]
    return ("\n\n".join(parts) + "\n").encode()


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&#|~$])", r"\\\1", " ".join(text.split()))


def _fenced(text: str, language: str = "text") -> str:
    """Puts text in a code block that it cannot close, so that no viewer loads an image or runs a tag from it."""
    fence = "`" * max((3, *(len(run) + 1 for run in re.findall("`+", text))))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}" if text.strip() else ""


def _markdown(entry: Entry) -> str:
    event, action = entry.event, entry.action
    match entry.kind:
        case "prompt":
            return f"## {_plain(event.actor)}, {formatting.when(event.at)}\n\n{_fenced(entry.text)}"
        case "text" | "reasoning":
            return f"**{'Agent' if entry.kind == 'text' else 'Reasoning'}**\n\n{_fenced(entry.text, 'markdown')}"
        case "call":
            head = f"**{_plain(action.label)}** ({_plain(formatting.verdict(entry.decided))})"
            output = _fenced(entry.finished.output) if entry.finished else ""
            return "\n\n".join(filter(None, (head, _fenced(action.subject), _fenced(action.diff, "diff"), output)))
    return f"*{_plain(footer(entry))}*"


def footer(entry: Entry) -> str:
    """Formats a turn's end, a note or a fork as one line."""
    text = f"Forked into {entry.text}" if entry.kind == "fork" else entry.text
    seconds = formatting.took(entry.seconds) if entry.seconds is not None else ""
    return " · ".join(filter(None, (text, seconds, formatting.spent(entry.used) if entry.used else "")))
