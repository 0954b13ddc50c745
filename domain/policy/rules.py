"""Rules that let tool calls pass: their stored form, their description, and their syntax in `allowed_tools`."""

import re
from typing import Literal

from domain.values import Value

_WORDS = {
    "line": "exactly this command: {}",
    "program": "`{}` with any arguments",
    "shell": "every shell command",
    "read": "reading {}",
    "search": "searching the files under {}",
    "reads": "reading anywhere, except secrets",
    "edit": "edits to {}",
    "edits": "edits inside this folder",
    "tool": "the tool {}",
    "tools": "every tool whose name starts with {}",
}


class Rule(Value):
    """One permission, from an Always button or from `allowed_tools`."""

    covers: Literal["line", "program", "shell", "read", "search", "reads", "edit", "edits", "tool", "tools"]
    what: str = ""  # a line, a program's first words, a real path or a tool's name
    cwd: str = ""  # where a line runs, when not in the folder itself

    def describe(self) -> str:
        """What the rule covers, in words for a person."""
        return _WORDS[self.covers].format(self.what) + (f" (run in {self.cwd})" if self.cwd else "")


_READ_TOOLS = {"read", "Grep", "Glob", "glob", "LS"}  # in lower case, `grep` and `ls` are programs
_EDIT_TOOLS = {"edit", "write", "multiedit", "notebookedit", "apply_patch"}
_EXPECTED = (
    'Write a tool ("Read", "Edit", "Bash", "WebFetch", "mcp__memory__*"), a program with any arguments '
    '("pytest", "Bash(git commit:*)") or one exact command ("Bash(npm test)").'
)


def parse_rule(entry: str) -> Rule:
    """The rule for one `allowed_tools` entry."""
    text = entry.strip()
    if call := re.fullmatch(r"(?:bash|shell)\s*\((.*)\)", text, re.IGNORECASE | re.DOTALL):
        line = call[1].strip()
        if line.endswith((":*", " *")) or line == "*":
            return _program(line, entry)
        if line:
            return Rule(covers="line", what=line)
    if text.lower() in ("bash", "shell"):
        return Rule(covers="shell")
    if {text, text.lower()} & _READ_TOOLS:
        return Rule(covers="reads")
    if text.lower() in _EDIT_TOOLS:
        return Rule(covers="edits")
    if text.lower().startswith("mcp__"):
        if re.fullmatch(r"[\w.-]+\*", text):
            return Rule(covers="tools", what=text[:-1])
        if not re.fullmatch(r"[\w.-]{6,}", text):
            raise ValueError(f"{entry!r} names no MCP server or tool. {_EXPECTED}")
        return Rule(covers="tool", what=text) if "__" in text[5:] else Rule(covers="tools", what=f"{text}__")
    if text.lower() in ("webfetch", "websearch") or re.fullmatch(r"[A-Z][A-Za-z]+", text):
        return Rule(covers="tool", what=text)
    if text == "*":
        raise ValueError(f'To allow everything, set approvals = "auto". {_EXPECTED}')
    return _program(text, entry)


def _program(text: str, entry: str) -> Rule:
    if text == "*":
        return Rule(covers="shell")
    words = text.removesuffix(":*").removesuffix(" *").split()
    if not words or not all(re.fullmatch(r"[\w./:@+=-]+", word) for word in words):
        raise ValueError(f"{entry!r} is not a tool or a command. {_EXPECTED}")
    return Rule(covers="program", what=" ".join(words))
