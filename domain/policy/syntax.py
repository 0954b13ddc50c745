"""Reads a shell line into plain commands. Every other construct is Unclear.

tree-sitter finds the constructs and where words end. Its grammar groups operators and redirections otherwise than bash
and skips some characters, so only its tokens are used, and every byte of the line must be accounted for.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from domain.policy.context import Unclear
from domain.policy.words import Word, word

if TYPE_CHECKING:
    from tree_sitter import Language

MAX_COMMANDS = 50
MAX_OPERATORS = 500

_GROUPS = {"program", "list", "pipeline", "redirected_statement", "command", "command_name", "file_redirect"}
_WORDS = {"word", "number", "string", "raw_string", "concatenation", "file_descriptor", "==", "=~"}
_JOINTS = {"&&", "||", "|", ";"}
_REDIRECTIONS = {">", ">>", "<", ">&", "&>"}
# Grammar, and the ways to change directory or to run a builtin under another name.
_RESERVED = (
    r"!|if|then|elif|else|fi|for|foreach|while|until|do|done|case|esac|select|function|coproc|time|repeat"
    r"|noglob|nocorrect|pushd|popd|chdir|builtin|eval|command(?! -v )|\w+\+?=.*"
)


@dataclass
class Command:
    """One simple command of a line, with its redirections."""

    after: str  # the operator that leads to it
    words: list[Word] = field(default_factory=list)
    inputs: list[Word] = field(default_factory=list)
    outputs: list[Word] = field(default_factory=list)
    redirected: bool = False

    @property
    def source(self) -> str:
        return " ".join(each.source for each in self.words)

    @property
    def empty(self) -> bool:
        return not (self.words or self.redirected)


def commands(line: str) -> list[Command]:
    """The simple commands of the line, in order. Raises Unclear for any other construct."""
    found = [Command(after=";")]
    tokens = _tokens(line)
    for token in tokens:
        current = found[-1]
        if isinstance(token, Word):
            if current.redirected:  # to sh, `ls &>x rm y` is two commands
                raise Unclear
            current.words.append(token)
        elif token in _REDIRECTIONS:
            _redirect(current, token, next(tokens, None))
        elif not current.empty:
            found.append(Command(after=";" if token == "\n" else token))
        elif token != "\n":
            raise Unclear
    if found[-1].empty and found.pop().after != ";":
        raise Unclear
    if not 0 < len(found) <= MAX_COMMANDS or any(re.match(rf"(?s)({_RESERVED}) ", _said(each)) for each in found):
        raise Unclear
    return found


def _said(command: Command) -> str:
    return " ".join(each.text for each in command.words) + " "


def _redirect(command: Command, operator: str, target: Word | str | None) -> None:
    if not isinstance(target, Word) or target.pattern or (operator == ">&" and target.source not in ("1", "2")):
        raise Unclear
    if target.text.startswith("!"):  # to zsh, >! is an operator
        raise Unclear
    command.redirected = True
    if operator != ">&" and target.text != "/dev/null":
        (command.inputs if operator == "<" else command.outputs).append(target)


def _tokens(line: str) -> Iterator[Word | str]:
    if re.search(r"[\0-\x08\x0b-\x1f\x7f\ud800-\udfff]|\\\n", line):
        raise Unclear
    source = line.encode()
    pending, at = "", 0
    for kind, start, end in [*_leaves(source), ("end", len(source), len(source))]:
        gap, text = source[at:start], source[start:end].decode(errors="replace")
        if start < at or gap.strip(b" \t\n") or (kind in _JOINTS | _REDIRECTIONS and text != kind):
            raise Unclear
        if kind == "comment" and (not (gap or at == 0) or "\n" in text):
            raise Unclear
        if pending and (gap or kind not in _WORDS):
            touches = not gap and kind in _REDIRECTIONS and kind != "&>"
            if touches and re.fullmatch(r"\d\d+|\{.*\}", pending):  # a descriptor to some shells only
                raise Unclear
            if not (touches and re.fullmatch("[0-9]", pending)):
                yield _whole(pending)
            pending = ""
        if b"\n" in gap:
            yield "\n"
        if kind in _WORDS:
            pending += text
        elif kind not in ("comment", "end"):
            yield kind
        at = end


def _whole(source: str) -> Word:
    if source.startswith("#"):
        raise Unclear
    return word(source)


def _leaves(source: bytes) -> Iterator[tuple[str, int, int]]:
    from tree_sitter import Parser

    if len(re.findall(rb"[|&;<>({`]", source)) > MAX_OPERATORS:
        raise Unclear
    # A parser is not thread-safe, and a new one costs microseconds.
    stack = [Parser(_bash()).parse(source).root_node]
    if stack[0].has_error:
        raise Unclear
    while stack:
        node = stack.pop()
        if node.type in _GROUPS:
            stack.extend(reversed(node.children))
        elif node.type in _WORDS or node.type == "comment" or node.type in _JOINTS | _REDIRECTIONS:
            yield node.type, node.start_byte, node.end_byte
        else:
            raise Unclear


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())
