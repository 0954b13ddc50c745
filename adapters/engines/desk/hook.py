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
TAKEN_SECONDS = 1  # unless the person is away, how long the service has to acknowledge a turn's end
SILENT_SECONDS = 30  # for a service that runs but does not answer, as during /restart
DIALOG_SECONDS = 3  # for the dialog to open
LOOK_SECONDS = 0.2

ABSENT, REACHED, TAKEN = range(3)  # no service; connected; event acknowledged
Patience = Callable[[int], bool]
"""Takes one of those stages, and returns whether to keep waiting."""


class Hold:
    """Says to wait while the person is away, the service's process exists and the hold file keeps being touched."""

    def __init__(self) -> None:
        self._touched, self._until = 0.0, 0.0

    def __call__(self, _: int) -> bool:
        with suppress(OSError, ValueError), open(CARD) as card:
            os.kill(int(card.readline()), 0)
            if (touched := os.stat(HOLD).st_mtime) != self._touched:  # the time of day jumps when a laptop wakes
                self._touched, self._until = touched, time.monotonic() + SILENT_SECONDS - (time.time() - touched)
            return time.monotonic() < self._until
        return False


def for_a_reply() -> Patience:
    """Returns how long the Stop hook waits for a reply.

    It blocks the terminal, so it never waits for a dead service.
    """
    held, began = Hold(), time.monotonic()
    seconds = {ABSENT: 0, REACHED: TAKEN_SECONDS, TAKEN: SILENT_SECONDS}
    return lambda stage: held(stage) or time.monotonic() < began + seconds[stage]


def for_a_decision(event: bytes) -> Patience:
    """Returns how long the permission hook waits: while the terminal's dialog is open, since it blocks nothing.

    Only Claude Code's status file shows that the dialog was answered there.
    """
    import json

    given, shown, due = json.loads(event), False, time.monotonic() + DIALOG_SECONDS
    if "agent_id" in given:
        return Hold()  # a subagent's dialog opens only after the hook has ended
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
    """Sends the event to the service, and returns its answer. An empty line comes first, as the acknowledgement."""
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
