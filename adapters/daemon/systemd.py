"""Defines and controls the service as a systemd user unit, on Linux."""

import json
import os
from pathlib import Path

from adapters.app.ports.daemon import Plan, Verb

UNIT = """[Unit]
Description=Tapeline
StartLimitIntervalSec=0

[Service]
ExecStart={command}
{environment}
Restart=on-failure
RestartSec=3
# Engines outlive the service, and the next start picks up their turns.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
"""


def _quoted(word: str) -> str:
    return json.dumps(word, ensure_ascii=False).replace("%", "%%")


class Systemd:
    advice = "To keep it running while you are logged out, run `loginctl enable-linger`."

    def __init__(self, plan: Plan) -> None:
        self._plan, self._unit = plan, f"{plan.name}.service"

    @property
    def path(self) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user", self._unit)

    def definition(self) -> str:
        variables = (f"Environment={_quoted(f'{name}={value}')}" for name, value in self._plan.environment.items())
        return UNIT.format(command=" ".join(map(_quoted, self._plan.command)), environment="\n".join(variables))

    def commands(self, verb: Verb) -> list[list[str]]:
        steps = {
            "install": [["daemon-reload"], ["enable", self._unit]],
            "uninstall": [["disable", "--now", self._unit]],
            "status": [["status", "--no-pager", "--lines=0", self._unit]],
        }
        return [["systemctl", "--user", *words] for words in steps.get(verb, [[verb, self._unit]])]

    def next_step(self, command: list[str], status: int, printed: str) -> str | None:
        if "connect to" in printed and "bus" in printed:
            return "This login has no user manager. Run `sudo loginctl enable-linger $USER`, and log in again."
        return ""

    def warnings(self, folders: list[str]) -> list[str]:
        return []

    def logs(self, lines: int, follow: bool) -> list[str]:
        command = ["journalctl", f"--user-unit={self._unit}", f"--lines={lines}", "--no-pager"]
        return [*command, "--follow"] if follow else command
