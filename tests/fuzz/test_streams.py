"""What an engine says, from its spool through the wire and the driver to the log."""

import json
import os
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.app.ports.engines import SendPrompt
from adapters.app.usecases import sessions
from adapters.app.workers.driver import Driver
from adapters.engines import launch
from adapters.engines.protocol import protocol_of
from domain.session import Session, turns
from domain.turn import Prompt, TurnFinished
from tests.fuzz.damage import TURN, quick, sample, shown, spoiled_lines
from tests.rig import ENGINES, OWNER


def holding(spool):
    return lambda path, turn: path.write_bytes(spool.replace(TURN.encode(), turn.encode()))


def ended_launch(app, engine, write, turn):
    folder = app.home / "engines" / uuid4().hex[:16]
    folder.mkdir(parents=True)
    (folder / "in").touch()
    write(folder / "out", turn)
    for name in ("wake", "heard"):
        os.mkfifo(folder / name)
    spec = sessions.spec_of(app, Session("", engine=engine, folder=app.config.folder), "")
    return launch.DetachedLaunch(folder, launch.lock(folder), protocol_of(engine)(spec, app.config))


async def heard(app, engine, write):
    """Gives the session's id and how its turn ended."""
    turn = str(uuid4())
    running = ended_launch(app, engine, write, turn)

    def start(change):
        session = sessions.open_session(change, Session("", engine=engine, folder=app.config.folder), str(OWNER))
        change.do(turns.queue, session, turn, Prompt(text="Go"), str(OWNER))
        change.do(turns.start, session, running.id, change.now)
        return session.id

    driver = Driver(app, await app.commit(start))
    running.send(SendPrompt(turn, "Go"))
    while driver.session.launch:
        await driver.listen(driver.session, running)
    running.release()
    assert not driver.session.running and not driver.session.approvals
    ends = app.journal.log.stream(f"session:{driver.key}", kinds=(TurnFinished,))
    return driver.key, [each for each in ends if each.turn == turn]


@pytest.mark.parametrize("engine", ENGINES)
def test_the_sample_is_a_whole_turn_whatever_noise_lies_between_its_lines(app, run, engine):
    @quick(5)
    @given(st.binary(max_size=30) | st.sampled_from([b'{"a":' * 5000, b'{"type": "new"}', b'{"id": []}']))
    def check(noise):
        spool = b"".join(noise + b"\n" + json.dumps(row).encode() + b"\n" for row in sample(engine, "stream"))
        _, [end] = run(heard(app, engine, holding(spool)))
        assert (end.outcome, end.answer) == ("completed", "Done.")

    check()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_spoiled_stream_ends_its_turn_once_and_can_be_shown(app, run, engine):
    @quick(25)
    @given(spoiled_lines(engine, "stream"))
    def check(spool):
        session, ends = run(heard(app, engine, holding(spool)))
        assert len(ends) == 1 and all(shown(app, session))

    check()
