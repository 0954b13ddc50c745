"""Splits the start of a text into the parts of a schedule, in any order: how often, which days, which times."""

import re
from dataclasses import dataclass

DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

UNIT = r"(?:s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)(?![^\s\d,;.]|\.\S)"
SPAN = (
    rf"(?:\d{{1,9}}(?:[.,]\d{{1,3}})?\s*{UNIT}\s*(?:and\s+(?=\d+\s*{UNIT}))?){{1,4}}"
    r"|(?:an?\s+)?hour\s+and\s+a\s+half\b|half\s+(?:an\s+)?hour\b|(?:an?\s+)?(?:minute|hour|week)\b"
)
TO = r"(?:\s*[\u2013\u2014-]\s*|\s+(?:to|through|thru|until|till)\s+)"
AND = r"(?:\s*[,/&]\s*|,?\s+and\s+)"
HALF = r"\s*[ap]\.?\s?m\b\.?"
TIME = (
    rf"(?:\d{{1,2}}(?:[:.h]\d\d(?::00)?)?(?:\s*o['\u2019]?\s?clock)?(?:{HALF})?|noon|midday|midnight)(?![\w/]|[:.]\d)"
)
SURE_TIME = rf"(?=\d{{1,2}}(?:[:.h]\d\d|{HALF}|\s*o['\u2019]?\s?clock)|noon|mid){TIME}"
DAY = r"(?:sun|mon|tue(?:s)?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?)(?:days?)?\b"
DAY_SET = rf"(?:(?:week|work(?:ing)?\s?|business\s)days?\b|weekends?\b|{DAY})"
DAY_LIST = rf"(?P<days>{DAY_SET}(?:(?:{TO}|{AND}|\s+){DAY_SET}){{0,7}})"
MONTH = r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
MONTH += r"|nov(?:ember)?|dec(?:ember)?)(?![a-z])\.?"
NTH = r"\d{1,2}(?:st|nd|rd|th|\.(?!\d))?"
NAMED_DATE = rf"(?:(?:the\s+)?{NTH}\s*(?:of\s+)?{MONTH}|{MONTH}\s*{NTH}(?!\d|:\d|{HALF}))(?:,?\s*\d{{4}})?"
DATE = rf"(?P<date>today|tomorrow|\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|{NAMED_DATE})"
EVERY = r"(?:every|each)\s*"
DAYTIME = r"(?P<daytime>morning|afternoon|evening|night)s?"
IN_MONTH = r"(?:\s+of\s+(?:the|each|every)\s+(?P<repeat>month))"

# A group's name says which part it is. Of two patterns that fit, the first is taken.
PATTERNS = (
    rf"{EVERY}(?P<repeat>day|week|month)(?!day|end)",
    r"(?:once\s+(?:a|per)\s+)(?P<repeat>day|week|month)",
    rf"(?:once\s+)?{EVERY}(?P<interval>{SPAN})",
    r"(?:once\s+(?:an|per)\s+)(?P<interval>hour)",
    r"(?P<interval>hour)ly",
    r"(?P<repeat>daily|weekly|monthly|once)",
    rf"(?P<each>{EVERY}){DAYTIME}",
    r"(?P<each>)(?P<daytime>night)ly",
    rf"in\s+(?P<delay>{SPAN})",
    r"(?P<date>to)(?P<daytime>night)",
    rf"(?P<date>this)\s+{DAYTIME}",
    rf"(?:in\s+the\s+|at\s+)?{DAYTIME}",
    rf"(?:on\s+)?{DATE}(?:T(?P<times>{TIME}))?",
    rf"(?:except|but\s+not|not)\s+(?:on\s+|for\s+|at\s+)?(?:the\s+)?{DAY_LIST.replace('<days>', '<but>')}",
    rf"(?P<coming>this|next)\s+(?P<days>{DAY})",
    rf"(?:only\s+)?(?:(?:on|from)\s+)?(?P<each>{EVERY})?{DAY_LIST}(?:\s+only)?",
    rf"(?:on\s+)?(?:the\s+)?(?P<monthday>last|first|\d{{1,2}}(?:st|nd|rd|th))(?:\s+day)?{IN_MONTH}",
    r"(?:on\s+)?the\s+(?P<monthday>last(?=\s+day)|first(?=\s+day)|\d{1,2}(?:st|nd|rd|th))(?:\s+day)?",
    rf"between\s+(?P<opens>{TIME})(?:\s+and\s+|{TO})(?P<closes>{TIME})",
    rf"(?:from\s+)?(?P<opens>{TIME}){TO}(?P<closes>{TIME})",
    rf"(?:at\s+|@\s*)?(?P<times>(?:{TIME}{AND}(?:at\s+)?){{0,23}}{SURE_TIME})(?!-)",
    rf"(?:at\s+|@\s*)?(?P<times>(?:{TIME}{AND}(?:at\s+)?){{0,23}}{TIME})(?!-)",
)
AFTER_MONTHLY = (
    rf"(?:on\s+)?(?:the\s+)?(?:day\s+)?(?P<monthday>\d{{1,2}}(?![:.h]\d|{HALF})|last)(?:st|nd|rd|th)?(?:\s+day)?"
)
NAME_LIKE = rf"(?i:(?:daily|weekly|monthly|hourly|nightly|tonight|today|tomorrow|{DAY_SET}|{DAYTIME}))"


@dataclass(frozen=True)
class Part:
    """One phrase of a schedule: what it says, by the names of its pattern's groups, and where it stands."""

    says: dict[str, str]
    start: int
    end: int


def leading(text: str) -> list[Part]:
    """The parts at the start of the text. They end at other words, or where a kind of part comes a second time."""
    parts, said = list[Part](), set[str]()
    while part := _next(text, parts):
        if (said & part.says.keys()) - {"each"}:
            break
        said |= part.says.keys()
        parts.append(part)
    return parts


def _next(text: str, before: list[Part]) -> Part | None:
    at = before[-1].end if before else 0
    start = at + len(text[at : at + 200]) - len(text[at : at + 200].lstrip(" \t\r\n,\u00a0\u202f"))
    monthly = [AFTER_MONTHLY] if before and before[-1].says.get("repeat", "").startswith("month") else []
    for pattern in (*monthly, *PATTERNS):
        if found := re.compile(rf"(?:{pattern})(?<![\s,])(?![\w'\u2019])", re.IGNORECASE).match(text, start):
            says = {name: value.lower() for name, value in found.groupdict().items() if value is not None}
            return Part(says, start, found.end())
    return None
