import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.telegram.render import render
from adapters.telegram.render.inline import inline_runs
from domain.message import Block, code, markdown
from tests.rig.limits import check_text, utf16

QUOTES = {"blockquote", "expandable_blockquote"}
STYLES = {"bold", "italic", "strikethrough"}


def styled(part):
    units = part.text.encode("utf-16-le")
    return [
        (e["type"], units[2 * e["offset"] : 2 * (e["offset"] + e["length"])].decode("utf-16-le")) for e in part.entities
    ]


def shown(text):
    [part] = checked([markdown(text)])
    return part.text, styled(part)


def checked(blocks, limit=4096):
    parts = render(blocks, limit)
    for part in parts:
        assert part.text.strip()
        assert utf16(part.text) <= limit
        check_text(part.text, part.entities)
        for outer, inner in itertools.combinations(part.entities, 2):
            assert outer["offset"] <= inner["offset"]
            if inner["offset"] < outer["offset"] + outer["length"]:
                assert inner["offset"] + inner["length"] <= outer["offset"] + outer["length"]
                assert inner["type"] not in QUOTES | {outer["type"]}
                assert outer["type"] in QUOTES or (outer["type"] not in {"code", "pre"} and inner["type"] in STYLES)
    return parts


@pytest.mark.parametrize(
    "text",
    [
        "List<String> and Map<K, List<V>>",
        "<thinking>\nhm\n</thinking>",
        "Pat <pat@example.org> &amp; <https://example.org>",
        "$HOME/$USER costs $5",
        "a || b || c",
        "__init__.py and __main__.py call __init__ and obj.__dict__",
        "snake_case_name, _private and _config_.py",
        "2 * 3 * 4, 2*3*4 and x**2 + y**2",
        "f(*args, **kwargs) and g(*args, **kwargs)",
        "Use *args and **kwargs, then *.py*",
        "Read *ptr, then src/* and test_*",
        "Pass **kwargs on to src/**",
        "f(**a), g(x,**b) and x**y",
        "src/**/*.ts and lib/**/*.js, *.py or test_*",
        'SELECT a.*, b.*, COUNT(*), COUNT(*) and "*" or "*"',
        r"C:\Users\me\_work_\.git\*.txt and \\server\share\#1 and C:\_a",
        r"\d+\.\d\* and \[ x \\ y \]",
        "~/a and ~/b, about ~5",
        "https://example.org/_a_/b__c__d",
        "handlers[name](event) and grid[1][2](x)",
        "one\ntwo\n  three",
        "7. seven\n7. again\n10) ten",
        "#hashtag\n>>> 1 + 1\n>= 3",
        'See [the docs][1].\n\n[1]: https://example.org/docs "Title"',
        "An unclosed **mark, `tick and [link](https://exa",
    ],
)
def test_text_that_only_looks_like_markup_arrives_as_written(text):
    arrived, styles = shown(text)
    assert arrived == text and {kind for kind, _ in styles} <= {"code"}


