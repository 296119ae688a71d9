"""Parameters on hosts that give no types for them: inferring, decoding and binding."""
import asyncio
import datetime
from decimal import Decimal

import asyncpg
import psycopg
import pytest

from harness import Gateway
from harness.servers import ON_MYSQL

SCHEMA = """
CREATE TABLE item (id bigint PRIMARY KEY, name varchar(40), price decimal(10,2), weight double,
                   made date, seen datetime(6), photo blob, active {boolean});
INSERT INTO item (id, name, price, weight, made, seen) VALUES
    (1, 'one', 1.5, 0.25, '2024-01-01', '2024-01-01 10:00:00'),
    (2, 'two', 2.5, 0.5, '2024-01-02', '2024-01-02 10:00:00'),
    (3, '003', 3.5, 0.75, '2024-01-03', '2024-01-03 10:00:00');
CREATE VIEW totals AS SELECT name, count(*) AS n, max(made) AS latest FROM item GROUP BY name;
"""
pytestmark = pytest.mark.parametrize("kind", ["mysql", "sqlite"])


@pytest.fixture(scope="module")
def gateway(hosts):
    databases = [hosts.create("mysql", SCHEMA.format(boolean="bit(1)")),
                 hosts.create("sqlite", SCHEMA.format(boolean="boolean"))]
    verbs = ["SELECT", "INSERT", "UPDATE", "DELETE"]
    with Gateway([database.rule(database.kind, allowedVerbs=verbs)
                  for database in databases]) as started:
        yield started


def with_asyncpg(gateway, kind, work):
    async def connected():
        connection = await asyncpg.connect(gateway.url(kind))
        try:
            return await work(connection)
        finally:
            await connection.close()
    return asyncio.run(connected())


def untyped(connection, sql, *values):
    """Sends text without types, as node-postgres does."""
    result = connection.pgconn.exec_params(sql.encode(), [value.encode() for value in values])
    assert not result.error_message, (sql, result.error_message)
    return [result.get_value(row, 0).decode() for row in range(result.ntuples)]


PARAMETER_TYPES = [
    ("SELECT $1::int, $2::timestamptz, $3", "int4 timestamptz text"),
    ("SELECT 1 FROM item i WHERE i.id = $1 AND $2 <= price AND name <> $3", "int8 numeric text"),
    ("SELECT 1 FROM item WHERE id IN ($1, $2) OR made NOT IN ($3)", "int8 int8 date"),
    ("SELECT 1 FROM item WHERE seen BETWEEN $1 AND $2 AND active = $3", "timestamp timestamp bool"),
    ("SELECT 1 FROM item WHERE $1 BETWEEN weight AND 2 OR id LIKE $2", "float8 text"),
    ("SELECT 1 FROM item LIMIT $2 OFFSET $1", "int8 int8"),
    ("SELECT 1 FROM item LIMIT $1, $2", "int8 int8"),
    ("SELECT price * $1, $2 + id, weight / ($3) FROM item", "numeric int8 float8"),
    ("SELECT 1 FROM item WHERE ($1 IS NULL OR id = $1) AND id > -$2", "int8 int8"),
    ("SELECT name FROM item GROUP BY name HAVING count(*) > $1", "int8"),
    ("SELECT 1 FROM totals WHERE n > $1 AND latest < $2", "int8 date"),
    ("WITH c(k) AS (SELECT count(*) FROM item) SELECT 1 FROM c WHERE k = $1", "int8"),
    ("SELECT coalesce(weight, $1), substr(name, $2), lower($3) FROM item", "float8 int8 text"),
    ("SELECT CASE id WHEN $1 THEN $2 ELSE made END FROM item", "int8 date"),
    ("SELECT CAST($1 AS decimal(5,2)) FROM item WHERE $2 = (SELECT max(id) FROM item)",
     "numeric int8"),
    ("SELECT 1 FROM item WHERE (id, made) > ($1, $2) OR (made, id) IN (($3, $4))",
     "int8 date date int8"),
    ("UPDATE item SET photo = $1, price = price + $2 WHERE id = $3", "bytea numeric int8"),
    ("INSERT INTO item (made, id) VALUES ($1, $2), ($3, $4)", "date int8 date int8"),
    ("INSERT INTO item VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
     "int8 text numeric float8 date timestamp bytea bool"),
    ("INSERT INTO item (id, weight) SELECT $1, $2 FROM item WHERE made = $3", "int8 float8 date"),
]

COLUMN_TYPES = [
    ("SELECT count(*), sum(price), max(made), min(id), sum(weight) FROM item",
     "int8 numeric date int8 float8"),
    ("SELECT id + 1, price * 2, weight / 2, upper(name), x'00' FROM item",
     "int8 numeric float8 text bytea"),
    ("SELECT $1::int + id, CAST(weight AS decimal(5,2)), price * $2 FROM item",
     "int8 numeric numeric"),
    ("SELECT $1::date, i.*, (SELECT count(*) FROM item) n FROM (SELECT max(id) m FROM item) i",
     "date int8 int8"),
    ("SELECT n, latest FROM totals", "int8 date"),
    ("SELECT row_number() OVER (ORDER BY id), CASE WHEN id > 1 THEN weight END FROM item",
     "numeric float8" if ON_MYSQL else "int8 float8"),  # MySQL's row number is unsigned
    ("INSERT INTO item (id) VALUES ($1) RETURNING id, made", "int8 date"),
    ("DELETE FROM item WHERE id = $1 RETURNING price", "numeric"),
]


