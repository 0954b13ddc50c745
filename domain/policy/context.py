"""The inputs of the policy, and the findings that it collects about one tool call."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from domain.policy.rules import Rule

Mode = Literal["ask", "edits", "auto"]


class Disk(Protocol):
    """The policy's view of the file system. Paths are absolute, and no method raises."""

    def resolve(self, path: str) -> str:
        """The path with its links resolved. It need not exist."""

    def entries(self, folder: str) -> list[str]:
        """The names in a folder; those of subfolders (not of links) end in "/". Empty for anything else."""

    def text(self, path: str) -> str:
        """The first 64 kB or more of a regular file, such as a .gitignore. Empty for anything else."""

    def git_output(self, folder: str, words: Sequence[str]) -> str | None:
        """The output of a read-only git command in that folder. None if it takes too long."""


@dataclass(frozen=True)
class PolicyContext:
    """All that the policy knows besides the tool call: the folders, the mode, the rules and the disk."""

    folder: str  # resolved
    user_home: str
    tapeline_home: str  # resolved
    mode: Mode
    rules: Sequence[Rule]
    disk: Disk
    planning: bool = False  # the person asked for a plan, so whatever may change something asks


class Unclear(Exception):
    """Raised when a tool call cannot be analyzed. Then only a rule for its exact line lets it pass."""


@dataclass
class Budget:
    """Limits how many folder entries are checked for one tool call. Past the limit, the call is Unclear."""

    entries: int = 100_000

    def spend(self, entries: int) -> None:
        self.entries -= entries
        if self.entries < 0:
            raise Unclear


@dataclass
class Findings:
    """The result for one tool call: why its parts may pass, and which rules the other parts would need."""

    context: PolicyContext
    budget: Budget = field(default_factory=Budget)
    reasons: dict[str, None] = field(default_factory=dict)  # dictionaries as ordered sets
    lacking: dict[Rule, None] = field(default_factory=dict)

    def passes(self, reason: str) -> None:
        """Records why a part may pass."""
        self.reasons[reason] = None

    def granted(self, rule: Rule) -> bool:
        """Whether the rule exists. If so, it is recorded as a reason to pass."""
        if held := rule in self.context.rules:
            self.passes(f"rule: {rule.describe()}")
        return held

    def require(self, rule: Rule) -> None:
        """Records the rule as a reason to pass if it exists, and otherwise as lacking."""
        if not self.granted(rule):
            self.lacking[rule] = None
