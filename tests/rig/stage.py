"""The real service and the real agents, in a scratch home, between the simulated Telegram and the scripted model."""

import asyncio
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from random import Random

import psutil
import tomlkit

from adapters.app.system.home import write_durably
from tests.rig import agents, disks
from tests.rig.botapi import TOKEN, BotApi
from tests.rig.chats import OWNER
from tests.rig.model import Model
from tests.rig.waiting import PATIENCE

TAPELINE = str(Path(sys.executable).with_name("tapeline"))


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


class Stage:
    RECHECK = 0.02

    def __init__(self, home, api, model, engine, approvals, programs):
        """Of the agents, only those in `programs` are on the stage's PATH."""
        self.home, self.api, self.model, self.engine = home, api, model, engine
        self.project, self.state, self.bin = home / "project", home / ".tapeline", home / "bin"
        self.command = [TAPELINE, "serve"]
        self.process = self.disk = None
        self.random = Random(0)
        self.config = {
            "engine": engine,
            "folder": str(self.project),
            "approvals": approvals,
            "telegram": {
                "token": TOKEN,
                "allowed_users": [OWNER],
                "api_url": api.url,
                "messages_per_second": 100,
                "resume_line": False,
            },
        }
        self.env = agents.environment(model.url) | {
            "HOME": str(home),
            "PATH": os.pathsep.join([str(self.bin), *agents.system_path()]),
            "TMPDIR": str(home / "tmp"),
            "LANG": "C.UTF-8",
        }
        self._written_config = None
        self._log = home / "service.log"
        self._log.touch()
        self.state.mkdir(mode=0o700)
        (home / "tmp").mkdir()
        self.programs = programs
        agents.link_programs(self.bin, programs)
        files = agents.settings(model.url) | {"project/README.md": "A project.\n"}
        files[".gitconfig"] = "[user]\nname = Owner\nemail = owner@example.com\n[init]\ndefaultBranch = main\n"
        for name, text in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
            subprocess.run(["git", *words], cwd=self.project, env=self.env, check=True, capture_output=True)

    def write_config(self):
        """Only when `config` has changed, so that what Tapeline or a test wrote to the file stays."""
        text, path = tomlkit.dumps(self.config), self.state / "config.toml"
        if text != self._written_config:
            write_durably(path, text.encode())
            self._written_config = text

    # The service.

    def launch(self):
        """Start the service without waiting for it."""
        self.write_config()
        with self._log.open("ab") as log:
            apart = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "start_new_session": True}
            self.process = subprocess.Popen(self.command, cwd=self.project, env=self.env, **apart)

    async def start(self):
        """Returns, with the seconds that it took, when the service first polls or sets its webhook."""
        since, began = len(self.api.calls), time.monotonic()
        self.launch()

        def is_listening():
            if any(call.method in {"getUpdates", "setWebhook"} for call in self.api.calls[since:]):
                return True
            assert self.running, f"The service ended with status {self.process.returncode}:\n{self.log()[-4000:]}"
            return False

        await self.until(is_listening, what="the service to start")
        return time.monotonic() - began

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def kill(self):
        """SIGKILL for the service alone."""
        self.process.kill()
        self.process.wait()

    async def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return await self.ended()

    async def ended(self, seconds=PATIENCE):
        await self.until(lambda: not self.running, seconds, "the service to end")
        return self.process.returncode

    async def restart(self):
        """A crash and a new start."""
        self.kill()
        return await self.start()

    def power_cut(self, damage=None):
        """Kills everything, and damages what was not synced in Tapeline's home and in the engines' records."""
        self.kill_all()
        records = [self.home / name for name in (".claude/projects", ".codex/sessions", ".pi/agent/sessions")]
        return disks.lose_unsynced([self.state, *records], self.random, damage)

    def use_small_disk(self):
        """Puts Tapeline's home on a file system of its own, which a test can fill. Call it before anything else."""
        self.disk = disks.SmallDisk(self.state)
        return self.disk

    def kill_all(self):
        """SIGKILL for every process of this stage. All are frozen first, so none sees another end."""
        frozen = set()
        while fresh := set(self.processes()) - frozen:
            frozen |= fresh
            for process in fresh:
                with contextlib.suppress(psutil.Error):
                    process.suspend()
        for process in frozen:
            with contextlib.suppress(psutil.Error):
                process.kill()
        if self.process:
            self.process.wait()
        deadline = time.monotonic() + 5
        while any(map(is_alive, frozen)) and time.monotonic() < deadline:
            time.sleep(0.005)

    def processes(self):
        """The live processes that have this stage's HOME, and their descendants."""
        everyone = list(psutil.process_iter())
        found, children = [], {}
        for process in everyone:
            with contextlib.suppress(psutil.Error):
                children.setdefault(process.ppid(), []).append(process)
                if process.environ().get("HOME") == str(self.home) and process.pid != os.getpid():
                    found.append(process)
        for process in found:
            found.extend(child for child in children.get(process.pid, []) if child not in found)
        return [process for process in found if is_alive(process)]

    def command_lines(self):
        lines = []
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                lines.append(" ".join(process.cmdline()))
        return "\n".join(lines)

    def engines(self):
        """One process for each live engine: not its feeder, and not the helpers that it starts from its own binary."""
        parents = {}
        for process in self.processes():
            with contextlib.suppress(psutil.Error, IndexError):
                words = [Path(word).name.partition(".")[0] for word in process.cmdline()[:2]]
                if words[words[0] == "node"] in agents.ENGINES:
                    parents[process] = process.parents()
        return [process for process, above in parents.items() if not parents.keys() & above]

    def log(self):
        return self._log.read_text(errors="replace")

    # The command line.

    async def run(self, *command, input=None, seconds=90):
        """Run any program in the project folder, with the stage's environment."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        stdin = subprocess.DEVNULL if input is None else subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *map(str, command), cwd=self.project, env=self.env, stdin=stdin, start_new_session=True, **pipes
        )
        try:
            out, err = await asyncio.wait_for(process.communicate(input.encode() if input else input), seconds)
        except TimeoutError:
            process.kill()
            raise AssertionError(f"{command} did not end in {seconds} s") from None
        return Result(process.returncode, out.decode(), err.decode())

    async def cli(self, *words, input=None):
        self.write_config()
        return await self.run(TAPELINE, *words, input=input)

    async def events(self, type=None):
        result = await self.cli("log", "--json")
        assert result.code == 0, result.err
        return [event for event in result.lines if type in (None, event["type"])]

    async def logged(self, type, count=1):
        """Waits until the log has that many events of the type."""
        async with asyncio.timeout(PATIENCE):
            while len(await self.events(type)) < count:
                await self.api.changes.next(self.RECHECK)

    # The chat.

    def ask(self, *steps, text="Please do", **more):
        """Send a prompt that plays these steps. `more` goes to `api.say`: chat, thread, user, attachments."""
        script = self.model.script(*steps)
        script.message = self.api.say(f"{text} {script.cue}", **more)
        return script

    async def answer(self, marker, seconds=PATIENCE, *, since=0):
        """The first lasting message (a preview is not one) with the marker in its text or its file."""
        what = f"a message with {marker!r}"
        return await self.api.wait(lambda m: not m.preview and m.holds(marker), seconds, since=since, what=what)

    async def card(self, label="Once", seconds=PATIENCE):
        """The oldest message that has such a button now and was not tapped since it last changed."""

        def find():
            queries = [update["callback_query"] for update in self.api.updates if "callback_query" in update]
            tapped = [(query["message"]["message_id"], query["message"].get("reply_markup")) for query in queries]
            cards = [shown for shown in self.api.messages.values() if shown.button(label)]
            fresh = [card for card in cards if (card.message_id, card.parameters["reply_markup"]) not in tapped]
            return fresh[0] if fresh else None

        return await self.api.until(find, seconds, f"a card with {label!r}")

    async def until(self, condition, seconds=PATIENCE, what="the condition"):
        """The condition's first true value. It may look at anything: files, processes, scripts."""
        return await self.api.changes.until(condition, seconds, what, recheck=self.RECHECK)


def is_alive(process):
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextlib.asynccontextmanager
async def staged(engine="claude", approvals="auto", others=()):
    """A stage that is not started yet, with its engine and the `others`. TAPELINE_TESTS_KEEP=1 keeps its home."""
    # A short path, for Unix sockets, and outside /tmp, which Codex treats as a special place.
    home = Path(tempfile.mkdtemp(prefix="tapeline-", dir="/var/tmp")).resolve()
    try:
        async with BotApi() as api, Model() as model:
            stage = Stage(home, api, model, engine, approvals, (engine, *others))
            try:
                yield stage
            finally:
                stage.kill_all()
                if stage.disk:
                    stage.disk.close()
    finally:
        if not os.environ.get("TAPELINE_TESTS_KEEP"):
            shutil.rmtree(home, ignore_errors=True)
