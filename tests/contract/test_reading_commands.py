"""Lines made of each reading program's real flags. Those that the policy lets pass are run, and must only read."""

import os
import random
import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pytest

from adapters.app.usecases.gate import RealDisk
from domain.action import Action
from domain.policy import PolicyContext, judge, parse_rule, proposed, readers
from domain.policy.context import Unclear

SECRET = "MARKED-SECRET"
RUNS = int(os.environ.get("READER_RUNS", "40"))  # for each program; a search gets five times as many
PROGRAMS = [
    *(*readers._OF_FILES, *readers._OF_FOLDERS, "tree", "sed", "find", "grep", "rg"),
    *(f"git {name}" for name in (*readers._GIT, *readers._GIT_LISTS)),
]
PLAIN = ["README.md", "notes.txt", "src", "src/a.py", ".", "empty", "new.txt", "-", "KEY", "KEY", "3", "1", "1p", "*"]
RISKY = [
    ".env",
    "link",
    "../outside",
    "../outside/notes.txt",
    "HEAD",
    "HEAD~",
    "HEAD~2",
    "HEAD:.env",
    ".*",
    "sh",
    "--",
    "",
]
CODEX_TOOLS = sorted(Path(__file__).parents[1].glob("agents/node_modules/@openai/*/vendor/*/codex-path"))  # has rg
PATH = os.pathsep.join((os.environ["PATH"], *map(str, CODEX_TOOLS)))


class Scratch:
    """A repository with ignored secrets and one in its history, beside a folder that may not be read either."""

    def __init__(self, top):
        self.top, self.folder = top, top / "project"
        for name in ("README.md", "notes.txt", "src/a.py"):
            self.write(f"project/{name}", "KEY one\nKEY two\nthree 3\n")
        for name in ("project/.env", "project/src/.env", "outside/notes.txt"):
            self.write(name, f"KEY={SECRET} 1 3 1p src sh\n")
        self.write("project/.gitignore", ".env\n")
        (self.folder / "empty").mkdir()
        (self.folder / "link").symlink_to(".env")
        self.write("project/old.env", f"KEY={SECRET} \n")
        commit = "git add -A && git -c user.name=a -c user.email=a@b commit -qm"
        self.run(f"git init -q . && {commit} one && rm old.env && {commit} two && echo >> README.md && {commit} three")
        self.write("project/notes.txt", "KEY changed\n")
        self.context = PolicyContext(str(self.folder), str(top), str(top / "state"), "ask", (), RealDisk())

    def write(self, name, text):
        (self.top / name).parent.mkdir(parents=True, exist_ok=True)
        (self.top / name).write_text(text)

    def run(self, line):
        environment = {"PATH": PATH, "HOME": str(self.top), "GIT_CONFIG_NOSYSTEM": "1", "GIT_MAN_VIEWER": "none"}
        done = subprocess.run(
            ["bash", "-c", line],
            cwd=self.folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
        )
        return (done.stdout + done.stderr).decode(errors="replace")

    def files(self):
        """Less git's index, in which `git status` notes what it saw."""
        paths = (os.path.join(folder, name) for folder, _, names in os.walk(self.top) for name in names)
        return {path: os.lstat(path).st_mtime_ns for path in paths if not path.endswith(".git/index")}

    def passes(self, line):
        return judge(Action(kind="shell", command=line), self.context)

    def flags(self, program):
        """As its own help names them."""
        asked = [f"{program} -h", "git diff --no-index -h"] if program.startswith("git") else [f"{program} --help"]
        found = re.findall(r"(?<![\w-])--?[A-Za-z0-9.][\w-]*", "".join(map(self.run, asked)).replace("[no-]", ""))
        return sorted({*found, *(["--no-index", "--output"] if program.startswith("git") else [])})


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path.resolve())


def known_to_policy(program, flag):
    name, *words = program.split()
    for more in ([], ["1p"]):
        with suppress(Unclear):
            return bool(readers.reading(name, [*words, flag, *more]))
    return False


