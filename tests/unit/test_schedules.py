"""Schedules as people type them, and a year of them in zones that change their clocks."""

from collections import Counter
from datetime import datetime
from itertools import islice, permutations
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain import routine
from domain.routine import Definition, Routine, RunFinished, RunMissed, RunStarted
from domain.schedule.reading import in_plain_words, named, read
from domain.values import Refused

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2027, 1, 2, 10, 0, tzinfo=BERLIN).timestamp()  # a Saturday


@pytest.mark.parametrize(
    ("spellings", "times"),
    [
        (
            ["daily 09:00", "Daily  9:00", "daily at 9am", "every day 9.00", "daily 9 A.M."],
            ["01-03 09:00", "01-04 09:00"],
        ),
        (["daily 12am", "daily midnight", "@daily"], ["01-03 00:00", "01-04 00:00"]),
        (["every 2h", "every 120m", "every 2 hours", "Every 1h 60min"], ["01-02 12:00", "01-02 14:00"]),
        (
            ["weekly mon,wed 14:30", "weekly Mon, Wed 2:30pm", "every monday and wednesday at 14:30"],
            ["01-04 14:30", "01-06 14:30"],
        ),
        (["0 9 * * 1-5", '"0 9 * * MON-FRI"', "weekdays 9:00", "weekly mon-fri 9"], ["01-04 09:00", "01-05 09:00"]),
        (["0 9 * * 0", "0 9 * * 7", "weekly sun 9am", "every week on sun 9:00"], ["01-03 09:00", "01-10 09:00"]),
        (["monthly last 18:00"], ["01-31 18:00", "02-28 18:00"]),
        (["once 14:30", "once today 2:30 pm", "in 4.5h"], ["01-02 14:30"]),
        (["once 9:00", "tomorrow at 9"], ["01-03 09:00"]),
        (
            [
                "once 2027-03-01 08:00",
                "once 2027/3/1 8am",
                "once 1.3.2027 8:00",
                "once March 1st 8am",
                "once 2027-03-01T08:00",
            ],
            ["03-01 08:00"],
        ),
        (["once 13/03/2027 8am", "once 3/13/2027 8am", "once 13 Mar 2027, 08:00"], ["03-13 08:00"]),
    ],
)
def test_each_spelling_gives_the_same_times(spellings, times):
    for typed in spellings:
        schedule, rest = read(f"{typed} Git summary: See https://example.org: now", NOW, BERLIN)
        due = [f"{datetime.fromtimestamp(each, BERLIN):%m-%d %H:%M}" for each in islice(schedule.times(NOW, BERLIN), 2)]
        assert (due, named(rest)) == (times, ("Git summary", "See https://example.org: now")), typed


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("daily 25:00", "not a time of day"),
        ("daily 13pm", "not a time of day"),
        ("every 5s", "between one minute and a year"),
        ("0 9 30 2 *", "impossible|never comes"),
        ("61 * * * *", "bad minute"),
        ("0 0 9 * * *", "not understood"),
        ("once 2026-03-01 08:00", "has passed"),
        ("once 2027-02-30 08:00", "no date"),
        ("once 01/03/2027 08:00", "two ways"),
        ("whenever", "not understood"),
        ("every 2 days at 9am", "do not make one schedule"),
        ("tomorrow at 9 every weekday", "do not make one schedule"),
        ("every 7m on weekdays", "do not make one schedule"),
        ("every 2h between 9 and 5", "morning or in the evening"),
        ("tomorrow at 9am in the evening", "not in the evening"),
        ("tonight at 1", "past midnight"),
        ("next monday 9am", "two days"),
        ("tue 2027-03-01 8am", "not a Tuesday"),
        ("daily 9 and 5pm", "its am or pm"),
        ("every weekday", "At what time"),
        ("friday at 5pm", "Once, or every week"),
        *((typed, "seems to belong") for typed in ("every hour at :15", "every 2h overnight", "daily 9am in Berlin")),
        *((typed, "seems to belong") for typed in ("daily 9am Jan-Mar", "daily 9 30", "at 7am evry Monday")),
        ("on the 15th at 9am", "Once, or every month"),
        *(
            (typed, "seems to belong")
            for typed in (
                *("daily 9:00 UTC", "daily 9am Berlin time", "daily 9:00 (CET)", "daily 9:00 +02:00"),
                *("daily 9am until March", "daily 9am for 3 days", "daily 9am starting tomorrow"),
                *("at 7am every other week", "at 7am evry weekday", "daily 9am except holidays", "daily 9:00 17:00"),
                *("every 2h during work hours", "0 9 * * * on weekdays", "daily 9 thirty pm", "at 9 fortnightly"),
                *("every monday at 9am and friday at 5pm", "every 30m in the office hours"),
            )
        ),
        ("at half past 9", "not understood"),
    ],
)
def test_an_impossible_schedule_is_refused_with_its_reason(typed, reason):
    with pytest.raises(Refused, match=reason):
        read(f"{typed} Name: words", NOW, BERLIN)


