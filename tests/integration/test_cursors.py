"""DECLARE, FETCH, MOVE and CLOSE."""
import random

import psycopg
import pytest

from harness import LOGIN, PASSWORD, Gateway, wait_for
from harness.wire import SYNC, Wire, bind, describe, execute, parse, query

pytestmark = pytest.mark.own_adapter

SCHEMA = ("CREATE TABLE t (id int PRIMARY KEY, name varchar(9)); CREATE TABLE secret (id int);"
          "INSERT INTO t VALUES (1, 'a'), (2, NULL), (3, 'c'), (4, 'd'), (5, 'e')")
IDS = "SELECT id FROM t ORDER BY id"


def rules(database, **changes):
    rule = database.rule("db", allowedVerbs=["SELECT", "UPDATE"], tables={"deny": ["secret"]},
                         multipleStatements=True) | changes
    return [rule, rule | {"alias": "three", "maxRowsPerQuery": 3},
            rule | {"alias": "strict", "maxRowsPerQuery": 3, "onRowLimit": "error"}]


def start(hosts, kind):
    database = hosts.create(kind, SCHEMA)
    gateway = Gateway(rules(database))
    gateway.database = database
    return gateway


def direct(database):
    return psycopg.connect(host="127.0.0.1", port=database.server.port, dbname=database.name,
                           user=LOGIN, password=PASSWORD, autocommit=True)


@pytest.fixture(scope="module")
def gateway(hosts, kind):
    with start(hosts, kind) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def postgres(hosts):
    with start(hosts, "postgres") as gateway:
        yield gateway


def say(wire, *statements):
    return [wire.ask(query(sql)) for sql in statements][-1]


def test_psql_reads_with_fetch_count(gateway):
    done = gateway.psql("db", IDS, flags=("-At", "-v", "FETCH_COUNT=2"))
    assert (done.stdout.split(), done.stderr) == (list("12345"), "")


@pytest.mark.parametrize("binary", [False, True])
def test_psycopg_reads_a_named_cursor(gateway, binary):
    with gateway.connect("db", autocommit=False) as connection:
        with connection.cursor("Mine", binary=binary, scrollable=True) as cursor:
            cursor.itersize = 2
            cursor.execute("SELECT id, name FROM t WHERE id > %s ORDER BY id", [1])
            assert [column.name for column in cursor.description] == ["id", "name"]
            assert list(cursor) == [(2, None), (3, "c"), (4, "d"), (5, "e")]
            cursor.scroll(1, "absolute")
            assert cursor.fetchone() == (3, "c")


def test_each_fetch_chooses_its_format(gateway):
    with Wire(gateway.port, "db") as wire:
        say(wire, "BEGIN", f"DECLARE a CURSOR FOR {IDS}", f"DECLARE b BINARY CURSOR FOR {IDS}")
        assert say(wire, "FETCH b")[1].endswith("\0\0\0\1")
        assert wire.ask(parse("FETCH b"), bind(), execute(), SYNC)[2] == "D 2"
        assert wire.ask(parse("FETCH a"), bind(results=[1]), execute(), SYNC)[2].endswith("\0\0\1")
        assert wire.ask(parse("FETCH 3 a"), describe("S"), bind(), execute(rows=2), execute(),
                        SYNC) == ["1", "t", "T", "2", "D 2", "D 3", "s", "D 4", "C FETCH 3", "Z T"]
        assert wire.ask(execute("a"), SYNC) == ["D 5", "C SELECT 1", "Z T"]


def test_the_cap_counts_for_the_whole_cursor_and_a_cut_says_so(gateway):
    with Wire(gateway.port, "three") as wire:
        say(wire, f"DECLARE c SCROLL CURSOR WITH HOLD FOR {IDS}")
        assert say(wire, "FETCH 2 c") == ["T", "D 1", "D 2", "C FETCH 2", "Z I"]
        assert say(wire, "FETCH 2 c") == ["T", "D 3", "N 01000", "C FETCH 1", "Z I"]
        assert say(wire, "FETCH ABSOLUTE 4 c") == ["T", "N 01000", "C FETCH 0", "Z I"]
        assert say(wire, "FETCH LAST c") == say(wire, "FETCH PRIOR c") == ["E 54000", "Z I"]
    with Wire(gateway.port, "strict") as wire:
        assert say(wire, "BEGIN", f"DECLARE c CURSOR FOR {IDS}", "MOVE 3 c") == ["C MOVE 3", "Z T"]
        assert say(wire, "FETCH c") == ["E 54000", "Z E"]