@pytest.mark.parametrize(
    ("source", "text", "styles"),
    [
        ("## A *b*", "A b", [("bold", "A b"), ("italic", "b")]),
        ("🙂 **a** _b_ ~~c~~", "🙂 a b c", [("bold", "a"), ("italic", "b"), ("strikethrough", "c")]),
        ("***a*** __b c__", "a b c", [("bold", "a"), ("italic", "a"), ("bold", "b c")]),
        ("**a\nb**/**c**", "a\nb/c", [("bold", "a\nb"), ("bold", "c")]),
        ("**Note:**a.**b**", "Note:a.b", [("bold", "Note:"), ("bold", "b")]),
        ("**use *args**", "use *args", [("bold", "use *args")]),
        ("这是**重要：**文字", "这是重要：文字", [("bold", "重要：")]),
        ("**run `a*b` now**", "run a*b now", [("bold", "run "), ("code", "a*b"), ("bold", " now")]),
        ("`` a`b `` `C:\\`", "a`b C:\\", [("code", "a`b"), ("code", "C:\\")]),
        (r"\*a\* b\_c", "*a* b_c", []),
        ("- a\n  * b\n    1. c\n- [ ] d\n- [x] e", "• a\n  ◦ b\n    1. c\n☐ d\n☑ e", []),
        ("> a `b`\n>\n> > c\n\nd", "a b\n\n> c\n\nd", [("blockquote", "a b\n\n> c"), ("code", "b")]),
        ("a\r\n\r\n---\r\nb", "a\n\n———\nb", []),
        ("1. Run:\n   ```sh\n   a\n     *b*\n   ```\n2. c", "1. Run:\na\n  *b*\n2. c", [("pre", "a\n  *b*")]),
        ("````\n```\na\n```\n````", "```\na\n```", [("pre", "```\na\n```")]),
        ("```py title=a.py\nopen", "py title=a.py\nopen", [("code", "a.py"), ("pre", "open")]),
        ("a\n\n    *b*\n\n    c\nd", "a\n\n*b*\n\nc\nd", [("pre", "*b*\n\nc")]),
        (
            "[a](src/a.py) [b](file:///b) [c.py](c.py)",
            "a (src/a.py) b (file:///b) c.py",
            [("code", "src/a.py"), ("code", "c.py")],
        ),
        (
            "**See main.py now** and *setup.sh*",
            "See main.py now and setup.sh",
            [("bold", "See "), ("code", "main.py"), ("bold", " now"), ("code", "setup.sh")],
        ),
        ("[a](http://localhost:3000) [b](tg://user?id=1)", "a (http://localhost:3000) b (tg://user?id=1)", []),
        ('[`a`](https://example.org "Title")', 'a "Title"', [("text_link", "a")]),
        ("![a](https://example.org/a.png)", "a", [("text_link", "a")]),
        ("![](https://example.org)", "https://example.org", [("text_link", "https://example.org")]),
    ],
)
def test_markdown_becomes_entities(source, text, styles):
    assert shown(source) == (text, styles)


@pytest.mark.parametrize(
    "path",
    [
        *("main.py", "README.md", "setup.sh", "main.c", "archive.tar.gz", "__init__.py", "résumé.md", ".env", "*.py*"),
        *("/tmp", "/undo", "/etc/hosts", "~/code/", "./run", "../a", "$HOME/bin", "src/**/*.ts", "src/lib.rs:12:5"),
        *(
            "app/(shop)/[id]/page.tsx",
            "@types/node/fs.d.ts",
            r"C:\Users\me\a.txt",
            "docker-compose.yml",
            "NOTES.MD",
            "a.so.1",
        ),
    ],
)
@pytest.mark.parametrize("sentence", ["{}", "See {}.", "It ({}), too", "- “{}”: yes", "见{}文件"])
def test_a_file_name_or_a_path_is_shown_as_code_and_whole(path, sentence):
    assert shown(sentence.format(path))[1] == [("code", path)]


def test_prose_and_addresses_are_no_paths():
    prose = "e.g. and/or 3.14, v1.2.3, 12/31/2026, $5/month, U.S., Ph.D, wait...what, a / b, 5 p.m. </div>"
    assert shown(f"{prose} example.com github.com/a/b.py https://a.sh/b.py pat@example.pl")[1] == []


def test_tapelines_own_words_show_paths_as_code_and_keep_their_commands():
    [part] = checked([Block(text="New session in /tmp. See answer.md, or send /undo or /cron@a_bot.")])
    assert styled(part) == [("code", "/tmp"), ("code", "answer.md")]


def test_a_link_keeps_its_address():
    [part] = checked([markdown("[a](https://example.org/é_(b)?c=%20&d)")])
    assert part.entities == [
        {"type": "text_link", "offset": 0, "length": 1, "url": "https://example.org/%C3%A9_(b)?c=%20&d"}
    ]


def test_a_table_is_aligned_and_keeps_every_cell():
    source = "| Name | N |\n|---|--:|\n| 日本語 | 1 |\n| `a||b` | 200 | extra |\n| [c](http://c.io) |"
    table = [
        "Name            |   N",
        "----------------+-----+------",
        "日本語          |   1",
        "a||b            | 200 | extra",
        "c (http://c.io)",
    ]
    assert shown(source) == ("\n".join(table), [("pre", "\n".join(table))])


def test_one_huge_cell_does_not_pad_every_row():
    source = f"a|b\n-|-\n{'x' * 5000}|y\n" + "c|d\n" * 1000
    assert sum(len(part.text) for part in checked([markdown(source)])) < 2 * len(source)


