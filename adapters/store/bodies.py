"""Encodes and decodes a body, the erasable part of an event: a salt, then JSON with files in base64.

A body with large files starts with a line for the key `outline`. It has the same fields, with each large file's byte
range in place of its content. Reading the event needs only that line.
"""

import os
from base64 import b64decode
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import orjson

from domain.message import StoredBytes

SALT = 16
LARGE = 1 << 15
OUTLINE = b'{"outline":'
DATA = b'"data":"'  # in JSON this is always a key, since a text has its quotes escaped


class Large(NamedTuple):
    """A large body, which is read in pieces on demand, even after its event was decoded."""

    size: int
    read: Callable[[int, int], bytes]  # takes the start and the end


def packed(parts: dict[str, Any]) -> bytes:
    whole = orjson.dumps(parts)
    if outline := _outline(whole):
        return b"".join((os.urandom(SALT), OUTLINE, outline, b"\n,", memoryview(whole)[1:]))
    return os.urandom(SALT) + whole


def fields(body: bytes | Large) -> Any:
    if isinstance(body, bytes) and len(body) <= LARGE:
        return orjson.loads(body[SALT:])
    size, read = Large(len(body), lambda start, end: body[start:end]) if isinstance(body, bytes) else body
    head = read(SALT, LARGE)
    if head.startswith(OUTLINE):
        while b"\n" not in head and SALT + len(head) < size:
            head = read(SALT, 4 * len(head))
        line = head.partition(b"\n")[0]
        return _with_files(orjson.loads(line[len(OUTLINE) :]), read, SALT + len(line) + 1)
    if outline := _outline(whole := read(SALT, size)):  # as 0.1 stored files
        return _with_files(orjson.loads(outline), read, SALT)
    return orjson.loads(whole)


def _outline(whole: bytes) -> bytes | None:
    """Returns the JSON with each large file replaced by its byte range and size, or None if there is none."""
    pieces, kept, end = [], 0, 0
    while len(whole) > LARGE and (key := whole.find(DATA, end)) >= 0:
        start = key + len(DATA)
        end = whole.index(b'"', start)
        if end - start > LARGE and whole[key - 1] in b",{":
            size = (end - start) // 4 * 3 - whole[end - 2 : end].count(b"=")
            pieces += [whole[kept : start - 1], b"[%d,%d,%d]" % (start, end, size)]
            kept = end + 1
    return b"".join((*pieces, whole[kept:])) if pieces else None


def _with_files(value: Any, read: Callable[[int, int], bytes], offset: int) -> Any:
    match value:
        case {"data": [start, end, size]}:
            return value | {"data": StoredBytes(size, partial(_file, read, offset + start, offset + end))}
        case dict():
            return {key: _with_files(item, read, offset) for key, item in value.items()}
        case list():
            return [_with_files(item, read, offset) for item in value]
    return value


def _file(read: Callable[[int, int], bytes], start: int, end: int) -> bytes:
    return b64decode(read(start, end))
