"""Decides whether a tool call passes without a card, and which rules Always would add for it."""

import posixpath
import re
from dataclasses import replace

from domain.action import Action
from domain.policy import files, purposes
from domain.policy.context import Findings, PolicyContext, Unclear
from domain.policy.rules import Rule
from domain.policy.shell import examine_line
from domain.policy.sweep import Reach

MAX_PATHS = 1000
MAX_RULES = 20  # more than a card can show
READING_RULES = ("read", "search", "reads")


def judge(action: Action, context: PolicyContext) -> str | None:
    """Why the action passes unasked, or None when the person must be asked."""
    if action.kind in ("question", "plan"):
        return None
    if action.kind == "internal":
        return "the agent's own state"
    if action.kind == "mcp" and action.tool in purposes.OWN_UNASKED:
        return "Tapeline's own tool"
    if _held_by_plan(action, context):
        context = _for_reading(context)
    if context.mode == "auto":
        return "mode auto"
    found = _examine(action, context)
    return None if found.lacking else "; ".join(found.reasons) or None


def proposed(action: Action, context: PolicyContext) -> tuple[Rule, ...]:
    """The rules that Always would add. There are none for a call that does not say what it touches, or past a limit."""
    if held := _held_by_plan(action, context):
        context = _for_reading(context)
    if action.kind in ("question", "plan", "internal") or context.mode == "auto":
        return ()
    rules = tuple(_examine(action, context).lacking)
    useless = held and any(rule.covers not in READING_RULES for rule in rules)
    return () if useless or len(rules) > MAX_RULES else rules


def _held_by_plan(action: Action, context: PolicyContext) -> bool:
    return context.planning and action.kind not in ("read", "search", "web") and action.tool != purposes.OWN_FETCH


def _for_reading(context: PolicyContext) -> PolicyContext:
    return replace(context, mode="ask", rules=[rule for rule in context.rules if rule.covers in READING_RULES])


def _examine(action: Action, context: PolicyContext) -> Findings:
    cwd = posixpath.join(context.folder, action.cwd)
    try:
        if action.kind == "shell":
            return examine_line(action.command, cwd, context)
        return _examine_tool(action, cwd, Findings(context))
    except Unclear:
        return Findings(context)


def _examine_tool(action: Action, cwd: str, found: Findings) -> Findings:
    if len(action.paths) > MAX_PATHS or "" in action.paths:
        raise Unclear
    if action.kind not in ("read", "search", "edit"):
        _tool(action.tool, found)
    for path in (each for given in action.paths for each in _absolute(given, cwd, found.context)):
        if action.kind == "edit":
            files.edit(path, found, propose_all=True)
        elif action.kind == "search":
            _search(path, found)
        elif action.kind == "read" or files.secret(found.context, *files.meanings(path, found.context)[0]):
            files.read(path, found)
    return found


def _absolute(path: str, cwd: str, context: PolicyContext) -> list[str]:
    """Every place that an engine may take the path for: some expand ~, and Pi drops a leading @."""
    spellings = dict.fromkeys((path, path.removeprefix("@")))
    return [context.user_home + p[1:] if p == "~" or p.startswith("~/") else posixpath.join(cwd, p) for p in spellings]


def _search(path: str, found: Findings) -> None:
    files.search(path, Reach(), found)
    start = len(found.context.folder) if path.startswith(found.context.folder + "/") else 0
    if wildcard := re.compile(r"[*?\[{]").search(path, start):
        files.search(path[: wildcard.start()].rpartition("/")[0] or "/", Reach(only=(path,)), found)


def _tool(name: str, found: Findings) -> None:
    if not name:
        raise Unclear
    for rule in found.context.rules:
        same = rule.covers == "tool" and name.lower() == rule.what.lower()
        if same or (rule.covers == "tools" and name.lower().startswith(rule.what.lower())):
            found.granted(rule)
            return
    found.require(Rule(covers="tool", what=name))
