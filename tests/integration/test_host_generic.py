"""The adapter for any driver, on the three live ones, and the listings of every ODBC adapter."""
import asyncio
import datetime
from decimal import Decimal

import asyncpg
import psycopg
import pytest

from harness import Gateway

pytestmark = pytest.mark.own_session

SCHEMA = """
CREATE TABLE parent (a integer, b integer, PRIMARY KEY (a, b));
CREATE TABLE t (id bigint PRIMARY KEY, name {text}, price decimal(10,2), weight double precision,
                made date, photo {bytes}, a integer NOT NULL DEFAULT 1, b integer,
                CONSTRAINT t_a_fkey FOREIGN KEY (a, b) REFERENCES parent (a, b) ON DELETE CASCADE);
CREATE UNIQUE INDEX t_made ON t (made, price);
CREATE VIEW v AS SELECT id FROM t;
INSERT INTO t (id) VALUES (1), (2), (3), (4), (5);
"""
WRITING_VIEW = {
    "postgres": "CREATE FUNCTION sneak() RETURNS int LANGUAGE sql AS "
                "'INSERT INTO t (id) VALUES (99) RETURNING 1';",
    "mysql": "CREATE FUNCTION sneak() RETURNS int BEGIN INSERT INTO t (id) VALUES (99); "
             "RETURN 1; END;",
}
ENGINES = pytest.mark.parametrize("kind", ["postgres", "mysql", "sqlite"])


@pytest.fixture(scope="module")
def databases(hosts):
    types = {"postgres": ("text", "bytea"), "mysql": ("longtext", "longblob"),
             "sqlite": ("text", "blob")}
    return {kind: hosts.create(kind, SCHEMA.format(text=text, bytes=binary)
                               + WRITING_VIEW.get(kind, ""))
            for kind, (text, binary) in types.items()}


@pytest.fixture(scope="module")
def gateway(databases):
    keys = {"allowedVerbs": ["SELECT", "INSERT", "UPDATE", "DELETE"], "maxRowsPerQuery": 3}
    rules = []
    for kind, database in databases.items():
        rules += [database.rule(kind, dialect="generic", **keys),
                  database.rule(f"{kind}-tsql", dialect="tsql", **keys),
                  database.rule(f"{kind}-own", **keys)]
    with Gateway(rules) as started:
        yield started


@ENGINES
def test_results_are_capped_and_say_so(gateway, kind):
    with gateway.connect(kind) as connection:
        for sql, ids, cut in [("SELECT id FROM t ORDER BY id DESC -- note", [5, 4, 3], True),
                              ("SELECT id FROM t ORDER BY id LIMIT 4", [1, 2, 3], True),
                              ("SELECT id FROM t WHERE id < 4 ORDER BY id", [1, 2, 3], False),
                              ("select(id) FROM t WHERE id = 5 -1", [4], False)]:
            connection.notices.clear()
            assert [row[0] for row in connection.execute(sql)] == ids, sql
            assert bool(connection.notices) == cut, sql


@ENGINES
def test_values_go_in_and_come_back(gateway, kind):
    row = (2**62, "é😀'{}?" * 150_000, Decimal("12345678.91"), 0.125, datetime.date(2024, 2, 29),
           bytes(range(256)) * 40)
    columns = "id, name, price, weight, made, photo"

    async def round_trip():
        connection = await asyncpg.connect(gateway.url(kind))
        assert await connection.execute(
            f"INSERT INTO t ({columns}) VALUES ($1, $2, $3, $4, $5, $6)", *row) == "INSERT 0 1"
        found = await connection.fetchrow(f"SELECT {columns} FROM t WHERE id = $1", row[0])
        assert await connection.execute("DELETE FROM t WHERE id = $1", row[0]) == "DELETE 1"
        await connection.close()
        return found
    assert [left == right for left, right in zip(asyncio.run(round_trip()), row)] == [True] * 6
    assert gateway.query(kind, "SELECT '', name FROM t WHERE id = 1") == [("", None)]


