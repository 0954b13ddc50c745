"""Full-text search of past sessions, with a snippet for each hit."""

import re
from typing import NamedTuple

from adapters.app.ports.store import Store
from domain.event import Event
from domain.session import Session
from projections import search, sessions

KINDS = {"turn.queued": "prompt", "turn.reworded": "prompt", "tool.called": "tool"}
AROUND = 70  # characters of a snippet on each side


class Hit(NamedTuple):
    event: Event
    session: sessions.SessionRow
    kind: str
    parts: list[str]  # the snippet; every second part is a match

    @property
    def snippet(self) -> str:
        return "".join(self.parts)


def find(
    store: Store, words: str, limit: int, chat: str | None = None, beside: Session | None = None, around: int = AROUND
) -> list[Hit]:
    """Finds events that have the words. With `beside`, only in the other sessions of that session's folder."""
    within = (beside.place, beside.id) if beside else ()
    db, hits = store.views.current(), []
    pieces = sorted(re.findall(r"[^\W_]+", " ".join(search.terms(words))), key=len, reverse=True)
    pattern = re.compile(f"({'|'.join(pieces)})", re.IGNORECASE)
    for event in filter(None, map(store.log.event, search.positions(db, words, limit, chat, *within))):
        if text := search.text_of(event):
            found = re.search(pieces[0], text, re.IGNORECASE)
            start = max(0, found.start() - around) if found else 0
            end = start + 2 * around + len(pieces[0])
            snippet = ("…" if start else "") + " ".join(text[start:end].split()) + ("…" if end < len(text) else "")
            session = sessions.find(db, event.session or "")
            hits.append(Hit(event, session, KINDS.get(event.TYPE, "answer"), pattern.split(snippet)))
    return hits
