"""PostgreSQL behind PgBouncer, whose backends serve other clients between two transactions."""
import contextlib
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import LOGIN, POSTGRES_KINDS, Gateway, PgBouncer, wait_for

pytestmark = pytest.mark.own_adapter

SCHEMA = """
    CREATE TABLE open (id int, name text); INSERT INTO open VALUES (1, 'open');
    CREATE TABLE secret (id int, name text); INSERT INTO secret VALUES (1, 'secret');
    CREATE SCHEMA other; CREATE TABLE other.open AS SELECT 1 AS id, 'other' AS name;
    CREATE TABLE note (id serial PRIMARY KEY, parent int REFERENCES note INITIALLY DEFERRED);
    CREATE TABLE many AS SELECT i FROM generate_series(1, 5000) i;
    CREATE INDEX ON many (i); ANALYZE many;
    CREATE FUNCTION write() RETURNS int LANGUAGE sql AS 'INSERT INTO note DEFAULT VALUES; SELECT 1';
    CREATE VIEW writing AS SELECT write();
    CREATE PROCEDURE meddle() LANGUAGE plpgsql AS $$ BEGIN
        SET search_path = other; SET work_mem = '7MB'; CREATE TEMP TABLE scrap (); END $$;
    CREATE PROCEDURE commits() LANGUAGE plpgsql AS 'BEGIN COMMIT; END'"""
KEYS = {"allowedVerbs": ["SELECT", "INSERT", "CREATE", "DROP", "EXEC"], "maxScanRows": 1000,
        "functions": {"allow": ["pg_sleep", "meddle", "commits", "pg_advisory_lock", "lastval",
                                "pg_advisory_xact_lock"]},
        "tables": {"deny": ["secret"]}}
STATE = """SELECT pg_backend_pid()::text UNION ALL SELECT current_user::text
    UNION ALL SELECT name FROM pg_prepared_statements
    UNION ALL SELECT name || '=' || setting FROM pg_settings
        WHERE name !~ '^(transaction_|plpgsql)'
    UNION ALL SELECT relname::text FROM pg_class WHERE relpersistence = 't'
    UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory'"""
MESS = """SET search_path = other; SET standard_conforming_strings = off; SET TimeZone = 'Japan';
    SET IntervalStyle = iso_8601; SET extra_float_digits = -10; SET statement_timeout = 150;
    SET default_transaction_read_only = on; SET enable_indexscan = off; SET enable_bitmapscan = off;
    SET ROLE nobody_much"""
path = pytest.mark.parametrize("path", POSTGRES_KINDS)


