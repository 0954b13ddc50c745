"""Expands ~, * and ? in a word, as the shell would."""

import posixpath
from fnmatch import fnmatchcase

from domain.policy.context import PolicyContext, Unclear
from domain.policy.words import Word

MAX_MATCHES = 1000


def literal(word: Word, context: PolicyContext) -> str:
    """The word's text with a leading ~ expanded."""
    return context.user_home + word.text[1:] if word.from_home else word.text


def matches(word: Word, cwd: str, context: PolicyContext) -> list[str]:
    """The file names that the shell puts in place of a glob. Empty if the word stays as it is."""
    if not word.pattern:
        return []
    if "**" in word.pattern:  # recursive in zsh, not in bash
        raise Unclear
    steps = list(zip(word.text.split("/"), word.pattern.split("/"), strict=True))
    found = [""]
    if word.from_home:
        found, steps = [context.user_home + "/"], steps[1:]
    for text, pattern in steps:
        if text == pattern and not {"*", "?"} & set(text):
            found = [f"{each}{text}/" for each in found]
        elif text.startswith(".") and fnmatchcase("..", pattern):  # older shells match the parent folder
            raise Unclear
        else:
            found = [
                f"{each}{name}/"
                for each in found
                for entry in sorted(context.disk.entries(posixpath.join(cwd, each)))
                if fnmatchcase(name := entry.rstrip("/"), pattern) and (text[:1] == "." or name[0] != ".")
            ]
        if len(found) > MAX_MATCHES:
            raise Unclear
    if any(each.startswith(("-", "+")) for each in found):  # a file named like a flag
        raise Unclear
    return [each[:-1] for each in found]
