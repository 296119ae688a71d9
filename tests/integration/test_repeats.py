"""A repeated query on PostgreSQL costs one round trip, and still gives what the text would."""
import random
import time

import psycopg
import pytest

from harness import Gateway
from harness.relay import Relay

pytestmark = pytest.mark.own_session

UUID = "00000000-0000-4000-8000-{:012x}".format
SCHEMA = """
    CREATE TABLE maker (id int PRIMARY KEY, name text UNIQUE, ref uuid UNIQUE);
    CREATE TABLE item (id bigint PRIMARY KEY, maker_id int, size smallint, born date);
    CREATE TABLE pair (a int, b int, note text, PRIMARY KEY (a, b));
    CREATE TABLE secret (id int PRIMARY KEY);
    INSERT INTO maker SELECT i, 'm' || i, ('00000000-0000-4000-8000-' || lpad(to_hex(i), 12, '0'))
        ::uuid FROM generate_series(1, 3000) i;
    INSERT INTO item SELECT i, CASE WHEN i > 50 THEN 1 ELSE i END, i % 7, date '2020-01-01' + i
        FROM generate_series(1, 3000) i;
    INSERT INTO item VALUES (2147483648, 2, 1, NULL), (99999999999, 3, 1, NULL);
    INSERT INTO pair SELECT i / 10, i % 10, 'n' || i FROM generate_series(0, 999) i;
    ANALYZE;
"""
# The look-ups of a session last one second.
EXPIRY = 1.05


@pytest.fixture(scope="module")
def database(hosts):
    return hosts.create("libpq", SCHEMA)


@pytest.fixture(scope="module")
def relay(database):
    with Relay(database.server.port) as started:
        yield started


@pytest.fixture(scope="module")
def gateway(database, relay):
    dsn = database.dsn().replace(f":{database.server.gateway_port}/", f":{relay.port}/")
    keys = {"hostDsn": dsn + "?sslmode=disable", "hostErrors": "verbatim", "maxRowsPerQuery": 5000,
            "tables": {"deny": ["secret", "hidden.*"]}}
    with Gateway([{"alias": "db", **keys}, {"alias": "guarded", "maxScanRows": 1000, **keys},
                  {"alias": "writer", "allowedVerbs": ["SELECT", "INSERT"], **keys}]) as started:
        yield started


def connect_directly(database):
    return psycopg.connect(database.dsn(), autocommit=True)


def answer(connection, sql):
    try:
        cursor = connection.execute(sql, prepare=False)
    except psycopg.Error as error:
        return error.sqlstate, error.diag.statement_position
    return [(column.name, column.type_code) for column in cursor.description], cursor.fetchall()


def warm(connection, *queries):
    for sql in queries * 4:
        connection.execute(sql, prepare=False)


@pytest.mark.parametrize("shape, values", [
    ("SELECT * FROM maker WHERE id = {}", [1, 22, 333, 0]),
    ("SELECT * FROM maker WHERE ref = '{}'", [UUID(1), UUID(2748), UUID(3).upper()]),
    ("SELECT * FROM item WHERE id = {}", [2147483648, 99999999999]),
    ('SELECT "p"."note" FROM pair "p" WHERE ({0} = "p"."a" AND "p"."b" = {0}) LIMIT 9', [1, 2]),
    ("SELECT m.name, 7 FROM item i LEFT JOIN maker m ON m.id = i.maker_id WHERE i.id = {}",
     [4, 90]),
    ("SELECT id FROM item WHERE id <= 3{}", [""]),
])
def test_a_repeated_shape_is_only_bound_and_run(gateway, database, relay, shape, values):
    with gateway.connect("db") as connection, connect_directly(database) as direct:
        warm(connection, shape.format(values[0]))
        for sql in map(shape.format, values):
            with relay.flights() as flights:
                assert answer(connection, sql) == answer(direct, sql)
            assert len(flights) == 1 and sql[:12].encode() not in flights[0]
    assert gateway.audit("statement")[-1]["sql"] == sql


