"""The interface to the engines, in terms that fit all of them."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from pydantic import Field

from domain.approval import Verdict
from domain.engine import EngineEvent, ModelSettings
from domain.message import File
from domain.session import Session
from domain.session.state import SessionFile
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
    """The settings that a launch starts with. Changing any of them takes a new launch."""

    engine: str
    folder: str
    tuning: ModelSettings = ModelSettings()
    system: str = ""  # added to the engine's system prompt
    gated: bool = True  # false lets the person's own OpenCode server run without Tapeline's permission settings
    tools: Literal["all", "web", "none"] = "all"  # what is offered, where the engine lets that be chosen
    servers: tuple[McpServer, ...] = ()
    native: str | None = None  # the engine's session to resume
    unlisted: bool = False  # hide a new session from the session lists of open terminals
    survey: bool = False  # the launch is only asked for its catalog, and must leave no session file

    def serves(self, wanted: "LaunchSpec") -> bool:
        """Whether a running launch can be reused for `wanted`. The session id is ignored, as the launch has it."""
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
    """Lets the engine release its session, so that a terminal can resume it. Sent when no prompt follows an answer."""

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
    id: str  # what `ModelSettings.model` takes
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
        """Returns a future that completes when `read` may have more."""

    def asked(self, turn: str) -> bool: ...

    def outdated(self, native: str | None) -> bool:
        """Whether someone else has added to that session since this engine read it."""

    def send(self, outgoing: EngineRequest) -> None:
        """Sends the request, unless it was sent before or the engine is not ready. Callers repeat all pending ones."""

    def read(self) -> list[EngineOutput]:
        """Returns the output since the last call, or at first since the launch began. `EngineEnded` comes last."""

    def release(self) -> None:
        """Unlocks the launch and leaves it running, for another process to attach to."""

    async def end(self) -> None:
        """Ends every process that it started, and removes its files."""


@dataclass(frozen=True)
class Holder:
    """A terminal that has a session open. OpenCode and Pi do not say which they show, so `sure` may be false."""

    sure: bool = True
    busy: bool = False


class Engines(Protocol):
    def installed(self) -> list[str]: ...
    def how_to_install(self, engine: str | None = None) -> str: ...
    def how_to_log_in(self, engine: str) -> str: ...
    def resume_line(self, engine: str, native: str) -> str: ...

    def transcripts(self, engine: str, native: str, folder: str) -> list["Transcript"]:
        """Finds the session files of one session."""

    def went_on(self, file: SessionFile) -> bool:
        """Whether the session file has rows that are newer than what the log has."""

    def in_terminal(self, session: Session) -> Holder | None:
        """Returns the terminal that has, or may have, the session open."""

    def must_unlist(self, engine: str, folder: str) -> bool: ...

    async def version(self, engine: str) -> str:
        """Returns the engine's version. Raises `Refused` if it is missing or too old, as `launch` does."""

    async def logged_in(self, engine: str) -> bool | None:
        """Whether the engine has a login or key. None if only its catalog can tell."""

    async def launch(self, spec: LaunchSpec) -> Launch: ...

    def attach(self, launch: str) -> Launch | None:
        """Takes over a launch.

        Returns None if another process holds it, and raises `FileNotFoundError` if it is gone.
        """

    def is_gone(self, launch: str) -> bool:
        """Whether its process has ended, whoever holds it."""

    async def sweep(self, in_use: Callable[[str], bool]) -> None:
        """Ends the launches that no process holds and no session has."""
