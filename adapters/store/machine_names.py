"""Checks which Tapeline installation a machine's name belongs to."""

from functools import reduce
from pathlib import Path

from adapters.app.ports.store import Log
from adapters.app.system.home import identity
from domain.event import stream_of
from domain.machine import MACHINES, Machines, NameTaken


def check_name(log: Log, home: Path, name: str, founder: str) -> None:
    """Refuses a name that another installation has. Two with one name would run and end each other's turns."""
    known = machines_in(log).known.get(name)
    if known.home != identity(home) if known else name == founder and not (home / "log.db").exists():
        heir = f" If this one replaces that, write {known.home} into {home / 'machine.id'}." if known else ""
        raise NameTaken(
            f"The name {name} belongs to another Tapeline installation. Set another `machine` under [store].{heir}"
        )


def machines_in(log: Log) -> Machines:
    return reduce(Machines.evolve, log.stream(stream_of(Machines, MACHINES)), Machines(MACHINES))
