"""Runs a loop, in which the agent reviews and continues its own work for several rounds.

The loop's state travels in each round's prompt, so a crash cannot lose it.
"""

import re

from domain.turn import Loop, Prompt

MOST_ROUNDS = 100
COMPLETE = re.compile(r"(?:^|[.!] )[ `*_>#-]{0,8}RALPH_COMPLETE\W{0,3}:", re.MULTILINE)
RULE = "When all of it is done and checked, and only then, end your answer with the line `RALPH_COMPLETE: summary`."


def is_complete(answer: str) -> bool:
    return bool(COMPLETE.search(answer))


def next_round(loop: Loop, answer: str) -> Prompt | None:
    if is_complete(answer) or loop.round >= loop.rounds:
        return None
    text = f"Review your work so far, mend what is wrong and do what is missing. The task is:\n\n{loop.task}"
    return Prompt(text=text, loop=loop.replace(round=loop.round + 1))


def progress_line(loop: Loop, answer: str) -> str:
    if is_complete(answer):
        return f"🔁 Complete in round {loop.round} of {loop.rounds}."
    if loop.round >= loop.rounds:
        return (
            f"🔁 The limit of {loop.rounds} is reached, so the loop ends. The agent has not said that the work is done."
        )
    return f"🔁 Round {loop.round} of {loop.rounds}. /stop ends the loop."
