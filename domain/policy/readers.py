"""The commands that only read, their harmless flags, and what each would open.

A flag is listed when it writes nothing, runs nothing, follows no links, names no file and lets the command end.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from domain.policy.context import Unclear
from domain.policy.flags import split
from domain.policy.sweep import Reach


@dataclass(frozen=True)
class Reading:
    """The files that a read-only command opens, and the folders that it searches."""

    paths: Sequence[str] = ()
    searched: Sequence[str] = ()
    reach: Reach = Reach()  # noqa: RUF009 - frozen
    listing: Sequence[str] = ()  # git's arguments for the names of the files whose lines the command prints
    revisions: Sequence[str] = ()  # operands that git may take for the name of an object to print


_NUMBER = "-0123456789"
_OF_FILES = {
    "cat": "-AbeEnstTv",
    "head": f"{_NUMBER} -qv -nc= --lines= --bytes=",
    "tail": f"{_NUMBER} -qv -nc= --lines= --bytes=",
    "wc": "-clmwL --lines --words --bytes --chars",
    "nl": "-bnsvw=",
    "cut": "-s -bcdf=",
    "sort": "-bdfghnrsuV -kt=",
    "uniq": "-cdiu",
    "stat": "-c= --format=",
    "file": "-bi --mime --mime-type",
    "realpath": "",
    "readlink": "-f",
    "cmp": "-ls",
    "sha256sum": "",
    "md5sum": "",
}
_OF_FOLDERS = {
    "ls": "-1aAcCdFGghilmnoprRsStux --all --almost-all --color --group-directories-first --human-readable",
    "du": "-achkms -d= --max-depth=",
}
_OF_NOTHING = {"pwd": "-LP", "true": "", "false": "", "which": "-a", "basename": "", "dirname": "", "tr": "-cds"}
_OF_NOTHING |= {"whoami": "", "uname": "-amnrsv"}
_TREE = "-adfFhiCs -LIP= --dirsfirst --noreport --gitignore"
_MATCHING = (
    "-acFHhilnoqsvwx -ABCem= --after-context= --before-context= --regexp= --max-count= --color --count --fixed-strings"
    " --ignore-case --line-number --files-with-matches --files-without-match --only-matching --invert-match --quiet"
    " --word-regexp --with-filename --no-filename --no-messages"
)
_GREP = f"{_MATCHING} {_NUMBER} -EILPr --context --extended-regexp --recursive --include= --exclude= --exclude-dir="
_RG = (
    f"{_MATCHING} -INPSUpu. -gtTMd= --context= --color= --glob= --iglob= --type= --type-not= --max-columns= --sort="
    " --max-depth= --max-filesize= --files --hidden --no-ignore --no-ignore-vcs --smart-case --case-sensitive --json"
    " --heading --no-heading --no-line-number --column --multiline --multiline-dotall --pcre2 --count-matches --stats"
    " --trim --vimgrep --max-columns-preview"
)
_GIT_DIFF = (
    f"{_NUMBER} -bMpRsuUwz -SG= --stat --shortstat --numstat --name-only --name-status --summary --patch --no-patch"
    " --unified --color --no-color --word-diff --color-words --diff-filter= --ignore-all-space --ignore-space-change"
    " --check --no-ext-diff --no-textconv --find-renames --no-renames --minimal --patience --histogram --raw --relative"
)
_GIT_LOG = (
    f"{_GIT_DIFF} -i -n= --oneline --graph --decorate --no-decorate --all --branches --tags --remotes --pretty --format"
    " --abbrev-commit --date= --since= --until= --after= --before= --author= --grep= --max-count= --skip= --reverse"
    " --follow --merges --no-merges --first-parent --left-right"
)
_GIT = {
    "status": "-bsuz -no --short --branch --porcelain --untracked-files --ignored",
    "diff": f"{_GIT_DIFF} --cached --staged --quiet --exit-code --merge-base",
    "log": _GIT_LOG,
    "show": _GIT_LOG,
    "blame": "-elsw -L= --date= --porcelain --line-porcelain",
    "ls-files": "-cdmosz --cached --deleted --modified --others --stage --exclude-standard",
    "rev-parse": "-q --abbrev-ref --short --verify --show-toplevel --git-dir --is-inside-work-tree",
    "rev-list": "-n= --count --left-right --max-count= --all",
    "merge-base": "--is-ancestor",
    "describe": "--tags --always --abbrev --long",
    "check-ignore": "-qv",
}
_GIT_LINES = ("-p", "-u", "-U", "--patch", "--unified", "--word-diff", "--color-words", "--check")
_GIT_COUNTS = ("-s", "--no-patch", "--stat", "--shortstat", "--numstat", "--name-only", "--name-status", "--raw")
_GIT_FORM = r"--(oneline|format|pretty|graph|relative|check|quiet|no-patch|name-status|find-renames)(=.*)?|-s"
# With an operand these would create something.
_GIT_LISTS = {
    "branch": "-arv --all --remotes --list --show-current --verbose --sort= --no-color",
    "tag": "-l --list --sort=",
    "remote": "-v --verbose",
    "stash list": "",
    "worktree list": "--porcelain",
}
_FIND_SWITCHES = r"-(print0?|prune|empty|not|o|a|or|and)|[!()]"
_FIND_TESTS = r"-(i?name|i?path|type|maxdepth|mindepth|size|mtime|mmin)"
_SED_PRINT = r"(\d+|\$|/[\w ^$.*#:(=-]+/)(,(\+?\d+|\$|/[\w ^$.*#:(=-]+/))?p"


def is_reader(program: str) -> bool:
    """Whether the program is one of the known read-only commands."""
    return any(program in table for table in (_OF_FILES, _OF_FOLDERS, _OF_NOTHING, _SPECIAL))


def reading(program: str, words: Sequence[str]) -> Reading:
    """What the command opens. Raises Unclear if it may do more than read."""
    if program in _SPECIAL:
        return _SPECIAL[program](words)
    if program in _OF_NOTHING:
        split(words, _OF_NOTHING[program])
        return Reading()
    if program in _OF_FOLDERS:
        given = split(words, _OF_FOLDERS[program])
        return Reading(given.operands or ["."])
    if program not in _OF_FILES:
        raise Unclear
    given = split(words, _OF_FILES[program])
    if program == "uniq" and given.late:  # its second file is its output
        raise Unclear
    if program == "tail" and any(each.startswith("+") for each in given.operands):  # +1f follows
        raise Unclear
    return Reading([*given.operands, *given.late])


def _printf(words: Sequence[str]) -> Reading:
    # -v and %n set variables, and zsh takes the argument of %d for arithmetic.
    if not words or re.match(r"-[^-]|--$", words[0]) or "%" in re.sub(r"%%|%-?\d*s", "", words[0]):
        raise Unclear
    return Reading()


def _command(words: Sequence[str]) -> Reading:
    if list(words[:1]) != ["-v"]:
        raise Unclear
    return Reading()


def _sed(words: Sequence[str]) -> Reading:
    given = split(words, "-n")
    if not given.operands or not all(re.fullmatch(_SED_PRINT, p.strip()) for p in given.operands[0].split(";")):
        raise Unclear
    return Reading(given.operands[1:])


def _find(words: Sequence[str]) -> Reading:
    count = next((at for at, each in enumerate(words) if each.startswith(("-", "!", "("))), len(words))
    rest = iter(words[count:])
    for each in rest:
        if re.fullmatch(_FIND_TESTS, each):
            next(rest, None)
        elif not re.fullmatch(_FIND_SWITCHES, each):
            raise Unclear
    return Reading(words[:count] or ["."])


def _tree(words: Sequence[str]) -> Reading:
    # It takes a value from the next word, and reads on in this one: `-Lo 1 FILE` writes.
    if any(re.match(r"-[a-zA-Z]*(L\d*\D|[IP].)", each) for each in words):
        raise Unclear
    return Reading(split(words, _TREE).operands or ["."])


def _grep(words: Sequence[str]) -> Reading:
    given = split(words, _GREP)
    if "" in given.values("--context"):  # GNU grep takes the next word for its value, and BSD grep for the pattern
        raise Unclear
    files = given.operands[0 if given.has("-e", "--regexp") else 1 :]
    if given.operands and given.has("-e", "--regexp"):
        files += given.late
    if not given.has("-r", "--recursive"):
        return Reading(files)
    # Beside --exclude, GNU grep also opens the files that match neither.
    only = () if given.has("--exclude") else given.values("--include")
    return Reading(searched=files or ["."], reach=Reach(ignored=True, only=only, skipped=given.values("--exclude-dir")))


def _rg(words: Sequence[str]) -> Reading:
    given = split(words, _RG)
    files = given.operands[0 if given.has("-e", "--regexp", "--files") else 1 :]
    if given.has("--files"):
        return Reading(files or ["."])
    globs = given.values("-g", "--glob", "--iglob")
    globs += tuple(each[1:] for each in given.values("-g") if each.startswith("="))  # it reads -g=x as -g x
    reach = Reach(
        hidden=given.has("-u", "-.", "--hidden", "-t", "--type"),  # a type brings its hidden files with it
        ignored=given.has("-u", "--no-ignore", "--no-ignore-vcs"),
        only=tuple(each for each in globs if not each.startswith("!")),
    )
    return Reading(searched=files or ["."], reach=reach)


def _git(words: Sequence[str]) -> Reading:
    for name, allowed in _GIT_LISTS.items():
        if list(words[: len(head := name.split())]) == head and not split(words[len(head) :], allowed).operands:
            return Reading(["."])
    if not words or words[0] not in _GIT:
        raise Unclear
    paths, given = ["."], split(words[1:], _GIT[words[0]])
    # git reads its arguments in several passes, and the first takes such a value for a flag.
    if any(value.startswith("-") and value in words for _, value in given.flags):
        raise Unclear
    for operand in given.operands:
        if not operand.startswith((":!", ":^", ":(exclude)")):
            if operand.startswith(":"):
                raise Unclear
            paths += {operand, operand.partition(":")[2] or operand}  # HEAD:.env
    by_default = words[0] != "log" and not given.has(*_GIT_COUNTS)
    end = words.index("--") if "--" in words else len(words)
    revisions = [each for each in given.operands if each in words[:end]] if words[0] in ("diff", "show") else []
    if words[0] not in ("diff", "show", "log") or not (by_default or given.has(*_GIT_LINES)):
        return Reading(paths, revisions=revisions)
    if any(re.fullmatch(r"-[a-zA-Z0-9]*(s.+|.s)", each) and each[1] not in "SG" for each in words):
        raise Unclear  # -s among other letters would make the listing fail
    choosing = [each for each in words[1:end] if not re.fullmatch(_GIT_FORM, each, re.DOTALL)]
    form = ["--name-only", "-z", "--no-renames", "--no-relative", *(["--format="] if words[0] != "diff" else [])]
    return Reading(paths, listing=[words[0], *form, *choosing, *words[end:]], revisions=revisions)


_SPECIAL = {
    "echo": lambda _: Reading(),
    "printf": _printf,
    "command": _command,
    "sed": _sed,
    "find": _find,
    "tree": _tree,
    "grep": _grep,
    "egrep": _grep,
    "rg": _rg,
    "git": _git,
}
