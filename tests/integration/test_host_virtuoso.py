"""Virtuoso, which only the generic adapter serves."""
import asyncio
import contextlib
import datetime
import json
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import asyncpg
import psycopg
import pytest

from harness import LOGIN, PASSWORD, Gateway, levee, odbc, wait_for
from harness.offline import decide_offline
from harness.virtuoso import Virtuoso

UTF8 = "".join(f"\\{byte:o}" for byte in "é😀".encode())
WIDE = "charset_recode('{}', 'UTF-8', '_WIDE_')"
# A column's type, a value of it in SQL, and the type and text that it arrives as.
VALUES = [
    ("smallint", "-3", "int8", "-3"),
    ("bigint", "9223372036854775807", "int8", "9223372036854775807"),
    ("decimal(30,10)", "12345678901234567890.0123456789", "numeric",
     "12345678901234567890.0123456789"),
    ("double precision", "0.1e0 + 0.2e0", "float8", "0.30000000000000004"),
    ("real", "0.5", "float4", "0.5"),
    ("varchar(40)", f"'{UTF8}'", "varchar", "é😀"),
    ("nvarchar(40)", WIDE.format(UTF8), "varchar", "é😀"),
    ("long nvarchar", WIDE.format(UTF8 * 150), "text", "é😀" * 150),
    ("varchar(5)", "''", "varchar", ""),
    ("date", "cast('2024-02-29' as date)", "date", "2024-02-29"),
    ("time", "cast('12:34:56' as time)", "time", "12:34:56"),
    ("datetime", "cast('2024-02-29 12:34:56.000120' as datetime)", "timestamp",
     "2024-02-29 12:34:56.000120"),
    ("varbinary(9)", "0x00ff", "bytea", "\\x00ff"),
]
SCHEMA = [
    "CREATE TABLE v (id integer PRIMARY KEY, "
    + ", ".join(f"c{i} {value[0]}" for i, value in enumerate(VALUES)) + ")",
    "INSERT INTO v VALUES (1, " + ", ".join(value[1] for value in VALUES) + ")",
    "INSERT INTO v (id) VALUES (2)",
    "CREATE TABLE secret (id integer PRIMARY KEY, word varchar(9))",
    "CREATE TABLE item (id bigint PRIMARY KEY, name varchar(40), price decimal(10,2), "
    "weight double precision, made date, seen datetime, body long varchar, photo long varbinary, "
    "title nvarchar(40), v_id integer REFERENCES v (id))",
    "CREATE TABLE n (i integer PRIMARY KEY)",
    *(f"INSERT INTO n VALUES ({i})" for i in range(100)),
    "CREATE PROCEDURE peek() { return (SELECT count(*) FROM secret); }",
]
ENDLESS = "SELECT count(*) FROM n a, n b, n c, n d, n e WHERE a.i + b.i + c.i + d.i + e.i < 0"


@pytest.fixture(scope="module")
def server():
    with contextlib.closing(Virtuoso()) as started:
        with contextlib.closing(started.connect()) as connection:
            for sql in SCHEMA:
                connection.execute(sql)
        for table in ("payroll", "rates"):
            started.admin(f"CREATE TABLE {table} (id integer)")
            started.admin(f"GRANT SELECT ON {table} TO PUBLIC")
        yield started


