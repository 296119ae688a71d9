"""What a client reads through the gateway is what the host holds."""
import asyncio
import datetime
import json
from decimal import Decimal

import asyncpg
import psycopg
import psycopg2
import pytest

from harness import CASES, Gateway

FIVE_ROWS = "CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3), (4), (5);"
MEGABYTE = "é😀" * 200_000

# A column's type, a literal, the OID that it arrives as, and its text.
VALUES = {
    "mysql": [
        ("tinyint", "-128", 21, "-128"),
        ("smallint unsigned", "65535", 23, "65535"),
        ("int unsigned", "4294967295", 20, "4294967295"),
        ("int(8) zerofill", "42", 20, "42"),
        ("bigint", "-9223372036854775808", 20, "-9223372036854775808"),
        ("bigint unsigned", "18446744073709551615", 1700, "18446744073709551615"),
        ("decimal(65,30)", "-" + "9" * 35 + "." + "1" * 30, 1700, "-" + "9" * 35 + "." + "1" * 30),
        ("double", "0.1e0 + 0.2e0", 701, "0.30000000000000004"),
        ("double", "1e300", 701, "1e+300"),
        ("float", "1.2345678", 700, "1.2345678"),
        ("bit(1)", "1", 16, "t"),
        ("bit(12)", "b'101000000001'", 20, "2561"),
        ("bit(64)", "18446744073709551615", 1700, "18446744073709551615"),
        ("year", "2024", 21, "2024"),
        ("date", "'2024-02-29'", 1082, "2024-02-29"),
        ("date", "'0000-00-00'", 25, "0000-00-00"),
        ("datetime", "'2024-00-00 00:00:00'", 25, "2024-00-00 00:00:00"),
        ("datetime(6)", "'2025-03-09 02:30:00.000001'", 1114, "2025-03-09 02:30:00.000001"),
        ("time(3)", "'23:59:59.123'", 1083, "23:59:59.123"),
        ("time", "'-838:59:59'", 25, "-838:59:59"),
        ("varchar(10)", "''", 1043, ""),
        ("varchar(10)", "NULL", 1043, None),
        ("varchar(10) character set latin1", "'né'", 1043, "né"),
        ("varchar(10) collate utf8mb4_bin", "'😀'", 1043, "😀"),
        ("text", "repeat('x', 255)", 25, "x" * 255),
        ("text", "repeat('x', 256)", 25, "x" * 256),
        ("longtext", "repeat('é😀', 200000)", 25, MEGABYTE),
        ("json", "'{\"a\": 1}'", 25, '{"a": 1}'),
        ("enum('int','text')", "'text'", 25, "text"),
        ("varbinary(4)", "x'00ff5c'", 17, r"\x00ff5c"),
        ("blob", "''", 17, r"\x"),
        ("blob", "repeat(x'00ff', 300)", 17, r"\x" + "00ff" * 300),
    ],
    "sqlite": [
        ("integer", "9223372036854775807", 20, "9223372036854775807"),
        ("integer", "'n/a'", 25, "n/a"),
        ("integer", "1.5", 701, "1.5"),
        ("real", "0.1 + 0.2", 701, "0.30000000000000004"),
        ("real", "-9e999", 701, "-Infinity"),
        ("numeric(10,2)", "0.99", 1700, "0.99"),
        ("boolean", "1", 16, "t"),
        ("boolean", "2", 20, "2"),
        ("date", "'2024-02-29'", 1082, "2024-02-29"),
        ("date", "'2023-02-29'", 25, "2023-02-29"),
        ("datetime", "'2025-03-09 02:30:00.5'", 1114, "2025-03-09 02:30:00.5"),
        ("datetime", "'2025-03-09T02:30:00+02:00'", 25, "2025-03-09T02:30:00+02:00"),
        ("datetime", "1700000000", 20, "1700000000"),
        ("nvarchar(10)", "''", 1043, ""),
        ("nvarchar(10)", "NULL", 1043, None),
        ("text", "replace(hex(zeroblob(200000)), '00', 'é😀')", 25, MEGABYTE),
        ("text", "CAST(x'6ee9' AS text)", 25, r"\x6ee9"),
        ("text", "'a' || char(0) || 'b'", 25, r"\x610062"),
        ("blob", "x'00ff5c'", 17, r"\x00ff5c"),
        ("blob", "x''", 17, r"\x"),
        ("blob", "'words'", 25, "words"),
        ("", "7", 20, "7"),
    ],
}


