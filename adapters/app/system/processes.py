"""Ends the processes of a launch or a chore. They carry its id in their environment, so orphans are found too.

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
    """Tapeline's settings may hold its secrets, so its children get none of them."""
    return {name: value for name, value in os.environ.items() if not name.startswith("TAPELINE_")}


def refuse_agents(verb: str) -> None:
    """For commands that would let an agent give itself more. Clearing its own environment does not get it past."""
    marked = MARK in os.environ
    for process in psutil.Process().parents():
        with suppress(*UNREADABLE):
            marked = marked or MARK in process.environ()
    if marked:
        raise Refused(f"An agent that Tapeline runs may not {verb}. Do it in the chat, or in a terminal of your own.")


def note_session(launch: str, leader: int) -> None:
    """For a child that was started in a session of its own. `end_all` or `forget` must follow soon after its end."""
    _sessions.setdefault(launch, set()).add(leader)


def forget(launch: str) -> None:
    _sessions.pop(launch, None)


def _marked(launch: str) -> list[psutil.Process]:
    """A process with another mark, such as a server that launches share, is not its parent's to end."""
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
    return sorted(ages, key=ages.__getitem__)  # a shell that outlived its child would go on with its next command


def _proc(pid: int, name: str) -> bytes:
    """Ten times quicker than psutil, and the whole service waits while a thread goes through every process."""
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
    """SIGTERM comes first, which lets an engine save its transcript."""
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
