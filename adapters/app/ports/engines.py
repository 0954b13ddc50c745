"""What the application needs of the engines, in words that fit all of them."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from pydantic import Field

from domain.approval import Verdict
from domain.engine import EngineEvent, ModelSettings
from domain.message import File
from domain.session import Session
from domain.session.state import Record
from domain.values import Value

if TYPE_CHECKING:
    from adapters.app.ports.transcripts import Transcript

HELD = "This session is open in a terminal, and using it in both would lose turns. Close it there, or go on in a fork."


class McpServer(Value):
    """An MCP server: a command, or else an address. Any part but the name may be a credential."""

    name: str
    command: tuple[str, ...] = Field(default=(), repr=False)
    env: tuple[tuple[str, str], ...] = Field(default=(), repr=False)
    url: str = Field(default="", repr=False)
    headers: tuple[tuple[str, str], ...] = Field(default=(), repr=False)


class LaunchSpec(Value):
    """All that a launch is fixed to. For anything else, the engine is launched again."""

    engine: str
    folder: str
    tuning: ModelSettings = ModelSettings()
    system: str = ""  # added to the engine's system prompt
    gated: bool = True  # false lets a server that Tapeline does not start go without Tapeline's permission settings
    tools: Literal["all", "web", "none"] = "all"  # what is offered, where the engine lets that be chosen
    servers: tuple[McpServer, ...] = ()
    native: str | None = None  # the engine's session to resume
    unlisted: bool = False  # a new record is kept from the lists of terminals
    survey: bool = False  # it is only asked for its catalog, and must leave no record

    def serves(self, wanted: "LaunchSpec") -> bool:
        """A running launch knows its session by itself."""
        return self.replace(native=wanted.native, unlisted=wanted.unlisted) == wanted


@dataclass(frozen=True)
class SendPrompt:
    turn: str  # a UUID
    text: str
    images: tuple[File, ...] = ()
    steer: bool = False
    command: bool = False  # the text is `/NAME ARGUMENTS`, with a name from the catalog


@dataclass(frozen=True)
class Interrupt:
    turn: str


@dataclass(frozen=True)
class GetCatalog:
    """Asks for the `Catalog`. Only a launch that serves no session gets it."""


@dataclass(frozen=True)
class ReleaseSession:
    """No prompt has followed the last answer, so the engine may let go of what a terminal would need."""

    since: float


EngineRequest = SendPrompt | Verdict | Interrupt | ReleaseSession | GetCatalog


@dataclass(frozen=True)
class TextDelta:
    """A piece of the answer as it is written. It feeds the preview, never the log."""

    text: str

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise TypeError("these words are no text")


@dataclass(frozen=True)
class Model:
    id: str  # what `Tuning.model` takes
    name: str = ""
    provider: str = ""
    efforts: tuple[str, ...] = ()
    reasoning: bool = False
    vision: bool = False
    free: bool = False
    default: bool = False
    window: int = 0  # tokens, if the engine says


@dataclass(frozen=True)
class Catalog:
    models: tuple[Model, ...] = ()
    agents: tuple[tuple[str, str], ...] = ()  # name and description
    tools: tuple[str, ...] = ()
    commands: tuple[tuple[str, str], ...] = ()
    servers: tuple[tuple[str, str], ...] = ()  # each MCP server's name, and its state with any error


EngineOutput = EngineEvent | TextDelta | Catalog


class Launch(Protocol):
    """One run of an engine's program. It outlives this process, which holds it by a lock."""

    id: str
    spec: LaunchSpec

    @property
    def alive(self) -> bool: ...

    @property
    def changed(self) -> asyncio.Future[None]:
        """Done when `read` may have more."""

    def asked(self, turn: str) -> bool: ...

    def outdated(self, native: str | None) -> bool:
        """Whether someone else has added to that session since this engine read it."""

    def send(self, order: EngineRequest) -> None:
        """Sends it unless it ever was sent, or the engine is not ready for it. So callers repeat all that is owed."""

    def read(self) -> list[EngineOutput]:
        """What came since the last call, from the launch's very start. `EngineEnded` comes last."""

    def release(self) -> None:
        """Leaves it running for another process."""

    async def end(self) -> None:
        """Ends every process that it started, and removes its files."""


@dataclass(frozen=True)
class Holder:
    """A terminal. OpenCode and Pi do not tell which session they show, so one of theirs is not always `sure`."""

    sure: bool = True
    busy: bool = False


class Engines(Protocol):
    def installed(self) -> list[str]: ...
    def how_to_install(self, engine: str | None = None) -> str: ...
    def how_to_log_in(self, engine: str) -> str: ...
    def resume_line(self, engine: str, native: str) -> str: ...

    def transcripts(self, engine: str, native: str, folder: str) -> list["Transcript"]:
        """The engine's own record of one session."""

    def went_on(self, record: Record) -> bool:
        """Whether it has grown past what the log has."""

    def in_terminal(self, session: Session) -> Holder | None:
        """Another program that holds the session, or may."""

    def must_unlist(self, engine: str, folder: str) -> bool: ...

    async def version(self, engine: str) -> str:
        """Raises `Refused` for one that is missing or too old, as `launch` does."""

    async def logged_in(self, engine: str) -> bool | None:
        """None if only its catalog can tell."""

    async def launch(self, spec: LaunchSpec) -> Launch: ...

    def attach(self, launch: str) -> Launch | None:
        """None while another process holds it. Raises `FileNotFoundError` when nothing is left of it."""

    def is_gone(self, launch: str) -> bool:
        """Whether its process has ended, whoever holds it."""

    async def sweep(self, in_use: Callable[[str], bool]) -> None:
        """Ends the launches that no process holds and no session has."""
