"""Several machines, each with a home of its own, on one database, one Telegram and one model."""

import contextlib
import shutil
import tempfile
from pathlib import Path

from tests.rig.stage import TAPELINE, Stage


class Site:
    def __init__(self, first, url):
        """`first` becomes the gateway `desk`."""
        self.api, self.url, self.desk, self.machines = first.api, url, first, {"desk": first}
        first.config["store"] = {"url": url, "machine": "desk"}

    def add(self, name, *, gateway=False, url=None, approvals="auto"):
        home = Path(tempfile.mkdtemp(prefix="tapeline-", dir="/var/tmp")).resolve()
        self.machines[name] = stage = Stage(
            home, self.api, self.desk.model, self.desk.engine, approvals, self.desk.programs
        )
        stage.config["store"] = {"url": url or self.url, "machine": name}
        if not gateway:
            del stage.config["telegram"], stage.config["store"]["machine"]
            stage.command = [TAPELINE, "worker", "--name", name]
        return stage

    async def start(self, *names):
        """Returns when each serves, and the log has it as up."""
        served = {name: self.machines[name].log().count("Serving on") for name in names}
        for name in names:
            self.machines[name].launch()
        for name, count in served.items():
            await self.api.changes.until(
                lambda: self.machines[name].log().count("Serving on") > count,  # noqa: B023
                90,
                f"{name} to start",
                recheck=0.05,
            )
        for name in names:
            await self.shows(f"{name}: up")

    async def say(self, text, expected, **where):
        since = len(self.api.shown)
        self.api.say(text, **where)
        return await self.desk.answer(expected, since=since)

    async def shows(self, state):
        for _ in range(300):
            if state in (shown := (await self.say("/agents", ": up")).text):
                return shown
            with contextlib.suppress(AssertionError):
                await self.desk.until(lambda: False, 0.3)
        raise AssertionError(f"/agents never showed {state!r}")

    async def enter(self, name, **where):
        await self.say(f"/add on_{name} {name}:~/project", "New session", **where)

    def logs(self):
        return "\n".join(f"--- {name}\n{stage.log()[-5000:]}" for name, stage in self.machines.items())

    def close(self):
        for stage in self.machines.values():
            stage.kill_all()
            if stage is not self.desk:
                shutil.rmtree(stage.home, ignore_errors=True)
