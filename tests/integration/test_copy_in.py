"""COPY FROM STDIN: PostgreSQL's reading of the data on every host, and all of it or nothing."""
import asyncio
import contextlib
import datetime
import decimal
import io
import random
import struct

import asyncpg
import psycopg
import psycopg2
import pytest

from harness import Gateway, wait_for
from harness.copying import AWKWARD, FORMATS, copy_in, copy_out, failure, with_rows
from harness.wire import FLUSH, SYNC, Wire, bind, describe, execute, fields, message, parse, query

pytestmark = pytest.mark.own_adapter

TABLES = """
    CREATE TABLE t (id bigint PRIMARY KEY, name varchar(200));
    CREATE TABLE pair (a varchar(200), b varchar(200));
    CREATE TABLE typed (n numeric(10, 2), day date, flag boolean, data {bytes},
                        twice numeric(10, 2) GENERATED ALWAYS AS (n * 2) STORED);
    CREATE TABLE secret (id int);
"""
LOAD = "COPY t FROM STDIN"
DONE = message("c")
# More than one block, and on the hosts without COPY more than one INSERT.
MANY = b"".join(b"%d\tsome text that fills the row\n" % number for number in range(5000))


def data(block):
    return message("d", block)


def tables_for(kind):
    return TABLES.format(bytes="blob" if kind in ("mysql", "sqlite") else "bytea")


@pytest.fixture(scope="module")
def reference(hosts):
    database = with_rows(hosts.create("libpq", tables_for("libpq")))
    with psycopg.connect(database.dsn(), autocommit=True) as connection:
        yield connection


@pytest.fixture(scope="module")
def served(hosts, kind):
    database = hosts.create(kind, tables_for(kind))
    rule = database.rule("db", allowedVerbs=["SELECT", "INSERT"], tables={"deny": ["secret"]})
    with Gateway([rule, rule | {"alias": "quick", "queryTimeoutSeconds": 1},
                  database.rule("asks", access="super", permissions=["data"])]) as gateway:
        gateway.database = database
        with gateway.connect("db") as gateway.client:
            yield gateway


@pytest.fixture
def gateway(served):
    served.database.execute("DELETE FROM t")
    return served


def stored(gateway):
    return gateway.database.query("SELECT id, name FROM t ORDER BY id")


def test_what_postgresql_writes_is_read_back_in_every_format(gateway, reference):
    for options in FORMATS + ["BINARY"]:
        whole = b"".join(copy_out(reference, f"COPY t TO STDOUT {options}")[0])
        count = copy_in(gateway.client, f'COPY "t" ("id", name) FROM STDIN {options}',
                        *(whole[at:at + 7] for at in range(0, len(whole), 7)))
        assert count == gateway.audit("result")[-1]["rows"] == len(AWKWARD)
        # The text format cannot tell a value from a NULL marker that is spelled like it.
        assert stored(gateway) == [(at, None if value == "nil" and value in options else value)
                                   for at, value in enumerate(AWKWARD)], options
        gateway.database.execute("DELETE FROM t")


def outcome(connection, options, text):
    """The rows that it would load, or its SQLSTATE."""
    try:
        with connection.transaction(force_rollback=True):
            copy_in(connection, f"COPY pair FROM STDIN {options}", text)
            return connection.execute("SELECT a, b FROM pair").fetchall()
    except psycopg.Error as error:
        return error.sqlstate


def test_random_data_is_read_as_postgresql_reads_it(gateway, reference):
    chance, loaded = random.Random(1), 0
    pieces = ["a", "b", "é", "N", " ", '"', '"', '""', "\\", "\\N", "\\\\", "\\n", "\\101", "\\x4",
              "\\x", "\\7", "'", "\n", "\r", ","] + [""] * 8
    for _ in range(100):
        options = chance.choice([
            "(DELIMITER ',')", "(DELIMITER ',', NULL '')", "CSV", "CSV HEADER", "CSV ESCAPE '\\'",
            "(FORMAT csv, NULL 'N', FORCE_NULL (a), FORCE_NOT_NULL (b))", "CSV FORCE NULL a, b"])
        ending = chance.choice(["\n", "\r\n", "\r"])
        lines = [",".join("".join(chance.choices(pieces, k=2)) for _ in "ab")
                 for _ in range(chance.randint(1, 2))]
        # After an escaped line break the marker is not alone on its line, which Levee refuses.
        marker = "" if lines[-1].endswith("\\") else f"{ending}\\.{ending}"
        text = ending.join(lines) + chance.choice(["", ending, marker])
        expected = outcome(reference, options, text)
        assert outcome(gateway.client, options, text) == expected, (options, text)
        loaded += isinstance(expected, list)
    assert 15 < loaded < 95


