"""Translates between Tapeline and the OpenCode relay's lines, and ignores the events that the relay repeats."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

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
from adapters.engines.opencode import terminal, tools
from adapters.engines.protocol import SERVERS, EngineProtocol, SessionFiles
from adapters.engines.turn_tracker import PLAN_DECLINED, TurnTracker, after_plan
from domain.action import Action
from domain.approval import ApprovalRequested, ApprovalWithdrawn, Verdict
from domain.engine import (
    ContextLost,
    EngineEnded,
    EngineErrorReported,
    EngineIdentified,
    ReasoningWritten,
    TextWritten,
    ToolCalled,
)
from domain.text import headline
from domain.turn import TurnFinished
from domain.values import Refused

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class OpenCode(EngineProtocol):
    OLDEST = (1, 19, 5)
    PACKAGE = "opencode-ai"
    RESUME = "opencode --session"
    SESSION_FILES = SessionFiles("XDG_DATA_HOME", "~/.local/share", "opencode", "opencode/opencode*.db")
    LOG_IN = "Run `opencode auth login` in a terminal, or set your provider's API key."

    def __init__(self, spec: LaunchSpec, config: Config) -> None:
        super().__init__(spec, config)
        self._tracker = TurnTracker()
        self._offered: Json = {}
        self._session = self._model = self._said = self._agent = ""
        self._error: Json | None = None
        self._images = False  # whether the latest prompt has images
        self._done: set[str] = set()
        self._writers: dict[str, Json] = {}  # the turn's messages from the model
        self._streaming: set[str] = set()  # the parts that are the answer's text
        self._calls: dict[str, Action] = {}
        self._spawned: dict[str, str] = {}  # by a subagent's session, the call that started it
        self._early: dict[str, list[Json]] = {}  # by call, requests that came before it

    @classmethod
    def needs_program(cls, config: Config) -> bool:
        return not config.opencode.url

    @classmethod
    def holders(cls, native: str, folder: str, config: Config, answered: float) -> Iterator[Holder]:
        return terminal.holders(native, folder, config, answered)

    def command(self, program: list[str], files: Path) -> list[str]:
        given = self.config.opencode
        if (url := urlsplit(given.url)).scheme == "http" and url.hostname not in LOOPBACK and not given.allow_http:
            raise Refused(
                f"Plain HTTP to {url.hostname} would show your code and the password to the network. "
                "Use an https:// `url` under [opencode], or set `allow_http = true` there."
            )
        server = {"program": [*program, "serve", *given.args], "hostname": given.hostname, "port": given.port}
        # Changed settings give a new key, so that a server with the old ones is not reused.
        key = sha256(json.dumps([os.fspath(files.parent), server, given.env]).encode()).hexdigest()[:12]
        settings = (
            self.spec.model_dump(include={"folder", "native", "gated", "tools"})
            | server
            | {"servers": str(files / SERVERS), "wanted_at": self.wanted_at}
        )
        settings |= {"url": given.url, "oldest": self.OLDEST, "shared": str(files.parent / f"opencode-{key}")}
        return [sys.executable, "-E", "-P", "-m", f"{__package__}.relay", json.dumps(settings)]

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        given = self.config.opencode
        return {**inherited, **({"OPENCODE_SERVER_PASSWORD": given.password} if given.url and given.password else {})}

    def encode(self, outgoing: EngineRequest) -> Json | None:
        match outgoing:
            case SendPrompt():
                images = [
                    {"type": "file", "mime": each.mime, "url": translation.data_url(each)} for each in outgoing.images
                ]
                agent = self._agent if outgoing.steer and self._tracker.turn else self.spec.tuning.agent
                return self._prompt(outgoing.turn, outgoing.text, images, agent) | {"command": outgoing.command}
            case Interrupt() if outgoing.turn == self._tracker.turn:
                return {"do": "stop", "turn": outgoing.turn}
            case Verdict() if self._tracker.turn and outgoing.request == self._tracker.plan:
                if text := after_plan(outgoing):
                    return self._prompt(self._tracker.turn, text, [], "build" if outgoing.allowed else "plan")
                return {"do": "decline", "turn": self._tracker.turn}
            case Verdict() if outgoing.request.startswith("que"):
                answers = outgoing.answers or [[outgoing.reason or "The person skipped this question."]]
                return {"do": "reply", "path": f"/question/{outgoing.request}/reply", "body": {"answers": answers}}
            case Verdict() if outgoing.request.startswith("per"):
                # "Always" would reach other sessions, and a rejection without words would end the turn.
                refusal = {"reply": "reject", "message": outgoing.explanation}
                body = {"reply": "once"} if outgoing.allowed else refusal
                return {"do": "reply", "path": f"/permission/{outgoing.request}/reply", "body": body}
            case GetCatalog():
                return {"do": "survey"}
        return None

    def _prompt(self, turn: str, text: str, images: list[Json], agent: str) -> Json:
        tuning = self.spec.tuning
        chosen = {"model": tuning.model, "agent": agent, "variant": tuning.effort, "system": self.spec.system}
        body = {"parts": [{"type": "text", "text": text}, *images]} | {k: v for k, v in chosen.items() if v}
        return {"do": "prompt", "turn": turn, "title": headline(text), "body": body}

    def parse(self, line: Json) -> Iterator[EngineOutput]:
        given = line["properties"]
        ours = given.get("sessionID") == self._session
        match line["type"]:
            case "message.part.delta" if given["partID"] in self._streaming:
                yield TextDelta(given["delta"])
            case "message.part.updated" if writer := self._writers.get(given["part"]["messageID"]):
                parent = None if ours else self._spawned.get(given["sessionID"], given["sessionID"])
                yield from self._part(given["part"], parent, hidden=bool(writer.get("summary")))
            case "message.updated" if given["info"]["role"] == "assistant":
                yield from self._message(given["info"], ours)
            case "permission.asked" if self._first(given["id"]):
                call = (given.get("tool") or {}).get("callID", "")
                if call and call not in self._calls:
                    self._early.setdefault(call, []).append(given)
                else:
                    yield self._request(given, call)
            case "question.asked" if self._first(given["id"]):
                call, action = (
                    (given.get("tool") or {}).get("callID", ""),
                    translation.question_action("question", given["questions"]),
                )
                yield ApprovalRequested(approval=given["id"], call=call, action=action)
            case "permission.replied" | "question.replied" | "question.rejected":
                yield ApprovalWithdrawn(approval=given["requestID"])
            case "todo.updated" if ours:
                yield translation.todos((each["content"], each["status"]) for each in given["todos"])
            case "session.status" if given["status"]["type"] == "retry":
                text = given["status"]["message"]
                yield EngineErrorReported(trouble=translation.error_kind(text) or "retry", text=text)
            case "session.error" if ours:
                self._error = self._error or given.get("error")  # a second one holds only a stack trace
            case str(kind) if kind.startswith("relay."):
                yield from self._relayed(kind.removeprefix("relay."), given)

    def _first(self, key: str) -> bool:
        fresh = key not in self._done
        self._done.add(key)
        return fresh

    def _request(self, given: Json, call: str) -> ApprovalRequested:
        return ApprovalRequested(approval=given["id"], call=call, action=tools.requested(given, self._calls.get(call)))

    def _relayed(self, kind: str, given: Json) -> Iterator[EngineOutput]:
        match kind, given:
            case "ready", _:
                self._offered = given
            case "lost", _:
                yield ContextLost()
            case "refused", {"turn": turn, "why": why}:
                yield TurnFinished(turn=turn, outcome="failed", error=why)
                yield EngineEnded(reason=why)
            case "taken", _:
                self._session, self._images, self._error, self._said = given["session"], given["images"], None, ""
                yield from self._tracker.take(given["turn"])
                yield EngineIdentified(native=self._session)
            case "volunteered", _:
                self._session, self._error = self._session or self.spec.native or "", None
                yield from self._tracker.volunteer(given["turn"])
            case "settled", _:
                yield from self._settled()
            case "echo", {"do": "stop", "turn": self._tracker.turn}:
                yield from self._tracker.stop()
            case "echo", {"do": "decline", "turn": self._tracker.turn}:
                yield from self._tracker.finish(PLAN_DECLINED)
            case "echo", {"do": "survey"}:
                agents = tuple((name, about or "") for name, about in self._offered["agents"])
                commands = tuple((name, about or "") for name, about in given["commands"])
                offered = tuple(each for each in self._offered["tools"] if each != "invalid")
                states = given["servers"].items()
                servers = tuple((name, translation.server_state(it["status"], it.get("error"))) for name, it in states)
                yield Catalog(self._models(), agents, offered, commands, servers)

    def _settled(self) -> Iterator[EngineOutput]:
        last = next(reversed(self._writers), "")
        self._writers = {key: each for key, each in self._writers.items() if not each["time"].get("completed")}
        if self._error and self._error["name"] == "MessageAbortedError":
            return self._tracker.stop()
        if self._error:
            data = self._error.get("data") or {}
            text = data.get("message") or self._error["name"]
            return self._tracker.fail(
                text, translation.error_kind(f"{self._error['name']} {data.get('statusCode')} {text}")
            )
        if self._agent == "plan" and self._said:
            return self._tracker.propose(last, self._said)
        return self._tracker.finish()

    def _message(self, info: Json, ours: bool) -> Iterator[EngineOutput]:
        model, fresh = f"{info['providerID']}/{info['modelID']}", self._first(info["id"])
        self._writers[info["id"]] = info
        if ours and fresh and not info.get("summary"):
            self._model, self._agent, self._error = model, info.get("agent", ""), None  # it went on after any error
            yield EngineIdentified(native=self._session, model=model)
            if self._images and any(each.id == model and not each.vision for each in self._models()):
                yield EngineErrorReported(trouble="no_vision")
            self._images = False
        if info["time"].get("completed") and self._first(f"{info['id']}/end"):
            used, cache = info["tokens"], info["tokens"]["cache"]
            written = used["output"] + used["reasoning"]
            self._tracker.spend(self._model, used["input"] + cache["write"], cache["read"], written, info["cost"])
            self._error = info["error"] if ours and info.get("error") else self._error

    def _part(self, part: Json, parent: str | None, hidden: bool) -> Iterator[EngineOutput]:
        match part:
            case {"type": "tool", "callID": call, "state": state} if state["status"] != "pending":
                if session := (state.get("metadata") or {}).get("sessionId"):
                    self._spawned[session] = call
                if self._first(part["id"]):
                    servers = [name[5:-3] for name in self._offered["tools"] if name.startswith("mcp__")]
                    built_in = part["tool"] in self._offered["tools"]
                    tool = part["tool"] if built_in else tools.named(part["tool"], servers)
                    action = self._calls[call] = tools.action_of(tool, state["input"])
                    yield ToolCalled(call=call, parent=parent, action=action, input=translation.compact(state["input"]))
                    yield from (self._request(each, call) for each in self._early.pop(call, ()))
                if state["status"] != "running" and self._first(f"{part['id']}/end"):
                    self._calls.pop(call, None)
                    yield tools.result_of(part)
            case {"type": "text" | "reasoning" as kind, "text": text, "time": {"end": _}} if not hidden:
                self._streaming.discard(part["id"])
                if text.strip() and self._first(part["id"]):
                    self._said = text if kind == "text" and not parent else self._said
                    yield (TextWritten if kind == "text" else ReasoningWritten)(text=text, parent=parent)
            case {"type": "text"} if not parent and not hidden:
                self._streaming.add(part["id"])

    def _models(self) -> tuple[Model, ...]:
        return tuple(
            Model(
                id=(name := f"{each['providerID']}/{each['id']}"),
                name=each["name"],
                provider=each["providerID"],
                efforts=tuple(each["variants"] or ()),
                reasoning=each["capabilities"]["reasoning"],
                vision=each["capabilities"]["input"]["image"],
                free=not (each["cost"]["input"] or each["cost"]["output"]),
                default=name == self._offered["default"],
                window=(each.get("limit") or {}).get("context") or 0,
            )
            for each in self._offered.get("models", ())
        )
