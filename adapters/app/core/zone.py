"""Converts times to and from the person's time zone."""

import os
from contextlib import suppress
from datetime import UTC, date, datetime, time, tzinfo
from functools import cache, reduce
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from adapters.app.ports.store import Log
from domain.clock import CLOCK, Clock
from domain.event import stream_of

SYSTEM_TZ = os.environ.get("TZ")
_adopted = ""  # kept out of the environment, which engines and commands inherit


@cache
def named(name: str) -> tzinfo:
    """Returns the time zone with that name, or the machine's if the name is empty."""
    if name or SYSTEM_TZ:
        with suppress(ZoneInfoNotFoundError, ValueError):
            return ZoneInfo(name or str(SYSTEM_TZ).lstrip(":"))
    with suppress(OSError, ValueError), open("/etc/localtime", "rb") as file:
        return ZoneInfo.from_file(file, key=os.path.realpath(file.name).rpartition("zoneinfo/")[2])
    return UTC


def own_name() -> str:
    """Returns the name of the machine's time zone, or "" if it has none."""
    return "" if (name := str(named(""))).startswith("/") else name


def current(log: Log) -> tzinfo:
    return named(adopt(log))


def adopt(log: Log) -> str:
    """Reads the person's zone from the log, so that whatever shows a time in this process follows it."""
    global _adopted
    _adopted = reduce(Clock.evolve, log.stream(stream_of(Clock, CLOCK)), Clock(CLOCK)).zone
    return _adopted


def local(at: float) -> datetime:
    return datetime.fromtimestamp(at, named(_adopted))


def timestamp(moment: datetime) -> float:
    """Converts a datetime to Unix time. One without a zone is taken to be in the person's."""
    return moment.replace(tzinfo=moment.tzinfo or named(_adopted)).timestamp()


def day_of(at: float) -> str:
    return local(at).date().isoformat()


def start_of(day: str) -> float:
    return timestamp(datetime.combine(date.fromisoformat(day), time()))


def end_of(day: str) -> float:
    return timestamp(datetime.combine(date.fromisoformat(day), time(23, 59, 59)))


def shown(at: float) -> str:
    return local(at).strftime("%a %d %b %Y %H:%M %Z")
