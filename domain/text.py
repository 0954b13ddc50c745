"""Text cut to size, or made safe to judge."""

import re

INVISIBLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u00ad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]")


def headline(text: str, width: int = 60) -> str:
    """On one line, and cut between words unless that loses half of it."""
    line = " ".join(text[: width * 8].split())
    if len(line) <= width:
        return line
    gap = line.rfind(" ", width // 2, width)
    return line[: gap if gap > 0 else width - 1] + "…"


def clipped(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[: room // 2]}\n[…]\n{text[len(text) - room // 2 :]}"


def visible(text: str) -> str:
    """Characters that could hide or reorder a part of a command are spelled out."""
    return INVISIBLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def quotation(text: str) -> str:
    """The text that a person replies to, as an agent is shown it. Empty for none."""
    return "\n> ".join(("[In reply to:]", *text.splitlines())) if text else ""
