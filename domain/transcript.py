"""Tracks how much of an engine's session file has been imported into the log."""

from domain.event import Event

IMPORTER = "import"  # the actor of imported events, whose times come from the session file


class TranscriptRead(Event, name="transcript.read"):
    """A session file was imported up to this point."""

    source: str  # a file's name, or the session's id in a database
    place: int  # bytes of the file, or messages of the session
    memo: str = ""  # the reader's own state, which it needs to continue
    turn: str | None = None  # the turn that further lines belong to; none if they are to be skipped
