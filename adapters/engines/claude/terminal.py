"""Finds the terminals that have a Claude Code session open, from the status file that each one writes."""

import json
from collections.abc import Iterator
from contextlib import suppress

import psutil

from adapters.app.config.schema import Config
from adapters.app.ports.engines import Holder
from adapters.app.system import processes
from adapters.engines import terminals


def holders(native: str, config: Config) -> Iterator[Holder]:
    for file in terminals.home("claude", config).glob("sessions/*.json"):
        with suppress(ValueError, LookupError, TypeError, *processes.UNREADABLE):
            if (noted := json.loads(file.read_bytes()))["sessionId"] == native:
                process = psutil.Process(noted["pid"])
                same = process.create_time() < file.stat().st_mtime + 2  # a crash leaves the file, and ids recur
                if same and process.status() != psutil.STATUS_ZOMBIE and processes.MARK not in process.environ():
                    yield Holder(busy=noted.get("status") == "busy")
