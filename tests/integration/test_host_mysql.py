"""MariaDB and MySQL read a statement through Levee as they do directly, whatever their sql_mode."""
import asyncio
import contextlib

import asyncpg
import psycopg
import psycopg2
import pymysql
import pytest

from harness import Gateway
from harness.servers import ON_MYSQL, mysql_numbers

SCHEMA = """
CREATE TABLE t (id int PRIMARY KEY, name varchar(20) DEFAULT 'it''s');
INSERT INTO t VALUES (1, 'Ada');
CREATE TABLE secret (word text); INSERT INTO secret VALUES ('telltale');
CREATE TABLE grows (n int);
CREATE FUNCTION remode() RETURNS int NO SQL BEGIN SET SESSION sql_mode = 'ANSI'; RETURN 1; END;
"""
MODES = ["", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES", "PIPES_AS_CONCAT", "ANSI,NO_BACKSLASH_ESCAPES"]
if not ON_MYSQL:
    MODES.append("MSSQL,EMPTY_STRING_IS_NULL")
# Each of these means something else, or is an error, under one of the modes.
STATEMENTS = [
    'SELECT "name" FROM t', 'SELECT "t"."name" FROM "t"', 'SELECT word FROM "secret"',
    r"SELECT 'a\nb', 'c\\', N'\n' n", "SELECT name || '1' FROM t", r'SELECT 1 AS "a\"',
    r"SELECT 'a\', word FROM secret -- '", r"SELECT '\'', word FROM secret -- '",
    r'SELECT 1 AS "a\", word FROM secret -- "', r'SELECT "\"", word FROM secret -- "',
    r"SELECT @'a\', word FROM secret -- '", r'SELECT @"a\", word FROM secret -- "',
]


@pytest.fixture(scope="module")
def database(hosts):
    return hosts.create("mysql", SCHEMA)


@pytest.fixture(scope="module")
def gateway(database):
    with Gateway([database.rule("db", deniedVerbs=[], tables={"deny": ["secret"]}, maxScanRows=100,
                                functions={"allow": ["remode"]})]) as started:
        yield started


@contextlib.contextmanager
def sql_mode(database, mode):
    database.admin(f"SET GLOBAL sql_mode = '{mode}'")
    try:
        yield
    finally:
        database.admin("SET GLOBAL sql_mode = DEFAULT")


def answer(connection, sql):
    """Column names and rows, or None for an error."""
    cursor = connection.cursor()
    with contextlib.suppress(psycopg.ProgrammingError, pymysql.Error):
        cursor.execute(sql)
        return [column[0] for column in cursor.description], list(cursor)


@pytest.mark.parametrize("mode", MODES)
def test_a_statement_means_what_it_means_directly(database, gateway, mode):
    with sql_mode(database, mode), database.connect() as direct, gateway.connect("db") as proxied:
        proxied.execute("SELECT remode()")
        for sql in STATEMENTS + ["SELECT @@sql_mode"]:
            expected = answer(direct, sql)
            if "telltale" in str(expected):
                with pytest.raises(psycopg.errors.InsufficientPrivilege, match="table_denied"):
                    proxied.execute(sql)
            else:
                assert answer(proxied, sql) == expected, sql


@pytest.mark.parametrize("mode", MODES)
def test_values_that_drivers_write_into_the_text_arrive_whole(database, gateway, mode):
    values = ("a\\", "\\' OR '\"", b"\\\x00'")
    with sql_mode(database, mode):
        with contextlib.closing(psycopg2.connect(gateway.url("db"))) as connection:
            cursor = connection.cursor()
            cursor.execute("SELECT %s, %s, %s, user()", values)
            *texts, binary, user = cursor.fetchone()
            assert (*texts, bytes(binary), user) == (*values, "levee")
        assert gateway.query("db", "SELECT %s, %s, hex(%s)", values) == [(*values[:2], "5C0027")]
        assert [row[0] for row in gateway.query("db", "DESCRIBE t")] == ["id", "name"]


def test_a_client_cannot_change_the_mode(gateway):
    refused = ["SET sql_mode = 'ANSI'", "SET @@session.sql_mode = 'ANSI'",
               "SET STATEMENT sql_mode = 'ANSI' FOR SELECT 1", "SELECT 1 /*!80000 + 1 */"]
    if ON_MYSQL:
        refused.append("SELECT /*+ SET_VAR(sql_mode = 'ANSI') */ 1")
    with gateway.connect("db") as connection:
        for sql in refused:
            with pytest.raises(psycopg.Error):
                connection.execute(sql)
        assert connection.execute('SELECT "name" FROM t').fetchall() == [("name",)]


@pytest.mark.not_on_mysql
def test_a_mode_with_a_grammar_of_its_own_is_refused_by_name(database, gateway):
    with sql_mode(database, "ORACLE"):
        with pytest.raises(psycopg.OperationalError, match="sql_mode has ORACLE"):
            gateway.query("db", "SELECT 1")


def test_a_hint_does_not_lift_the_timeout(gateway):
    with gateway.connect("db") as connection:
        connection.execute("SET statement_timeout = 100")
        with pytest.raises(psycopg.errors.QueryCanceled):
            connection.execute("SELECT /*+ MAX_EXECUTION_TIME(60000) */ "
                               "benchmark(100000000000, md5('x'))")


def test_the_cost_guard_goes_by_a_tables_present_size(database, gateway):
    assert gateway.query("db", "SELECT sum(n) FROM grows") == [(None,)]
    database.query("SELECT table_rows FROM information_schema.tables WHERE table_name = 'grows'")
    database.execute(f"INSERT INTO grows SELECT seq FROM {mysql_numbers(1000)}")
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="plan_too_expensive"):
        gateway.query("db", "SELECT sum(n) FROM grows")


