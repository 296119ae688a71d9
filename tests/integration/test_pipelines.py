"""A client's pipeline goes to PostgreSQL in one flight, and gives what single statements would."""
import json
import random
import re
import struct

import psycopg
import pytest

from harness import ROOT, Gateway, wait_for
from harness.relay import Relay
from harness.wire import (FLUSH, SYNC, Wire, bind, close, describe, execute, parse, query,
                          summary)

pytestmark = pytest.mark.own_session

SCHEMA = """
    CREATE TABLE item (id int PRIMARY KEY, note text);
    CREATE TABLE log (id int PRIMARY KEY, note text);
    CREATE TABLE secret (id int);
    CREATE TABLE counted (id serial, n int CHECK (n > 0));
    CREATE TABLE wide (id int, note text);
    CREATE TABLE locked (id int PRIMARY KEY, n int);
    CREATE TABLE unsettling (id int);
    CREATE TABLE guarded (id int);
    CREATE VIEW items AS SELECT * FROM item;
    INSERT INTO item SELECT i, 'n' || i FROM generate_series(1, 20) i;
    INSERT INTO wide VALUES (1, repeat('x', 20000));
    INSERT INTO locked VALUES (1, 0), (2, 0);
    INSERT INTO guarded VALUES (1);
    CREATE FUNCTION unsettle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        SET standard_conforming_strings = off; SET client_encoding = 'LATIN1';
        RAISE NOTICE 'unsettled'; RETURN NEW; END $$;
    CREATE TRIGGER unsettle BEFORE INSERT ON unsettling FOR EACH ROW EXECUTE FUNCTION unsettle();
    CREATE FUNCTION scribble() RETURNS bool LANGUAGE sql AS
        'INSERT INTO log VALUES (-1) RETURNING true';
    ALTER TABLE guarded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE POLICY scribbles ON guarded USING (scribble());
    ANALYZE;
"""


@pytest.fixture(scope="module")
def database(hosts):
    return hosts.create("libpq", SCHEMA)


@pytest.fixture(scope="module")
def relay(database):
    with Relay(database.server.port) as started:
        yield started


@pytest.fixture(scope="module")
def rules(database, relay):
    dsn = database.dsn().replace(f":{database.server.gateway_port}/", f":{relay.port}/")
    keys = {"hostDsn": dsn + "?sslmode=disable", "hostErrors": "verbatim", "maxRowsPerQuery": 10,
            "maxResultBytes": 10000, "tables": {"deny": ["secret"]},
            "allowedVerbs": ["SELECT", "INSERT", "UPDATE", "DELETE"]}
    return [{"alias": "db", **keys}, {"alias": "strict", "onRowLimit": "error", **keys},
            {"alias": "limited", "budget": {"rows": 3, "seconds": 3600}, "maxRowsPerWrite": 2,
             **keys}]


@pytest.fixture(scope="module")
def gateway(rules):
    with Gateway(rules) as started:
        yield started


@pytest.fixture
def direct(database):
    with psycopg.connect(database.dsn(), autocommit=True) as connection:
        connection.execute("TRUNCATE log, counted RESTART IDENTITY")
        yield connection


def run(sql, *values):
    return parse(sql) + bind(*values) + describe("P") + execute()


def fly(wire, relay, *statements):
    """Sends them as one pipeline with their names freshly looked up, and checks that they shared
    a flight. Returns the replies that end a statement."""
    for sql in statements * 2:
        wire.ask(parse(sql), describe("S"), SYNC)
    with relay.flights() as flights:
        replies = wire.ask(*map(run, statements), SYNC)
    assert any(all(sql.encode() in flight for sql in statements) for flight in flights)
    return [reply for reply in replies if reply[0] in "DCEZ"]


def results(gateway, count):
    """Of the last statements on the trail: each one's SQLSTATE and detail."""
    found = {record["statement"]: record for record in gateway.audit("result")}
    return [(found[record["seq"]]["sqlstate"], found[record["seq"]].get("detail", ""))
            for record in gateway.audit("statement")[-count:]]


def fewest_flights(relay, work):
    """Look-ups last a second, so on a busy machine some tries include one."""
    counts = []
    for attempt in range(4):
        with relay.flights() as flights:
            work(attempt)
        counts.append(len(flights))
    return min(counts)


