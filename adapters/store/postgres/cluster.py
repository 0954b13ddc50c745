"""Tracks which machines are up and elects a leader, with advisory locks.

A lock ends with its connection, which the database closes when it falls silent.
"""

import asyncio
from collections.abc import Callable, Collection

from adapters.app.ports.cluster import LEASE_SECONDS, LeaseStatus
from adapters.app.ports.store import Unwritable
from adapters.store.postgres.keys import LEADING, LOCKS, PREVIEWS, presence
from adapters.store.postgres.link import Link
from adapters.store.postgres.log import PostgresLog
from adapters.store.postgres.notifier import PostgresNotifier

PIECE = 1_990  # characters; a notification holds less than 8,000 bytes
TAKE = f"SELECT pg_try_advisory_lock({LOCKS}, %s::integer)"
HELD = f"""
SELECT (SELECT coalesce(max(position), 0) FROM tapeline.chain), objid::bigint, pid = pg_backend_pid()
FROM (SELECT) always LEFT JOIN pg_locks ON locktype = 'advisory' AND classid = {LOCKS} AND objsubid = 2 AND granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


class PostgresCluster:
    def __init__(self, log: PostgresLog, notifier: PostgresNotifier, name: str, founder: str) -> None:
        self.name, self.founder = name, founder
        self._log, self._notifier = log, notifier
        self._locks = Link(log.database.link.url, f"SET idle_session_timeout = '{LEASE_SECONDS}s'")
        self._aside = Link(log.database.link.url, "SET synchronous_commit = off")

    async def renew_locks(self, others: Collection[str], *, lead: bool) -> LeaseStatus:
        if failure := self._notifier.failure:  # a machine that cannot follow the log must not count as up
            self._locks.close()
            raise Unwritable(failure)
        try:
            async with asyncio.timeout(LEASE_SECONDS):
                lease = await asyncio.to_thread(self._renew_locks, others, lead)
        except TimeoutError:
            self._abort()
            raise Unwritable(f"The database has not answered for {LEASE_SECONDS} s.") from None
        if lease.position > self._log.head().position:  # in case the LISTEN connection has silently died
            self._notifier.catch_up()
        return lease

    def _renew_locks(self, others: Collection[str], lead: bool) -> LeaseStatus:
        with self._locks.use() as db:
            rows = db.execute(HELD).fetchall()
            ours = {key: mine for _, key, mine in rows}

            def hold(key: int) -> bool:
                return bool(ours[key] if key in ours else db.execute(TAKE, (key,)).fetchall()[0][0])

            present = hold(presence(self.name))
            if not lead and ours.get(LEADING):
                db.execute(f"SELECT pg_advisory_unlock({LOCKS}, {LEADING})")
            absent = [name for name in others if name != self.name and presence(name) not in ours]
            return LeaseStatus(present, present and lead and hold(LEADING), absent, rows[0][0])

    async def broadcast(self, line: str) -> None:
        def send() -> None:
            # Each piece starts with its offset, since PostgreSQL merges equal notifications in a transaction.
            text = f"{line}\n"
            pieces = [f"{start} {text[start : start + PIECE]}" for start in range(0, len(text), PIECE)]
            with self._aside.use() as db:
                db.execute(f"SELECT pg_notify('{PREVIEWS}', piece) FROM unnest(%s::text[]) piece", (pieces,))

        await asyncio.to_thread(send)

    def subscribe(self, heard: Callable[[str], None]) -> None:
        self._notifier.previewed = heard

    def scrub(self) -> None:
        self._log.database.scrub()

    def _abort(self) -> None:
        for link in (self._locks, self._aside, self._log.database.link):
            link.abort()

    def close(self) -> None:
        self._abort()
        self._locks.close()
        self._aside.close()
