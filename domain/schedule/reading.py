"""Reads a schedule from the start of a text. If a part of it may be left in the name or prompt, it asks."""

import re
from datetime import datetime, tzinfo

from domain.schedule import leftovers, meaning, parts
from domain.schedule.parts import DAYS, MONTHS
from domain.schedule.times import Schedule
from domain.values import Refused

EXAMPLES = "every weekday at 7am, every 2h between 9 and 17, monthly 1 9am, tomorrow at 9pm, or 0 9 * * 1-5"
NICKNAMES = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
}
FIELD = rf"(?:[\d*,/#L-]|{'|'.join((*DAYS, *MONTHS))}){{1,100}}"
CRON = rf"\s*[\"'`“‘]?(?P<cron>(?:{FIELD}\s+){{4}}{FIELD})[\"'`”’]?\.?(?![^\s;])(?!\s+[*?](?!\S))"
NICKNAME = rf"\s*@(?P<name>{'|'.join(NICKNAMES)})\b"
ENDS = ";"  # what follows is the name or the prompt, whatever it says


def read(text: str, now: float, zone: tzinfo) -> tuple[Schedule, str]:
    """The schedule at the start of the text, and the text that follows it."""
    said = meaning.Said()
    if found := re.match(NICKNAME, text, re.IGNORECASE):
        schedule, end = Schedule(words=found["name"].lower(), cron=NICKNAMES[found["name"].lower()]), found.end()
    elif found := re.match(CRON, text, re.IGNORECASE):
        schedule, end = Schedule(words=(cron := " ".join(found["cron"].upper().split())), cron=cron), found.end()
    else:
        taken = _schedule_parts(text, now, zone)
        schedule, said, end = _meant(taken, text, now, zone), _said(taken), taken[-1].end
    _check(schedule, now, zone)
    return schedule, after(text[end:], said, once=schedule.once)


def _said(some: list[parts.Part]) -> meaning.Said:
    return {name: value for part in some for name, value in part.says.items()}


def _meant(some: list[parts.Part], text: str, now: float, zone: tzinfo) -> Schedule:
    if len(some) == 1 and text[some[0].start : some[0].end].lower() == "hourly":
        return Schedule(words="hourly", plain="every hour, on the hour", cron=NICKNAMES["hourly"])
    return meaning.combined(_said(some), now, zone)


def _schedule_parts(text: str, now: float, zone: tzinfo) -> list[parts.Part]:
    """The leading parts, less those that start the name, as "Morning" does in "daily 9:00 Morning brief:".

    Raises a question if such a word could also change the schedule.
    """
    found = parts.leading(text)
    if not found or re.fullmatch(r"[\d,\s]+", text[: found[-1].end]):
        raise Refused(f"That schedule is not understood. Write it like: {EXAMPLES}.")
    for count in range(_name_start(found, text), len(found)):
        try:
            without = _meant(found[:count], text, now, zone)
        except Refused:
            continue  # the schedule needs the next word
        try:
            changed = _meant(found[: count + 1], text, now, zone) != without
        except Refused as refusal:
            changed = isinstance(refusal, meaning.OnceOrWeekly)
        word = text[found[count].start : found[count].end]
        if changed:
            raise _question(word)
        if word.istitle():
            return found[:count]
    try:
        _meant(found, text, now, zone)
    except Refused:
        after(text[found[-1].end :])  # what is missing may be there, in words that are not understood
        raise
    return found


def _name_start(found: list[parts.Part], text: str) -> int:
    """The index from which all parts could as well be the first words of the name or the prompt."""
    rest, start = text[found[-1].end :], len(found)
    in_lower_case_name = named(rest)[0].islower() and "repeat" in _said(found)  # as in "daily 9:00 evening news:"
    while start > 1 and re.match(r" +\w|:", rest):
        word = text[found[start - 1].start : found[start - 1].end]
        capitalized = word.istitle() and re.fullmatch(parts.NAME_LIKE, word)
        if not (capitalized or (in_lower_case_name and re.fullmatch(f"{parts.DAY}|{parts.DAYTIME}", word))):
            break
        start -= 1
    return start


def after(text: str, said: meaning.Said | None = None, *, once: bool = False) -> str:
    """The name and the prompt that follow a schedule. Raises a question if a part of the schedule seems to be there."""
    rest = re.sub(r"\A[\s,.]*(?:[\u2013\u2014-]\s+)?", "", text).rstrip()
    if minutes := re.match(r";[0-5]\d\b", text):  # as in 9;30, typed without the shift key
        raise _question(minutes[0])
    if rest.startswith(ENDS):
        return rest.lstrip(ENDS + " \t\r\n")
    if words := leftovers.find(rest, *named(rest), said or {}, once=once):
        raise _question(words)
    return rest


def _question(words: str) -> Refused:
    return Refused(
        f"“{words.strip()}” seems to belong to the schedule. If it does, write all of the schedule first, like: "
        f"{EXAMPLES}. /timezone sets the zone. If it does not, put {ENDS} right after the schedule."
    )


def in_plain_words(schedule: Schedule) -> str:
    """The schedule as a phrase for a person, such as `every weekday at 07:00`."""
    if schedule.plain or not schedule.cron:
        return schedule.plain or schedule.words
    from cronsim import CronSim

    explained = CronSim(schedule.cron, datetime(2000, 1, 1)).explain()
    return explained[0].lower() + explained[1:]


def _check(schedule: Schedule, now: float, zone: tzinfo) -> None:
    from cronsim import CronSimError

    try:
        if schedule.next(now, zone) is None:
            raise Refused(
                f"“{schedule.words}” {'has passed' if schedule.once else 'never comes'}. Choose another time."
            )
    except (CronSimError, ValueError) as error:
        raise Refused(f"“{schedule.words}” is impossible: {str(error).lower()}.") from None


def named(text: str) -> tuple[str, str]:
    """Splits `Name: prompt` in two. The name is empty if there is none."""
    found = re.match(r"([^:\n]{0,80}):(?!//|\d)\s*(.*)", text, re.DOTALL)
    return (found[1].strip(), found[2].strip()) if found else ("", text.strip())
