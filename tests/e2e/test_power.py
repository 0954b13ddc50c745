"""Power cuts that lose what was never synced, and a disk that is really full."""

import sys

import pytest

from tests.rig import Hold, Say, Shell, Write, disks


async def test_a_turn_whose_output_lost_its_end_is_interrupted_and_goes_on_from_the_log(chat, engine):
    chat.ask(Say("FIRST ANSWER"), text="Remember the okapi")
    await chat.answer("FIRST ANSWER")
    chat.ask(Shell("touch began; sleep 60"))
    await chat.until((chat.project / "began").exists)
    chat.kill_all()
    for spool in chat.state.glob("engines/*/out"):
        spool.write_bytes(spool.read_bytes()[:-5000])
    await chat.start()
    assert "interrupted" in (await chat.card("Continue")).text
    script = chat.ask(Say("WENT ON"))
    await chat.answer("WENT ON")
    assert "okapi" in str(script.requests[0])


@pytest.mark.parametrize("damage", disks.DAMAGES)
async def test_an_idle_session_answers_and_undoes_after_any_loss(chat, damage):
    chat.ask(Write(chat.project / "a.txt", "one\n"), Say("FIRST ANSWER"), text="Remember the okapi")
    await chat.answer("FIRST ANSWER")
    chat.power_cut(damage)
    for path in (*chat.state.glob("engines/*/[io]*"), *chat.state.glob("checkpoints/*/index")):
        size = path.stat().st_size  # whether or not the kernel had written it by then
        path.write_bytes(bytes(size) if damage == "zero" else path.read_bytes()[: size // 2 * (damage == "shorten")])
    await chat.start()
    script = chat.ask(Shell("echo two >> a.txt"), Say("SECOND ANSWER"))
    await chat.answer("SECOND ANSWER")
    assert "okapi" in str(script.requests[0])
    chat.api.say("/undo")
    await chat.answer("The turn is undone")
    assert (chat.project / "a.txt").read_text() == "one\n"
    assert (await chat.cli("verify")).code == 0 and "Traceback" not in chat.log()


@pytest.mark.needs("disks")
async def test_on_a_full_disk_nothing_is_confirmed_unstored_and_nothing_is_lost(stage):
    disk = stage.use_small_disk()
    await stage.start()
    hold = Hold("HELD " * 3000)
    stage.ask(hold)
    await hold.reached.wait()
    await stage.until(lambda: not stage.api.pending)
    disk.fill()
    stage.ask(Say("WAITED"))
    hold.release()
    await stage.until(lambda: "Make room" in stage.log())
    assert len(stage.api.pending) == 1 and "HELD" not in stage.api.transcript()
    disk.free()
    await stage.answer("WAITED")
    assert (stage.api.transcript().count("HELD"), stage.api.transcript().count("WAITED")) == (3000, 1)
    assert (await stage.cli("verify")).code == 0


# Imitates kqueue, which reports that a FIFO has data but not that it has ended.
AS_ON_MACOS = """
import array, fcntl, termios, types
from adapters import wiring
from domain.session import next_step
from adapters.engines import launch

next_step.LONGEST_WAIT = 3600  # so that nothing else wakes it
launch.sys = types.SimpleNamespace(platform="darwin", executable=launch.sys.executable)
real = launch.DetachedLaunch._on_output

def rung(self):
    fcntl.ioctl(self._heard, termios.FIONREAD, waiting := array.array("i", [0]))
    real(self) if waiting[0] else launch.asyncio.get_running_loop().remove_reader(self._heard)

launch.DetachedLaunch._on_output = rung
wiring.main()
"""


async def test_an_engines_death_is_seen_where_the_end_of_a_fifo_is_not_reported(stage):
    stage.command = [sys.executable, "-P", "-c", AS_ON_MACOS, "serve"]
    await stage.start()
    stage.ask(Shell("touch began; sleep 600"))
    await stage.until((stage.project / "began").exists)
    stage.engines()[0].kill()
    assert "signal 9" in (await stage.card("Continue")).text
