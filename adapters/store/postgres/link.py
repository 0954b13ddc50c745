"""Holds one connection to the database, and reconnects after it breaks."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from adapters.app.ports.store import Unconfirmed, Unwritable
from domain.values import Refused

LOCAL = ("localhost", "127.0.0.1", "::1")
OLDEST = 14  # the first version with idle_session_timeout, which frees a sleeping machine's locks
# Both ends notice a silent network within ten seconds.
DEFAULTS = {
    "application_name": "tapeline",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 2,
    "tcp_user_timeout": 10_000,
}
# Every query is a lookup by key, however small the tables were when it was planned.
SETTINGS = """
SET synchronous_commit = on; SET default_transaction_isolation = 'read committed'; SET tcp_keepalives_idle = 60;
SET idle_in_transaction_session_timeout = '60s';
SET enable_seqscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan
"""


def parameters(url: str) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(url)
    except psycopg.Error:  # its text may quote the password
        raise Refused("The database's address cannot be read. Check the options after its question mark.") from None
    if "password" not in given and os.environ.get("PGPASSWORD"):
        raise Refused("Agents would inherit PGPASSWORD. Unset it, and put the password in `url` or in ~/.pgpass.")
    hosts = str(given.get("host") or given.get("hostaddr") or os.environ.get("PGHOST", "")).split(",")
    safe: dict[str, Any] = {}
    if "sslmode" not in given and not all(host in LOCAL for host in hosts):
        # A Unix socket ignores this. Channel binding makes the password prove the server, which needs no certificate.
        safe["sslmode"] = mode if (mode := os.environ.get("PGSSLMODE", "")).startswith("verify") else "require"
        if all(host[:1] not in ("", "/") for host in hosts):
            safe["channel_binding"] = "require"
    return DEFAULTS | safe | given | {"client_encoding": "UTF8"}


def explained(error: psycopg.Error) -> str:
    return " ".join(str(error).partition("\n")[0].split())


class Link:
    def __init__(self, url: str, setup: str = "") -> None:
        self.url, self.pid = url, 0
        self._setup, self._lock = f"{SETTINGS}; {setup}", threading.RLock()
        self._db: psycopg.Connection[Any] | None = None

    @property
    def connected(self) -> bool:
        return self._db is not None

    @contextmanager
    def use(self) -> Iterator[psycopg.Connection[Any]]:
        with self._lock:
            try:
                yield self._db or self._connect()
            except psycopg.Error as error:
                if self._db and not self._db.closed and not isinstance(error, psycopg.OperationalError):
                    raise Unwritable(f"The database refused: {explained(error)}. Check its user's rights.") from None
                self.close()
                raise Unconfirmed(
                    f"The database cannot be used: {explained(error)}. Check that it runs, and `url` under [store]."
                ) from None

    def _connect(self) -> psycopg.Connection[Any]:
        self._db = db = psycopg.connect(autocommit=True, prepare_threshold=1, **parameters(self.url))
        if (found := db.info.server_version // 10_000) < OLDEST:
            raise Refused(f"The database runs PostgreSQL {found}. Tapeline needs {OLDEST} or later.")
        db.execute(self._setup, prepare=False)
        self.pid = db.info.backend_pid
        return db

    def abort(self) -> None:
        """Shuts the socket down, to unblock the thread that uses it. A tunnel or a frozen server may never time out."""
        with suppress(psycopg.Error, OSError):
            if db := self._db:
                with socket.socket(fileno=os.dup(db.fileno())) as line:
                    line.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with self._lock:
            if self._db:
                self._db.close()
            self._db = None
