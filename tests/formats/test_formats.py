"""A log of a released format opens whole. `N.db` and `N.sql` hold one, and `N.jsonl` says what is in it."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from adapters.store.layout import FORMAT
from adapters.store.sqlite import SQLiteLog
from domain import registry
from domain.event import State
from tests.rig import Say

HERE = Path(__file__).parent
HEADS = {1: "130:76fddc4f37ed595989e1c6f5fb6bec7962f48b16ca79ddb6fc9ecc239f4c52fd"}


def recorded(number):
    return [json.loads(line) for line in (HERE / f"{number}.jsonl").read_text().splitlines()]


def holds(found, expected):
    """A later release may add fields."""
    if isinstance(expected, dict):
        return all(key in found and holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


def test_each_format_has_a_log_with_every_type_of_event_that_it_began_with():
    assert FORMAT in HEADS
    assert len({each["type"] for each in recorded(1)} & set(registry.every())) == 100


@pytest.mark.parametrize("number", HEADS)
def test_every_stream_folds(number, tmp_path):
    registry.every()  # which loads every kind of state
    kinds, states = {kind.KIND: kind for kind in State.__subclasses__()}, {}
    with closing(SQLiteLog(Path(shutil.copy(HERE / f"{number}.db", tmp_path)))) as log:
        for event in log.read(0, log.head().position):
            kind, _, key = event.stream.partition(":")
            states[event.stream] = (states.get(event.stream) or kinds[kind](key)).evolve(event)
    assert states["session:b2b2b2b2b2b2"].machine == "laptop" and states["session:c3c3c3c3c3c3"].forgotten


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
@pytest.mark.parametrize("number", HEADS)
async def test_it_opens_whole_and_goes_on(stage, number, database, request):
    if database == "sqlite":
        shutil.copy(HERE / f"{number}.db", stage.state / "log.db")
    else:
        server, url = request.getfixturevalue("server"), request.getfixturevalue("url")
        server.sql("SET ROLE tapeline;" + (HERE / f"{number}.sql").read_text(), url)
        stage.config["store"] = {"url": url, "machine": "desk"}
        (stage.state / "machine.id").write_text("0123456789abcdef")
    assert (await stage.cli("verify", "--expect", HEADS[number])).code == 0
    for found, expected in zip(await stage.events(), recorded(number), strict=True):
        assert holds(found, expected), expected
    assert len((await stage.cli("sessions", "--all", "--json")).lines) == 3
    assert "allowed always" in (await stage.cli("blame", "/home/me/project/src/parser.py")).out
    for words in (["replay", "a1"], ["export", "a1"], ["search", "parser"]):
        assert "Mend the parser" in (await stage.cli(*words)).out, words

    await stage.start()
    stage.api.say(f"/add here {stage.project}")
    stage.api.say("/engine claude")
    stage.ask(Say("IT GOES ON"))
    await stage.answer("IT GOES ON")
    assert (await stage.cli("verify", "--expect", HEADS[number])).code == 0 and "Traceback" not in stage.log()