@pytest.fixture(scope="module")
def gateway(server):
    password = server.folder / "password"
    password.write_text(PASSWORD)
    password.chmod(0o600)
    keys = {"hostDsn": server.dsn(password=None), "password": {"file": str(password)},
            "allowedVerbs": ["SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "DROP"],
            "tables": {"deny": ["secret", "DBA.payroll"]}, "maxRowsPerQuery": 3}
    with Gateway([keys | {"alias": "db"},
                  keys | {"alias": "trusting", "functions": {"allow": ["*"]}},
                  keys | {"alias": "misread", "dialect": "postgres"}]) as started:
        yield started


@pytest.fixture(autouse=True)
def no_items(server):
    server.query("DELETE FROM item")


def test_values_arrive_exactly_and_with_their_types(gateway):
    with gateway.connect("db") as connection:
        cursor = connection.execute("SELECT * FROM v ORDER BY id")
        types = [connection.adapters.types[column.type_code].name for column in cursor.description]
        rows = cursor.fetchall()
        assert connection.execute("SELECT * FROM v ORDER BY id", binary=True).fetchall() == rows
        assert connection.execute("SELECT id * 5000000000 FROM v WHERE id = 1",
                                  binary=True).fetchall() == [(5000000000,)]
        assert not connection.notices
    assert types[1:] == [value[2] for value in VALUES]
    assert rows[1] == (2, *[None] * len(VALUES))
    assert gateway.psql("db", "SELECT * FROM v WHERE id = 1").stdout.rstrip("\n").split("|") == [
        "1", *(value[3] for value in VALUES)]


def test_pyodbc_gets_what_a_direct_connection_gets(server, gateway):
    # Directly, pyodbc gets only the low half of a BIGINT, which the driver calls an INTEGER.
    columns = ", ".join(f"c{i}" for i, value in enumerate(VALUES) if value[0] != "bigint")
    sql = f"SELECT {columns} FROM v ORDER BY id"
    with odbc.connect(gateway, "db") as connection:
        assert odbc.rows(connection.execute(sql)) == server.query(sql)
        connection.execute("INSERT INTO item (id, name, price) VALUES (?, ?, ?)",
                           1, "tea", Decimal("1.25"))
        connection.commit()
        assert odbc.rows(connection.cursor().primaryKeys("item"), "column_name") == [("id",)]
    assert server.query("SELECT name, price FROM item WHERE id = 1") == [("tea", Decimal("1.25"))]


def test_parameters_and_long_values_go_in_and_come_back(server, gateway):
    row = (2**62, "é😀'\\n{}?", Decimal("12345678.91"), 0.1 + 0.2, datetime.date(2024, 2, 29),
           datetime.datetime(2025, 3, 9, 2, 30, 0, 6), "é😀" * 50_000, bytes(range(256)) * 900)
    columns = "id, name, price, weight, made, seen, body, photo"

    async def round_trip():
        connection = await asyncpg.connect(gateway.url("db"))
        insert = f"INSERT INTO item ({columns}) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)"
        assert await connection.execute(insert, *row) == "INSERT 0 1"
        await connection.execute(insert, 1, *[None] * 7)
        select = f"SELECT {columns} FROM item WHERE id = $1"
        found = [tuple(await connection.fetchrow(select, key)) for key in (row[0], 1)]
        await connection.close()
        return found
    found, nulls = asyncio.run(round_trip())
    assert [left == right for left, right in zip(found, row)] == [True] * 8
    assert nulls == (1, *[None] * 7)
    assert server.query(f"SELECT {columns} FROM item WHERE id > 1")[0][1:] == row[1:]


def test_a_backslash_in_a_literal_is_a_backslash(gateway):
    assert gateway.query("db", r"SELECT 'C:\new\x41'") == [(r"C:\new\x41",)]


def test_text_is_not_garbled_on_its_way_into_nvarchar(server, gateway):
    with gateway.connect("db") as connection:
        with pytest.raises(psycopg.errors.FeatureNotSupported, match="charset_recode"):
            connection.execute("INSERT INTO item (id, title) VALUES (1, %s)", ["é😀"])
        connection.execute("INSERT INTO item (id, title) VALUES "
                           "(1, charset_recode(%s, 'UTF-8', '_WIDE_'))", ["é😀"])
        connection.execute("SELECT id FROM item WHERE title = 'é😀'")
        assert "charset_recode" in connection.notices[0][1]
    assert server.query("SELECT title FROM item") == [("é😀",)]


def test_transactions_are_real(server, gateway):
    with gateway.connect("db") as connection:
        for sql in ("BEGIN", "INSERT INTO item (id) VALUES (1)", "ROLLBACK",
                    "BEGIN ISOLATION LEVEL SERIALIZABLE", "INSERT INTO item (id) VALUES (2)",
                    "COMMIT", "INSERT INTO item (id) VALUES (3)",
                    "BEGIN", "INSERT INTO item (id) VALUES (4)"):
            connection.execute(sql)
        with pytest.raises(psycopg.IntegrityError):
            connection.execute("INSERT INTO item (id) VALUES (2)")
        assert connection.execute("COMMIT").statusmessage == "ROLLBACK"
        assert connection.execute("UPDATE item SET name = 'x'").statusmessage == "UPDATE 2"
        for sql in ("BEGIN", "SAVEPOINT s", "DELETE FROM item"):
            connection.execute(sql)
        with pytest.raises(psycopg.errors.FeatureNotSupported, match="no savepoints"):
            connection.execute("ROLLBACK TO s")
        for sql in ("ROLLBACK", "CREATE TABLE made (a varchar(9), b decimal(5,2), PRIMARY KEY (a))",
                    "DROP TABLE made", "BEGIN", "DELETE FROM item"):
            connection.execute(sql)
        connection.close()
    assert server.query("SELECT count(*), sum(length(name)) FROM item") == [(2, 2)]


def test_results_are_capped_and_say_so(gateway):
    with gateway.connect("db") as connection:
        for sql, count, cut in [("SELECT a.i FROM n a, n b, n c, n d, n e", 3, True),
                                ("SELECT TOP 50 i FROM n ORDER BY i", 3, True),
                                ("SELECT TOP 3 i FROM n", 3, False)]:
            connection.notices.clear()
            assert len(connection.execute(sql).fetchall()) == count, sql
            assert bool(connection.notices) == cut, sql


def is_idle(server):
    def ticks():
        return sum(map(int, Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:15]))
    before = ticks()
    time.sleep(0.3)
    return ticks() - before < 2


