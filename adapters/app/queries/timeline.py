"""Arranges a session for reading: each tool call with its approval and result, each turn with its time and cost."""

from dataclasses import dataclass, field

from adapters.app.ports.store import END, Store
from domain.action import Action
from domain.approval import ApprovalDecided, ApprovalRequested, ApprovalWithdrawn
from domain.checkpoint import CheckpointTaken, Rewound
from domain.engine import EngineErrorReported, ReasoningWritten, TextWritten, ToolCalled, ToolFinished, UsageReported
from domain.event import Event, stream_of
from domain.session import Session, SessionOpened
from domain.session.state import ContextDropped
from domain.turn import TurnFinished, TurnQueued, TurnReworded, TurnStarted
from projections import lineage, sessions
from projections.usage import Used, used_in

PIECE = 100  # events
NOTES = {
    "turn.dropped": "A prompt was dropped from the queue",
    "turn.steered": "A prompt was passed to the running turn",
    "turn.stop_requested": "A stop was asked for",
    "turn.volunteered": "The engine began a turn by itself",
    "engine.context_lost": "The engine had lost its session file",
    "session.forgotten": "The session's text was erased",
}


@dataclass(slots=True)
class Entry:
    kind: str  # prompt, reasoning, text, call, end, note or fork
    event: Event
    text: str = ""
    action: Action = field(default=Action())
    waiting: bool = False
    decided: ApprovalDecided | None = None
    finished: ToolFinished | None = None
    seconds: float | None = None
    used: Used | None = None


class Timeline:
    def __init__(self, session: sessions.SessionRow) -> None:
        self.session = session
        self.entries: list[Entry] = []
        self.used = Used()
        self.parent: str | None = None
        self.last: Event | None = None
        self._calls: dict[str, Entry] = {}  # by the id of the call, and of its approval
        self._began: dict[str | None, float] = {}
        self._turn_used: Used | None = None
        self._said = ""

    def take(self, event: Event) -> list[Entry]:
        """Adds an event to the timeline, and returns the new entries."""
        self.last, count = event, len(self.entries)
        add = self.entries.append
        match event:
            case ToolCalled() | ApprovalRequested():
                entry = self._calls.get(event.call) if event.call else None
                if not entry or entry.finished:
                    add(entry := Entry("call", event, action=event.action))
                self._calls[event.call] = entry
                if isinstance(event, ApprovalRequested):
                    entry.waiting, self._calls[event.approval] = True, entry
            case ApprovalDecided() | ApprovalWithdrawn() if entry := self._calls.get(event.approval):
                entry.waiting = False
                entry.decided = event if isinstance(event, ApprovalDecided) else entry.decided
            case ToolFinished() if entry := self._calls.get(event.call):
                entry.finished, entry.seconds = event, event.at - (entry.decided or entry.event).at
            case TurnQueued() | TurnReworded():
                files = (f"[file: {file.name}]" for file in event.prompt.files)
                add(Entry("prompt", event, "(erased)" if event.erased else "\n".join((event.prompt.text, *files))))
            case TextWritten() if event.text:
                self._said = event.text
                add(Entry("text", event, event.text))
            case ReasoningWritten() if event.text:
                add(Entry("reasoning", event, event.text))
            case TurnStarted():
                self._began[event.turn], self._said = event.at, ""
            case UsageReported():
                self._turn_used = used_in(event).plus(self._turn_used or Used())
                self.used = self.used.plus(used_in(event))
            case TurnFinished():
                if event.answer.strip() not in self._said:
                    add(Entry("text", event, event.answer))
                seconds = event.at - self._began.pop(event.turn) if event.turn in self._began else None
                text = f"{event.outcome}: {event.error}" if event.error else event.outcome
                add(Entry("end", event, text, seconds=seconds, used=self._turn_used))
                self._turn_used = None
            case EngineErrorReported():
                add(Entry("note", event, event.text or event.trouble))
            case CheckpointTaken() if event.changed:
                more = f", and {len(event.changed) - 20} more" if len(event.changed) > 20 else ""
                add(Entry("note", event, f"Changed on the disk: {', '.join(event.changed[:20])}{more}"))
            case Rewound():
                add(Entry("note", event, "A turn was undone" if event.direction == "undo" else "A turn was redone"))
            case ContextDropped():
                add(Entry("note", event, f"The agent's context is rebuilt from the log. {event.reason}"))
            case SessionOpened() if event.session == self.session.id:
                self.parent = event.parent
            case SessionOpened():
                add(Entry("fork", event, event.session or ""))
            case _ if event.TYPE in NOTES:
                add(Entry("note", event, NOTES[event.TYPE]))
        return self.entries[count:]


def events_of(store: Store, session: str, after: int = 0, upto: int = END) -> list[Event]:
    """Returns a session's events between two stream versions, with the opening event of each fork among them."""
    return _with_forks(store, session, list(store.log.stream(stream_of(Session, session), after, upto)), upto)


def _with_forks(store: Store, session: str, events: list[Event], upto: int) -> list[Event]:
    if not events:
        return []
    end = END if upto >= store.log.version(events[0].stream) else events[-1].position
    forks = [each for each in lineage.forks_of(store.views.current(), session) if events[0].position < each < end]
    return sorted([*events, *filter(None, map(store.log.event, forks))], key=lambda event: event.position)


def read(store: Store, session: sessions.SessionRow, after: int = 0, upto: int = END) -> Timeline:
    timeline = Timeline(session)
    for event in events_of(store, session.id, after, upto):
        timeline.take(event)
    return timeline


async def read_in_batches(store: Store, session: sessions.SessionRow) -> Timeline:
    """Reads a whole session for sharing, without secret files. It pauses often, so the service stays responsive."""
    import asyncio

    from adapters.app.queries import secret_files

    timeline, events = Timeline(session), list[Event]()
    while piece := list(store.log.stream(stream_of(Session, session.id), len(events), len(events) + PIECE)):
        events += piece
        await asyncio.sleep(0.005 if len(piece) == PIECE else 0)
    for event in secret_files.without_contents(_with_forks(store, session.id, events, END)):
        timeline.take(event)
    return timeline
