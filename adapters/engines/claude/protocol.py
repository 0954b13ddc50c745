"""Translates between Tapeline and Claude Code's stream-json lines."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from uuid import uuid4

from adapters.app.config.schema import Config
from adapters.app.ports.engines import (
    EngineOutput,
    EngineRequest,
    GetCatalog,
    Holder,
    Interrupt,
    LaunchSpec,
    SendPrompt,
    TextDelta,
)
from adapters.app.system.json_type import Json
from adapters.engines import terminals, translation
from adapters.engines.claude import terminal, wakeups
from adapters.engines.claude.catalog import catalog
from adapters.engines.claude.tools import action_of, answered, planning
from adapters.engines.claude.trust import distrusted
from adapters.engines.protocol import EngineProtocol, SessionFiles
from domain.action import Action
from domain.approval import ApprovalRequested, ApprovalWithdrawn, Verdict
from domain.engine import (
    ContextLost,
    EngineErrorKind,
    EngineErrorReported,
    EngineIdentified,
    TasksCounted,
    TextWritten,
    ToolCalled,
    ToolFinished,
    UsageReported,
)
from domain.turn import TurnFinished, TurnJoined, TurnVolunteered

FLAGS = (
    *("-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"),
    *("--include-partial-messages", "--permission-prompt-tool", "stdio", "--thinking-display", "summarized"),
)
OFFERED = {
    "all": (),
    "web": ("--strict-mcp-config", "--tools=WebSearch,WebFetch"),
    "none": ("--strict-mcp-config", "--tools="),
}
# An ask rule overrides every allow rule, both the person's and the repository's.
SETTINGS = {"permissions": {"ask": ["*"]}, "useAutoModeDuringPlan": False}
# A hook of the person's could still allow a call. So Tapeline asks in a hook too, whose "deny" overrides them all.
HOOKS = {"PreToolUse": [{"hookCallbackIds": ["gate"], "timeout": 2_000_000}]}
SWITCHES = {
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1",  # else `@path` in a prompt or document reads that file without asking
    "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1",  # so a folder that is not trusted keeps its CLAUDE.md
    "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1",
    "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1",  # each command starts in the folder that the policy assumes
    "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
    "CLAUDE_CODE_ENABLE_TASKS": "0",
    "CLAUDE_CODE_ENTRYPOINT": "tapeline",  # keeps the session in the picker of `claude --resume`
}
TROUBLES: dict[str, EngineErrorKind] = {
    "authentication_failed": "login",
    "rate_limit": "rate_limit",
    "billing_error": "usage_limit",
    "server_error": "retry",
}


def _control(name: str, **request: object) -> Json:
    return {"type": "control_request", "request_id": name, "request": request}


def _reply(request: str, response: Json) -> Json:
    return {"type": "control_response", "response": {"subtype": "success", "request_id": request, "response": response}}


def _decision(decision: str, reason: str = "") -> Json:
    said = {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": said}


def _prompt(uuid: str, content: object) -> Json:
    return {"type": "user", "uuid": uuid, "message": {"role": "user", "content": content}}


class Claude(EngineProtocol):
    OLDEST = (2, 1, 317)
    PACKAGE = "@anthropic-ai/claude-code"
    RESUME = "claude --resume"
    SESSION_FILES = SessionFiles("CLAUDE_CONFIG_DIR", "~/.claude", "projects", "projects/*/{}.jsonl")
    LOGIN_STATUS = ("auth", "status")
    READS_ONCE = True
    LOG_IN = "Run `claude` in a terminal and type /login, or set ANTHROPIC_API_KEY."

    def __init__(self, spec: LaunchSpec, config: Config) -> None:
        super().__init__(spec, config)
        self.own["initialize"] = _control("initialize", subtype="initialize", hooks=HOOKS)
        self._offered: Json | None = None  # the answer to `initialize`
        self._surveyed = False
        self._servers: list[Json] | None = None
        self._window: int | None = None  # the context window of the default model, the only one reported
        self._started: list[str] = []  # the turns that have begun and have no result yet
        self._questions: dict[str, Json] = {}
        self._hooked: dict[str, tuple[str, Action]] = {}  # by request id, calls that our hook is holding or has allowed
        self._tools: dict[str, Json] = {}  # by call, the block that made it
        self._volunteered: str | None = None
        self._model = self._said = ""
        self._plans = str(terminals.home("claude", config) / "plans")
        self._trouble: EngineErrorKind | None = None
        self._resets_at: float | None = None

    @classmethod
    def holders(cls, native: str, folder: str, config: Config, answered: float) -> Iterator[Holder]:
        return terminal.holders(native, config)

    def command(self, program: list[str], files: Path) -> list[str]:
        tuning = self.spec.tuning
        options = {
            "--settings": json.dumps(SETTINGS),
            "--permission-mode": "plan" if tuning.agent == "plan" else "manual",
            "--agent": "" if tuning.agent == "plan" else tuning.agent,
            "--model": tuning.model,
            "--effort": tuning.effort,
            "--append-system-prompt": self.spec.system,
            "--resume": self.spec.native,
            "--mcp-config": str(files / "mcp.json"),
        }
        chosen = [f"{name}={value}" for name, value in options.items() if value]
        if self.spec.survey:
            chosen.append("--no-session-persistence")
        if distrusted(self.spec.folder, os.environ | self.settings.env):
            chosen += ["--setting-sources=user", f"--add-dir={self.spec.folder}"]
        return [*program, *self.settings.args, *FLAGS, *OFFERED[self.spec.tools], *chosen]

    def files(self) -> Json:
        return {"mcp.json": {"mcpServers": {each.name: translation.claude_server(each) for each in self.spec.servers}}}

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        return {**inherited, **SWITCHES}

    def encode(self, outgoing: EngineRequest) -> Json | None:
        match outgoing:
            case SendPrompt():
                sources = [{"media_type": each.mime, "data": translation.encoded(each)} for each in outgoing.images]
                images = [{"type": "image", "source": {"type": "base64", **source}} for source in sources]
                return _prompt(
                    outgoing.turn, [*images, {"type": "text", "text": outgoing.text}] if images else outgoing.text
                )
            case Interrupt():
                return (
                    _control(f"stop-{outgoing.turn}", subtype="interrupt") if outgoing.turn in self._started else None
                )
            case Verdict():
                return _reply(outgoing.request, self._permission(outgoing))
            case GetCatalog() if self._window is None:
                self.own["window"] = _control("window", subtype="get_context_usage")
                return None
            case GetCatalog() if self._servers is None or any(each["status"] == "pending" for each in self._servers):
                self.own[f"servers:{int(time.time())}"] = _control("servers", subtype="mcp_status")  # once a second
            case GetCatalog():
                self._surveyed = True
                return _prompt(str(uuid4()), "/cost")  # tools are listed only after a prompt, and this one is local
        return None

    def _permission(self, verdict: Verdict) -> Json:
        if verdict.request in self._hooked:
            return _decision("allow") if verdict.allowed else _decision("deny", verdict.explanation)
        if not verdict.allowed:
            return {"behavior": "deny", "message": verdict.explanation}
        if not (given := self._questions.get(verdict.request)):
            return {"behavior": "allow"}
        return {"behavior": "allow", "updatedInput": answered(given, verdict.answers)}

    def parse(self, line: Json) -> Iterator[EngineOutput]:
        match line:
            case {"type": "stream_event", "event": {"delta": {"type": "text_delta", "text": text}}}:
                if not line.get("parent_tool_use_id"):
                    yield TextDelta(text)
            case {"type": "assistant", "error": error}:
                self._trouble = TROUBLES.get(error)
            case {"type": "assistant", "message": {"content": list(blocks)}}:
                for block in blocks:
                    yield from self._written(block, line.get("parent_tool_use_id"))
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in (each for each in blocks if each.get("type") == "tool_result"):
                    call = self._tools.get(block["tool_use_id"], {})
                    yield from wakeups.changed_by(call, line.get("tool_use_result"))
                    yield self._tool_result(block)
            case {"type": "system"}:
                yield from self._system(line)
            case {"type": "result"}:
                yield from self._result(line)
            case {"type": "command_lifecycle", "state": "started", "wakeup_source": str(source)}:
                yield wakeups.fired(source)  # its turn is one that the engine begins by itself
            case {"type": "command_lifecycle", "state": "started", "command_uuid": turn}:
                self._started.append(turn)
            case {"type": "rate_limit_event", "rate_limit_info": {"status": status} as limit}:
                self._resets_at = limit.get("resetsAt") if status == "rejected" else None
            case {"type": "control_response", "response": {"request_id": "initialize", "response": offered}}:
                self._offered = offered
            case {"type": "control_response", "response": {"request_id": "servers"} as answer}:
                listed = answer.get("response", {}).get("mcpServers", ())
                awaited = {each.name for each in self.spec.servers}
                self._servers = [each for each in listed if each["name"] in awaited or each["status"] != "pending"]
            case {"type": "control_response", "response": {"request_id": "window"} as answer}:
                self._window = answer.get("response", {}).get("maxTokens", 0)
            case {"type": "control_request", "request": {"subtype": "can_use_tool" | "hook_callback"} as request}:
                yield from self._asked(line["request_id"], request)
            case {"type": "control_request", "request_id": key}:
                refusal = {"subtype": "error", "request_id": key, "error": "Tapeline does not support this request."}
                self.own[f"refuse:{key}"] = {"type": "control_response", "response": refusal}
            case {"type": "control_cancel_request", "request_id": key}:
                self._hooked.pop(key, None)
                yield ApprovalWithdrawn(approval=key)

    def _asked(self, key: str, request: Json) -> Iterator[EngineOutput]:
        """Handles a permission request, from our hook or from Claude Code itself.

        A call that passed the hook is asked about again, and is then allowed unless another hook has changed it.
        """
        call, given, hook = request.get("tool_use_id", ""), request["input"], request["subtype"] == "hook_callback"
        action = action_of(given["tool_name"], given["tool_input"]) if hook else action_of(request["tool_name"], given)
        action = planning(action, self._plans)
        if action.kind == "plan" and not action.detail:  # without a file, the plan is what it last wrote
            action = action.replace(detail=self._said)
        if hook and wakeups.repeats(given["tool_name"], given["tool_input"]):
            self.own[f"pass:{key}"] = _reply(key, _decision("deny", wakeups.NO_REPEATING))
        elif hook and action.kind in ("question", "plan"):  # only the second request takes their answers
            self.own[f"pass:{key}"] = _reply(key, _decision("ask"))
        elif not hook and (call, action) in self._hooked.values():
            self.own[f"pass:{key}"] = _reply(key, {"behavior": "allow"})
        else:
            if hook:
                self._hooked[key] = call, action
            elif action.kind == "question":
                self._questions[key] = given
            yield ApprovalRequested(approval=key, call=call, action=action)

    def _written(self, block: Json, parent: str | None) -> Iterator[EngineOutput]:
        if words := translation.words_in(block, parent):
            self._said = words.text if isinstance(words, TextWritten) and not parent else self._said
            yield words
        match block:
            case {"type": "tool_use", "id": call, "name": tool, "input": given}:
                self._tools[call] = block
                arguments = translation.compact(given)
                yield ToolCalled(call=call, parent=parent, action=action_of(tool, given), input=arguments)
                if tool == "TodoWrite" and not parent and isinstance(given.get("todos"), list):
                    yield translation.todos((each["content"], each["status"]) for each in given["todos"])

    def _tool_result(self, block: Json) -> ToolFinished:
        call, content = block["tool_use_id"], block.get("content") or ""
        parts: list[Json] = [{"type": "text", "text": content}] if isinstance(content, str) else content
        self._hooked = {key: held for key, held in self._hooked.items() if held[0] != call}
        made = self._tools.pop(call, {}).get("name", "").startswith("mcp__")
        sources = [part["source"] for part in parts if made and "data" in part.get("source", ())]
        return ToolFinished(
            call=call,
            failed=bool(block.get("is_error")),
            output=translation.text_of(parts),
            images=tuple(translation.decoded(each["media_type"], each["data"]) for each in sources),
        )

    def _system(self, line: Json) -> Iterator[EngineOutput]:
        match line:
            case {"subtype": "init"} if self._surveyed:
                yield catalog(self._offered or {}, line["tools"], self._window or 0, self._servers or [])
            case {"subtype": "init"}:
                self._model = line["model"]
                if not self._started:
                    self._volunteered = line["uuid"]
                    self._started.append(line["uuid"])
                    yield TurnVolunteered(turn=line["uuid"])
                yield EngineIdentified(native=line["session_id"], model=self._model)
            case {"subtype": "api_retry"}:
                status = line.get("error_status")
                text = f"The provider answered with status {status}." if status else "The provider cannot be reached."
                yield EngineErrorReported(trouble=TROUBLES.get(line.get("error", ""), "retry"), text=text)
            case {"subtype": "background_tasks_changed", "tasks": tasks}:
                yield TasksCounted(tasks=len(tasks))
            case {"subtype": "session_state_changed", "state": "idle"}:
                yield from (TurnFinished(turn=turn) for turn in self._started)  # their result was lost
                self._started = []

    def _result(self, line: Json) -> Iterator[EngineOutput]:
        errors = "\n".join(line.get("errors") or ())
        if "No conversation found" in errors:
            yield ContextLost()
            return
        # A result ends only the turns that it names. One that names none ends the turn that the engine began itself.
        named = line.get("user_message_uuids") or []
        ended = [turn for turn in self._started if turn in named or turn == self._volunteered]
        self._started = [turn for turn in self._started if turn not in ended]
        if self._surveyed:
            return
        if not ended and line.get("result"):
            ended = [line["uuid"]]
            yield TurnVolunteered(turn=line["uuid"])
        if not ended:
            return
        usage = line.get("usage") or {}
        yield UsageReported(
            turn=ended[0],
            model=self._model,
            input_tokens=usage.get("input_tokens", 0) + usage.get("cache_creation_input_tokens", 0),
            cached_tokens=usage.get("cache_read_input_tokens", 0),
            output_tokens=usage.get("output_tokens", 0),
            running_cost=line.get("total_cost_usd"),
        )
        yield EngineIdentified(native=line["session_id"])  # `/clear` changes it
        # The oldest prompt gets the answer, and steered ones joined it.
        ended.sort(key=lambda turn: turn not in named)
        yield from (TurnJoined(turn=turn) for turn in ended[1:] if turn in named)
        yield from (TurnFinished(turn=turn) for turn in ended[1:] if turn not in named)
        said = line.get("result") or ""
        if line.get("is_error"):
            trouble = self._trouble or translation.error_kind(said or errors)
            # The limit is announced only when its state changes, so it holds for a retry too.
            resets_at = self._resets_at if trouble in ("rate_limit", "usage_limit") else None
            failed = TurnFinished(turn=ended[0], outcome="failed", error=said or errors, resets_at=resets_at)
            yield failed.replace(trouble="usage_limit" if resets_at else trouble)
        else:
            yield TurnFinished(turn=ended[0], answer=said)
        self._trouble = None
