"""One suite for both databases, and then what only a shared one has."""

import asyncio
import itertools
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import psycopg
import pytest

from adapters.app.config.schema import StoreConfig
from adapters.app.ports.store import Conflict, EventFilter, Unconfirmed, Unwritable
from adapters.app.system.masking import Secrets
from adapters.store import opening
from adapters.store.postgres import database
from adapters.store.postgres.link import Link
from adapters.store.sqlite import SQLiteLog
from domain.engine import TextWritten
from domain.machine import LeadTaken, SharedSettings
from domain.maintenance import BodiesErased
from domain.session import SessionTitled
from domain.values import Refused
from tests.machines.postgres import Cable, Server

clock = itertools.count(1)


def text(stream, version, words="", **more):
    return TextWritten(stream=stream, version=version, text=words, at=next(clock), actor="engine:pi", **more)


def add(log, *events):
    log.append(events, Secrets(["a-secret-key"]))


def verified(log):
    return log.verify(lambda position: None)


class Logs(ExitStack):
    """Opens one log as often as is wanted: each time as another machine, or as another process."""

    def __init__(self, folder, server=None, url=None):
        super().__init__()
        self.folder, self.server, self.url, self._numbers = folder, server, url, itertools.count()

    def open(self, url=None):
        if not self.url:
            return self.enter_context(closing(SQLiteLog(self.folder / "log.db")))
        (home := self.folder / str(next(self._numbers))).mkdir()
        return self.enter_context(closing(opening.shared_log(home, StoreConfig(url=url or self.url))[0]))

    def sql(self, statement, *, by_force=False):
        if self.url:
            force = "SET session_replication_role = replica;" * by_force
            return self.server.sql(f"SET search_path = tapeline; {force} {statement}", self.url)
        with closing(sqlite3.connect(self.folder / "log.db")) as db:
            for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall() * by_force:
                db.execute(f"DROP TRIGGER {name}")
            return db.executescript(statement)


@pytest.fixture(params=["sqlite", "postgres"])
def logs(request, tmp_path):
    shared = [request.getfixturevalue(name) for name in ("server", "url") if request.param == "postgres"]
    with Logs(tmp_path, *shared) as logs:
        yield logs


@pytest.fixture
def shared(tmp_path, server, url):
    with Logs(tmp_path, server, url) as logs:
        yield logs


def test_what_is_appended_is_read_back_in_every_way(logs):
    odd = "NUL \0, 中文, 🎉, a-secret-key, \\x00 and 'quotes'"
    title = SessionTitled(stream="folder:/ü 'x'", version=1, title="T", at=next(clock), actor="cli", session="s")
    add(logs.open(), first := text("a", 1, odd), title, text("a", 2))
    log = logs.open()
    assert [(each.position, each.ref) for each in log.read(0, 9)] == [(1, "a@1"), (2, title.ref), (3, "a@2")]
    assert log.event(1).text == odd.replace("a-secret-key", "[secret]") and log.event(4) is None
    assert [each.version for each in log.stream("a", after=1)] == [2] and log.version("a") == 2
    assert [each.position for each in log.select(EventFilter(session="s"), 0, 9)] == [2]
    assert [each.position for each in log.select(EventFilter((TextWritten,), actor="pi"), 0, 9)] == [1, 3]
    assert (log.position_of("a@2"), log.position_at(first.at)) == (3, 2)
    assert verified(log).head == log.head() == (3, log.hash_at(3))


def test_a_conflict_stores_nothing_and_leaves_no_gap(logs):
    one, other = logs.open(), logs.open()
    add(one, text("a", 1, "mine"))
    with pytest.raises(Conflict):
        add(other, text("b", 1), text("a", 1, "theirs"))
    assert other.event(1).text == "mine"  # so that deciding again can succeed
    add(other, text("a", 2))
    assert [(each.position, each.ref) for each in other.read(0, 9)] == [(1, "a@1"), (2, "a@2")]


def test_writers_at_once_make_one_chain(logs):
    def write(log):
        for _ in range(40):
            while True:
                with suppress(Conflict):
                    add(log, text("count", log.version("count") + 1, "x"))
                    break

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, [logs.open() for _ in range(4)]))
    log = logs.open()
    assert [each.version for each in log.read(0, 999)] == list(range(1, 161)) and verified(log).head.position == 160


def test_an_erased_body_is_gone_for_all_and_the_chain_holds(logs, tmp_path):
    log = logs.open()
    add(log, text("a", 1, "PRIVATE"), text("a", 2, "kept"))
    other = logs.open()
    add(log, BodiesErased(stream="keeping:log", version=1, positions=(1,), at=next(clock)))
    add(other, text("b", 1))
    for each in (log, other, logs.open()):
        assert [(event.text, event.erased) for event in each.stream("a")] == [("", True), ("kept", False)]
        assert verified(each).bad_position is None
        each.scrub()
    assert not [path for path in tmp_path.rglob("*.db*") if b"PRIVATE" in path.read_bytes()]


def test_a_copy_is_a_whole_log(logs, tmp_path):
    add(log := logs.open(), text("a", 1, "x" * 3_000_000), text("a", 2))
    log.copy_to(tmp_path / "copy")
    with closing(SQLiteLog(tmp_path / "copy", create=False)) as copy:
        assert verified(copy).head == log.head() and len(copy.event(1).text) == 3_000_000


