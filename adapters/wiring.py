"""Connects the adapters to the ports. Each adapter is imported only when needed, so commands start quickly."""

import gc
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adapters.app.core import zone
from adapters.app.ports.git import Git
from adapters.app.ports.pages import Pages
from adapters.app.ports.speech import Speech
from adapters.app.ports.store import ChangeNotifier, Head, Log, Store
from adapters.app.system.home import home
from adapters.store.requirements import check_sqlite

if TYPE_CHECKING:
    from adapters.app.config.schema import Config
    from adapters.app.core.app import App
    from adapters.app.ports.cluster import Cluster
    from adapters.app.ports.daemon import Daemon, Plan
    from adapters.app.ports.transcripts import Finder
    from adapters.app.queries.timeline import Timeline
    from adapters.app.service import Outside

SERVICE_MODULES = (
    "app.service",
    "app.reactions.registry",
    "engines.launcher",
    "git",
    "store.views",
    "telegram.gateway",
)


def _page(timeline: "Timeline") -> str:
    from adapters.web.pages import export

    return export(timeline)


def _git() -> Git:
    from adapters.git import GitCheckpoints

    return GitCheckpoints(home())


def _store(log: Log, folder: Path, machine: str = "") -> Store:
    from adapters.store.views import SQLiteViews

    zone.adopt(log)
    return Store(log, SQLiteViews(folder / "views.db", log), machine)


def open_store(folder: Path, *, track_head: bool = False) -> Store:
    from adapters.store.sqlite import SQLiteLog

    return _store(SQLiteLog(folder / "log.db", track_head=track_head), folder)


def _wipe_mirror() -> None:
    """Erases forgotten text from the local mirror. It opens its own connections, so it can run in a thread."""
    from adapters.app.usecases.local_erasure import wipe
    from adapters.store.sqlite import SQLiteLog

    with closing(_store(SQLiteLog(home() / "mirror.db"), home())) as store:
        wipe(store, home(), _git)


def _open() -> "tuple[Store, Callable[[], ChangeNotifier], Cluster | None]":
    from adapters.store import opening

    check_sqlite()

    def own_notifier() -> ChangeNotifier:
        from adapters.store.notifier import FifoNotifier

        return FifoNotifier(home() / "bells")

    if not (settings := opening.shared_by(home())):
        return open_store(home(), track_head=True), own_notifier, None
    log, founder = opening.shared_log(home(), settings)
    from adapters.app import config_file
    from adapters.store.machine_names import check_name
    from adapters.store.postgres.cluster import PostgresCluster
    from adapters.store.postgres.notifier import PostgresNotifier

    name, notifier = config_file.machine(home(), settings), PostgresNotifier(log)
    check_name(log, home(), name, founder)
    _wipe_mirror()
    store = _store(log, home(), "" if name == founder else name)
    return store, lambda: notifier, PostgresCluster(log, notifier, name, founder)


class Wiring(ExitStack):
    def store(self) -> Store:
        store, self._notifier, _ = _open()
        return self.enter_context(closing(store))

    def render_page(self, timeline: "Timeline") -> str:
        return _page(timeline)

    def store_in(self, folder: Path) -> Store:
        return open_store(folder)

    def backup_log(self, path: Path) -> Log:
        from adapters.store.sqlite import SQLiteLog

        return self.enter_context(closing(SQLiteLog(path, create=False)))

    def notifier(self) -> ChangeNotifier:
        return self._notifier()

    def migrate(self, source: Path, url: str, machine: str, progress: Callable[[int], None]) -> Head:
        from adapters.store.migration import move
        from adapters.store.sqlite import SQLiteLog

        return move(self.enter_context(closing(SQLiteLog(source, create=False))), url, machine, progress)

    def transcripts(self) -> "Finder":
        from adapters.engines.transcripts import find

        return find

    def set_hooks(self, config: "Config", on: bool) -> None:
        from adapters.engines.desk.settings import set_hooks

        set_hooks(home(), config, on)

    def serve_operator(self) -> None:
        from adapters.operator import Operator
        from adapters.store.views import refuse_if_updated

        def open_app(config: "Config") -> "App":
            refuse_if_updated()
            return self.app(config)

        refuse_if_updated()  # the first call remembers the code's fingerprint
        Operator(open_app, self.telegram).run()

    def serve_pages(self, port: int) -> None:
        from adapters.web.server import serve

        serve(self.store(), self.notifier(), port)

    def app(self, config: "Config") -> "App":
        from adapters.app.core.app import App
        from adapters.app.core.journal import Journal
        from adapters.app.reactions.registry import REACTIONS
        from adapters.engines.launcher import Launcher

        def speech() -> Speech:
            from adapters.speech import Transcribers

            return Transcribers(config)

        def pages() -> Pages:
            from adapters.pages import Fetcher

            return Fetcher()

        store, notifier, cluster = _open()
        journal = Journal(store, notifier(), config.secrets())
        return App(home(), config, journal, Launcher(home(), config), speech, _git, pages, _page, REACTIONS, cluster)

    def git(self) -> Git:
        return _git()

    def outside(self) -> dict[str, "Outside"]:
        from adapters.app.workers import erasure as erasure_workers
        from adapters.app.workers import tool_socket
        from adapters.engines.desk.worker import follow

        return {
            "erasure": lambda app: erasure_workers.run(app, _wipe_mirror),
            "terminals": follow,
            "agent tools": tool_socket.serve,
        }

    def leading(self, config: "Config") -> dict[str, "Outside"]:
        from adapters.schedule import keep_time

        if not config.telegram.connected:
            return {"schedule": keep_time}
        from adapters.telegram import gateway

        return {"schedule": keep_time, "Telegram": gateway.run}

    def load_service(self, config: "Config") -> None:
        for module in SERVICE_MODULES:
            import_module(f"adapters.{module}")
        check_sqlite()
        self.outside(), self.leading(config)

    async def gateway(self, app: "App") -> None:
        from adapters.telegram import gateway

        await gateway.run(app)

    async def telegram(self, config: "Config", method: str, **parameters: object) -> Any:
        from adapters.telegram.client import call_once

        return await call_once(config, method, **parameters)

    def daemon(self, plan: "Plan", manager: str | None) -> "Daemon":
        from adapters import daemon

        return daemon.manager(plan, manager)

    def opencode_settings(self) -> dict[str, str]:
        from adapters.engines.opencode import permissions

        return permissions.variables({})


def main() -> None:
    gc.disable()  # collecting garbage during imports only wastes time
    from adapters import cli

    cli.load(sys.argv[1:2])
    gc.freeze()
    gc.enable()
    with Wiring() as wiring:
        cli.main(wiring)
