"""Looks up the machine that a folder is on, and whether it is up."""

from collections.abc import Iterable

from adapters.app.core.app import App
from adapters.app.system.home import service_runs
from domain.machine import LEAD, MACHINES, Lead, Machine, Machines
from domain.place import parts, placed
from domain.values import Refused


def of(app: App, place: str) -> Machine:
    machines = app.load(Machines, MACHINES)
    name = parts(place)[0] or machines.founder or (app.cluster.founder if app.cluster else "")
    return machines.known.get(name) or Machine(name=name)


def asleep(app: App, place: str) -> bool:
    return not app.is_local(place) and not (app.cluster and of(app, place).name in app.load(Machines, MACHINES).up)


def served(app: App, place: str) -> bool:
    return service_runs(app.home) if app.is_local(place) else not asleep(app, place)


def ours(app: App, work: Iterable[tuple[str, str]]) -> list[str]:
    """Takes pairs of key and place, and returns the keys whose place is on this machine."""
    return [key for key, place in work if app.is_local(place)]


def split(app: App, typed: str) -> tuple[str, str]:
    """Splits a typed `MACHINE:PATH`, or a local path, into that machine's root as a place, and the path."""
    machines = app.load(Machines, MACHINES)
    name, colon, path = typed.strip().strip("'\"`“”").partition(":")
    if colon and (known := machines.known.get(name.strip().lower())):
        return placed("" if known.founder else known.name, "/"), path.strip()
    if colon and "/" not in name and path.lstrip()[:1] in ("/", "~"):
        there = f"There are: {', '.join(machines.known)}." if machines.known else "Tapeline runs on this machine only."
        raise Refused(f"No machine is named {name[:63]!r}. {there} `tapeline worker --name NAME` adds one.")
    return app.place("/"), typed


def listed(app: App) -> list[str]:
    machines, taken = app.load(Machines, MACHINES), app.load(Lead, LEAD).taken

    def line(name: str) -> str:
        leads = ", runs the bot and the scheduled jobs" if taken and taken.name == name else ""
        return f"🖥 {name}: up{leads}" if name in machines.up else f"💤 {name}: down"

    return [line(name) for name in machines.known] if app.cluster else []


def unreachable(app: App, place: str) -> str:
    return f"That needs {of(app, place).name}, which is asleep or offline. Nothing was done: try again when it is back."
