import os
import random
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from domain.action import Action
from domain.policy import PolicyContext, Rule, judge, parse_rule, proposed, sweep, unwrapped
from domain.policy.context import Unclear
from domain.policy.syntax import commands


class RealDisk:
    """Lists nothing outside the test's own files."""

    def __init__(self, top):
        self.top = top

    def resolve(self, path):
        return os.path.realpath(path)

    def entries(self, folder):
        if not Path(self.resolve(folder)).is_relative_to(self.top):
            return []
        try:
            with os.scandir(folder) as found:
                return [each.name + "/" * each.is_dir(follow_symlinks=False) for each in found]
        except (OSError, ValueError):
            return []

    def text(self, path):
        return Path(path).read_text(errors="replace") if os.path.isfile(path) else ""

    def git_output(self, folder, words):
        return ""


FILES = """
    project/README.md project/.env project/.env.example project/.git/config project/src/a.py project/src/b.py
    project/app/main.py project/app/deep/x.py project/odd/--pre=sh project/node_modules/x/test.pem
    .ssh/id_rsa state/config.toml other/notes.txt
"""
LINKS = {"out": "../other", "innocent": ".env", "app/key": "../../.ssh/id_rsa", "hooks": ".git/hooks", "in": "app/deep"}


@pytest.fixture
def context(tmp_path):
    home = tmp_path.resolve()
    for name in FILES.split():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("x\n")
    (home / "project/.gitignore").write_text("# local\r\n/.env\r\nnode_modules/\r\n")
    for name, target in LINKS.items():
        (home / "project" / name).symlink_to(target)
    return PolicyContext(str(home / "project"), str(home), str(home / "state"), "ask", (), RealDisk(home))


def shell(line, **more):
    return Action(kind="shell", command=line, **more)


def on(kind, *paths):
    return Action(kind=kind, tool=kind, paths=paths)


def allowing(context, *entries):
    return replace(context, rules=[parse_rule(each) for each in entries])


def after_always(action, context):
    return replace(context, rules=[*context.rules, *proposed(action, context)])


def lines(text):
    return [each.strip().replace("⏎", "\n") for row in text.strip().split("\n") for each in row.split(" ¦ ")]


