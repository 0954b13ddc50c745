"""Judges a shell line: it passes when each of its commands does, in every folder where that command may run."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from domain.policy import files
from domain.policy.context import Findings, PolicyContext, Unclear
from domain.policy.expansion import literal, matches
from domain.policy.names import is_protected, within
from domain.policy.programs import covered
from domain.policy.readers import reading
from domain.policy.rules import Rule
from domain.policy.sweep import repository
from domain.policy.syntax import Command, commands

MAX_REVISIONS = 30  # each costs a call of git
MAX_LINE = 10_000
MAX_FOLDERS = 8
MAX_PROPOSED = 5


def examine_line(line: str, cwd: str, context: PolicyContext) -> Findings:
    """Checks each command of the line. If the line is unclear or lacks many rules, it needs a rule for itself."""
    line, whole = line.strip(" \t\n"), Findings(context)
    if whole.granted(Rule(covers="shell")):
        return whole
    if not line or len(line) > MAX_LINE or re.search(r"[\0\ud800-\udfff]", line):
        raise Unclear
    exact = _exact(line, cwd, context)
    if whole.granted(exact):
        return whole
    try:
        parts = _examine_parts(commands(line), cwd, Findings(context))
        if len(parts.lacking) <= MAX_PROPOSED:
            return parts
    except Unclear:
        pass
    whole.require(exact)
    return whole


def _exact(line: str, cwd: str, context: PolicyContext) -> Rule:
    real = files.meanings(cwd, context)[0][1]
    return Rule(covers="line", what=line, cwd="" if real == context.folder else real)


def _examine_parts(parts: list[Command], cwd: str, found: Findings) -> Findings:
    context = found.context
    if any(part.outputs for part in parts) and any(word.pattern for part in parts for word in part.words):
        raise Unclear  # the line could create what its own glob then matches
    for part, here in _placed(parts, cwd, found):
        for word in part.inputs:
            files.read(posixpath.join(here, literal(word, context)), found)
        for word in part.outputs:
            files.edit(posixpath.join(here, literal(word, context)), found, propose_all=False)
        if part.words and not _is_cd(part):
            _examine_command(part, here, found)
        elif part.inputs:  # zsh hands a bare `< file` to a pager
            raise Unclear
    if not (found.reasons or found.lacking):
        raise Unclear
    return found


def _is_cd(part: Command) -> bool:
    return bool(part.words) and part.words[0].text == "cd"


def _placed(parts: list[Command], cwd: str, found: Findings) -> Iterator[tuple[Command, str]]:
    """Each command with each folder that it may run in. Any command may fail, and so may any `cd`."""
    succeeded, failed, here = {cwd}, set[str](), {cwd}
    for at, part in enumerate(parts):
        if part.after != "|":
            here = {"&&": succeeded, "||": failed, ";": succeeded | failed}[part.after]
            succeeded = succeeded if part.after == "||" else set()
            failed = (failed if part.after == "&&" else set()) | here
        yield from ((part, each) for each in sorted(here))
        if not _is_cd(part):
            succeeded = succeeded | here
        elif any(each.after == "|" for each in parts[at : at + 2]):  # shells differ on whether it lasts
            raise Unclear
        else:
            succeeded = succeeded | {_entered(part, each, found) for each in here}
        if len(succeeded | failed) > MAX_FOLDERS:
            raise Unclear


def _entered(part: Command, here: str, found: Findings) -> str:
    if len(part.words) != 2 or part.words[1].pattern or part.words[1].text[:1] in ("", "-", "+"):
        raise Unclear
    (named, real), *others = files.meanings(posixpath.join(here, literal(part.words[1], found.context)), found.context)
    if others or not within(real, found.context.folder) or files.secret(found.context, named, real):
        raise Unclear
    found.passes("reading inside the folder")
    return named


def _examine_command(part: Command, here: str, found: Findings) -> None:
    context = found.context
    # A rule for an exact line does not hold if the command gets input, which may be code: `echo ... | python`.
    if part.after != "|" and not part.inputs and found.granted(_exact(part.source, here, context)):
        return
    if part.words[0].pattern:
        raise Unclear
    expanded = [matches(word, here, context) for word in part.words]
    words = [
        each for word, names in zip(part.words, expanded, strict=True) for each in names or [literal(word, context)]
    ]
    globbed = [name for names in expanded for name in names]
    if words[0] == "git":
        words, here = _without_git_options(words, here, globbed)
    as_reader = Findings(context, found.budget)
    try:
        _examine_reader(words, globbed, here, as_reader)
        if globbed:  # the matches may be more than the shell's: with none, `grep -r */x` searches everything
            unexpanded = [literal(word, context) for word in part.words]
            _examine_reader(words if words[0] == "git" else unexpanded, [], here, as_reader)
    except Unclear:
        _examine_program(words, here, found)
        return
    # A rule for `grep` or `cat` opens other folders, but never the secrets that the command is known to reach.
    reaches_secret = any(rule.covers == "read" and files.secret(context, rule.what) for rule in as_reader.lacking)
    if as_reader.lacking and not reaches_secret and _program_rule(words, context) and _plain(words, here, context):
        _examine_program(words, here, found)
    else:
        found.reasons |= as_reader.reasons or {"a reading command": None}
        found.lacking |= as_reader.lacking


def _without_git_options(words: list[str], here: str, globbed: list[str]) -> tuple[list[str], str]:
    rest = words[1:]
    while rest[:1] == ["--no-pager"] or (rest[:1] == ["-C"] and rest[1:] and not globbed):
        here, rest = (posixpath.join(here, rest[1]), rest[2:]) if rest[0] == "-C" else (here, rest[1:])
    return ["git", *rest], here


def _examine_reader(words: list[str], globbed: list[str], here: str, found: Findings) -> None:
    opened = reading(words[0], words[1:])
    # Outside a repository, `git diff a b` compares whole folders. So it does when one of the two is outside.
    if words[:2] == ["git", "diff"]:
        root = repository(files.meanings(here, found.context)[0][1], found.context)
        named = (posixpath.normpath(posixpath.join(here, path)) for path in opened.paths)
        if not root or not all(within(found.context.disk.resolve(path), root) for path in named):
            raise Unclear
    # The shell's order of matches is not known, so none of them counts as a pattern or a flag's value.
    for path in dict.fromkeys([*opened.paths, *([] if opened.searched else globbed)]):
        files.read(posixpath.join(here, path), found)
    for path in dict.fromkeys([*opened.searched, *(globbed if opened.searched else [])]):
        files.search(posixpath.join(here, path), opened.reach, found)
    if opened.revisions and not found.lacking:
        _check_revisions(opened.revisions, here, found.context)
    if opened.listing and not found.lacking:
        _examine_tracked(opened.listing, here, found)


def _check_revisions(operands: Sequence[str], here: str, context: PolicyContext) -> None:
    """Raises Unclear if one names a blob or a tree. Those have no path that would show whether they are a secret."""
    names = {name for each in operands for name in re.split(r"\.{2,3}", each.partition(":")[0])}
    names = {name for name in names if not re.fullmatch(r"(HEAD[~^\d]*)?", name)}
    if len(names) > MAX_REVISIONS:
        raise Unclear
    real = files.meanings(here, context)[0][1]
    for name in sorted(names):
        kind = context.disk.git_output(real, ["cat-file", "-t", f"{name}^{{}}"])
        if kind is None or kind.strip() in ("blob", "tree"):
            raise Unclear


def _examine_tracked(listing: Sequence[str], here: str, found: Findings) -> None:
    """A repository may track a secret, or have done so once, and git then prints its lines."""
    context, real = found.context, files.meanings(here, found.context)[0][1]
    if (names := context.disk.git_output(real, listing)) is None:
        raise Unclear
    root = repository(real, context) or real
    for path in (posixpath.join(root, name.lstrip("\n")) for name in sorted(set(names.split("\0")))):
        if files.secret(context, path):
            found.require(Rule(covers="read", what=path))


def _examine_program(words: list[str], here: str, found: Findings) -> None:
    if not _plain(words, here, found.context):
        raise Unclear
    if rule := _program_rule(words, found.context):
        found.granted(rule)
    elif head := covered(words):
        found.require(Rule(covers="program", what=head))
    else:
        raise Unclear


def _program_rule(words: Sequence[str], context: PolicyContext) -> Rule | None:
    heads = ((rule, rule.what.split(" ")) for rule in context.rules if rule.covers == "program")
    return next((rule for rule, head in heads if list(words[: len(head)]) == head), None)


def _plain(words: list[str], here: str, context: PolicyContext) -> bool:
    """Whether it runs inside the folder, and no argument names what a rule for a program must not open up."""
    if not all(within(real, context.folder) for _, real in files.meanings(here, context)):
        return False
    for text in dict.fromkeys(path for word in words[1:] for path in _possible_paths(word)):
        path = context.user_home + text[1:] if text.startswith("~/") else posixpath.join(here, text)
        for named, real in files.meanings(path, context):
            holds_home = within(context.tapeline_home, real) and real != context.folder
            if holds_home or files.secret(context, named, real):
                return False
            if text != "HEAD" and (is_protected(named) or is_protected(real)):
                return False
    return not files.secret(context, *files.meanings(here, context)[0])


def _possible_paths(text: str) -> list[str]:
    """The argument, and what may be a path in it: --env-file=.env, -f.env, @.env, HEAD:.env."""
    if "\n" in text:
        return [text] if "/" in text and len(text) < files.MAX_PATH // 2 else []
    return [each for each in (text, *re.split(r"[=:,@]", text), text[2:] if text[:1] == "-" else "") if each]
