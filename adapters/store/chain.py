"""Computes and verifies the SHA-256 hash chain over the whole log."""

import sqlite3
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

import orjson

from adapters.app.ports.store import Head, Verification
from adapters.store.codec import Row

GENESIS = Head(0, bytes(32))
Stored = tuple[int, bytes, bytes, bytes | None, bytes | None]  # position, label, state, body and hash


class Linked(NamedTuple):
    position: int
    row: Row
    hash: bytes

    @property
    def stored(self) -> Stored:
        return self.position, _label(self.position, *self.row[:3]), self.row.state, self.row.body, self.hash


def _label(position: int, stream: str, version: int, topic: str) -> bytes:
    return f"{position}\0{stream}\0{version}\0{topic}\0".encode()


def link(previous: bytes, position: int, stream: str, version: int, topic: str, state: bytes) -> bytes:
    return sha256(previous + _label(position, stream, version, topic) + state).digest()


def erased_by(states: Iterable[bytes]) -> set[int]:
    """Returns the positions that these stored `bodies.erased` events list."""
    erased: set[int] = set()
    for state in states:
        with suppress(ValueError, KeyError, TypeError):  # verifying the chain reports a damaged one
            erased.update(orjson.loads(state)["positions"])
    return erased


def verify(
    rows: Iterable[Stored], start: Head, recorded: Head, erased: Container[int], progress: Callable[[int], None]
) -> Verification:
    """Checks the rows against the chain, and reports the first fault.

    A row's label is what `link` puts before its state. The caller's query builds it, which is faster than Python.
    """
    count, previous = start

    def broken(fault: str) -> Verification:
        return Verification(Head(count, previous), count + 1, fault)

    try:
        for position, label, state, body, stored in rows:
            if position != count + 1:
                return broken("the event is missing")
            if sha256(previous + label + state).digest() != stored:
                return broken("the event was changed or moved")
            # The digest is the last field of an event that has a body.
            if body is not None:
                if not state.endswith(b',"body":"%b"}' % sha256(body).hexdigest().encode()):
                    return broken("its content was changed")
            elif state[-75:-66] == b',"body":"' and position not in erased:
                return broken("its content is missing, and `tapeline forget` did not erase it")
            count, previous = position, stored
            if not count & 0x3FFF:
                progress(count)
    except (sqlite3.DatabaseError, TypeError) as error:
        return broken(f"the event cannot be read ({error})")
    return broken("the event is missing") if recorded.position > count else Verification(Head(count, previous))