READING = r"""
    ls ¦ ls -la ¦ ls -la src app/deep ¦ pwd && ls ¦ cat README.md ¦ cat .env.example ¦ cat src/*.py ¦ wc -l src/?.py
    head -n 20 src/a.py ¦ head -50 README.md ¦ tail -n +5 README.md ¦ sed -n '1,200p' src/a.py ¦ cat 'app/[id]/a b.tsx'
    nl -ba src/a.py | sed -n '10,40p;50,$p' ¦ sed -n '/^def /,/^class/p' src/a.py ¦ cat in/x.py ¦ wc -l < README.md
    rg -n "foo|bar" src ¦ rg --files ¦ rg --files -g '*.py' | head -200 ¦ rg -n 'TODO' -S . ¦ rg foo -g '*.{ts,py}'
    rg --hidden foo ¦ rg -uu foo src ¦ rg -n "end$" -g '!node_modules' ¦ rg -t py -C3 foo ¦ rg '\.env' src
    grep -rn "foo" src/ ¦ grep -rn foo . --include=*.py ¦ grep -n "a\|b" README.md | head ¦ grep -E -A 3 'x' src/a.py
    git status ¦ git status --short --branch ¦ git diff ¦ git diff --stat HEAD~1 -- src ¦ git diff --cached -U0
    git log --oneline -5 ¦ git log -n 3 --pretty=format:'%h %s' main..HEAD ¦ git show HEAD:src/a.py ¦ git log @{u}..
    git --no-pager diff ¦ git -C src status ¦ git branch -a ¦ git rev-parse --abbrev-ref HEAD ¦ git stash list
    git diff -- . ':!package-lock.json' ¦ git ls-files | wc -l ¦ git blame -L 1,5 src/a.py ¦ git status -uno
    cd src && cat a.py ¦ cd src && cat ../README.md ¦ cd src; ls ¦ cd src && cd ../app && ls ¦ cd ~/project && ls
    ls 2>&1 ¦ ls >/dev/null 2>&1 ¦ ls x 2>/dev/null || echo "none" ¦ ls &>/dev/null ¦ ls⏎pwd ¦ ls &&⏎pwd ¦ ls;
    # look first⏎ls ¦ echo '$(rm x)' ¦ echo "--- é ---" ¦ printf '%s\n' a ¦ which python ¦ command -v rg ¦ echo ===
    find . -name '*.py' -not -path './node_modules/*' | sort | uniq -c ¦ find src \( -name a -o -name b \) -print
"""
ASKING = r"""
    cat .env ¦ cat .ENV ¦ cat .e''nv ¦ cat .en\v ¦ cat .en? ¦ cat .e* ¦ cat innocent ¦ cat inn* ¦ cat app/key
    cat app/*
    cat .env.local ¦ cat prod.env ¦ cat < .env ¦ cat out/notes.txt ¦ cat out/../README.md ¦ cat in/../../README.md
    ls .. ¦ ls ~ ¦ ls / ¦ ls ~root ¦ cat ~/state/config.toml ¦ cat ../project2/x ¦ ls .* ¦ cat */notes.txt ¦ cat **/x
    cat .[e]nv ¦ cat .{e,x}nv ¦ cat $'.env' ¦ cat $HOME/x ¦ cat "$F" ¦ cat $(echo x) ¦ cat `echo x` ¦ cat <(ls)
    cat =ls
    cat <<EOF⏎x⏎EOF ¦ cat <<< x ¦ A=1 ls ¦ A=1 ¦ ls & ¦ ls & ls ¦ f() { ls; } ¦ (ls) ¦ { ls; } ¦ ! ls ¦ ls && ¦ ls 'x
    ls \⏎-l ¦ ls⏎\rm x ¦ ls;; ¦ ls |& cat ¦ time ls ¦ for f in a; do ls; done ¦ ls#x ¦ echo a#; rm x ¦ echo "a`id`"
    > file ¦ ls > file ¦ ls >> file ¦ ls 2> file ¦ ls >& file ¦ ls &> file ¦ ls >| file ¦ ls <> file ¦ ls⏎>file
    cat >/dev/null .env ¦ ls &>/dev/null rm x ¦ ls {fd}>/dev/null ¦ cat < /dev/tcp/localhost/1 ¦ < README.md
    ./ls ¦ /tmp/ls ¦ l? ¦ ls; rm x ¦ ls | sh ¦ ls || rm x ¦ ls⏎rm x ¦ env ¦ printenv ¦ ls -LR ¦ tail -f README.md
    rg --pre sh x ¦ rg --pre=sh x ¦ rg -uu x ¦ rg -L x ¦ rg -g '.env' x ¦ rg -g '*' x ¦ rg -z x ¦ rg -f .env ¦ rg x .env
    rg -e x .env ¦ rg x .. ¦ cd odd && rg x * ¦ rg --iglob '.E*' x ¦ rg --no-ignore x ¦ rg -- x .env ¦ rg -n- x
    grep -r x . ¦ grep -r x ¦ grep -R x src ¦ grep -f .env x ¦ grep -d recurse x . ¦ grep -r x --include='.e*' .
    grep -rv */nothing ¦ cat secrets/db_password.txt
    grep -r x --exclude=a --include='*.py' . ¦ grep -e x README.md -e .env ¦ head README.md -n .env
    git diff --output=x ¦ git diff --out=x ¦ git diff --no-index a b ¦ git diff /etc/passwd x ¦ git diff --ext-diff
    git -c core.pager=x log ¦ git show HEAD:.env ¦ git show :0:.env ¦ git log -p -- .env ¦ git -C .. status ¦ git stash
    git branch new ¦ git branch -D x ¦ git tag v1 ¦ git remote add a b ¦ git blame --contents .env x
    git log -L1,2:.env
    sort -o x README.md ¦ uniq README.md x ¦ sed -i 1p x ¦ sed -n '1w x' a ¦ sed -n '1p;e id' a ¦ sed -n 1p .env
    find . -delete ¦ find . -exec rm {} + ¦ find / -name x ¦ find -L . ¦ find . -fprint x ¦ tree -o x ¦ printf -v PATH x
    cd .. && ls ¦ cd && ls ¦ cd - ¦ cd out && ls ¦ cd app && cat key ¦ cd src; cat ../README.md ¦ cd app; cat key
    cd src || cat ../README.md ¦ ls || cd src && cat ../README.md ¦ cd src && ls || cat ../README.md ¦ ls | cd app
    cd src && ls | cat; cat ../README.md ¦ cd in && cd .. && cat key ¦ pushd app && cat key ¦ command cd app
"""


