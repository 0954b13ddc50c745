"""Applies the approval policy to requests, and carries out a person's answers."""

import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from adapters.app.core.app import App
from adapters.app.core.change import Change
from adapters.app.queries import session_settings
from adapters.app.system import processes
from adapters.app.usecases import attachments
from domain import policy, rule_set
from domain.action import Action
from domain.approval import Approval, ApprovalRequested, Decision
from domain.engine import EngineEvent, ModelSettings
from domain.message import File
from domain.policy import purposes
from domain.rule_set import RuleSet
from domain.session import Session, SessionConfigured, approvals
from domain.values import Refused

GIT_SECONDS = 1


class RealDisk:
    def resolve(self, path: str) -> str:
        with suppress(OSError, ValueError):
            return os.path.realpath(path)
        return "/"  # outside the folder, so the call asks

    def entries(self, folder: str) -> list[str]:
        with suppress(OSError, ValueError), os.scandir(folder) as found:
            return [f"{each.name}/" if each.is_dir(follow_symlinks=False) else each.name for each in found]
        return []

    def text(self, path: str) -> str:
        if os.path.isfile(path):
            with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
                return file.read(1 << 16)
        return ""

    def git_output(self, folder: str, words: Sequence[str]) -> str | None:
        try:
            done = subprocess.run(
                ["git", "-c", "core.fsmonitor=false", "-c", "diff.autoRefreshIndex=false", *words],
                cwd=folder,
                env=processes.inherited() | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=GIT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return None
        except (OSError, ValueError):  # the command itself cannot run either
            return ""
        return done.stdout.decode(errors="replace")


def rule_set_of(session: Session) -> RuleSet:
    """Returns the rule set that the session's Always rules go to: the job's during a run, or else the folder's."""
    return RuleSet(f"job:{session.routine}" if session.running and session.running.run else session.place)


def _granted(source: App | Change, session: Session) -> list[policy.Rule]:
    keys = {session.place, rule_set_of(session).id}
    return [rule for key in sorted(keys) for rule in source.load(RuleSet, key).rules.values()]


def policy_context(app: App, session: Session, granted: Sequence[policy.Rule]) -> policy.PolicyContext:
    standing = map(policy.parse_rule, app.config.of(session.engine).allowed_tools)
    return policy.PolicyContext(
        folder=session.folder,
        user_home=os.path.realpath(os.path.expanduser("~")),
        tapeline_home=str(app.home),
        mode=session_settings.mode_of(app, session),
        rules=[*standing, *granted],
        disk=RealDisk(),
        planning=session.planning,
    )


def _only_reads(app: App, session: Session, action: Action) -> bool:
    """Whether the strictest mode, with no rules, allows the action. Only the folder's own machine can tell."""
    return app.is_local(session.place) and bool(
        policy.judge(action, replace(policy_context(app, session, ()), mode="ask", rules=()))
    )


def file_to_send(app: App, session: Session, named: str) -> File:
    """Reads a file that an agent wants to send. It must be one that the agent could read without asking in any mode."""
    try:
        path = Path(session.folder, Path(named).expanduser())
        if not _only_reads(app, session, Action(kind="read", paths=(str(path),))):
            raise ValueError("it lies outside the session's folder, or may hold secrets")
        return attachments.check_outgoing(attachments.read(path), app.secrets)
    except (ValueError, OSError, RuntimeError) as error:
        raise Refused(f"{named[:200]} was not sent: {error}.") from None


def may_change(app: App, session: Session, action: Action) -> bool:
    if action.tool.startswith(purposes.OWN):
        return False
    return action.kind in ("edit", "mcp", "other") or (action.kind == "shell" and not _only_reads(app, session, action))


def always_adds(app: App, session: Session, asked: Approval) -> tuple[policy.Rule, ...]:
    """Returns the rules that Always would add. A call with a secret gets none, since a masked rule would not match."""
    if not app.is_local(session.place) or app.secrets.alters(" ".join((asked.action.command, *asked.action.paths))):
        return ()
    return policy.proposed(asked.action, policy_context(app, session, _granted(app, session)))


def pass_by_rule(change: Change, session_id: str) -> None:
    """Decides every open request of the session that the policy can decide without a person."""
    session = change.load(Session, session_id)
    context = (
        policy_context(change.app, session, _granted(change, session)) if change.app.is_local(session.place) else None
    )
    change.do(approvals.decide_by_policy, session, context)


async def reclassify_private_fetch(app: App, report: EngineEvent) -> EngineEvent:
    """Reclassifies an engine's fetch of a non-public address, so that it does not count as web access."""
    if isinstance(report, ApprovalRequested) and report.action.kind == "web":
        addresses = re.findall(r"\b\w+://[^\s\"]+", report.action.detail)
        fetches = "search" not in report.action.tool.lower()
        if fetches and not (addresses and all([await app.pages().is_public(each) for each in addresses])):
            return report.replace(action=report.action.replace(kind="other"))
    return report


def settle(change: Change, session_id: str, approval: str, decision: Decision, reason: str = "") -> None:
    session = change.load(Session, session_id)
    asked = approvals.pending(session, approval)
    if decision == "always":
        rules = always_adds(change.app, session, asked)
        change.about(session.id).do(rule_set.grant, rule_set_of(session), rules)
        reason = "; ".join(rule.describe() for rule in rules)
    change.do(approvals.decide, session, approval, decision, reason)
    if asked.action.kind == "plan" and decision == "once" and session.planning:
        change.add(
            session, SessionConfigured(tuning=ModelSettings(model=session.tuning.model, effort=session.tuning.effort))
        )
    pass_by_rule(change, session.id)
