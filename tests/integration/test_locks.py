"""Locks, sequences, SET CONSTRAINTS and extensions' functions that need no functions.allow."""
import contextlib

import psycopg
import pytest

from harness import Gateway, wait_for

SCHEMA = """
    CREATE TABLE t (id serial PRIMARY KEY, other serial); CREATE SEQUENCE free;
    CREATE TABLE secret (id serial, t int CONSTRAINT hidden_key REFERENCES t DEFERRABLE);
    CREATE TABLE child (t int CONSTRAINT child_key REFERENCES t DEFERRABLE INITIALLY DEFERRED);
    CREATE VIEW v AS SELECT id FROM secret; CREATE SCHEMA own;
    CREATE FUNCTION own.uuid_generate_v4() RETURNS int LANGUAGE sql RETURN 1"""
TABLES = {"deny": ["secret", "t_other_seq"]}


@pytest.fixture(scope="module")
def gateway(hosts):
    database, mariadb = hosts.create("libpq", SCHEMA), hosts.create("mysql")
    for extension in ("uuid-ossp", "pgcrypto", "pg_trgm", "citext", "hstore"):
        database.admin(f'CREATE EXTENSION "{extension}"')
    with Gateway([database.rule("write", allowedVerbs=["SELECT", "INSERT"], tables=TABLES),
                  database.rule("read", allowedVerbs=["SELECT"], tables=TABLES),
                  database.rule("super", access="super", permissions=["data"]),
                  mariadb.rule("my_write", allowedVerbs=["SELECT", "INSERT"]),
                  mariadb.rule("my_read", allowedVerbs=["SELECT"])]) as started:
        started.database = database
        yield started


def one(connection, sql):
    return connection.execute(sql).fetchone()[0]


def locks(gateway, condition):
    rows = gateway.database.query(f"SELECT mode FROM pg_locks WHERE {condition}")
    return [mode for mode, in rows]


@pytest.mark.own_session
@pytest.mark.parametrize("alias, take, release", [
    ("write", "SELECT pg_try_advisory_lock(7)", "SELECT pg_advisory_unlock(7)"),
    ("my_write", "SELECT GET_LOCK('seven', 0)", "SELECT RELEASE_LOCK('seven')")])
@pytest.mark.parametrize("ending", ["own", "DISCARD ALL", "SELECT pg_advisory_unlock_all()", None])
def test_a_sessions_lock_holds_until_it_is_released(gateway, alias, take, release, ending):
    with gateway.connect(alias) as first, gateway.connect(alias) as second:
        first.execute("BEGIN")
        assert one(first, take)
        first.execute("ROLLBACK")
        assert not one(second, take)
        if ending:
            first.execute(release if ending == "own" else ending)
            assert one(second, take)
        else:
            first.close()
            wait_for(lambda: one(second, take), "the lock")
        assert one(second, release)


@pytest.mark.parametrize("alias, sql, condition, mode", [
    ("read", "LOCK TABLE t IN ACCESS SHARE MODE", "relation = 't'::regclass", "AccessShareLock"),
    ("write", "LOCK t, child IN SHARE MODE NOWAIT", "relation = 'child'::regclass", "ShareLock"),
    ("write", "LOCK ONLY t", "relation = 't'::regclass", "AccessExclusiveLock"),
    ("write", "SELECT pg_advisory_xact_lock(8)", "objid = 8", "ExclusiveLock")])
def test_a_transactions_lock_holds_until_its_end(gateway, alias, sql, condition, mode):
    with gateway.connect(alias) as connection:
        with connection.transaction():
            tag = connection.execute(sql).statusmessage
            assert tag == ("LOCK TABLE" if sql.startswith("LOCK") else "SELECT 1")
            assert mode in locks(gateway, condition)
        assert mode not in locks(gateway, condition)


@pytest.mark.own_session
def test_a_writer_uses_permitted_sequences(gateway):
    with gateway.connect("write") as connection:
        assert [one(connection, sql) for sql in (
            "SELECT pg_catalog.setval('public.free', 40, true)", "SELECT nextval('free'::regclass)",
            "SELECT currval('free')",
            "SELECT setval(pg_get_serial_sequence('t', 'id'), count(*) + 7) FROM child",
            "INSERT INTO t DEFAULT VALUES RETURNING id", "SELECT LASTVAL()",
        )] == [40, 41, 41, 7, 8, 1]
    assert gateway.database.query("SELECT last_value FROM free") == [(41,)]