@pytest.mark.parametrize("line", lines(READING))
def test_reading_lines_pass(context, line):
    assert judge(shell(line), context)
    assert proposed(shell(line), context) == ()


@pytest.mark.parametrize("line", [*lines(ASKING), "ls\r", "ls\xa0-l", "ls\x0b-l", "cat a\u2028b"])
def test_other_lines_ask_until_always_is_chosen(context, line):
    assert judge(shell(line), context) is None
    assert judge(shell(line), after_always(shell(line), context))


@pytest.mark.parametrize(
    ("line", "covers"),
    [
        ("cd app && pytest -q 2>&1 | tail -20", ["`pytest` with any arguments"]),
        ("git add -A && git commit -m 'a: b'", ["`git add` with any arguments", "`git commit` with any arguments"]),
        ("npm run build -- --watch", ["`npm run build` with any arguments"]),
        (".venv/bin/ruff check .", ["`.venv/bin/ruff check` with any arguments"]),
        ("make test", ["`make test` with any arguments"]),
        ("cargo test > log", ["edits to {home}/project/log", "`cargo test` with any arguments"]),
        ("cat innocent", ["reading {home}/project/.env"]),
        ("rg x ../other", ["searching the files under {home}/other"]),
    ],
)
def test_always_says_what_it_covers(context, line, covers):
    described = [rule.describe() for rule in proposed(shell(line), context)]
    assert described == [each.format(home=context.user_home) for each in covers]


EXACT = """
    rm -rf build ¦ /bin/rm build ¦ RM build ¦ bash test ¦ python3.12 manage ¦ env pytest ¦ sudo make test
    find . -delete
    curl localhost ¦ git push ¦ git reset --hard ¦ git -c a=b commit ¦ npm install x ¦ npm exec x ¦ npm ¦ npx jest
    make
    uv run pytest ¦ npm run deploy:prod ¦ npm --prefix a test ¦ sed -i s/a/b/ x ¦ pytest && rm x ¦ tapeline permissions
"""


@pytest.mark.parametrize("line", lines(EXACT))
def test_always_covers_only_the_line_of_a_dangerous_command(context, line):
    assert proposed(shell(line), context) == (Rule(covers="line", what=line),)


def test_an_exact_line_holds_only_where_it_was_granted_and_unfed(context):
    context = allowing(context, "Bash(rm -rf build)", "Bash(python)")
    assert judge(shell("rm -rf build 2>&1 | tail; ls"), context)
    for line in ("rm -rf build src", "cd src && rm -rf build", "echo x | python", "python < src/a.py"):
        assert judge(shell(line), context) is None
    assert judge(shell("rm -rf build", cwd="src"), context) is None


ROUND = """
    pytest > x ¦ pytest .env ¦ pytest --env-file=.env ¦ pytest -c.env ¦ pytest innocent ¦ pytest ~/state/log.db
    pytest ~
    pytest --x=~/.ssh/id_rsa ¦ pytest < .env ¦ pytest .e* ¦ pytest; rm x ¦ pytest $(id) ¦ A=1 pytest ¦ ./pytest
    pytest2
    cd .. && pytest ¦ git push ¦ git -C .. commit ¦ git commit -F .env ¦ touch hooks/pre-commit ¦ grep -r x . ¦ cat .env
    'git commit' ¦ cat innocent ¦ grep -r x ~
"""


@pytest.mark.parametrize("line", lines(ROUND))
def test_a_program_rule_is_no_way_round_the_rest(context, line):
    context = allowing(context, "pytest", "Bash(git commit:*)", "touch", "grep", "cat")
    assert judge(shell("cd app && pytest -k 'a or b' x.py::t | tail && git commit -m 'Ignore .env\n\nWhy.'"), context)
    assert judge(shell("cat out/notes.txt"), context) == "rule: `cat` with any arguments"
    assert judge(shell(line), context) is None


GUARDED = """
    .claude/settings.json .CLAUDE/x .codex/config.toml .opencode/plugin/a.js opencode.json .pi/x .mcp.json .git/config
    hooks/pre-commit app/.git .husky/pre-push .envrc .bashrc .vscode/tasks.json .env innocent out/x ../x ~/x app/HEAD
    @/etc/x ../state/config.toml
"""


