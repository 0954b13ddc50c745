"""Converts Codex's items to `Action`s and tool results."""

from adapters.app.system.json_type import Json
from adapters.engines import translation
from adapters.engines.diffs import replacement
from domain import policy
from domain.action import Action, Option, Question
from domain.engine import EngineErrorKind, ToolFinished

TOOLS = (
    *("commandExecution", "fileChange", "mcpToolCall", "dynamicToolCall", "collabAgentToolCall"),
    *("webSearch", "imageView", "imageGeneration"),
)


def shell(given: Json) -> Action:
    command, cwd = policy.unwrapped(given["command"]), given.get("cwd") or ""
    return Action(kind="shell", tool="exec_command", command=command, cwd=cwd)


def action_of(item: Json) -> Action:
    return translation.describe_call(_known, item["type"], item)


def _known(kind: str, item: Json) -> Action:
    match kind:
        case "commandExecution":
            return shell(item)
        case "fileChange":
            changes = item["changes"]
            paths = tuple(path for each in changes for path in (each["path"], each["kind"].get("move_path")) if path)
            diffs = ((f"--- {each['path']}\n" if len(changes) > 1 else "") + _diff(each) for each in changes)
            return Action(kind="edit", tool="apply_patch", paths=paths, diff="\n".join(diffs))
        case "mcpToolCall":
            return translation.raw_action(f"mcp__{item['server']}__{item['tool']}", item["arguments"])
        case "collabAgentToolCall":
            return Action(kind="internal", tool=item["tool"], detail=item.get("prompt") or "")
        case "webSearch":
            return Action(kind="web", tool="web_search", detail=item["query"])
        case "imageView":
            return Action(kind="read", tool="view_image", paths=(item["path"],))
        case "imageGeneration":
            return Action(tool="image_generation", detail=item.get("revisedPrompt") or "")
    raise KeyError(kind)


def _diff(change: Json) -> str:
    text: str = change["diff"]  # the whole file, for one that is added or deleted
    match change["kind"]["type"]:
        case "add":
            return replacement("", text)
        case "delete":
            return "(the file is deleted)\n" + replacement(text, "")
    return text.rstrip("\n")


def result_of(item: Json) -> ToolFinished:
    failed = item.get("status") in ("failed", "declined") or bool(item.get("exitCode"))
    finished = ToolFinished(call=item["id"], failed=failed, output=item.get("aggregatedOutput") or "")
    match item:
        case {"error": {"message": message}}:
            return finished.replace(output=message)
        case {"result": {"content": list(blocks)}}:
            return finished.replace(output=translation.text_of(blocks), images=translation.images_of(blocks))
        case {"type": "imageGeneration", "result": str(data)} if data:
            return finished.replace(images=(translation.decoded("image/png", data),))
    return finished


def questions_of(item: Json) -> tuple[Question, ...]:
    """Returns the questions in a message that the agent sent without waiting for an answer."""
    return tuple(
        Question(text=each["title"], options=tuple(Option(label=label) for label in each.get("options") or ()))
        for each in item.get("questions") or ()
    )


def explained(error: Json) -> tuple[EngineErrorKind | None, str]:
    text = " ".join(filter(None, (error.get("message"), error.get("additionalDetails"))))
    kind = translation.compact(error.get("codexErrorInfo"))
    return "usage_limit" if "SpendLimit" in kind else translation.error_kind(f"{kind} {text}"), text


def reset_of(limits: Json) -> float | None:
    """Returns the time by which all exhausted usage limits have been reset."""
    windows = filter(None, (limits.get("primary"), limits.get("secondary")))
    return max((each["resetsAt"] for each in windows if each["usedPercent"] >= 100 and each["resetsAt"]), default=None)
