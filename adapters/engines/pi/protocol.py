"""Translates between Tapeline and Pi's RPC lines. Each command's id says what it was for."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from adapters.app.config.schema import Config
from adapters.app.ports.engines import (
    Catalog,
    EngineOutput,
    EngineRequest,
    GetCatalog,
    Holder,
    Interrupt,
    LaunchSpec,
    Model,
    SendPrompt,
    TextDelta,
)
from adapters.app.system.json_type import Json
from adapters.engines import translation
from adapters.engines.pi import terminal, tools
from adapters.engines.protocol import EngineProtocol, SessionFiles
from adapters.engines.turn_tracker import TurnTracker
from domain.approval import ApprovalRequested, ApprovalWithdrawn, Verdict
from domain.engine import (
    ContextLost,
    EngineEnded,
    EngineErrorReported,
    EngineIdentified,
    ToolCalled,
    ToolFinished,
)
from domain.policy.purposes import OWN_FETCH
from domain.turn import TurnFinished

GATE = "tapeline-gate"
OURS = "tapeline:"  # the prefix of every message from gate.js
LEVELS = ("off", "minimal", "low", "medium", "high")
OFFERED = {"all": (), "web": ("--tools", OWN_FETCH), "none": ("--no-tools", "--no-mcp")}
NO_GATE = "Pi did not load Tapeline's extension, so it would not ask for approvals. Check `args` under [pi]."


def _name(model: Json | None) -> str:
    return f"{model['provider']}/{model['id']}" if model else ""


def _as_typed(path: Path) -> str:
    """Writes a path for a shell, with `~` where it can, since the home folder may differ on the session's machine."""
    if path.is_relative_to(Path.home()):
        return "~/" + shlex.quote(str(path.relative_to(Path.home())))
    return shlex.quote(str(path))


