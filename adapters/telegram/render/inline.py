"""Parses emphasis, code and links within a paragraph.

Stricter than CommonMark on purpose: agents write `__init__.py`, `x**2` and `src/**/*.ts` in running text, where a
mark that is taken for styling changes the meaning. What is not clearly styling stays as written.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from urllib.parse import quote

from adapters.telegram.render.runs import BOLD, CODE, ITALIC, STRUCK, Mark, Run

LONGEST_URL = 2000
STYLES = {"**": BOLD, "__": BOLD, "*": ITALIC, "_": ITALIC, "~~": STRUCK}
# Brackets nest one deep and nothing backtracks, which keeps the search linear.
TOKEN = re.compile(
    r"""(?=[\\`*_~!\[]) (?:
        (?P<escape> \\[\\`*_~\#|\[\]] )
      | (?P<ticks> `+ )
      | (?P<name> (?<!\w) __\w++ (?<=__) | (?<!\*) \*args (?![\w*]) | (?<!\*) \*\*kwargs (?![\w*]) )
      | (?P<marks> \*+ | _+ | ~+ )
      | (?P<link> !? \[ (?P<label> (?: [^\[\]] | \[ [^\[\]]*+ \] )*+ ) \]
            \( (?: <(?P<spaced> [^<>\n]++ )> | (?P<target> (?: [^\s()] | \( [^\s()]*+ \) )++ ) )
            (?P<title> [ ]++ (?: "[^"\n]*+" | '[^'\n]*+' ) )? \) )
    )""",
    re.VERBOSE,
)
# Telegram refuses a whole message over one link that it finds wrong, such as one to a host without a dot.
WEB_ADDRESS = re.compile(
    r"https?://(?:(?:[a-z0-9][a-z0-9-]{0,62}\.)+[a-z][a-z0-9-]{1,62}|[0-9]{1,3}(?:\.[0-9]{1,3}){3})"
    r"(?::(?:[1-9][0-9]{0,3}|[1-5][0-9]{4}))?(?:[/?#].*)?",
    re.IGNORECASE | re.ASCII,
)
PATH_OR_PATTERN = re.compile(r"[A-Za-z]:\\|\\[\\.]?[^\W_]")
GLOB = re.compile(r"^\*\.|/\*|(?<![*_])/$|^[^\W_]\w*_$")  # what stands before a star that belongs to a pattern
LOOK_AROUND = 100


def inline_runs(text: str, styles: tuple[Mark, ...] = (), *, links: bool = True) -> list[Run]:
    """Parses a paragraph into styled runs. Without `links`, a link's target is shown as text."""
    if not TOKEN.search(text):
        return [Run(text, styles)]
    pieces = list(_scan(text, links))
    changes = _pair(pieces)
    depth = Counter(styles)
    runs = []
    for index, piece in enumerate(pieces):
        if index in changes:
            depth[STYLES[piece.text]] += changes[index]
            styles = tuple(style for style in (BOLD, ITALIC, STRUCK) if depth[style])
        elif piece.marks == (CODE,):  # Telegram allows no style on code
            runs.append(Run(piece.text, piece.marks))
        elif piece.text:
            runs.append(Run(piece.text, piece.marks + tuple(style for style in styles if style not in piece.marks)))
    return runs


class Delimiter(Run):
    """A mark that becomes styling if it finds a partner, and otherwise stays text."""

    opens = closes = False


def _scan(text: str, links: bool) -> Iterator[Run]:
    ticks = defaultdict(list)
    for run in re.finditer("`+", text):
        ticks[len(run[0])].append(run.start())
    position = 0
    while token := TOKEN.search(text, position):
        start, end = token.span()
        yield Run(text[position:start])
        before, after = text[start - 1 : start] or " ", text[end : end + 2].ljust(2)
        escapes = token["escape"] and token[0][1] not in "\\[]"  # those three are more often TeX than escapes
        if escapes and _in_path(text, start):
            end = start + 1
            yield Run("\\")
        elif escapes:
            yield Run(token[0][1])
        elif token["ticks"] and (found := bisect_left(closers := ticks[end - start], end)) < len(closers):
            code, end = text[end : closers[found]], closers[found] + end - start
            yield Run(code[1:-1] if code[0] == code[-1] == " " and code.strip() else code, (CODE,))
        elif token[0] == "*" and not before.isspace() and GLOB.search(_word_before(text, start)):
            yield Run("*")
        elif token["marks"]:
            yield from _delimiters(token[0], before, after)
        elif token["link"]:
            yield from _link(token, before, links)
        else:
            yield Run(token[0])
        position = end
    yield Run(text[position:])


def _in_path(text: str, position: int) -> bool:
    """Whether the backslash there is in a word like `C:\\_work` or `\\d\\*`, where it escapes nothing."""
    left = (text[max(0, position - LOOK_AROUND) : position] + "\\").rsplit(maxsplit=1)[-1]
    right = text[position : position + LOOK_AROUND].split(maxsplit=1)[0]
    return PATH_OR_PATTERN.search(left + right[1:]) is not None


def _word_before(text: str, position: int) -> str:
    return text[max(0, position - LOOK_AROUND) : position].rsplit(maxsplit=1)[-1]


def _is_latin(character: str) -> bool:
    return character.isascii() and character.isalnum()


def _delimiters(marks: str, before: str, after: str) -> Iterator[Run]:
    """Yields the marks as delimiters. Styling opens only at a word's start, never in a glob, path or formula."""
    following = after[0]
    opens = before.isspace() or before in "([{\"'*_~-:/>" or not before.isascii()
    opens |= marks == "**" and before in ".#" and following.isalpha()
    opens &= not following.isspace() and following not in ",;)]}" and (following != before or before.isalnum())
    opens &= following not in "./" or (len(marks) > 1 and before != "/")
    opens &= after != "/*"  # as in **/*.ts
    closes = not before.isspace() and before not in "([{" and not before == following == "/"
    if marks[0] == "_":
        opens &= not before.isalnum() and before not in "/-:"
        closes &= not following.isalnum() and following not in "/\\(" and not (following == "." and after[1].isalnum())
    elif _is_latin(following):
        closes &= len(marks) > 1 and (before in ":.!?" or not before.isascii())
    for part in (marks[:2], marks[2]) if marks in ("***", "___") else (marks,):
        delimiter = Delimiter(part)
        delimiter.opens, delimiter.closes = opens and part in STYLES, closes
        yield delimiter


def _pair(pieces: list[Run]) -> dict[int, int]:
    """Pairs the delimiters. Returns, by index, +1 for one that starts a style and -1 for one that ends it."""
    waiting: dict[str, list[int]] = defaultdict(list)
    changes = {}
    for index, piece in enumerate(pieces):
        if isinstance(piece, Delimiter):
            if piece.closes and waiting[piece.text]:
                changes[waiting[piece.text].pop()], changes[index] = 1, -1
            elif piece.opens:
                waiting[piece.text].append(index)
    return changes


def _link(token: re.Match[str], before: str, links: bool) -> Iterator[Run]:
    target = token["target"] or token["spaced"]
    url = quote(target, safe="%/:?#[]@!$&'()*+,;=", errors="replace")
    on_the_web = len(url) <= LONGEST_URL and WEB_ADDRESS.fullmatch(url)
    if not on_the_web and (_is_latin(before) or before in "_)]"):  # a call, as in `handlers[name](event)`
        yield Run(token[0])
        return
    label = inline_runs(token["label"], links=False)
    if not any(run.text.strip() for run in label):
        label = [Run(target)]
    if on_the_web and links:
        link = Mark("text_link", url=url)
        yield from (Run(run.text, (link, *(mark for mark in run.marks if mark != CODE))) for run in label)
    else:
        yield from label
        if "".join(run.text for run in label) != target:
            yield Run(f" ({target})")
    yield Run(token["title"] or "")
