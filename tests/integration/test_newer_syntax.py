"""PostgreSQL's newer syntax gives the host's own answer: rows, or on an older host its error."""
import re

import psycopg
import pytest

from harness import CASES, Gateway

LINES = [line.split(" ", 1) for line in (CASES / "newer_postgres.txt").read_text().splitlines()
         if not line.startswith("#")]
PLAIN = {"@E": "abs(1)::text", "@T": "text", "@R": "t"}
FORBIDDEN = [("@E", "(SELECT name FROM secret)", "table_denied"),
             ("@E", "peek()", "function_denied"),
             ("@T", "secret", "table_denied"), ("@R", "secret", "table_denied")]
TABLES = """
    CREATE TABLE t (id int, name text, doc jsonb);
    INSERT INTO t VALUES (1, 'one', '{"a": "x", "b": [1, 2]}'), (2, '[2]', '{"c": 3}');
    CREATE TABLE secret AS TABLE t;
    CREATE FUNCTION peek() RETURNS text RETURN (SELECT min(name) FROM secret);
"""


@pytest.fixture(scope="module")
def database(hosts):
    return hosts.create("libpq", TABLES)


@pytest.fixture(scope="module")
def gateway(database):
    verbs = ["SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "ALTER"]
    with Gateway([database.rule("db", allowedVerbs=verbs, tables={"deny": ["secret"]})]) as started:
        yield started


def fill(template):
    return re.sub("@[ETR]", lambda place: PLAIN[place[0]], template)


def answer(connection, sql):
    try:
        cursor = connection.execute(sql)
        return cursor.description and ([column.name for column in cursor.description],
                                       cursor.fetchall())
    except psycopg.Error as error:
        return error.sqlstate
    finally:
        connection.rollback()


def test_each_statement_gives_what_it_gives_directly(database, gateway):
    with psycopg.connect(database.dsn()) as direct, gateway.connect("db", False) as gated:
        for since, template in LINES:
            expected = answer(direct, fill(template))
            has_it = direct.info.server_version // 10000 >= int(since)
            assert isinstance(expected, str) != has_it, (template, expected)
            assert answer(gated, fill(template)) == expected, template


def test_nothing_forbidden_passes_inside_it(gateway):
    with gateway.connect("db") as gated:
        for _, template in LINES:
            for kind, forbidden, reason in FORBIDDEN:
                for place in re.finditer(kind, template):
                    sql = fill(template[:place.start()] + forbidden + template[place.end():])
                    with pytest.raises(psycopg.errors.InsufficientPrivilege, match=reason):
                        gated.execute(sql)


@pytest.mark.parametrize("sql", [
    "SELECT JSON_VALUE('{oid}', '$' RETURNING regclass)",
    "SELECT * FROM JSON_TABLE('{oid}', '$' COLUMNS (a regclass PATH '$'))",
    "SELECT * FROM JSON_TABLE('[{oid}]', '$' COLUMNS (a regclass[] PATH '$'))",
])
def test_it_turns_no_number_into_a_denied_name(database, gateway, sql):
    [(oid,)] = database.query("SELECT 'secret'::regclass::oid")
    with gateway.connect("db", False) as gated:
        assert answer(gated, sql.format(oid=oid)) in ("0A000", "42501")


@pytest.mark.parametrize("sql", [
    "ALTER TABLE {} ALTER CONSTRAINT c ENFORCED", "ALTER TABLE {} ALTER CONSTRAINT c NO INHERIT",
    "ALTER TABLE {} ALTER CONSTRAINT c INHERIT, ALTER CONSTRAINT d NOT ENFORCED",
    "ALTER DOMAIN {} ADD NOT NULL", "ALTER DOMAIN {} ADD CONSTRAINT c NOT NULL"])
def test_a_change_of_a_constraint_is_decided_and_left_to_the_host(database, gateway, sql):
    with psycopg.connect(database.dsn()) as direct, gateway.connect("db", False) as gated:
        assert answer(gated, sql.format("t")) == answer(direct, sql.format("t"))
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match="table_denied"):
            gated.execute(sql.format("secret"))
