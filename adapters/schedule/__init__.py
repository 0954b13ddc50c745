"""Wakes the workers when a job or watch is due. The log decides what then runs."""

from adapters.schedule.alarm import keep_time

__all__ = ["keep_time"]
