"""What Claude Code runs as a hook: it hands the event to the service, and prints the answer.

It is a script on the standard library alone, so that it starts at once. It never fails.
"""

import os
import select
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress

CARD, HOLD = "hooks.card", "hooks.hold"
TAKEN_SECONDS = 1  # at the desk, a service that has not taken a turn's end by then is left alone
SILENT_SECONDS = 30  # for a service that runs but does not answer, as during /restart
DIALOG_SECONDS = 3  # for the dialog to open
LOOK_SECONDS = 0.2

ABSENT, REACHED, TAKEN = range(3)  # how far the event has come
Patience = Callable[[int], bool]
"""Whether to wait on, given that."""


def away() -> bool:
    return os.path.exists(HOLD)


def held() -> bool:
    """The person is away, and the service's process lives. A restart keeps its id."""
    with suppress(OSError, ValueError), open(CARD) as card:
        os.kill(int(card.readline()), 0)
        return os.stat(HOLD).st_mtime > time.time() - SILENT_SECONDS
    return False


def for_a_reply() -> Patience:
    """It holds the terminal up, so it never waits for a service that is down."""
    due = time.monotonic() + TAKEN_SECONDS
    return lambda stage: stage == TAKEN or held() or (stage == REACHED and time.monotonic() < due)


def for_a_subagent(stage: int) -> bool:
    """Its dialog opens only after the hook has ended."""
    return (stage == TAKEN and away()) or held()


def for_a_decision(event: bytes) -> Patience:
    """It holds nothing up, so it lasts as long as the dialog. After a yes there, only Claude Code's note tells."""
    import json

    given, shown, due = json.loads(event), False, time.monotonic() + DIALOG_SECONDS
    if "agent_id" in given:
        return for_a_subagent
    folder = os.path.normpath(os.path.join(given["transcript_path"], "../../../sessions"))

    def dialog_is_open(_: int) -> bool:
        nonlocal shown
        states = []
        for name in os.listdir(folder) if os.path.isdir(folder) else ():
            with suppress(OSError, ValueError, LookupError, TypeError), open(f"{folder}/{name}", "rb") as file:
                if name.endswith(".json") and (noted := json.load(file))["sessionId"] == given["session_id"]:
                    states.append(noted["status"])
        shown = shown or "waiting" in states
        return not states or "waiting" in states or (not shown and time.monotonic() < due)

    return dialog_is_open


def relay(event: bytes) -> bytes:
    """The service says that it has the event with an empty line, and answers with a second one."""
    key, parent = os.urandom(8).hex().encode(), os.getppid()
    patience = for_a_reply() if b'"hook_event_name":"Stop"' in event else for_a_decision(event)

    def waits(stage: int) -> bool:
        return os.getppid() == parent and patience(stage)  # or Claude Code was killed

    while waits(REACHED):
        said = b""
        with suppress(OSError), socket.socket(socket.AF_UNIX) as line:
            line.settimeout(TAKEN_SECONDS)
            line.connect("hooks.sock")
            line.sendall(key + b" " + event.replace(b"\n", b" ") + b"\n")
            while said.count(b"\n") < 2:
                if not select.select([line], [], [], LOOK_SECONDS)[0]:
                    if not waits(TAKEN if said else REACHED):
                        return b""
                elif more := line.recv(1 << 20):
                    said += more
                else:
                    raise ConnectionResetError
            return said.strip()
        if not waits(ABSENT):
            break
        time.sleep(LOOK_SECONDS)
    return b""


if __name__ == "__main__":
    with suppress(OSError, ValueError, LookupError, TypeError):
        os.chdir(sys.argv[1])
        sys.stdout.buffer.write(relay(sys.stdin.buffer.read()))
