"""Combines the parts that were typed into a schedule. A part that does not fit is refused, never dropped."""

import re
from datetime import date, datetime, time, timedelta, tzinfo

from domain.schedule.parts import DAY, DAY_SET, DAYS, MONTHS, SPAN, TIME, TO
from domain.schedule.times import Schedule
from domain.values import Refused

Said = dict[str, str]  # the text of each part, by the name of its group in `parts.PATTERNS`
UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
UNIT_NAMES = {"w": "week", "d": "day", "h": "hour", "m": "minute", "s": "second"}
LONGEST_INTERVAL = 366 * UNITS["d"]
DAY_NAMES = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
WEEK, WEEKDAYS, WEEKEND = list(range(7)), [1, 2, 3, 4, 5], [0, 6]
HOURS_OF = {"morning": range(12), "afternoon": range(12, 19), "evening": range(16, 24)}
HOURS_OF |= {"night": range(18, 30)}  # past midnight


class Misfit(Refused):
    """The parts contradict one another, or are more than a schedule can say."""

    def __init__(self) -> None:
        super().__init__(
            "Those parts do not make one schedule. Which is meant? Write it like: every weekday at 7am, "
            "every 2h between 9 and 17, tomorrow at 9pm, or as a cron line such as 0 9 * * 1-5."
        )


class OnceOrWeekly(Refused):
    """Raised for a bare day such as "friday at 5pm", which may mean once or every week."""


def span(typed: str) -> float:
    """The seconds in a length of time such as `90m` or `2 hours`. A bare number is minutes."""
    text = typed.strip().lower().replace(",", ".")
    if not re.fullmatch(SPAN, text := f"{text}m" if re.fullmatch(r"[\d.]+", text) else text):
        raise Refused(f"{typed[:40]!r} is not a length of time. Write it like 30m, 2h or 1d.")
    text = "90m" if text.endswith("half") else text
    text = "30m" if text.startswith("half") else re.sub(r"\b(an?|and)\b", "", text)
    seconds = sum(float(number or 1) * UNITS[unit] for number, unit in re.findall(r"([\d.]*)\s*([a-z])[a-z]*", text))
    if not 60 <= seconds <= LONGEST_INTERVAL:
        raise Refused("A length of time must be between one minute and a year.")
    return seconds


def interval(typed: str, now: float) -> Schedule:
    """A schedule that repeats after the typed length of time, counted from now."""
    seconds = span(typed)
    unit = next((unit for unit in "dhm" if not seconds % UNITS[unit]), "s")
    count = seconds / UNITS[unit]
    plain = f"every {UNIT_NAMES[unit]}" if count == 1 else f"every {count:g} {UNIT_NAMES[unit]}s"
    return Schedule(words=f"every {count:g}{unit}", plain=plain, start=now, every=seconds)


def combined(said: Said, now: float, zone: tzinfo) -> Schedule:
    """The schedule that the parts describe. Raises Refused with a question if they are incomplete or conflict."""
    repeat = said.get("repeat", "").replace("daily", "day").removesuffix("ly")
    if "delay" in said:
        _only(said, "delay", repeat=repeat == "once")
        return _once(now + span(said["delay"]), zone)
    if "interval" in said and ("times" in said or "days" in said):
        named = {UNITS["d"]: "day", UNITS["w"]: "week"}.get(int(span(said["interval"])))
        if named and not repeat:
            said, repeat = {name: value for name, value in said.items() if name != "interval"}, named
    if "interval" in said:
        _only(said, "interval", "days", "but", "each", "opens", "closes", repeat=repeat == "day")
        return _stepped(said, now)
    if said.keys() == {"repeat"} and repeat == "week":
        return interval("1w", now)
    if repeat == "month" or ("monthday" in said and repeat != "once"):
        _only(said, "monthday", "times", "daytime", repeat=repeat == "month")
        return _monthly(said, repeat)
    if repeat == "once" or "date" in said or "coming" in said or not (repeat or said.keys() & {"each", "days", "but"}):
        _only(said, "date", "days", "coming", "times", "daytime", repeat=repeat == "once")
        return _once(_moment(said, now, zone), zone)
    _only(said, "repeat", "days", "but", "each", "times", "daytime")
    if repeat == "week" and "days" not in said:
        raise Refused("On which days? Write it like: weekly mon,fri 14:30.")
    days, clocks = _week(said), _clocks(said)
    if not repeat and "each" not in said and re.fullmatch(rf"{DAY}(?<!days)", day := said.get("days", "")):
        raise OnceOrWeekly(f"Once, or every week? Write “this {day}” or “every {day}”.")
    words = "daily" if days == WEEK else f"weekly {','.join(DAYS[day] for day in days)}"
    return _at(clocks, f"* * {_cron_days(days)}", words, f"every {_days_named(days)}")


