"""Opens the Unix sockets on which the service listens to its own scripts."""

import socket
from contextlib import chdir
from pathlib import Path


def listener(path: Path) -> socket.socket:
    made = socket.socket(socket.AF_UNIX)
    path.unlink(missing_ok=True)
    with chdir(path.parent):  # a socket's whole path may be only about 100 bytes long
        made.bind(path.name)
    return made
