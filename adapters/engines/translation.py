"""Holds the translation helpers that the engines' adapters share."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable

from adapters.app.ports.engines import McpServer
from adapters.app.system.json_type import Json
from domain.action import Action, Option, Question
from domain.engine import EngineErrorKind, ReasoningWritten, TextWritten, Todo, TodosListed
from domain.message import File

SIGNS: dict[EngineErrorKind, str] = {
    "overflow": r"prompt is too long|context.?(length|window|size|overflow)|maximum context|input token count.*exceeds"
    r"|(request|payload|entity).?too.?large(?!.*per min)|request exceeds the maximum (size|allowed number of bytes)",
    "usage_limit": r"usage.?limit|insufficient.quota|exceeded your current quota|credit balance|\b402\b",
    "login": r"\b401\b|unauthori[sz]ed|authentication|api.?key|/login|not logged in",
    "rate_limit": r"\b429\b|rate.?limit|too many requests",
}


def error_kind(text: str) -> EngineErrorKind | None:
    return next((trouble for trouble, sign in SIGNS.items() if re.search(sign, text, re.IGNORECASE)), None)


def server_entry(server: McpServer, value: Callable[[str], str], word: Callable[[str], str] = str) -> Json:
    """Builds an MCP server's config entry for Claude Code or Pi.

    `value` escapes a variable's or header's value, and `word` an address or command, so that the engine expands
    neither.
    """
    if server.url:
        return {
            "type": "http",
            "url": word(server.url),
            "headers": {name: value(text) for name, text in server.headers},
        }
    program, *arguments = map(word, server.command)
    return {"command": program, "args": arguments, "env": {name: value(text) for name, text in server.env}}


def claude_server(server: McpServer) -> Json:
    def literal(text: str) -> str:
        return text.replace("${", "${TAPELINE_UNSET:-$}{")  # it has no escape, but takes a default as it is

    # It expands a header twice.
    return server_entry(server, lambda text: literal(literal(text) if server.url else text), literal)


def pi_server(server: McpServer) -> Json:
    """Builds Pi's entry for an MCP server. It escapes `!` and `$`, which Pi would run or expand."""
    return server_entry(server, lambda text: re.sub(r"\$|^!", r"$\g<0>", text))


def server_state(state: str, error: str | None) -> str:
    return f"{state}: {error}" if error else state


def compact(given: object) -> str:
    return json.dumps(given, ensure_ascii=False)


def raw_action(tool: str, given: object) -> Action:
    detail = json.dumps(given, indent=1, ensure_ascii=False)
    return Action(kind="mcp" if tool.startswith("mcp__") else "other", tool=tool, detail=detail)


def describe_call(known: Callable[[str, Json], Action], tool: str, given: Json) -> Action:
    """Describes a tool call with `known`. The model may write input of any shape, so on failure it is shown as JSON."""
    try:
        return known(tool, given)
    except (LookupError, TypeError, ValueError, AttributeError):
        return raw_action(tool, given)


def question_action(tool: str, questions: list[Json]) -> Action:
    def one(given: Json) -> Question:
        offered = given.get("options") or ()
        options = tuple(Option(label=each["label"], description=each.get("description") or "") for each in offered)
        multiple = bool(given.get("multiSelect") or given.get("multiple"))
        return Question(text=given["question"], options=options, multiple=multiple)

    if not questions:
        raise ValueError("no question")
    return Action(kind="question", tool=tool, questions=tuple(map(one, questions)))


def todos(entries: Iterable[tuple[str, str]]) -> TodosListed:
    states = {"in_progress": "doing", "inProgress": "doing", "completed": "done", "cancelled": "done"}
    listed = (Todo.model_validate({"text": text, "status": states.get(state, "pending")}) for text, state in entries)
    return TodosListed(todos=tuple(listed))


def encoded(image: File) -> str:
    return b64encode(image.data).decode()


def data_url(image: File) -> str:
    return f"data:{image.mime};base64,{encoded(image)}"


def decoded(mime: str, data: str) -> File:
    return File(name=mime.replace("/", "."), data=b64decode(data), mime=mime)


def words_in(block: Json, parent: str | None = None) -> TextWritten | ReasoningWritten | None:
    match block:
        case {"type": "text", "text": text} if text.strip():
            return TextWritten(text=text, parent=parent)
        case {"type": "thinking", "thinking": text} if text.strip():
            return ReasoningWritten(text=text, parent=parent)
    return None


def text_of(blocks: list[Json]) -> str:
    return "\n".join(block.get("text") or f"[{block['type']}]" for block in blocks if block.get("text") != "")


def images_of(blocks: list[Json]) -> tuple[File, ...]:
    """Extracts the images from MCP content blocks."""
    return tuple(decoded(block["mimeType"], block["data"]) for block in blocks if block["type"] == "image")
