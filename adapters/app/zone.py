"""The zone that all times are read and shown in."""

import os
import time
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import cache, reduce
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from adapters.app.ports import Log
from domain.clock import CLOCK, Clock
from domain.event import stream_of

MACHINES = os.environ.get("TZ")


@cache
def named(name: str) -> tzinfo:
    """The machine's, for no name."""
    if name or MACHINES:
        with suppress(ZoneInfoNotFoundError, ValueError):
            return ZoneInfo(name or str(MACHINES).lstrip(":"))
    with suppress(OSError, ValueError), open("/etc/localtime", "rb") as file:
        return ZoneInfo.from_file(file, key=os.path.realpath(file.name).rpartition("zoneinfo/")[2])
    return UTC


def own_name() -> str:
    """Of the machine's zone, unless that is a file with no name."""
    return "" if (name := str(named(""))).startswith("/") else name


def current(log: Log) -> tzinfo:
    return named(adopt(log))


def adopt(log: Log) -> str:
    """Makes the person's zone this process's local one, so that whatever shows a time follows it."""
    clock = reduce(Clock.evolve, log.stream(stream_of(Clock, CLOCK)), Clock(CLOCK))
    if (wanted := clock.zone or MACHINES) != os.environ.get("TZ"):
        os.environ.update(TZ=wanted) if wanted else os.environ.pop("TZ")
        time.tzset()
    return clock.zone


def shown(at: float) -> str:
    return datetime.fromtimestamp(at).astimezone().strftime("%a %d %b %Y %H:%M %Z")