def test_a_cursor_lives_as_long_as_on_postgresql(gateway):
    def declare(name, hold=""):
        return f"DECLARE {name} CURSOR {hold} FOR {IDS};"

    with Wire(gateway.port, "db") as wire:
        assert say(wire, declare("a")) == ["E 25P01", "Z I"]
        assert say(wire, declare("a") + "MOVE ALL a")[1] == "C MOVE 5"
        say(wire, "BEGIN;" + declare("b") + declare("kept", "WITH HOLD") + "SAVEPOINT s;"
            + declare("c", "WITH HOLD") + "ROLLBACK TO s; COMMIT")
        say(wire, "BEGIN;" + declare("d", "WITH HOLD") + "FETCH kept; ROLLBACK")
        assert {say(wire, f"FETCH {name}")[0] for name in "abcd"} == {"E 34000"}
        assert say(wire, declare("kept", "WITH HOLD"))[0] == "E 42P03"
        assert say(wire, "FETCH kept; CLOSE kept; CLOSE kept") == [
            "T", "D 2", "C FETCH 1", "C CLOSE CURSOR", "E 34000", "Z I"]


def test_a_cursor_keeps_the_rows_of_its_moment(gateway):
    with Wire(gateway.port, "db") as wire:
        assert say(wire, "BEGIN; DECLARE c CURSOR FOR SELECT name FROM t ORDER BY id;"
                   "UPDATE t SET name = 'new'", "FETCH c")[1] == "D a"


def test_the_query_passes_the_gate(gateway):
    with pytest.raises(psycopg.Error, match="table_denied") as refusal:
        gateway.query("db", sql := 'DECLARE "é" CURSOR WITH HOLD FOR SELECT * FROM secret')
    assert refusal.value.diag.statement_position == str(sql.index("secret") + 1)
    assert gateway.audit("statement")[-1]["sql"] == sql
    with pytest.raises(psycopg.Error, match="DECLARE opens a cursor over a query"):
        gateway.query("db", "DECLARE c CURSOR WITH HOLD FOR UPDATE t SET id = 1")
    with Wire(gateway.port, "db") as wire:
        assert say(wire, "DECLARE c CURSOR FOR SELECT table_name FROM information_schema.tables "
                   "WHERE table_name IN ('t', 'secret'); FETCH ALL c")[2:4] == ["D t", "C FETCH 1"]


def test_a_new_policy_binds_an_open_cursor(hosts):
    with start(hosts, "sqlite") as gateway, Wire(gateway.port, "db") as wire:
        def change(**changes):
            gateway.change_policy(rules(gateway.database, **changes))

        say(wire, f"DECLARE c CURSOR WITH HOLD FOR {IDS}")
        change(maxRowsPerQuery=2)
        wait_for(lambda: "N 01000" in say(wire, IDS), "the lower cap")
        assert say(wire, "FETCH ALL c") == ["T", "D 1", "D 2", "N 01000", "C FETCH 2", "Z I"]
        change(tables={"deny": ["t"]})
        wait_for(lambda: "E 42501" in say(wire, IDS), "the denial")
        assert say(wire, "FETCH FIRST c") == ["E 42501", "Z I"]
        assert wire.ask(execute("c"), SYNC) == ["E 42501", "Z I"]
        assert say(wire, "CLOSE c") == ["C CLOSE CURSOR", "Z I"]


@pytest.mark.parametrize("scroll", ["SCROLL", "NO SCROLL"])
def test_any_walk_gives_what_postgresql_gives(postgres, scroll):
    chance = random.Random(1)
    steps = ["", "NEXT", "PRIOR", "FIRST", "LAST", "ALL", "FORWARD", "BACKWARD", "FORWARD ALL",
             "BACKWARD ALL"] + ["{}", "ABSOLUTE {}", "RELATIVE {}", "FORWARD {}", "BACKWARD {}"] * 3

    def outcome(connection, sql):
        try:
            cursor = connection.execute(sql, prepare=False)
        except psycopg.Error as error:
            return error.sqlstate
        return cursor.statusmessage, cursor.description and cursor.fetchall()

    with postgres.connect("db") as ours, direct(postgres.database) as theirs:
        for _ in range(40):
            walk = ["BEGIN", f"DECLARE c {scroll} CURSOR FOR {IDS} LIMIT {chance.randrange(6)}"]
            walk += [f"{chance.choice(['FETCH', 'FETCH', 'MOVE'])} "
                     f"{chance.choice(steps).format(chance.randint(-3, 6))} FROM c"
                     for _ in range(8)] + ["ROLLBACK"]
            # PostgreSQL takes this for a step back even where there is no row to read again.
            walk = [sql for sql in walk if scroll == "SCROLL" or "BACKWARD 0" not in sql]
            assert [(sql, outcome(ours, sql)) for sql in walk] == [
                (sql, outcome(theirs, sql)) for sql in walk]
