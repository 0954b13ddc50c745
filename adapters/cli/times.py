"""Parses times and durations as people type them."""

import math
import re
import time
from datetime import datetime, timedelta

from adapters.app.core import zone
from domain.values import Refused

UNITS = {"seconds": 1, "secs": 1, "minutes": 60, "mins": 60, "hours": 3600, "hrs": 3600, "days": 86400, "weeks": 604800}


def duration(typed: str) -> float:
    """Parses a length of time such as `1h30m` into seconds. A number alone is seconds."""
    text, total = "".join(typed.lower().split()), 0.0
    if re.fullmatch(r"(\d{1,9}(\.\d+)?[a-z]+){1,4}|\d{1,9}(\.\d+)?", text):
        for number, unit in re.findall(r"([\d.]+)([a-z]*)", text):
            total += float(number) * next((size for name, size in UNITS.items() if name.startswith(unit)), math.nan)
        if not math.isnan(total):
            return total
    raise Refused(f"{typed!r} is not a clear length of time. Write 30s, 10m or 1h30m.")


def moment(typed: str, *, end_of_day: bool = False) -> float:
    """Parses a time such as `2h`, `yesterday` or `2026-12-01 14:30` into a timestamp, in local time by default.

    With `end_of_day`, a date alone means its last moment.
    """
    text = " ".join(typed.lower().split())
    if ago := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([a-z]+)(?: ago)?", text):
        for name, seconds in UNITS.items():
            if name.startswith(ago[2]):
                return max(0.0, time.time() - float(ago[1]) * seconds)
    today = zone.local(time.time()).date()
    days = {"today": today, "yesterday": today - timedelta(1)}
    text = re.sub(r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)", lambda m: f"{m[1]}-{m[2]:0>2}-{m[3]:0>2}", text)
    text = f"{today} {text}" if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", text) else str(days.get(text, text))
    try:
        found = datetime.fromisoformat(re.sub(r" (\d:)", r" 0\1", text).upper())
        return zone.timestamp(found + timedelta(1, microseconds=-1) if end_of_day and len(text) <= 10 else found)
    except (ValueError, OverflowError):
        raise Refused(
            f"{typed!r} is not a clear time. Write 90m, 2h, 3d, yesterday, or the year first: 2026-12-01 14:30."
        ) from None
