"""Defines and controls the service as a launchd agent, on macOS."""

import os
import plistlib
from pathlib import Path

from adapters.app.ports.daemon import Plan, Verb
from adapters.app.system import macos

LOADED = (5, 17, 37)  # exit codes of `bootstrap` for an already loaded job, on various macOS versions
NO_DOMAIN = (112, 125)


class Launchd:
    advice = "It runs while you are logged in and the Mac is awake."

    def __init__(self, plan: Plan) -> None:
        self._plan, self._label, self._log = plan, f"local.{plan.name}", str(plan.home / "service.log")

    @property
    def path(self) -> Path:
        return Path.home() / "Library/LaunchAgents" / f"{self._label}.plist"

    def definition(self) -> str:
        agent = {
            "Label": self._label,
            "ProgramArguments": list(self._plan.command),
            "EnvironmentVariables": dict(self._plan.environment),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "AbandonProcessGroup": True,  # engines outlive the service
            "StandardOutPath": self._log,
            "StandardErrorPath": self._log,
        }
        return plistlib.dumps(agent).decode()

    def commands(self, verb: Verb) -> list[list[str]]:
        domain = f"gui/{os.getuid()}"
        service = f"{domain}/{self._label}"
        steps = {
            "install": [["enable", service]],
            "start": [["bootstrap", domain, str(self.path)], ["kickstart", service]],
            "status": [["print", service]],
        }
        return [["launchctl", *words] for words in steps.get(verb, [["bootout", service]])]

    def next_step(self, command: list[str], status: int, printed: str) -> str | None:
        if status in NO_DOMAIN:
            return "launchd runs it only while you are logged in on the Mac's screen. Log in there, and try again."
        if command[1] == "bootstrap" and status in LOADED:
            return None  # `kickstart` follows, and fails if that was not the cause
        return "Allow it under System Settings, General, Login Items, and run `tapeline daemon install` again."

    def warnings(self, folders: list[str]) -> list[str]:
        return [warning] if (warning := macos.access_warning(folders)) else []

    def logs(self, lines: int, follow: bool) -> list[str]:
        return ["tail", "-n", str(lines), *(["-f"] if follow else []), self._log]
