"""A schedule and its due times, which are seconds since the epoch."""

from collections.abc import Iterator
from datetime import datetime, tzinfo
from heapq import merge
from itertools import count, groupby

from domain.values import Value


class Schedule(Value):
    """When a job or watch is due: by cron lines, at an interval, or once."""

    words: str  # the short form, for lists
    plain: str = ""  # the long form, for the confirmation
    cron: str = ""  # one or more lines, read in the person's zone
    start: float = 0  # the one time, or where the intervals are counted from
    every: float = 0

    @property
    def once(self) -> bool:
        return not (self.cron or self.every)

    def times(self, after: float, zone: tzinfo) -> Iterator[float]:
        """The due times after that moment, in order."""
        if self.every:
            passed = int((after - self.start) // self.every)  # below zero if the clock was ahead at the start
            yield from (due for step in count(passed + 1) if (due := self.start + step * self.every) > after)
        elif self.cron:
            from cronsim import CronSim

            # Started inside the hour that autumn repeats, cronsim may give a time that has passed.
            lines = (CronSim(line, datetime.fromtimestamp(after, zone)) for line in self.cron.splitlines())
            merged = merge(*(map(datetime.timestamp, moments) for moments in lines))
            yield from (due for due, _ in groupby(merged) if due > after)
        elif self.start > after:
            yield self.start

    def next(self, after: float, zone: tzinfo) -> float | None:
        """The first due time after that moment, or None if there is none."""
        return next(self.times(after, zone), None)