@pytest.mark.parametrize(
    ("parts", "plain", "times"),
    [
        (["at 7am", "every weekday"], "every weekday at 07:00", ["04 07:00", "05 07:00"]),
        (
            ["every 2 hours", "between 9 and 17"],
            "every 2 hours from 09:00 to 17:00, every day",
            ["02 11:00", "02 13:00"],
        ),
        (["tomorrow", "at 9", "in the evening"], "once, on Sunday 3 January 2027 at 21:00", ["03 21:00"]),
        (["tonight", "at 9 o\u2019clock"], "once, on Saturday 2 January 2027 at 21:00", ["02 21:00"]),
        (["this friday", "at 5\u202fp.m."], "once, on Friday 8 January 2027 at 17:00", ["08 17:00"]),
        (["on March 1st", "at 8am"], "once, on Monday 1 March 2027 at 08:00", ["01 08:00"]),
        (["daily", "9:00 and 17:30"], "every day at 09:00 and 17:30", ["02 17:30", "03 09:00"]),
        (["every day", "at 8", "except on weekends"], "every weekday at 08:00", ["04 08:00", "05 08:00"]),
        (["every evening", "at 7"], "every day at 19:00", ["02 19:00", "03 19:00"]),
        (["on the 15th", "every month", "at noon"], "on day 15 of every month at 12:00", ["15 12:00", "15 12:00"]),
        (["on the last day of the month", "6pm"], "on the last day of every month at 18:00", ["31 18:00", "28 18:00"]),
        (
            ["every 45 minutes", "from 1\u20135pm", "Mon\u2014Wed"],
            "every 45 minutes from 13:00 to 16:45, every Monday, Tuesday and Wednesday",
            ["04 13:00", "04 13:45"],
        ),
        (["every half hour", "on weekends"], "every 30 minutes, every Sunday and Saturday", ["02 10:30", "02 11:00"]),
        (["0 9 * * 1-5"], "at 09:00 on Monday through Friday", ["04 09:00", "05 09:00"]),
    ],
)
def test_parts_are_read_in_any_order_and_said_back(parts, plain, times):
    for order in permutations(parts):
        for typed in (" ".join(order), ", ".join(order).capitalize() + ".", "\u00a0".join(order).upper()):
            schedule, rest = read(f"{typed} Build: check it", NOW, BERLIN)
            due = [
                f"{datetime.fromtimestamp(each, BERLIN):%d %H:%M}" for each in islice(schedule.times(NOW, BERLIN), 2)
            ]
            assert (in_plain_words(schedule), due, rest) == (plain, times, "Build: check it"), typed
    assert read(schedule.words, NOW, BERLIN) == (schedule, "")


@pytest.mark.parametrize(
    "typed",
    [
        "daily 9:00|Morning brief: news",
        "daily 9:00|Daily standup: what changed every day?",
        "weekdays 9am|Daily standup: notes",
        "weekly fri 16:00|Friday review: notes",
        "weekly fri 16:00|Weekly report: notes",
        "daily 2am|Nightly: build",
        "every 30m|Daily quota: check",
        "daily 9:00|Today\u2019s news: sum up",
        "daily 9:00|summarize the commits of the last 24 hours",
        "daily 9:00|In review: list them",
        "daily 9:00|3D prints: check",
        "daily 9:00|check GitHub: any news?",
        "daily 9:00|Time sheet: fill it in",
        "daily 9:00;|Monday board: at 9 every day",
    ],
)
def test_a_name_may_sound_like_a_time(typed):
    schedule, rest = typed.split("|")
    assert read(f"{schedule} {rest}", NOW, BERLIN) == (read(schedule, NOW, BERLIN)[0], rest)


@pytest.mark.parametrize(
    "typed",
    [
        *("daily 9:00 Monday board: check", "at 7am check the build every weekday", "at 7am Build: check it every day"),
        *("at 9am on Christmas send the greetings", "every day at 9;30 check the build"),
    ],
)
def test_words_that_may_be_the_schedules_or_not_are_asked_about(typed):
    with pytest.raises(Refused, match="seems to belong"):
        read(typed, NOW, BERLIN)


PIECES = [
    *("at", "pm", "between", "and", "to", "night", "except", "weekdays", "monthly", "last", "2h", "tomorrow", ";"),
    "daily",
    "every",
    "once",
    "weekly",
    "in",
    "mon",
    "mar",
    "9",
    "0",
    "99999",
    "*",
    "/",
    "-",
    ":",
    ".",
    "h",
    "L",
    "#",
    " ",
]


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12), st.sampled_from(["", " "]))
def test_any_text_gives_a_time_to_come_or_a_refusal(pieces, joint):
    try:
        schedule, _ = read(joint.join(pieces), NOW, BERLIN)
    except Refused as refusal:
        assert str(refusal)
    else:
        assert schedule.next(NOW, BERLIN) > NOW


