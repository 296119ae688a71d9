"""Queries that start otherwise than with SELECT, and results and constants of unusual shapes."""
import psycopg
import pytest

from harness import Gateway
from harness.servers import ON_MYSQL
from harness.wire import SYNC, Wire, bind, describe, execute, parse, query

SCHEMA = ("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE secret (id int);"
          "INSERT INTO t VALUES (1), (2), (3), (4), (5)")


@pytest.fixture(scope="module")
def gateway(hosts):
    rules = [hosts.create(kind, SCHEMA).rule(kind, allowedVerbs=["SELECT", "DELETE"],
                                             tables={"deny": ["secret"]}, maxRowsPerQuery=3)
             for kind in ("postgres", "mysql", "sqlite")]
    with Gateway(rules) as gateway:
        yield gateway


@pytest.mark.own_adapter
@pytest.mark.parametrize("alias, sql, rows, is_cut", [
    (alias, *case) for aliases, *case in [
        ("postgres mysql", "(SELECT id FROM t ORDER BY 1)", [1, 2, 3], True),
        ("postgres mysql", "((SELECT id FROM t ORDER BY 1 DESC LIMIT 2))", [5, 4], False),
        ("postgres mysql", "(SELECT id FROM t ORDER BY 1 LIMIT 9)", [1, 2, 3], True),
        ("postgres mysql", "(SELECT id FROM t ORDER BY 1 LIMIT 1) UNION ALL "
                           "(SELECT id FROM t WHERE id = 5) ORDER BY 1 DESC", [5, 1], False),
        ("postgres mysql", "TABLE t ORDER BY id DESC", [5, 4, 3], True),
        ("postgres sqlite", "VALUES (7), (8), (9), (10)", [7, 8, 9], True),
        ("mysql", "VALUES ROW(7), ROW(8), ROW(9), ROW(10)" if ON_MYSQL else
         "VALUES (7), (8), (9), (10)", [7, 8, 9], True),
    ] for alias in aliases.split()])
def test_a_query_of_any_form_is_answered_and_capped(gateway, alias, sql, rows, is_cut):
    with gateway.connect(alias) as connection:
        cursor = connection.execute(sql)
        assert ([row[0] for row in cursor], cursor.statusmessage) == (rows, f"SELECT {len(rows)}")
        assert [code for code, _ in connection.notices] == ["01000"] * is_cut


@pytest.mark.own_adapter
@pytest.mark.parametrize("alias, sql, words", [
    ("postgres", "TABLE secret", "table_denied"), ("mysql", "TABLE secret", "table_denied"),
    ("sqlite", "(SELECT 1)", r"write SELECT \* FROM \(...\)"),
    ("mysql", "PREPARE p FROM 'SELECT 1'", "PostgreSQL hosts only"),
    ("postgres", "DELETE FROM t WHERE CURRENT OF c", "CURRENT OF; fetch the row's key"),
    ("postgres", "vacuum analyze t", "VACUUM is upkeep of the host"),
    ("sqlite", "VACUUM", "VACUUM is upkeep of the host"),
    ("mysql", "ANALYZE TABLE t", "ANALYZE is upkeep of the host"),
    ("mysql", "ANALYZE SELECT FROM t", '"FROM" is not understood'),
    ("postgres", "CREATE EXTENSION IF NOT EXISTS hstore", "CREATE EXTENSION loads .* pg_extension"),
    ("postgres", "DROP ROLE r", "DROP ROLE changes the server"),
    ("postgres", "REFRESH MATERIALIZED VIEW v", "REFRESH MATERIALIZED VIEW .* create it again"),
    ("postgres", "COMMIT PREPARED 'x'", "COMMIT PREPARED .* use COMMIT"),
    ("postgres", "LISTEN x", "LISTEN .* poll a table"), ("mysql", "USE x", "USE .* schema.table"),
    ("mysql", "LOCK TABLES t WRITE", "LOCK TABLES .* FOR UPDATE"),
    ("sqlite", "PRAGMA table_info(t)", "PRAGMA .* information_schema"),
    ("postgres", "DISCARD TEMP", "this form of DISCARD .* write DISCARD ALL"),
    ("postgres", "SET ROLE r", "the role cannot be changed.* another alias"),
    ("postgres", "SET transaction_timeout = '1h'", "no such timer; set statement_timeout"),
    ("postgres", "SELECT set_config('work_mem', '1TB', false)", "a setting that SET may change"),
    ("postgres", "SELECT 'a' /* */\n'b'", "write them as one")])
def test_a_refusal_names_the_construct(gateway, alias, sql, words):
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match=words):
        gateway.query(alias, sql)


def test_a_catalog_read_as_a_table_is_filtered(gateway):
    assert "secret" not in str(gateway.query("postgres", "TABLE pg_tables"))
    assert gateway.query("postgres", "(SELECT tablename FROM pg_tables WHERE schemaname = "
                                     "'public')") == [("t",)]


def test_a_string_continues_on_the_next_line(gateway):
    assert gateway.query("postgres", "SELECT 'a''' -- it's\n\n''\r'b', E'c'\n'\\x64'") == [
        ("a'b", "cd")]
    with gateway.connect("postgres") as connection:
        connection.execute("SET application_name = 'a''' \n''\n'b'")
        assert connection.execute("SHOW application_name").fetchall() == [("a'b",)]


def test_a_result_without_columns_is_described(gateway):
    none = "SELECT FROM t WHERE false"
    with Wire(gateway.port, "postgres") as wire:
        assert wire.ask(query(none)) == ["T", "C SELECT 0", "Z I"]
        assert wire.ask(parse(none), describe("S"), bind(), describe("P"), execute(), SYNC) == [
            "1", "t", "T", "2", "T", "C SELECT 0", "Z I"]
        assert wire.ask(parse("SELECT FROM t LIMIT 2"), bind(), execute(rows=1), execute(),
                        SYNC) == ["1", "2", "D ", "s", "D ", "C SELECT 1", "Z I"]