def test_executemany_is_one_flight_and_its_commit(gateway, relay, direct):
    with gateway.connect("db") as connection:
        assert fewest_flights(relay, lambda attempt: connection.cursor().executemany(
            "INSERT INTO log VALUES (%s, %s)", [(1000 + 30 * attempt + i, "é") for i in range(30)])
        ) == 2
    assert direct.execute("SELECT count(*) FROM log WHERE note = 'é'").fetchone() == (120,)
    assert results(gateway, 30) == [("00000", "")] * 30


def test_reads_are_one_flight(gateway, relay):
    with Wire(gateway.port, "db") as wire:
        def read(_):
            replies = wire.ask(*[run("SELECT note FROM item WHERE id = $1", b"%d" % i)
                                 for i in range(1, 21)], SYNC)
            assert [reply for reply in replies if reply[0] == "D"] == [
                f"D n{i}" for i in range(1, 21)]
        assert fewest_flights(relay, read) == 1


def test_a_long_pipeline_goes_in_flights_of_bounded_size(gateway, relay, direct):
    with Wire(gateway.port, "db") as wire, relay.flights() as flights:
        wire.ask(parse("INSERT INTO log VALUES ($1, $2)", "add"), *[
            bind(b"%d" % i, b"x" * (i % 300), statement="add") + execute(rows=1)
            for i in range(600)], SYNC)
    assert direct.execute("SELECT count(*) FROM log").fetchone() == (600,)
    assert len(flights) < 60 and max(map(len, flights)) < 65536


def test_those_after_a_failure_are_not_run(gateway, relay, direct):
    with Wire(gateway.port, "db") as wire:
        assert fly(wire, relay, *[f"INSERT INTO counted (n) VALUES ({n})" for n in (1, 2, 0, 4, 5)]
                   ) == ["C INSERT 0 1", "C INSERT 0 1", "E 23514", "Z I"]
    assert direct.execute("SELECT count(*), nextval('counted_id_seq') FROM counted"
                          ).fetchone() == (0, 4)
    trail = results(gateway, 5)
    assert [state for state, _ in trail] == ["00000", "00000", "23514", "25P02", "25P02"]
    assert all(detail.startswith("not run") for _, detail in trail[3:])


def test_neither_a_refused_statement_nor_those_after_it_reach_the_host(gateway, relay, direct):
    with Wire(gateway.port, "db") as wire, relay.flights() as flights:
        replies = wire.ask(run("INSERT INTO log VALUES (1)"), run("INSERT INTO log VALUES (2)"),
                           run("DELETE FROM secret WHERE id = 3"),
                           run("INSERT INTO log VALUES (4)"), SYNC)
    assert replies[-3:] == ["C INSERT 0 1", "E 42501", "Z I"]
    assert b"id = 3" not in b"".join(flights) and b"VALUES (4)" not in b"".join(flights)
    assert [record["decision"] for record in gateway.audit("statement")[-3:]] == [
        "allow", "allow", "deny"]
    assert direct.execute("SELECT count(*) FROM log").fetchone() == (0,)


def test_what_is_refused_alone_is_refused_behind_a_read(gateway):
    cases = map(json.loads, (ROOT / "tests/cases/statements.jsonl").open())
    texts = [case["sql"] for case in cases if case["dialect"] == "postgres"]
    with Wire(gateway.port, "db") as wire:
        refused = [sql for sql in texts if "E 42501" in wire.ask(run(sql), SYNC)]
    assert len(refused) > 40
    with Wire(gateway.port, "db") as wire:
        for sql in ["LOCK secret", *refused]:
            replies = wire.ask(run("SELECT id FROM item LIMIT 1"), run(sql), SYNC)
            assert replies[-2:] == ["E 42501", "Z I"], sql


def test_an_error_of_levees_own_undoes_those_that_were_sent_with_it(gateway, relay, direct):
    with Wire(gateway.port, "db") as wire:
        assert fly(wire, relay, "INSERT INTO log VALUES (1)", "SELECT * FROM wide",
                   "INSERT INTO log VALUES (2)") == ["C INSERT 0 1", "E 54000", "Z I"]
        assert "may have run" in results(gateway, 1)[0][1]
        assert "D 0" in wire.ask(query("SELECT count(*) FROM log"))