@pytest.mark.parametrize("shape", [
    "SELECT id FROM item WHERE maker_id = {}",  # the best plan depends on the value
    "SELECT note FROM pair WHERE a = {}",
    "SELECT 'now'::timestamp > born FROM item WHERE id = {}",
    "SELECT id FROM maker WHERE name = 'm{}'",
    "SELECT i.id FROM item i LEFT JOIN maker m ON i.id = {} AND m.id = i.id WHERE i.size = 9",
])
def test_a_query_is_sent_as_written_where_its_values_matter(gateway, relay, shape):
    with gateway.connect("db") as connection:
        warm(connection, shape.format(2), shape.format(3))
        with relay.flights() as flights:
            connection.execute(shape.format(4))
    assert len(flights) == 1 and shape.format(4).encode() in flights[0]


def test_generated_repeats_give_what_a_direct_connection_gives(gateway, database):
    pick = random.Random(17).choice
    numbers = ["0", "1", "2", "007", "60", "2999", "2147483647", "2147483648", "00000000002",
               "99999999999", "9223372036854775808", "2.0", "1e0", "-1", "'2'", "'x'", "NULL"]
    lists = ["*", "i.id", "100 / (i.size - 2)", "count(*)", "pg_typeof(i.id), 1", "i", "i.none"]
    sources = ["item i", "item i JOIN maker m ON m.id = i.maker_id",
               "item AS i LEFT JOIN pair p ON p.a = i.size AND p.b = {}", "maker m, item i"]
    conditions = ["i.id = {}", "{} = i.id AND i.size > 1", "(i.id = {}) AND i.born IS NOT NULL",
                  "i.id = {} AND i.id = {}", "i.id = {} + 1", "i.id = {} OR i.id = 3"]
    with gateway.connect("db") as connection, connect_directly(database) as direct:
        for _ in range(60):
            source = pick(sources)
            shape = (f"SELECT {pick(lists)} FROM {source} WHERE {pick(conditions)}"
                     + " AND m.id = {}" * ("," in source) + pick(["", " ORDER BY 1", " LIMIT 1"]))
            for turn in range(14):
                sql = shape.format(*(pick(numbers if turn % 2 else numbers[:5]) for _ in range(4)))
                assert answer(connection, sql) == answer(direct, sql), sql


@pytest.mark.parametrize("change", [
    "ALTER TABLE t ADD more int DEFAULT 5",
    "ALTER TABLE t RENAME note TO remark",
    "ALTER TABLE t ALTER id TYPE text",
    "ALTER TABLE t ALTER ref TYPE text",
    "DROP TABLE t",
])
def test_a_change_by_another_session_shows_at_once(gateway, database, change):
    database.execute("DROP TABLE IF EXISTS t; CREATE TABLE t (id int UNIQUE, ref uuid UNIQUE, note"
                     f" text); INSERT INTO t VALUES (1, '{UUID(1)}', 'a')")
    for_id, for_ref = "SELECT * FROM t WHERE id = 1", f"SELECT note FROM t WHERE ref = '{UUID(1)}'"
    with gateway.connect("db") as one, gateway.connect("db") as other, \
            connect_directly(database) as direct:
        warm(one, for_id)
        warm(other, for_ref)
        database.execute(change)
        assert answer(one, for_id) == answer(direct, for_id)
        assert answer(other, for_ref) == answer(direct, for_ref)


def test_old_look_ups_are_confirmed_in_the_statements_own_round_trip(gateway, relay):
    join = "SELECT lower(m.name) FROM item i JOIN maker m ON m.id = i.id WHERE i.id = {}"
    with gateway.connect("guarded") as connection:
        connection.execute("SET search_path = public")
        warm(connection, join.format(1))
        for begin in (None, "BEGIN"):
            time.sleep(EXPIRY)
            with relay.flights() as flights:
                if begin:
                    connection.execute(begin)
                assert connection.execute(join.format(7)).fetchall() == [("m7",)]
                assert connection.execute(join.format(8)).fetchall() == [("m8",)]
            assert [b"to_regclass" in flight for flight in flights] == [True, False]


