"""Replaces secrets in text with `[secret]`: the values that Tapeline was told of, and tokens of well-known shapes."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache

from adapters.app.system import token_shapes
from domain.values import Refused

MASK = "[secret]"
SHORTEST = 8  # anything shorter is a placeholder, and would match ordinary text
PIECE = 16  # this many characters of a long secret's start or end are masked even without the rest
SCANNED_AT_ONCE, OVERLAP = 1 << 20, 1 << 13
WORD = re.compile(r"[A-Za-z][a-z]{1,14}|(?=.{,10}$)[a-z]+[_-][a-z]+")  # one plain word, or a pair like "lm-studio"
SWITCH = re.compile(r"(?i:.{0,2}|true|false|yes|off|none|null|auto)")  # a setting under a name like USE_TOKEN
BOT_TOKEN = re.compile(r"\d{5,16}:[A-Za-z0-9_-]{30,}")
TOKEN_WORD = r"[\w.:/+=~%\\-]"
ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos", "_": "lowbar", "*": "ast"}
ESCAPES = {"\n": r"\\{1,8}n", "\r": r"\\{1,8}r", "\t": r"\\{1,8}t", " ": r"\+", "'": r"""'\\+''|'\\*"'\\*"'|''"""}


def _is_path(value: str) -> bool:
    """Whether the value is a path in a folder that exists. A key may start with a slash too, but names no folder."""
    return bool(re.match(r"(~|/[^/]+)/", value)) and os.path.isdir(os.path.expanduser(os.path.dirname(value)))


def _may_be_secret(value: str) -> bool:
    return not _is_path(value) and not token_shapes.is_public(value)


def _spellings_of(sign: str) -> str:
    """Builds a pattern for a special character in any escaping: Markdown, JSON, shell, URL or HTML."""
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


def _label(name: str) -> str:
    """Builds a pattern for `NAME=` or `"NAME": "`, up to where the value starts."""
    return rf"""{_spellings(name).pattern}[\\"' \t]{{0,6}}[:=][\\"' \t]{{0,6}}"""


def _anchor(value: str) -> str:
    """Returns the value's longest run of letters and digits. No escape changes it, so it is a quick first test."""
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
    if len(tokens) > 20 and len(words := re.split(f"({TOKEN_WORD}{{20,}})", text)) > 3:  # faster than a pass per token
        return "".join(map(_without_shapes, words))
    for token in sorted(tokens, key=len, reverse=True):
        text = _without(text, token)
    return text


class Secrets:
    """The secret values that Tapeline knows. Its methods also find tokens of well-known shapes."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values: dict[str, str] = {}  # each with its anchor, the longest first
        self._named: dict[tuple[str, str], str] = {}  # each name and value with the value's anchor
        self.add(values)

    def add(self, values: Iterable[str]) -> None:
        """Adds values to mask everywhere. One that is a plain word is masked only as the password of an address."""
        # Masking a password such as "postgres" everywhere would rewrite prompts and paths, and give it away.
        spelled = (f":{value}@" if WORD.fullmatch(value) else value for value in values if _may_be_secret(value))
        fresh = {value for value in spelled if len(value) >= SHORTEST}
        self._values = {value: _anchor(value) for value in sorted(fresh.union(self._values), key=len, reverse=True)}

    def add_named(self, pairs: Iterable[tuple[str, str]]) -> None:
        """As `add`, for values with their names. A short or plain one is still masked right after its name."""
        named = [(name, value) for name, value in pairs if _may_be_secret(value)]
        self.add(value for _, value in named)
        weak = (pair for pair in named if pair[1] not in self._values and not SWITCH.fullmatch(pair[1]))
        self._named = self._named | {(name, value): _anchor(value) for name, value in weak}

    def alters(self, text: str) -> bool:
        """Whether the text has been masked, or will be when it is stored."""
        return MASK in self.mask(text)

    def refuse_altered(self, text: str, outcome: str) -> None:
        """Refuses text that would be run with the mask in place of a secret. `outcome` says what was not done."""
        if self.alters(text):
            raise Refused(
                f"{outcome}: it holds a key or a token. Tapeline stores none, so it would have used {MASK} instead. "
                "Put the key in a file or a variable on the machine, or send it as a file, and name that."
            )

    def mask(self, text: str) -> str:
        """Returns the text with each secret masked, and lone surrogates replaced."""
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
        for (name, value), anchor in self._named.items():
            if anchor in text:
                text = re.sub(rf"({_label(name)}){_spellings(value).pattern}(?![0-9A-Za-z])", rf"\1{MASK}", text)
        return text

    def known_in(self, data: bytes) -> bool:
        """Whether a file holds one of the values that were added."""
        return any(value.encode(errors="replace") in data for value in self._values)

    def any_in(self, data: bytes) -> bool:
        """Whether a file holds an added value in any spelling, or a secret of a known shape."""
        for start in range(0, len(data), SCANNED_AT_ONCE):
            text = data[max(0, start - OVERLAP) : start + SCANNED_AT_ONCE].decode("latin-1")
            if any(anchor in text and _spellings(value).search(text) for value, anchor in self._values.items()):
                return True
            if any(token_shapes.spans(text)) or token_shapes.tokens(text):
                return True
        return self.known_in(data)

    def mask_unfinished(self, text: str) -> str:
        """Masks text that is still being written, and cuts off its end if that may be the start of a secret."""
        text = self.mask(text)
        if not text.endswith(MASK) and (begun := token_shapes.unfinished_length(text)):
            return text[:-begun]
        for name, value in self._named:
            if (found := re.search(rf"{_label(name)}(\S+)\Z", text[-300:])) and value.startswith(found[1]):
                return text.removesuffix(found[1])
        last = text[-OVERLAP:].rpartition(" ")[2].rpartition("\n")[2]
        plain = last.replace("\\", "")
        for value in self._values:
            if begun := next((size for size in range(len(value) - 1, 3, -1) if text.endswith(value[:size])), 0):
                return text[:-begun]
            if plain != last and value[:4] in plain:
                return text.removesuffix(last)
        return text.removesuffix(last) if token_shapes.may_begin_token(last) else text


def mended(text: str) -> str:
    """Replaces lone surrogates, which JSON allows and UTF-8 cannot encode."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
