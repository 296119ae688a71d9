"""Transactions and settings, which Levee handles itself on every engine."""
import time

import psycopg
import pytest

from harness import Gateway, wait_for
from harness.wire import Wire, query

VERBS = ["SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "DROP"]


@pytest.fixture(scope="module")
def gateway(hosts, kind):
    database = hosts.create(kind,
                            "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE secret (id int)")
    rule = database.rule("db", allowedVerbs=VERBS, tables={"deny": ["secret"]},
                         queryTimeoutSeconds=20)
    with Gateway([rule, rule | {"alias": "idle", "idleTransactionSeconds": 1}]) as gateway:
        gateway.database = database
        yield gateway


@pytest.fixture
def say(gateway):
    """Sends each statement, and returns the last one's replies."""
    gateway.database.execute("DELETE FROM t")
    with Wire(gateway.port, "db") as wire:
        yield lambda *statements: [wire.ask(query(sql)) for sql in statements][-1]


def stored(gateway):
    return [row[0] for row in gateway.database.query("SELECT id FROM t ORDER BY id")]


def insert(number):
    return f"INSERT INTO t VALUES ({number})"


def test_commit_keeps_and_rollback_undoes(say, gateway):
    assert say("BEGIN", insert(1)) == ["C INSERT 0 1", "Z T"]
    assert stored(gateway) == []
    assert say("COMMIT") == ["C COMMIT", "Z I"]
    assert say("START TRANSACTION", insert(2), "ROLLBACK") == ["C ROLLBACK", "Z I"]
    assert stored(gateway) == [1]


@pytest.mark.parametrize("bad", [insert(1), "SELECT * FROM secret", "SELECT nothing FROM t"])
def test_any_error_or_refusal_fails_the_transaction(say, gateway, bad):
    assert say("BEGIN", insert(1), bad)[-1] == "Z E"
    assert say("SELECT 1") == ["E 25P02", "Z E"]
    assert say("COMMIT") == ["C ROLLBACK", "Z I"]
    assert stored(gateway) == []


def test_savepoints_nest_and_recover_from_errors(say, gateway):
    say("BEGIN", "SAVEPOINT first", insert(1), "SAVEPOINT a", insert(2), "SAVEPOINT a", insert(3),
        insert(3))
    assert say("ROLLBACK TO a") == ["C ROLLBACK", "Z T"]
    assert say("SELECT count(*) FROM t")[1] == "D 2"
    assert say("RELEASE a", "ROLLBACK TO SAVEPOINT a", "SELECT count(*) FROM t")[1] == "D 1"
    assert say("ROLLBACK TO missing") == ["E 3B001", "Z E"]
    say("ROLLBACK TO first", insert(4), "COMMIT")
    assert stored(gateway) == [4]
    assert say("SAVEPOINT a") == ["E 25P01", "Z I"]


def test_a_lost_connection_rolls_back(say, gateway):
    with Wire(gateway.port, "db") as wire:
        wire.ask(query("BEGIN"))
        assert wire.ask(query(insert(1)))[0] == "C INSERT 0 1"
    # This waits for the lock on that key, and would fail if the row had been kept.
    assert say(insert(1)) == ["C INSERT 0 1", "Z I"]


def test_read_only_is_enforced_and_cannot_be_lifted(say, gateway):
    assert say("BEGIN READ ONLY", insert(1)) == ["E 25006", "Z E"]
    assert say("ROLLBACK AND CHAIN", "SELECT 1", "SET TRANSACTION READ WRITE") == ["E 25001", "Z E"]
    assert say("ROLLBACK", "SET default_transaction_read_only = on", insert(1))[-2] == "E 25006"
    assert say("RESET ALL", insert(1))[-2] == "C INSERT 0 1"


def test_isolation_levels_are_honoured(say, gateway):
    if gateway.database.kind == "sqlite":
        gateway.database.execute("PRAGMA journal_mode = WAL")
    assert say("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT count(*) FROM t")[1] == "D 0"
    gateway.database.execute(insert(1))
    assert say("SELECT count(*) FROM t")[1] == "D 0"
    assert say("SHOW transaction isolation level")[1] == "D repeatable read"
    assert say("COMMIT", "SELECT count(*) FROM t")[1] == "D 1"


def test_a_rollback_never_claims_to_undo_committed_ddl(say, gateway):
    say("BEGIN", "CREATE TABLE made (id int)", insert(1))
    if gateway.database.kind == "mysql":
        assert say("DROP TABLE made") == ["E 25001", "Z E"]
        assert say("ROLLBACK") == ["E 2D000", "Z I"]
        assert say("DROP TABLE made") == ["C DROP TABLE", "Z I"]
    else:
        assert say("ROLLBACK") == ["C ROLLBACK", "Z I"]
    assert say("SELECT * FROM made") == ["E 42P01", "Z I"]
    assert stored(gateway) == []


def test_the_idle_clock_releases_a_reader_quietly_and_ends_a_writer(say, gateway):
    with gateway.connect("idle", autocommit=False) as reader:
        reader.execute("SELECT * FROM t")
        with Wire(gateway.port, "idle") as writer:
            writer.ask(query("BEGIN"))
            writer.ask(query(insert(1)))
            assert writer.ask(until="") == ["E 25P03"]
        if gateway.database.dialect == "postgres":
            wait_for(lambda: not gateway.database.admin(
                "SELECT 1 FROM pg_stat_activity WHERE state = 'idle in transaction'"
                " AND datname = current_database()"))
        assert reader.execute("SELECT count(*) FROM t").fetchall() == [(0,)]


def test_settings_follow_the_transaction(say):
    assert say("SET application_name = 'one'") == ["C SET", "S", "Z I"]
    say("BEGIN", "SET application_name = 'two'", "SET TIME ZONE 'Asia/Tokyo'", "ROLLBACK")
    assert say("SHOW application_name; SHOW timezone") == [
        "T", "D one", "C SHOW", "T", "D UTC", "C SHOW", "Z I"]
    assert say("BEGIN", "SET LOCAL statement_timeout = '5s'", "SHOW statement_timeout")[1] == "D 5s"
    assert say("COMMIT", "SHOW statement_timeout")[1] == "D 20s"


@pytest.mark.parametrize("sql", [
    "SET ROLE postgres", "SET SESSION AUTHORIZATION postgres", "SET backslash_quote = on",
    "SET work_mem = '1TB'", "SET session_replication_role = replica",
    "SHOW ALL", "SHOW data_directory", "SET levee.max_rows = 1000000", "BEGIN; SELECT 1",
])
def test_settings_outside_the_allow_list_are_refused(say, sql):
    assert say(sql) == ["E 42501", "Z I"]


def test_the_time_zone_reaches_a_postgres_host_and_is_restored_there(hosts, serve):
    gateway = serve([hosts.create("libpq").rule("db")])
    noon = "SELECT '2025-01-01 12:00Z'::timestamptz::text"
    with gateway.connect("db", options="-c TimeZone=Asia/Tokyo") as connection:
        with connection.transaction():
            connection.execute("SET LOCAL TIME ZONE 'UTC'")
            assert connection.execute(noon).fetchone() == ("2025-01-01 12:00:00+00",)
        assert connection.execute(noon).fetchone() == ("2025-01-01 21:00:00+09",)
        connection.execute("SET TIME ZONE 'UTC'")
        connection.execute("DISCARD ALL")
        assert connection.execute(noon).fetchone() == ("2025-01-01 21:00:00+09",)

        connection.execute("SET statement_timeout = 200")
        started = time.monotonic()
        with pytest.raises(psycopg.errors.QueryCanceled, match="statement timeout"):
            connection.execute("SELECT pg_sleep(40)")
        assert time.monotonic() - started < 30