def test_a_statement_never_runs_on_look_ups_that_no_longer_hold(gateway, database):
    database.execute("""
        CREATE SCHEMA hidden; CREATE SCHEMA other; CREATE TABLE other.moved AS SELECT 1 AS id;
        CREATE TABLE hidden.parent (id int); CREATE TABLE adopted AS SELECT 1 AS id;
        CREATE TABLE grown AS SELECT 1 AS id; CREATE TABLE log (id int)""")
    cases = [("db", "SELECT * FROM adopted"), ("db", "SELECT initcap(name) FROM maker"),
             ("guarded", "SELECT id FROM grown ORDER BY id"), ("writer", "SELECT * FROM moved")]
    connections = [gateway.connect(alias) for alias, _ in cases]
    writer = connections[-1]
    writer.execute("SET search_path = public, other")
    for connection, (_, sql) in zip(connections, cases):
        warm(connection, sql)
    writer.execute("BEGIN")
    writer.execute("INSERT INTO log VALUES (1)")
    database.execute("""
        ALTER TABLE adopted INHERIT hidden.parent; CREATE TABLE public.moved AS SELECT 2 AS id;
        CREATE FUNCTION initcap(int) RETURNS int LANGUAGE sql AS 'SELECT id FROM secret';
        INSERT INTO grown SELECT generate_series(1, 20000)""")
    time.sleep(EXPIRY)
    assert [answer(connection, sql)[0] for connection, (_, sql) in zip(connections, cases)] == [
        "42501", "42501", "54000", [("id", 23)]]
    assert gateway.audit("result")[-2]["sqlstate"] == "40001"
    assert writer.execute("SELECT * FROM moved").fetchall() == [(2,)]
    writer.execute("COMMIT")
    assert database.query("SELECT * FROM log") == [(1,)]
    for connection in connections:
        connection.close()


def test_a_write_has_its_old_look_ups_confirmed_in_its_own_round_trip(gateway, database, relay):
    database.execute("""
        CREATE SCHEMA IF NOT EXISTS hidden; CREATE TABLE hidden.base (id int);
        CREATE TABLE kept (id int); CREATE TABLE taken (id int); CREATE SCHEMA far;
        CREATE TABLE far.shadowed (id int)""")
    tables = ["taken", "shadowed", "shadowed", "kept"]
    taken, alone, in_block, kept = connections = [gateway.connect("writer") for _ in tables]

    def insert(connection, table, value):
        connection.execute(f"INSERT INTO {table} VALUES (%s)", [value], prepare=False)

    for connection, table in zip(connections, tables):
        connection.execute("SET search_path = public, far")
        insert(connection, table, 1)
    in_block.execute("BEGIN")
    insert(in_block, "kept", 2)
    database.execute("ALTER TABLE taken INHERIT hidden.base; CREATE TABLE shadowed (id int)")
    time.sleep(EXPIRY)
    with relay.flights() as flights:
        insert(kept, "kept", 3)
    assert [b"to_regclass" in flight for flight in flights] == [True]
    # The write has not vouched for the table's size, so a read has that confirmed.
    with relay.flights() as flights:
        kept.execute("SELECT id FROM kept ORDER BY id")
    assert b"to_regclass" in flights[0]
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        insert(taken, "taken", 4)
    insert(alone, "shadowed", 5)
    insert(in_block, "shadowed", 6)
    in_block.execute("COMMIT")
    for table, ids in ("kept", [1, 2, 3]), ("taken", [1]), ("shadowed", [5, 6]):
        assert [row[0] for row in database.query(f"SELECT id FROM {table} ORDER BY id")] == ids
    for connection in connections:
        connection.close()


def test_a_cheap_value_does_not_let_a_costly_one_past_the_cost_guard(gateway):
    sort = "SELECT id FROM item WHERE id < {} ORDER BY size"
    with gateway.connect("guarded") as connection:
        warm(connection, sort.format(10), sort.format(11))
        assert answer(connection, sort.format(2900))[0] == "54000"
