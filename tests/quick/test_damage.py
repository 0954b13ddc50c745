"""What is derived heals by itself, and what is lost is said to be."""

import sqlite3
from contextlib import closing

import pytest

from adapters.app.workers import driver
from adapters.wiring import Wiring
from domain.values import Refused
from tests.rig import Hold, Say, Shell, Write

PAGE = 4096


async def test_the_bot_answers_whichever_table_of_the_views_has_a_zeroed_page(chat):
    chat.ask(Say("The okapi is well"), text="About the okapi")
    await chat.answer("is well")
    for table in ("cursor", "inbox", "outbox", "sessions", "usage"):
        await chat.settle()
        await chat.stop()
        with closing(sqlite3.connect(chat.state / "views.db")) as db:
            (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,)).fetchone()
        with (chat.state / "views.db").open("r+b") as file:
            file.seek((page - 1) * PAGE)
            file.write(bytes(PAGE))
        await chat.start()
        assert "About the okapi" in await chat.send("/recall okapi"), table
        assert "120 tokens" in await chat.send("/usage"), table


@pytest.mark.parametrize("name", ["index", "HEAD", "config", "info/attributes", "refs/heads/latest"])
async def test_checkpoints_go_on_after_one_of_their_own_files_was_emptied(chat, name):
    (chat.project / ".gitattributes").write_text("* text\n")
    chat.ask(Shell(r"printf 'one\r\n' > a.txt"), Say("FIRST"))
    await chat.settle()
    (file,) = chat.state.glob(f"checkpoints/*/{name}")
    file.write_bytes(b"")
    chat.ask(Write("a.txt", "two\n"), Say("SECOND"))
    await chat.answer("SECOND")
    assert "The turn is undone" in await chat.send("/undo")
    assert (chat.project / "a.txt").read_bytes() == b"one\r\n"


@pytest.mark.parametrize("loss", ["emptied", "deleted", "older"])
async def test_a_log_that_lost_events_says_so_until_the_person_accepts_that(chat, loss):
    log = chat.state / "log.db"
    await chat.send("/ping")
    await chat.stop()
    older = log.read_bytes()
    await chat.start()
    await chat.send("/ping")
    await chat.stop()
    log.unlink() if loss == "deleted" else log.write_bytes(older if loss == "older" else b"")
    with pytest.raises(Refused, match=r"has lost events: it had \d+, and has \d+.*tapeline restore"):
        Wiring().store()
    (chat.state / "log.db-head").unlink()
    await chat.start()
    assert "Pong" in await chat.send("/ping")


async def test_the_log_is_synced_through_the_drives_cache(chat):
    with chat.app.journal.log._recorder.datastore.get_connection(commit=False) as connection:
        (cursor := connection.cursor()).execute("PRAGMA fullfsync")
        assert cursor.fetchone()[0] == 1


async def test_health_sees_a_turn_that_outlasts_its_engine(chat, monkeypatch):
    async def deaf(*arguments):
        return False

    chat.ask(hold := Hold("NEVER"))
    await hold.reached.wait()
    await chat.settle()
    monkeypatch.setattr(driver.Driver, "listen", deaf)
    for launch in chat.model.launches.values():
        launch.die()
    chat.api.say("/health")
    assert "is gone, and its turn has not ended" in (await chat.answer("Last poll")).text


async def test_a_huge_difference_is_summed_up_and_not_stored(chat):
    chat.ask(Shell("seq 1 900000 > big.txt; echo small > small.txt"), Say("WRITTEN"))
    await chat.answer("WRITTEN")
    for line in ("/diff", "/diff full"):
        said = await chat.send(line)
        assert "over 5 MB" in said and "900000\t0\tbig.txt" in said and "1\t0\tsmall.txt" in said
    assert sum(path.stat().st_size for path in chat.state.glob("log.db*")) < 3 << 20
