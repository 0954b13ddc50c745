"""Sums tokens and cost by quarter of an hour, folder, engine and model.

Days begin on such a quarter in every time zone, so the table needs no zone. Queries get days from the SQL function
`day_of`.
"""

from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from domain.engine import UsageReported
from domain.event import Event
from domain.transcript import IMPORTER
from projections.sessions import IN_CHAT
from projections.view import View

DIMENSIONS = ("day", "folder", "engine", "model")
QUARTER = 900  # seconds
TABLES = """
CREATE TABLE usage (
    quarter INTEGER, folder TEXT, engine TEXT, model TEXT, chat TEXT, imported INTEGER,
    input INTEGER, cached INTEGER, output INTEGER, cost REAL, unpriced INTEGER,
    PRIMARY KEY (quarter, folder, engine, model, chat, imported)
) WITHOUT ROWID;
"""
ADD = """
INSERT INTO usage SELECT ?, folder, engine, ?, coalesce(chat, ''), ?, ?, ?, ?, ?, ? FROM sessions WHERE id = ?
ON CONFLICT DO UPDATE SET input = input + excluded.input, cached = cached + excluded.cached,
    output = output + excluded.output, cost = coalesce(cost + excluded.cost, cost, excluded.cost),
    unpriced = unpriced + excluded.unpriced
"""
SUMS = "sum(input), sum(cached), sum(output), round(sum(cost), 6), sum(unpriced)"


class Used(NamedTuple):
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    unpriced_tokens: int = 0  # those that `cost` leaves out, because the engine gave none

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.cached_tokens + self.output_tokens

    def plus(self, other: "Used") -> "Used":
        cost = None if self.cost is None and other.cost is None else (self.cost or 0) + (other.cost or 0)
        return Used(self[0] + other[0], self[1] + other[1], self[2] + other[2], cost, self[4] + other[4])


def used_in(event: UsageReported) -> Used:
    a, b, c = event.input_tokens, event.cached_tokens, event.output_tokens
    return Used(a, b, c, event.cost, a + b + c if event.cost is None else 0)


def apply(db: Connection, event: Event) -> None:
    assert isinstance(event, UsageReported)
    db.execute(
        ADD, (int(event.at // QUARTER * QUARTER), event.model, event.actor == IMPORTER, *used_in(event), event.session)
    )


SHOWN = """
SELECT day_of(quarter) AS day, folder, engine, model,
    sum(input + cached + output) AS tokens, round(sum(cost), 6) AS cost
FROM usage GROUP BY 1, 2, 3, 4
"""
VIEW = View(TABLES, (UsageReported,), apply, shows={"usage": SHOWN})


def totals(db: Connection, by: Sequence[str], since: float = 0, chat: str | None = None) -> dict[tuple[str, ...], Used]:
    keys = ", ".join("day_of(quarter)" if each == "day" else DIMENSIONS[DIMENSIONS.index(each)] for each in by)
    query = f"SELECT {keys}, {SUMS} FROM usage WHERE quarter >= :since AND {IN_CHAT} GROUP BY {keys} ORDER BY {keys}"
    return {row[: len(by)]: Used(*row[len(by) :]) for row in db.execute(query, {"since": since, "chat": chat})}


def through_tapeline(db: Connection, since: float, until: float) -> Used:
    query = f"SELECT {SUMS} FROM usage WHERE quarter BETWEEN ? AND ? AND NOT imported"
    row = db.execute(query, (since, until)).fetchone()
    return Used() if row[0] is None else Used(*row)
