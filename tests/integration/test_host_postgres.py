"""The PostgreSQL adapter, by both of its paths."""
import contextlib
import shutil

import psycopg
import pytest

from harness import Database, Gateway, Postgres, pg_tool, run
from harness.wire import SYNC, Wire, bind, execute, parse, query

SCHEMA = """
    CREATE TABLE t (id int PRIMARY KEY, name text);
    INSERT INTO t SELECT i, 'n' || i FROM generate_series(1, 10) i;
    CREATE TABLE log (id int);
    CREATE TABLE secret (id int);
    CREATE FUNCTION scribble() RETURNS int LANGUAGE sql AS 'INSERT INTO log VALUES (1) RETURNING 1';
    CREATE FUNCTION lift_and_scribble() RETURNS int LANGUAGE plpgsql AS $$ BEGIN
        PERFORM set_config('transaction_read_only', NULL, true);
        INSERT INTO log VALUES (1);
        RETURN 1;
    END $$;
    CREATE VIEW sly AS SELECT lift_and_scribble();
    CREATE PROCEDURE unsettle() LANGUAGE plpgsql AS $$ BEGIN
        SET standard_conforming_strings = off; SET search_path = pg_catalog;
        SET default_transaction_read_only = off; SET statement_timeout = 0;
        COMMIT;
        RAISE NOTICE 'secret word';
    END $$;
"""
VERBS = ["SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "ALTER", "DROP", "EXEC"]


@pytest.fixture(scope="module", params=["postgres", "libpq"])
def gateway(hosts, request):
    database = hosts.create(request.param, SCHEMA)
    rule = database.rule("db", allowedVerbs=VERBS, maxRowsPerQuery=3, tables={"deny": ["secret"]},
                         functions={"allow": ["*scribble"]})
    with Gateway([rule, rule | {"alias": "verbatim", "hostErrors": "verbatim"}]) as gateway:
        gateway.database = database
        yield gateway


@pytest.mark.own_adapter
def test_values_print_as_they_do_directly(gateway):
    sql = """SELECT '2025-03-09 02:30:00.5+05:30'::timestamptz, 'infinity'::timestamp,
        '0044-03-15 BC'::date, 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'::uuid, false, 0.1::float4,
        1e-320::float8, 'NaN'::numeric, '{{1,NULL}}'::int[], '{"a": "{d x}"}'::jsonb ? 'a',
        '1 mon -2 s'::interval, '\\x00ff'::bytea, ROW(1, 'a b'), /*/ ' */ '?{fn x}', '', NULL,
        repeat('é😀', 200000)"""
    direct = run(pg_tool("psql"), "-XA", "-c", sql, gateway.database.through("libpq").dsn())
    assert gateway.psql("db", sql, flags=["-A"]).stdout == direct.stdout != ""


@pytest.mark.parametrize("tail, ids, cut", [
    ("", [1, 2, 3], True), ("OFFSET 7", [8, 9, 10], False), ("LIMIT ALL OFFSET 1", [2, 3, 4], True),
    ("LIMIT 2", [1, 2], False), ("LIMIT 1 + 1", [1, 2], False), ("LIMIT NULL", [1, 2, 3], True),
    ("LIMIT (SELECT 9)", [1, 2, 3], True), ("FETCH FIRST ROW ONLY", [1], False),
    ("FETCH FIRST 9 ROWS WITH TIES", [1, 2, 3], True), ("FOR UPDATE", [1, 2, 3], True),
])
def test_the_cap_never_changes_what_a_limit_means(gateway, tail, ids, cut):
    with gateway.connect("db") as connection:
        rows = connection.execute(f"SELECT id FROM t ORDER BY id {tail}").fetchall()
        assert ([row[0] for row in rows], bool(connection.notices)) == (ids, cut)


def test_a_write_runs_to_its_end_though_its_rows_are_cut(gateway):
    with Wire(gateway.port, "db") as wire:
        assert wire.ask(query("UPDATE t SET name = name RETURNING 0")) == [
            "T", "D 0", "D 0", "D 0", "N 01000", "C UPDATE 10", "Z I"]


@pytest.mark.own_adapter
@pytest.mark.parametrize("opening", [[], ["BEGIN"], ["BEGIN", "DELETE FROM log"]])
@pytest.mark.parametrize("sql", ["SELECT scribble()", "SELECT lift_and_scribble()",
                                 "SELECT * FROM sly"])
def test_a_read_leaves_no_write_behind(gateway, opening, sql):
    done = gateway.psql("db", *opening, sql, "COMMIT")
    # Newer servers refuse to lift the mode, with 0A000.
    assert "25006:" in done.stderr or "0A000:" in done.stderr or "1" in done.stdout.splitlines()
    assert gateway.database.query("SELECT * FROM log") == []


@pytest.mark.own_adapter
def test_writes_work_after_reads_in_one_transaction(gateway):
    done = gateway.psql("db", "BEGIN", "SELECT 1", "INSERT INTO log VALUES (7)",
                        "SELECT * FROM log", "DELETE FROM log", "COMMIT")
    assert (done.stdout, done.stderr) == ("BEGIN\n1\nINSERT 0 1\n7\nDELETE 1\nCOMMIT\n", "")


@pytest.mark.own_adapter
@pytest.mark.own_session
def test_a_procedure_cannot_unsettle_the_session(gateway):
    with gateway.connect("db") as connection:
        connection.execute("CALL unsettle()")
        assert [code for code, text in connection.notices if "secret" not in text] == ["00000"]
        row = connection.execute(r"SELECT '\', name FROM t WHERE id = 1").fetchone()
        assert row == ("\\", "n1")


@pytest.mark.own_adapter
@pytest.mark.own_session
def test_statements_that_refuse_a_transaction_block_run(gateway):
    done = gateway.psql("db", "CREATE INDEX CONCURRENTLY by_name ON t (name)", "DROP INDEX by_name")
    assert (done.stdout, done.stderr) == ("CREATE INDEX\nDROP INDEX\n", "")


@pytest.mark.own_adapter
def test_a_prepared_statement_notices_a_changed_table(gateway):
    gateway.database.execute("CREATE TABLE shifting AS SELECT 1 AS a")
    with Wire(gateway.port, "db") as wire:
        again = [bind(statement="s"), execute(), SYNC]
        wire.ask(parse("SELECT * FROM shifting", "s"), SYNC)
        assert wire.ask(*again)[1] == "D 1"
        wire.ask(query("ALTER TABLE shifting ALTER a TYPE text"))
        assert wire.ask(*again) == ["2", "E 0A000", "Z I"]


@pytest.mark.own_adapter
def test_errors_are_masked_but_keep_their_code_position_and_record(gateway):
    sql = "/* é */ SELECT id FROM t ORDER BY nam"
    with pytest.raises(psycopg.errors.UndefinedColumn) as masked:
        gateway.query("db", sql)
    record = gateway.audit("result")[-1]
    assert int(masked.value.diag.statement_position) == sql.index("nam") + 1
    assert '"nam"' in str(masked.value) and f"record {record['seq']}" in str(masked.value)
    assert "t.name" in record["detail"] and "t.name" not in str(masked.value)
    with pytest.raises(psycopg.errors.UndefinedColumn, match="t.name"):
        gateway.query("verbatim", sql)


def test_a_host_is_reached_over_tls(serve):
    with contextlib.closing(Postgres(pool_mode="")) as server:
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", "/CN=localhost", "-keyout", "server.key", "-out", "server.crt",
            cwd=server.folder / "data", check=True, **server.account)
        shutil.copy(server.folder / "data/server.crt", server.folder / "root.crt")
        server.stop()
        server.options = ["-c", "ssl=on"]
        server.start()
        uri = Database("libpq", "postgres", server).dsn().replace("127.0.0.1", "localhost")
        gateway = serve([
            {"alias": "uri",
             "hostDsn": f"{uri}?sslmode=verify-full&sslrootcert={server.folder}/root.crt"},
            {"alias": "dsn",
             "hostDsn": Database("postgres", "postgres", server).dsn() + ";SSLmode=require"}])
        for alias in ("uri", "dsn"):
            with gateway.connect(alias) as connection:
                value = "é" * 2000000
                assert connection.execute("SELECT %s::text", [value]).fetchone() == (value,)
                assert (True,) in server.admin("SELECT ssl FROM pg_stat_ssl")