@pytest.mark.parametrize("alias, sql, reason", [
    ("read", "SELECT pg_advisory_lock(1)", "function_denied"),
    ("my_read", "SELECT GET_LOCK('a', 0)", "function_denied"),
    ("read", "SELECT nextval('free')", "function_denied"),
    ("read", "LOCK t IN ROW SHARE MODE", "verb_not_allowed"),
    ("write", "LOCK t, secret IN ACCESS SHARE MODE", "table_denied"),
    ("write", "LOCK pg_class IN ACCESS SHARE MODE", "table_denied"),
    ("write", "LOCK v", "table_denied"),
    ("write", "SELECT setval('secret_id_seq', 1)", "table_denied"),
    ("write", "SELECT nextval(pg_get_serial_sequence('secret', 'id'))", "table_denied"),
    ("write", "SELECT nextval(pg_get_serial_sequence('t', 'other'))", "table_denied"),
    ("write", "SELECT nextval('secret' || '_id_seq')", "function_denied"),
    ("write", "SELECT ('secret_id_seq'::text).nextval", "function_denied"),
    ("write", "SELECT nextval('free'), set_config('search_path', 'own', false)", "function_denied"),
    ("read", "SELECT uuid_generate_v1()", "function_denied"),
    ("read", "SELECT set_limit(0.1)", "function_denied"),
    ("read", "SELECT own.uuid_generate_v4()", "function_denied"),
])
def test_what_stays_refused(gateway, alias, sql, reason):
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match=f"^{reason}"):
        gateway.query(alias, sql)


def test_setval_is_a_write_that_waits_for_approval(gateway):
    with contextlib.closing(gateway.connect("super")) as connection:
        connection.execute("BEGIN READ ONLY")
        with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
            connection.execute("SELECT setval('free', 1)")
        connection.execute("ROLLBACK")
        connection.pgconn.send_query(b"SELECT setval('free', 1)")
        assert gateway.approvals()[0]["sql"] == "SELECT setval('free', 1)"


@pytest.mark.parametrize("names", ["ALL", "child_key", 'public."child_key"'])
def test_set_constraints_runs_the_deferred_checks(gateway, names):
    with gateway.connect("write", autocommit=False) as connection:
        done = connection.execute(f"SET CONSTRAINTS {names} DEFERRED")
        assert done.statusmessage == "SET CONSTRAINTS"
        connection.execute("INSERT INTO child VALUES (-1)")
        with pytest.raises(psycopg.errors.ForeignKeyViolation):
            connection.execute(f"SET CONSTRAINTS {names} IMMEDIATE")
        connection.rollback()


@pytest.mark.parametrize("name", ["hidden_key", "missing_key"])
def test_a_denied_tables_constraint_looks_missing(gateway, name):
    with pytest.raises(psycopg.errors.UndefinedObject) as caught:
        gateway.query("write", f"SET CONSTRAINTS {name} DEFERRED")
    assert caught.value.diag.message_primary == f'constraint "{name}" does not exist'


@pytest.mark.parametrize("expression", [
    "uuid_generate_v4() <> uuid_generate_v1mc()",
    "uuid_generate_v5(uuid_ns_dns(), 'a') > uuid_nil()",
    "length(gen_random_bytes(4)) = 4", "crypt('a', gen_salt('md5')) LIKE '$1$%'",
    "pgp_sym_decrypt(pgp_sym_encrypt('a', 'k'), 'k') = 'a'", "digest('a', 'sha1') <> ''",
    "similarity('word', 'word') = 1 AND 'word' % 'words'", "replace('Ab'::citext, 'a', '') = 'b'",
    "hstore('a', '1') -> 'a' = '1' AND exist('a=>1', 'a')", "gen_random_uuid() IS NOT NULL"])
def test_the_bundled_extensions_harmless_functions_need_no_entry(gateway, expression):
    assert gateway.query("read", f"SELECT {expression}") == [(True,)]