class Pi(EngineProtocol):
    OLDEST = (1, 5, 0)
    PACKAGE = "@earendil-works/pi-coding-agent"
    NODE = (22, 19)
    RESUME = "pi --session"
    SESSION_FILES = SessionFiles("PI_CODING_AGENT_DIR", "~/.pi/agent", "sessions", "sessions/**/*{}.jsonl")
    READS_ONCE = True
    LOG_IN = "Run `pi` in a terminal and type /login, or set your provider's API key."

    def __init__(self, spec: LaunchSpec, config: Config) -> None:
        super().__init__(spec, config)
        for name in ("get_state", "get_commands", "get_available_models"):
            self.own[name] = {"id": name, "type": name}
        self._tracker = TurnTracker()
        self._known: Json = {}  # the answers to those
        self._last: Json = {}  # the turn's latest message from the model
        self._dialogs: dict[str, str] = {}  # the kind of each open one
        self._asking: dict[str, str] = {}  # by call, its request
        self._notes: list[str] = []
        self._states: tuple[tuple[str, str], ...] | None = None  # of the MCP servers
        self._runs = 0
        self._servers = Path()

    @classmethod
    def resume_line(cls, native: str, config: Config) -> str:
        folder = terminal.own_folder(native, config)
        return (f"{terminal.FOLDER}={_as_typed(folder)} " if folder else "") + super().resume_line(native, config)

    @classmethod
    def other_folders(cls, config: Config, folder: str) -> list[Path]:
        return terminal.chosen_folders(config, folder)

    @classmethod
    def must_unlist(cls, folder: str, config: Config) -> bool:
        return terminal.any_open(folder, config)

    @classmethod
    def holders(cls, native: str, folder: str, config: Config, answered: float) -> Iterator[Holder]:
        return terminal.holders(native, folder, config, answered)

    def command(self, program: list[str], files: Path) -> list[str]:
        native = self.spec.native or (terminal.UNLISTED + files.name if self.spec.unlisted else "")
        options = {
            "--model": self.spec.tuning.model,
            "--thinking": self.spec.tuning.effort,
            "--append-system-prompt": self.spec.system,
            "--session-id": native,
            "--session-dir": str(terminal.own_folder(native, self.config) or ""),
        }
        chosen = [word for name, value in options.items() if value for word in (name, value)]
        # A repository's extensions are code that would run unasked.
        gated = ["--mode", "rpc", "--no-approve", "--extension", str(Path(__file__).with_name("gate.js"))]
        self._servers = files / "mcp.json"
        return [*program, *self.settings.args, *gated, *OFFERED[self.spec.tools], *chosen]

    def files(self) -> Json:
        return {"mcp.json": {each.name: translation.pi_server(each) for each in self.spec.servers}}

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        return {**inherited, "TAPELINE_SERVERS": str(self._servers)}

    @property
    def _gated(self) -> bool:
        return any(each["name"] == GATE for each in self._known["get_commands"].get("commands", ()))

    @property
    def _lost(self) -> bool:
        return bool(self.spec.native) and not self._known["get_state"].get("messageCount")

    def encode(self, outgoing: EngineRequest) -> Json | None:
        if len(self._known) < 3 or self._lost:
            return None
        match outgoing:
            case SendPrompt() | GetCatalog() if not self._gated:
                return {"id": f"refused:{getattr(outgoing, 'turn', '')}", "type": "get_state"}
            case SendPrompt():
                images = [
                    {"type": "image", "data": translation.encoded(i), "mimeType": i.mime} for i in outgoing.images
                ]
                prompt = {"type": "prompt", "message": outgoing.text, "images": images, "streamingBehavior": "steer"}
                return {"id": f"ask:{outgoing.turn}:{len(images)}", **prompt}
            case Interrupt() if outgoing.turn == self._tracker.turn:
                return {"id": f"stop:{outgoing.turn}", "type": "clear_queue"}  # an abort alone keeps what was steered
            case Verdict() if kind := self._dialogs.get(outgoing.request):
                return {"type": "extension_ui_response", "id": outgoing.request, **self._reply(kind, outgoing)}
            case GetCatalog() if self.spec.servers and self._states is None:
                self.own["servers"] = {"id": "servers", "type": "prompt", "message": "/mcp"}
            case GetCatalog():
                return {"id": "survey", "type": "prompt", "message": f"/{GATE}"}
        return None

    def _reply(self, kind: str, verdict: Verdict) -> Json:
        if kind == GATE:
            said = {"allowed": verdict.allowed, "reason": verdict.explanation, "answers": verdict.answers}
            return {"value": translation.compact(said)}
        if not verdict.answers:
            return {"cancelled": True}
        chosen = verdict.answers[0][0]
        return {"confirmed": chosen.lower() == tools.YES.lower()} if kind == "confirm" else {"value": chosen}

    def parse(self, line: Json) -> Iterator[EngineOutput]:
        match line:
            case {"type": "message_update", "assistantMessageEvent": {"type": "text_delta", "delta": text}}:
                yield TextDelta(text)
            case {"type": "message_end", "message": {"role": "assistant"} as message}:
                yield from self._written(message)
            case {"type": "tool_execution_start", "toolCallId": call, "toolName": tool, "args": given}:
                action, parent = tools.action_of(tool, given), line.get("parentToolCallId")
                yield ToolCalled(call=call, parent=parent, action=action, input=translation.compact(given))
            case {"type": "tool_execution_end", "toolCallId": call, "result": result}:
                if request := self._asking.pop(call, None):
                    del self._dialogs[request]
                    yield ApprovalWithdrawn(approval=request)
                blocks = result.get("content") or []
                images = (
                    () if line["toolName"] == "read" or line.get("parentToolCallId") else translation.images_of(blocks)
                )
                yield ToolFinished(call=call, failed=line["isError"], output=translation.text_of(blocks), images=images)
            case {"type": "extension_ui_request"}:
                yield from self._asked(line)
            case {"type": "auto_retry_start"}:
                text = line.get("errorMessage", "")
                yield EngineErrorReported(trouble=translation.error_kind(text) or "retry", text=text)
            case {"type": "agent_start"}:
                self._runs += 1
                yield from self._tracker.volunteer(f"{self._known['get_state']['sessionId']}-{self._runs}")
            case {"type": "agent_settled"}:
                yield from self._settled(bool(line.get("aborted")))
            case {"type": "response", "id": str(key)}:
                yield from self._answered(key.split(":"), line)

    def _answered(self, key: list[str], response: Json) -> Iterator[EngineOutput]:
        data = response.get("data") or {}
        match key:
            case ["get_state" | "get_commands" | "get_available_models" as name]:
                self._known[name] = data
                if name == "get_state" and self._lost:
                    yield ContextLost()
            case ["servers"]:
                told = re.findall(r"(?m)^([\w-]+): (.*(?:\n[ \t].*)*)", "\n".join(self._notes[-1:]))
                self._states = tuple(told)
            case ["refused", turn]:
                yield TurnFinished(turn=turn, outcome="failed", error=NO_GATE)
                yield EngineEnded(reason=NO_GATE)
            case ["ask", turn, _] if not response["success"]:
                error = response.get("error", "")
                yield TurnFinished(turn=turn, outcome="failed", error=error, trouble=translation.error_kind(error))
            case ["ask", turn, _] if data.get("disposition") == "handled" and not self._tracker.turn:
                yield TurnFinished(turn=turn, answer="\n".join(self._notes))  # an extension's command starts no run
                self._notes = []
            case ["ask", turn, images]:
                state = self._known["get_state"]
                yield from self._tracker.take(turn)
                yield EngineIdentified(native=state["sessionId"], model=_name(state.get("model")))
                if images != "0" and "image" not in (state.get("model") or {}).get("input", ("image",)):
                    yield EngineErrorReported(trouble="no_vision")
            case ["stop", turn] if turn == self._tracker.turn:
                self.own[f"abort:{turn}"] = {"id": f"abort:{turn}", "type": "abort"}

    def _asked(self, request: Json) -> Iterator[EngineOutput]:
        match request:
            case {"method": "input", "id": key, "title": title} if title.startswith(OURS):
                asked = json.loads(title.removeprefix(OURS))
                self._dialogs[key], self._asking[asked["call"]] = GATE, key
                action = tools.action_of(asked["tool"], asked["input"])
                yield ApprovalRequested(approval=key, call=asked["call"], action=action)
            case {"method": "input" | "select" | "confirm" | "editor" as kind, "id": key}:
                self._dialogs[key] = kind
                yield ApprovalRequested(approval=key, action=tools.dialog(request))
            case {"method": "notify", "message": message} if message.startswith(OURS + "["):
                yield self._catalog(json.loads(message.removeprefix(OURS)))
            case {"method": "notify", "message": message}:
                self._notes.append(message)

    def _written(self, message: Json) -> Iterator[EngineOutput]:
        self._last, usage = message, message["usage"]
        fresh, model = usage["input"] + usage.get("cacheWrite", 0), f"{message['provider']}/{message['model']}"
        self._tracker.spend(model, fresh, usage["cacheRead"], usage["output"], usage["cost"]["total"])
        if message["stopReason"] != "error":
            yield from filter(None, map(translation.words_in, message["content"]))

    def _settled(self, aborted: bool) -> Iterator[EngineOutput]:
        last, self._last, self._notes = self._last, {}, []
        if aborted or last.get("stopReason") == "aborted":
            return self._tracker.stop()
        if last.get("stopReason") == "error":
            error = last.get("errorMessage", "")
            return self._tracker.fail(error, translation.error_kind(error))
        return self._tracker.finish()

    def _catalog(self, names: list[str]) -> Catalog:
        def efforts(model: Json) -> tuple[str, ...]:
            own = dict.fromkeys(LEVELS, "") | (model.get("thinkingLevelMap") or {})
            return tuple(level for level, meaning in own.items() if meaning is not None and model.get("reasoning"))

        models = tuple(
            Model(
                id=_name(each),
                name=each.get("name", ""),
                provider=each["provider"],
                efforts=efforts(each),
                reasoning=bool(each.get("reasoning")),
                vision="image" in each["input"],
                free=not (each["cost"]["input"] or each["cost"]["output"]),
                default=_name(each) == _name(self._known["get_state"].get("model")),
                window=each.get("contextWindow") or 0,
            )
            for each in self._known["get_available_models"].get("models", ())
        )
        commands = [(each["name"], each.get("description", "")) for each in self._known["get_commands"]["commands"]]
        return Catalog(
            models, (), tuple(names), tuple(each for each in commands if each[0] != GATE), self._states or ()
        )