@pytest.fixture(scope="module")
def big(hosts):
    database = hosts.create("libpq", """
        CREATE UNLOGGED TABLE big AS
            SELECT i AS id, i % 1000 AS n FROM generate_series(1, 2100000) i;
        ALTER TABLE big ADD PRIMARY KEY (id);
        CREATE VIEW totals AS SELECT n, count(*) FROM big GROUP BY n;
        CREATE TABLE little AS SELECT 1 AS n;
        ANALYZE big, little""")
    rules = [database.through(path).rule(path) for path in ("postgres", "libpq")]
    with Gateway(rules) as gateway:
        yield gateway


@pytest.mark.own_adapter
@pytest.mark.parametrize("path", ["postgres", "libpq"])
@pytest.mark.parametrize("sql", [
    "SELECT * FROM big ORDER BY n", "SELECT sum(n) FROM big", "SELECT DISTINCT n FROM big",
    "SELECT * FROM big a JOIN big b ON a.n = b.n", "SELECT count(*) FROM big WHERE n = 7",
    "SELECT * FROM totals", "SELECT current_user, count(*) FROM big",
    "SELECT sum(n) FROM big WHERE id > %(zero)s",
])
def test_the_cost_guard_refuses_large_scans(big, path, sql):
    with pytest.raises(psycopg.errors.ProgramLimitExceeded,
                       match=r'plan_too_expensive.* \d{7} rows of "(big|totals)".*maxScanRows'):
        big.query(path, sql, {"zero": 0})


@pytest.mark.parametrize("sql, first", [
    ("SELECT id FROM big ORDER BY id DESC LIMIT 10", 2100000), ("SELECT max(id) FROM big", 2100000),
    ("SELECT count(*) FROM big WHERE id BETWEEN %(one)s AND 500", 500), ("SELECT id FROM big", 1),
    ("SELECT id FROM big ORDER BY id", 1),
    ("SELECT b.id FROM little l JOIN big b ON b.id = l.n", 1),
])
def test_the_cost_guard_lets_cheap_queries_run(big, sql, first):
    assert big.query("libpq", sql, {"one": 1})[0] == (first,)
