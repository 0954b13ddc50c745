"""What an engine must supply: how it is started, and a translation of its lines. A wire does no I/O."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import ClassVar, NamedTuple

from adapters.app.config.schema import ENGINES, Config
from adapters.app.ports.engines import EngineOutput, EngineRequest, Holder, LaunchSpec
from adapters.app.system.json_type import Json

SERVERS = "servers.json"  # the spec's, in the launch's folder


class Records(NamedTuple):
    """Where an engine keeps its own record of each session."""

    variable: str  # that names its home
    home: str  # without that
    folder: str  # in the home, to watch
    files: str  # a pattern, with {} for a session's id


def protocol_of(engine: str) -> "type[EngineProtocol]":
    protocol: type[EngineProtocol] = import_module(f"adapters.engines.{ENGINES[ENGINES.index(engine)]}").PROTOCOL
    return protocol


class EngineProtocol(ABC):
    """After a restart, a new wire hears the whole spool again, and is told only the orders that were never sent.

    So what `hear` reports must follow from the spec and the lines alone.
    """

    OLDEST: ClassVar[tuple[int, ...]]  # the oldest release on which the gate's tests are run
    PACKAGE: ClassVar[str]  # its name for npm
    NODE: ClassVar[tuple[int, ...]] = ()  # the oldest Node that it runs on, if it is a script
    LOG_IN: ClassVar[str]
    RESUME: ClassVar[str]  # what goes before a session's id to open it in a terminal
    RECORDS: ClassVar[Records]
    LOGIN_STATUS: ClassVar[tuple[str, ...]] = ()  # arguments that fail without a login; else its models tell
    READS_ONCE: ClassVar[bool] = False  # it does not see what others add to the session while it runs

    def __init__(self, spec: LaunchSpec, config: Config) -> None:
        self.spec, self.config = spec, config
        self.wanted_at = 0.0  # when its launch was asked for
        self.settings = config.of(spec.engine)
        self.own: dict[str, Json] = {}  # lines of the wire's own, such as a handshake; each key is sent once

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
        """Those that the person's settings move records to. With no `folder`, only those that hold everywhere."""
        return []

    @classmethod
    def must_unlist(cls, folder: str, config: Config) -> bool:
        """Whether a new session's record has to be kept from the lists of terminals that are open."""
        return False

    @classmethod
    @abstractmethod
    def holders(cls, native: str, folder: str, config: Config, answered: float) -> Iterator[Holder]:
        """The terminals that have that session open, or may. Tapeline's own engine last `answered` then."""

    @abstractmethod
    def command(self, program: list[str], files: Path) -> list[str]:
        """`files` is the launch's own private folder, inside the one that all launches share."""

    def files(self) -> Json:
        """By name, what is written to that folder as JSON before the start."""
        return {}

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        return dict(inherited)

    @abstractmethod
    def encode(self, outgoing: EngineRequest) -> Json | None:
        """None if the engine is not ready for it. It is offered again after more was heard."""

    @abstractmethod
    def parse(self, line: Json) -> Iterator[EngineOutput]: ...
