"""The protocol itself, message by message."""
import random
import struct
import time

import pytest

from harness import Gateway, wait_for
from harness.wire import (FLUSH, GSS_REQUEST, SSL_REQUEST, SYNC, TERMINATE, Wire, bind, close,
                          describe, execute, fields, message, parse, query, startup, summary)

TABLES = """
    CREATE TABLE t (id int PRIMARY KEY, name varchar(20));
    INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e');
    CREATE TABLE w (id int PRIMARY KEY);
    CREATE TABLE secret (id int);
"""
ALL = "SELECT id FROM t ORDER BY id"


def gateway_over(database):
    rule = database.rule("db", allowedVerbs=["SELECT", "INSERT", "DELETE"], maxRowsPerQuery=3,
                         tables={"deny": ["secret"]})
    gateway = Gateway([rule, rule | {"alias": "strict", "onRowLimit": "error"},
                       rule | {"alias": "small", "maxResultBytes": 30},
                       rule | {"alias": "two", "maxConnections": 2}])
    gateway.database = database
    return gateway


@pytest.fixture(scope="module")
def each_host(hosts, kind):
    with gateway_over(hosts.create(kind, TABLES)) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def gateway(hosts):
    with gateway_over(hosts.create("libpq", TABLES)) as gateway:
        yield gateway


@pytest.fixture
def wire(each_host):
    each_host.database.execute("DELETE FROM w")
    with Wire(each_host.port, "db") as wire:
        yield wire


def test_simple_queries_have_true_tags(wire):
    assert wire.ask(query("INSERT INTO w VALUES (1), (2)")) == ["C INSERT 0 2", "Z I"]
    assert wire.ask(query("DELETE FROM w WHERE id > 5")) == ["C DELETE 0", "Z I"]
    assert wire.ask(query("SELECT id FROM w WHERE id > 5")) == ["T", "C SELECT 0", "Z I"]
    assert wire.ask(query(" -- nothing")) == ["I", "Z I"]
    assert wire.ask(query("SELECT $1")) == ["E 42P02", "Z I"]


def test_a_suspended_portal_is_capped_as_a_whole(wire):
    assert wire.ask(parse(ALL), bind(portal="p"), describe("P", "p"), execute("p", 2), FLUSH,
                    until="s") == ["1", "2", "T", "D 1", "D 2", "s"]
    assert wire.ask(execute("p", 2), SYNC) == ["D 3", "N 01000", "C SELECT 1", "Z I"]
    assert wire.ask(execute("p", 2), SYNC) == ["E 34000", "Z I"]


def test_portals_interleave_inside_a_transaction_and_end_with_it(wire):
    wire.ask(query("BEGIN"))
    assert wire.ask(parse(ALL, "s"), bind(statement="s", portal="a"), execute("a", 1),
                    bind(statement="s", portal="b"), execute("b", 2), close("S", "s"),
                    SYNC) == ["1", "2", "D 1", "s", "2", "D 1", "D 2", "s", "3", "Z T"]
    assert wire.ask(execute("a", 1), SYNC) == ["D 2", "s", "Z T"]
    wire.ask(query("COMMIT"))
    assert wire.ask(execute("b", 1), SYNC) == ["E 34000", "Z I"]


def test_an_error_skips_to_sync_and_undoes_the_pipeline(wire, each_host):
    rows = [part for value in (b"1", b"2", b"2", b"3") for part in (bind(value), execute())]
    assert wire.ask(parse("INSERT INTO w VALUES ($1)"), *rows, SYNC) == [
        "1", "2", "C INSERT 0 1", "2", "C INSERT 0 1", "2", "E 23505", "Z I"]
    assert each_host.database.query("SELECT id FROM w") == []
    assert wire.ask(*rows[:4], SYNC)[-1] == "Z I"
    assert each_host.database.query("SELECT id FROM w ORDER BY id") == [(1,), (2,)]


def test_a_write_runs_once_however_often_its_portal_is_executed(wire):
    wire.ask(query("BEGIN"))
    assert wire.ask(parse("INSERT INTO w VALUES (1)"), bind(), execute(rows=1), execute(),
                    SYNC) == ["1", "2", "C INSERT 0 1", "E 55000", "Z E"]


def test_a_denied_statement_is_refused_at_parse_before_its_columns_show(wire):
    assert wire.ask(parse("SELECT * FROM secret"), describe("S"), FLUSH, until="E") == ["E 42501"]
    assert wire.ask(bind(), execute(), SYNC) == ["Z I"]
    assert wire.ask(bind(), SYNC) == ["E 26000", "Z I"]


