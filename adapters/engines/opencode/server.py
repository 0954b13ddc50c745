"""Starts the OpenCode server that all relays share, under a supervisor process that ends it after the last relay.

This uses three file locks, which a process loses however it dies: each relay shares `users`, the supervisor holds
`alive`, and whoever looks for the server or starts it holds `start`.
"""

import fcntl
import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from secrets import token_urlsafe

from adapters.app.system import processes
from adapters.engines.opencode import permissions

START_SECONDS = 60
LINGER_SECONDS = 2  # a change of model ends one relay just before the next one starts


class Unavailable(Exception):
    """The server cannot be used. The text tells the person why."""


def _lock(path: Path, how: int) -> int | None:
    held = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(held, how)
    except BlockingIOError:
        os.close(held)
        return None
    return held


def _held(path: Path) -> bool:
    if (taken := _lock(path, fcntl.LOCK_SH | fcntl.LOCK_NB)) is not None:
        os.close(taken)
    return taken is None


def runs(folder: Path) -> bool:
    return _held(folder / "alive")


def join(folder: Path, program: list[str], hostname: str, port: int) -> tuple[str, str]:
    """Starts the server if needed, and returns its address and password. The caller counts as a user until it exits."""
    folder.mkdir(0o700, exist_ok=True)
    _lock(folder / "users", fcntl.LOCK_SH)
    starting = _lock(folder / "start", fcntl.LOCK_EX)
    assert starting is not None
    try:
        if not runs(folder):
            _start(folder, [*program, "--hostname", hostname, "--port", str(port or _free_port())])
        return _address(folder), (folder / "password").read_text()
    finally:
        os.close(starting)


def _free_port() -> int:
    """Finds a free port. Given 0, OpenCode would take the default port, which the person's own server needs."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _start(folder: Path, command: list[str]) -> None:
    processes.end_all(folder.name)  # a killed supervisor leaves its server running
    try:
        gate = permissions.variables(os.environ)
    except ValueError as error:
        raise Unavailable(f"{permissions.CONTENT} is not plain JSON: {error}") from None
    (folder / "password").touch(0o600)
    (folder / "password").write_text(password := token_urlsafe(24))
    own = {"OPENCODE_SERVER_USERNAME": "opencode", "OPENCODE_SERVER_PASSWORD": password, processes.MARK: folder.name}
    alive = _lock(folder / "alive", fcntl.LOCK_EX)
    assert alive is not None
    with open(alive), (folder / "output").open("wb") as output:
        subprocess.Popen(
            [sys.executable, "-E", "-P", "-m", __name__, json.dumps(command)],
            cwd=folder,
            env=os.environ | gate | own,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[alive],
            start_new_session=True,
        )


def _address(folder: Path) -> str:
    deadline = time.monotonic() + START_SECONDS
    while True:
        alive, said = runs(folder), (folder / "output").read_text(errors="replace")
        if alive and (found := re.search(r"listening on (http://\S+)\s", said)):
            return found[1].replace("0.0.0.0", "127.0.0.1")
        if not alive or time.monotonic() > deadline:
            words = re.sub(r"\x1b\[[\d;]*m", "", said).strip()[-500:]
            raise Unavailable(f"OpenCode's server did not start. Check `hostname` and `port` under [opencode]. {words}")
        time.sleep(0.02)


def _watch(command: list[str]) -> None:
    over = threading.Event()

    def serve() -> None:
        try:
            subprocess.run(command, check=False)
        finally:
            over.set()

    def await_last_user() -> None:
        while (held := _lock(Path("users"), fcntl.LOCK_EX)) is not None:
            os.close(held)
            time.sleep(LINGER_SECONDS)
            if _lock(Path("users"), fcntl.LOCK_EX | fcntl.LOCK_NB) is not None:
                return over.set()  # with the lock, so that a newcomer waits until all is over
        return None

    for job in (serve, await_last_user):
        threading.Thread(target=job, daemon=True).start()
    over.wait()
    processes.end_all(os.environ[processes.MARK])


if __name__ == "__main__":
    _watch(json.loads(sys.argv[1]))
