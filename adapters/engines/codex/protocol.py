"""Translates between Tapeline and Codex's JSON-RPC lines. Each request's id says what it was for."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from adapters.app.config.schema import Config
from adapters.app.ports.engines import (
    HELD,
    Catalog,
    EngineOutput,
    EngineRequest,
    GetCatalog,
    Holder,
    Interrupt,
    LaunchSpec,
    ReleaseSession,
    SendPrompt,
    TextDelta,
)
from adapters.app.system.json_type import Json
from adapters.engines import terminals, translation
from adapters.engines.codex import gate, home, items, models, requests, thread_lock
from adapters.engines.protocol import EngineProtocol, SessionFiles
from adapters.engines.turn_tracker import PLAN, PLAN_DECLINED, TurnTracker, after_plan
from domain.approval import ApprovalRequested, ApprovalWithdrawn, Verdict
from domain.engine import (
    ContextLost,
    EngineEnded,
    EngineErrorKind,
    EngineErrorReported,
    EngineIdentified,
    ReasoningWritten,
    TasksCounted,
    TextWritten,
    ToolCalled,
)
from domain.turn import TurnFinished

CLIENT = {"clientInfo": {"name": "tapeline", "version": "1"}, "capabilities": {"experimentalApi": True}}
AGENTS = (("plan", "Proposes a plan before it changes anything"),)
TOOLS = ("exec_command", "apply_patch", "update_plan", "request_user_input", "spawn_agent")


def _call(key: str, method: str, **params: object) -> Json:
    return {"id": key, "method": method, "params": params}


def _echo(key: str) -> Json:
    """Builds a request with no effect. Its reply puts `key` in the spool, where it is found again after a restart."""
    return _call(key, "thread/loaded/list")


class Codex(EngineProtocol):
    OLDEST = (0, 166, 0)
    PACKAGE = "@openai/codex"
    RESUME = "codex resume"
    SESSION_FILES = SessionFiles("CODEX_HOME", "~/.codex", "sessions", "*sessions/**/*{}.jsonl")
    LOGIN_STATUS = ("login", "status")
    LOG_IN = "Run `codex login` in a terminal, or set CODEX_API_KEY."

    def __init__(self, spec: LaunchSpec, config: Config) -> None:
        super().__init__(spec, config)
        self._request("initialize", "initialize", **CLIENT)
        self._tracker, self._hold = TurnTracker(), thread_lock.ThreadLock(self.own, self._request)
        self._known: Json = {}  # the answers of the handshake
        self._thread = self._model = self._plan = self._refusal = ""
        self._running: dict[str, str] = {}  # by thread, Codex's id of the turn that it runs
        self._spawned: dict[str, str] = {}  # by a subagent's thread, the call that started it
        self._starting = {each.name for each in spec.servers}
        self._items: dict[str, Json] = {}
        self._requests: dict[str, Json] = {}
        self._resets_at: float | None = None
        self._stand_in, self._overdue = Path(), False

    def _request(self, key: str, method: str, **params: object) -> None:
        self.own[key] = _call(key, method, **params)

    @classmethod
    def needs_login(cls, environment: Mapping[str, str]) -> bool:
        return not (
            environment.get("CODEX_API_KEY") or environment.get("OPENAI_API_KEY") or home.has_provider(environment)
        )

    @classmethod
    def holders(cls, native: str, folder: str, config: Config, answered: float) -> Iterator[Holder]:
        return (Holder() for each in terminals.foreign("codex") if each.has_open(native))

    def command(self, program: list[str], files: Path) -> list[str]:
        self._stand_in = files.parent / "codex-home"
        unsaved = ["-c", 'cli_auth_credentials_store="ephemeral"'] if self._key() else []
        return [*program, "app-server", *thread_lock.AT_ONCE, *self.settings.args, *unsaved]

    def _key(self) -> str:
        return home.api_key(os.environ | self.settings.env)

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        key = {"OPENAI_API_KEY": inherited["CODEX_API_KEY"]} if inherited.get("CODEX_API_KEY") else {}
        return {**inherited, **key, **home.without_allow_rules(home.real(inherited), self._stand_in)}

    def encode(self, outgoing: EngineRequest) -> Json | None:
        match outgoing:
            case SendPrompt() if self._refusal:
                return _echo(f"refused:{outgoing.turn}")
            case SendPrompt() if self._hold.want():
                images = [{"type": "image", "url": translation.data_url(each)} for each in outgoing.images]
                planning = self.spec.tuning.agent == "plan"
                words = "$" + outgoing.text[1:] if outgoing.command else outgoing.text
                return self._prompt(f"ask:{outgoing.turn}:{len(images)}", words, images, planning)
            case Interrupt() if outgoing.turn == self._tracker.turn and self._tracker.plan:
                return _echo(f"stopped:{outgoing.turn}")
            case Interrupt() if outgoing.turn == self._tracker.turn and (running := self._running.get(self._thread)):
                return _call(f"stop:{outgoing.turn}", "turn/interrupt", threadId=self._thread, turnId=running)
            case Verdict() if outgoing.request.startswith(PLAN) and outgoing.request == self._tracker.plan:
                if not (text := after_plan(outgoing)):
                    return _echo(f"declined:{self._tracker.turn}")
                return self._prompt(f"ask:{self._tracker.turn}:0:{outgoing.request}", text, [], not outgoing.allowed)
            case Verdict() if request := self._requests.get(outgoing.request):
                return self._answer(request, outgoing)
            case ReleaseSession() if self._thread:
                return _call(f"rest:{outgoing.since}", "thread/backgroundTerminals/list", threadId=self._thread)
            case GetCatalog() if self._thread and not self._starting and {"models", "skills"} <= self._known.keys():
                return _call("survey", "mcpServerStatus/list", threadId=self._thread)
            case GetCatalog() if self._refusal:
                return _echo("survey")
        return None

    def _prompt(self, key: str, text: str, images: list[Json], planning: bool) -> Json:
        effort = self.spec.tuning.effort or self._known["thread"].get("reasoningEffort")
        mode = {
            "mode": "plan" if planning else "default",
            "settings": {"model": self._model, "reasoning_effort": effort},
        }
        content = [*images, {"type": "text", "text": text}]
        return _call(key, "turn/start", threadId=self._thread, input=content, collaborationMode=mode, **gate.TURN)

    def _answer(self, request: Json, verdict: Verdict) -> Json:
        if reason := requests.reason(request, verdict):
            self._request(f"why:{verdict.request}", "thread/inject_items", **reason)
        return requests.answer(request, verdict)

    def parse(self, line: Json) -> Iterator[EngineOutput]:
        match line:
            case {"id": key, "method": _}:
                yield from self._asked(str(key), line)
            case {"method": method, "params": dict(given)}:
                yield from self._notified(method, given)
            case {"id": str(key), "error": {"message": message}}:
                yield from self._failed(key.split(":"), message)
            case {"id": str(key), "result": result}:
                self._prepare(key, result)
                yield from self._answered(key.split(":"), result)

    def _asked(self, key: str, request: Json) -> Iterator[EngineOutput]:
        if asked := requests.asked(request, self._items):
            self._requests[key] = request
            yield ApprovalRequested(approval=key, call=asked[0], action=asked[1])
        else:
            refusal = {"code": -32601, "message": "Tapeline does not support this request."}
            self.own[f"refuse:{key}"] = {"id": request["id"], "error": refusal}

    def _prepare(self, key: str, result: Json) -> None:
        """Takes the handshake's next step.

        Codex stores a thread with its first turn, so an unused one leaves no file.
        """
        if (key := key.partition(":")[0]) in ("config", "hooks", "models", "skills", "thread"):
            self._known[key] = result
        hooks = [hook for each in self._known.get("hooks", {}).get("data", ()) for hook in each["hooks"]]
        match key:
            case "initialize":
                self.own["initialized"] = {"method": "initialized"}
                self._request("config", "config/read", cwd=self.spec.folder, includeLayers=True)
            case "config" if result["config"].get("cli_auth_credentials_store") == "ephemeral" and self._key():
                self._request("login", "account/login/start", type="apiKey", apiKey=self._key())
            case "config" | "login":  # no sooner, since a login empties a list that is being made
                self._request("hooks", "hooks/list", cwds=[self.spec.folder])
                self._request("models", "model/list")
                self._request("skills", "skills/list", cwds=[self.spec.folder])
            case "hooks" if errors := [error for each in result["data"] for error in each.get("errors", ())]:
                # One that is not listed could not be turned off, and might answer in the person's place.
                self._refusal = f"Codex could not list its hooks: {errors[0]['message']}. Try again."
            case "hooks":
                settings = gate.thread(self.spec, self._known["config"], hooks, self.settings.allowed_tools)
                self._hold.thread = self.spec.native or ""
                self._hold.settings = {name: each for name, each in settings.items() if name != "developerInstructions"}
                if not self.spec.native:
                    self._request("thread", "thread/start", **settings)
            case "thread":
                self._refusal = gate.breach(result, hooks)
                self._thread, self._model = result["thread"]["id"], result["model"]
                self._hold.opened(self._thread)

    def _answered(self, key: list[str], result: Json) -> Iterator[EngineOutput]:
        match key:
            case ["ask", turn, images, *_]:
                self._hold.prompted()
                self._overdue = False
                yield from self._tracker.take(turn)
                yield EngineIdentified(native=self._thread, model=self._model)
                if images != "0" and any(
                    each.id == self._model and not each.vision for each in models.listed(self._known)
                ):
                    yield EngineErrorReported(trouble="no_vision")
            case ["refused", turn]:
                trouble: EngineErrorKind | None = "held" if self._refusal == HELD else None
                yield TurnFinished(turn=turn, outcome="failed", error=self._refusal, trouble=trouble)
                yield EngineEnded(reason=self._refusal)
            case ["stopped", turn] if turn == self._tracker.turn:
                yield from self._tracker.stop()
            case ["declined", turn] if turn == self._tracker.turn:
                yield from self._tracker.finish(PLAN_DECLINED)
            case ["rest", *_] if not self._tracker.turn:
                self._overdue = bool(result["data"] or self._running)
                if not self._overdue:
                    self._hold.release()
            case ["release", _]:
                self._hold.released(busy=bool(self._tracker.turn))
            case ["survey"]:
                served = [f"mcp__{s['name']}__{tool}" for s in result["data"] if self._thread for tool in s["tools"]]
                skills = [skill for each in self._known.get("skills", {}).get("data", ()) for skill in each["skills"]]
                commands = tuple((each["name"], each["description"]) for each in skills if each["enabled"])
                servers = tuple(
                    (each["name"], translation.server_state(each["runtimeStatus"] or "unknown", each["toolsError"]))
                    for each in result["data"]
                    if self._thread
                )
                yield Catalog(models.listed(self._known), AGENTS, (*TOOLS, *served), commands, servers)

    def _retry_release(self, after: str) -> None:
        """Tries again to release a thread that a subagent or a background command kept busy."""
        if self._overdue and not (self._tracker.turn or self._running):
            self._request(f"rest:{after}", "thread/backgroundTerminals/list", threadId=self._thread)

    def _failed(self, key: list[str], message: str) -> Iterator[EngineOutput]:
        match key:
            case ["thread", _] if "is closing" in message:
                self._hold.refused_while_closing()
            case ["thread", _] if "no rollout found" in message or "not found" in message:
                yield ContextLost()
            case ["thread", _] if "active writer" in message:
                self._refusal = HELD
            case ["models" | "skills" as name]:
                self._known[name] = {}
            case ["initialize" | "config" | "login" | "hooks" | "thread", *_]:
                self._refusal = f"Codex could not open the session: {message}"
            case ["ask", turn, *_] if turn == self._tracker.turn:
                self._hold.wanted = False
                yield from self._tracker.fail(message)
            case ["ask" | "refused", turn, *_]:
                yield TurnFinished(turn=turn, outcome="failed", error=self._refusal or message)
                self._hold.wanted = False
            case ["survey"]:
                yield EngineEnded(reason=message)

    def _notified(self, method: str, given: Json) -> Iterator[EngineOutput]:
        thread = given.get("threadId", "")
        parent = None if thread == self._thread else self._spawned.get(thread, thread)
        match method:
            case "item/agentMessage/delta" if not parent:
                yield TextDelta(given["delta"])
            case "item/started" | "item/completed":
                if (
                    not parent
                    and given["turnId"] == self._running.get(thread)
                    and given["item"]["type"] != "userMessage"
                ):
                    yield from self._tracker.volunteer(given["turnId"])
                yield from self._item(given["item"], parent, done=method == "item/completed")
                self._retry_release(given["item"]["id"] + method)
            case "mcpServer/startupStatus/updated" if given["status"] != "starting":
                self._starting.discard(given["name"])
            case "thread/closed" if not parent:
                self._hold.closed()
            case "turn/started":
                self._running[thread] = given["turn"]["id"]
                yield self._tasks()
            case "turn/completed":
                self._running.pop(thread, None)
                yield self._tasks()
                if not parent:
                    yield from self._ended(given["turn"])
                self._retry_release(given["turn"]["id"])
            case "turn/plan/updated" if not parent:
                yield translation.todos((each["step"], each["status"]) for each in given["plan"])
            case "thread/tokenUsage/updated" if given["turnId"] == self._running.get(thread):
                last = given["tokenUsage"]["last"]
                cached = last["cachedInputTokens"]
                self._tracker.spend(self._model, last["inputTokens"] - cached, cached, last["outputTokens"])
            case "serverRequest/resolved" if self._requests.pop(key := str(given["requestId"]), None):
                yield ApprovalWithdrawn(approval=key)
            case "account/rateLimits/updated":
                self._resets_at = items.reset_of(given["rateLimits"])
            case "error" if given.get("willRetry"):
                trouble, text = items.explained(given["error"])
                yield EngineErrorReported(trouble=trouble or "retry", text=text)

    def _tasks(self) -> TasksCounted:
        return TasksCounted(tasks=len(self._running.keys() - {self._thread}))

    def _item(self, item: Json, parent: str | None, done: bool) -> Iterator[EngineOutput]:
        for thread in filter(None, (*item.get("receiverThreadIds", ()), item.get("agentThreadId"))):
            self._spawned.setdefault(thread, item["id"])
        match item:
            case {"type": "agentMessage", "text": text, "delivery": "async"} if done:
                yield TextWritten(text=text, parent=parent, urgent=True, questions=items.questions_of(item))
            case {"type": "agentMessage", "text": text} if done and text.strip():
                yield TextWritten(text=text, parent=parent)
            case {"type": "reasoning"} if done and (text := "\n\n".join(item["summary"] or item["content"])):
                yield ReasoningWritten(text=text, parent=parent)
            case {"type": "plan", "text": text} if done and not parent:
                self._plan = text
            case {"type": kind, "id": call} if kind in items.TOOLS:
                if call not in self._items:
                    yield ToolCalled(
                        call=call, parent=parent, action=items.action_of(item), input=translation.compact(item)
                    )
                self._items[call] = item
                if done:
                    yield items.result_of(self._items.pop(call))

    def _ended(self, turn: Json) -> Iterator[EngineOutput]:
        plan, self._plan = self._plan, ""
        if turn["status"] == "interrupted":  # which leaves commands and subagents running
            for thread, running in self._running.items():
                self._request(f"halt:{running}", "turn/interrupt", threadId=thread, turnId=running)
            for thread in dict.fromkeys((self._thread, *self._running)):
                self._request(f"clean:{turn['id']}:{thread}", "thread/backgroundTerminals/clean", threadId=thread)
            yield from self._tracker.stop()
        elif turn["status"] == "failed":
            trouble, text = items.explained(turn.get("error") or {})
            yield from self._tracker.fail(text, trouble, self._resets_at if trouble == "usage_limit" else None)
        elif plan:
            yield from self._tracker.propose(turn["id"], plan)
        else:
            yield from self._tracker.finish()
