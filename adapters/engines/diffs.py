"""Makes diffs for engines that report only the old and the new text."""

from difflib import unified_diff

LONGEST_COMPARED = 2_000  # lines; comparing takes quadratic time


def replacement(old: str, new: str) -> str:
    before, after = old.splitlines(), new.splitlines()
    if before and max(len(before), len(after)) <= LONGEST_COMPARED and before != after:
        return "\n".join(list(unified_diff(before, after, lineterm="", n=LONGEST_COMPARED))[3:])
    return "\n".join([*(f"-{line}" for line in before), *(f"+{line}" for line in after)])
