"""The full-text index over prompts, answers and tool calls. It holds words and positions, and the log has the text."""

import re
import unicodedata
from sqlite3 import Connection
from zlib import crc32

from domain.engine import TextWritten, ToolCalled
from domain.event import Event
from domain.session.state import SessionForgotten
from domain.turn import TurnFinished, TurnQueued, TurnReworded
from domain.values import Refused
from projections.sessions import IN_CHAT
from projections.view import View

TABLES = """
CREATE VIRTUAL TABLE words USING fts5(text, content='', columnsize=0, tokenize='unicode61 remove_diacritics 2');
INSERT INTO words (words, rank) VALUES ('automerge', 8);
CREATE TABLE indexed_events (position INTEGER PRIMARY KEY, session TEXT);
CREATE INDEX indexed_by_session ON indexed_events (session);
CREATE TABLE unindexed (position INTEGER PRIMARY KEY, session TEXT, text TEXT);
CREATE TABLE last_said (session TEXT PRIMARY KEY, checksum INTEGER) WITHOUT ROWID;
"""
# FTS5 flushes its index whenever another statement runs, so it is filled once, after each batch.
SETTLE = (
    "INSERT INTO indexed_events SELECT position, session FROM unindexed",
    "INSERT INTO words (rowid, text) SELECT position, text FROM unindexed ORDER BY position",
    "DELETE FROM unindexed",
)
# Scripts without spaces between their words. Left uncompiled, since most commands never need it.
UNSPACED = "([\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff]+)"
MOST_WORDS = 50
FEW_EVENTS = 5_000


def text_of(event: Event) -> str:
    match event:
        case ToolCalled(action=action):
            parts = (action.command, *action.paths, action.detail, action.diff, *(q.text for q in action.questions))
            return "\n".join(filter(None, (action.tool, *parts)))
        case TextWritten():
            return event.text
        case TurnFinished():
            return event.answer
        case TurnQueued() | TurnReworded():
            return "\n".join((event.prompt.text, *(file.name for file in event.prompt.files)))
    return ""


def _pairs(run: str) -> list[str]:
    """Splits text into overlapping pairs of characters, followed by the last character alone."""
    return [run[start : start + 2] for start in range(len(run))]


def apply(db: Connection, event: Event) -> None:
    kind, text = type(event), text_of(event)
    if kind is SessionForgotten:
        db.execute("DELETE FROM indexed_events WHERE session = ?", (event.session,))
    elif kind is TextWritten:
        db.execute("REPLACE INTO last_said VALUES (?, ?)", (event.session, crc32(text.encode())))
    elif kind is TurnFinished:  # the answer nearly always repeats the last text
        said = (event.session, crc32(text.encode()))
        if db.execute("DELETE FROM last_said WHERE session = ? AND checksum = ?", said).rowcount:
            return
    if not text.isascii():
        text = re.sub(UNSPACED, lambda run: f" {' '.join(_pairs(run[0]))} ", unicodedata.normalize("NFKC", text))
    if text:
        db.execute("INSERT INTO unindexed VALUES (?, ?, ?)", (event.position, event.session, text))


VIEW = View(TABLES, (TurnQueued, TurnReworded, TextWritten, ToolCalled, TurnFinished, SessionForgotten), apply, SETTLE)


def terms(words: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", words).encode(errors="replace").decode().replace("\0", " ")
    found = (plain if plain.isascii() else re.sub(UNSPACED, r" \1 ", plain)).split()
    if not (found := [term for term in found if any(map(str.isalnum, term))]):
        raise Refused("Search for at least one word or number: punctuation alone is not indexed.")
    if len(found) > MOST_WORDS:
        raise Refused(f"That is over {MOST_WORDS} words. Search for a few of them.")
    return found


def _phrase(term: str) -> str:
    if not term.isascii() and re.fullmatch(UNSPACED, term):
        return f'"{" ".join(_pairs(term)[:-1])}"' if len(term) > 1 else f'"{term}" *'
    return '"{}"'.format(term.replace('"', '""'))


def positions(
    db: Connection, words: str, limit: int, chat: str | None = None, folder: str | None = None, skip_session: str = ""
) -> list[int]:
    """Returns the log positions of the latest events that contain all of the words."""
    values = {
        "match": " ".join(map(_phrase, terms(words))),
        "chat": chat,
        "limit": limit,
        "folder": folder,
        "skip": skip_session,
    }
    allowed = f"{IN_CHAT} AND folder = coalesce(:folder, folder) AND id != :skip AND shelf != 'deleted'"
    # For a small chat or folder, list its own events first: checking each hit of a common word would be slow.
    own = f"SELECT position FROM sessions CROSS JOIN indexed_events ON session = id WHERE {allowed} LIMIT {FEW_EVENTS}"
    few = (chat or folder) and db.execute(f"SELECT count(*) FROM ({own})", values).fetchone()[0] < FEW_EVENTS
    query = f"""
    SELECT position FROM words CROSS JOIN indexed_events ON position = words.rowid CROSS JOIN sessions ON id = session
    WHERE words MATCH :match AND {f"+words.rowid IN ({own})" if few else allowed}
    ORDER BY words.rowid DESC LIMIT :limit
    """
    return [row[0] for row in db.execute(query, values)]
