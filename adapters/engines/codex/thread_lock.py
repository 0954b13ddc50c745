"""Holds a Codex thread only during a turn, so that a terminal can resume it. Only one process may write a thread."""

from collections.abc import Callable

from adapters.app.system.json_type import Json

AT_ONCE = ("-c", "thread_unload_delay_secs=0")


class ThreadLock:
    """Tracks whether Tapeline holds the thread.

    Its state can be rebuilt from Codex's output, apart from `wanted`, which the driver sets again after a restart.
    """

    def __init__(self, own: dict[str, Json], request: Callable[..., None]) -> None:
        self._own, self._request = own, request
        self.thread = ""
        self.settings: Json = {}  # of `thread/resume`; empty until the handshake is over
        self.open = False
        self.wanted = False  # a prompt waits for the thread, or for Codex's answer
        self._round = 0  # counts releases and refusals, so that each request has its own key
        self._leaving = self._loaded = self._closing = False

    def want(self) -> bool:
        """Asks for the thread if it is not held, and returns whether a prompt can be sent now."""
        self.wanted = True
        if self.thread and self.settings and not self.open and not self._closing:
            resumed = self.settings | {"threadId": self.thread, "excludeTurns": True}
            self._request(f"thread:{self._round}", "thread/resume", **resumed)
        return self.open and not self._leaving

    def opened(self, thread: str) -> None:
        self.thread, self.open, self._loaded = thread, True, True

    def prompted(self) -> None:
        if self._own.pop(f"release:{self._round}", None):
            self._leaving = False
        self.want()
        self.wanted = False

    def release(self) -> None:
        if self.open and not self.wanted:
            self._leaving = True
            self._request(f"release:{self._round}", "thread/unsubscribe", threadId=self.thread)

    def released(self, busy: bool) -> None:
        self.open, self._leaving, self._round = False, False, self._round + 1
        if busy:  # a prompt was sent while the release was under way
            self.prompted()

    def refused_while_closing(self) -> None:
        self._closing, self._round = self._loaded, self._round + 1

    def closed(self) -> None:
        self._loaded = self._closing = False
