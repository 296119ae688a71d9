"""An ordinary transaction on PostgreSQL takes no more round trips than on a direct connection."""
import contextlib
import subprocess

import psycopg
import psycopg2
import pytest

from harness import Gateway
from harness.relay import Relay

pytestmark = pytest.mark.own_session

READ, WRITE = "SELECT n FROM t WHERE id = %s", "UPDATE t SET n = n + 1 WHERE id = %s"
SCRIPTS = [
    [WRITE],
    ["BEGIN", READ, READ, READ, "COMMIT"],
    ["BEGIN ISOLATION LEVEL SERIALIZABLE", READ, WRITE, "COMMIT"],
    ["BEGIN", "SAVEPOINT a", WRITE, "RELEASE a", "SAVEPOINT b", WRITE, "ROLLBACK TO b", "COMMIT"],
    ["BEGIN", "SET LOCAL statement_timeout = 5000", WRITE, "COMMIT", READ],
    ["BEGIN", WRITE, "SET LOCAL statement_timeout = 5000", WRITE, "ROLLBACK", READ],
    ["SET statement_timeout = 5000", READ, "RESET statement_timeout", READ],
]


@pytest.fixture(scope="module")
def ways(hosts):
    """The relay, and the addresses that lead through it: directly, and by the gateway."""
    database = hosts.create("libpq", "CREATE TABLE t (id int PRIMARY KEY, n int);"
                                     "INSERT INTO t VALUES (1, 0)")
    subprocess.run(["pgbench", "-i", "-I", "dtp", database.dsn()], check=True, capture_output=True)
    database.execute("INSERT INTO pgbench_branches VALUES (1, 0); INSERT INTO pgbench_accounts"
                     " SELECT i, 1, 0 FROM generate_series(1, 100) i")
    with Relay(database.server.port) as relay:
        dsn = database.dsn().replace(f":{database.server.gateway_port}/", f":{relay.port}/")
        dsn += "?sslmode=disable"
        with Gateway([{"alias": "db", "hostDsn": dsn,
                       "allowedVerbs": ["SELECT", "INSERT", "UPDATE"]}]) as gateway:
            yield relay, dsn, gateway.url("db")


def round_trips(relay, connection, script):
    """Of a repetition, which finds the names looked up."""
    counts = []
    for _ in range(4):
        with relay.flights() as flights:
            for sql in script:
                connection.cursor().execute(sql, [1] if "%s" in sql else None)
        counts.append(len(flights))
    return min(counts[1:])


@pytest.mark.parametrize("driver", [psycopg, psycopg2], ids=lambda driver: driver.__name__)
def test_transaction_control_adds_no_round_trip(ways, driver):
    relay, *addresses = ways
    counts = []
    for address in addresses:
        with contextlib.closing(driver.connect(address)) as connection:
            connection.autocommit = True
            if driver is psycopg:
                connection.prepare_threshold = None
            counts.append([round_trips(relay, connection, script) for script in SCRIPTS])
    for script, direct, through in zip(SCRIPTS, *counts):
        assert 0 < through <= direct, script


@pytest.mark.parametrize("mode", ["simple", "prepared"])
def test_pgbench_takes_fewer_round_trips_than_directly(ways, mode):
    relay, *addresses = ways
    counts = []
    for address in addresses:
        subprocess.run(["pgbench", "-n", "-M", mode, "-t", "25", address], check=True,
                       capture_output=True)
        counts.append(len(relay.connections[-1]))
    assert 25 * 5 < counts[1] <= counts[0]
