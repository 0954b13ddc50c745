"""Keeps secrets out of whatever is stored, shown or logged: those that Tapeline knows, and those of known shapes."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache

from adapters.app.system import token_shapes

MASK = "[secret]"
SHORTEST = 8  # anything shorter is a placeholder, and would match ordinary text
PIECE = 16  # so much of a long secret's start or end is masked by itself
SCANNED_AT_ONCE, OVERLAP = 1 << 20, 1 << 13
WORD = re.compile(r"[A-Za-z][a-z]{1,14}|(?=.{,10}$)[a-z]+[_-][a-z]+")  # or a placeholder such as "lm-studio"
BOT_TOKEN = re.compile(r"\d{5,16}:[A-Za-z0-9_-]{30,}")
TOKEN_WORD = r"[\w.:/+=~%\\-]"
ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos", "_": "lowbar", "*": "ast"}
ESCAPES = {"\n": r"\\{1,8}n", "\r": r"\\{1,8}r", "\t": r"\\{1,8}t", " ": r"\+", "'": r"""'\\+''|'\\*"'\\*"'|''"""}


def _is_path(value: str) -> bool:
    """Such a setting names the file that holds a key. A key may start with a slash too, but then leads nowhere."""
    return bool(re.match(r"(~|/[^/]+)/", value)) and os.path.isdir(os.path.expanduser(os.path.dirname(value)))


def _spellings_of(sign: str) -> str:
    """A character that is no ASCII letter or digit, as Markdown, JSON, a shell, a URL and HTML may write it."""
    units = sign.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    coded = [
        "".join(rf"\\{{1,8}}u{unit}" for unit in units),
        "".join(f"%(?:25)?{byte:02x}" for byte in sign.encode(errors="replace")),
        f"&(?:#0*{ord(sign)}|#x0*{ord(sign):x}|{ENTITIES.get(sign, '(?!)')});",
    ]
    return rf"(?:(?i:{'|'.join(coded)})|{ESCAPES.get(sign, '(?!)')}|\\{{0,7}}{re.escape(sign)})"


@lru_cache(512)
def _spellings(value: str) -> re.Pattern[str]:
    return re.compile("".join(each if each.isascii() and each.isalnum() else _spellings_of(each) for each in value))


def _anchor(value: str) -> str:
    """Its longest part that all spellings share."""
    return str(max(re.split("[^0-9A-Za-z]", value), key=len))


def _without(text: str, value: str) -> str:
    text = text.replace(value, MASK)
    return _spellings(value).sub(MASK, text) if _anchor(value) in text else text


def _without_shapes(text: str) -> str:
    if spans := sorted(token_shapes.spans(text)):
        kept = [
            text[end:start] for (_, end), (start, _) in zip([(0, 0), *spans], [*spans, (len(text), 0)], strict=True)
        ]
        between = [each for each in kept[1:-1] if not re.fullmatch(r"(\s|\\+[nr])*", each)]  # one mask for a key
        text = MASK.join((kept[0], *between, kept[-1]))
    if not (tokens := token_shapes.tokens(text)):
        return text
    if len(tokens) > 20 and len(words := re.split(f"({TOKEN_WORD}{{20,}})", text)) > 3:  # not a pass for each token
        return "".join(map(_without_shapes, words))
    for token in sorted(tokens, key=len, reverse=True):
        text = _without(text, token)
    return text


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values: dict[str, str] = {}  # each with its anchor, the longest first
        self.add(values)

    def add(self, values: Iterable[str]) -> None:
        # Masking a password such as "postgres" everywhere would rewrite prompts and paths, and give it away.
        spelled = (f":{value}@" if WORD.fullmatch(value) else value for value in values if not _is_path(value))
        fresh = {value for value in spelled if len(value) >= SHORTEST}
        self._values = {value: _anchor(value) for value in sorted(fresh.union(self._values), key=len, reverse=True)}

    def mask(self, text: str) -> str:
        """Also mends lone surrogates, which JSON lets in and UTF-8 cannot carry."""
        if len(text) >= SHORTEST:
            text = self._without_known(text)
        if len(text) >= token_shapes.SHORTEST:
            text = _without_shapes(text)
        return mended(text)

    def _without_known(self, text: str) -> str:
        for value, anchor in self._values.items():
            if anchor in text:
                text = _without(text, value)
            if len(value) >= PIECE + SHORTEST and (value[:PIECE] in text or value[-PIECE:] in text):
                # Text is shortened in many places before it is stored, perhaps in the middle of a secret.
                for size in range(min(len(value), 300), PIECE - 1, -1):
                    text = text.replace(value[:size], MASK).replace(value[-size:], MASK)
        return text

    def known_in(self, data: bytes) -> bool:
        """Whether a file holds one of the values that were added."""
        return any(value.encode(errors="replace") in data for value in self._values)

    def any_in(self, data: bytes) -> bool:
        """Whether a file holds one of those in any spelling, or a secret of a known shape."""
        for start in range(0, len(data), SCANNED_AT_ONCE):
            text = data[max(0, start - OVERLAP) : start + SCANNED_AT_ONCE].decode("latin-1")
            if any(anchor in text and _spellings(value).search(text) for value, anchor in self._values.items()):
                return True
            if any(token_shapes.spans(text)) or token_shapes.tokens(text):
                return True
        return self.known_in(data)

    def mask_unfinished(self, text: str) -> str:
        """For text that is still being written, and may end in the first part of a secret."""
        text = self.mask(text)
        last = text[-OVERLAP:].rpartition(" ")[2].rpartition("\n")[2]
        plain = last.replace("\\", "")
        for value in self._values:
            if begun := next((size for size in range(len(value) - 1, 3, -1) if text.endswith(value[:size])), 0):
                return text[:-begun]
            if plain != last and value[:4] in plain:
                return text.removesuffix(last)
        return text.removesuffix(last) if token_shapes.may_begin_token(last) else text


def mended(text: str) -> str:
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
