"""Describes Claude Code's tool calls as `Action`s."""

import json
import posixpath
import re

from adapters.app.system.json_type import Json
from adapters.engines import translation
from adapters.engines.diffs import replacement
from domain.action import Action
from domain.approval import Answers

# They change nothing but the agent's own state. The tools of a subagent or a skill ask for themselves.
INTERNAL = frozenset(
    {"Agent", "Task", "TaskOutput", "TaskStop", "TodoWrite", "ToolSearch", "EnterPlanMode", "ListAgents", "CronList"}
)


def action_of(tool: str, given: Json) -> Action:
    return translation.describe_call(_known, tool, given)


def planning(action: Action, plans: str) -> Action:
    """Marks reads and edits of Claude Code's own plan file as internal. The plan is shown whole when it is proposed."""
    own = len(action.paths) == 1 and re.fullmatch(re.escape(plans) + r"/[\w-]+\.md", action.paths[0])
    return action.replace(kind="internal") if own and action.kind in ("read", "edit") else action


def answered(given: Json, answers: Answers) -> Json:
    """Adds the person's answers to the input of a question or plan, which an allowing reply must send back."""
    pairs = zip(given.get("questions", ()), answers, strict=False)
    return given | {"answers": {each["question"]: ", ".join(chosen) for each, chosen in pairs}} if answers else given


def _known(tool: str, given: Json) -> Action:
    match tool:
        case "Bash" | "Monitor":
            return Action(kind="shell", tool=tool, command=given["command"])
        case "Read":
            return Action(kind="read", tool=tool, paths=(given["file_path"],))
        case "Glob":
            return Action(kind="read", tool=tool, paths=(posixpath.join(given.get("path") or ".", given["pattern"]),))
        case "Grep":
            base = given.get("path") or "."
            filters = (posixpath.join(base, given["glob"]),) if given.get("glob") else ()
            return Action(kind="search", tool=tool, paths=(base, *filters), detail=given["pattern"])
        case "Write":
            return Action(kind="edit", tool=tool, paths=(given["file_path"],), diff=replacement("", given["content"]))
        case "Edit":
            diff = replacement(given["old_string"], given["new_string"])
            everywhere = "(at every occurrence)" if given.get("replace_all") else ""
            return Action(kind="edit", tool=tool, paths=(given["file_path"],), diff=diff, detail=everywhere)
        case "NotebookEdit":
            detail = json.dumps(given, indent=1, ensure_ascii=False)
            return Action(kind="edit", tool=tool, paths=(given["notebook_path"],), detail=detail)
        case "WebFetch" | "WebSearch":
            return Action(kind="web", tool=tool, detail=given.get("url") or given["query"])
        case "AskUserQuestion":
            return translation.question_action(tool, given["questions"])
        case "ExitPlanMode":
            return Action(kind="plan", tool=tool, detail=given.get("plan", ""))
        case _ if tool in INTERNAL and not given.get("isolation"):  # an isolated subagent makes a git worktree
            return Action(kind="internal", tool=tool, detail=given.get("description", ""))
    raise KeyError(tool)
