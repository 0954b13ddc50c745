"""Connects an engine's stdin and stdout to two files, so that the engine outlives the service.

This script needs only the standard library: `spooler.py FOLDER WAKE_FD HEARD_FD PROGRAM...`. It feeds each whole line
of `in` to the engine and appends the engine's output to `out`. A byte on the FIFO `wake` says that `in` has grown, and
one on `heard` that `out` has. Only the spooler writes to `heard`, so its end of file means that the spooler has exited.
"""

import os
import select
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO

LINGER_SECONDS = 1  # between an engine's exit and the end of its output, in either order
PIECE = b'delta"'  # marks each engine's lines of streamed text; a false match costs only a short delay
GATHER_SECONDS = 0.2


def feed(path: str, wake: int, engine_input: IO[bytes]) -> None:
    with open(path, "rb", buffering=0) as source, suppress(BrokenPipeError):
        fed = 0
        while True:
            source.seek(fed)
            waiting = source.readall()
            whole = waiting[: waiting.rfind(b"\n") + 1]  # a half-written line would kill Claude Code
            engine_input.write(whole)
            engine_input.flush()
            fed += len(whole)
            del waiting, whole
            os.read(wake, 1 << 16)


def spool(path: str, heard: int, engine_output: int, writing: threading.Lock, ended: threading.Event) -> None:
    """Appends the engine's output to the file, and wakes the service.

    While text streams, it wakes it at most five times a second, or a service with many chats would do little else.
    """
    quiet_until = 0.0
    with open(path, "ab", buffering=0) as target:
        while chunk := os.read(engine_output, 1 << 20):
            only_words = chunk.endswith(b"\n") and all(PIECE in line for line in chunk.splitlines())
            with writing:
                while chunk:
                    try:
                        chunk = chunk[target.write(chunk) :]
                    except OSError:  # a full disk holds the engine up, and loses nothing
                        time.sleep(0.5)
            left = quiet_until - time.monotonic()
            if only_words and left > 0 and select.select([engine_output], [], [], left)[0]:
                continue
            quiet_until = time.monotonic() + GATHER_SECONDS if only_words else 0
            with suppress(BlockingIOError):
                os.write(heard, b"!")
    ended.set()


def main(folder: str, wake: int, heard: int, command: list[str]) -> None:
    os.set_blocking(heard, False)
    engine = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert engine.stdin and engine.stdout
    writing, ended = threading.Lock(), threading.Event()

    def await_exit() -> None:
        engine.wait()
        ended.set()

    spooler = threading.Thread(target=spool, args=(f"{folder}/out", heard, engine.stdout.fileno(), writing, ended))
    feeder = threading.Thread(target=feed, args=(f"{folder}/in", wake, engine.stdin))
    waiter = threading.Thread(target=await_exit)
    for thread in (spooler, feeder, waiter):
        thread.start()
    ended.wait()
    with writing:
        waiter.join(LINGER_SECONDS)
    spooler.join(LINGER_SECONDS)
    with writing, suppress(OSError):
        status = engine.returncode
        ending = f"It was killed by signal {-status}." if status and status < 0 else f"It exited with status {status}."
        os.write(2, f"\n{'It closed its output.' if status is None else ending}\n".encode())
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
