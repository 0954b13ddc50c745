"""A small and a large installation, each with a running service and a session at work."""

import json
import subprocess
import time
from contextlib import closing, contextmanager

from adapters.wiring import open_store
from domain.chat import SessionSelected
from domain.policy import Rule
from domain.project import PROJECTS, Project, ProjectRegistered, Projects
from domain.rule_set import RuleGranted
from tests.audit.history import History
from tests.bench import large_log, routines
from tests.rig import OWNER, TAPELINE, Say, Write

CURRENT, SPARE = "cccccccccccc", "000000000001"
SIZES = {
    "small": {"events": 1000, "turns": 5, "files": 20, "jobs": 2},
    "large": {"events": large_log.EVENTS, "turns": 500, "files": 10_000, "jobs": 2000},
}


def fill(stage, events, turns, files, jobs):
    """`turns` are those of the chat's own session. Half of the `jobs` are watches."""
    with closing(open_store(stage.state)) as store:
        history = History(store.log, time.time() - 86400 * 400)
        history.count = 10**9  # the ids of its updates and deliveries come from this
        history.open(CURRENT, "The long one", str(stage.project))
        history.add(SessionSelected(), f"chat:{OWNER}")
        named = f"{Projects.KIND}:{PROJECTS}"
        for number in range(max(jobs // 10, 20)):
            history.add(RuleGranted(rule=Rule(covers="program", what=f"tool{number}")), f"folder:{stage.project}")
            history.add(ProjectRegistered(project=Project(name=f"p{number}", path=f"/srv/p{number}")), named)
        for _ in range(turns):
            history.usual_turn()
        history.store()
    large_log.build(stage.state, events)
    routines.fill(stage, jobs, first_minutes=10_000)
    for number in range(files):
        path = stage.project / f"src/package{number % 50}/file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"def function{number}():\n    return {number}\n" * 20)
    for words in (["add", "."], ["commit", "--quiet", "--message=More"]):
        subprocess.run(["git", "-c", "gc.auto=0", *words], cwd=stage.project, env=stage.env, check=True)


def release(stage):
    """Tapeline takes itself to be installed from a repository in the stage's home, which has a newer version."""
    (source := stage.home / "release").mkdir()
    (source / "pyproject.toml").write_text('[project]\nversion = "9.0"\n')
    for words in (["init"], ["add", "."], ["commit", "--message=Release"]):
        subprocess.run(["git", *words], cwd=source, env=stage.env, check=True, capture_output=True)
    (record := stage.home / "installed/tapeline-0.1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: tapeline\nVersion: 0.1\n")
    (record / "direct_url.json").write_text(json.dumps({"url": source.as_uri(), "vcs_info": {"commit_id": "0" * 40}}))
    stage.env["PYTHONPATH"] = str(record.parent)


@contextmanager
def withdraw_release(stage):
    hidden = (stage.home / "release").rename(stage.home / "withdrawn")
    yield
    hidden.rename(stage.home / "release")


async def open_for_work(stage):
    release(stage)
    stage.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    stage.write_config()
    await stage.run(TAPELINE, "sessions", seconds=1200)  # which makes the views
    await stage.start()
    stage.ask(Write(stage.project / "made.txt", "Made."), Say("MADE"))
    await stage.answer("MADE", 600)
