"""An engine in the test's own process, which plays the same steps as the scripted model."""

import asyncio
import itertools
import secrets
import subprocess
from dataclasses import dataclass
from pathlib import Path

from adapters.app.ports.engines import Catalog, GetCatalog, Interrupt, Model, SendPrompt, TextDelta
from adapters.app.system.waiting import Signal
from domain.action import Action
from domain.approval import ApprovalRequested, Verdict
from domain.engine import (
    EngineEnded,
    EngineEvent,
    EngineIdentified,
    TextWritten,
    ToolCalled,
    ToolFinished,
    UsageReported,
)
from domain.turn import TurnFinished, TurnJoined
from domain.values import Refused
from tests.rig.model import UNSCRIPTED
from tests.rig.steps import Edit, Fail, Hold, Read, Say, Shell, Write

CATALOG = Catalog(
    models=(
        Model("large", "Large", "loopback", ("low", "high"), reasoning=True, vision=True, default=True, window=200_000),
        Model("small", "Small", "loopback", window=8_000),
    ),
    agents=(("plan", "Proposes a plan before it changes anything"),),
    tools=("Bash", "Read", "Write", "Edit"),
    commands=(("review", "Review a change"), ("code-review", "Review the code")),
)


@dataclass
class Use:
    """A step: any action, which goes before the policy and then has no effect."""

    action: Action
    output: str = ""


class Report:
    """A step: the engine reports just these. A `TurnFinished` among them ends the turn."""

    def __init__(self, *reports):
        self.reports = reports


class Script:
    def __init__(self, steps, cue=None):
        self.steps, self.cue = steps, cue or f"cue{secrets.token_hex(5)}"
        self.starts = 0
        self.results = []  # the output of each tool, or why it was refused
        self.prompt = self.message = None


class ScriptedEngines:
    """Stands for both the engines' port and the model. Its launches outlive the service, as real ones do."""

    url = "http://127.0.0.1:9"

    def __init__(self):
        self.names, self.catalog, self.env = ["claude", "codex"], CATALOG, {}
        self.launches, self.scripts = {}, []
        self.asks = []  # every prompt that an engine was given

    def script(self, *steps, cue=None):
        self.scripts.append(Script(steps, cue))
        return self.scripts[-1]

    def script_for(self, text):
        cued = [script for script in reversed(self.scripts) if script.cue in text]
        return max(cued, key=lambda script: text.rfind(script.cue), default=Script([Say(UNSCRIPTED)]))

    def installed(self):
        return self.names

    def how_to_install(self, engine=None):
        return f"Install {engine or 'an agent'}."

    def how_to_log_in(self, engine):
        return f"Log in to {engine}."

    def resume_line(self, engine, native):
        return f"{engine} --resume {native}"

    def transcripts(self, engine, native, folder):
        return []

    def went_on(self, record):
        return False

    def in_terminal(self, session):
        return None

    def must_unlist(self, engine, folder):
        return False

    async def version(self, engine):
        if engine not in self.names:
            raise Refused(self.how_to_install(engine))
        return "1.0.0"

    async def logged_in(self, engine):
        return True

    async def launch(self, spec):
        await self.version(spec.engine)
        launch = ScriptedLaunch(self, spec)
        self.launches[launch.id] = launch
        return launch

    def attach(self, launch_id):
        if not (launch := self.launches.get(launch_id)):
            raise FileNotFoundError(launch_id)
        if launch.held:
            return None
        launch.held, launch.cursor = True, 0
        return launch

    def is_gone(self, launch_id):
        return not (launch_id in self.launches and self.launches[launch_id].alive)

    async def sweep(self, in_use):
        for launch in list(self.launches.values()):
            if not launch.held and not in_use(launch.id):
                await launch.end()


