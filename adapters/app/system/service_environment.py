"""Passes the shell's environment variables on to the background service.

Other users can read a unit file, so the variables go in a private file in Tapeline's home, which the unit names.
"""

import json
import os
import re
import sys
from pathlib import Path

FILE, POINTER = "service-environment.json", "TAPELINE_SERVICE_ENVIRONMENT"
# Variables that describe one terminal, login or parent program. The service manager sets those that it needs.
OF_THE_SESSION = re.compile(
    r"_|PATH|HOME|USER|LOGNAME|(OLD)?PWD|SHLVL|PS\d|PROMPT.*|LINES|COLUMNS|LS_?COLORS|TMPDIR|.*TERM.*|TMUX.*|STY|GPG_TTY"
    r"|SSH_(TTY|CLIENT|CONNECTION|AGENT_PID)|XDG_(SESSION.*|SEAT|VTNR|RUNTIME_DIR)|DBUS_.*|.*DISPLAY|XAUTHORITY|WINDOWID"
    r"|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_.*|MANAGERPID|XPC_.*|__CF.*|SECURITYSESSIONID|LaunchInstanceID|BASH_FUNC_.*"
    r"|MAKE(FLAGS|LEVEL)|MFLAGS|VSCODE_.*|GIT_ASKPASS|FNM_MULTISHELL_PATH|CLAUDECODE|CLAUDE_CODE_(ENTRYPOINT|SSE_PORT)"
    r"|TAPELINE_(HOME|LAUNCH|SERVICE_ENVIRONMENT)"
)
TEMPORARY = re.compile(r"(/private)?/(tmp|var/folders|run/user|dev/shm)/|.*/fnm_multishells/")
LAUNCHD_SOCKET = "/com.apple.launchd."  # launchd gives each of its agents the present one


def _is_temporary(path: str) -> bool:
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    return bool(TEMPORARY.match(path) or (runtime and Path(path).is_relative_to(runtime)))


def _search_path() -> list[str]:
    """Returns the folders for the service's PATH. A version manager's temporary link is replaced by its target."""
    folders = [*os.environ.get("PATH", "").split(os.pathsep), os.path.dirname(sys.executable), "/usr/bin", "/bin"]
    lasting = (os.path.realpath(each) if _is_temporary(each) else each for each in folders if os.path.isabs(each))
    return list(dict.fromkeys(lasting))


def search_path() -> str:
    return os.pathsep.join(_search_path())


def carried() -> dict[str, str]:
    return {
        name: value
        for name, value in sorted(os.environ.items())
        if not OF_THE_SESSION.fullmatch(name) and LAUNCHD_SOCKET not in value
    }


def warnings() -> list[str]:
    """Lists what works in this shell, but will not after a reboot."""
    found = [
        f"{each} on PATH will be gone after a reboot. Install what the agents need from there in a lasting place."
        for each in _search_path()
        if _is_temporary(each) and os.path.isdir(each)
    ]
    agent = carried().get("SSH_AUTH_SOCK", "")
    if "/ssh-" in agent or "/.ssh/agent/" in agent:
        found.append(
            "SSH_AUTH_SOCK names an agent that ends with this login, and git over SSH then loses its keys. Use an "
            "agent with a fixed socket (`ssh-agent -a PATH`), and run `tapeline daemon install` again."
        )
    return found


def save(home: Path) -> None:
    with open(os.open(new := home / f"{FILE}.new", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        json.dump(carried(), file, indent=1)
        file.flush()
        os.fsync(file.fileno())
    new.replace(home / FILE)


def load() -> None:
    """Loads the saved variables, if the unit started this process. A saved SSH agent that is gone is skipped."""
    if path := os.environ.get(POINTER):
        saved = json.loads(Path(path).read_bytes())
        if "SSH_AUTH_SOCK" in os.environ and not os.path.exists(saved.get("SSH_AUTH_SOCK", "")):
            saved.pop("SSH_AUTH_SOCK", None)
        os.environ.update(saved)