def _only(said: Said, *names: str, repeat: bool = False) -> None:
    """Raises Misfit if any part other than the named ones was given."""
    if said.keys() - {*names, *(["repeat"] if repeat else [])}:
        raise Misfit


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def _days_named(days: list[int]) -> str:
    return "day" if days == WEEK else "weekday" if days == WEEKDAYS else _listed([DAY_NAMES[day] for day in days])


def _cron_days(days: list[int]) -> str:
    return "*" if days == WEEK else ",".join(map(str, days))


def _cron(clocks: list[time], days: str) -> str:
    """A line for each set of hours that some minutes share."""
    minutes: dict[str, list[str]] = {}
    for minute in sorted({each.minute for each in clocks}):
        hours = ",".join(str(each.hour) for each in clocks if each.minute == minute)
        minutes.setdefault(hours, []).append(str(minute))
    return "\n".join(f"{','.join(each)} {hours} {days}" for hours, each in minutes.items())


def _at(clocks: list[time], days: str, words: str, plain: str) -> Schedule:
    shown = [f"{each:%H:%M}" for each in clocks]
    return Schedule(words=f"{words} {', '.join(shown)}", plain=f"{plain} at {_listed(shown)}", cron=_cron(clocks, days))


def _monthly(said: Said, repeat: str) -> Schedule:
    if "monthday" not in said:
        raise Refused("On which day of the month? Write it like: monthly 1 9am, or monthly last 18:00.")
    if not repeat:
        raise Refused("Once, or every month? Write it like: monthly 15 9am, or once March 15 9am.")
    day = re.sub(r"(?<=\d)\D+", "", said["monthday"].replace("first", "1"))
    plain = "on the last day of every month" if day == "last" else f"on day {day} of every month"
    if day in ("29", "30", "31"):
        plain += " that has one"
    return _at(_clocks(said), f"{day.replace('last', 'L')} * *", f"monthly {day}", plain)


def _stepped(said: Said, now: float) -> Schedule:
    """An interval's schedule. If it is limited to some days or hours, it runs at fixed times of day."""
    free, days = interval(said["interval"], now), _week(said)
    if days == WEEK and "opens" not in said:
        return free
    step, part = divmod(int(free.every), 60)
    opens, closes = _window(said) if "opens" in said else (0, 1439)
    if part or step > 720 or ("opens" not in said and 1440 % step) or (closes < opens and days != WEEK):
        raise Misfit
    if closes < opens:  # it ends on the next day
        closes += 1440
    minutes = range(opens, closes + 1, step)
    clocks = sorted({time(*divmod(each % 1440, 60)) for each in minutes})
    first, last = (f"{time(*divmod(each % 1440, 60)):%H:%M}" for each in (minutes[0], minutes[-1]))
    hours = f" from {first} to {last}" if "opens" in said else ""
    on_days = "" if days == WEEK else f" on {','.join(DAYS[day] for day in days)}"
    return Schedule(
        words=free.words + hours + on_days,
        plain=f"{free.plain}{hours}, every {_days_named(days)}",
        cron=_cron(clocks, f"* * {_cron_days(days)}"),
    )


def _window(said: Said) -> tuple[int, int]:
    """The start and end of an interval's hours, in minutes since midnight."""
    opens, closes = (60 * each.hour + each.minute for each in (_clock(said["opens"]), _clock(said["closes"])))
    if _is_bare(said["opens"]) and "p" in said["closes"] and opens + 720 < closes:  # 1 to 5pm
        opens += 720
    if closes <= opens <= 720 and closes and _is_bare(said["closes"]):
        raise Refused(f"Until {said['closes']} in the morning or in the evening? Write it like 17:00 or 5pm.")
    if opens == closes:
        raise Misfit
    return opens, closes


def _is_bare(typed: str) -> bool:
    """Whether the time has no am or pm, and could be in either half of the day."""
    return bool(re.match(r"([1-9]|1[0-2])(?!\d)", typed)) and not re.search(r"[ap]\.?\s?m", typed)


