"""Renders a Markdown table as aligned text for a monospace block."""

import re
from itertools import chain, repeat

from rich.cells import cell_len

from adapters.telegram.render.inline import inline_runs

DIVIDER_CELL = re.compile(r":?-+:?")
BAR_OR_ESCAPED_BAR = re.compile(r"`[^`]*`|\\\||\|")
MOST_GROWTH = 10  # one huge cell would pad every row, so past this factor a table goes unpadded


def is_divider(line: str) -> bool:
    """Whether the line is the row of dashes under a table's header."""
    return "|" in line and not line.strip("|:- \t") and all(map(DIVIDER_CELL.fullmatch, _cells(line)))


def table_text(header: str, divider: str, body: list[str]) -> str:
    """Returns the table with its columns aligned as the divider says."""
    rows = [[_plain(cell) for cell in _cells(line)] for line in (header, *body)]
    widths = [0] * max(map(len, rows))
    for row in rows:
        widths[: len(row)] = map(max, widths, map(cell_len, row))
    if sum(widths) * len(rows) > MOST_GROWTH * sum(map(len, (header, *body))) + 4096:
        widths = [0] * len(widths)
    sides = _cells(divider)
    lines = [" | ".join(map(_padded, row, widths, chain(sides, repeat("-")))).rstrip() for row in rows]
    lines.insert(1, "-+-".join("-" * width for width in widths))
    return "\n".join(lines)


def _cells(line: str) -> list[str]:
    line = line.strip().removeprefix("|")
    cells, start = [], 0
    for found in BAR_OR_ESCAPED_BAR.finditer(line):
        if found[0] == "|":
            cells.append(line[start : found.start()].strip())
            start = found.end()
    return [*cells, line[start:].strip()] if line[start:] or not cells else cells


def _plain(cell: str) -> str:
    return "".join(run.text for run in inline_runs(cell.replace("\\|", "|"), links=False))


def _padded(cell: str, width: int, side: str) -> str:
    gap = max(0, width - cell_len(cell))
    left = 0 if not side.endswith(":") else gap // 2 if side.startswith(":") else gap
    return " " * left + cell + " " * (gap - left)
