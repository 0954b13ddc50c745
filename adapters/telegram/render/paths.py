"""Marks file names and paths as code. Otherwise Telegram makes a web link of `main.py` and a command of `/tmp`."""

import re
from collections.abc import Iterator
from itertools import groupby

from adapters.telegram.render.runs import BOLD, CODE, ITALIC, STRUCK, Run

# An address, which stays as it is, or a word that may be a path, with its line and column.
WORD = re.compile(
    r"""(?P<address> (?<![A-Za-z]) [A-Za-z]++ :// \S++ | </ \w++ )
      | (?P<word> (?: [A-Za-z]:(?=\\) )?
            (?: [0-9A-Za-z_À-ӿ.*~@$%+/\\-] | (?<=/) [\[(]{1,2} [\w.-]{1,40}+ [\])]{1,2} (?=[/.]) )++ )
        (?: :[0-9]++ (?: [:-][0-9]++ )? )?""",
    re.VERBOSE,
)
ROOTED = re.compile(r"(?:~|\.\.?|\$[A-Z_]+)?/[\w.*~@$\[(]|[A-Za-z]:\\")
FILE_NAME = re.compile(
    r"(?:.*[\w*\])/\\])?\.(?:[a-z][a-z0-9]{1,11}(?:\.[0-9]+)*|(?<=\w\w\.)[A-Z]{2,4}|(?<=[\w*]{2}\.)[a-zRS]|(?<=\*\.)[a-z])\*?"
)
WEB_ENDINGS = "com|org|net|edu|gov|io|ai|dev|app|co|me|info|tv|xyz|uk|de|fr|eu|ru|cn|jp|nl|ch|ca|au|br|es|it"
ON_THE_WEB = re.compile(rf"www\.|[\w.+-]+@[\w-]+\.[a-z]|[\w-][\w.-]*\.(?:{WEB_ENDINGS})(?:/|$)", re.IGNORECASE)
COMMAND = re.compile(r"/(?!(?:tmp|etc|usr|var|opt|srv|mnt|home|root|bin|lib|dev|proc|sys|app|data|Users)$)[\w@-]+")
STYLES = (BOLD, ITALIC, STRUCK)  # Telegram allows none of them on code


def paths_as_code(runs: list[Run], *, commands: bool = False) -> list[Run]:
    """Marks the paths in the runs as code. With `commands`, a word such as `/undo` stays tappable."""
    marked: list[Run] = []
    for marks, alike in groupby(runs, lambda run: run.marks):
        run = Run("".join(each.text for each in alike), marks)
        is_prose = not any(mark.type in ("code", "pre", "text_link") for mark in marks)
        marked += _split(run, commands) if is_prose else [run]
    return marked


def _split(run: Run, commands: bool) -> Iterator[Run]:
    done, as_code = 0, (*(mark for mark in run.marks if mark not in STYLES), CODE)
    for found in WORD.finditer(run.text):
        word = (found["word"] or "").rstrip(".")
        if ("." in word or "/" in word) and _is_path(word) and not (commands and COMMAND.fullmatch(word)):
            end = found.end() if word == found["word"] else found.start() + len(word)
            yield Run(run.text[done : found.start()], run.marks)
            yield Run(run.text[found.start() : (done := end)], as_code)
    yield Run(run.text[done:], run.marks)


def _is_path(word: str) -> bool:
    return bool(ROOTED.match(word) or (FILE_NAME.fullmatch(word) and not ON_THE_WEB.match(word)))
