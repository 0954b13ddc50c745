"""Tracks this process's open connections to terminals."""

from collections.abc import Awaitable, Callable

from adapters.app.ports.engines import SendPrompt
from adapters.app.system.waiting import Signal

TerminalConnection = Callable[[SendPrompt], Awaitable[None]]
"""Sends a prompt to a terminal. `ConnectionError` means that it certainly did not arrive."""

HOLD = "hooks.hold"  # a file in Tapeline's home that tells hooks that the person is away
SETTLE_SECONDS = 0.25  # delays workers that wake on every event, so that they do not slow a turn


class TerminalConnections:
    def __init__(self) -> None:
        self.to: dict[str, TerminalConnection] = {}  # by the engine's id of the session
        self.asking: set[str] = set()  # the approvals whose answer can be passed on
        self.opened = Signal()
        self.back_by = 0.0  # after a start, how long to wait for Codex's daemon to report its terminals

    def open(self, native: str, connection: TerminalConnection) -> None:
        self.to[native] = connection
        self.opened.fire()

    def all_back(self) -> None:
        self.back_by = 0
        self.opened.fire()

    def close(self, native: str, connection: TerminalConnection) -> None:
        if self.to.get(native) is connection:
            del self.to[native]
