"""Compares two versions of a watched page's text."""

from collections import Counter
from difflib import unified_diff

MOST_COMPARED = 3_000  # lines; comparing takes quadratic time
CONTEXT = 2


def difference(old: str, new: str) -> str:
    before, after = old.splitlines(), new.splitlines()
    start = max(0, _shared(before, after) - CONTEXT)
    before, after = before[start:], after[start:]
    end = max(0, _shared(before[::-1], after[::-1]) - CONTEXT)
    before, after = before[: len(before) - end], after[: len(after) - end]
    if max(len(before), len(after)) <= MOST_COMPARED:
        lines = list(unified_diff(before, after, lineterm="", n=CONTEXT))[3:]
        return "\n".join("…" if line.startswith("@@") else line for line in lines)
    return "\n".join((*_only(before, after, "-"), *_only(after, before, "+"))) or "(Only the order of its lines.)"


def _shared(one: list[str], other: list[str]) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _only(lines: list[str], others: list[str], mark: str) -> list[str]:
    """Lists the lines that `others` lacks, each with the line before it as context."""
    left, found, last = Counter(others), list[str](), -2
    for number, line in enumerate(lines):
        left[line] -= 1
        if left[line] < 0:
            found += ([f" {lines[number - 1]}"] if number and last != number - 1 else []) + [mark + line]
            last = number
    return found