def test_budgets_and_write_limits_hold_in_a_pipeline(gateway, direct):
    with Wire(gateway.port, "limited") as wire:
        writes = [run("INSERT INTO log SELECT id FROM item WHERE id BETWEEN $1 AND $2", *ends)
                  for ends in [(b"1", b"2"), (b"3", b"4"), (b"5", b"9"), (b"10", b"10")]]
        assert wire.ask(*writes, SYNC)[-2:] == ["E 54000", "Z I"]
        replies = wire.ask(*[run("SELECT 1")] * 5, SYNC)
    assert replies.count("D 1") == 3 and replies[-2][0] == "E"
    assert gateway.audit("statement")[-1]["decision"] == "deny"
    assert direct.execute("SELECT count(*) FROM log").fetchone() == (0,)


def test_a_client_that_leaves_has_its_flight_stopped_and_recorded(gateway, direct):
    with direct.transaction():
        ended = len(gateway.audit("result"))
        with Wire(gateway.port, "db") as wire:
            start_blocked_flight(wire, direct)
        wait_for(lambda: len(gateway.audit("result")) == ended + 3)
    assert [state for state, _ in results(gateway, 3)] == ["08006", "25P02", "25P02"]
    assert direct.execute("SELECT count(*) FROM log").fetchone() == (0,)


def test_a_read_in_a_flight_of_writes_has_its_second_wall(gateway, relay, direct):
    with Wire(gateway.port, "db") as wire:
        assert fly(wire, relay, "INSERT INTO log VALUES (1)", "SELECT * FROM guarded") == [
            "C INSERT 0 1", "E 25006", "Z I"]


def test_a_trigger_cannot_change_how_later_statements_are_read(gateway, relay):
    with Wire(gateway.port, "db") as wire:
        assert fly(wire, relay, "INSERT INTO unsettling VALUES (1)",
                   r"SELECT length('é'), length('\\') FROM item WHERE id = 1")[1] == "D 1|2"


def test_the_timeout_hits_the_statement_that_waits(gateway, relay, direct):
    with Wire(gateway.port, "db") as wire, direct.transaction():
        direct.execute("SELECT FROM locked WHERE id = 2 FOR UPDATE")
        wire.ask(query("SET statement_timeout = 700"))
        assert fly(wire, relay, *[f"UPDATE locked SET n = 1 WHERE id = {n}" for n in (1, 2, 3)]
                   ) == ["C UPDATE 1", "E 57014", "Z I"]
    assert direct.execute("SELECT sum(n) FROM locked").fetchone() == (0,)


def start_blocked_flight(wire, direct):
    direct.execute("SELECT FROM locked WHERE id = 2 FOR UPDATE")
    wire.ask(parse("INSERT INTO log VALUES (0)"), SYNC)
    wire.send(run("UPDATE locked SET n = n WHERE id = 2"), run("INSERT INTO log VALUES (1)"),
              run("INSERT INTO log VALUES (2)"), SYNC)
    wait_for(lambda: direct.execute("SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid()"
                                    " = ANY (pg_blocking_pids(pid))").rowcount)


def test_a_cancel_ends_the_flight(gateway, direct):
    with Wire(gateway.port, "db") as wire, direct.transaction():
        start_blocked_flight(wire, direct)
        with Wire(gateway.port) as other:
            other.exchange(struct.pack("!II", 16, 80877102), dict(wire.greeting)["K"])
        assert [summary(*reply) for reply in wire.read()][-2:] == ["E 57014", "Z I"]
        assert "D 0" in wire.ask(query("SELECT count(*) FROM log"))


def test_a_new_policy_withdraws_a_statement_that_has_been_sent(rules, direct):
    with Gateway(rules) as gateway, Wire(gateway.port, "db") as wire:
        with direct.transaction():
            start_blocked_flight(wire, direct)
            gateway.change_policy([rules[0] | {"tables": {"deny": ["log"]}}])
        replies = [summary(*reply) for reply in wire.read()]
        assert [reply for reply in replies if reply[0] in "CEZ"] == ["C UPDATE 1", "E 42501", "Z I"]
        assert "D 1" in wire.ask(query("SELECT 1"))
    assert direct.execute("SELECT count(*) FROM log").fetchone() == (0,)


