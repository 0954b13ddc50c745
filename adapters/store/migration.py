"""Moves the log from its SQLite file into an empty PostgreSQL database."""

from collections.abc import Callable
from contextlib import closing

from adapters.app.ports.store import Head
from adapters.app.queries import formatting
from adapters.store.machine_names import machines_in
from adapters.store.opening import database
from adapters.store.sqlite import SQLiteLog
from domain.values import Refused


def move(source: SQLiteLog, url: str, machine: str, progress: Callable[[int], None]) -> Head:
    if (found := source.verify(lambda position: None)).bad_position:
        raise Refused(f"{formatting.verified(found)} Nothing was moved.")
    machines = machines_in(source)  # a backup of a shared log has some
    with closing(database(url)) as target:
        target.open()
        target.fill(source.pages(), found.head, machines.founder if machines.known else machine, progress)
    if source.head() != found.head:
        raise Refused("The log grew while it was moved. Empty the database, end all of Tapeline here, and try again.")
    return found.head
