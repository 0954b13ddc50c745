"""Ends the processes of a launch or an operation. They carry its id in their environment, so orphans are found too.

One that clears its environment, or whose environment macOS hides, is found by its parent or its Unix session.
"""

import os
import time
from contextlib import suppress

import psutil

from domain.values import Refused

MARK = "TAPELINE_LAUNCH"
GRACE_SECONDS = 2
UNREADABLE = (psutil.Error, OSError, SystemError)  # on macOS, psutil's `environ()` can raise the last
_sessions: dict[str, set[int]] = {}  # the Unix sessions that this process has opened, by launch


def inherited() -> dict[str, str]:
    """Returns the environment for child processes, without Tapeline's own variables, which may hold secrets."""
    return {name: value for name, value in os.environ.items() if not name.startswith("TAPELINE_")}


def refuse_agents(verb: str) -> None:
    """Refuses if an agent of Tapeline's started this process, so that it cannot give itself more rights.

    Parent processes are checked too, so clearing the environment does not help.
    """
    marked = MARK in os.environ
    for process in psutil.Process().parents():
        with suppress(*UNREADABLE):
            marked = marked or MARK in process.environ()
    if marked:
        raise Refused(f"An agent that Tapeline runs may not {verb}. Do it in the chat, or in a terminal of your own.")


def note_session(launch: str, leader: int) -> None:
    """Remembers a child that leads its own Unix session. Call `end_all` or `forget` soon after it ends."""
    _sessions.setdefault(launch, set()).add(leader)


def forget(launch: str) -> None:
    _sessions.pop(launch, None)


def _marked(launch: str) -> list[psutil.Process]:
    """Lists a launch's processes, the oldest first. A child with another mark, such as a shared server, is skipped."""
    marks = {pid: _mark(pid) for pid in psutil.pids() if pid != os.getpid()}
    pids, sessions = {pid for pid, mark in marks.items() if mark == launch}, set(_sessions.get(launch, ()))
    unmarked = [pid for pid, mark in marks.items() if mark is None] if pids or sessions else []
    relatives = {pid: (_parent(pid), _session(pid)) for pid in unmarked}
    while True:
        sessions |= {pid for pid in pids if _session(pid) == pid}
        fresh = {pid for pid, (parent, session) in relatives.items() if parent in pids or session in sessions} - pids
        if not fresh:
            break
        pids |= fresh
    ages = {}
    for pid in sorted(pids):
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            ages[process] = process.create_time()
    return sorted(ages, key=ages.__getitem__)  # else a shell would run its next command when its child ends


def _proc(pid: int, name: str) -> bytes:
    """Reads a file in /proc. This is ten times quicker than psutil, and a scan of all processes stalls the service."""
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.read()


def _mark(pid: int) -> str | None:
    with suppress(*UNREADABLE):
        if not psutil.LINUX:
            return psutil.Process(pid).environ().get(MARK)
        _, found, rest = (b"\0" + _proc(pid, "environ")).partition(f"\0{MARK}=".encode())
        return os.fsdecode(rest.partition(b"\0")[0]) if found else None
    return None


def _parent(pid: int) -> int:
    with suppress(psutil.Error, OSError, IndexError):
        return int(_proc(pid, "stat").rpartition(b")")[2].split()[1]) if psutil.LINUX else psutil.Process(pid).ppid()
    return 0


def _session(pid: int) -> int:
    with suppress(OSError):
        return os.getsid(pid)
    return 0


def _running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def end_all(launch: str) -> None:
    """Ends all of a launch's processes. SIGTERM comes before SIGKILL, so that an engine can save its session file."""
    processes = _marked(launch)
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    while any(map(_running, processes)) and time.monotonic() < deadline:
        time.sleep(0.01)
    for process in processes + _marked(launch):
        with suppress(psutil.Error):
            process.kill()
    forget(launch)