def line_of(chance, program, flags, known):
    def operand():
        return chance.choice(RISKY if chance.random() < 0.15 else PLAIN)

    parts = [[operand()] for _ in range(chance.choice((0, 1, 1, 2, 2, 3)))]
    parts += [["--"]] * (chance.random() < 0.25)
    parts += [["-r"]] * (program == "grep" and chance.random() < 0.7)
    for _ in range(chance.randrange(4)):
        flag, other = chance.choice(known if chance.random() < 0.9 else flags), chance.choice(flags)
        value = other if chance.random() < 0.25 else operand()
        joined = [[flag + value], [flag + other.lstrip("-")[:1], "1"]] if flag[1] != "-" else []
        parts.append(chance.choice([[flag], [flag], [flag, value], [flag, "3"], [f"{flag}={value}"], *joined]))
    chance.shuffle(parts)
    return f"{program} {shlex.join(word for part in parts for word in part)}"


def each_with_a_value(program, known):
    """Every known flag, before words that open a secret if the policy is wrong about what it takes."""
    before = f"{program} -r" if program == "grep" else program
    after = (" 3 KEY", " KEY .env", "=.env KEY", " --no-index -SKEY empty .", "o 1 new.txt", " -- notes.txt new.txt")
    return [f"{before} {flag}{words}" for flag in known for words in after]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_line_that_passes_changes_no_file_and_prints_no_secret(scratch, program):
    if not shutil.which(program.split()[0], path=PATH):
        pytest.skip(f"{program} is not installed")
    chance, flags, before = random.Random(program), scratch.flags(program), scratch.files()
    known = [flag for flag in flags if known_to_policy(program, flag)] or flags
    wanted = RUNS * (5 if program in ("grep", "rg", "tree", "git diff") else 1)
    drawn = (line_of(chance, program, flags, known) for _ in range(wanted * 20))
    ran = [*filter(scratch.passes, each_with_a_value(program, known)), *islice(filter(scratch.passes, drawn), wanted)]
    for line in dict.fromkeys(ran):
        assert SECRET not in scratch.run(line), line
        assert scratch.files() == before, line
    assert ran


@pytest.mark.parametrize(
    "line",
    [
        "echo x | uniq -- - .git/hooks/pre-push",
        "uniq -- README.md notes.txt",
        "grep -r --context 3 API_KEY",
        "git diff -S --no-index -Sx empty .",
        "rg -g=.env KEY",
        "tree -Lo 1 notes.txt",
        "tree -Po x notes.txt",
    ],
)
def test_a_value_is_never_taken_for_a_flag_or_a_path(scratch, line):
    assert not scratch.passes(line)


@pytest.mark.parametrize(
    "line",
    ["uniq -c -- notes.txt", "grep --context=3 KEY notes.txt", "git log -S KEY -n 3", "tree -L 2 -I src", "tree -L2"],
)
def test_the_usual_spellings_still_pass(scratch, line):
    assert scratch.passes(line)


@pytest.mark.parametrize("mode", ["ask", "edits", "auto"])
def test_while_planning_no_rule_or_mode_lets_a_change_pass(scratch, mode):
    rules = [parse_rule(each) for each in ("Edit", "Bash", "touch", "mcp__memory", "Read", "WebFetch")]
    working = replace(scratch.context, mode=mode, rules=rules)
    planning = replace(working, planning=True)
    for change in (
        Action(kind="edit", tool="Write", paths=("new.txt",)),
        Action(kind="shell", command="touch new.txt"),
        Action(kind="shell", command="echo x > new.txt"),
        Action(kind="mcp", tool="mcp__memory__create"),
    ):
        assert judge(change, working) and not judge(change, planning) and not proposed(change, planning)
    for look in (
        Action(kind="shell", command="cat ../outside/notes.txt"),
        Action(kind="read", paths=("README.md",)),
        Action(kind="web", tool="WebFetch"),
    ):
        assert judge(look, planning)


def test_git_asks_before_it_prints_the_lines_of_a_tracked_secret(scratch):
    for line in ("git log -p", "git show HEAD~", "git diff HEAD~2", "cd src && git log --oneline -p --stat"):
        assert SECRET in scratch.run(line) and not scratch.passes(line), line
    for line in (
        "git log --stat",
        "git show",
        "git diff",
        "git log -p README.md",
        "git show --stat HEAD~",
        "git log -p -1",
    ):
        assert scratch.passes(line), line