def test_a_late_read_ends_in_the_engine_and_a_late_write_is_not_committed(server, gateway):
    def time_out(sql):
        with gateway.connect("db") as connection:
            connection.execute("SET statement_timeout = 300")
            with pytest.raises(psycopg.OperationalError, match="statement timeout"):
                connection.execute(sql)

    def cancel():
        with gateway.connect("db") as connection:
            connection.execute("SET statement_timeout = 2000")
            connection.pgconn.send_query(ENDLESS.replace("< 0", "< -1").encode())
            wait_for(lambda: "< -1" in json.dumps(gateway.audit("statement")), "the query")
            wait_for(lambda: connection.cancel() or connection.pgconn.consume_input()
                     or not connection.pgconn.is_busy(), "the answer")
            answer = connection.pgconn.get_result()
            connection.close()
        assert answer.error_field(psycopg.pq.DiagnosticField.SQLSTATE) == b"57014"

    # Each takes seconds, for the engine looks at its timers only now and then.
    with contextlib.closing(server.connect()) as holder, ThreadPoolExecutor() as pool:
        holder.execute("INSERT INTO item (id, name) VALUES (1, 'old')")
        holder.autocommit = False
        holder.execute("UPDATE item SET price = 1")
        for job in [pool.submit(time_out, ENDLESS), pool.submit(cancel),
                    pool.submit(time_out, "UPDATE item SET name = 'late'")]:
            job.result()
        holder.rollback()
    wait_for(lambda: is_idle(server), "the engine's rest")
    assert server.query("SELECT name FROM item") == [("old",)]


def test_psql_lists_the_permitted_tables_alone(gateway):
    listed = gateway.psql("db", r"\dt *.*", r"\dv DBA.*", r"\d item").stdout
    for line in (f"{LOGIN}|item|table", "DBA|rates|table", "name|character varying(40)|",
                 "id|bigint||not null|", "price|numeric(10,2)|"):
        assert line in listed
    assert gateway.query("db", "SELECT count(*) FROM levee_catalog.tables") == [(4,)]
    assert gateway.query("db", "SELECT column_name, target_table FROM levee_catalog.foreign_keys"
                         ) == [("v_id", "v")]
    assert "secret" not in listed and "payroll" not in listed


@pytest.mark.parametrize("sql, reason", [
    ('SELECT * FROM "SECRET"', "table_denied"),
    (f'SELECT * FROM "{LOGIN}.secret"', "unclassifiable"),
    ("SELECT * FROM payroll", "table_denied"),
    ("SELECT * FROM PAYROLL", "table_denied"),
    ("SELECT KEY_TABLE FROM sys_keys", "table_denied"),
    ("SELECT count(*) FROM DBA.TABLE_COLS", "table_denied"),
    ("SELECT peek()", "function_denied"),
    ("SELECT complete_table_name('secret', 1)", "function_denied"),
    ("SELECT get_user()", "function_denied"),
    ("SELECT 1 AS sparql", "unclassifiable"),
])
def test_virtuosos_own_ways_to_a_denied_name_are_refused(server, gateway, sql, reason):
    if "sparql" not in sql:
        server.query(sql)
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match=reason):
        gateway.query("db", sql)


def test_ordinary_and_allowed_functions_run(gateway):
    assert gateway.query("db", "SELECT upper(left('ab', 1)), coalesce(mod(5, 3), 0), count(*), "
                         "CAST(7 AS varchar(3)) FROM rates") == [("A", 2, 0, "7")]
    assert gateway.query("trusting", "SELECT CAST(peek() AS integer)") == [(0,)]


def test_ways_to_query_text_files_programs_and_the_network_are_refused():
    statements = [f"SELECT {call}" for call in (
        "exec('x')", "\"exec\"('x')", "call('x')()", "exec_result('x')", "file_to_string('x')",
        "string_to_file('x', 'x', 0)", "system('x')", "run_executable('x', 1)", "http_get('x')",
        "http_client('x')", "xpath_eval('x', 1)", "rexecute('x', 'x')", "(SPARQL DESCRIBE <x>)",
        "* FROM (SPARQL SELECT * WHERE { ?s ?p ?o }) t", "* FROM peek()(a int) p")]
    statements += ["SPARQL LOAD <x>", "ATTACH TABLE x FROM 'x'"]
    answers = decide_offline("generic", statements, functions={"allow": ["x*", "s*", "e*", "h*"]})
    assert [sql for sql, answer in zip(statements, answers) if answer["decision"] != "deny"] == []


def test_doctor_says_what_is_lacking_and_refuses_another_dialect(gateway):
    report = levee("doctor", "--policy", gateway.policy).stdout
    for words in ("connects to OpenLink Virtuoso", "no second wall", "no cost guard", "no cancel",
                  "no clean-up", "which Virtuoso does not read"):
        assert words in report
