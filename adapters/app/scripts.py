"""Heavy work in a process of its own, which can be ended and gives its memory back."""

import asyncio
import sys
from pathlib import Path


async def run_script(script: Path, *arguments: str, feed: bytes) -> tuple[int, str, str]:
    """Gives its exit status, its output and its errors."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", script, *arguments, stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        printed, errors = await process.communicate(feed)
    finally:
        if process.returncode is None:
            process.kill()
    return await process.wait(), printed.decode(errors="replace"), errors.decode(errors="replace")
