"""Reads a terminal's record as it grows. Unlike an import, it leaves a turn open until the record ends it."""

import time
from uuid import uuid4

from adapters.app.app import App
from adapters.app.audit.importing import Piece, Reading, Transcript, key_of
from adapters.app.change import Change
from domain.engine import Heard, ReasoningWritten, TextWritten, ToolCalled, ToolFinished
from domain.session import Session, terminal
from domain.transcript import TranscriptRead
from domain.turn import TurnFinished, TurnQueued, TurnVolunteered
from projections import lineage
from projections import sessions as listing

ROWS = 1_000  # in one commit, so that a long record holds nothing else up
ECHO = 30  # the characters by which a prompt that was passed on is known again


def behind(app: App, transcript: Transcript) -> bool:
    return not transcript.subagent and lineage.place_in(app.views, transcript.source) < transcript.end


async def catch_up(app: App, transcript: Transcript) -> int | None:
    """Gives the number of events added, or None if Tapeline's own engine is writing there, so that it must wait."""
    added = 0

    def work(change: Change) -> tuple[int, Piece | None] | None:
        key = key_of(app.views, transcript.native)
        folded = app.journal.fold(Session, key)
        if _ours(app, folded.state, transcript):
            return None
        if folded.state.forgotten:
            return 0, None
        parent = transcript.parent and key_of(app.views, transcript.parent)
        reading = _Live(app.journal.store, transcript, key, parent, folded)
        cut = reading.step()
        change.add(folded.state, *reading.scribe.events)
        return len(reading.scribe.events), cut

    while done := await app.commit(work):
        added += done[0]
        if not done[0] or not done[1]:
            return added
    return None


def _ours(app: App, session: Session, transcript: Transcript) -> bool:
    if session.exists:
        return bool(session.running and not session.running.terminal)
    starting = (app.load(Session, key) for key in listing.running(app.views))
    return any(app.has(each.place) and each.engine == transcript.engine and not each.native for each in starting)


class _Live(Reading):
    TERMINAL = True

    def step(self) -> Piece | None:
        """Gives the row at which it was cut, if more are left."""
        last = cut = None
        for count, last in enumerate(self._transcript.read(self._cursor.place, self._cursor.memo)):
            self._reach(last)
            for event in last.events:
                self._hear(event.but(at=event.at or last.at))
            if count >= ROWS and self.scribe.state.exists:
                cut = last
                break
        if not cut and 0 < self._last < time.time() - terminal.SILENCE_SECONDS and self._open:
            self._finish()
        self._report_usage()
        # Rows that gave nothing are read again the next time, unless they are those of Tapeline's own turns.
        moved = self.scribe.events or cut or self._turn != self._cursor.turn or not self._turn
        if last and moved and self.scribe.state.exists:
            read = TranscriptRead(source=self._cursor.source, place=last.place, memo=last.memo, turn=self._turn)
            self.scribe.add([read.but(actor=terminal.ACTOR, cause=self._cause)])
        return cut

    @property
    def _open(self) -> bool:
        return bool(self.scribe.state.turn(self._turn))

    def _hear(self, event: Heard) -> None:
        running = self.scribe.state.running
        match event:
            case TurnQueued() if running and running.id != self._turn and _echoes(self.scribe.state, event):
                self._report_usage()
                self._turn, self._cause = running.id, running.ref
                return
            case TurnQueued():
                self._finish()
            case TurnFinished() if running and self._open:
                self._report_usage()
                self._withdraw({each.call for each in self.scribe.state.approvals})
                self.scribe.add([event.but(turn=running.id, answer=running.said, cause=running.ref)])
            case _ if self._turn and not running and self._ran_here(event):  # as after a command, which is no prompt
                self._report_usage()
                self._turn = None
            case TextWritten() | ReasoningWritten() | ToolCalled() if self._turn and not running:
                self._outdate()
                self._turn = str(uuid4())
                self._cause = self.scribe.add([TurnVolunteered(turn=self._turn, at=event.at, terminal=True)])
            case ToolFinished():
                self._withdraw({event.call})
        self._take(event)

    def _withdraw(self, calls: set[str]) -> None:
        """A subagent's request names no call, and may outlast the turn."""
        for asked in self.scribe.state.approvals:
            if asked.terminal and asked.call and asked.call in calls:
                self.scribe.add(terminal.withdraw(self.scribe.state, asked.id))


def _echoes(session: Session, event: TurnQueued) -> bool:
    sent = session.running and session.running.prompt
    return bool(sent and sent.text.strip()[:ECHO] in event.prompt.text)
