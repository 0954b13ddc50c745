"""Converts events to database rows and back. docs/architecture.md describes the format."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from typing import Any, NamedTuple

import orjson

from adapters.app.system.masking import Secrets, mended
from adapters.store import bodies
from domain import registry
from domain.event import BODY, Event
from domain.maintenance import BodiesErased
from domain.values import Refused

FILLED_BY_LOG = {"stream", "version", "position", "erased"}
PLACES = {"folder", "path"}  # never masked: Tapeline works there, and a folder may be named like a password


def topics(kind: type[Event]) -> list[str]:
    return [f"{kind.TYPE}/{schema}" for schema in range(1, kind.SCHEMA + 1)]


@cache
def _type_of(topic: str) -> tuple[type[Event], int] | None:
    name, _, schema = topic.rpartition("/")
    kind = registry.named(name)
    return (kind, int(schema)) if kind and topic in topics(kind) else None


class Row(NamedTuple):
    stream: str
    version: int
    topic: str
    state: bytes
    body: bytes | None  # see `bodies`


@cache
def body_fields(kind: type[Event]) -> tuple[str, ...]:
    return tuple(name for name, field in kind.model_fields.items() if BODY in field.metadata)


def encode(event: Event, secrets: Secrets) -> Row:
    fields = _storable(event.model_dump(exclude=FILLED_BY_LOG, exclude_none=True), secrets)
    held = {name: fields.pop(name) for name in body_fields(type(event)) if name in fields}
    parts = {name: value for name, value in held.items() if value or _is_set(event, name)}
    body = bodies.packed(parts) if parts else None
    if body:
        fields["body"] = sha256(body).hexdigest()
    row = Row(event.stream, event.version, f"{event.TYPE}/{event.SCHEMA}", orjson.dumps(fields), body)
    decode(0, *row)  # rows are permanent, so check first that this one can be read back
    return row


def _is_set(event: Event, name: str) -> bool:
    return bool(getattr(event, name) != type(event).model_fields[name].default)


def decode(
    position: int, stream: str, version: int, topic: str, state: bytes, body: bytes | bodies.Large | None
) -> Event:
    if not (known := _type_of(topic)):
        raise Refused(f"Event {position} has the unknown type {topic!r}. Update Tapeline, or run `tapeline verify`.")
    kind, stored = known
    fields = orjson.loads(state)
    if body:
        fields.update(bodies.fields(body))
    elif "body" in fields:
        fields["erased"] = True
    for schema in range(stored, kind.SCHEMA):
        fields = kind.upcast(fields, schema)
    fields.update(position=position, stream=stream, version=version)
    return kind.model_validate(fields)


def unsalted(state: bytes) -> bytes:
    """Returns the stored fields without the last one, the body's digest, which differs with every salt."""
    return state.partition(b',"body":"')[0]


def erased_by(events: Sequence[Event]) -> list[int]:
    return [position for event in events if type(event) is BodiesErased for position in event.positions]


def _storable(value: Any, secrets: Secrets | None) -> Any:
    match value:
        case str():
            return secrets.mask(value) if secrets else mended(value)
        case bytes():
            return b64encode(value).decode()
        case {"is_text": True, "data": bytes(text), **rest}:
            return _storable(rest | {"data": _storable(text.decode(), secrets).encode()}, secrets)
        case dict():
            return {key: _storable(item, None if key in PLACES else secrets) for key, item in value.items()}
        case tuple() | list():
            return [_storable(item, secrets) for item in value]
    return value
