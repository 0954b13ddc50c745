"""What a judgement stands on, and what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from domain.policy.rules import Rule

Mode = Literal["ask", "edits", "auto"]


class Disk(Protocol):
    """Paths are absolute. No method raises."""

    def resolve(self, path: str) -> str:
        """The real path, also of what does not exist."""

    def entries(self, folder: str) -> list[str]:
        """The names in a folder; those of subfolders (not of links) end in "/". Empty for anything else."""

    def text(self, path: str) -> str:
        """The start (64 kB is plenty) of a regular file, here a .gitignore. Empty for anything else."""

    def git_output(self, folder: str, words: Sequence[str]) -> str | None:
        """What git prints there for words that only read. None if that takes too long."""


@dataclass(frozen=True)
class PolicyContext:
    folder: str  # resolved
    user_home: str
    tapeline_home: str  # resolved
    mode: Mode
    rules: Sequence[Rule]
    disk: Disk
    planning: bool = False  # the person asked for a plan, so whatever may change something asks


class Unclear(Exception):
    """Not understood well enough for any rule but an exact line."""


@dataclass
class Budget:
    """How many names one action's searches may still have checked, all together."""

    entries: int = 100_000

    def spend(self, entries: int) -> None:
        self.entries -= entries
        if self.entries < 0:
            raise Unclear


@dataclass
class Findings:
    """Why the parts of one action pass, and the rules that the other parts lack."""

    context: PolicyContext
    budget: Budget = field(default_factory=Budget)
    reasons: dict[str, None] = field(default_factory=dict)  # dictionaries as ordered sets
    lacking: dict[Rule, None] = field(default_factory=dict)

    def passes(self, reason: str) -> None:
        self.reasons[reason] = None

    def granted(self, rule: Rule) -> bool:
        if held := rule in self.context.rules:
            self.passes(f"rule: {rule.describe()}")
        return held

    def require(self, rule: Rule) -> None:
        if not self.granted(rule):
            self.lacking[rule] = None
