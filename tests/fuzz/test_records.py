"""The engines' own records, as `import` and the following of terminals read them."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.app.usecases import importing, terminal_recording
from adapters.engines import transcripts
from domain.turn import TurnFinished
from projections import lineage
from tests.fuzz.damage import quick, sample, shown, spoiled, spoiled_lines
from tests.rig import ENGINES

TABLES = """
CREATE TABLE session (id, directory, parent_id, time_created);
CREATE TABLE message (id, session_id, time_created, data);
CREATE TABLE part (id INTEGER PRIMARY KEY, message_id, data);
INSERT INTO session VALUES ('s', '/home/pat/project', NULL, 1);
"""


def saved(folder, content):
    """Bytes are JSON Lines, and rows are OpenCode's."""
    path = folder / f"{uuid4()}.{'jsonl' if isinstance(content, bytes) else 'db'}"
    if isinstance(content, bytes):
        path.write_bytes(content)
        return path
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(f"PRAGMA synchronous = OFF; {TABLES}")
        for key, row in enumerate(content, 1):
            db.execute("INSERT INTO message VALUES (?, 's', ?, ?)", (key, 1.7e12 + key, json.dumps(row.get("message"))))
            parts = row.get("parts") if isinstance(row.get("parts"), list) else []
            db.executemany("INSERT INTO part VALUES (NULL, ?, ?)", [(key, json.dumps(each)) for each in parts])
    return path


def read_in(app, run, path, live, native):
    """Gives the number of events added. `native` stands in for the sample's id, which all examples share."""
    added, complaints = 0, []
    for found in transcripts.read([path], complaints.append):
        found = replace(found, native=native, source=native)
        if live:
            added += run(terminal_recording.record_new_rows(app, found))
        else:
            added += importing.import_transcript(app.journal.store, found, app.secrets, complaints.append)
    return added


@pytest.mark.parametrize("engine", ENGINES)
def test_a_spoiled_record_is_read_once_and_can_be_shown(app, run, tmp_path, engine):
    @quick(30)
    @given((spoiled if engine == "opencode" else spoiled_lines)(engine, "record"), st.booleans())
    def check(content, live):
        path, native = saved(tmp_path, content), str(uuid4())
        if read_in(app, run, path, live, native):
            assert all(shown(app, lineage.session_of(app.views, native)))
        assert read_in(app, run, path, live, native) == 0

    check()


@pytest.mark.parametrize("engine", ["claude", "codex", "pi"])
def test_a_record_gives_the_same_turn_wherever_its_writer_pauses(app, run, tmp_path, engine):
    now = {"timestamp": datetime.now(UTC).isoformat(timespec="seconds")}  # a turn that is long silent gets closed
    whole = "".join(json.dumps(row | now) + "\n" for row in sample(engine, "record")).encode()

    @quick(15)
    @given(st.lists(st.integers(0, len(whole)), max_size=4))
    def check(pauses):
        path, native = saved(tmp_path, b""), str(uuid4())
        for size in (*sorted(pauses), len(whole)):
            path.write_bytes(whole[:size])
            read_in(app, run, path, True, native)
        events = list(app.journal.log.stream(f"session:{lineage.session_of(app.views, native)}"))
        assert [each.answer for each in events if isinstance(each, TurnFinished)] == ["Done."]
        assert sum(each.TYPE == "text.written" for each in events) == 2

    check()
