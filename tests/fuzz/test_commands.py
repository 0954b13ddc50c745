"""What a person types: every chat command, and schedules."""

from contextlib import suppress
from itertools import islice
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from adapters.app import config_file
from adapters.app.chat import dispatch
from adapters.app.usecases import mcp_setup
from domain.schedule import reading
from domain.values import Refused
from projections import sessions
from tests.fuzz.damage import quick
from tests.rig import OWNER

VERBS = "add remove delete show run check history enable disable connect off local remote full clear reload start"
VALUES = [
    *("0", "1", "-1", "1.5", "²", "٣", "9" * 5000, "x" * 5000, "nan", "#1", "a", "Job", "pi", "ask", "Name: words"),
    *("--limit", "—max-iterations", "--session", "--remove", "--no-git", "A=b", "=", "a:b", "every 1h", "daily 9am"),
    *(".", "..", "/", "~", "~nobody-at-all", "a/b", "README.md", "\0", "'", '"', "\\", "[", "(", "*", "%", "{}", "\n"),
    *("http://", "http://[", "http://a:b:c", "http://shop.invalid/", "Europe/Berlin", "../UTC", "😀"),
]
WORDS = st.lists(st.sampled_from(VALUES) | st.text(max_size=3), max_size=4)
ASKS_OUTSIDE = ("update",)
NOW = 1_800_000_000
ZONES = st.sampled_from([ZoneInfo(name) for name in ("UTC", "America/Santiago", "Australia/Lord_Howe")])


def test_every_command_answers_or_refuses_whatever_follows_it(app, run):
    def send(line):
        with suppress(Refused):
            run(app.commit(lambda change: dispatch.run(dispatch.Request(change, str(OWNER), OWNER), line, typed=True)))

    @quick(10)
    @given(st.data())
    def check(name, verbs, data):
        send(f"/{name} {data.draw(st.sampled_from(verbs))} {' '.join(data.draw(WORDS))}")

    for entry in dispatch.listed():
        for line in ("/new", "/cron add daily 9am Job: words", "/task add Job"):
            send(line)
        if entry.name not in ASKS_OUTSIDE:
            check(entry.name, ["", *VERBS.split()] if "add" in entry.usage else [""])
            for value in VALUES if entry.usage else ():
                send(f"/{entry.name} {value}")
    send("/new Still here")
    assert sessions.latest(app.views, 1)[0].title == "Still here"


def test_a_server_is_saved_or_refused_and_the_config_still_loads(app):
    @quick(150)
    @given(st.sampled_from(["a", "Github", "filesystem", "n" * 25]), st.sampled_from(["local", "remote", ""]), WORDS)
    def check(name, kind, words):
        stored = mcp_setup.save_and_redact(app, f"/mcp add {name} {kind} {' '.join(words)}", "bot")
        assert stored.startswith("/mcp refused") or name.lower() in config_file.load(app.home).mcp
        assert len(name) < 25 or stored.startswith("/mcp refused")

    check()


NUMBER = st.integers(0, 61).map(str) | st.sampled_from(["00", "999999999", "2027", "9999", "10000", "٣", "1,5"])
FIELD = st.lists(NUMBER | st.sampled_from([*"*/,-#L", "mon", "FEB"]), min_size=1, max_size=3).map("".join) | st.just(
    "*"
)
FORMS = [
    *("daily {}:{}", "weekly fri-mon {}.{}pm", "monthly {} {}h{}", "every {}m {}s", "every {} weeks"),
    *("in {}d", "once {}-{}-{} {}:{}", "once {}.{}.{} noon", "once {} feb {} {}am", "once dec {}, {} 23:{}"),
]
SCHEDULES = st.builds(str.format, st.sampled_from(FORMS), *[NUMBER] * 5) | st.tuples(*[FIELD] * 5).map(" ".join)


@quick(400)
@given(SCHEDULES, ZONES)
def test_a_schedule_is_refused_or_gives_rising_times_whatever_its_case_and_spacing(typed, zone):
    def times(text):
        with suppress(Refused):
            return list(islice(reading.read(text, NOW, zone)[0].times(NOW, zone), 3))

    found = times(f"{typed} Name: words")
    assert found is None or (found and [NOW, *found] == sorted({NOW, *found}))
    assert found == times(f" {typed.upper().replace(' ', '  ')}\r\nName: words")
