"""Creates the PostgreSQL tables: those of eventsourcing's recorder, the hash chain and the bodies."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from eventsourcing.postgres import PostgresApplicationRecorder, PostgresDatastore
from psycopg import Connection
from psycopg.sql import SQL, Composed

from adapters.store.layout import FORMAT
from adapters.store.postgres.keys import LOCKS, STALE_EPOCH, WRITING

# An append is one statement, so no lock is held while the network is slow or a machine sleeps. It computes the same
# hash as `chain.link`, and each mirror checks that the two agree.
APPEND = rf"""
CREATE FUNCTION tapeline.append(
    streams text[], versions bigint[], topics text[], states bytea[], contents bytea[], erased bigint[], epoch bigint
) RETURNS SETOF tapeline.chain LANGUAGE plpgsql AS $$
DECLARE
    head tapeline.chain;
    e record;
BEGIN
    PERFORM pg_advisory_xact_lock({LOCKS}, {WRITING});
    IF epoch < (SELECT max(originator_version) FROM tapeline.stored_events WHERE originator_id = 'lead:all') THEN
        RAISE 'another machine leads' USING ERRCODE = '{STALE_EPOCH}';
    END IF;
    SELECT * INTO head FROM tapeline.chain ORDER BY position DESC LIMIT 1;
    FOR e IN SELECT * FROM ROWS FROM (
        tapeline.es_insert_events_text(ARRAY(
            SELECT given::tapeline.stored_event_text FROM unnest(streams, versions, topics, states) given
        )),
        unnest(streams), unnest(versions), unnest(topics), unnest(states), unnest(contents)
    ) AS stored (id, stream, version, topic, state, content) LOOP
        head.position := coalesce(head.position, 0) + 1;
        head.event := e.id;
        head.hash := sha256(
            coalesce(head.hash, decode(repeat('00', 32), 'hex'))
            || convert_to(head.position::text, 'UTF8') || '\x00'::bytea
            || convert_to(e.stream, 'UTF8') || '\x00'::bytea
            || convert_to(e.version::text, 'UTF8') || '\x00'::bytea
            || convert_to(e.topic, 'UTF8') || '\x00'::bytea || e.state
        );
        INSERT INTO tapeline.chain VALUES (head.*);
        INSERT INTO tapeline.bodies SELECT head.position, e.content WHERE e.content IS NOT NULL;
        RETURN NEXT head;
    END LOOP;
    IF cardinality(erased) > 0 THEN
        DELETE FROM tapeline.bodies WHERE position = ANY (erased);
    END IF;
END $$
"""
TABLES = (
    "CREATE TABLE tapeline.about (format integer NOT NULL, founder text NOT NULL)",
    f"INSERT INTO tapeline.about VALUES ({FORMAT}, '')",
    # The recorder's own ids have gaps.
    "CREATE TABLE tapeline.chain (position bigint PRIMARY KEY, event bigint NOT NULL, hash bytea NOT NULL)",
    "CREATE TABLE tapeline.bodies (position bigint PRIMARY KEY, content bytea NOT NULL)",
    "ALTER TABLE tapeline.bodies ALTER content SET STATISTICS 0",  # samples would outlast an erasure
    "CREATE FUNCTION tapeline.refuse() RETURNS trigger LANGUAGE plpgsql AS "
    "$$ BEGIN RAISE 'the log is append-only'; END $$",
    *(
        f"CREATE TRIGGER fixed BEFORE UPDATE OR DELETE OR TRUNCATE ON tapeline.{table} "
        "EXECUTE FUNCTION tapeline.refuse()"
        for table in ("stored_events", "chain")
    ),
    APPEND,
)


class Datastore(PostgresDatastore):
    """Runs eventsourcing's datastore on our own connection, since its pool takes no TLS settings."""

    def __init__(self, db: Connection[Any]) -> None:
        super().__init__("", "", "", "", "", schema="tapeline", originator_id_type="text")
        self._db = db

    @contextmanager
    def get_connection(self) -> Iterator[Connection[Any]]:
        yield self._db


def create(db: Connection[Any]) -> None:
    with db.transaction():
        db.execute(f"SELECT pg_advisory_xact_lock({LOCKS}, {WRITING})")
        query = "SELECT FROM pg_tables WHERE schemaname = 'tapeline' AND tablename = 'about'"
        if db.execute(query).rowcount:  # another machine was first
            return
        db.execute("CREATE SCHEMA IF NOT EXISTS tapeline")
        recorder = PostgresApplicationRecorder(Datastore(db))
        recorder.sql_create_statements += [Composed([SQL(each)]) for each in TABLES]
        recorder.create_table()
