"""Every event comes back from its row as it went in, and a file's bytes only when they are used."""

import random
import tracemalloc
import types
import typing
from base64 import b64encode
from contextlib import closing

import orjson
import pytest
from pydantic import BaseModel

from adapters.app.system.masking import MASK, Secrets
from adapters.store import codec
from adapters.store.sqlite import SQLiteLog
from domain import registry
from domain.delivery import DeliveryQueued
from domain.event import TYPES
from domain.maintenance import BodiesErased
from domain.message import File, output
from domain.turn import Prompt, TurnQueued

registry.named("nonesuch")  # which loads every type
KEY = "own-key-Zk93hfQ1xLm2"
PLAIN = {
    str: ["", "", " ", "a", '"data":"', ',"body":"', "é\n\0😀\\"],
    int: [0, 0, 1, -1, 2**63 - 1],
    float: [0.0, 0.0, 0.1, -1e300, 1_800_000_000.123456],
    bool: [False, True],
    bytes: [b"", b"\0\xff\xfe", b"text"],
    type(None): [None],
}


def any_value(kind, chance):
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return chance.choice(parts)
    if origin in (typing.Union, types.UnionType):
        return any_value(chance.choice(parts), chance)
    if origin is tuple:
        return tuple(any_value(each, chance) for each in (parts[:1] * chance.randrange(3) if ... in parts else parts))
    if origin is dict:
        return {any_value(parts[0], chance): any_value(parts[1], chance) for _ in range(chance.randrange(3))}
    if kind is File:
        return File(name=any_value(str, chance), data=any_value(bytes, chance), mime=any_value(str, chance))
    if issubclass(kind, BaseModel):
        fields = {name: each for name, each in kind.model_fields.items() if name not in codec.FILLED_BY_LOG}
        return kind(**{name: any_value(each.annotation, chance) for name, each in fields.items()})
    return chance.choice(PLAIN[kind])


def test_every_event_survives_a_round_trip():
    assert len(TYPES) >= 100
    for name, kind in TYPES.items():
        chance = random.Random(name)
        for event in (any_value(kind, chance) for _ in range(60)):
            assert codec.decode(0, *codec.encode(event, Secrets())) == event


def test_an_emptied_field_is_not_taken_for_one_that_was_left_out():
    event = TYPES["turn.started"](turn="t", instructions="")
    assert codec.decode(0, *codec.encode(event, Secrets())).instructions == ""


def queued(version, *contents, text="see"):
    files = tuple(File(name=f"{number}.bin", data=each) for number, each in enumerate(contents))
    return TurnQueued(turn="t", prompt=Prompt(text=text, files=files), stream="session:s", version=version)


@pytest.fixture
def log(tmp_path):
    with closing(SQLiteLog(tmp_path / "log.db")) as log:
        yield log


@pytest.mark.parametrize("text", ["see", 'é\n,"data":"' * 30_000], ids=["short", "long"])
def test_a_file_comes_back_byte_for_byte_and_text_is_masked(log, text):
    contents = [KEY.encode() + random.Random(1).randbytes(size) for size in (0, 99_998, 99_999, 100_000, 7)]
    made = DeliveryQueued(chat="1", message=output(f"{'x' * 90_000} {KEY}", "out.txt"), stream="delivery:d", version=1)
    log.append([queued(1, *contents, text=text), made], Secrets([KEY]))
    prompt = log.event(1).prompt
    assert [(each.data, each.size) for each in prompt.files] == [(each, len(each)) for each in contents]
    assert prompt.text == text and Prompt.model_validate_json(prompt.model_dump_json()).files[1].data == contents[1]
    assert log.event(2).message.files[0].data.endswith(f"x {MASK}".encode())
    assert not log.verify(lambda position: None).bad_position


def test_a_files_bytes_are_read_only_when_they_are_used(log):
    content = bytes(2 << 20)
    log.append([queued(version, content) for version in range(1, 11)], Secrets())
    tracemalloc.start()
    events = list(log.stream("session:s"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(content) / 4 and events[-1].prompt.files[0].data == content
    log.append([BodiesErased(positions=(1,), stream="keeping:log", version=1)], Secrets())
    assert log.event(1).erased


def test_a_large_file_as_the_first_format_stored_it_opens():
    content = random.Random(1).randbytes(100_000)
    files = [{"name": "a.bin", "data": b64encode(content).decode(), "mime": "x/y"}]
    body = bytes(16) + orjson.dumps({"prompt": {"text": "see", "files": files}})
    assert codec.decode(1, "session:s", 1, "turn.queued/1", b'{"turn":"t"}', body).prompt.files[0].data == content
