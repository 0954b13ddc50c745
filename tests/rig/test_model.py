"""The scripted model against the four real programs, with no Tapeline between them."""

import asyncio

from tests.rig import Call, Edit, Fail, Hold, Parallel, Read, Say, Shell, Write

CLAUDE_TOOLS = "--allowedTools=Bash,Read,Write,Edit,Agent"
ONE_SHOT = {
    "claude": ["claude", "-p", "--verbose", "--output-format=stream-json", "--permission-mode=manual", CLAUDE_TOOLS],
    "codex": ["codex", "exec", "--json", "--sandbox=danger-full-access"],
    "opencode": ["opencode", "run", "--format=json", "--thinking"],
    "pi": ["pi", "--print", "--mode", "json"],
}


async def test_every_step_works_on_every_engine(stage, engine):
    hold = Hold("ENDING", first="OPENING ")
    failure = Fail(500, times=1)
    script = stage.model.script(
        failure,
        Say("I will look first.", seconds=0.1, thinking="PONDERING"),
        Write("notes.txt", "one\ntwo\n"),
        Read("README.md"),
        Edit("notes.txt", "two", "three"),
        Parallel(Shell("echo LEFT"), Shell("echo RIGHT")),
        hold,
    )
    running = asyncio.create_task(stage.run(*ONE_SHOT[engine], script.cue))
    await stage.until(lambda: hold.reached.is_set() or running.done(), 90)
    assert not running.done(), running.result()
    assert len(stage.engines()) == 1
    hold.release()
    result = await running

    assert "OPENING ENDING" in result.out
    assert "PONDERING" in result.out
    assert (stage.project / "notes.txt").read_text() == "one\nthree\n"
    assert "A project." in script.results[1]
    assert sorted(text.split()[-1] for text in script.results[3:]) == ["LEFT", "RIGHT"]
    assert (script.starts, failure.hits) == (1, 1)


async def test_a_subagent_plays_its_own_script(stage):
    inner = stage.model.script(Shell("echo INSIDE"), Say("INNER"))
    task = {"description": "Look", "prompt": inner.cue, "run_in_background": False}
    outer = stage.model.script(Call("Agent", task), Say("OUTER"))
    result = await stage.run(*ONE_SHOT["claude"], outer.cue)
    assert result.lines[-1]["result"] == "OUTER"
    assert inner.results == ["INSIDE"]
    assert "INNER" in outer.results[0]


async def test_a_finished_background_task_plays_the_unprompted_script(stage):
    later = stage.model.unprompted(Say("LATER"))
    first = stage.model.script(Call("Bash", {"command": "sleep 1", "run_in_background": True}), Say("STARTED"))
    prompt = f'{{"type": "user", "message": {{"role": "user", "content": "{first.cue}"}}}}'
    command = f"(echo '{prompt}'; sleep 60) | {' '.join(ONE_SHOT['claude'])} --input-format=stream-json"
    running = asyncio.create_task(stage.run("sh", "-c", command))
    await stage.until(lambda: first.finished_at and later.finished_at)
    stage.kill_all()
    await running
    assert (first.starts, later.starts) == (1, 1)
    assert stage.processes() == []
