"""The events' names and fields, described from their classes."""

import re
from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from domain import registry
from domain.event import BODY, Event

OPENING = """# Events

`tapeline follow` and `tapeline log --json` print each event as one line of JSON. `make docs` generates this page.

| Key | Holds |
|---|---|
| `position` | Its number in the log, from 1 |
| `type` | One of the types below |
| `at` | The time, in ISO 8601 and UTC |
| `actor` | Who caused it: `cli`, `policy`, `telegram:USER`, `engine:NAME` or `import` |
| `epoch` | With several machines, the fencing token of the leader that wrote it |
| `session` | The session's id, or null |
| `cause` | The position of the event that led to it, or null |
| `erased` | Whether `tapeline forget` has emptied the fields that are marked `*` |
| `data` | The fields below |

A field is a string unless a type follows it, and `[T]` is a list. A field marked `?` is left out when it has no value.
Events marked † also have `turn`, the turn's id, and `offset`, a position in the engine's output. Either may be absent.

Stored names never change, so some differ from the manual: a `chore` is slow work with no model, such as `/shell`; a
`routine` is a job or a watch; a `project` is a named folder; a `rewind` is an undo or a redo; a `transcript` is a
session file; `desk` is away mode; and `native` is the id that an engine gives a session.
"""
TURN_FIELDS = {"turn", "offset"}
WORDS: dict[object, str] = {str: "str", int: "int", float: "float", bool: "bool", bytes: "base64"}


def _kind(annotation: object, met: dict[str, type[BaseModel]]) -> str:
    origin, parts = get_origin(annotation), [each for each in get_args(annotation) if each not in (NoneType, ...)]
    if origin is Literal:
        return "|".join(f'"{each}"' for each in parts)
    if origin in (Union, UnionType):
        return "|".join(_kind(each, met) for each in parts)
    if origin is Annotated:
        return _kind(parts[0], met)
    if origin in (tuple, list, frozenset):
        return f"[{_kind(parts[0], met)}]"
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        met.setdefault(annotation.__name__, annotation)
        return annotation.__name__
    return WORDS.get(annotation, "object")


def _row(name: str, model: type[BaseModel], met: dict[str, type[BaseModel]]) -> str:
    hidden = {"is_text", *(Event.model_fields if issubclass(model, Event) else ())}  # `is_text` is never stored
    if model.model_fields.keys() >= TURN_FIELDS:
        name, hidden = f"{name}†", hidden | TURN_FIELDS
    fields = ", ".join(_field(key, field, met) for key, field in model.model_fields.items() if key not in hidden)
    note = re.sub(r"\s+", " ", model.__doc__ or "").strip()
    return " ".join(filter(None, ("-", name, fields and f"`{fields}`", note)))


def _field(key: str, field: FieldInfo, met: dict[str, type[BaseModel]]) -> str:
    optional = "?" if NoneType in get_args(field.annotation) else ""
    erasable = "*" if BODY in field.metadata else ""
    kind = _kind(bytes if field.alias == "data" else field.annotation, met)
    return f"{field.alias or key}{optional}{erasable}" + ("" if kind == "str" else f": {kind}")


def lines() -> Iterator[str]:
    met: dict[str, type[BaseModel]] = {}
    yield from (OPENING, "## Types\n")
    yield from (_row(f"**{name}**", registry.every()[name], met) for name in sorted(registry.every()))
    yield "\n## Objects\n"
    told: set[str] = set()
    while name := min(met.keys() - told, default=""):
        told.add(name)
        yield _row(f"**{name}**", met[name], met)


def text():
    return "\n".join([*lines(), ""])