ORDINARY = [
    "SELECT note FROM item WHERE id = $1", "SELECT * FROM item WHERE id > $1",
    "SELECT 100 / ($1::int - 7), 'é'", "SELECT * FROM log WHERE id <= $1 ORDER BY id",
    "INSERT INTO log VALUES ($1, 'new') ON CONFLICT DO NOTHING", "DELETE FROM log WHERE id = $1",
    "UPDATE log SET note = note || '+' WHERE id = $1 RETURNING note",
]
UNUSUAL = [
    "INSERT INTO log VALUES ($1 % 3, 'twice?')", "SELECT * FROM secret WHERE id = $1",
    "SELECT nothing FROM item WHERE id = $1", "SELECT * FROM wide WHERE id <= $1",
    "SELECT * FROM items WHERE id = $1", "INSERT INTO unsettling VALUES ($1)", "SELEC $1",
    "SELECT set_config('application_name', $1, false)", "EXPLAIN (COSTS OFF) SELECT $1::int",
]
COMMANDS = ["BEGIN", "BEGIN", "BEGIN READ ONLY", "COMMIT", "ROLLBACK", "SAVEPOINT s",
            "ROLLBACK TO s", "SHOW application_name", ""]
NAMES = [f"s{i}" for i in range(len(ORDINARY))]


def random_step(chance):
    """The messages of one step, and the kinds of reply that end it."""
    roll, name = chance.random(), chance.choice(NAMES)
    if roll < 0.02:
        return close("S", chance.choice([name, ""])), "3"
    if roll < 0.04:
        return parse(chance.choice(ORDINARY), chance.choice([name, "", "other"])), "1"
    if roll < 0.11:
        return run(chance.choice(COMMANDS)), "CI"
    value = chance.choices([b"%d" % chance.randrange(20), None, b"x", b"\xff"], [96, 2, 1, 1])[0]
    options = {"results": chance.choice([(), (), (1,)])}
    if chance.random() < 0.05:
        value, options["formats"] = struct.pack("!i", chance.randrange(20)), (1,)
    rest = chance.choice([describe("P"), b""]) + execute(rows=chance.choice([0, 0, 0, 1]))
    if roll < 0.5:
        return bind(value, statement=name if roll < 0.45 else "", **options) + rest, "CsI"
    sql = chance.choice(UNUSUAL if roll > 0.94 else ORDINARY)
    return parse(sql, types=chance.choice([(), (), (23,)])) + bind(value, **options) + rest, "CsI"


def one_at_a_time(wire, steps):
    replies = []
    for messages, ends in steps[:-1]:
        replies += wire.exchange(messages, FLUSH, until=ends + "E")
        if replies[-1][0] == "E":
            return replies + wire.exchange(SYNC)
    return replies + wire.exchange(steps[-1][0], SYNC)


def at_once(wire, steps):
    return wire.exchange(*[messages for messages, _ in steps], SYNC)


def converse(gateway, direct, alias, seed, send):
    chance, replies = random.Random(seed), []
    direct.execute("TRUNCATE log")
    with Wire(gateway.port, alias) as wire:
        wire.exchange(*map(parse, ORDINARY, NAMES), SYNC)
        for _ in range(15):
            replies += send(wire, [random_step(chance) for _ in range(chance.randint(2, 9))])
            if replies[-1] == ("Z", b"E"):
                replies += wire.exchange(query(chance.choice(["ROLLBACK", "ROLLBACK TO s"])))
    # A message may cite the number of its audit record.
    return [(kind, re.sub(rb"#\d+", b"#", body)) for kind, body in replies], direct.execute(
        "SELECT * FROM log ORDER BY id").fetchall()


@pytest.mark.parametrize("seed", [*range(4), *[pytest.param(seed, marks=pytest.mark.slow)
                                               for seed in range(4, 40)]])
def test_a_random_pipeline_gives_the_messages_of_its_single_steps(gateway, relay, direct, seed):
    alias = "strict" if seed % 4 == 3 else "db"
    expected = converse(gateway, direct, alias, seed, one_at_a_time)
    assert converse(gateway, direct, alias, seed, at_once) == expected
    assert any(FLUSH in flight for flight in relay.connections[-1])
    ended = {record["statement"] for record in gateway.audit("result")}
    assert all(record["seq"] in ended for record in gateway.audit("statement")
               if record["decision"] == "allow")
