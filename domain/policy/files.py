"""Checks a path that is to be read, searched or edited, and records the result in the findings."""

import posixpath
import re

from domain.policy.context import Findings, PolicyContext, Unclear
from domain.policy.names import is_protected, is_secret, within
from domain.policy.rules import Rule
from domain.policy.sweep import Reach, secrets_under

MAX_PATH = 4096


def meanings(path: str, context: PolicyContext) -> list[tuple[str, str]]:
    """Pairs of an absolute path as it is written and with its links resolved.

    There are two pairs when `..` follows a link, since programs resolve that in two ways.
    """
    if len(path) > MAX_PATH or re.search(r"[\0\ud800-\udfff]", path):
        raise Unclear
    named = posixpath.normpath(path)
    spellings = (path, named) if "/.." in path else (named,)
    return [(named, real) for real in dict.fromkeys(map(context.disk.resolve, spellings))]


def secret(context: PolicyContext, *paths: str) -> bool:
    """Whether any of the paths is a secret file."""
    return any(is_secret(path, context.tapeline_home) for path in set(paths))


def read(path: str, found: Findings) -> None:
    """Requires a rule if the path is a secret, or lies outside the folder."""
    for named, real in meanings(path, found.context):
        if secret(found.context, named, real) or not _open_to_reading(real, found):
            found.require(Rule(covers="read", what=real))


def search(path: str, reach: Reach, found: Findings) -> None:
    """As `read`, and also requires a rule for each secret file that a search under the path would open."""
    for named, real in meanings(path, found.context):
        if secret(found.context, named, real):
            found.require(Rule(covers="read", what=real))
        elif not _open_to_reading(real, found) and not (_is_file(real, found) and _may_read(real, found)):
            found.require(Rule(covers="search", what=real))
        secrets, complete = secrets_under(real, reach, found.context, found.budget)
        for each in secrets:
            found.require(Rule(covers="read", what=each))
        if not complete:
            found.require(Rule(covers="search", what=real))


def edit(path: str, found: Findings, *, propose_all: bool) -> None:
    """Requires a rule unless the mode allows the edit. A secret, protected or outside path needs its own rule.

    With `propose_all`, the rule that is lacking for an ordinary file covers all edits in the folder.
    """
    context = found.context
    for named, real in meanings(path, context):
        this, every = Rule(covers="edit", what=real), Rule(covers="edits")
        guarded = secret(context, named, real) or is_protected(named) or is_protected(real)
        if guarded or not within(real, context.folder) or within(context.tapeline_home, real) or real == context.folder:
            found.require(this)
        elif context.mode == "edits":
            found.passes("mode edits")
        elif not (found.granted(every) or found.granted(this)):
            found.require(every if propose_all else this)


def _open_to_reading(real: str, found: Findings) -> bool:
    if inside := within(real, found.context.folder):
        found.passes("reading inside the folder")
    return inside or found.granted(Rule(covers="reads"))


def _is_file(real: str, found: Findings) -> bool:
    return not found.context.disk.entries(real)


def _may_read(real: str, found: Findings) -> bool:
    return found.granted(Rule(covers="read", what=real))
