"""Collects the git ignore rules that a folder inherits from its repository and from the folders above it."""

from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path


def inherited_rules(folder: Path) -> str:
    if not (root := next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)):
        return ""
    above = [each for each in reversed(folder.parents) if each.is_relative_to(root)]
    rules: list[str] = []
    for base, file in ((root, root / ".git/info/exclude"), *((each, each / ".gitignore") for each in above)):
        with suppress(OSError):
            lines = file.read_text("utf-8-sig", "replace").splitlines()
            rules += filter(None, (_rebased(line, folder.relative_to(base).parts) for line in lines))
    return "".join(f"{rule}\n" for rule in rules)


def _rebased(line: str, steps: tuple[str, ...]) -> str:
    """Rewrites an ignore rule so that it means the same in the subfolder `steps`."""
    negation, pattern = ("!", line[1:]) if line.startswith("!") else ("", line)
    if line.startswith("#") or not steps or "/" not in pattern.rstrip("/ "):
        return line
    parts = pattern.removeprefix("/").split("/")
    for step in steps:
        if parts[0] == "**":
            break
        if not fnmatchcase(step, parts.pop(0)) or not any(parts):
            return ""
    return f"{negation}/{'/'.join(parts)}"
