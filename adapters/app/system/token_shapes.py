"""Finds private keys, and tokens of well-known shapes, in text. token_shapes.json names the source of the shapes."""

import json
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

Span = tuple[int, int]
SHORTEST, LONGEST = 20, 20_000  # a longer word is encoded data
# Shapes that token_shapes.json lacks, or has too narrowly. A pattern is tried only on text with one of its marks.
MORE = (
    (
        ("sk-ant-", "sk-proj-", "sk-svcacct-", "sk-admin-"),
        r"(?P<value>sk-(ant-[a-z]+\d\d|proj|svcacct|admin)-[\w-]{20,})",
    ),
    (("gsk_",), r"(?P<value>gsk_[0-9A-Za-z]{48,})"),
    (("sk_live_", "rk_live_"), r"(?P<value>[rs]k_live_[0-9A-Za-z]{16,})"),
)
AWS_LABEL = r"(?i:ecret\\?_?access\\?_?key|ecret\\?_key)[\\\"' \t:=]{1,12}"
BEARER_LABEL = "earer "
BASIC_LABEL = r"ion[\\\"': ]{1,8}Basic "
ADDRESS_LABEL = r"://[\w.%+~-]{0,100}:"
# What documents write in place of an address's password: plain words, `password123` or a variable.
PLACEHOLDER = r"(?:[a-z_-]+|[A-Z_-]+|(?i:[a-z_-]{0,20}(?:pass|password|secret)\d*)|[$%*][\w%*]+)@"
# Secrets that only the label before them gives away, each with its marks. Labels lack their first letter, in any case.
LABELLED = (
    (("ecret", "ECRET"), rf"{AWS_LABEL}(?P<value>[0-9A-Za-z/+]{{40}})(?![\w/+])"),
    (("earer ",), rf"{BEARER_LABEL}(?=[A-Za-z_.-]{{0,80}}\d)(?P<value>[\w.~+/-]{{24,}}=*)"),
    (("Basic ",), rf"{BASIC_LABEL}(?P<value>[0-9A-Za-z+/]{{12,}}=*)"),
    (("://",), rf"{ADDRESS_LABEL}(?!{PLACEHOLDER})(?P<value>(?:[\w.~%!$&*+=^-]|\\[_*.!+-]){{6,200}})@"),
)
# Publishable keys, and the sample keys of AWS's documentation.
PUBLIC = r"pk_(?:test|live)_\w+|[\w/+]+EXAMPLE(?:KEY)?"
KEY_END = r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY"
KEY = r"(?s)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?P<rest>.*?(?:-----END|(?=-----BEGIN)|\Z))"
KEY_LINE = (
    r"\\{1,8}[nrt]|(?P<line>[0-9A-Za-z+/]{20,}=*|[0-9A-Za-z+/]{2,}=*(?=(?:\s|\\{1,8}[nr])[\\nrt\d\s+-]{0,20}-----END))"
)
LONGEST_GAP = 200  # between two lines of a key, where a line's number or a file's name may stand
FULL_LINE = 60  # each line of a key but its last has at least so many characters
# Tables for bytes.translate. WORD blanks what no token holds, and ALIKE turns all the rest into x.
WORD = bytes(
    byte if chr(byte).isascii() and (chr(byte).isalnum() or chr(byte) in "_-.:/+=~%\\") else ord(" ")
    for byte in range(256)
)
ALIKE = bytes(byte if byte == ord(" ") else ord("x") for byte in range(256))
ESCAPE = (
    r"\\{1,8}(?P<same>[-_.:/+=~])|%(?P<code>2[BbDdEeFf]|3[AaDd]|5[Ff]|7[Ee])|\\{1,8}(?:u001[bB]|[nrt])|%[0-9A-Fa-f]{2}"
)

compiled = cache(re.compile)  # a pattern is compiled when it is first needed


@cache
def _patterns() -> dict[str, list[str]]:
    """The tokens' patterns, by their mark: a fixed text, such as `ghp_`, that each such token holds.

    Each pattern also consumes a long run that is no token. It would otherwise be tried again at every mark in that run.
    """
    listed = json.loads(Path(__file__).with_suffix(".json").read_bytes())["shapes"]
    patterns: dict[str, list[str]] = {}
    for marks, pattern in (*((each["marks"], each["pattern"]) for each in listed), *MORE):
        for mark in marks:
            patterns.setdefault(mark, []).append(rf"(?<![0-9A-Za-z]){pattern}|{re.escape(mark)}[\w+/=-]{{200,}}")
    return patterns


