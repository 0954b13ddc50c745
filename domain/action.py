"""Describes a tool call in the same terms for every engine."""

import re
from typing import Literal

from domain.values import Value

Kind = Literal[
    "read",  # reads or lists `paths`
    "search",  # reads the contents of every file under `paths`
    "edit",  # creates, changes or removes `paths`
    "shell",  # runs `command`
    "web",
    "mcp",
    "internal",  # touches only the agent's own state: its todo list, starting a subagent
    "question",  # asks the person `questions`
    "plan",  # offers the plan in `detail`
    "other",
]


class Option(Value):
    label: str
    description: str = ""


class Question(Value):
    text: str
    options: tuple[Option, ...] = ()
    multiple: bool = False


class Action(Value):
    kind: Kind = "other"
    tool: str = ""  # the engine's own name for it
    command: str = ""
    cwd: str = ""  # where the command runs and relative paths start; empty for the session's folder
    paths: tuple[str, ...] = ()
    diff: str = ""
    detail: str = ""  # whatever else the person must see to judge it: an address, a pattern, arguments
    questions: tuple[Question, ...] = ()

    @property
    def label(self) -> str:
        """Returns the tool's name in plain words, such as "Read File" for `mcp__fs__read_file`."""
        if self.kind == "shell":
            return "Run"
        name = self.tool.rpartition("__")[2] or self.kind
        return " ".join(word[0].upper() + word[1:] for word in re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name) if word)

    @property
    def subject(self) -> str:
        return self.command or ", ".join(self.paths) or self.detail
