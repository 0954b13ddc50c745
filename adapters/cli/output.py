"""Prints what commands show: paged and coloured on a terminal, and plain in a pipe."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

import orjson

from adapters.cli.escaping import printable

STYLES = {"plain": 0, "bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


def paint(text: object, style: str = "plain") -> str:
    """Escapes the text, and colours it on a terminal. Text from the log must go through this to be printed."""
    shown = printable(str(text))
    if style == "plain" or not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        return shown
    return "\n".join(f"\x1b[{STYLES[style]}m{line}\x1b[0m" for line in shown.split("\n"))


def as_json(fields: Mapping[str, object]) -> str:
    """Returns one line of JSON, with the characters that a terminal would obey escaped too."""
    line = orjson.dumps(fields).decode()
    if line.isprintable():
        return line
    return "".join(each if each.isprintable() or each > "\uffff" else f"\\u{ord(each):04x}" for each in line)


def show(lines: Iterable[str]) -> None:
    """Prints the lines, through a pager on a terminal."""
    import shutil
    import subprocess

    pager = os.environ.get("PAGER", "less" if shutil.which("less") else "") if sys.stdout.isatty() else ""
    if not pager:
        sys.stdout.writelines(line + "\n" for line in lines)
        return
    environment = {"LESS": "FRX", **os.environ}
    with (
        suppress(BrokenPipeError),
        subprocess.Popen(pager, shell=True, stdin=subprocess.PIPE, text=True, env=environment) as process,
    ):
        assert process.stdin
        process.stdin.writelines(line + "\n" for line in lines)


def table(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Yields the rows as aligned lines. The first row is the heading."""
    cells = [[printable("" if cell is None else str(cell)).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        yield paint("  ".join(map(str.ljust, row, widths)).rstrip(), "plain" if number else "bold")


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Shows a progress bar on a terminal, and yields the function that sets how much is done."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.update(task, completed=done)
