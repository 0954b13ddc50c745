"""Describes OpenCode's tool calls and permission requests as `Action`s."""

import posixpath
import re

from adapters.app.system.json_type import Json
from adapters.engines import translation
from adapters.engines.diffs import replacement
from domain.action import Action
from domain.engine import ToolFinished

PREFIX = "true\n"  # see gate.js
MENTION = re.compile(r"(?<![\w`])@(\.?[^\s`,.]*(?:\.[^\s`,.]+)*)", re.ASCII)
PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$", re.MULTILINE)


def named(tool: str, servers: list[str]) -> str:
    """Converts OpenCode's name for an MCP tool, `SERVER_TOOL`, to `mcp__SERVER__TOOL`."""
    for server in sorted(servers, key=len, reverse=True):
        if tool.startswith(start := re.sub(r"[^a-zA-Z0-9_-]", "_", server) + "_"):
            return f"mcp__{server}__{tool.removeprefix(start)}"
    return tool


def action_of(tool: str, given: Json) -> Action:
    return translation.describe_call(_known, tool, given)


def _known(tool: str, given: Json) -> Action:
    match tool:
        case "bash":
            command = given["command"].removeprefix(PREFIX)
            return Action(kind="shell", tool=tool, command=command, cwd=given.get("workdir") or "")
        case "read" | "lsp":
            return Action(kind="read", tool=tool, paths=(given["filePath"],))
        case "glob":
            return Action(kind="read", tool=tool, paths=(posixpath.join(given.get("path") or ".", given["pattern"]),))
        case "grep":
            base = given.get("path") or "."
            filters = (posixpath.join(base, given["include"]),) if given.get("include") else ()
            return Action(kind="search", tool=tool, paths=(base, *filters), detail=given["pattern"])
        case "write":
            return Action(kind="edit", tool=tool, paths=(given["filePath"],), diff=replacement("", given["content"]))
        case "edit":
            diff = replacement(given["oldString"], given["newString"])
            return Action(kind="edit", tool=tool, paths=(given["filePath"],), diff=diff)
        case "apply_patch":
            paths = tuple(path.strip() for path in PATCHED.findall(given["patchText"]))
            return Action(kind="edit", tool=tool, paths=paths, diff=given["patchText"])
        case "webfetch" | "websearch":
            return Action(kind="web", tool=tool, detail=given.get("url") or given["query"])
        case "question":
            return translation.question_action(tool, given["questions"])
        case "task" if mentioned := tuple(filter(None, MENTION.findall(given["prompt"]))):
            # OpenCode reads the files that a subagent's prompt mentions, and asks nobody.
            return Action(kind="read", tool=tool, paths=mentioned, detail=given["prompt"])
        case "task" | "todowrite" | "skill":
            return Action(kind="internal", tool=tool, detail=given.get("description") or given.get("name") or "")
    raise KeyError(tool)


def requested(request: Json, call: Action | None) -> Action:
    """Combines a permission request with its tool call, which has more detail, such as where a command runs."""
    name, told = request["permission"], request.get("metadata") or {}
    if name == "doom_loop" or not call:
        return translation.raw_action(name, {"patterns": request["patterns"], **told})
    if call.kind == "edit":  # the server knows best what it is about to change
        files = [each.get(key) for each in told.get("files", ()) for key in ("filePath", "movePath")]
        paths = tuple(filter(None, files or [told.get("filepath")])) or call.paths
        diff = re.sub(r"(?m)^Index: .*\n=+\n", "", told.get("diff", "")).strip("\n")
        return call.replace(paths=paths, diff=call.diff if call.tool == "write" else diff or call.diff)
    if call.kind == "shell":  # another plugin may have rewritten it
        return call.replace(command=told.get("command", call.command).removeprefix(PREFIX))
    return call


def result_of(part: Json) -> ToolFinished:
    state = part["state"]
    made = () if part["tool"] in ("read", "webfetch") else state.get("attachments") or ()
    images = [each for each in made if each["url"].startswith("data:image/")]
    return ToolFinished(
        call=part["callID"],
        failed=state["status"] == "error" or bool((state.get("metadata") or {}).get("exit")),
        output=state.get("output") or state.get("error") or "",
        images=tuple(translation.decoded(each["mime"], each["url"].partition(",")[2]) for each in images),
    )
