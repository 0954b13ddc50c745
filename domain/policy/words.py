"""Parses shell words. Only those are accepted that mean the same in bash, zsh and sh, and need no substitution."""

import re
from dataclasses import dataclass

from domain.policy.context import Unclear

_PIECE = r"""
    '(?P<single>[^']*+)'
  | "(?P<double>(?:[^"\\$`]|\\[^\n]|\$(?=["|)]))*+)"
  | \\(?P<escaped>[^\n])
  | (?P<bare>[^\s'"\\$`;&|<>(){}\[\]]++|\{[\w-]*+\})
"""
_WRAPPER = r"(?:(?:/usr(?:/local)?|/opt/homebrew)?/bin/)?(?:ba|z|da)?sh +(?:-lc|-c|-l +-c) +(.+)"


@dataclass(frozen=True)
class Word:
    """A shell word, as it was written and as the program gets it."""

    source: str
    text: str  # without its quoting
    pattern: str = ""  # for fnmatch, when the shell will expand it
    from_home: bool = False  # it starts with a ~ that the shell will expand


def word(source: str) -> Word:
    """Parses one word. Raises Unclear if it has a variable, a substitution or syntax on which shells differ."""
    text, pattern, expands, at = "", "", False, 0
    pieces = re.compile(_PIECE, re.VERBOSE)
    while at < len(source):
        if not (piece := pieces.match(source, at)):
            raise Unclear
        at, kind = piece.end(), str(piece.lastgroup)
        part = re.sub(r'\\([$`"\\])', r"\1", piece[kind]) if kind == "double" else piece[kind]
        text += part
        pattern += part if kind == "bare" else re.sub(r"[*?[]", r"[\g<0>]", part)
        expands |= kind == "bare" and ("*" in part or "?" in part)
    from_home = source == "~" or source.startswith("~/")
    # ~name is someone's home, and to zsh =name is the path of a program.
    if not from_home and re.match(r"""(''|"")*(~|=[^=])""", source):
        raise Unclear
    return Word(source, text, pattern if expands else "", from_home)


def unwrapped(command: str) -> str:
    """The line inside `/bin/bash -lc '...'`. Anything else, such as `./bash` or more arguments, stays as it is."""
    if not (wrapped := re.fullmatch(_WRAPPER, command.strip(" \n"), re.DOTALL)):
        return command
    try:
        inner = word(wrapped[1])
    except Unclear:
        return command
    return command if inner.pattern or inner.from_home or inner.text.startswith(("-", "+")) else inner.text