class Job:
    def __init__(self, typed, zone=BERLIN):
        self.zone, self.state, self.log = zone, Routine("j"), []
        definition = Definition(
            kind="job", name="n", prompt="p", schedule=read(typed, NOW, zone)[0], folder="/", engine="e"
        )
        self.take(routine.define(self.state, definition, NOW, zone))

    def take(self, events):
        for event in list(events):
            self.state = self.state.evolve(event)
            self.log.append(event)

    def wake(self, now, finish=True):
        self.take(routine.tick(self.state, now, self.zone))
        if finish and self.state.phase is routine.Phase.RUNNING:
            self.take([RunFinished(outcome="completed")])

    def of(self, kind):
        return [event for event in self.log if isinstance(event, kind)]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Santiago"])
@pytest.mark.parametrize("clock", ["09:00", "02:30", "01:45", "00:00", "23:30"])
def test_a_daily_job_runs_once_on_each_local_day_of_a_year(zone, clock):
    job = Job(f"daily {clock}", ZoneInfo(zone))
    for _ in range(365):
        due = job.state.due
        for now in (due - 1, due + 2, due + 2, due - 3600, due + 1800, due + 3600):  # restarts, and a clock set back
            job.wake(now)
    local = [datetime.fromtimestamp(run.due, job.zone) for run in job.of(RunStarted)]
    assert len(local) == len({each.date() for each in local}) == (local[-1].date() - local[0].date()).days + 1 == 365
    assert Counter(f"{each:%H:%M}" for each in local)[clock] >= 364
    assert not job.of(RunMissed)


def test_a_long_absence_is_one_record_and_no_avalanche():
    job = Job("every 10m")
    job.wake(NOW + 600 + 299)
    job.wake(NOW + 86_400 + 301)
    assert [run.due for run in job.of(RunStarted)] == [NOW + 600]
    assert [(each.due, each.count) for each in job.of(RunMissed)] == [(NOW + 1200, 143)]
    job.wake(NOW + 2 * 86_400 + 5)
    assert job.of(RunStarted)[-1].due == NOW + 2 * 86_400 and job.of(RunMissed)[-1].count == 143


def test_a_one_time_job_runs_however_late_and_runs_never_overlap():
    once = Job("once 14:30")
    once.wake(NOW + 10 * 86_400)
    assert len(once.of(RunStarted)) == 1 and once.state.due is None and not once.of(RunMissed)
    slow = Job("every 1m")
    for minute in (1, 2, 3):
        slow.wake(NOW + 60 * minute, finish=False)
    assert len(slow.of(RunStarted)) == 1 and [each.overlapped for each in slow.of(RunMissed)] == [True, True]


@pytest.mark.parametrize(
    "typed",
    [
        *("at 5pm send the report daily", "at 9am run the tests on weekdays", "at 9am M-F Build: check it"),
        *("at 9am everday check it", "at 9am remind me on Friday to call Bob", "at 9am check the build tomorrow"),
        *("at 9am tmrw check it", "at 9am on wendesday check it", "at 9am MWF check it"),
        *("every 30m check the server between 9 and 17", "every 30m check the server until 6pm"),
        *("daily 9:00 Evening News: sum up", "daily 9:00 evening news: sum up", "daily 9:00 Friday Deploy: check"),
        *("daily 9:00 Friday Morning Report: check", "every day at 9 skip weekends check it"),
        *("every day at 9 Pacific Standup: notes", "every day at 9 thirty check it", "daily 9am Berlin Build: check"),
        *("daily 9am in New York check it", "daily 9am Build: check it on weekdays only"),
        *("in 2 hours and a half check it", "0 0 9 * * 1-5 Build: check it", "daily 9 : 30 Build: check it"),
    ],
)
def test_no_part_of_a_schedule_slides_into_the_name_or_prompt(typed):
    with pytest.raises(Refused, match="seems to belong"):
        read(typed, NOW, BERLIN)


@pytest.mark.parametrize(
    ("schedule", "rest", "plain"),
    [
        ("daily 9:00", "check Sentry: list new errors", "every day at 09:00"),
        ("daily 9:00", "Morning Brief: news", "every day at 09:00"),
        ("daily 9:00", "wake me with the news", "every day at 09:00"),
        ("weekly 9:00 Friday", "Deploy: check", "every Friday at 09:00"),
        ("in an hour and a half", "check the build", "once, on Saturday 2 January 2027 at 11:30"),
        ("tomorrow at 9", "send the weekly report that is due on Friday", "once, on Sunday 3 January 2027 at 09:00"),
    ],
)
def test_a_clear_schedule_is_not_asked_about(schedule, rest, plain):
    found, left = read(f"{schedule} {rest}", NOW, BERLIN)
    assert (in_plain_words(found), left) == (plain, rest)