@pytest.mark.parametrize("path", GUARDED.split())
def test_guarded_edits_ask_and_are_granted_one_by_one(context, path):
    for loose in (replace(context, mode="edits"), allowing(context, "Edit")):
        assert judge(on("edit", "src/new.py", ".env.example", ".gitignore"), loose)
        assert judge(shell("echo x > src/new.py"), loose)
        assert judge(on("edit", "src/new.py", path), loose) is None
        assert [rule.covers for rule in proposed(on("edit", path), loose)] == ["edit"]


def test_always_on_an_edit_serves_every_engine(context):
    write = Action(kind="edit", tool="Write", paths=("a.py",))
    assert judge(write, context) is None
    patch = Action(kind="edit", tool="apply_patch", paths=("b.py",))
    assert judge(patch, after_always(write, context)) == "rule: edits inside this folder"


def test_tapelines_home_asks_even_inside_the_folder(context):
    context = replace(context, folder=context.user_home, mode="edits")
    for action in (on("read", "STATE/log.db"), on("edit", "state/config.toml"), on("search", "."), shell("rg token")):
        assert judge(action, context) is None
    assert judge(on("read", "other/notes.txt"), context) == "reading inside the folder"


@pytest.mark.parametrize("path", [".env", "innocent", "app/key", "~/.ssh/id_rsa", "../state/config.toml", "a/Key.PEM"])
def test_no_broad_rule_opens_a_secret(context, path):
    context = allowing(context, "Read", "mcp__files__*")
    assert judge(on("read", "out/notes.txt"), context)
    for action in (on("read", path), on("search", path), Action(kind="mcp", tool="mcp__files__get", paths=(path,))):
        assert judge(action, context) is None
        assert [rule.covers for rule in proposed(action, context)] == ["read"]


def test_a_search_asks_when_it_would_open_a_secret(context):
    assert judge(on("search", ".", "./**/*.{py,ts}"), context)
    for glob in ("./*", "./.e*", "./**/*.{py,env}", "./.[e]nv"):
        assert judge(on("search", glob), context) is None
    Path(context.folder, "src/.env").touch()  # the ignored one is /.env
    assert proposed(on("search", "."), context) == (Rule(covers="read", what=f"{context.folder}/src/.env"),)
    assert judge(shell("rg x"), context)
    Path(context.folder, "src/.gitignore").write_text("!.env\n")
    assert judge(shell("rg x"), context) is None


def test_gitignore_hides_nothing_outside_a_repository(context):
    Path(context.folder, ".git").rename(Path(context.user_home, "moved"))
    assert judge(on("search", "."), context) is None
    assert judge(shell("git diff . src"), context) is None


def test_a_folder_too_large_to_check_asks_once(context, monkeypatch):
    monkeypatch.setattr(sweep, "MAX_ENTRIES", 3)
    assert judge(on("search", "."), context) is None
    assert judge(shell("rg x"), after_always(on("search", "."), context))


def test_many_searches_share_one_limit(context):
    for number in range(2100):
        Path(context.folder, "src", str(number)).touch()
    assert judge(shell("rg x src;" * 40), context)
    assert judge(shell("rg x src;" * 50), context) is None


def test_always_is_not_offered_for_more_rules_than_a_card_shows(context):
    action = on("read", *(f"../{number}" for number in range(21)))
    assert (judge(action, context), proposed(action, context)) == (None, ())


def test_only_questions_and_plans_ask_in_auto(context):
    auto = replace(context, mode="auto")
    assert judge(shell("rm -rf $X"), auto) == "mode auto"
    assert judge(Action(kind="internal"), context)
    for action in (Action(kind="question"), Action(kind="plan")):
        assert (judge(action, auto), proposed(action, context)) == (None, ())


@pytest.mark.parametrize(
    "action",
    [on("read"), on("edit"), on("search", ""), on("read", "a\0"), shell(" "), shell("ls " + "a" * 10_000), Action()],
)
def test_what_cannot_be_described_asks_and_cannot_be_granted(context, action):
    context = replace(allowing(context, "Read", "Edit"), mode="edits")
    assert (judge(action, context), proposed(action, context)) == (None, ())


@pytest.mark.parametrize("line", ["ls;" * 51, "(" * 4000 + "ls" + ")" * 4000, "cd a;cd b;cd c;cd d;ls"])
def test_lines_past_a_limit_ask(context, line):
    assert judge(shell(line), context) is None


