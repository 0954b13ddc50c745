"""The interface to a service manager. It only describes files and commands; the caller writes and runs them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

Verb = Literal["install", "uninstall", "start", "stop", "status"]


@dataclass(frozen=True)
class Plan:
    name: str  # differs between homes
    command: Sequence[str]
    environment: Mapping[str, str]
    home: Path


class Daemon(Protocol):
    advice: str

    @property
    def path(self) -> Path: ...
    def definition(self) -> str: ...
    def commands(self, verb: Verb) -> list[list[str]]: ...
    def next_step(self, command: list[str], status: int, printed: str) -> str | None:
        """Returns advice for a command that failed, or None if the failure does no harm."""

    def warnings(self, folders: list[str]) -> list[str]:
        """Lists what would keep the service from working in these folders."""

    def logs(self, lines: int, follow: bool) -> list[str]: ...
