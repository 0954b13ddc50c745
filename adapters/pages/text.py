"""Extracts a page's text, with one line for each block so that diffs are short."""

import re
import sys

from selectolax.lexbor import LexborHTMLParser

UNSEEN = ["script", "style", "noscript", "template", "svg", "iframe"]
BLOCKS = (
    "p,div,br,li,tr,dt,dd,h1,h2,h3,h4,h5,h6,title,pre,blockquote,section,article,header,footer,nav,aside,main,table,"
    "ul,ol,form,option,figcaption,hr"
)
BREAK = "\u2029"
LONG_LINE = 400
# Long lines are split at punctuation. With a fixed width, one new word would move every later split.
PAUSE = re.compile(r"(?<=[.!?;。]) |(?<=[,}\]]),? ?(?=[\"{\[])")


def lines_of(blocks: list[str]) -> str:
    lines = [line for block in blocks if (line := " ".join(block.split()))]
    return "\n".join(PAUSE.sub("\n", line) if len(line) > LONG_LINE else line for line in lines)


def of_html(source: str) -> str:
    page = LexborHTMLParser(source)
    page.strip_tags(UNSEEN)
    for node in page.css(BLOCKS):
        node.insert_before(BREAK)
        node.insert_after(BREAK)
    for node in page.css("td,th,button,label"):
        node.insert_after(" ")
    return lines_of(page.root.text().split(BREAK)) if page.root else ""


if __name__ == "__main__":
    sys.stdout.buffer.write(of_html(sys.stdin.buffer.read().decode()).encode(errors="replace"))
