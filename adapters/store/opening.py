"""Opens the log that the config selects: the local file, or a shared database."""

import os
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.store.sqlite import SQLiteLog
from domain.values import Refused

if TYPE_CHECKING:
    from adapters.app.config.schema import StoreConfig
    from adapters.store.postgres.database import Database
    from adapters.store.postgres.log import PostgresLog


def shared_by(home: Path) -> "StoreConfig | None":
    """Returns the [store] settings if the log is shared, or else None.

    The config is parsed only if it may mention a store, so that read-only commands start quickly.
    """
    said = " ".join(name for name in os.environ if name.startswith("TAPELINE_")).encode()
    with suppress(FileNotFoundError):
        said += (home / "config.toml").read_bytes()
    mirrored = (mirror := home / "mirror.db").exists()
    if b"store" not in said.lower() and not mirrored:
        return None
    from adapters.app import config_file

    settings = config_file.load(home).store
    if mirrored and not settings.url:  # the stale log.db would repeat work that is long done
        raise Refused(
            f"Tapeline's home uses a shared log, but has no `url` under [store]. Set it, or move {mirror}* away."
        )
    return settings if settings.url else None


def database(url: str) -> "Database":
    try:
        from adapters.store.postgres.database import Database
    except ImportError as error:
        from adapters.app.system.installation import how_to_add

        raise Refused(f"PostgreSQL needs the `postgres` extra ({error}). Run `{how_to_add('postgres')}`.") from None
    return Database(url)


def shared_log(home: Path, settings: "StoreConfig") -> "tuple[PostgresLog, str]":
    """Opens the shared log and updates its local mirror. Returns it with the name of the machine that began it."""
    with ExitStack() as on_failure:
        on_failure.callback((shared := database(settings.url)).close)
        founder = shared.open()
        from adapters.store.postgres.log import PostgresLog

        if not shared.head().position and (home / "log.db").exists():
            with closing(SQLiteLog(home / "log.db")) as own:
                if own.head().position:
                    raise Refused(
                        f"The database is empty, and {own.path} is not. Run `tapeline migrate` to move that log "
                        "there, or move the file away to start afresh."
                    )
        on_failure.callback((log := PostgresLog(shared, home / "mirror.db")).close)
        log.pull()
        on_failure.pop_all()
    return log, founder
