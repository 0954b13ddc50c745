"""Splits a command's arguments by an allow-list of flags."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from domain.policy.context import Unclear


@dataclass
class Arguments:
    """A command's flags with their values, and its operands."""

    flags: list[tuple[str, str]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    late: list[str] = field(default_factory=list)  # all after the first operand, which BSD tools take for files

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.flags)

    def values(self, *names: str) -> tuple[str, ...]:
        return tuple(value for name, value in self.flags if name in names)


@cache
def _takes_value(allowed: str) -> dict[str, bool]:
    table = {}
    for entry in allowed.split():
        name = entry.removesuffix("=")
        for flag in [name] if name.startswith("--") else [f"-{letter}" for letter in name[1:]]:
            table[flag] = entry.endswith("=")
    return table


def split(words: Sequence[str], allowed: str) -> Arguments:
    """Parses the words, and raises Unclear for a flag that `allowed` does not list.

    In `allowed`, "-ab --long" are switches (a long one may carry =value), and "-n= --lines=" take a value.
    """
    table, found, rest = _takes_value(allowed), Arguments(), list(reversed(words))
    while rest:
        text = rest.pop()
        if text == "--":
            found.late = found.late if found.operands else rest[::-1][1:]
            found.operands += reversed(rest)
            break
        if not text.startswith("-") or text == "-":
            found.late = found.late if found.operands else rest[::-1]
            found.operands.append(text)
            continue
        while text:
            long = text.startswith("--")
            name, attached, value = text.partition("=") if long else (text[:2], text[2:], text[2:])
            if name not in table or (not long and value.startswith("-") and not table[name]):
                raise Unclear
            if table[name] and not attached:
                if not rest:
                    raise Unclear
                value = rest.pop()
            found.flags.append((name, value if long or table[name] else ""))
            text = f"-{value}" if value and not (long or table[name]) else ""
    return found