def test_values_take_their_columns_types(gateway):
    copy_in(gateway.client, "COPY typed FROM STDIN", "1.25 \t2020-02-29\tt\t\\\\x00ff\n")
    [(*row, flag, raw)] = gateway.query("db", "SELECT n, twice, day, flag, data FROM typed")
    assert row == [decimal.Decimal("1.25"), decimal.Decimal("2.5"), datetime.date(2020, 2, 29)]
    assert (flag, raw) == (True, b"\0\xff")


@pytest.mark.parametrize("last, sqlstate", [
    (b"7\tagain\n", "23505"), (b"x\ta\n", "22P02"), (b"9000.5\ta\n", "22P02"), (b"9000\n", "22P04"),
    (b"9000\ta\tb\n", "22P04"), (b"9000\t\xff\n", "22021"), (b"9000\t\\0\n", "22021"),
    (b"9000\ta\r\n", "22P04"),
])
def test_a_bad_line_is_named_and_nothing_is_loaded(gateway, last, sqlstate):
    error = failure(copy_in, gateway.client, LOAD, MANY, last, b"9001\tafter\n")
    assert error.sqlstate == sqlstate and "line 5001:" in str(error)
    assert stored(gateway) == []


def test_a_header_can_be_matched(gateway):
    sql = "COPY t FROM STDIN (FORMAT csv, HEADER match)"
    assert "line 1:" in str(failure(copy_in, gateway.client, sql, "name,id\n1,1\n"))
    assert copy_in(gateway.client, sql, "id,name\n1,a\n") == 1


def test_a_failed_copy_in_a_transaction_leaves_the_rest(gateway):
    client = gateway.client
    with client.transaction():
        copy_in(client, LOAD, "-1\tkept\n")
        with pytest.raises(psycopg.DataError), client.transaction():
            copy_in(client, LOAD, MANY, "bad\n")
        client.execute("INSERT INTO t VALUES (1, 'too')")
    with client.transaction(force_rollback=True):
        assert copy_in(client, LOAD, "2\tundone\n") == 1
    assert stored(gateway) == [(-1, "kept"), (1, "too")]


@contextlib.contextmanager
def half_loaded(gateway, alias="db"):
    with Wire(gateway.port, alias) as wire:
        assert wire.ask(query(LOAD), until="G") == ["G"]
        wire.send(data(MANY))
        yield wire
    assert stored(gateway) == []


def test_copy_fail_cancel_and_timeout_load_nothing(gateway):
    with half_loaded(gateway) as wire:
        assert wire.ask(message("f", "no more")) == ["E 57014", "Z I"]
    with half_loaded(gateway) as wire, Wire(gateway.port) as other:
        other.send(struct.pack("!II", 16, 80877102), dict(wire.greeting)["K"])
        assert wire.ask() == ["E 57014", "Z I"]
    with half_loaded(gateway, "quick") as wire:
        rest = data(b"9000\tlate\n")
        [(_, error), _] = wire.exchange(rest[:8])
        assert "timeout" in fields(error)["M"]
        assert wire.ask(rest[8:], DONE, query("SELECT 1"))[-2:] == ["C SELECT 1", "Z I"]


def test_a_client_that_leaves_or_strays_loads_nothing(gateway):
    before = len(gateway.audit("disconnect"))
    with half_loaded(gateway):
        pass
    wait_for(lambda: len(gateway.audit("disconnect")) > before)
    with half_loaded(gateway) as wire:
        assert wire.ask(query("COMMIT")) == ["E 08P01"]


def test_the_extended_protocol_as_libpq_speaks_it(gateway):
    start = [parse(LOAD), bind(), describe("P"), execute(), SYNC]
    with Wire(gateway.port, "db") as wire:
        assert wire.ask(*start, until="G") == ["1", "2", "n", "G"]
        assert wire.ask(data(MANY), FLUSH, data(b"x\n"), data(MANY), DONE, SYNC) == [
            "E 22P04" if gateway.database.kind in ("mysql", "sqlite") else "E 22P02", "Z I"]
        assert wire.ask(*start, data(b"1\t"), data(b""), data(b"a"), DONE, SYNC) == [
            "1", "2", "n", "G", "C COPY 1", "Z I"]
    assert stored(gateway) == [(1, "a")]


def test_data_sent_ahead_of_a_refusal_is_dropped(gateway):
    with Wire(gateway.port, "db") as wire:
        for table, sqlstate in (("secret", "42501"), ("absent", "42P01"), ("t (absent)", "42703")):
            assert wire.ask(query(f"COPY {table} FROM STDIN"), data(MANY * 20), DONE) == [
                f"E {sqlstate}", "Z I"]


