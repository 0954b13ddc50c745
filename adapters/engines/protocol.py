"""Defines what each engine's adapter supplies: how to start the engine, and how to translate its lines."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import ClassVar, NamedTuple

from adapters.app.config.schema import ENGINES, Config
from adapters.app.ports.engines import EngineOutput, EngineRequest, Holder, LaunchSpec
from adapters.app.system.json_type import Json

SERVERS = "servers.json"  # the launch's MCP servers, in its folder


class SessionFiles(NamedTuple):
    """Where an engine keeps its session files."""

    variable: str  # the environment variable that names the engine's home
    home: str  # the home if that variable is unset
    folder: str  # the folder to watch, inside the home
    files: str  # a pattern, with {} for a session's id


def protocol_of(engine: str) -> "type[EngineProtocol]":
    protocol: type[EngineProtocol] = import_module(f"adapters.engines.{ENGINES[ENGINES.index(engine)]}").PROTOCOL
    return protocol


class EngineProtocol(ABC):
    """Translates between Tapeline and one launch of an engine. Translating does no I/O.

    After a restart, a new instance parses the whole spool again, and encodes only the requests that were never sent. So
    what `parse` yields must depend only on the spec and the lines.
    """

    OLDEST: ClassVar[tuple[int, ...]]  # the oldest release that the approval tests run on
    PACKAGE: ClassVar[str]  # its name for npm
    NODE: ClassVar[tuple[int, ...]] = ()  # the oldest Node that it runs on, if it is a script
    LOG_IN: ClassVar[str]
    RESUME: ClassVar[str]  # the resume command, without the session's id
    SESSION_FILES: ClassVar[SessionFiles]
    LOGIN_STATUS: ClassVar[tuple[str, ...]] = ()  # arguments that fail if nobody is logged in
    READS_ONCE: ClassVar[bool] = False  # it reads its session file only when it starts

    def __init__(self, spec: LaunchSpec, config: Config) -> None:
        self.spec, self.config = spec, config
        self.wanted_at = 0.0  # when its launch was asked for
        self.settings = config.of(spec.engine)
        self.own: dict[str, Json] = {}  # lines to send unprompted, such as a handshake; each key is sent once

    @classmethod
    def needs_program(cls, config: Config) -> bool:
        return True

    @classmethod
    def needs_login(cls, environment: Mapping[str, str]) -> bool:
        return True

    @classmethod
    def resume_line(cls, native: str, config: Config) -> str:
        return f"{cls.RESUME} {native}"

    @classmethod
    def other_folders(cls, config: Config, folder: str) -> list[Path]:
        """Lists other folders that settings put session files in, for `folder` or, without one, everywhere."""
        return []

    @classmethod
    def must_unlist(cls, folder: str, config: Config) -> bool:
        """Whether a new session must be hidden from the session lists of terminals that are already open."""
        return False

    @classmethod
    @abstractmethod
    def holders(cls, native: str, folder: str, config: Config, answered: float) -> Iterator[Holder]:
        """Yields the terminals that have, or may have, the session open.

        `answered` is when Tapeline's own engine last finished a turn of it.
        """

    @abstractmethod
    def command(self, program: list[str], files: Path) -> list[str]:
        """Returns the command line. `files` is the launch's private folder, inside the one that all launches share."""

    def files(self) -> Json:
        """Returns the JSON files to write into the launch's folder before the start, by name."""
        return {}

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        return dict(inherited)

    @abstractmethod
    def encode(self, outgoing: EngineRequest) -> Json | None:
        """Returns the line for a request, or None if the engine is not ready. It is then retried after more output."""

    @abstractmethod
    def parse(self, line: Json) -> Iterator[EngineOutput]: ...
