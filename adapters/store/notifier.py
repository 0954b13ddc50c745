"""Notifies the other Tapeline processes on this machine of new events.

Each listens on a FIFO, which unlike a socket may have a long path.
"""

import asyncio
import errno
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from secrets import token_hex


class FifoNotifier:
    def __init__(self, folder: Path) -> None:
        self._folder, self._name = folder, token_hex(8)
        self._fifo: int | None = None
        folder.mkdir(0o700, exist_ok=True)

    def listen(self, on_change: Callable[[], None]) -> None:
        # The FIFO gets its name only once it is open, or `notify` would delete it as a dead process's.
        hidden = self._folder / f".{self._name}"
        os.mkfifo(hidden, 0o600)
        self._fifo = fifo = os.open(hidden, os.O_RDWR | os.O_NONBLOCK)
        hidden.rename(self._folder / self._name)

        def drain() -> None:
            with suppress(BlockingIOError):
                os.read(fifo, 1 << 16)
            on_change()

        asyncio.get_running_loop().add_reader(fifo, drain)

    def notify(self) -> None:
        for name in os.listdir(self._folder):
            if name == self._name or name.startswith("."):
                continue
            try:
                with open(os.open(self._folder / name, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0) as fifo:
                    fifo.write(b"!")
            except OSError as error:
                if error.errno == errno.ENXIO:
                    (self._folder / name).unlink(missing_ok=True)

    def close(self) -> None:
        if self._fifo is not None:
            asyncio.get_running_loop().remove_reader(self._fifo)
            os.close(self._fifo)
            (self._folder / self._name).unlink(missing_ok=True)
        self._fifo = None