@pytest.mark.parametrize(
    ("entry", "action"),
    [
        (" bash ", shell("rm $X")),
        ("Bash(*)", shell("rm x")),
        ("bash( git  commit *)", shell("git commit -m x")),
        ("git commit", shell("git -C src commit")),
        ("Bash(python -m pytest:*)", shell("python -m pytest -q")),
        ("Bash(npm test)", shell("npm test")),
        ("write", on("edit", "x")),
        ("Grep", on("search", "out")),
        ("WebFetch", Action(kind="web", tool="webfetch")),
        ("mcp__memory__read_graph", Action(kind="mcp", tool="mcp__memory__read_graph")),
        ("mcp__memory__*", Action(kind="mcp", tool="mcp__memory__add")),
        ("mcp__memory", Action(kind="mcp", tool="mcp__memory__add")),
    ],
)
def test_standing_rules_are_read_as_people_write_them(context, entry, action):
    assert judge(action, context) is None
    assert judge(action, allowing(context, entry)).startswith("rule: ")
    assert judge(Action(kind="mcp", tool="mcp__memory2__add"), allowing(context, entry)) is None


@pytest.mark.parametrize("entry", ["", "*", "Bash()", "Bash(git", "Read(src/**)", "a && b", "mcp__", "Bash(:*)"])
def test_a_bad_standing_rule_says_what_is_expected(entry):
    with pytest.raises(ValueError, match="Write a tool"):
        parse_rule(entry)


@pytest.mark.parametrize("wrapper", ["/bin/bash -lc", "/usr/bin/zsh -lc", "sh -c", "/opt/homebrew/bin/bash -l -c"])
@pytest.mark.parametrize("line", ["ls", "rg 'a b' | head", 'echo "$X"\nls'])
def test_codex_wrappers_come_off(wrapper, line):
    assert unwrapped(f"{wrapper} {shlex.quote(line)}") == line


@pytest.mark.parametrize("line", ["./bash -c ls", "bash -c ls; rm x", "bash -c ls x", 'bash -c "$X"', "bash -c l*"])
def test_other_wrappers_stay(line):
    assert unwrapped(line) == line


def test_the_parser_loads_on_first_use():
    code = "import sys, domain.policy; sys.exit('tree_sitter' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == 0


def test_the_words_of_an_understood_line_are_those_that_bash_sees(tmp_path):
    pieces = [*"ab  ''\"\"\\#=!-$2{},\t;é", "\np ", ";p ", " && p ", " 2>&1", ">/dev/null", "\n"]
    chance, checked = random.Random(1), 0
    for _ in range(2500):
        line = "p " + "".join(chance.choices(pieces, k=chance.randint(1, 8)))
        try:
            parts = commands(line)
        except Unclear:
            continue
        if all(part.words and part.words[0].text == "p" and not part.outputs for part in parts):
            script = "exec 9>&1; p() { printf '%s\\0' p \"$@\" >&9; }\n" + line
            seen = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True).stdout
            assert seen.split("\0")[:-1] == [word.text for part in parts for word in part.words], line
            checked += 1
    assert checked > 200


FRAGMENTS = sorted({word for line in lines(READING + ASKING + EXACT + ROUND) for word in line.split(" ")})
TEXT = st.lists(st.sampled_from(FRAGMENTS) | st.text(min_size=1, max_size=3), min_size=1, max_size=6).map(" ".join)


@seed(1)
@settings(max_examples=400, deadline=None, database=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    kind=st.sampled_from(["shell", "shell", "shell", "read", "search", "edit", "web", "mcp", "other"]),
    start=st.sampled_from(["", "cat ", "rg ", "git diff ", "pytest ", "cd "]),
    text=TEXT,
    cwd=st.sampled_from(["", "src", "out", "in", "/"]),
    mode=st.sampled_from(["ask", "edits"]),
)
def test_always_makes_the_same_action_pass(context, kind, start, text, cwd, mode):
    action = Action(kind=kind, tool="t", command=start + text, paths=tuple(text.split()), cwd=cwd)
    context = replace(context, mode=mode)
    if "\0" in text or not text.strip():
        judge(action, context)
        return
    assert bool(proposed(action, context)) == (judge(action, context) is None)
    assert judge(action, after_always(action, context))