def test_parameters_are_values_and_never_sql(wire):
    sql = "SELECT count(*) FROM t WHERE name = $1"
    assert wire.ask(parse(sql), bind(b"a' OR 'a'='a"), execute(), SYNC)[2] == "D 0"
    assert wire.ask(bind(b"\xff"), SYNC) == ["E 22021", "Z I"]
    assert wire.ask(bind(), SYNC) == ["E 08P01", "Z I"]


def test_formats_are_chosen_for_each_parameter_and_column(wire):
    replies = wire.exchange(parse("SELECT id, id FROM t WHERE id = $1"), describe("S"),
                            bind(struct.pack("!i", 2), formats=[1], results=[0, 0]), execute(),
                            SYNC)
    declared = struct.unpack("!HI", dict(replies)["t"])[1]
    assert declared in (20, 23)
    value = struct.pack("!q" if declared == 20 else "!i", 2)
    assert wire.ask(bind(value, formats=[1], results=[1, 0]), execute(), SYNC) == [
        "2", f"D {value.decode('latin-1')}|2", "C SELECT 1", "Z I"]


def test_a_conversation_split_at_every_byte_gets_the_same_replies(each_host):
    conversation = b"".join([
        SSL_REQUEST, startup("db"), query(ALL), query("BEGIN"),
        parse("SELECT name FROM t WHERE id > $1 ORDER BY id", "s"), describe("S", "s"), FLUSH,
        bind(b"3", statement="s", portal="p", results=[1]), describe("P", "p"), execute("p", 1),
        execute("p"), SYNC, parse("SELECT * FROM secret"), bind(), execute(), SYNC,
        query("ROLLBACK"), TERMINATE])

    def replies(step):
        with Wire(each_host.port) as wire:
            for at in range(0, len(conversation), step):
                wire.send(conversation[at:at + step])
                time.sleep(0.001)
            assert wire.input.read(1) == b"N"
            return [reply for reply in wire.read(until="") if reply[0] != "K"]

    whole = replies(len(conversation))
    assert [summary(*reply) for reply in whole][-9:] == [
        "D d", "s", "D e", "C SELECT 1", "Z T", "E 42501", "Z E", "C ROLLBACK", "Z I"]
    assert replies(1) == whole


def test_row_limit_error_sends_no_rows(each_host):
    with Wire(each_host.port, "strict") as wire:
        assert wire.ask(query(ALL)) == ["E 54000", "Z I"]
        assert wire.ask(query(ALL + " LIMIT 3"))[-2] == "C SELECT 3"
        # Only a client that reads past the cap has met it.
        assert wire.ask(parse(ALL), bind(), execute(rows=1), execute(), SYNC) == [
            "1", "2", "D 1", "s", "E 54000", "Z I"]


def test_byte_cap_says_what_it_cut(each_host):
    with Wire(each_host.port, "small") as wire:
        assert wire.ask(query(ALL)) == ["T", "D 1", "D 2", "N 01000", "C SELECT 2", "Z I"]
        assert wire.ask(query(f"SELECT '{'x' * 40}'")) == ["E 54000", "Z I"]


def test_encryption_is_declined_and_newer_minor_versions_are_negotiated_down(gateway):
    with Wire(gateway.port) as wire:
        for request in (GSS_REQUEST, SSL_REQUEST):
            wire.send(request)
            assert wire.input.read(1) == b"N"
        replies = wire.exchange(startup("levee-DB", (3 << 16) + 2, **{"_pq_.new": "1"}))
        assert replies[0] == ("v", struct.pack("!II", 3 << 16, 1) + b"_pq_.new\0")
        assert (("S", b"levee.dialect\0postgres\0") in replies) and replies[-1] == ("Z", b"I")


@pytest.mark.parametrize("packet, sqlstate", [
    (b"GET / HTTP/1.1\r\n\r\n", "08P01"),
    (struct.pack("!I", 10001) + bytes(20), "08P01"),
    (startup("db")[:-1] + b"x", "08P01"),
    (SSL_REQUEST + SSL_REQUEST, "08P01"),
    (startup("db", 2 << 16), "0A000"),
    (startup("db", replication="database"), "0A000"),
    (startup("nobody"), "28000"),
    (startup("db", options="-c role=postgres"), "42501"),
    (startup("db", role="postgres"), "42501"),
    (startup("db", options="-F"), "42601"),
    (startup("db", client_encoding="SJIS"), "22023"),
])
def test_a_bad_start_gets_an_error_and_a_close(gateway, packet, sqlstate):
    with Wire(gateway.port) as wire:
        wire.send(packet)
        if packet.startswith(SSL_REQUEST):
            wire.input.read(1)
        kind, body = wire.read(until="")[-1]
        assert (kind, fields(body)["S"], fields(body)["C"]) == ("E", "FATAL", sqlstate)


