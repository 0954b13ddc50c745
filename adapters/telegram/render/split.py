"""Splits styled text into messages that are within Telegram's limits."""

import re
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from adapters.telegram.render.runs import Mark, Run

MOST_ENTITIES = 100  # Telegram ignores later ones
MOST_LINK_LENGTH = 4096  # in all; near 9,500 bytes with the text, Telegram refuses the message
LONGEST_CLUSTER = 32
JOINER = "\u200d"
# Telegram takes a message of only these for an empty one.
VISIBLE = re.compile(r"[^\s\x00-\x1f\u180e\u200b-\u200f\u202a-\u202e\u2800\ufeff\ufffc]")
BLANK_LINES = re.compile(r"(?:[ \t\r]*+\n)*+")
CLINGING = re.compile(r"[\u200d\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")  # joiner, skin tones, flag tags
FLAG_LETTERS = "".join(map(chr, range(0x1F1E6, 0x1F200)))


@dataclass(frozen=True)
class Part:
    """One message: its text, and Bot API entities that count in UTF-16 units."""

    text: str
    entities: list[dict[str, Any]]


@dataclass(slots=True)
class Span:
    """A mark with its start and end in the text."""

    mark: Mark
    start: int
    end: int = 0


def split(runs: list[Run], limit: int) -> list[Part]:
    """Splits the runs into parts of at most `limit` UTF-16 units, at paragraphs, lines or words if it can."""
    text, spans = "".join(run.text for run in runs).rstrip(), _spans(runs)
    parts = []
    start = upcoming = 0
    current: list[Span] = []
    while start < len(text):
        end = start + _fitting(text[start : start + limit], limit)
        end = min(end, _room_for_entities(current + spans[upcoming : upcoming + MOST_ENTITIES + 1], end))
        if end < len(text):
            end = _boundary(text, start, max(end, start + 1))
        while upcoming < len(spans) and spans[upcoming].start < end:
            current.append(spans[upcoming])
            upcoming += 1
        if VISIBLE.search(text, start, end):
            parts.append(_part(text, start, end, current))
        current = [span for span in current if span.end > end]
        start = end
    return parts


def _spans(runs: list[Run]) -> list[Span]:
    """Returns the runs' marks as spans, in order of their starts, outer ones first."""
    spans: list[Span] = []
    stack: list[Span] = []
    position = 0
    for text, marks in runs:
        if not text:
            continue
        kept = 0
        while kept < len(marks) and kept < len(stack) and stack[kept].mark == marks[kept]:
            kept += 1
        stack[kept:] = opened = [Span(mark, position) for mark in marks[kept:]]
        spans += opened
        position += len(text)
        for span in stack:
            span.end = position
    return spans


def units(text: str) -> int:
    """Returns the text's length in UTF-16 units, which is how Telegram counts."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _fitting(window: str, limit: int) -> int:
    """Returns how many of the window's characters fit in `limit` units."""
    if units(window) <= limit:
        return len(window)
    return bisect_right(list(accumulate(map(units, window))), limit)


def _room_for_entities(spans: list[Span], end: int) -> int:
    links = 0
    for count, span in enumerate(spans):
        links += len(span.mark.url)
        if span.start >= end or count == MOST_ENTITIES or links > MOST_LINK_LENGTH:
            return span.start
    return end


def _boundary(text: str, start: int, end: int) -> int:
    """Returns the best offset to cut at, at most `end`. A better break is not worth a nearly empty message."""
    for separator, least in (("\n\n", 1 / 2), ("\n", 1 / 4), (" ", 1 / 4)):
        found = text.rfind(separator, start + 1 + int((end - start) * least), end + len(separator))
        if found >= 0:
            return min(found + 1, end)
    places = range(end, max(start, end - LONGEST_CLUSTER), -1)
    return next((place for place in places if not _inside_cluster(text, start, place)), end)


def _inside_cluster(text: str, start: int, place: int) -> bool:
    following = text[place]
    if following in FLAG_LETTERS:
        before = text[start:place]
        return (len(before) - len(before.rstrip(FLAG_LETTERS))) % 2 == 1
    return text[place - 1] == JOINER or bool(CLINGING.match(following)) or unicodedata.category(following)[0] == "M"


def _part(text: str, start: int, end: int, spans: list[Span]) -> Part:
    """Makes one message, without the blank edges that Telegram would trim, but with the first line's indentation."""
    body = text[start:end].rstrip()
    end = start + len(body)
    body = BLANK_LINES.sub("", body, count=1)
    start = end - len(body)
    entities = []
    for span in spans:
        first, last = max(span.start, start), min(span.end, end)
        if text[first:last].strip():
            place = {"offset": units(text[start:first]), "length": units(text[first:last])}
            entities.append({key: value for key, value in span.mark._asdict().items() if value} | place)
    return Part(body, entities)
