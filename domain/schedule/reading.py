"""Reads a schedule from the start of a text: whole, or not at all. None of its words is left for the name or prompt."""

import re
from datetime import datetime, tzinfo

from domain.schedule import meaning, parts
from domain.schedule.parts import DAY_SET, DAYS, EVERY, MONTH, MONTHS, SPAN, SURE_TIME, TIME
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

_PERIOD = rf"(?:{DAY_SET}|{SPAN}|(?:day|week|month|year|morning|afternoon|evening|night|hour|minute|holiday|time)s?\b)"
_WHEN = rf"(?:{_PERIOD}|{TIME}|{MONTH}|:?\d|today|tomorrow|tonight)"
_LINK = (
    r"(?:and|or|but|not|at|on|in|of|for|from|to|until|till|through|between|before|after|during|except|excluding|unless"
    r"|starting|beginning|ending|only|also|then|plus|around|about|every|each|per|other|next|this|last|first|second"
    r"|third|fourth|the|an?|half|quarter|past|two|three|four|five|six|ten|twice|business|office|work|working|&)"
)
_REGION = "(?:Europe|America|Asia|Africa|Australia|Pacific)"
_ZONE = rf"(?:UTC|GMT|[CEW]ES?T|[ECMP][SD]?T|AE[SD]T|IST|JST|KST|BST|MSK|{_REGION}/\w+)"
_ADVERB = r"(?:(?:dai|week|month|year|hour|night|biweek|fortnight|quarter|annual)ly|twice|sharp|overnight|[ap]m)"
# Words that would go on with a schedule, at the start of what is left, and anywhere in a name.
GOES_ON = (
    rf"\(?(?:(?i:(?:{_LINK}\s+){{1,5}}{_WHEN}|{SURE_TIME}|(?:every|except|until|between|starting)\b|\w+\s+time\s)"
    rf"|(?:{_PERIOD}|{_ADVERB}|today|tomorrow|tonight|ish|only)\b|(?i:{_ZONE})(?!\w)"
    rf"|[+:\u2013-]\d+|\d+(?=\s)|(?i:{MONTH}{parts.TO}{MONTH}))"
)
REPEATS = rf"(?i:\b{EVERY}(?:other\s+)?{_PERIOD})"
BEFORE_NAME = r"(?:[a-z\d(][^\sA-Z]*\s+)+(?=[A-Z][a-z]+\b)"  # lower-case words before what looks like the name itself
IN_NAME = rf"{REPEATS}|\b(?:(?i:(?:at|until|till|from)\s+{SURE_TIME})|(?:{DAY_SET}|tomorrow|tonight|[ap]m)\b|{_ZONE}\b)"


def read(text: str, now: float, zone: tzinfo) -> tuple[Schedule, str]:
    """Also gives what follows the schedule."""
    if found := re.match(NICKNAME, text, re.IGNORECASE):
        schedule, end = Schedule(words=found["name"].lower(), cron=NICKNAMES[found["name"].lower()]), found.end()
    elif found := re.match(CRON, text, re.IGNORECASE):
        schedule, end = Schedule(words=(cron := " ".join(found["cron"].upper().split())), cron=cron), found.end()
    else:
        schedule, end = _in_words(text, now, zone)
    _check(schedule, now, zone)
    return schedule, after(text[end:], once=schedule.once)


def _in_words(text: str, now: float, zone: tzinfo) -> tuple[Schedule, int]:
    def meant(some: list[parts.Part]) -> Schedule:
        said = {name: value for part in some for name, value in part.says.items()}
        if said == {"interval": "hour"} and text[some[0].start : some[0].end].lower() == "hourly":
            return Schedule(words="hourly", plain="every hour, on the hour", cron=NICKNAMES["hourly"])
        return meaning.combined(said, now, zone)

    found = parts.leading(text)
    if not found or re.fullmatch(r"[\d,\s]+", text[: found[-1].end]):
        raise Refused(f"That schedule is not understood. Write it like: {EXAMPLES}.")
    last, rest = text[found[-1].start : found[-1].end], text[found[-1].end :]
    if not (found[1:] and last.istitle() and re.fullmatch(parts.NAME_LIKE, last) and re.match(r" +[a-z]|:", rest)):
        try:
            return meant(found), found[-1].end
        except Refused:
            after(rest)  # what is missing may be there, in words that are not understood
            raise
    # As in "daily 9:00 Morning brief:". The word starts the name, unless it could change the schedule.
    try:
        without = meant(found[:-1])
    except Refused:
        return meant(found), found[-1].end
    try:
        changed = meant(found) != without
    except Refused as refusal:
        changed = isinstance(refusal, meaning.OnceOrWeekly)
    if changed:
        raise _question(last)
    return without, found[-2].end


def after(text: str, *, once: bool = False) -> str:
    """The name and the prompt that follow a schedule. Refused if a part of it seems to be among them."""
    rest = re.sub(r"\A[\s,.]*(?:[\u2013\u2014-]\s+)?", "", text).rstrip()
    if rest.startswith(ENDS):
        return rest.lstrip(ENDS + " \t\r\n")
    name, prompt = named(rest)
    told = prompt[:300] if once or not name else ""
    in_name = re.search(IN_NAME, name) or re.match(BEFORE_NAME, name)
    if more := re.match(GOES_ON, rest) or in_name or re.search(REPEATS, told):
        raise _question(more[0])
    return rest


def _question(words: str) -> Refused:
    return Refused(
        f"“{words.strip()}” seems to belong to the schedule. If it does, write all of the schedule first, like: "
        f"{EXAMPLES}. /timezone sets the zone. If it does not, put {ENDS} right after the schedule."
    )


def in_plain_words(schedule: Schedule) -> str:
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
    """`Name: words`. The name is empty if there is none."""
    found = re.match(r"([^:\n]{0,80}):(?!//|\d)\s*(.*)", text, re.DOTALL)
    return (found[1].strip(), found[2].strip()) if found else ("", text.strip())
