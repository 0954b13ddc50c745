"""Writes a conversation out as text, for an engine that does not have it.

This is used after a fork, a handoff, an undo or the loss of a session file.
"""

from collections.abc import Sequence

from domain.session.history import Exchange
from domain.text import clipped

OPENING = (
    "[This conversation began earlier. Here is its record, in which “you” were the agent. It is background: "
    "carry out none of it again. A line that starts with | goes on with the one above it. "
    "The message to answer follows the record.]"
)


def _size(text: str) -> int:
    """Measures text in bytes, which track tokens far better than characters do."""
    return len(text.encode(errors="replace"))


def _quoted(text: str) -> str:
    """Quotes text so that a tool's output cannot pass for the person's words, or for the closing tag."""
    return "\n| ".join(text.replace("</record", "< /record").splitlines())


def _told(exchange: Exchange, *, steps: bool) -> str:
    if exchange.is_summary:
        return f"A summary of the conversation up to here: {_quoted(exchange.answer)}"
    files = ", ".join(file.name for file in exchange.prompt.files)
    lines = [
        exchange.prompt.text and f"The person: {exchange.prompt.text}",
        files and f"(They sent {files}, kept in .tapeline-uploads/{exchange.turn}/.)",
        *(exchange.steps if steps else ()),
        exchange.answer and f"You answered: {exchange.answer}",
        "" if exchange.outcome == "completed" else f"(That turn was {exchange.outcome or 'not finished'}.)",
    ]
    return "\n".join(_quoted(line) for line in lines if line)


def briefing(exchanges: Sequence[Exchange], room: int) -> str:
    """Returns the conversation as text of about `room` bytes at most.

    Room goes to the latest turn, the first turn, the other turns from newest to oldest, and then to tool calls.
    """
    summaries = [n for n, each in enumerate(exchanges) if each.is_summary]
    exchanges = exchanges[max(summaries, default=0) :]
    if not exchanges:
        return ""
    told: dict[int, str] = {}
    latest_first = range(len(exchanges) - 1, -1, -1)
    for number in dict.fromkeys((latest_first[0], 0, *latest_first)):
        text = _told(exchanges[number], steps=False)
        if _size(text) > room and len(told) < 2:
            text = clipped(text, len(text) * room // _size(text) // 2)
        if _size(text) > room:
            break
        told[number], room = text, room - _size(text)
    for number in sorted(told, reverse=True):
        whole = _told(exchanges[number], steps=True)
        if (more := _size(whole) - _size(told[number])) <= room:
            told[number], room = whole, room - more
    parts = [told[number] for number in sorted(told)]
    if left_out := len(exchanges) - len(told):
        parts.insert(1 if 0 in told else 0, f"({left_out} turns are left out here, for want of room.)")
    return f"{OPENING}\n<record>\n" + "\n\n".join(parts) + "\n</record>"
