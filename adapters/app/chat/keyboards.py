"""Builds rows of buttons for choosing among options, and checks a choice that was typed."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import TypeVar

from domain.message import Button, Message, button, message
from domain.values import Refused

T = TypeVar("T")
PAGE = 8


def ticked(label: str, is_current: bool) -> str:
    """Puts a tick before the label of the current choice."""
    return f"✓ {label}" if is_current else label


def grid(buttons: Sequence[Button], across: int = 3) -> list[list[Button]]:
    """Arranges the buttons in rows of `across`."""
    return [list(buttons[start : start + across]) for start in range(0, len(buttons), across)]


def choices(command: str, options: Iterable[str], current: str | None, across: int = 3) -> list[list[Button]]:
    """Makes a button that runs `/command option` for each option, with a tick on the current one."""
    return grid([button(ticked(each, each == current), f"/{command} {each}") for each in options], across)


def on_page(items: Sequence[T], page: int) -> Sequence[T]:
    """Returns the items of that page. The first page is 1."""
    return items[(page - 1) * PAGE : page * PAGE]


def paged(title: str, buttons: Sequence[Button], page: int, turn_to: str) -> Message:
    """Makes a message with one page of the buttons. `turn_to`, followed by a number, is the command for a page."""
    pages = max(1, ceil(len(buttons) / PAGE))
    page = min(max(page, 1), pages)
    arrows = [
        button(label, f"{turn_to} {to}")
        for label, to in (("‹ Back", page - 1), ("Next ›", page + 1))
        if 1 <= to <= pages
    ]
    rows = [[each] for each in on_page(buttons, page)]
    return message(title if pages == 1 else f"{title} ({page} of {pages})", buttons=[*rows, arrows])


def one_of(typed: str, options: Iterable[str], what: str) -> str:
    """Returns the option that was typed, in any letter case, or refuses with the list of options."""
    known = {each.lower(): each for each in options}
    if typed.lower() not in known:
        raise Refused(f"There is no {what} {typed[:60]!r}. Choose one of: {', '.join(known.values())}.")
    return known[typed.lower()]