@pytest.mark.parametrize("garbage, sqlstate", [
    (b"\0\0\0\0\4", "08P01"), (b"Q\0\0\0\1", "08P01"), (b"Q\0\0\0\5x", "08P01"),
    (message("Q", "SELECT 1", "DROP TABLE t"), "08P01"), (message("B", "", ""), "08P01"),
    (b"E\x7f\0\0\0", "08P01"),
])
def test_garbage_in_a_session_gets_an_error_and_a_close(gateway, garbage, sqlstate):
    with Wire(gateway.port, "db") as wire:
        assert wire.ask(garbage, until="") == [f"E {sqlstate}"]


def test_copy_messages_outside_a_copy_are_dropped_as_postgresql_drops_them(gateway):
    with Wire(gateway.port, "db") as wire:
        assert wire.ask(message("d", b"1\n"), message("c"), message("f", "late"),
                        query("SELECT 1")) == ["T", "D 1", "C SELECT 1", "Z I"]


def test_damaged_conversations_never_crash_a_session(gateway):
    generator = random.Random(1)
    script = b"".join([parse("SELECT $1::int", "s", [23]), bind(b"1", statement="s", portal="p"),
                       describe("P", "p"), execute("p", 1), close("P", "p"), SYNC, query(ALL)])
    for _ in range(40):
        damaged = bytearray(script)
        damaged[generator.randrange(len(script))] = generator.randrange(256)
        with Wire(gateway.port, "db") as wire:
            wire.send(damaged)
            wire.socket.shutdown(1)
            wire.read(until="")
    wait_for(lambda: not gateway.children())
    assert "killed" not in gateway.log() and "Sanitizer" not in gateway.log()


def test_function_calls_and_copy_to_a_file_are_refused_clearly(gateway):
    with Wire(gateway.port, "db") as wire:
        assert wire.ask(message("F", struct.pack("!IHHH", 952, 0, 0, 0))) == ["E 0A000", "Z I"]
        assert wire.ask(query("COPY t TO 't.csv'")) == ["E 42501", "Z I"]


def test_limits_are_refused_and_the_session_goes_on(gateway):
    with Wire(gateway.port, "db") as wire:
        for size in (2 ** 20, 5 * 2 ** 20):
            assert wire.ask(query("SELECT 1" + " " * size)) == ["E 54000", "Z I"]
        for size in (2 ** 24 + 1, 2 ** 25):
            assert wire.ask(parse("SELECT $1"), bind(b"x" * size), execute(), SYNC) == [
                "1", "E 54000", "Z I"]
        statements = [parse("SELECT 1", f"s{number}") for number in range(1001)]
        assert wire.ask(*statements, SYNC) == ["1"] * 1000 + ["E 54000", "Z I"]
        assert wire.ask(query("DEALLOCATE ALL")) == ["C DEALLOCATE ALL", "Z I"]
        assert wire.ask(statements[0], statements[0], SYNC) == ["1", "E 42P05", "Z I"]


def test_a_declared_parameter_type_cannot_name_a_hidden_table(gateway):
    [(table, row_type)] = gateway.database.query(
        "SELECT oid, reltype FROM pg_class WHERE relname = 'secret'")
    with Wire(gateway.port, "db") as wire:
        assert wire.ask(parse("SELECT $1", types=[2205]), bind(b"%d" % table), execute(),
                        SYNC)[2] == f"D {table}"
        assert "T" not in wire.ask(parse("SELECT ($1).*", types=[row_type]), describe("S"), SYNC)


def test_a_cancel_needs_its_key_and_spares_the_next_statement(gateway):
    def cancel(key):
        with Wire(gateway.port) as other:
            assert other.exchange(struct.pack("!II", 16, 80877102) + key) == []

    with Wire(gateway.port, "db") as wire:
        key = dict(wire.greeting)["K"]
        wire.send(query("SELECT pg_sleep(0.5)"))
        cancel(key[:4] + bytes(byte ^ 1 for byte in key[4:]))
        assert wire.ask()[-2] == "C SELECT 1"
        wire.send(query("SELECT pg_sleep(30)"))
        wait_for(lambda: gateway.database.admin(
            "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
        cancel(key)
        assert wire.ask() == ["E 57014", "Z I"]
        assert wire.ask(query("SELECT pg_sleep(0.3)"))[-2] == "C SELECT 1"


def test_an_alias_has_its_number_of_connections(gateway):
    with Wire(gateway.port, "two"), Wire(gateway.port, "two"), Wire(gateway.port, "two") as third:
        assert summary(*third.greeting[-1]) == "E 53300"
    assert gateway.query("two", "SELECT 1") == [(1,)]
