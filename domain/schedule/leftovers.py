"""Finds words after a schedule that seem to be more of it, so that the person is asked and none is ignored."""

import re
from difflib import get_close_matches
from functools import cache
from zoneinfo import available_timezones

from domain.schedule.meaning import DAY_NAMES, Said
from domain.schedule.parts import DAY, DAY_SET, EVERY, MONTH, SPAN, SURE_TIME, TIME, TO

_PERIOD = rf"(?:{DAY_SET}|{SPAN}|(?:day|week|month|year|morning|afternoon|evening|night|hour|minute|holiday|time)s?\b)"
_WHEN = rf"(?:{_PERIOD}|{TIME}|{MONTH}|:?\d|today|tomorrow|tonight)"
_LINK = (
    r"(?:and|or|but|not|at|on|in|of|for|from|to|until|till|through|between|before|after|during|except|excluding|unless"
    r"|starting|beginning|ending|only|also|then|plus|around|about|every|each|per|other|next|this|last|first|second"
    r"|third|fourth|the|an?|half|quarter|past|two|three|four|five|six|ten|twice|business|office|work|working|&"
    r"|skip|skipping|without|no)"
)
_REGION = "(?:Europe|America|Asia|Africa|Australia|Pacific)"
_ZONE = rf"(?:UTC|GMT|[CEW]ES?T|[ECMP][SD]?T|AE[SD]T|IST|JST|KST|BST|MSK|{_REGION}/\w+)"
_ADVERB = r"(?:(?:dai|week|month|year|hour|night|biweek|fortnight|quarter|annual)ly|twice|sharp|overnight|[ap]m)"
_MINUTES = r"(?:(?:oh\s)?five|ten|fifteen|twenty|thirty|forty|fifty|(?i:and\s+a\s+(?:half|quarter)|p(?=\s)|uhr))"
_INITIAL = r"(?:M|Tu?|W|Th|F|Sa|Su)"
_INITIALS = rf"(?:(?i:{_INITIAL}(?:[\u2013\u2014/,-]{_INITIAL})+)|MWF|MW|TTh|MTWT?h?F)(?![\w-])"  # M-F, M/W/F
# Verbs that start a prompt, so that "check Sentry:" is not taken for an unknown word and then a name.
_VERB = (
    "(?:check|run|review|test|build|deploy|update|upgrade|back|backup|clean|sync|send|post|read|list|summari[sz]e|scan"
    "|watch|monitor|ping|fix|triage|fetch|pull|push|restart|remind|ask|tell|email|call|open|look|search|query|verify)"
)

# At the start of the text: words that would continue a schedule.
CONTINUES = (
    rf"\(?(?:(?i:(?:{_LINK}\s+){{1,5}}{_WHEN}|{SURE_TIME}|(?:every|except|until|between|starting)\b|\w+\s+time\s)"
    rf"|(?:{_PERIOD}|{_ADVERB}|{_MINUTES}|today|tomorrow|tonight|ish|only)\b|(?i:{_ZONE})(?!\w)|{_INITIALS}"
    rf"|(?i:on\s+(?:christmas|easter|new\s+year|thanksgiving|halloween))|[+\u2013-]\d+|:\s?\d+|\d+(?:[,-]\d+)*(?=\s)|(?i:{MONTH}{TO}{MONTH}))"
)
REPEATS = rf"(?i:\b{EVERY}(?:other\s+)?{_PERIOD})"
# In the name: lower-case words before what looks like the name itself, and times or days anywhere.
BEFORE_NAME = rf"(?!{_VERB}\s)(?:[a-z\d(][^\sA-Z]*\s+)+(?=[A-Z][a-z]+\b)"
IN_NAME = rf"{REPEATS}|\b(?:(?i:(?:at|until|till|from)\s+{SURE_TIME})|(?:{DAY_SET}|tomorrow|tonight|[ap]m)\b|{_ZONE}\b)"
# In the prompt: days that would limit any schedule, the day or rate that a lone time lacks, and an interval's hours.
SOME_DAYS = rf"(?i)\b(?:on|except|excluding|skip|skipping|not)\s+(?:the\s+)?(?:{DAY_SET})(?<=days|ends)"
ANY_DAY = rf"(?i)\b(?:(?:on|this|next)\s+{DAY}|{DAY_SET}(?<=days|ends)|tomorrow|tonight|{MONTH}\s\d\d?(?!\d))"
RATE = r"(?i)(?<!the )(?<!my )(?<!our )(?<!\ba )\b(?:dai|week|month|hour|night)ly\b"
HOURS = (
    rf"(?i)\b(?:between\s+{TIME}\s+and\s+{TIME}|from\s+{TIME}{TO}{TIME}|(?:until|till|after|before)\s+{SURE_TIME}"
    r"|(?:business|office|work|working)\s+hours)"
)
PROMPT_READ = 300  # characters; further on, a prompt speaks of its own work

OFTEN_MISSPELLED = ("everyday", "weekdays", "weekends", "tomorrow", "tonight", *map(str.lower, DAY_NAMES))
ABBREVIATIONS = ("tmrw", "tmr", "tonite", "evry", "dayly", "daly", "wkdays")
ZONE_WORDS = ("pacific", "eastern", "central", "mountain", "atlantic")


def find(rest: str, name: str, prompt: str, said: Said, *, once: bool) -> str | None:
    """The first such words in `rest`, which is made of the name and the prompt. `said` is the schedule so far."""
    start = prompt[:PROMPT_READ]
    searches = [(f"^{CONTINUES}", rest), (IN_NAME, name), (f"^{BEFORE_NAME}", name)]
    if once or not name:
        searches.append((REPEATS, start))
    if said and not said.keys() & {"days", "but"}:
        searches.append((SOME_DAYS, start))
    if once:
        searches.append((RATE, start))
    if once and not said.keys() & {"date", "days", "delay"}:
        searches.append((ANY_DAY, start))
    if "interval" in said and "opens" not in said:
        searches.append((HOURS, start))
    for pattern, text in searches:
        if found := re.search(pattern, text):
            return found[0]
    return _misspelled(rest) or (_place(rest) if "times" in said else None)


def _misspelled(rest: str) -> str | None:
    """The first word, if it is nearly the name of a day."""
    if not (found := re.match(r"(?:on\s+)?([A-Za-z]{3,12})(?![^\s,:])", rest)):
        return None
    word = found[1].lower()
    is_spelled_right = any(word in each for each in OFTEN_MISSPELLED) or word in ("weekly", "today", "everybody")
    is_close = not is_spelled_right and get_close_matches(word, OFTEN_MISSPELLED, cutoff=0.8)
    return found[1] if is_close or word in ABBREVIATIONS else None


def _place(rest: str) -> str | None:
    """The first words, if they name a time zone or its city."""
    words = re.findall(r"\w+", re.sub(r"\A\(?in\s", "", rest[:60]))
    return next((each for each in (" ".join(words[:2]), *words[:1]) if each.lower() in _places()), None)


@cache
def _places() -> frozenset[str]:
    zones = (re.fullmatch(r"(?:Europe|America|Asia|Africa|Australia)/(\w{4,})", each) for each in available_timezones())
    cities = {zone[1].lower().replace("_", " ") for zone in zones if zone}
    return frozenset({*ZONE_WORDS, "auckland", *cities - {"north", "south", "west", "virgin", "resolute", "oral"}})
