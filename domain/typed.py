"""Text as people type it on a phone."""

import re

_YES = (
    "y|ye|yes|yep|yeah|yup|ya|sure|ok|okay|k|fine|go|go ahead|go on|go for it|do it|run it|proceed|continue|allow|"
    "allow it|allowed|approve|approved|accept|accepted|confirm|confirmed|lgtm|looks good|sounds good|of course|once|"
    "always|this turn|please|pls|thanks|thank you|ja|si|sí|sì|sim|oui|tak|да|ок|давай|так|是|好|好的|はい|네|"
    r"\+1|👍|👌|✅|✔"
)
BARE_YES = re.compile(rf"(?:(?:{_YES})(?!\w)[\s,.!\ufe0f\U0001f3fb-\U0001f3ff]*){{1,4}}", re.IGNORECASE)
SHELL_PIECE = re.compile(
    r"""
      (?P<kept> \\. | '[^']*' | "(?:\\.|[^"\\])*" )
    | [“„«] (?P<double> [^“”„«»]* ) [”“»]
    | (?<!\w) [\u2018\u201a] (?P<single> (?:[^\u2018\u2019]|\u2019(?=\w))* ) [\u2019\u2018]
    | (?<!\S) [\u2013\u2014] (?=[A-Za-z])
    """,
    re.VERBOSE | re.DOTALL,
)


def is_bare_yes(text: str) -> bool:
    """Whether it agrees and says nothing more."""
    return len(text) < 60 and bool(BARE_YES.fullmatch(text.strip()))


def shell_line(typed: str) -> str:
    """With straight quotes and `--` where a phone put curly ones and a long dash. What is quoted stays as it is."""

    def straight(found: re.Match[str]) -> str:
        if found["double"] is not None:
            return '"{}"'.format(re.sub(r'(?<!\\)"', r'\\"', found["double"]))
        if found["single"] is not None:
            return "'{}'".format(found["single"].replace("'", "'\\''"))
        return found["kept"] or "--"

    return SHELL_PIECE.sub(straight, typed)
