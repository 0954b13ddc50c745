"""Reads and appends the log's rows in PostgreSQL."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any

import psycopg

from adapters.app.ports.store import Conflict, Head, Unwritable, Verification
from adapters.store import chain
from adapters.store.chain import Linked
from adapters.store.codec import Row
from adapters.store.layout import ERASURES, check_format
from adapters.store.postgres.keys import LOCKS, STALE_EPOCH, WRITING
from adapters.store.postgres.link import Link
from domain.values import Refused

PAGE, PAGE_BYTES = 2_000, 32 << 20
SCRUB_ATTEMPTS = 75
HEAD = "SELECT position, hash FROM tapeline.chain ORDER BY position DESC LIMIT 1"
APPEND = """
SELECT position, hash
FROM tapeline.append(%b::text[], %b::bigint[], %b::text[], %b::bytea[], %b::bytea[], %b::bigint[], %b::bigint)
"""
ROWS = f"""
SELECT position, originator_id, originator_version, topic, state, content, hash,
    (SELECT max(position) FROM tapeline.chain)
FROM (
    SELECT *, sum(size) OVER (ORDER BY position) - size AS bytes_before
    FROM (SELECT * FROM tapeline.chain WHERE position > %s::bigint ORDER BY position LIMIT {PAGE}) page
    JOIN LATERAL (SELECT * FROM tapeline.stored_events WHERE notification_id = event LIMIT 1) e ON true
    LEFT JOIN LATERAL (SELECT content FROM tapeline.bodies WHERE position = page.position LIMIT 1) b ON true,
    coalesce(octet_length(content), 0) size
) sized
WHERE bytes_before < {PAGE_BYTES} ORDER BY position
"""


class Deposed(Unwritable):
    pass


class Database:
    def __init__(self, url: str) -> None:
        self.link = Link(url)

    def open(self) -> str:
        """Creates the tables if needed. Returns the name of the machine whose log was moved here, if any."""
        with self.link.use() as db:
            if db.execute("SELECT to_regclass('tapeline.about')").fetchall() == [(None,)]:
                from adapters.store.postgres.recorder import create

                create(db)
            [(found, founder)] = db.execute("SELECT format, founder FROM tapeline.about").fetchall()
        check_format("The database's log", found)
        return str(founder)

    def head(self) -> Head:
        with self.link.use() as db:
            return Head(*(db.execute(HEAD).fetchone() or chain.GENESIS))

    def holds(self, head: Head) -> bool:
        with self.link.use() as db:
            query = "SELECT FROM tapeline.chain WHERE position = %s::bigint AND hash = %s"
            return head == chain.GENESIS or bool(db.execute(query, head).rowcount)

    def pages(self, after: int) -> Iterator[list[Linked]]:
        end = after + 1
        while after < end:
            with self.link.use() as db:
                if not (rows := db.execute(ROWS, (after,), binary=True).fetchall()):
                    return
            yield [Linked(row[0], Row(*row[1:6]), row[6]) for row in rows]
            after, end = rows[-1][0], rows[-1][7]

    def append(self, rows: Sequence[Row], erased: Sequence[int] = (), epoch: int | None = None) -> list[Linked]:
        columns: list[Any] = [list(column) for column in zip(*rows, strict=True)]
        with self.link.use() as db:
            try:
                links = db.execute(APPEND, (*columns, list(erased), epoch), binary=True).fetchall()
            except psycopg.errors.UniqueViolation:
                raise Conflict from None
            except psycopg.errors.ReadOnlySqlTransaction as error:  # a standby, which may yet be promoted
                raise psycopg.OperationalError(str(error)) from None
            except psycopg.Error as error:
                if error.sqlstate == STALE_EPOCH:
                    raise Deposed("Another machine has taken over the bot and the scheduled jobs.") from None
                raise
        return [Linked(position, row, hashed) for row, (position, hashed) in zip(rows, links, strict=True)]

    def fill(self, rows: Iterator[list[Linked]], head: Head, founder: str, progress: Callable[[int], None]) -> None:
        """Copies another log into this empty database, in one transaction."""
        with self.link.use() as db, db.transaction():
            db.execute(f"SELECT pg_advisory_xact_lock({LOCKS}, {WRITING})")
            if self.head() == chain.GENESIS:
                db.execute("UPDATE tapeline.about SET founder = %s", (founder,))
                for page in rows:
                    progress(self.append([each.row for each in page])[-1].position)
            if self.head() != head:
                raise Refused("The database already has another log. Name an empty one. Nothing was changed.")

    def verify(self, progress: Callable[[int], None], start: Head) -> Verification:
        with closing(Database(self.link.url)) as apart, apart.link.use() as db, db.transaction():
            db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            query = "SELECT state FROM tapeline.stored_events WHERE originator_id = %s"
            erased = chain.erased_by(state for (state,) in db.execute(query, (ERASURES,)))
            rows = (each.stored for page in apart.pages(start.position) for each in page)
            return chain.verify(rows, start, apart.head(), erased, progress)

    def scrub(self) -> None:
        """Rewrites the table of bodies, so that erased text leaves the disk.

        Appends queue behind the lock that this needs, so each attempt waits for it only briefly.
        """
        with closing(Link(self.link.url, "SET lock_timeout = '200ms'")) as apart, apart.use() as db:
            for _ in range(SCRUB_ATTEMPTS):
                with suppress(psycopg.errors.LockNotAvailable):
                    db.execute("VACUUM FULL tapeline.bodies")
                    return
                time.sleep(1)
        raise Unwritable("another program keeps reading the database. End it, and run this command again.")

    def close(self) -> None:
        self.link.close()
