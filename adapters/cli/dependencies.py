"""The protocol through which commands reach the other adapters. `adapters/wiring.py` implements it."""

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
    """Opens the adapters that a command needs. Each is imported only when it is asked for."""

    def store(self) -> Store:
        """Opens the store for reading. It is closed when the command ends."""

    def notifier(self) -> ChangeNotifier:
        """Returns the change notifier of the store that was opened last."""

    def app(self, config: "Config") -> "App":
        """Opens the application, for making changes. It needs a running event loop."""

    def outside(self) -> dict[str, "Outside"]:
        """Returns the workers that only a service runs, by name."""

    def load_service(self, config: "Config") -> None:
        """Imports all that the service needs, and starts nothing."""

    def leading(self, config: "Config") -> dict[str, "Outside"]:
        """Returns the workers that only the leading machine runs, by name."""

    async def gateway(self, app: "App") -> None:
        """Runs Telegram's workers, without the rest of the service."""

    async def telegram(self, config: "Config", method: str, **parameters: object) -> Any:
        """Makes one call to the Bot API, and raises `Refused` if it fails."""

    def git(self) -> Git: ...
    def render_page(self, timeline: "Timeline") -> str:
        """Renders a session as one self-contained HTML page."""

    def store_in(self, folder: Path) -> Store: ...
    def backup_log(self, path: Path) -> Log: ...
    def migrate(self, source: Path, url: str, machine: str, progress: Callable[[int], None]) -> Head: ...
    def transcripts(self) -> "Finder": ...
    def set_hooks(self, config: "Config", on: bool) -> None: ...
    def serve_pages(self, port: int) -> None: ...
    def serve_operator(self) -> None: ...
    def daemon(self, plan: "Plan", manager: str | None) -> "Daemon": ...
    def opencode_settings(self) -> dict[str, str]: ...