def values_script(kind):
    columns = ", ".join(f"c{i} {value[0]}" for i, value in enumerate(VALUES[kind]))
    literals = ", ".join(value[1] for value in VALUES[kind])
    return f"CREATE TABLE v ({columns}); INSERT INTO v VALUES ({literals});"


@pytest.fixture(scope="module")
def gateway(hosts):
    postgres = hosts.create("postgres", FIVE_ROWS)
    databases = [
        postgres, postgres.through("libpq"),
        hosts.create("mysql", "SET sql_mode = 'STRICT_ALL_TABLES';"  # admits zero dates
                     + FIVE_ROWS + values_script("mysql")),
        hosts.create("sqlite", FIVE_ROWS + values_script("sqlite") + """
            CREATE TABLE mixed (n integer, price numeric(4,2), code varchar(2));
            INSERT INTO mixed VALUES (1, 1.5, 'ab'), (2.5, 1.125, 'abc'), ('three', 3, 'a');"""),
    ]
    with Gateway([database.rule(database.kind, maxRowsPerQuery=3)
                  for database in databases]) as started:
        yield started


def raw(connection, sql):
    """The result as it came over the wire."""
    result = connection.execute(sql).pgresult
    return result, [[None if (value := result.get_value(row, column)) is None else value.decode()
                     for column in range(result.nfields)] for row in range(result.ntuples)]


@pytest.mark.own_adapter
def test_the_live_cases_hold(gateway, kind):
    cases = [json.loads(line) for line in (CASES / "results.jsonl").read_text().splitlines()]
    cases = [case for case in cases if case["dialect"] == kind.replace("libpq", "postgres")]
    assert cases
    with gateway.connect(kind) as connection:
        for case in cases:
            connection.notices.clear()
            result, rows = raw(connection, case["sql"])
            assert rows == case["rows"], case
            assert any("truncated" in text for _, text in connection.notices) == case["truncated"]
            names = [result.fname(i).decode() for i in range(result.nfields)]
            assert names == case.get("columns", names)


@pytest.mark.own_adapter
@pytest.mark.parametrize("kind", VALUES)
def test_values_arrive_exactly_and_with_their_types(gateway, kind):
    with gateway.connect(kind) as connection:
        result, [row] = raw(connection, "SELECT * FROM v")
    for i, (declared, _, oid, text) in enumerate(VALUES[kind]):
        assert (result.ftype(i), row[i] == text) == (oid, True), (declared, repr(row[i])[:80])


@pytest.mark.parametrize("kind", VALUES)
def test_binary_results_equal_text_results(gateway, kind):
    with gateway.connect(kind) as connection:
        text = connection.execute("SELECT * FROM v").fetchone()
        binary = connection.execute("SELECT * FROM v", binary=True).fetchone()
    for (declared, *_), left, right in zip(VALUES[kind], text, binary):
        assert left == (pytest.approx(right) if declared == "float" else right), declared


def test_modifiers_tell_length_precision_and_scale(gateway):
    with gateway.connect("mysql") as connection:
        number, text = connection.execute("SELECT c6, c20 FROM v").description
    assert (number.precision, number.scale, text.display_size) == (65, 30, 10)


def test_sqlite_columns_take_a_type_that_all_their_values_fit(gateway):
    with psycopg2.connect(gateway.url("sqlite")) as connection:
        cursor = connection.cursor()
        for limit, numbers, scale in [(1, [1], 2), (2, [1, Decimal("2.5")], 65535),
                                      (3, ["1", "2.5", "three"], 65535)]:
            cursor.execute(f"SELECT * FROM mixed LIMIT {limit}")
            assert [row[0] for row in cursor] == numbers
            assert cursor.description[1].scale == scale
    connection.close()


