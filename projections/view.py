"""Defines `View`: a projection's tables, the events that it wants, and the function that applies them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from sqlite3 import Connection

from domain.event import Event


@dataclass(frozen=True)
class View:
    tables: str
    wants: tuple[type[Event], ...]
    apply: Callable[[Connection, Event], None]
    settle: tuple[str, ...] = ()  # statements that end each batch of events
    shows: Mapping[str, str] = field(default_factory=dict)  # the queries that `tapeline state` prints, by title
