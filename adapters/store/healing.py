"""Provides a connection to the views that rebuilds them when a query meets a damaged page."""

import sqlite3
from collections.abc import Callable, Iterator
from typing import Any, cast


def is_damage(error: sqlite3.DatabaseError) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Rows:
    """All the rows of a query, read at once so that damage shows before the caller has any."""

    def __init__(self, cursor: sqlite3.Cursor) -> None:
        self.description, self._rows = cursor.description, iter(cursor.fetchall())

    def __iter__(self) -> Iterator[Any]:
        return self._rows

    def fetchone(self) -> Any:
        return next(self._rows, None)

    def fetchall(self) -> list[Any]:
        return list(self._rows)


class HealingConnection(sqlite3.Connection):
    remade: Callable[[sqlite3.Connection], sqlite3.Connection] | None = None  # replaces a damaged connection

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        if self.in_transaction or not self.remade:  # a transaction must be retried as a whole
            return super().execute(sql, parameters)
        try:
            return cast(sqlite3.Cursor, Rows(super().execute(sql, parameters)))
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            return sqlite3.Connection.execute(self.remade(self), sql, parameters)
