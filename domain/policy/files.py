"""Whether a path may be read, searched or edited."""

import posixpath
import re

from domain.policy.context import Findings, PolicyContext, Unclear
from domain.policy.names import is_protected, is_secret, within
from domain.policy.rules import Rule
from domain.policy.sweep import Reach, secrets_under

MAX_PATH = 4096


def meanings(path: str, context: PolicyContext) -> list[tuple[str, str]]:
    """An absolute path as named and as it really is: twice when `..` follows a link, as programs differ there."""
    if len(path) > MAX_PATH or re.search(r"[\0\ud800-\udfff]", path):
        raise Unclear
    named = posixpath.normpath(path)
    spellings = (path, named) if "/.." in path else (named,)
    return [(named, real) for real in dict.fromkeys(map(context.disk.resolve, spellings))]


def secret(context: PolicyContext, *paths: str) -> bool:
    return any(is_secret(path, context.tapeline_home) for path in set(paths))


def read(path: str, found: Findings) -> None:
    for named, real in meanings(path, found.context):
        if secret(found.context, named, real) or not _open_to_reading(real, found):
            found.require(Rule(covers="read", what=real))


def search(path: str, reach: Reach, found: Findings) -> None:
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
