"""Finds private keys, and tokens of well-known shapes, in text. token_shapes.json names the source of the shapes."""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

Span = tuple[int, int]
SHORTEST = 20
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
KEY_LINE = r"\\+[nrt]|(?P<line>[0-9A-Za-z+/]{20,}=*|[0-9A-Za-z+/]{2,}=*(?=(?:\s|\\+[nr])[\\nrt\d\s+-]{0,20}-----END))"
LONGEST_GAP = 200  # between two lines of a key, where a line's number or a file's name may stand
WORD = bytes(
    byte if chr(byte).isascii() and (chr(byte).isalnum() or chr(byte) in "_-.:/+=~%\\") else ord(" ")
    for byte in range(256)
)
ESCAPE = r"\\+(?P<same>[-_.:/+=~])|%(?P<code>2[BbDdEeFf]|3[AaDd]|5[Ff]|7[Ee])|\\+(?:u001[bB]|[nrt])|%[0-9A-Fa-f]{2}"

compiled = cache(re.compile)  # each only once a text has its mark


@cache
def _patterns() -> dict[str, list[str]]:
    """By their marks."""
    listed = json.loads(Path(__file__).with_suffix(".json").read_bytes())["shapes"]
    patterns: dict[str, list[str]] = {}
    for marks, pattern in (*((each["marks"], each["pattern"]) for each in listed), *MORE):
        for mark in marks:
            patterns.setdefault(mark, []).append(f"(?<![0-9A-Za-z]){pattern}")
    return patterns


def _unescaped(found: re.Match[str]) -> str:
    return found["same"] or (chr(int(found["code"], 16)) if found["code"] else " ")


def _long_words(text: str) -> str:
    """All that may be a token, which is a small part of most texts. Markdown's, JSON's and URLs' escapes are undone."""
    plain = compiled(r"(?:\x1b|\\u001[bB])\[[\d;]*[mK]").sub(" ", text) if "\x1b" in text or "u001" in text else text
    words = plain.encode(errors="replace").translate(WORD).split()
    joined = b" ".join([word for word in words if len(word) >= SHORTEST]).decode()
    return compiled(ESCAPE).sub(_unescaped, joined) if "\\" in joined or "%" in joined else joined


def tokens(text: str) -> set[str]:
    """As they are without escapes."""
    if len(text) < SHORTEST or not (words := _long_words(text)):
        return set()
    marked = [pattern for mark, patterns in _patterns().items() if mark in words for pattern in patterns]
    found = {match["value"] for pattern in set(marked) for match in compiled(pattern).finditer(words)}
    return {each for each in found if not compiled(r"[a-z_.-]+").fullmatch(each)}  # a name such as xapp-settings-page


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
