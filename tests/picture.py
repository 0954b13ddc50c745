"""`make picture`: runs a chat with the real Claude Code, and draws its messages as docs/conversation.svg.

Telegram and the model are simulated. Every text and button of the bot's is what the service sent, except
that the scratch home's path is shown as `~`.
"""

import asyncio
import sys
import textwrap
from html import escape
from pathlib import Path

from tests.rig import Edit, Read, Say, missing, staged

PICTURE = Path(__file__).parents[1] / "docs/conversation.svg"
SOURCE = "def total(prices):\n    return sum(prices[1:])\n"
COLUMN, MARGIN, PADDING, LINE, BUTTON = 420, 14, 12, 19, 30  # pixels
BUBBLE, CHARACTERS = 380, 50  # the width of the bot's messages
DIFF_COLOURS = {"+": "#1a7f37", "-": "#cf222e"}


async def converse():
    """Returns two columns of messages. A string is the person's, and anything else is the bot's."""
    async with staged(approvals="ask") as stage:
        (stage.project / "cart.py").write_text(SOURCE)
        await stage.start()
        path, prompt = stage.project / "cart.py", "The cart's total is too low. Fix it."
        reply = Say("Fixed: `total` skipped the first price.")
        stage.model.script(Read(path), Edit(path, "sum(prices[1:])", "sum(prices)"), reply, cue="too low")
        stage.api.say(prompt)
        card = await stage.card()
        stage.api.tap(card, "Once")
        answer = await stage.answer("skipped the first")
        stage.api.say("/diff")
        diff = await stage.answer("1 file changed")
        card, answer, diff = (parse(each, stage.home) for each in (card, answer, diff))
        return [prompt, card], [answer, "/diff", diff]


def parse(shown, home):
    """Returns a message's wrapped lines, each with its style, and its rows of buttons."""
    lines = [
        (piece, style_of(line, shown))
        for line in shown.text.splitlines()
        for piece in textwrap.wrap(line.replace(str(home), "~"), CHARACTERS) or [""]
    ]
    return lines, shown.parameters.get("reply_markup", {}).get("inline_keyboard", [])


def style_of(line, shown):
    """Returns the SVG attributes for one line of a message."""
    if any(line in block for block in shown.styled("pre")):
        return f'font-family="Menlo,Consolas,monospace" font-size="12" fill="{DIFF_COLOURS.get(line[:1], "#444")}"'
    if any(line in block for block in shown.styled("italic")):
        return 'font-style="italic" fill="#555"'
    return 'font-weight="bold"' if line in shown.styled("bold") else ""


def box(x, y, width, height, colour):
    return f'<rect x="{x:g}" y="{y}" width="{width:g}" height="{height}" rx="10" fill="{colour}"/>'


def label(x, y, text, style=""):
    return f'<text x="{x:g}" y="{y}" xml:space="preserve" {style}>{escape(text)}</text>'


def draw_column(messages, left):
    """Returns the column's SVG elements and its height."""
    parts, y = [], MARGIN
    for each in messages:
        if isinstance(each, str):
            width = len(each) * 7 + 2 * PADDING
            x, colour, lines, rows = left + COLUMN - MARGIN - width, "#e1fec6", [(each, "")], []
        else:
            x, width, colour = left + MARGIN, BUBBLE, "#fff"
            lines, rows = each
        height = len(lines) * LINE + PADDING + 4
        parts.append(box(x, y, width, height, colour))
        parts += [label(x + PADDING, y + 3 + LINE * n, *line) for n, line in enumerate(lines, 1) if line[0]]
        y += height + 4
        for row in rows:
            step = (width + 4) / len(row)
            for n, button in enumerate(row):
                parts.append(box(x + n * step, y, step - 4, BUTTON, "#51708c"))
                parts.append(
                    label(x + (n + 0.5) * step - 2, y + 20, button["text"], 'text-anchor="middle" fill="#fff"')
                )
            y += BUTTON + 4
        y += 6
    return parts, y + 4


def svg(columns):
    drawn = [draw_column(messages, n * (COLUMN + MARGIN)) for n, messages in enumerate(columns)]
    width, height = len(columns) * (COLUMN + MARGIN) - MARGIN, max(height for _, height in drawn)
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="Helvetica,Arial,sans-serif" font-size="14">']
    for n, (parts, _) in enumerate(drawn):
        lines += [box(n * (COLUMN + MARGIN), 0, COLUMN, height, "#d5e2ee"), *parts]
    return "\n".join([*lines, "</svg>", ""])


if __name__ == "__main__":
    if problem := missing("claude"):
        sys.exit(problem)
    PICTURE.write_text(svg(asyncio.run(converse())))
