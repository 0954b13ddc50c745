"""Builds the text of one frame of the live preview."""

import os

from adapters.app.core.live_turns import LiveTurn
from adapters.app.queries.formatting import TODO_MARKS, duration
from adapters.app.system.masking import Secrets
from domain.chat import Verbosity
from domain.message import Block, markdown
from domain.text import headline

SHOWN_TEXT = 2_500
STEPS = {"quiet": (0, 0), "normal": (4, 60), "full": (8, 110)}  # how many, and how wide
MARKS = {"running": "⏳", "done": "✓", "failed": "✗"}


def work(live: LiveTurn, folder: str, verbosity: Verbosity, secrets: Secrets) -> list[Block]:
    """Returns the turn's latest text, tool calls, changed files and todos, as far as the verbosity shows them."""
    text = secrets.mask_unfinished(live.text)
    if len(text) > SHOWN_TEXT:
        cut, text = text[:-SHOWN_TEXT], text[-SHOWN_TEXT:]
        text = ("```\n…" if cut.count("```") % 2 else "…") + text
    blocks = [markdown(text)] if text else []
    count, width = STEPS[verbosity]
    if not count:
        return blocks

    def brief(subject: str, room: int = width) -> str:
        return headline(secrets.mask(subject).replace(folder + os.sep, ""), room)

    steps = list(live.steps.values())[-count:]
    lines = [f"{MARKS[step.state]} {brief(step.action.label, 30)} {brief(step.action.subject)}" for step in steps]
    if live.changed:
        lines.append(f"Changed: {brief(', '.join(live.changed), width * 2)}")
    first_open = next((number for number, todo in enumerate(live.todos) if todo.status != "done"), 0)
    lines += [f"{TODO_MARKS[todo.status]} {brief(todo.text, 50)}" for todo in live.todos[max(0, first_open - 3) :][:8]]
    return [*blocks, Block(text="\n".join(lines))] if lines else blocks


def status(pause: str, seconds: float) -> Block:
    """Returns the frame's last line: why the work has paused, or else how long it has run."""
    return Block(text=pause or f"Working · {duration(seconds)}", style="italic")
