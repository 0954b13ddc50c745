"""Formats times, amounts, events and approvals, in the same way for every interface."""

from datetime import UTC, datetime
from typing import Any

from adapters.app.core import zone
from adapters.app.ports.store import Log, Verification
from domain.action import Action
from domain.approval import ApprovalDecided
from domain.event import Event
from domain.place import parts, placed
from domain.text import headline, visible
from projections.search import text_of
from projections.sessions import SessionRow
from projections.usage import Used

DECISIONS = {
    "once": "allowed once",
    "turn": "allowed for the turn",
    "always": "allowed always",
    "rule": "allowed",
    "barred": "rejected",
}
TODO_MARKS = {"pending": "☐", "doing": "▸", "done": "✓"}


def listed(session: SessionRow) -> dict[str, Any]:
    return session._asdict() | {"created": iso(session.created), "updated": iso(session.updated)}


def when(at: float) -> str:
    return zone.local(at).strftime("%Y-%m-%d %H:%M:%S")


def iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")


def took(seconds: float) -> str:
    seconds = max(seconds, 0)
    return f"{seconds:.1f} s" if seconds < 60 else f"{seconds // 60:.0f} min {int(seconds % 60)} s"


def duration(seconds: float) -> str:
    minutes, rest = divmod(max(0, int(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [f"{count} {unit}" for count, unit in ((days, "d"), (hours, "h"), (minutes, "min"), (rest, "s")) if count]
    return " ".join(parts[:2]) or "0 s"


def line(text: str, width: int = 160) -> str:
    return headline(text, width)


def cost(used: Used) -> str:
    """Formats a cost. A plus sign means that some of the tokens have no known price."""
    if used.cost is None:
        return ""
    return f"${used.cost:,.{4 if used.cost < 0.01 else 2}f}{'+' if used.unpriced_tokens else ''}"


def spent(used: Used) -> str:
    return " · ".join(filter(None, (f"{used.tokens:,} tokens", cost(used))))


def verdict(decided: ApprovalDecided | None) -> str:
    if not decided:
        return "no approval in the log"
    reason = f": {decided.reason}" if decided.reason else ""
    return f"{DECISIONS.get(decided.decision, decided.decision)} by {decided.actor}{reason}"


def verified(result: Verification) -> str:
    if result.bad_position:
        return f"The log is broken at position {result.bad_position}: {result.fault}."
    return f"{result.head.position} events verified. Head: {result.head}"


def data(event: Event) -> dict[str, Any]:
    return event.model_dump(mode="json", exclude=set(Event.model_fields), exclude_none=True)


def gist(event: Event) -> str:
    if event.erased:
        return "(erased)"
    if isinstance(event, ApprovalDecided):
        return line(verdict(event))
    fields = (f"{name}={value}" for name, value in data(event).items() if value and name not in ("turn", "offset"))
    return line(text_of(event) or " ".join(fields))


def as_json(log: Log, event: Event) -> dict[str, object]:
    """Converts an event to the object that `--json` prints."""
    head = {"position": event.position, "type": event.TYPE, "at": iso(event.at), "actor": event.actor}
    cause = log.position_of(event.cause) if event.cause else None
    head |= {"epoch": event.epoch} if event.epoch else {}
    return head | {"session": event.session, "cause": cause, "erased": event.erased, "data": data(event)}


def request_text(action: Action, place: str) -> tuple[str, str]:
    """Returns the title of an approval request, and the exact command or change that it asks for."""
    if action.kind == "shell":
        return visible(f"Run in {placed(parts(place)[0], action.cwd) if action.cwd else place}"), visible(
            action.command
        )
    paths = "\n".join(action.paths)
    return visible(action.label), visible("\n".join(filter(None, (paths, action.command, action.diff, action.detail))))
