"""Finds the secret files that a search through a folder would open."""

import posixpath
import re
from collections import deque
from dataclasses import dataclass
from fnmatch import fnmatchcase

from domain.policy.context import Budget, PolicyContext
from domain.policy.names import folded, is_secret, within

MAX_ENTRIES = 20_000


@dataclass(frozen=True)
class Reach:
    """Which files a search opens, given its flags."""

    hidden: bool = True  # it opens names that start with a dot
    ignored: bool = False  # it opens what .gitignore lists
    only: tuple[str, ...] = ()  # glob filters; in ripgrep they beat both of the above
    skipped: tuple[str, ...] = ()  # names of folders that it stays out of


@dataclass(frozen=True)
class _Ignore:
    """One line of a .gitignore. Where in doubt, a file counts as not ignored."""

    base: str
    pattern: str
    keeps: bool

    def matches(self, path: str, name: str, is_folder: bool) -> bool:
        if self.pattern.endswith("/") and not is_folder:
            return False
        pattern = self.pattern.rstrip("/")
        if self.keeps:
            return fnmatchcase(name, pattern.rpartition("/")[2]) or "[" in pattern or "\\" in pattern
        if "/" not in (anywhere := pattern.removeprefix("**/")):
            return fnmatchcase(name, anywhere)
        parts, wanted = path[len(self.base) :].strip("/").split("/"), pattern.lstrip("/").split("/")
        return len(parts) == len(wanted) and all(map(fnmatchcase, parts, wanted))


def secrets_under(top: str, reach: Reach, context: PolicyContext, budget: Budget) -> tuple[list[str], bool]:
    """The secret files that the search would open, and whether the whole folder was checked. It follows no links."""
    disk, secrets, left = context.disk, list[str](), MAX_ENTRIES
    if not disk.entries(top):
        return [], True
    filters = [name for glob in reach.only for name in _name_patterns(glob)]
    root = None if reach.ignored else repository(top, context)
    above = [folder for folder in _ancestors(top)[1:] if root and within(folder, root)]
    queue = deque([(top, [line for folder in reversed(above) for line in _ignores(folder, context)], bool(root))])
    while queue and left > 0:
        folder, ignores, in_git = queue.popleft()
        entries = disk.entries(folder)
        left -= len(entries) + 1
        budget.spend(len(entries) + 1)
        if not reach.ignored and (".git/" in entries or ".git" in entries):
            ignores, in_git = [], True
        if in_git and ".gitignore" in entries:
            ignores = ignores + _ignores(folder, context)
        for entry in entries:
            name, is_folder = entry.rstrip("/"), entry.endswith("/")
            path = f"{folder.rstrip('/')}/{name}"
            if not is_folder and not is_secret(path, context.tapeline_home):
                continue
            chosen = any(fnmatchcase(folded(name), pattern) for pattern in filters)
            opened = chosen or _opens(path, name, is_folder, reach, ignores)
            if not is_folder and opened and (chosen or not filters):
                secrets.append(path)
            elif is_folder and opened and name != ".git" and name not in reach.skipped:
                # The way to Tapeline's home goes first, so that the limit never hides it.
                add = queue.appendleft if within(context.tapeline_home, path) else queue.append
                add((path, ignores, in_git))
    return secrets, not queue


def repository(folder: str, context: PolicyContext) -> str | None:
    """The root of the git repository that holds the folder, if there is one."""
    return next((each for each in _ancestors(folder) if {".git", ".git/"} & set(context.disk.entries(each))), None)


def _opens(path: str, name: str, is_folder: bool, reach: Reach, ignores: list[_Ignore]) -> bool:
    for line in reversed(ignores):
        if line.matches(path, name, is_folder):
            return line.keeps
    return reach.hidden or not name.startswith(".")


def _ancestors(folder: str) -> list[str]:
    folders = [folder]
    while (parent := posixpath.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def _ignores(folder: str, context: PolicyContext) -> list[_Ignore]:
    lines = (line.rstrip("\r ") for line in context.disk.text(posixpath.join(folder, ".gitignore")).split("\n"))
    return [
        _Ignore(folder, line.removeprefix("!"), line[0] == "!")
        for line in lines
        if line and line[0] != "#" and (line[0] == "!" or not re.search(r"\\|\[[\^\[]", line))
    ]


def _name_patterns(glob: str) -> list[str]:
    """Patterns that match at least the names which the filter does."""
    name = folded(glob).rstrip("/").rpartition("/")[2]
    braces = re.fullmatch(r"([^{}]*)\{([^{}]*)\}([^{}]*)", name)
    names = [braces[1] + choice + braces[3] for choice in braces[2].split(",")] if braces else [name]
    return ["*" if re.search(r"[\[\]{}\\, ]", each) else each for each in names]