def _clock(typed: str, daytime: str = "") -> time:
    named = (0, 0) if typed == "midnight" else (12, 0)
    hour, minute, *_ = [*map(int, re.findall(r"\d+", typed)), 0] if typed[0].isdigit() else named
    half = re.search(r"([ap])\.?\s?m", typed)
    if minute > 59 or not (1 <= hour <= 12 if half else hour <= 23):
        raise Refused(f"{typed} is not a time of day. Write it like 09:00, 21:30 or 9pm.")
    if half:
        hour = hour % 12 + (12 if half[1] == "p" else 0)
    if not daytime:
        return time(hour, minute)
    meant = (hour, (hour + 12) % 24) if _is_bare(typed) else (hour,)
    if not (fitting := [each % 24 for each in HOURS_OF[daytime] if each % 24 in meant]):
        raise Refused(f"{typed} is not in the {daytime}. Which is meant? Write it like 09:00 or 9pm.")
    return time(fitting[0], minute)


def _clocks(said: Said) -> list[time]:
    if "times" not in said:
        raise Refused("At what time? Add it to the schedule, like 09:00 or 9pm.")
    typed = re.findall(TIME, said["times"].replace("/", " "))
    if "p" in typed[-1] and any(map(_is_bare, typed)):
        raise Refused(f"In “{said['times']}”, which times are in the morning? Give each its am or pm.")
    return sorted({_clock(each, said.get("daytime", "")) for each in typed})


def _days(typed: str) -> set[int]:
    days: set[int] = set()
    for first, last in re.findall(rf"({DAY_SET})(?:{TO}({DAY}))?", typed):
        if first[:3] not in DAYS:
            days.update(WEEKEND if "end" in first else WEEKDAYS)
            continue
        start, end = DAYS.index(first[:3]), DAYS.index((last or first)[:3])
        days.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return days


def _week(said: Said) -> list[int]:
    if not (days := (_days(said.get("days", "")) or set(WEEK)) - _days(said.get("but", ""))):
        raise Misfit
    if len(days) < 7 and said.get("daytime") == "night" and _clocks(said)[0].hour < 12:
        raise Refused("That is past midnight. On which day? Name it with the time, like sat 02:00.")
    return sorted(days)


def _once(at: float, zone: tzinfo) -> Schedule:
    when = datetime.fromtimestamp(at, zone)
    plain = f"once, on {when:%A} {when.day} {when:%B %Y} at {when:%H:%M}"
    return Schedule(words=f"once {when:%Y-%m-%d %H:%M}", plain=plain, start=at)


def _moment(said: Said, now: float, zone: tzinfo) -> float:
    (clock, *more), today = _clocks(said), datetime.fromtimestamp(now, zone).date()
    typed = {"to": "today", "this": "today"}.get(said.get("date", ""), said.get("date", ""))
    weekdays = _days(said.get("days", ""))
    if more or len(weekdays) > 1:
        raise Misfit
    if said.get("coming") == "next":
        raise Refused(f"“next {said['days']}” can mean two days. Write “this {said['days']}”, or the date.")
    if (typed or weekdays) and said.get("daytime") == "night" and clock.hour < 12:
        raise Refused("That is past midnight. On which day? Name it with the time, like tomorrow 02:00.")
    try:
        days = [today + timedelta(ahead) for ahead in range(8)] if not typed else _dates(typed, today)
        days = [day for day in days if not weekdays or day.isoweekday() % 7 in weekdays]
        moments = [datetime.combine(day, clock, zone).timestamp() for day in days]
    except (ValueError, OverflowError):
        raise Refused(f"There is no date {typed}. Write it like 2027-03-01.") from None
    if not moments:
        raise Refused(f"{typed} is not a {DAY_NAMES[min(weekdays)]}. Which is meant?")
    return next((moment for moment in moments if moment > now), moments[-1])


def _dates(typed: str, today: date) -> list[date]:
    """The dates that the text may mean, earliest first. One without a year is this year's or next year's."""
    if typed in ("today", "tomorrow"):
        return [today if typed == "today" else today + timedelta(days=1)]
    numbers = [int(each) for each in re.findall(r"\d+", typed)]
    if month := next((number for number, name in enumerate(MONTHS, 1) if name in typed), None):
        return [date(year, month, numbers[0]) for year in numbers[1:] or (today.year, today.year + 1)]
    first, second, last = numbers
    if first > 999:
        return [date(first, second, last)]
    if last < 1000 or ("." not in typed and first != second and max(first, second) <= 12):
        raise Refused(f"{typed} can be read in two ways. Write the year first, like 2027-03-01.")
    return [date(last, first, second) if second > 12 else date(last, second, first)]