@pytest.mark.parametrize("answer, replies, rows", [
    ("approve", ["G", "C COPY 1", "Z I"], [(1, "a")]), ("reject", ["E 42501", "Z I"], [])])
def test_it_waits_for_approval(gateway, answer, replies, rows):
    with Wire(gateway.port, "asks") as wire:
        assert wire.ask(query(LOAD), data(b"1\ta\n"), DONE, until="NZ") == ["N 00000"]
        [card] = gateway.approvals()
        assert (card["sql"], stored(gateway)) == (LOAD, [])
        gateway.command(answer, card["id"], check=True)
        assert wire.ask() == replies
    assert stored(gateway) == rows


def test_psql_psycopg2_and_asyncpg(gateway, tmp_path):
    (tmp_path / "in.csv").write_text('id,name\r\n1,"a,b"\r\n')
    done = gateway.psql("db", f"\\copy t from '{tmp_path}/in.csv' with (format csv, header)")
    assert (done.stdout, done.stderr) == ("COPY 1\n", "")
    done = gateway.psql("db", input="COPY t (id, name) FROM stdin;\n2\tb\n\\.\n")
    assert (done.stdout, done.stderr) == ("COPY 1\n", "")

    text = io.StringIO()
    with contextlib.closing(psycopg2.connect(gateway.url("db"))) as connection:
        connection.cursor().copy_from(io.StringIO("3\t\\N\n"), "t", columns=("id", "name"))
        connection.cursor().copy_to(text, "t")
        connection.commit()
    assert sorted(text.getvalue().splitlines(True)) == ["1\ta,b\n", "2\tb\n", "3\t\\N\n"]

    async def with_asyncpg():
        connection, out = await asyncpg.connect(gateway.url("db")), io.BytesIO()
        # It first sends SELECT * FROM "t", where MariaDB reads a string.
        if gateway.database.kind == "mysql":
            await connection.execute("INSERT INTO t VALUES (4, 'd')")
        else:
            await connection.copy_records_to_table("t", records=[(4, "d")])
        await connection.copy_to_table("t", source=io.BytesIO(b"5,e\n"), format="csv")
        await connection.copy_from_query("SELECT * FROM t WHERE id > 3 ORDER BY id", output=out,
                                         format="csv")
        await connection.close()
        return out.getvalue()
    assert asyncio.run(with_asyncpg()) == b"4,d\n5,e\n"


def test_postgresql_judges_a_condition_and_survives_early_errors_and_notices(hosts, serve):
    database = hosts.create("libpq", tables_for("libpq") + """
        CREATE VIEW v AS SELECT * FROM t;
        CREATE TABLE late (id int UNIQUE DEFERRABLE INITIALLY DEFERRED);
        CREATE FUNCTION chat() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN RAISE NOTICE '%', repeat('x', 2000); RETURN NEW; END $$;
        CREATE TRIGGER chat BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION chat()""")
    gateway = serve([database.rule("db", allowedVerbs=["SELECT", "INSERT"])])
    with gateway.connect("db") as client:
        assert failure(copy_in, client, "COPY v FROM STDIN", MANY).sqlstate == "42809"
        assert failure(copy_in, client, "COPY late FROM STDIN", "1\n1\n").sqlstate == "23505"
        assert "function_denied" in str(
            failure(copy_in, client, f"{LOAD} WHERE chat() IS NULL"))
        assert copy_in(client, f"{LOAD} (NULL '') WHERE id % 2 = 0;", MANY) == 2500


def test_a_table_that_cannot_roll_back_is_refused(hosts, serve):
    database = hosts.create("mysql", "CREATE TABLE t (id int) ENGINE = MyISAM")
    with serve([database.rule("db", allowedVerbs=["INSERT"])]).connect("db") as client:
        assert "cannot roll back" in str(failure(copy_in, client, LOAD, "1\n"))


@pytest.mark.parametrize("path", ["mysql"])
def test_an_invisible_column_is_copied_only_by_name(hosts, serve, path):
    database = hosts.create(path, "CREATE TABLE t (a int INVISIBLE DEFAULT 5, b int)")
    with serve([database.rule("db", deniedVerbs=[])]).connect("db") as connection:
        copy_in(connection, LOAD, b"1\n")
        copy_in(connection, "COPY t (a, b) FROM STDIN", b"6\t2\n")
        assert copy_out(connection, "COPY t TO STDOUT")[0] == [b"1\n", b"2\n"]
    assert database.query("SELECT a, b FROM t") == [(5, 1), (6, 2)]
