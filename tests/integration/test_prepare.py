"""PREPARE, EXECUTE and DEALLOCATE as SQL."""
import concurrent.futures

import psycopg
import pytest

from harness import LOGIN, PASSWORD, Gateway, wait_for
from harness.wire import SYNC, Wire, bind, describe, execute, parse, query

SCHEMA = ("CREATE TABLE t (id int PRIMARY KEY, name text); CREATE TABLE secret (id int);"
          "INSERT INTO t VALUES (1, 'a'), (2, 'b')")


def rules(database, deny="secret"):
    rule = database.rule("db", tables={"deny": [deny]}, multipleStatements=True, maxRowsPerQuery=3)
    return [rule | {"allowedVerbs": ["SELECT", "INSERT", "UPDATE"]},
            rule | {"alias": "super", "access": "super", "permissions": ["data"]}]


def direct(database):
    return psycopg.connect(host="127.0.0.1", port=database.server.port, dbname=database.name,
                           user=LOGIN, password=PASSWORD, autocommit=True)


@pytest.fixture(scope="module")
def gateway(hosts):
    database = hosts.create("postgres", SCHEMA)
    with Gateway(rules(database)) as gateway:
        gateway.database = database
        yield gateway


@pytest.fixture
def wire(gateway):
    with Wire(gateway.port, "db") as wire:
        wire.say = lambda *statements: [wire.ask(query(sql)) for sql in statements][-1]
        yield wire


@pytest.mark.parametrize("prepared, arguments", [
    ("AS SELECT 1", ""),
    ("(int) AS SELECT name FROM t WHERE id = $1", "('2')"),
    ("(int, text) AS SELECT $1, $2", "(1.5 + 0.1, true)"),
    ("(varchar(2), char, numeric(3, 1)) AS SELECT $1, $2, $3", "('long' || '', 'er', 1.25)"),
    ("(int[], bytea) AS SELECT $1, $2, $3::date", "(ARRAY[1, NULL], '\\x00', '2020-02-29')"),
    ("(float8, bytea) AS SELECT $1, $2 /* note */", "(0.1::float8 + 0.2, E'\\\\x00ff');"),
    ("AS SELECT name FROM t WHERE id = $1 OR $2::text IS NULL ORDER BY 1", "(1, NULL)"),
    ("(float8) AS SELECT $1 = $1", "(random())"),
    ("AS UPDATE t SET name = name WHERE id = $1 RETURNING id", "(1)"),
    ("(int) AS SELECT $1", "('one')"),
    ("(int) AS SELECT $1", "(1, 2)"),
    ("AS SELECT nothing FROM t", ""),
])
def test_the_answer_is_postgresqls(gateway, prepared, arguments):
    def outcome(connection):
        try:
            connection.execute(f"PREPARE Plan {prepared}")
            cursor = connection.execute(f"EXECUTE plan {arguments}")
        except psycopg.Error as error:
            return error.sqlstate
        return cursor.statusmessage, [(c.name, c.type_code) for c in cursor.description], [*cursor]

    with gateway.connect("db") as ours, direct(gateway.database) as theirs:
        assert outcome(ours) == outcome(theirs)


def test_names_are_shared_with_the_protocol(wire):
    assert wire.ask(parse("PREPARE p (int) AS SELECT $1 + 1"), describe("S"), bind(), execute(),
                    SYNC) == ["1", "t", "n", "2", "C PREPARE", "Z I"]
    assert wire.ask(bind(b"1", statement="p"), execute(), SYNC)[1] == "D 2"
    assert wire.ask(parse("EXECUTE p (5)"), describe("S"), bind(), execute(), SYNC) == [
        "1", "t", "T", "2", "D 6", "C SELECT 1", "Z I"]
    wire.ask(parse("SELECT 7", "q"), parse("EXECUTE loop", "loop"), SYNC)
    assert wire.say("EXECUTE q")[1] == "D 7"
    assert wire.say("EXECUTE loop")[0] == "E 0A000"
    assert wire.say("PREPARE q AS SELECT 1")[0] == "E 42P05"
    assert wire.say("DEALLOCATE p; EXECUTE p (1)") == ["C DEALLOCATE", "E 26000", "Z I"]


@pytest.mark.parametrize("sql", [
    "PREPARE q AS SELECT * FROM secret", "PREPARE q (secret) AS SELECT 1",
    "PREPARE q AS DELETE FROM t", "PREPARE q AS DROP TABLE t", "PREPARE TRANSACTION 'a'",
    "EXECUTE p ((SELECT id FROM secret))", "EXECUTE p (pg_read_file('a'))",
    "EXECUTE p (NULL::secret)", "EXECUTE p (1) FROM secret", "EXECUTE p (1 FROM t)",
    "EXECUTE p (", "EXECUTE p (1,)", "CREATE TABLE made AS EXECUTE p (1)"])
def test_the_statement_its_types_and_its_arguments_pass_the_gate(wire, sql):
    assert wire.say("PREPARE p (text) AS SELECT $1", sql) == ["E 42501", "Z I"]


def test_a_prepared_catalog_query_is_filtered_and_not_capped(wire):
    wire.say("PREPARE p (pg_catalog.name) AS SELECT relname FROM pg_class WHERE relname = $1",
             "PREPARE types AS SELECT typname FROM pg_catalog.pg_type")
    assert wire.say("EXECUTE p ('t')")[1] == "D t"
    assert wire.say("EXECUTE p ('secret')")[1] == "C SELECT 0"
    assert "N 01000" not in (types := wire.say("EXECUTE types")) and len(types) > 100


def test_each_execution_is_decided_and_recorded(gateway, wire):
    wire.say("PREPARE p AS SELECT id FROM t", "EXECUTE p")
    record = gateway.audit("statement")[-1]
    assert (record["sql"], record["tables"], record["detail"]) == (
        "PREPARE p AS SELECT id FROM t", ["t"], "EXECUTE p")
    gateway.change_policy(rules(gateway.database, deny="t"))
    try:
        wait_for(lambda: "E 42501" in wire.say("TABLE t"), "the denial")
        assert wire.say("EXECUTE p") == wire.say("SELECT 1; EXECUTE p") == ["E 42501", "Z I"]
    finally:
        gateway.change_policy(rules(gateway.database))


def test_the_operator_approves_the_execution_with_its_values(gateway):
    with gateway.connect("super") as connection, concurrent.futures.ThreadPoolExecutor() as pool:
        connection.execute("PREPARE p AS UPDATE t SET name = name WHERE id = $1")
        running = pool.submit(connection.execute, "EXECUTE p (1 + 1)")
        (card,) = gateway.approvals()
        gateway.command("approve", card["id"], check=True)
        assert running.result().statusmessage == "UPDATE 1"
    assert "UPDATE t" in card["sql"] and card["parameters"] == [["2"]]
