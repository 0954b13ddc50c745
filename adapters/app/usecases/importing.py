"""Imports the new rows of an engine's session file into the log."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from hashlib import sha256
from sqlite3 import Connection
from uuid import uuid4

from adapters.app.core.journal import VersionedState
from adapters.app.core.raw_writer import RawEventWriter
from adapters.app.ports.store import Conflict, Store
from adapters.app.ports.transcripts import Transcript, TranscriptRow, Warn
from adapters.app.system.masking import Secrets
from domain.engine import EngineEvent, EngineIdentified, UsageReported
from domain.event import Event, stream_of
from domain.session import Session, SessionOpened, SessionTitled, lifecycle
from domain.session.own_turns import SET_BACK_SECONDS, OwnTurns
from domain.text import headline
from domain.transcript import IMPORTER, TranscriptRead
from domain.turn import TurnFinished, TurnQueued, TurnStarted
from projections import lineage

BATCH = 5_000  # events at which a commit is made mid-turn; between turns, a tenth of that
TOKENS = ("input_tokens", "cached_tokens", "output_tokens")


def key_of(views: Connection, native: str) -> str:
    return lineage.session_of(views, native) or sha256(native.encode()).hexdigest()[:12]


def import_transcript(store: Store, transcript: Transcript, secrets: Secrets, complain: Warn) -> int:
    """Imports one session file, and returns the number of events added. A session with a running turn is skipped."""
    if lineage.place_in(store.views.current(), transcript.source) >= transcript.end:
        return 0
    key = partial(key_of, store.views.current())
    reading = TranscriptImport(store, transcript, key(transcript.native), transcript.parent and key(transcript.parent))
    if not reading.writer.state.forgotten and not reading.writer.state.running:
        with suppress(Conflict):
            reading.run(secrets)
            return reading.added
        complain(f"Session {reading.writer.state.id} was being written to. Import again for the rest of it.")
    return reading.added


class TranscriptImport:
    TERMINAL = False

    def __init__(
        self,
        store: Store,
        transcript: Transcript,
        key: str,
        parent: str | None,
        known: VersionedState[Session] | None = None,
    ) -> None:
        self.writer, self.added = RawEventWriter(store.log, Session, key, IMPORTER, known), 0
        self._log, self._transcript, self._parent = store.log, transcript, parent
        self._place = store.place(transcript.folder)
        self._cursor, running = self._last_cursor(), self.writer.state.running
        self._turn, self._cause = self._cursor.turn, running.ref if running else self._cursor.cause
        self._usage: dict[str, UsageReported] = {}
        self._last = self._written = 0.0
        self._set_back = False  # the session file's times have gone backwards

    def _stored(self, *kinds: type[Event]) -> Iterator[Event]:
        return self._log.stream(stream_of(Session, self.writer.state.id), kinds=kinds)

    def _last_cursor(self) -> TranscriptRead:
        source, latest = self._transcript.source, self.writer.state.cursor
        if latest and latest.source == source:
            return latest
        found = [e for e in self._stored(TranscriptRead) if isinstance(e, TranscriptRead) and e.source == source]
        return found[-1] if found else TranscriptRead(source=source, place=0)

    @cached_property
    def _own(self) -> OwnTurns:
        return OwnTurns(self._stored(*OwnTurns.KINDS) if self.writer.state.answered_at else (), self._transcript.native)

    def run(self, secrets: Secrets) -> None:
        previous = None
        for piece in self._transcript.read(self._cursor.place, self._cursor.memo):
            self._reach(piece)
            for event in piece.events:
                if isinstance(event, TurnQueued):
                    self._finish()
                    if previous and len(self.writer.events) >= BATCH // 10:
                        self._store(previous, secrets)
                self._take(event.replace(at=event.at or piece.at))
            previous = piece
            if len(self.writer.events) >= BATCH:
                self._store(piece, secrets)
        if previous:
            self._store(previous, secrets)

    def _take(self, event: EngineEvent) -> None:
        self._last = event.at
        if isinstance(event, TurnQueued):
            self._turn = None if self._ran_here(event) else str(uuid4())
            if self._turn:
                self._begin(event.replace(turn=self._turn))
        elif self._turn and isinstance(event, UsageReported):
            self._count(event)
        elif self._turn and not isinstance(event, TurnFinished):
            if not self.writer.state.running:  # the rest of a turn that was read while it ran
                self._outdate()
            cause = dict(self.writer.state.calls).get(getattr(event, "call", ""), self._cause)
            self.writer.add([event.replace(turn=self._turn, cause=cause)])

    def _reach(self, piece: TranscriptRow) -> None:
        self._set_back |= piece.written < self._written - SET_BACK_SECONDS
        self._written = piece.written

    def _ran_here(self, event: EngineEvent) -> bool:
        prompt = event.prompt.text if isinstance(event, TurnQueued) else None
        return self._own.include(self._written, prompt, time.time(), set_back=self._set_back)

    def _begin(self, prompt: TurnQueued) -> None:
        found, at = self._transcript, prompt.at
        if not self.writer.state.exists:
            opened = SessionOpened(engine=found.engine, folder=self._place, parent=self._parent, at=at)
            title = SessionTitled(title=headline(prompt.prompt.text), at=at)
            self.writer.add([opened, title, EngineIdentified(native=found.native, at=at)])
        self._outdate()
        started = TurnStarted(turn=prompt.turn, at=at, cause=self.writer.add([prompt]), terminal=self.TERMINAL)
        self._cause = self.writer.add([started])

    def _outdate(self) -> None:
        """Drops the context if Tapeline's engine uses another session file, so it learns this turn from the log."""
        session = self.writer.state
        if session.native not in (None, self._transcript.native) and not session.checkpoints.rewind:
            self.writer.add(lifecycle.drop_context(session, "It went on in a terminal.", left_to_terminal=True))

    def _count(self, event: UsageReported) -> None:
        """Adds a usage report to the turn's total for its model."""
        model = event.model or next(iter(self._usage), "")
        sums = self._usage.get(model) or UsageReported(model=model)
        cost = event.cost
        if event.running_cost is not None:
            cost = max(0, event.running_cost - (sums.running_cost or self.writer.state.running_cost))
        tokens = {name: getattr(sums, name) + getattr(event, name) for name in TOKENS}
        total = (sums.cost or 0) + (cost or 0) or None
        self._usage[model] = sums.replace(**tokens, at=event.at, cost=total, running_cost=event.running_cost)

    def _report_usage(self) -> None:
        self.writer.add(each.replace(turn=self._turn, cause=self._cause) for each in self._usage.values())
        self._usage = {}

    def _finish(self) -> None:
        self._report_usage()
        if turn := self.writer.state.running:
            self.writer.add(
                [
                    TurnFinished(
                        turn=turn.id, answer=turn.said, cause=self._cause, at=self._last or self.writer.state.active_at
                    )
                ]
            )

    def _store(self, piece: TranscriptRow, secrets: Secrets) -> None:
        self._finish()
        if count := len(self.writer.events):
            self._cursor = TranscriptRead(
                source=self._cursor.source, place=piece.place, memo=piece.memo, turn=self._turn
            )
            self.writer.add([self._cursor.replace(actor="cli", cause=self._cause)])
            self._log.append(self.writer.events, secrets)
            self.writer.events, self.added = [], self.added + count + 1