def _unescaped(found: re.Match[str]) -> str:
    return found["same"] or (chr(int(found["code"], 16)) if found["code"] else " ")


def _long_words(text: str) -> str:
    """Returns the words that are long enough to be a token, without the escapes of Markdown, JSON and URLs."""
    plain = compiled(r"(?:\x1b|\\u001[bB])\[[\d;]*[mK]").sub(" ", text) if "\x1b" in text or "u001" in text else text
    spaced = plain.encode(errors="replace").translate(WORD)
    if b"x" * SHORTEST not in spaced.translate(ALIKE):  # far quicker than splitting it
        return ""
    joined = b" ".join([word for word in spaced.split() if len(word) >= SHORTEST]).decode()
    return compiled(ESCAPE).sub(_unescaped, joined) if "\\" in joined or "%" in joined else joined


def tokens(text: str) -> frozenset[str]:
    """Finds the tokens of well-known shapes in the text, with their escapes undone."""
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
    plain_words = compiled(r"[a-z_.-]*")  # such as xapp-settings-page
    return frozenset(each for each in found if not plain_words.fullmatch(each) and not is_public(each))


_remembered = lru_cache(256)(_tokens_among)  # ids and folders come again in every event


def is_public(value: str) -> bool:
    """Whether the value only has the shape of a secret, and is meant to be published."""
    return bool(compiled(PUBLIC).fullmatch(value))


def unfinished_length(text: str) -> int:
    """Counts the characters at the text's end that begin a labelled secret, or a private key's line."""
    in_key = text.rfind("-----BEGIN") > text.rfind("-----END") and "PRIVATE KEY" in text
    label = rf"{AWS_LABEL}|{BEARER_LABEL}|{BASIC_LABEL}|{ADDRESS_LABEL}(?![^@]*@)"
    found = compiled(r"(?P<value>[\w+/]*)\Z" if in_key else rf"(?:{label})(?P<value>\S*)\Z").search(text[-300:])
    return len(found["value"]) if found else 0


def may_begin_token(word: str) -> bool:
    """Whether the word ends in the start of a token of a well-known shape."""
    plain = word.replace("\\", "")
    return any(
        mark in plain and compiled(rf"(?<![0-9A-Za-z]){re.escape(mark)}[\w.-]{{4,}}$").search(plain)
        for mark in _patterns()
    )


def spans(text: str) -> Iterator[Span]:
    """Yields the spans of private keys' lines, and of secrets that follow a label."""
    for marks, pattern in LABELLED:
        if any(mark in text for mark in marks):
            yield from (each.span("value") for each in compiled(pattern).finditer(text) if not is_public(each["value"]))
    if "PRIVATE KEY" in text:
        yield from _lines_after_begin(text)
        yield from _lines_before_end(text)


def _lines_before_end(text: str) -> Iterator[Span]:
    """Yields the lines of a key whose BEGIN line is cut off, as `tail` prints it."""
    previous = 0
    for end in compiled(KEY_END).finditer(text):
        start, previous, following = max(previous, end.start() - LONGEST), end.end(), end.start()
        if "-----BEGIN" in text[start:following]:
            continue
        found = [each for each in compiled(KEY_LINE).finditer(text, start, end.end()) if each["line"]]
        has_full_line = any(len(each[0]) >= FULL_LINE for each in found[-2:])
        for each in reversed(found):
            is_last_line = each is found[-1] and (has_full_line or each[0].endswith("="))
            if following - each.end() > LONGEST_GAP:
                break
            if is_last_line or len(each[0]) >= FULL_LINE:
                following = each.start()
                yield each.span()


def _lines_after_begin(text: str) -> Iterator[Span]:
    for part in compiled(KEY).finditer(text):
        last = part.start("rest")
        # Only the key's own lines, so that nothing else, such as a part of a command, can hide in it.
        for found in compiled(KEY_LINE).finditer(text, last, part.end()):
            if found.start() - last > LONGEST_GAP:
                break
            if found["line"]:
                last = found.end()
                yield found.span()