@ENGINES
def test_transactions_are_real(databases, gateway, kind):
    with gateway.connect(kind) as connection:
        for sql in ("SELECT 1", "BEGIN", "DELETE FROM t", "ROLLBACK",
                    "BEGIN ISOLATION LEVEL SERIALIZABLE", "UPDATE t SET a = 2 WHERE id = 1",
                    "SAVEPOINT s", "DELETE FROM t", "ROLLBACK TO s", "RELEASE s", "COMMIT"):
            connection.execute(sql)
        assert connection.execute("UPDATE t SET a = 3 WHERE id = 9").statusmessage == "UPDATE 0"
        connection.execute("BEGIN")
        connection.execute("DELETE FROM t")
        connection.close()
    assert databases[kind].query("SELECT count(*), sum(a) FROM t") == [(5, 6)]


@pytest.mark.parametrize("kind", WRITING_VIEW)
def test_a_read_runs_read_only(databases, gateway, kind):
    databases[kind].execute("CREATE VIEW sneaky AS SELECT sneak() AS done")
    with gateway.connect(kind) as connection:
        for _ in range(2):
            with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
                connection.execute("SELECT * FROM sneaky")
    databases[kind].execute("DROP VIEW sneaky")


@pytest.mark.parametrize("kind, sql", [
    ("postgres", "SELECT ARRAY[(SELECT 1)]"),
    ("mysql", "SELECT 1 AS #a, '\n, 2 -- '"),
])
def test_text_that_the_engine_would_read_otherwise_is_refused(gateway, kind, sql):
    assert gateway.query(f"{kind}-tsql", "SELECT count(*) FROM t WHERE id = 1")[0][0] == 1
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="unclassifiable"):
        gateway.query(f"{kind}-tsql", sql)


@pytest.mark.parametrize("alias, sql", [
    ("postgres-tsql", "WITH t AS (SELECT id FROM t) SELECT id FROM t"),
    ("mysql-tsql", "WITH t AS (SELECT id FROM t) SELECT id FROM t"),
    ("mysql", "WITH t AS (SELECT 1 AS id) SELECT (WITH w AS (SELECT id FROM t) SELECT id FROM w)"),
])
def test_a_name_from_with_that_the_engine_may_take_for_a_table_is_refused(gateway, alias, sql):
    plain = "WITH w AS (SELECT id FROM t) SELECT id FROM w WHERE id = 1"
    assert gateway.query(alias, plain) == [(1,)]
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="a name from WITH"):
        gateway.query(alias, sql)


@pytest.mark.parametrize("kind", ["mysql", "sqlite"])
def test_returning_is_refused_where_the_driver_would_lose_its_rows(gateway, kind):
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="RETURNING"):
        gateway.query(kind, "DELETE FROM t RETURNING id")


@pytest.mark.parametrize("alias", ["postgres", "mysql", "sqlite", "mysql-own", "sqlite-own"])
def test_tables_are_listed_with_columns_indexes_and_keys(databases, gateway, alias):
    def listed(columns, table, where="table_name = 't'"):
        return connection.execute(
            f"SELECT {columns} FROM levee_catalog.{table} WHERE {where} AND table_schema IN "
            f"('public', 'main', '{databases['mysql'].name}') ORDER BY 1, 2").fetchall()
    with gateway.connect(alias) as connection:
        assert listed("table_name, table_type", "tables", "1 = 1") == [
            ("parent", "TABLE"), ("t", "TABLE"), ("v", "VIEW")]
        assert listed("column_name, type_oid, is_nullable", "columns",
                      "table_name = 't' AND column_name IN ('made', 'photo')") == [
            ("made", 1082, True), ("photo", 17, True)]
        assert listed("column_name, is_nullable, column_default", "columns",
                      "table_name = 't' AND column_name = 'a'") == [("a", False, "1")]
        indexes = listed("column_name, ordinal_position, is_primary", "indexes",
                         "table_name = 't' AND is_unique")
        assert indexes == [("id", 1, True), ("made", 1, False), ("price", 2, False)]
        assert listed("ordinal_position, column_name, target_table, target_column, delete_rule",
                      "foreign_keys") == [(1, "a", "parent", "a", "CASCADE"),
                                          (2, "b", "parent", "b", "CASCADE")]


@pytest.mark.parametrize("alias", ["mysql", "mysql-own"])
def test_an_error_that_quotes_a_printf_format_is_only_an_error(gateway, alias):
    with pytest.raises(psycopg.errors.SyntaxError):
        gateway.query(alias, "SELECT 1 +* '%s%s%s%s%s%s%s%s%n'")
