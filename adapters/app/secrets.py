"""Keeps Tapeline's own secrets out of whatever is stored, shown or logged."""

import os
import re
from collections.abc import Iterable

MASK = "[secret]"
SHORTEST = 8  # anything shorter is a placeholder, and would match ordinary text
PIECE = 16  # so much of a long secret's start or end is masked by itself
WORD = re.compile(r"[A-Za-z][a-z]{1,14}|(?=.{,10}$)[a-z]+[_-][a-z]+")  # or a placeholder such as "lm-studio"
BOT_TOKEN = re.compile(r"\d{5,16}:[A-Za-z0-9_-]{30,}")


def _is_path(value: str) -> bool:
    """Such a setting names the file that holds a key. A key may start with a slash too, but then leads nowhere."""
    return bool(re.match(r"(~|/[^/]+)/", value)) and os.path.isdir(os.path.expanduser(os.path.dirname(value)))


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values: list[str] = []
        self.add(values)

    def add(self, values: Iterable[str]) -> None:
        # Masking a password such as "postgres" everywhere would rewrite prompts and paths, and give it away.
        spelled = (f":{value}@" if WORD.fullmatch(value) else value for value in values if not _is_path(value))
        fresh = {value for value in spelled if len(value) >= SHORTEST}
        self._values = sorted(fresh.union(self._values), key=len, reverse=True)

    def mask(self, text: str) -> str:
        """Also mends lone surrogates, which JSON lets in and UTF-8 cannot carry."""
        for value in self._values:
            text = text.replace(value, MASK)
            if len(value) >= PIECE + SHORTEST and (value[:PIECE] in text or value[-PIECE:] in text):
                # Text is shortened in many places before it is stored, perhaps in the middle of a secret.
                for size in range(min(len(value), 300), PIECE - 1, -1):
                    text = text.replace(value[:size], MASK).replace(value[-size:], MASK)
        return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def mask_bytes(self, data: bytes) -> bytes:
        for value in self._values:
            data = data.replace(value.encode(), MASK.encode())
        return data

    def mask_unfinished(self, text: str) -> str:
        """For text that is still being written, and may end in the first part of a secret."""
        text = self.mask(text)
        begun = (size for value in self._values for size in range(4, len(value)) if text.endswith(value[:size]))
        return text[: len(text) - max(begun, default=0)]
