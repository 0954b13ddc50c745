"""Describes Pi's tool calls as `Action`s."""

import posixpath
from urllib.parse import unquote, urlsplit

from adapters.app.system.json_type import Json
from adapters.engines import translation
from adapters.engines.diffs import replacement
from domain.action import Action, Option, Question

YES = "Yes"


def action_of(tool: str, given: Json) -> Action:
    return translation.describe_call(_known, tool, given)


def _path(given: Json) -> str:
    path: str = given.get("path") or "."
    url = path.removeprefix("@")
    return unquote(urlsplit(url.replace("\\", "/")).path) if url.startswith("file://") else path


def _known(tool: str, given: Json) -> Action:
    match tool:
        case "bash":
            return Action(kind="shell", tool=tool, command=given["command"])
        case "read" | "ls" | "find":
            return Action(kind="read", tool=tool, paths=(_path(given),), detail=given.get("pattern", ""))
        case "grep":
            filters = (posixpath.join(_path(given), given["glob"]),) if given.get("glob") else ()
            return Action(kind="search", tool=tool, paths=(_path(given), *filters), detail=given["pattern"])
        case "write":
            return Action(kind="edit", tool=tool, paths=(_path(given),), diff=replacement("", given["content"]))
        case "edit":
            diffs = (replacement(each["oldText"], each["newText"]) for each in given["edits"])
            return Action(kind="edit", tool=tool, paths=(_path(given),), diff="\n@@\n".join(diffs))
        case "ask_user":
            return translation.question_action(tool, given["questions"])
        case "codemode" | "tool_search":  # each tool that a script calls asks for itself
            return Action(kind="internal", tool=tool)
    raise KeyError(tool)


def dialog(request: Json) -> Action:
    """Describes a dialog of one of the person's own extensions as a question."""
    labels = (YES, "No") if request["method"] == "confirm" else request.get("options", ())
    text = "\n".join(filter(None, (request["title"], request.get("message"), request.get("prefill"))))
    question = Question(text=text, options=tuple(Option(label=label) for label in labels))
    return Action(kind="question", tool=request["method"], questions=(question,))
