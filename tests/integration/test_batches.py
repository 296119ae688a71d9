"""Several statements in one request."""
import json

import psycopg
import pytest

from harness import Gateway, levee
from harness.wire import SYNC, Wire, fields, parse, query

VERBS = ["SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "ALTER", "DROP", "EXEC"]
SCHEMA = "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE secret (id int)"


def start(database, **tables):
    rule = database.rule("single", allowedVerbs=VERBS, tables=tables or {"deny": ["secret"]})
    gateway = Gateway([rule, rule | {"alias": "db", "multipleStatements": True}])
    gateway.database = database
    return gateway


@pytest.fixture(scope="module")
def gateway(hosts, kind):
    with start(hosts.create(kind, SCHEMA)) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def postgres(hosts):
    database = hosts.create("postgres", SCHEMA + "; CREATE SCHEMA sales;"
                            "CREATE TABLE sales.orders AS SELECT 7 AS id")
    with start(database, allow=["public.t", "public.made", "sales.*"]) as gateway:
        yield gateway


def say(gateway, *requests, alias="db"):
    """Empties t, sends each request, and returns the last one's replies."""
    gateway.database.execute("DELETE FROM t")
    with Wire(gateway.port, alias) as wire:
        return [wire.ask(query(sql)) for sql in requests][-1]


def stored(gateway):
    return [row[0] for row in gateway.database.query("SELECT id FROM t ORDER BY id")]


def put(number):
    return f"INSERT INTO t VALUES ({number});"


def test_each_statement_has_its_own_answer_and_record(gateway):
    before = len(gateway.audit("statement"))
    assert say(gateway, put(1) + " ;; SELECT ';', id FROM t; -- the end") == [
        "C INSERT 0 1", "T", "D ;|1", "C SELECT 1", "Z I"]
    assert [record["sql"] for record in gateway.audit("statement")[before:]] == [
        "INSERT INTO t VALUES (1)", "SELECT ';', id FROM t"]
    assert stored(gateway) == [1]


def test_without_the_key_only_session_statements_and_catalog_reads_share_a_request(gateway):
    assert say(gateway, "SET application_name = 'a'; SELECT version(); SELECT table_name FROM "
               "information_schema.tables WHERE table_name IN ('t', 'secret')",
               alias="single")[-5:] == ["T", "D t", "C SELECT 1", "S", "Z I"]
    for sql in ("SELECT 1; SELECT 2", "BEGIN;" + put(1), "SELECT version(); SELECT * FROM t"):
        with pytest.raises(psycopg.Error, match="multiple_statements.*multipleStatements"):
            gateway.query("single", sql)


@pytest.mark.parametrize("bad", ["SELECT * FROM secret", "TRUNCATE TABLE t", "SELECT 'open",
                                 "SET ROLE admin", "SELECT * FROM t /* open */ NOT SQL AT ALL"])
def test_nothing_runs_if_any_statement_is_refused(gateway, bad):
    assert say(gateway, put(1) + "COMMIT;" + bad) == ["E 42501", "Z I"]
    assert stored(gateway) == []


@pytest.mark.parametrize("sql, status, kept", [
    (put(1) + put(1), "I", []),
    (put(1) + "COMMIT;" + put(2) + put(2), "I", [1]),
    (put(1) + "ROLLBACK;" + put(2), "I", [2]),
    ("BEGIN;" + put(1) + "COMMIT;" + put(2) + put(1), "I", [1]),
    (put(1) + "BEGIN;" + put(2), "T", []),
    ("BEGIN;" + put(1) + put(1) + "ROLLBACK", "E", []),
    (put(1) + "SAVEPOINT a", "I", []),
    ("SET TRANSACTION READ ONLY;" + put(1), "I", []),
])
def test_a_batch_is_one_implicit_transaction(gateway, sql, status, kept):
    assert say(gateway, sql)[-1] == f"Z {status}"
    assert stored(gateway) == kept


def test_a_batch_may_start_by_ending_a_failed_transaction(gateway):
    assert say(gateway, "BEGIN;" + put(1) + put(1), put(2) + "ROLLBACK") == ["E 25P02", "Z E"]
    assert say(gateway, "BEGIN;" + put(1) + put(1), "ROLLBACK;" + put(2))[-1] == "Z I"
    assert stored(gateway) == [2]


def test_a_prepared_statement_is_never_a_batch(gateway):
    with Wire(gateway.port, "db") as wire:
        assert wire.ask(parse("SELECT 1; SELECT 2"), SYNC) == ["E 42501", "Z I"]


@pytest.mark.own_adapter
def test_a_routine_keeps_its_semicolons(gateway, kind):
    routine = {
        "sqlite": "CREATE TRIGGER g AFTER INSERT ON t BEGIN DELETE FROM t WHERE id = CASE WHEN 1 "
                  "THEN 9 END; DELETE FROM t WHERE id = 8; END",
        "mysql": "CREATE PROCEDURE g() BEGIN IF 1 THEN DELETE FROM t; END IF; DELETE FROM t; END",
    }.get(kind, "CREATE PROCEDURE g() BEGIN ATOMIC DELETE FROM t; DELETE FROM t; END")
    replies = say(gateway, f"SELECT 1; {routine};" + put(1))
    assert replies[-2:] == ["C INSERT 0 1", "Z I"] and "C DELETE 0" not in replies


@pytest.mark.parametrize("word", ["secret", "nothing"])
def test_an_error_points_into_the_whole_text(postgres, word):
    sql = "SELECT 'é';\n SELECT 2; " + {"secret": "SELECT * FROM secret",
                                        "nothing": "SELECT nothing FROM t"}[word]
    with Wire(postgres.port, "db") as wire:
        assert fields(wire.exchange(query(sql))[-2][1])["P"] == str(sql.index(word) + 1)


def test_a_statement_may_name_what_an_earlier_one_creates(postgres):
    assert say(postgres, "CREATE TABLE made (id int); COMMENT ON COLUMN made.id IS 'a';"
               "CREATE INDEX i ON made (id); DROP INDEX i; DROP TABLE made")[-2:] == [
        "C DROP TABLE", "Z I"]


@pytest.mark.parametrize("change", ["SET search_path = sales",
                                    "SELECT set_config('search_path', 'sales', true)"])
def test_a_statement_may_rely_on_the_path_that_an_earlier_one_sets(postgres, change):
    assert say(postgres, f"{change}; TABLE orders")[-3:] == ["D 7", "C SELECT 1", "Z I"]


def test_a_failed_commit_takes_the_place_of_the_last_answer(postgres):
    assert say(postgres, "CREATE TABLE made (id int UNIQUE DEFERRABLE INITIALLY DEFERRED);"
               "INSERT INTO made VALUES (1), (1)") == ["C CREATE TABLE", "E 23505", "Z I"]


def test_a_batch_has_a_limit(postgres):
    assert say(postgres, "END;" * 10001) == ["E 54000", "Z I"]


def test_levee_check_decides_every_statement(postgres):
    def check(alias, sql):
        return json.loads(levee("check", "--policy", postgres.policy, "--alias", alias, "--dialect",
                                "postgres", "--jsonl", input=json.dumps({"sql": sql})).stdout)
    allowed = check("db", put(1) + "SELECT * FROM t, made")
    assert (allowed["decision"], allowed["verbs"], allowed["tables"]) == (
        "allow", ["SELECT", "INSERT"], ["t", "made"])
    assert check("db", put(1) + "SELECT * FROM secret")["reason"] == "table_denied"
    assert check("single", put(1) + put(2))["reason"] == "multiple_statements"