class Pool:
    """A PgBouncer before `database`, and a gateway with aliases that lead through it."""

    def __init__(self, stack, database, mode, size):
        self.database = database
        self.bouncer = stack.enter_context(contextlib.closing(
            PgBouncer(database.server, mode, default_pool_size=size, server_idle_timeout=0)))
        rules = [{"alias": path + suffix, "hostDsn": self.dsn(path)} | keys
                 for path in POSTGRES_KINDS for suffix, keys in {
                     "": KEYS, "-wide": {}, "-hasty": KEYS | {"queryTimeoutSeconds": 0.3},
                     "-session": KEYS | {"poolMode": "session"}}.items()]
        rules += [{"alias": "generic", "hostDsn": self.dsn("postgres"), "dialect": "generic"},
                  {"alias": "preset", "hostDsn": self.dsn("postgres") + ";ConnSettings=SET a.b=1"}]
        self.gateway = stack.enter_context(Gateway(rules))

    def dsn(self, path):
        return self.database.through(path).dsn().replace(
            str(self.database.server.gateway_port), str(self.bouncer.port), 1)

    def neighbour(self, sql):
        """Runs `sql` as another client. PgBouncer keeps the last name for a client with none."""
        with psycopg.connect(self.dsn("libpq"), autocommit=True, application_name="new") as client:
            cursor = client.execute(sql)
            return set(cursor.fetchall()) if cursor.description else None

    def sleepers(self):
        return len(self.database.admin(
            "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))


@pytest.fixture(scope="module")
def database(hosts):
    database = hosts.create("libpq", SCHEMA)
    database.admin(f"CREATE ROLE nobody_much; GRANT nobody_much TO {LOGIN}")
    return database


def pool_fixture(mode, size):
    @pytest.fixture(scope="module")
    def fixture(database):
        with contextlib.ExitStack() as stack:
            yield Pool(stack, database, mode, size)
    return fixture


one_backend = pool_fixture("transaction", 1)
two_backends = pool_fixture("transaction", 2)
by_session = pool_fixture("session", 5)


@pytest.fixture
def pool(one_backend):
    yield one_backend
    one_backend.neighbour("DISCARD ALL")


def value(connection, sql, *parameters):
    return connection.execute(sql, parameters or None).fetchone()[0]


@path
def test_concurrent_clients_of_two_aliases_get_their_own_rows_and_settings(two_backends, path):
    def client(number):
        alias, table = [(path, "open"), (f"{path}-wide", "secret")][number % 2]
        sql = f"SELECT name, '2020-01-01 12:00Z'::timestamptz::text FROM {table} WHERE id = %s"
        with two_backends.gateway.connect(alias, autocommit=number < 4) as connection:
            connection.execute(f"SET TimeZone = 'Etc/GMT-{number + 1}'")
            for _ in range(30):
                connection.commit()
                assert connection.execute(sql, [1], prepare=True).fetchall() == [
                    (table, f"2020-01-01 {13 + number}:00:00+0{number + 1}")]

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(client, range(8)))


@path
@pytest.mark.parametrize("autocommit", [True, False])
def test_the_next_client_finds_the_backend_as_it_was(pool, path, autocommit):
    pool.neighbour("SET work_mem = '5MB'; SET lock_timeout = '9s'")
    before = pool.neighbour(STATE)
    with pool.gateway.connect(path, autocommit=autocommit) as connection:
        for sql in ["SET TimeZone = 'Japan'", "SET IntervalStyle = iso_8601",
                    "SET statement_timeout = '5s'", "SELECT name FROM open", "SELECT 1 / 0",
                    "INSERT INTO note DEFAULT VALUES", "INSERT INTO note VALUES (-1, -2)",
                    "CALL meddle()", "SELECT pg_advisory_xact_lock(1)"]:
            with contextlib.suppress(psycopg.errors.DivisionByZero, psycopg.IntegrityError):
                connection.execute(sql, prepare=True)
                assert value(connection, "SELECT name FROM open") == "open"
                connection.commit()
            connection.rollback()
            assert pool.neighbour(STATE) ^ before == set(), sql


@pytest.mark.parametrize("alias, cause", [("generic", "dialect"), ("preset", "ConnSettings")])
def test_what_needs_the_drivers_own_session_is_refused_before_it_sets_anything(pool, alias, cause):
    before = pool.neighbour(STATE)
    with pytest.raises(psycopg.OperationalError, match=f"{cause}.*connection pooler"):
        pool.gateway.connect(alias)
    assert pool.neighbour(STATE) ^ before == set()


@path
@pytest.mark.parametrize("autocommit", [True, False])
@pytest.mark.parametrize("mess_first", [True, False])
def test_what_another_client_left_changes_nothing(pool, path, autocommit, mess_first):
    def make_mess():
        pool.neighbour("CREATE TEMP VIEW open AS SELECT * FROM public.secret;" + MESS)

    if mess_first:
        make_mess()
    with pool.gateway.connect(path, autocommit=autocommit) as connection:
        if not mess_first:
            assert value(connection, "SELECT name FROM open") == "open"
            connection.commit()
            make_mess()
        assert connection.execute(
            r"SELECT name, '\', '1 day'::interval::text, (1 / 3::float8)::text,"
            " pg_sleep(0.2)::text, '2020-01-01 12:00Z'::timestamptz::text FROM open"
        ).fetchall() == [("open", "\\", "1 day", str(1 / 3), "", "2020-01-01 12:00:00+00")]
        assert value(connection, "SHOW IntervalStyle") == "postgres"
        assert value(connection, "SELECT sum(i) FROM many WHERE i < 4") == 6
        assert value(connection, "INSERT INTO note DEFAULT VALUES RETURNING id") > 0


@path
@pytest.mark.parametrize("autocommit", [True, False])
def test_the_second_wall_the_cost_guard_and_the_timeout_hold(pool, path, autocommit):
    with pool.gateway.connect(f"{path}-hasty", autocommit=autocommit) as connection:
        for sql, words in [("SELECT * FROM writing", "read-only"),
                           ("SELECT sum(i) FROM many", "plan_too_expensive"),
                           ("SELECT pg_sleep(30)", "statement timeout")]:
            pool.neighbour("SET default_transaction_read_only = off; SET statement_timeout = 0")
            with pytest.raises(psycopg.Error, match=words):
                connection.execute(sql)
            connection.rollback()
        assert value(connection, "SELECT 1") == 1


@path
def test_a_setting_follows_rollbacks(pool, path):
    def offset():
        return value(connection, "SELECT '2020-01-01 12:00Z'::timestamptz::text")[-3:]

    with pool.gateway.connect(path) as connection:
        for sql, expected in [
                ("SET TimeZone = 'Etc/GMT-1'", "+01"), ("BEGIN", "+01"),
                ("SET TimeZone = 'Etc/GMT-2'", "+02"), ("SAVEPOINT s", "+02"),
                ("SET TimeZone = 'Etc/GMT-3'", "+03"), ("ROLLBACK TO s", "+02"),
                ("SET LOCAL TimeZone = 'Etc/GMT-4'", "+04"), ("COMMIT", "+02"), ("BEGIN", "+02"),
                ("SET TimeZone = 'Etc/GMT-5'", "+05"), ("ROLLBACK", "+02"), ("RESET ALL", "+00")]:
            connection.execute(sql)
            assert offset() == expected, sql


@path
@pytest.mark.parametrize("ending", ["cancel", "crash"])
def test_only_the_sessions_own_query_is_stopped(two_backends, path, ending):
    pool = two_backends
    wait_for(lambda: not pool.gateway.children(), "earlier sessions to end")
    with ThreadPoolExecutor() as threads, psycopg.connect(pool.dsn("libpq")) as neighbour:
        with contextlib.closing(pool.gateway.connect(path)) as connection:
            sleeps = [threads.submit(client.execute, "SELECT pg_sleep(40)")
                      for client in (connection, neighbour)]
            wait_for(lambda: pool.sleepers() == 2, "both statements")
            if ending == "cancel":
                connection.cancel()
                assert isinstance(sleeps[0].exception(), psycopg.errors.QueryCanceled)
                assert value(connection, "SELECT 1") == 1
            else:
                os.kill(pool.gateway.children()[0], signal.SIGKILL)
                assert isinstance(sleeps[0].exception(), psycopg.OperationalError)
        wait_for(lambda: pool.sleepers() == 1, "the session's query to end", seconds=20)
        assert not sleeps[1].done()
        neighbour.cancel()
        assert isinstance(sleeps[1].exception(), psycopg.errors.QueryCanceled)


NEEDS_A_SESSION = [
    ("CREATE TEMP TABLE t (i int)", "temporary table"),
    ("CREATE TABLE pg_temp.t (i int)", "temporary table"),
    ("SELECT 1 AS i INTO LOCAL TEMPORARY t", "temporary table"),
    ("CREATE OR REPLACE TEMP VIEW t AS SELECT 1", "temporary table"),
    ("SELECT pg_advisory_lock(1)", "advisory lock"), ("SELECT lastval()", "lastval"),
    ("CREATE INDEX CONCURRENTLY ON note (parent)", "commits by itself"),
    ("CALL commits()", "commits by itself")]


@path
@pytest.mark.parametrize("sql, name", NEEDS_A_SESSION)
def test_what_needs_one_session_is_refused_by_name(pool, by_session, path, sql, name):
    with pytest.raises(psycopg.NotSupportedError, match=f"{name}.*connection pooler.*poolMode"):
        pool.gateway.query(path, sql)
    with by_session.gateway.connect(f"{path}-session") as connection:
        connection.execute("INSERT INTO note DEFAULT VALUES")
        connection.execute(sql)


@path
def test_what_stays_within_a_transaction_works(pool, path):
    with pool.gateway.connect(path, autocommit=False) as connection:
        connection.execute("CREATE TEMP TABLE t ON COMMIT DROP AS SELECT 7 AS temp")
        assert value(connection, "SELECT temp FROM t") == 7
        drawn = value(connection, "INSERT INTO note DEFAULT VALUES RETURNING id")
        assert value(connection, "SELECT lastval()") == drawn
    assert pool.database.query(f"SELECT 1 FROM note WHERE id = {drawn}") == [(1,)]


@path
def test_a_search_path_follows_its_client_and_stays_off_the_backend(pool, path):
    before = pool.neighbour(STATE)
    with pool.gateway.connect(path, options="-c search_path=other") as first, \
            pool.gateway.connect(path) as second:
        for sql, names in [("SELECT 1", ["other", "open"]),
                           ("SET search_path = public", ["open", "open"]),
                           ("SELECT set_config('search_path', 'other', false)", ["other", "open"])]:
            first.execute(sql)
            assert [value(each, "SELECT name FROM open") for each in (first, second)] == names
            assert pool.neighbour(STATE) ^ before == set()


@path
def test_a_transactions_locks_end_with_it(pool, path):
    held = "SELECT mode FROM pg_locks WHERE objid = 5 OR relation = 'note'::regclass ORDER BY 1"
    with pool.gateway.connect(path) as connection:
        with connection.transaction():
            connection.execute("LOCK note IN SHARE MODE")
            connection.execute("SELECT pg_advisory_xact_lock(5)")
            assert pool.database.query(held) == [("ExclusiveLock",), ("ShareLock",)]
        assert pool.database.query(held) == []


@path
def test_session_mode_is_served_without_being_declared(by_session, path):
    with by_session.gateway.connect(path) as connection:
        drawn = value(connection, "INSERT INTO note DEFAULT VALUES RETURNING id")
        assert value(connection, "SELECT id FROM note WHERE id = %s", drawn) == drawn


@path
def test_copy_runs_in_both_directions_and_leaves_nothing(pool, path):
    pool.neighbour(MESS.replace("150", "0"))
    before, first = pool.neighbour(STATE), 1000 * len(path)
    with pool.gateway.connect(path) as connection, connection.cursor() as cursor:
        with cursor.copy("COPY note (id) FROM STDIN") as copy:
            copy.write(f"{first}\n{first + 1}\n")
        with pytest.raises(psycopg.DataError), cursor.copy("COPY note (id) FROM STDIN") as copy:
            copy.write(f"{first + 2}\nword\n")
        asked = f"SELECT id FROM note WHERE id BETWEEN {first} AND {first + 2} ORDER BY id"
        with cursor.copy(f"COPY ({asked}) TO STDOUT") as copy:
            assert b"".join(copy) == f"{first}\n{first + 1}\n".encode()
    assert pool.neighbour(STATE) ^ before == set()
