"""Reads text as people type it on a phone: replies that only agree, curly quotes and long dashes."""

import re

AGREEMENTS = (
    "y|ye|yes|yep|yea|yeah|yup|ya|aye|sure|sure thing|ok|okay|okey|k|alright|all right|fine|good|great|perfect|go|"
    "go ahead|go on|go for it|carry on|do|do so|run|proceed|continue|allow|allowed|approve|approved|accept|accepted|"
    "agreed|confirm|confirmed|lgtm|of course|absolutely|definitely|certainly|no problem|you can|you may|once|always|"
    "this turn|please|pls|plz|thanks|thx|thank you|ja|si|sí|sì|sim|oui|tak|да|ок|давай|так|是|好|好的|はい|네"
)
FILLERS = "it|that|this|it's|that's|thats|is|looks|sounds|and|then|just|let's|by me|with me|to me"
AGREEING_SIGNS = re.compile(r"\+1|[👍👌✅✔☑🆗]")
DOUBTING_SIGNS = re.compile(r"-1|[?👎❌✖🚫⛔🛑✋🙅🤔❓]")
LONGEST_AGREEMENT = 60

EN_DASH = "\u2013"
OPTION = r"(?<!\S) (?P<dash> [\u2013\u2014]-? ) (?= (?P<option> [A-Za-z0-9][\w=-]* ) | \s | $ )"
SHORT_OPTIONS = re.compile(r"(?!(?:all|raw|yes|dev|tag)$)[A-Za-z]{1,3}\d*|[^\WaeiouAEIOU]+")
SHELL_PIECE = re.compile(
    rf"""
      (?P<kept> \\. | '[^']*' | "(?:\\.|[^"\\])*" )
    | (?P<heredoc> (?<!<) <<-? [ ]* [\\'"“\u2018]? (?P<tag> [A-Za-z_]\w* ) [^\n]* )
        (?P<document> \n (?: (?:.*?\n)?? \t* (?P=tag) (?=\n|\Z) | .* ) )
    | [“”„«] (?P<double> [^“”„«»]* ) (?: » | [”“](?!\w) | (?<!\s)” )
    | (?: [“”„] | "(?=[^"]*[”“]) ) (?P<mixed> [^“”„"]* ) ["”“]
    | (?<!\w) [\u2018\u2019\u201a] (?P<single> (?:[^\u2018\u2019]|\u2019(?=\w))* ) [\u2019\u2018]
    | {OPTION}
    """,
    re.VERBOSE | re.DOTALL,
)


def _without_doubles(text: str) -> str:
    """Shortens each run of one letter to that letter, so that "yesss" equals "yes"."""
    return re.sub(r"(\w)\1+", r"\1", text)


def is_bare_yes(text: str) -> bool:
    """Whether a reply agrees and says nothing more."""
    if len(text) >= LONGEST_AGREEMENT or DOUBTING_SIGNS.search(text):
        return False
    plain = AGREEING_SIGNS.sub(" yes ", text.lower().replace("\u2019", "'"))
    words = _without_doubles("".join(f"{word} " for word in re.findall(r"[\w']+", plain)))
    agreement = f"(?:{_without_doubles(AGREEMENTS)}) "
    only_known_words = re.fullmatch(f"(?:{agreement}|(?:{_without_doubles(FILLERS)}) )+", words)
    return bool(only_known_words and re.search(rf"(?<!\S){agreement}", words))


def _hyphens(found: re.Match[str]) -> str:
    """Returns the hyphens that a long dash stands for: `--`, or `-` for an en dash before short options (`ls -la`)."""
    return "-" if found["dash"] == EN_DASH and SHORT_OPTIONS.fullmatch(found["option"] or "") else "--"


def with_hyphens(word: str) -> str:
    """Replaces a long dash at the start of the word with hyphens."""
    return re.sub(rf"\A{OPTION}", _hyphens, word, flags=re.VERBOSE)


def unquoted(typed: str) -> str:
    """Removes a pair of double quotes that surrounds the whole text."""
    found = re.fullmatch(r'["“”„«]([^"“”„«»]+)["“”»]', typed)
    return found[1] if found else typed


def shell_line(typed: str) -> str:
    """The line with straight quotes and hyphens where a phone put curly quotes and long dashes.

    Quoted text and the text of a here-document stay as they were typed.
    """

    def straight(found: re.Match[str]) -> str:
        if found["heredoc"]:
            return shell_line(found["heredoc"]) + found["document"]
        if (quoted := found["mixed"] or found["double"]) is not None:
            return '"{}"'.format(re.sub(r'(?<!\\)"', r'\\"', quoted))
        if found["single"] is not None:
            return "'{}'".format(found["single"].replace("'", "'\\''"))
        return found["kept"] or (_hyphens(found) if found["dash"] else '""')

    return SHELL_PIECE.sub(straight, typed)
