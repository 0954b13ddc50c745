"""Makes text from the log safe to print on a terminal."""

import re

CONTROL = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Replaces the control characters that a terminal would obey with their escape sequences."""
    return CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text).replace("\r\n", "\n")