@pytest.mark.own_adapter
def test_types_are_told_before_anything_runs(gateway, kind):
    async def describe(connection):
        for sql, types in PARAMETER_TYPES:
            told = (await connection.prepare(sql)).get_parameters()
            assert " ".join(each.name for each in told) == types, sql
        for sql, types in COLUMN_TYPES:
            told = (await connection.prepare(sql)).get_attributes()
            assert " ".join(each.type.name for each in told) == types, sql
        assert await connection.fetchval("SELECT count(*) FROM item") == 3
    with_asyncpg(gateway, kind, describe)


@pytest.mark.own_adapter
def test_binary_values_go_in_and_come_back(gateway, kind):
    row = (2**62, "'); DROP -- é😀", Decimal("12345678.91"), 0.1 + 0.2, datetime.date(2024, 2, 29),
           datetime.datetime(2025, 3, 9, 2, 30, 0, 6), bytes(range(256)), True)

    async def round_trip(connection):
        insert = "INSERT INTO item VALUES ($1, $2, $3, $4, $5, $6, $7, $8)"
        assert await connection.execute(insert, *row) == "INSERT 0 1"
        source = "FROM item WHERE seen = $2 AND id = $1 AND $1 > 0 AND photo = $3"
        keys = row[0], row[5], row[6]
        if not ON_MYSQL:
            return await connection.fetchrow(f"DELETE {source} RETURNING *", *keys)
        found = await connection.fetchrow(f"SELECT * {source}", *keys)
        assert await connection.execute(f"DELETE {source}", *keys) == "DELETE 1"
        return found
    assert tuple(with_asyncpg(gateway, kind, round_trip)) == row


def test_untyped_text_takes_the_type_of_its_place(gateway, kind):
    with gateway.connect(kind) as connection:
        for sql, values, found in [
            ("SELECT id FROM item WHERE id + 0 = $1", ["2"], ["2"]),
            ("SELECT id FROM item WHERE name = $1", ["003"], ["3"]),
            ("SELECT id FROM item WHERE name = $1", ["3"], []),
            ("SELECT id FROM item WHERE id * $1 = 3", ["1.5"], ["2"]),
            ("SELECT id FROM item ORDER BY id LIMIT $2 OFFSET $1", ["1", "2"], ["2", "3"]),
            ("SELECT count(*) FROM item GROUP BY active HAVING count(*) > $1", ["2"], ["3"]),
            ("SELECT id FROM item WHERE made = $1", ["2024-01-02 +01"], ["2"]),
            ("SELECT id FROM item WHERE seen = $1", ["2024-01-02 10:00:00-08"], ["2"]),
            ("SELECT id FROM item WHERE seen = $1", ["2024-01-02T10:00:00.000+05:30"], ["2"]),
            ("SELECT id FROM item WHERE id = 1 AND coalesce(active, $1)", ["true"], ["1"]),
            ("SELECT hex(coalesce(photo, $1)) FROM item LIMIT 1", [r"\x00ff"], ["00FF"]),
            ("SELECT $1", ["007"], ["007"]),
        ]:
            assert untyped(connection, sql, *values) == found, sql


@pytest.mark.own_adapter
def test_typed_values_keep_their_meaning(gateway, kind):
    instant = datetime.datetime.fromisoformat("2024-01-02 12:00+02:00")
    seconds = "unix_timestamp(%s)" if kind == "mysql" else "unixepoch(%s)"
    digits = "12345678901234567890.0123456789"
    with gateway.connect(kind) as connection:
        row = connection.execute(f"SELECT {seconds}, %s, %s, %s, %s",
                                 [instant, Decimal(digits), False, b"", None]).fetchone()
    assert (row[0], str(row[1]), *row[2:]) == (instant.timestamp(), digits, 0, b"", None)


def test_a_parameter_that_the_host_cannot_take_is_refused_by_number(gateway, kind):
    with gateway.connect(kind) as connection:
        with pytest.raises(psycopg.errors.FeatureNotSupported, match=r"parameter \$2"):
            connection.execute("SELECT %s, %b", [1, [1, 2]])
        result = connection.pgconn.exec_params(b"SELECT $1", [b"many"], [23])
        assert b"$1 is not a valid integer" in result.error_message


@pytest.mark.own_adapter
def test_thousands_of_parameters_are_inferred_and_bound(gateway, kind):
    markers = ", ".join(f"${n}" for n in range(1, 20001))
    assert with_asyncpg(gateway, kind, lambda connection: connection.fetchval(
        f"SELECT count(*) FROM item WHERE id IN ({markers})", *range(2, 20002))) == 2
