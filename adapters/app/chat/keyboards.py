"""Buttons for choosing one thing among several."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from domain.message import Button, Message, button, message
from domain.values import Refused

T = TypeVar("T")
PAGE = 8


def grid(buttons: Sequence[Button], across: int = 3) -> list[list[Button]]:
    return [list(buttons[start : start + across]) for start in range(0, len(buttons), across)]


def choices(command: str, options: Iterable[str], current: str | None, across: int = 3) -> list[list[Button]]:
    return grid([button(f"✓ {each}" if each == current else each, f"/{command} {each}") for each in options], across)


def on_page(items: Sequence[T], page: int) -> Sequence[T]:
    return items[(page - 1) * PAGE : page * PAGE]


def paged(title: str, buttons: Sequence[Button], page: int, turn_to: str) -> Message:
    """`turn_to` is the command that shows a page, less the page's number."""
    pages = max(1, -(-len(buttons) // PAGE))
    page = min(max(page, 1), pages)
    arrows = [
        button(label, f"{turn_to} {to}")
        for label, to in (("‹ Back", page - 1), ("Next ›", page + 1))
        if 1 <= to <= pages
    ]
    rows = [[each] for each in on_page(buttons, page)]
    return message(title if pages == 1 else f"{title} ({page} of {pages})", buttons=[*rows, arrows])


def one_of(typed: str, options: Iterable[str], what: str) -> str:
    known = {each.lower(): each for each in options}
    if typed.lower() not in known:
        raise Refused(f"There is no {what} {typed[:60]!r}. Choose one of: {', '.join(known.values())}.")
    return known[typed.lower()]
