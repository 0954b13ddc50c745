"""Shortens and escapes text for display."""

import re

INVISIBLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u00ad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]")


def headline(text: str, width: int = 60) -> str:
    """Shortens text to one line of `width` characters. It cuts between words, unless that would lose half the line."""
    line = " ".join(text[: width * 8].split())
    if len(line) <= width:
        return line
    gap = line.rfind(" ", width // 2, width)
    return line[: gap if gap > 0 else width - 1] + "…"


def clipped(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[: room // 2]}\n[…]\n{text[len(text) - room // 2 :]}"


def visible(text: str) -> str:
    """Escapes the characters that could hide or reorder part of a command."""
    return INVISIBLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def quotation(text: str) -> str:
    """Formats the text that a person replied to as a quotation for the agent."""
    return "\n> ".join(("[In reply to:]", *text.splitlines())) if text else ""
