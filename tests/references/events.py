"""The events' names and fields, described from their classes."""

import re
from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from domain import registry
from domain.event import BODY, Event

OPENING = """# Events

`tapeline follow` and `tapeline log --json` give each event as one line of JSON. This page is made from the code by
`make docs`.

| Key | Holds |
|---|---|
| `position` | Its place in the log, from 1. |
| `type` | One of the names below. |
| `at` | The time, in ISO 8601 and UTC. |
| `actor` | Who caused it: `cli`, `policy`, `telegram:USER`, `engine:NAME`, or `import` for an engine's record. |
| `epoch` | Only among several machines, on what the one that leads has written: the number of its lead. |
| `session` | The session's id, or null. |
| `cause` | The position of the event that led to it, or null. |
| `erased` | Whether `tapeline forget` has emptied its fields that are marked *. |
| `data` | The fields below. One that is marked ? is left out when it has no value. |
"""
WORDS: dict[object, str] = {str: "text", int: "integer", float: "number", bool: "boolean", bytes: "base64"}


def _kind(annotation: object, met: dict[str, type[BaseModel]]) -> str:
    origin, parts = get_origin(annotation), [each for each in get_args(annotation) if each not in (NoneType, ...)]
    if origin is Literal:
        return " or ".join(f"`{each}`" for each in parts)
    if origin in (Union, UnionType):
        return " or ".join(_kind(each, met) for each in parts)
    if origin is Annotated:
        return _kind(parts[0], met)
    if origin in (tuple, list, frozenset):
        return f"list of {_kind(parts[0], met)}"
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        met.setdefault(annotation.__name__, annotation)
        return annotation.__name__
    return WORDS.get(annotation, "object")


def _row(name: str, model: type[BaseModel], met: dict[str, type[BaseModel]]) -> str:
    fields = [
        f"`{field.alias or key}`{'?' * (NoneType in get_args(field.annotation))}{'*' * (BODY in field.metadata)} "
        f"({_kind(bytes if field.alias == 'data' else field.annotation, met)})"
        for key, field in model.model_fields.items()
        if not (issubclass(model, Event) and key in Event.model_fields) and key != "is_text"  # which is never stored
    ]
    note = re.sub(r"\s+", " ", model.__doc__ or "").strip()
    return f"| {name} | {', '.join(fields).replace('*', chr(92) + '*')} | {note} |"


def lines() -> Iterator[str]:
    met: dict[str, type[BaseModel]] = {}
    yield from (OPENING, "## Types\n", "| Type | Fields | Note |", "|---|---|---|")
    yield from (_row(f"`{name}`", registry.every()[name], met) for name in sorted(registry.every()))
    yield from ("\n## Objects\n", "| Object | Fields | Note |", "|---|---|---|")
    told: set[str] = set()
    while name := min(met.keys() - told, default=""):
        told.add(name)
        yield _row(name, met[name], met)


def text():
    return "\n".join([*lines(), ""])
