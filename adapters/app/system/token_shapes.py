"""Finds private keys, and tokens of well-known shapes, in text. token_shapes.json names the source of the shapes."""

import json
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

Span = tuple[int, int]
SHORTEST, LONGEST = 20, 20_000  # a longer word is encoded data
# What the rule set lacks, or knows only in a narrower form.
MORE = (
    (
        ("sk-ant-", "sk-proj-", "sk-svcacct-", "sk-admin-"),
        r"(?P<value>sk-(ant-[a-z]+\d\d|proj|svcacct|admin)-[\w-]{20,})",
    ),
    (("gsk_",), r"(?P<value>gsk_[0-9A-Za-z]{48,})"),
    (("sk_live_", "rk_live_"), r"(?P<value>[rs]k_live_[0-9A-Za-z]{16,})"),
)
# Tokens that only the words before them give away, each after a text that those words hold.
LABELLED = (
    (("ecret", "ECRET"), r"(?i:ecret_?access_?key|ecret_key)[\\\"' \t:=]{1,12}(?P<value>[0-9A-Za-z/+]{40})(?![\w/+])"),
    (("earer ",), r"earer (?=[A-Za-z_.-]{0,80}\d)(?P<value>[\w.~+/-]{24,}=*)"),
    (("Basic ",), r"ion[\\\"': ]{1,8}Basic (?P<value>[0-9A-Za-z+/]{12,}=*)"),
)
KEY = r"(?s)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?P<rest>.*?(?:-----END|(?=-----BEGIN)|\Z))"
KEY_LINE = (
    r"\\{1,8}[nrt]|(?P<line>[0-9A-Za-z+/]{20,}=*|[0-9A-Za-z+/]{2,}=*(?=(?:\s|\\{1,8}[nr])[\\nrt\d\s+-]{0,20}-----END))"
)
LONGEST_GAP = 200  # between two lines of a key, where a line's number or a file's name may stand
WORD = bytes(
    byte if chr(byte).isascii() and (chr(byte).isalnum() or chr(byte) in "_-.:/+=~%\\") else ord(" ")
    for byte in range(256)
)
ALIKE = bytes(byte if byte == ord(" ") else ord("x") for byte in range(256))
ESCAPE = (
    r"\\{1,8}(?P<same>[-_.:/+=~])|%(?P<code>2[BbDdEeFf]|3[AaDd]|5[Ff]|7[Ee])|\\{1,8}(?:u001[bB]|[nrt])|%[0-9A-Fa-f]{2}"
)

compiled = cache(re.compile)  # each only once a text has its mark


@cache
def _patterns() -> dict[str, list[str]]:
    """By their marks. Each also skips a long run that is no token, or it would try again at every mark in that."""
    listed = json.loads(Path(__file__).with_suffix(".json").read_bytes())["shapes"]
    patterns: dict[str, list[str]] = {}
    for marks, pattern in (*((each["marks"], each["pattern"]) for each in listed), *MORE):
        for mark in marks:
            patterns.setdefault(mark, []).append(rf"(?<![0-9A-Za-z]){pattern}|{re.escape(mark)}[\w+/=-]{{200,}}")
    return patterns


def _unescaped(found: re.Match[str]) -> str:
    return found["same"] or (chr(int(found["code"], 16)) if found["code"] else " ")


def _long_words(text: str) -> str:
    """All that may be a token, which is a small part of most texts. Markdown's, JSON's and URLs' escapes are undone."""
    plain = compiled(r"(?:\x1b|\\u001[bB])\[[\d;]*[mK]").sub(" ", text) if "\x1b" in text or "u001" in text else text
    spaced = plain.encode(errors="replace").translate(WORD)
    if b"x" * SHORTEST not in spaced.translate(ALIKE):  # far quicker than splitting it
        return ""
    joined = b" ".join([word for word in spaced.split() if len(word) >= SHORTEST]).decode()
    return compiled(ESCAPE).sub(_unescaped, joined) if "\\" in joined or "%" in joined else joined


def tokens(text: str) -> frozenset[str]:
    """As they are without escapes."""
    if not (words := _long_words(text)):
        return frozenset()
    return _remembered(words) if len(words) < 200 else _tokens_among(words)


def _tokens_among(words: str) -> frozenset[str]:
    found, each_word = set[str](), [word for word in words.split() if len(word) <= LONGEST]
    for mark in filter(" ".join(each_word).__contains__, _patterns()):
        marked = " ".join([word for word in each_word if mark in word])
        found.update(
            match["value"] or "" for pattern in _patterns()[mark] for match in compiled(pattern).finditer(marked)
        )
    return frozenset(each for each in found if not compiled(r"[a-z_.-]*").fullmatch(each))  # not xapp-settings-page


_remembered = lru_cache(256)(_tokens_among)  # ids and folders come again in every event


def may_begin_token(word: str) -> bool:
    plain = word.replace("\\", "")
    return any(
        mark in plain and compiled(rf"(?<![0-9A-Za-z]){re.escape(mark)}[\w.-]{{4,}}$").search(plain)
        for mark in _patterns()
    )


def spans(text: str) -> Iterator[Span]:
    """Of private keys' lines, and of tokens that follow their label."""
    for marks, pattern in LABELLED:
        if any(mark in text for mark in marks):
            yield from (match.span("value") for match in compiled(pattern).finditer(text))
    for part in compiled(KEY).finditer(text) if "PRIVATE KEY" in text else ():
        last = part.start("rest")
        # Only the key's own lines, so that nothing else, such as a part of a command, can hide in it.
        for found in compiled(KEY_LINE).finditer(text, last, part.end()):
            if found.start() - last > LONGEST_GAP:
                break
            if found["line"]:
                last = found.end()
                yield found.span()
