"""Imports a terminal's session file as it grows. A turn stays open until the file ends it."""

import time
from uuid import uuid4

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.ports.transcripts import Transcript, TranscriptRow
from adapters.app.usecases.importing import TranscriptImport, key_of
from domain.engine import EngineEvent, ReasoningWritten, TextWritten, ToolCalled, ToolFinished
from domain.session import Session, terminal
from domain.transcript import TranscriptRead
from domain.turn import TurnFinished, TurnQueued, TurnVolunteered
from projections import lineage
from projections import sessions as listing

ROWS = 1_000  # in one commit, so that a long file delays nothing else
ECHO = 30  # leading characters by which a forwarded prompt is recognised


def behind(app: App, transcript: Transcript) -> bool:
    return not transcript.subagent and lineage.place_in(app.views, transcript.source) < transcript.end


async def record_new_rows(app: App, transcript: Transcript) -> int | None:
    """Imports the new rows, and returns the number of events added.

    None means that Tapeline's own engine is writing the file, so the caller must try later.
    """
    added = 0

    def work(change: Change) -> tuple[int, TranscriptRow | None] | None:
        key = key_of(app.views, transcript.native)
        versioned = app.journal.load(Session, key)
        if _ours(app, versioned.state, transcript):
            return None
        if versioned.state.forgotten:
            return 0, None
        parent = transcript.parent and key_of(app.views, transcript.parent)
        reading = _LiveImport(app.journal.store, transcript, key, parent, versioned)
        cut = reading.step()
        change.add(versioned.state, *reading.writer.events)
        return len(reading.writer.events), cut

    while done := await app.commit(work):
        added += done[0]
        if not done[0] or not done[1]:
            return added
    return None


def _ours(app: App, session: Session, transcript: Transcript) -> bool:
    if session.exists:
        return bool(session.running and not session.running.terminal)
    starting = (app.load(Session, key) for key in listing.running(app.views))
    return any(app.is_local(each.place) and each.engine == transcript.engine and not each.native for each in starting)


class _LiveImport(TranscriptImport):
    TERMINAL = True

    def step(self) -> TranscriptRow | None:
        """Imports one batch of rows. Returns the last of them if more remain."""
        last = cut = None
        for count, last in enumerate(self._transcript.read(self._cursor.place, self._cursor.memo)):
            self._reach(last)
            for event in last.events:
                self._hear(event.replace(at=event.at or last.at))
            if count >= ROWS and self.writer.state.exists:
                cut = last
                break
        if not cut and 0 < self._last < time.time() - terminal.SILENCE_SECONDS and self._open:
            self._finish()
        self._report_usage()
        # Rows that gave nothing are read again the next time, unless they are those of Tapeline's own turns.
        moved = self.writer.events or cut or self._turn != self._cursor.turn or not self._turn
        if last and moved and self.writer.state.exists:
            read = TranscriptRead(source=self._cursor.source, place=last.place, memo=last.memo, turn=self._turn)
            self.writer.add([read.replace(actor=terminal.ACTOR, cause=self._cause)])
        return cut

    @property
    def _open(self) -> bool:
        return bool(self.writer.state.turn(self._turn))

    def _hear(self, event: EngineEvent) -> None:
        running = self.writer.state.running
        match event:
            case TurnQueued() if running and running.id != self._turn and _echoes(self.writer.state, event):
                self._report_usage()
                self._turn, self._cause = running.id, running.ref
                return
            case TurnQueued():
                self._finish()
            case TurnFinished() if running and self._open:
                self._report_usage()
                self._withdraw({each.call for each in self.writer.state.approvals})
                self.writer.add([event.replace(turn=running.id, answer=running.said, cause=running.ref)])
            case _ if self._turn and not running and self._ran_here(event):  # as after a command, which is no prompt
                self._report_usage()
                self._turn = None
            case TextWritten() | ReasoningWritten() | ToolCalled() if self._turn and not running:
                self._outdate()
                self._turn = str(uuid4())
                self._cause = self.writer.add([TurnVolunteered(turn=self._turn, at=event.at, terminal=True)])
            case ToolFinished():
                self._withdraw({event.call})
        self._take(event)

    def _withdraw(self, calls: set[str]) -> None:
        """Withdraws the terminal's requests for these calls. A subagent's request names no call, and stays open."""
        for asked in self.writer.state.approvals:
            if asked.terminal and asked.call and asked.call in calls:
                self.writer.add(terminal.withdraw(self.writer.state, asked.id))


def _echoes(session: Session, event: TurnQueued) -> bool:
    sent = session.running and session.running.prompt
    return bool(sent and sent.text.strip()[:ECHO] in event.prompt.text)
