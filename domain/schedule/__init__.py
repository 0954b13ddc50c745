"""Schedules of jobs and watches: reading them from text, and working out their due times."""

from domain.schedule.times import Schedule

__all__ = ["Schedule"]
