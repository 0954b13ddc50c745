"""The types for styled text, which the Markdown parser makes and the splitter cuts into messages."""

from typing import NamedTuple


class Mark(NamedTuple):
    """A style: a Telegram entity without its offset and length."""

    type: str
    url: str = ""
    language: str = ""


class Run(NamedTuple):
    """Text in one style. Marks go from the outermost in, so entities made from runs always nest."""

    text: str
    marks: tuple[Mark, ...] = ()


BOLD = Mark("bold")
ITALIC = Mark("italic")
STRUCK = Mark("strikethrough")
CODE = Mark("code")
QUOTE = Mark("blockquote")
FOLDED = Mark("expandable_blockquote")
