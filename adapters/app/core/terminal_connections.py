"""The connections that this process has to terminals at present."""

from collections.abc import Awaitable, Callable

from adapters.app.ports.engines import SendPrompt
from adapters.app.system.waiting import Signal

TerminalConnection = Callable[[SendPrompt], Awaitable[None]]
"""Gives a terminal a prompt. `ConnectionError` says that it certainly did not get it."""

HOLD = "hooks.hold"  # in the home while the person is away, for hooks to see without the service
SETTLE_SECONDS = 0.25  # keeps a worker that any event wakes off the path of a turn


class TerminalConnections:
    def __init__(self) -> None:
        self.to: dict[str, TerminalConnection] = {}  # by the engine's id of the session
        self.asking: set[str] = set()  # the approvals whose answer can be passed on
        self.opened = Signal()
        self.back_by = 0.0  # after a start, until when Codex's daemon may yet tell of its terminals

    def open(self, native: str, line: TerminalConnection) -> None:
        self.to[native] = line
        self.opened.fire()

    def all_back(self) -> None:
        self.back_by = 0
        self.opened.fire()

    def close(self, native: str, line: TerminalConnection) -> None:
        if self.to.get(native) is line:
            del self.to[native]