@pytest.mark.parametrize("statement", ["DELETE FROM chain", "UPDATE stored_events SET topic = 'x'"])
def test_the_database_itself_refuses_a_change(logs, statement):
    add(logs.open(), text("a", 1))
    with pytest.raises((sqlite3.Error, psycopg.Error), match="append-only"):
        logs.sql(statement)


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        ("UPDATE stored_events SET originator_id = 'b' WHERE originator_version = 2", "changed"),
        ("DELETE FROM stored_events WHERE originator_version = 2", "missing"),
        ("UPDATE bodies SET content = 'other' WHERE position = 2", "content was changed"),
        ("DELETE FROM bodies WHERE position = 2", "did not erase it"),
    ],
)
def test_verify_names_the_event_that_was_tampered_with(logs, statement, fault):
    add(log := logs.open(), *(text("a", version, "words") for version in (1, 2, 3)))
    logs.sql(statement, by_force=True)
    assert verified(log).bad_position == 2 and fault in verified(log).fault


def test_a_newer_format_is_refused(logs):
    logs.open()
    logs.sql("UPDATE about SET format = 99" if logs.url else "PRAGMA user_version = 99")
    with pytest.raises(Refused, match=r"format 99.*Update Tapeline"):
        logs.open()


def test_a_new_machine_fetches_a_long_log_in_pages(shared):
    log, large = shared.open(), "x" * (database.PAGE_BYTES // 2)
    add(log, *(text("a", version, large * (version in (5, 6, 7))) for version in range(1, database.PAGE + 50)))
    assert shared.open().head() == log.head()
    assert [len(page) for page in log.database.pages(0)] == [6, database.PAGE, 43]


def test_a_leader_of_an_earlier_epoch_stores_nothing(shared):
    old, new = shared.open(), shared.open()
    for log, epoch in ((old, 1), (new, 2)):
        add(log, LeadTaken(stream="lead:all", version=epoch, name="m", terms=SharedSettings(), at=next(clock)))
        add(log, text("a", epoch, epoch=epoch))
    with pytest.raises(Unwritable, match="taken over"):
        add(old, text("b", 1, epoch=1))
    add(old, text("c", 1))
    assert (old.version("b"), old.version("c")) == (0, 1)


async def test_an_append_whose_answer_is_lost_is_stored_once(shared, server):
    async with Cable(server) as cable:
        log = await asyncio.to_thread(shared.open, cable.to(shared.url))
        cable.lose_answer_to, event = b"the lost one", text("a", 1, "the lost one")
        with pytest.raises(Unconfirmed):
            await asyncio.to_thread(add, log, event)
        assert shared.open().version("a") == 1
        cable.mend()
        await asyncio.to_thread(add, log, event)
        assert log.head() == shared.open().head() and log.head().position == 1


def test_an_append_counts_only_once_the_mirror_has_it(shared, monkeypatch):
    log, event = shared.open(), text("a", 1, "mine")
    add(shared.open(), text("b", 1))
    with monkeypatch.context() as broken:
        broken.setattr(log, "_take", lambda page: log._writer.execute("SELECT * FROM no_room"))
        with pytest.raises(Unconfirmed):
            add(log, event)
    add(log, event)
    assert [each.ref for each in log.read(0, 9)] == ["b@1", "a@1"]


def test_an_erasure_that_waits_for_a_reader_holds_up_no_append(shared):
    add(log := shared.open(), text("a", 1, "words"))
    with ThreadPoolExecutor() as pool, psycopg.connect(shared.url) as reader:
        reader.execute("SELECT FROM tapeline.bodies")
        scrubbing = pool.submit(log.database.scrub)
        while not shared.server.sql("SELECT 1 FROM pg_locks WHERE NOT granted", shared.url):
            pass
        add(log, text("a", 2, "more"))
        assert not scrubbing.done()
    scrubbing.result()


def test_a_database_that_was_cut_short_is_refused_and_the_mirror_is_kept(shared):
    add(log := shared.open(), text("a", 1), text("a", 2))
    shared.sql("DELETE FROM chain WHERE position = 2", by_force=True)
    log.database.close()
    with pytest.raises(Unwritable, match=r"lacks event 2.*tapeline restore"):
        add(log, text("b", 1))
    assert log.head().position == 2


def test_another_machine_is_reached_only_through_tls_unless_the_address_says_otherwise(server):
    def encrypted(url):
        with closing(Link(url)) as link, link.use() as db:
            return db.execute("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()").fetchone()[0]

    with closing(Server()) as own:
        local = own.database()
        remote = local.replace("127.0.0.1", "database.invalid") + "?hostaddr=127.0.0.1"
        assert not encrypted(local) and not encrypted(f"{remote}&sslmode=disable")
        with pytest.raises(Unconfirmed, match="does not support SSL"):
            encrypted(remote)
        request = ["req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=database.invalid"]
        files = ["-keyout", own.data / "server.key", "-out", own.data / "server.crt"]
        subprocess.run(["openssl", *request, *files], user=own.data.stat().st_uid, check=True, capture_output=True)
        own.stop()
        own.configure(ssl="on")
        own.start()
        assert encrypted(remote)
