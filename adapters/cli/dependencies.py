"""What the commands need of the adapters. Wiring supplies it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from adapters.app.ports.git import Git
from adapters.app.ports.store import ChangeNotifier, Head, Log, Store

if TYPE_CHECKING:
    from adapters.app.config.schema import Config
    from adapters.app.core.app import App
    from adapters.app.ports.daemon import Daemon, Plan
    from adapters.app.ports.transcripts import Finder
    from adapters.app.queries.timeline import Timeline
    from adapters.app.service import Outside


class Dependencies(Protocol):
    def store(self) -> Store:
        """For looking. It is closed when the command ends."""

    def notifier(self) -> ChangeNotifier:
        """That of the store which was opened last."""

    def app(self, config: "Config") -> "App":
        """For changing. It needs a running event loop."""

    def outside(self) -> dict[str, "Outside"]:
        """The workers that only a service runs."""

    def load_service(self, config: "Config") -> None:
        """Imports all that the service needs, and starts nothing."""

    def leading(self, config: "Config") -> dict[str, "Outside"]:
        """Those that only one machine runs at a time."""

    async def gateway(self, app: "App") -> None:
        """Telegram's workers alone."""

    async def telegram(self, config: "Config", method: str, **parameters: object) -> Any:
        """One call to the Bot API, whose failure is `Refused`."""

    def git(self) -> Git: ...
    def render_page(self, timeline: "Timeline") -> str:
        """A session as one self-contained HTML page."""

    def store_in(self, folder: Path) -> Store: ...
    def backup_log(self, path: Path) -> Log: ...
    def migrate(self, source: Path, url: str, machine: str, progress: Callable[[int], None]) -> Head: ...
    def transcripts(self) -> "Finder": ...
    def set_hooks(self, config: "Config", on: bool) -> None: ...
    def serve_pages(self, port: int) -> None: ...
    def serve_operator(self) -> None: ...
    def daemon(self, plan: "Plan", manager: str | None) -> "Daemon": ...
    def opencode_settings(self) -> dict[str, str]: ...
