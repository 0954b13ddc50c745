"""Runs Tapeline under the system's service manager, as a systemd user unit or a launchd agent."""

import sys

from adapters.app.ports.daemon import Daemon, Plan


def manager(plan: Plan, name: str | None = None) -> Daemon:
    from adapters.daemon.launchd import Launchd
    from adapters.daemon.systemd import Systemd

    return Launchd(plan) if (name or sys.platform) in ("launchd", "darwin") else Systemd(plan)