class ScriptedLaunch:
    def __init__(self, engines, spec):
        self.id, self.spec, self.alive = secrets.token_hex(8), spec, True
        self.held, self.cursor = True, 0
        self._engines, self._native = engines, spec.native or secrets.token_hex(16)
        self._reports, self._changed, self._sent, self._numbers = [], Signal(), set(), itertools.count(1)
        self._playing, self._steered, self._verdicts = None, [], {}
        self._waiting_for = None

    @property
    def changed(self):
        return self._changed.next

    @property
    def busy(self):
        """It has something to report, or will without the test's help."""
        unread = self.held and self._sent and self.cursor < len(self._reports)
        waits = self._waiting_for and not self._waiting_for()
        return bool(unread or (self.alive and self._playing and not waits))

    def asked(self, turn):
        return (SendPrompt, turn) in self._sent

    def outdated(self, native):
        return False

    def send(self, order):
        key = type(order), getattr(order, "turn", getattr(order, "request", None))
        if key in self._sent or not self.alive:
            return
        self._sent.add(key)
        match order:
            case SendPrompt() if self._playing:
                self._engines.asks.append(order)
                self._steered.append(order)
            case SendPrompt():
                self._engines.asks.append(order)
                self._playing = asyncio.create_task(self._play(order))
            case Interrupt() if self._playing:
                self._playing.cancel()
                self._playing = None
                self.report(TurnFinished(turn=order.turn, outcome="stopped"))
            case Verdict() if not self._verdicts[order.request].done():
                self._verdicts[order.request].set_result(order)
            case GetCatalog():
                self.report(self._engines.catalog)

    def read(self):
        reports, self.cursor = self._reports[self.cursor :], len(self._reports)
        return reports

    def release(self):
        self.held = False

    async def end(self):
        self.die()
        self._engines.launches.pop(self.id, None)

    def die(self, reason="It was killed by signal 9."):
        if self._playing:
            self._playing.cancel()
        if self.alive:
            self.alive = False
            self.report(EngineEnded(reason=reason))

    def report(self, *reports):
        for each in reports:
            self._reports.append(each.replace(offset=len(self._reports) + 1) if isinstance(each, EngineEvent) else each)
        self._changed.fire()

    async def _play(self, ask):
        turn, ending, self._waiting_for = ask.turn, None, None
        self.report(EngineIdentified(native=self._native, model=self.spec.tuning.model or "large"))
        while not ending:
            ending = await self._script(ask.text)
            if self._steered and ending.outcome == "completed":
                ask, ending = self._steered.pop(0), None
                self.report(TurnJoined(turn=ask.turn))
        self._playing = None
        self.report(
            UsageReported(turn=turn, model="large", input_tokens=100, output_tokens=20), ending.replace(turn=turn)
        )

    async def _script(self, prompt):
        script, answer = self._engines.script_for(prompt), "Done."
        script.starts, script.prompt = script.starts + 1, script.prompt or prompt
        for step in script.steps:
            match step:
                case Say() | Hold():
                    answer = await self._say(step)
                case Fail() if step.hits < step.times:
                    step.hits += 1
                    return TurnFinished(turn="", outcome="failed", error=step.message)
                case Report():
                    self.report(*(each for each in step.reports if not isinstance(each, TurnFinished)))
                    if endings := [each for each in step.reports if isinstance(each, TurnFinished)]:
                        return endings[0]
                case Shell() | Read() | Write() | Edit() | Use():
                    script.results.append(await self._call(step))
                    answer = "Done."
        return TurnFinished(turn="", answer=answer)

    async def _say(self, step):
        first = getattr(step, "first", "")
        if isinstance(step, Hold):
            self.report(*[TextDelta(first)] if first else [])
            step.reached.set()
            self._waiting_for = step.gate.is_set
            await step.gate.wait()
        self.report(TextDelta(step.text))
        await asyncio.sleep(getattr(step, "seconds", 0))
        self.report(TextWritten(text=first + step.text))
        return first + step.text

    async def _call(self, step):
        call, action = f"call{next(self._numbers)}", _action_of(step)
        self._verdicts[call] = asyncio.get_running_loop().create_future()
        self.report(ToolCalled(call=call, action=action, input=action.subject))
        self.report(ApprovalRequested(approval=call, call=call, action=action))
        self._waiting_for = self._verdicts[call].done
        verdict = await self._verdicts[call]
        failed, output = await self._perform(step, verdict) if verdict.allowed else (True, verdict.explanation)
        self.report(ToolFinished(call=call, failed=failed, output=output))
        return output

    async def _perform(self, step, verdict):
        path = Path(self.spec.folder, getattr(step, "path", ""))
        match step:
            case Shell(command):
                pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
                process = await asyncio.create_subprocess_shell(command, cwd=path, env=self._engines.env, **pipes)
                try:
                    output, _ = await process.communicate()
                finally:
                    if process.returncode is None:
                        process.kill()
                return bool(process.returncode), output.decode(errors="replace")
            case Read():
                return False, path.read_text()
            case Write(_, text):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)
            case Edit(_, old, new):
                path.write_text(path.read_text().replace(old, new, 1))
            case Use(_, output):
                return False, "; ".join(", ".join(each) for each in verdict.answers) or output
        return False, "Written."


def _action_of(step):
    match step:
        case Shell(command):
            return Action(kind="shell", tool="Bash", command=command)
        case Read(path):
            return Action(kind="read", tool="Read", paths=(str(path),))
        case Write(path, text) | Edit(path, _, text):
            return Action(kind="edit", tool=type(step).__name__, paths=(str(path),), diff=f"+{text}")
    return step.action