def test_text_that_is_not_utf8_comes_with_a_warning(gateway):
    with gateway.connect("sqlite") as connection:
        connection.execute("SELECT CAST(x'6ee9' AS text)")
        assert "not UTF-8" in connection.notices[0][1]


@pytest.mark.parametrize("kind, misfit, cast", [
    ("sqlite", "SELECT c1 FROM v", "SELECT CAST(c1 AS text) FROM v"),
    ("mysql", "SELECT c15 FROM v", "SELECT CAST(c15 AS char) FROM v"),
])
def test_a_value_that_does_not_fit_its_binary_format_is_an_error(gateway, kind, misfit, cast):
    async def read():
        connection = await asyncpg.connect(gateway.url(kind))
        with pytest.raises(asyncpg.DataError, match="cast the column to text"):
            await connection.fetch(misfit)
        assert await connection.fetchval(cast) in ("n/a", "0000-00-00")
        await connection.close()
    asyncio.run(read())


@pytest.mark.own_adapter
@pytest.mark.parametrize("kind", VALUES)
def test_columns_are_named_as_the_engine_names_them(gateway, kind):
    with gateway.connect(kind) as connection:
        cursor = connection.execute("SELECT 1.5, t.id, id  +1, count(*) `a.b` FROM t GROUP BY id")
        assert [column.name for column in cursor.description] == ["1.5", "id", "id  +1", "a.b"]


@pytest.mark.own_adapter
@pytest.mark.parametrize("kind, sql, value", [
    ("mysql", "SELECT 5 --1", 6),
    ("mysql", "SELECT 'it\\'s -- # /* ? {fn now()}'", "it's -- # /* ? {fn now()}"),
    ("mysql", 'SELECT "text"', "text"),
    ("sqlite", "SELECT -- it's\n'sec{}ret ?'", "sec{}ret ?"),
    ("sqlite", "SELECT date('2024-01-31', '+1 day')", "2024-02-01"),
    ("mysql", "SELECT DATE '2024-01-31' + INTERVAL 1 DAY", datetime.date(2024, 2, 1)),
])
def test_no_driver_rewrites_the_statement(gateway, kind, sql, value):
    assert gateway.query(kind, sql) == [(value,)]


def test_a_hosts_warning_is_passed_on_once(gateway):
    with gateway.connect("mysql") as connection:
        assert connection.execute("SELECT 1 + '1x'").fetchall() == [(2,)]
        connection.execute("SELECT 1")
        assert [sqlstate for sqlstate, _ in connection.notices] == ["01000"]


@pytest.mark.parametrize("kind", VALUES)
def test_errors_have_postgresqls_sqlstates(gateway, kind):
    with gateway.connect(kind) as connection:
        for sql, sqlstate in [("SELECT * FROM absent", "42P01"), ("SELECT absent FROM t", "42703"),
                              ("SELECT id FROM t a, t b", "42702"), ("SELECT 1 +* 2", "42601"),
                              ("SELECT absent(1)", "42883"),
                              ("SELECT abs(-9223372036854775807 - 1)", "22003")]:
            with pytest.raises(psycopg.Error) as raised:
                connection.execute(sql)
            assert raised.value.sqlstate == sqlstate, sql


def test_sqlite_views_that_nest_without_end_or_deeply_are_read(hosts, serve):
    chain = "".join(f"CREATE VIEW v{n + 1} AS SELECT a + 1 AS a FROM v{n};" for n in range(100))
    database = hosts.create("sqlite", f"""
        CREATE TABLE v0 (a integer); INSERT INTO v0 VALUES (1); {chain}
        CREATE VIEW circle (c) AS WITH x AS (SELECT * FROM circle) SELECT * FROM v0""")
    gateway = serve([database.rule("db")])
    assert gateway.query("db", "SELECT * FROM circle") == [(1,)]
    assert gateway.query("db", "SELECT * FROM v100") == [(101,)]
