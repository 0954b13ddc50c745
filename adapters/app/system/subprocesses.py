"""Runs heavy work in a separate process, which can be ended and then frees its memory."""

import asyncio
import sys
from pathlib import Path


async def run_script(script: Path, *arguments: str, feed: bytes) -> tuple[int, str, str]:
    """Runs a Python script, as `run_program` does."""
    return await run_program(sys.executable, "-E", "-P", str(script), *arguments, feed=feed)


async def run_program(*command: str, feed: bytes, folder: str | None = None) -> tuple[int, str, str]:
    """Runs a program, and returns its exit status, output and errors. Cancelling the call ends the program."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*command, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe)
    try:
        printed, errors = await process.communicate(feed)
    finally:
        if process.returncode is None:
            process.kill()
    return await process.wait(), printed.decode(errors="replace"), errors.decode(errors="replace")