def test_other_styles_are_literal_and_a_blank_line_apart():
    blocks = [Block(text="*a*", style=style) for style in ("plain", "bold", "italic", "code", "folded")]
    [part] = checked([*blocks, Block(text=" \n")])
    assert part.text == "\n\n".join(["*a*"] * 5)
    assert styled(part) == [(kind, "*a*") for kind in ("bold", "italic", "pre", "expandable_blockquote")]


@pytest.mark.parametrize("text", ["", " \n\t", "\u200b", "```\n```", "> "])
def test_nothing_to_see_gives_no_part(text):
    assert render([markdown(text)]) == []


def test_a_long_code_block_is_reopened_with_its_language_and_indentation():
    lines = [f"    row{n} = '🙂 <b> & a_b'" for n in range(400)]
    parts = checked([markdown("```python\n" + "\n".join(lines) + "\n```")])
    assert len(parts) == 3
    assert "\n".join(part.text for part in parts).split("\n") == lines
    for part in parts:
        assert part.entities == [{"type": "pre", "language": "python", "offset": 0, "length": utf16(part.text)}]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("aaa bbb ccc\n\nd\ne f g h i", ["aaa bbb ccc", "d\ne f g h i"]),
        ("aaa bbb\nccc ddd eee fff", ["aaa bbb", "ccc ddd eee fff"]),
        ("aaa bbb ccc ddd eee fff", ["aaa bbb ccc ddd eee", "fff"]),
        ("a" * 20, ["a" * 20]),
        ("a" * 21, ["a" * 20, "a"]),
    ],
)
def test_cuts_fall_on_paragraphs_then_lines_then_words(text, expected):
    assert [part.text for part in checked([Block(text=text)], 20)] == expected


@pytest.mark.parametrize("emoji", ["🙂", "👨‍👩‍👧‍👦", "👍🏽", "🇫🇷", "❤️", "1️⃣", "e\u0301"])
def test_no_cut_falls_inside_an_emoji(emoji):
    for limit in range(12, 24):
        parts = checked([code(emoji * 30)], limit)
        assert [part.text.replace(emoji, "") for part in parts] == [""] * len(parts)
        assert sum(part.text.count(emoji) for part in parts) == 30


@pytest.mark.parametrize("item", ["**a** ", "`a`b", f"[a](https://example.org/{'x' * 900}) "])
def test_many_entities_go_into_more_parts_and_none_is_lost(item):
    parts = checked([markdown(item * 350)])
    assert [text for part in parts for _, text in styled(part)] == ["a"] * 350


MARKUP = [
    *"*_`~[]()<>|\\!#-+:\"' \t\n", "**", "***", "__", "~~", "\n\n", "\r\n", "\n```", "\n```\n", "\n~~~", "\n> ", "\n- ",
    "\n    ", "\n# ", "\n- [ ] ", "\n|-|:-:|\n", "\n---\n", "](", " **", "** ", "](https://example.org/", "🙂", "👩‍💻",
]  # fmt: skip
documents = st.lists(st.sampled_from(MARKUP + [None] * 15), max_size=50).map(
    lambda pieces: "".join(piece or f"w{index}w" for index, piece in enumerate(pieces))
)


def everything_in(parts):
    details = [entity.get("url") or entity.get("language", "") for part in parts for entity in part.entities]
    return "".join(part.text for part in parts) + " ".join(details)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(documents, st.sampled_from([2, 17, 60, 4096]))
def test_any_markdown_and_any_prefix_is_within_limits_and_loses_no_word(document, limit):
    for end in range(len(document) + 1):
        arrived = everything_in(checked([markdown(document[:end])], limit))
        assert [word for word in re.findall(r"w\d+w", document[:end]) if word not in arrived] == []


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text(st.characters(exclude_categories=["C"]) | st.sampled_from(" \n"), max_size=200), st.integers(2, 50))
def test_literal_text_loses_only_blanks_at_cuts(text, limit):
    def solid(text):
        return re.sub(r"[\s\u2800\ufffc]", "", text)

    assert solid("".join(part.text for part in checked([code(text)], limit))) == solid(text)


@pytest.mark.parametrize("text", ["match **/*.ts and src/**/*.py", "**/a.ts or src/**/b.py", "use **/*.ts, lib/** too"])
def test_two_globs_are_no_bold_text(text):
    assert "".join(run.text for run in inline_runs(text)) == text
