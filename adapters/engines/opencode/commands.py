"""Turns one of OpenCode's commands into a prompt.

The server's own way would run the shell snippets of a template, and read the files that it mentions, unasked.
"""

import re

from adapters.app.system.json_type import Json
from adapters.engines.opencode.server import Unavailable

SNIPPET = re.compile(r"!`([^`]+)`")
PLACE = re.compile(r"\$(ARGUMENTS|[1-9]\d?)")
WORD = re.compile(r"\"([^\"]*)\"|'([^']*)'|(\S+)")


def expanded(outgoing: Json, known: list[Json]) -> Json:
    first, *others = outgoing["body"]["parts"]
    name, arguments, *_ = [*str(first["text"])[1:].split(maxsplit=1), ""]
    command = next((each for each in known if each["name"] == name), {})
    if not isinstance(template := command.get("template"), str):
        raise Unavailable(f"OpenCode gives no text for its command {name}. /commands lists the others.")
    text = _filled(SNIPPET.sub(r"(run `\1` and use its output here)", template), arguments)
    chosen = {key: command[key] for key in ("model", "agent") if command.get(key) and not command.get("subtask")}
    return outgoing | {"body": outgoing["body"] | chosen | {"parts": [first | {"text": text}, *others]}}


def _filled(template: str, arguments: str) -> str:
    """Fills in a template's `$ARGUMENTS`, `$1`, `$2` and so on. The highest number takes all remaining words."""
    if not (places := PLACE.findall(template)):
        return f"{template}\n\n{arguments}".strip()
    words = ["".join(each) for each in WORD.findall(arguments)]
    last = max((int(each) for each in places if each.isdecimal()), default=0)

    def value(place: re.Match[str]) -> str:
        if not place[1].isdecimal():
            return arguments
        number = int(place[1])
        return " ".join(words[number - 1 : None if number == last else number])

    return PLACE.sub(value, template)
