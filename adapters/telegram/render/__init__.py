"""Renders blocks of text as Telegram messages: plain text with entities, so that no text is ever read as markup."""

from collections.abc import Sequence

from adapters.telegram.render.markdown import code_block, markdown_runs
from adapters.telegram.render.paths import paths_as_code
from adapters.telegram.render.runs import BOLD, FOLDED, ITALIC, Run
from adapters.telegram.render.split import Part, split
from domain.message import Block

__all__ = ["Part", "render"]

LITERAL_MARKS = {"plain": (), "bold": (BOLD,), "italic": (ITALIC,), "folded": (FOLDED,)}


def render(blocks: Sequence[Block], limit: int = 4096) -> list[Part]:
    """Joins the blocks with blank lines, and splits them into parts of at most `limit` UTF-16 units.

    Blank input gives no part.
    """
    runs: list[Run] = []
    for block in blocks:
        if block.text.strip():
            runs += [*_runs(block), Run("\n\n")]
    return split(runs, limit)


def _runs(block: Block) -> list[Run]:
    text = block.text.strip("\r\n")
    if block.style == "markdown":
        return paths_as_code(markdown_runs(text))
    if block.style == "code":
        return [code_block(text, block.language)]
    return paths_as_code([Run(text, LITERAL_MARKS[block.style])], commands=block.style != "folded")
