"""Parses Markdown's blocks, line by line.

A chat has no layout but lines, so each line keeps its place, indentation and number, and only its marks are
exchanged. There is no tree, and so no depth or shape at which text could be dropped.
"""

import re
from collections.abc import Iterator

from adapters.telegram.render.inline import inline_runs
from adapters.telegram.render.runs import BOLD, QUOTE, Mark, Run
from adapters.telegram.render.table import is_divider, table_text

NEWLINE = Run("\n")
ITEM = re.compile(r"(?P<indent>[ \t]*+)(?P<marker>[-*+]|\d{1,9}[.)])[ \t](?:\[(?P<box>[ xX])\][ \t])?")
FENCE = re.compile(r"(?P<indent>[ \t]*+)(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?P<info>.*)")
HEADING = re.compile(r" {0,3}#{1,6}[ \t]++(?=\S)")
QUOTED = re.compile(r"[ \t]*+>(?: |$|(?=[^\W\d]|\*))")
RULE = re.compile(r" {0,3}([-*_])(?: *+\1){2,}+ *+$")
LANGUAGE = re.compile(r"[\w+#.-]{1,32}", re.ASCII)
BOXES = {" ": "☐ ", "x": "☑ ", "X": "☑ ", None: ""}


def code_block(text: str, language: str = "") -> Run:
    """Makes a run of preformatted text. A malformed language name is left out."""
    return Run(text, (Mark("pre", language=language if LANGUAGE.fullmatch(language) else ""),))


def markdown_runs(text: str) -> list[Run]:
    """Parses Markdown into styled runs."""
    return _Reader(text.replace("\r\n", "\n").split("\n")).runs()


class _Reader:
    def __init__(self, lines: list[str], *, in_quote: bool = False) -> None:
        self.lines = lines
        self.at = 0
        self.in_quote = in_quote  # Telegram cannot nest quotes, so inner ones keep their ">"
        self.in_list = False

    def runs(self) -> list[Run]:
        runs: list[Run] = []
        while self.at < len(self.lines):
            runs += self._block()
            runs.append(NEWLINE)
        return runs[:-1]

    def _take(self) -> str:
        self.at += 1
        return self.lines[self.at - 1]

    def _peek(self, ahead: int = 0) -> str:
        return self.lines[self.at + ahead] if 0 <= self.at + ahead < len(self.lines) else ""

    def _at_table(self) -> bool:
        return "|" in self._peek() and is_divider(self._peek(1))

    def _at_new_block(self) -> bool:
        line = self._peek()
        return not line.strip() or any(mark.match(line) for mark in (ITEM, FENCE, HEADING, QUOTED, RULE))

    def _block(self) -> list[Run]:
        line = self._peek()
        if not line.strip():
            self._take()
            return []
        item = ITEM.match(line)
        self.in_list = bool(item) or (self.in_list and line[0] in " \t")
        if fence := FENCE.match(line):
            return list(self._fenced(fence))
        if _is_indented(line) and not self.in_list and not self._peek(-1).strip():
            return self._indented()
        if QUOTED.match(line) and not self.in_quote:
            return self._quote()
        if RULE.match(line):
            self._take()
            return [Run("———")]
        if heading := HEADING.match(line):
            return inline_runs(self._take()[heading.end() :], (BOLD,))
        if item:
            fence = FENCE.match(line, item.end())
            return [Run(_bullet(item)), *([NEWLINE, *self._fenced(fence)] if fence else self._paragraph(item.end()))]
        return self._table() if self._at_table() else self._paragraph(0)

    def _paragraph(self, start: int) -> list[Run]:
        lines = [self._take()[start:]]
        while not self._at_new_block() and not self._at_table():
            lines.append(self._take())
        return inline_runs("\n".join(lines))

    def _fenced(self, opening: re.Match[str]) -> Iterator[Run]:
        self._take()
        fence, info, indent = opening["fence"], opening["info"].strip(), opening.start("fence")
        lines = []
        while self.at < len(self.lines):
            line = self._take()
            spaces, bare = len(line) - len(line.lstrip(" \t")), line.strip()
            if bare.startswith(fence) and not bare.strip(fence[0]) and spaces < indent + 4:
                break
            lines.append(line[min(spaces, indent) :])
        code = "\n".join(lines)
        if info and not (code.strip() and LANGUAGE.fullmatch(info)):
            yield Run(f"{info}\n")
        yield code_block(code, info.partition(" ")[0])

    def _indented(self) -> list[Run]:
        lines = []
        while _is_indented(self._peek()) or (not self._peek() and _is_indented(self._peek(1))):
            line = self._take()
            lines.append(line[1:] if line.startswith("\t") else line[4:])
        return [code_block("\n".join(lines))]

    def _quote(self) -> list[Run]:
        lines = []
        while mark := QUOTED.match(self._peek()):
            lines.append(self._take()[mark.end() :])
        return [Run(run.text, (QUOTE, *run.marks)) for run in _Reader(lines, in_quote=True).runs()]

    def _table(self) -> list[Run]:
        header, divider, rows = self._take(), self._take(), []
        while "|" in self._peek() and not self._at_new_block():
            rows.append(self._take())
        return [code_block(table_text(header, divider, rows))]


def _is_indented(line: str) -> bool:
    return line.startswith(("    ", "\t"))


def _bullet(item: re.Match[str]) -> str:
    """Returns a list item's marker. A "+" stays, like a number: it may be a line of a diff."""
    indent, marker, box = item["indent"], item["marker"], BOXES[item["box"]]
    if marker in "-*":
        return indent + (box or ("◦ " if indent else "• "))
    return f"{indent}{marker} {box}"