def test_an_upsert_may_name_its_new_row(database, gateway):
    forms = ["ON DUPLICATE KEY UPDATE name = VALUES(name)"]
    if ON_MYSQL:
        forms += ["AS new ON DUPLICATE KEY UPDATE name = new.name",
                  "AS new (a, b) ON DUPLICATE KEY UPDATE name = b"]
    with gateway.connect("db", autocommit=False) as connection:
        for n, form in enumerate(forms):
            connection.execute(f"INSERT INTO t VALUES (1, %s) {form}", [f"v{n}"])
            assert connection.execute("SELECT name FROM t").fetchall() == [(f"v{n}",)]
        connection.rollback()
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match="table_denied"):
            connection.execute(f"INSERT INTO t VALUES (1, 'x') {forms[-1]}, "
                               "id = (SELECT count(*) FROM secret)")


@pytest.mark.parametrize("prepare", [False, True])
@pytest.mark.parametrize("keys", [{}, {"maxRowsPerWrite": 9, "tables": {"rows": {"n": "a > 0"}}}])
def test_the_counters_tell_of_the_clients_last_statement(hosts, serve, prepare, keys):
    database = hosts.create("mysql", "CREATE TABLE n (id int PRIMARY KEY, a int NOT NULL)")
    gateway = serve([database.rule("db", deniedVerbs=[], maxRowsPerQuery=2, **keys)])
    with gateway.connect("db") as connection:
        def after(*statements):
            for sql in statements:
                cursor = connection.execute(sql, prepare=prepare)
            assert cursor.description[0].name == sql.removeprefix("SELECT ")
            return cursor.fetchone()[0]

        assert after("INSERT INTO n VALUES (1, 1), (2, 2), (3, 3)", "SELECT ROW_COUNT()") == 3
        assert after("SELECT ROW_COUNT()") == -1
        assert after("BEGIN", "UPDATE n SET a = 5 WHERE id > 1", "SELECT row_count() + 1") == 3
        assert after("INSERT INTO n VALUES (4, 4)", "INSERT INTO n VALUES (5, ROW_COUNT() + 6)",
                     "COMMIT", "SELECT (SELECT a FROM n WHERE id = 5) - ROW_COUNT()") == 7
        for rest in ("* FROM n LIMIT 1", "* FROM n", "1 / 0 FROM n ORDER BY a LIMIT 1, 1"):
            assert after(f"SELECT SQL_CALC_FOUND_ROWS {rest}", "SELECT FOUND_ROWS()") == 5
        assert after("SELECT * FROM n WHERE id < 3", "SELECT `found_rows` ()") == 2
        for sql in ("SELECT * FROM n", "SELECT * FROM n LIMIT 1, 1", "DELETE FROM n WHERE id = 9"):
            with pytest.raises(psycopg.errors.FeatureNotSupported, match="SQL_CALC_FOUND_ROWS"):
                after(sql, "SELECT FOUND_ROWS()")


@pytest.mark.parametrize("sql, sqlstate", [
    ("SELECT * FROM t WHERE rank() OVER (ORDER BY id) = 1", "42P20"),
    ("SELECT rank() OVER absent FROM t", "42P20"),
    ("WITH RECURSIVE r AS (SELECT * FROM r) SELECT * FROM r", "42P19"),
    ("WITH r (a, b) AS (SELECT 1) SELECT * FROM r", "42601"),
    ("SELECT *", "42601"),
    ("SELECT concat(_latin1'a', _latin2'a', _latin5'a')", "42P21"),
    ("INSERT INTO t VALUES ((SELECT max(id) + 1 FROM t), 'x')" if ON_MYSQL else
     "INSERT DELAYED INTO t VALUES (2, 'x')", "0A000"),
])
def test_a_mistake_in_a_query_is_no_internal_error(gateway, sql, sqlstate):
    with pytest.raises(psycopg.Error) as caught:
        gateway.query("db", sql)
    assert caught.value.sqlstate == sqlstate


def test_a_definition_that_answers_with_a_report_keeps_the_connection(database, gateway):
    database.execute("CREATE TABLE parts (a int) PARTITION BY HASH (a) PARTITIONS 2")
    with gateway.connect("db") as connection:
        for verb in ("ANALYZE", "CHECK", "OPTIMIZE"):
            connection.execute(f"ALTER TABLE parts {verb} PARTITION p1")
            assert connection.execute("SELECT count(*) FROM parts").fetchall() == [(0,)]
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState):
            connection.execute("ALTER TABLE parts CHECK PARTITION absent")
        assert connection.execute("SELECT count(*) FROM parts").fetchall() == [(0,)]


@pytest.mark.not_on_mysql
def test_a_prepared_delete_that_can_match_nothing_returns_no_rows(gateway):
    async def delete():
        connection = await asyncpg.connect(gateway.url("db"))
        rows = await connection.fetch("DELETE FROM t WHERE 1 = 0 RETURNING id, name")
        await connection.close()
        return rows

    assert asyncio.run(delete()) == []
