"""Writes from pyodbc that wait for a person."""
import subprocess
import sys

import pytest

from harness import Gateway
from harness.odbc import LIBRARY, connect, create_databases, fails
from harness.supervision import in_background

SUPER = {"access": "super", "permissions": ["data"]}
INSERT = "INSERT INTO note VALUES (?, ?)"


@pytest.fixture(scope="module")
def databases(hosts):
    return create_databases(hosts)


@pytest.fixture(scope="module")
def gateway(databases):
    rules = [database.rule(kind, **SUPER) for kind, database in databases.items()]
    with Gateway([*rules, databases["libpq"].rule("hasty", approvalTimeoutSeconds=1, **SUPER)]
                 ) as started:
        yield started


@pytest.fixture
def count(databases):
    for database in databases.values():
        database.execute("DELETE FROM note")
    return lambda kind="libpq": databases[kind].query("SELECT count(*) FROM note")[0][0]


def test_a_write_waits_runs_once_on_approval_and_not_on_rejection(gateway, count, kind):
    with connect(gateway, kind) as connection:
        cursor = connection.cursor()
        write = in_background(cursor.execute, INSERT, 1, "yes")
        card, = gateway.approvals()
        assert "yes" in str(card["parameters"]) and not write.done()
        gateway.command("approve", card["id"], check=True)
        assert write.result(30).rowcount == 1

        write = in_background(cursor.execute, INSERT, 2, "no")
        gateway.command("reject", gateway.approvals()[0]["id"], "--reason", "not two", check=True)
        with fails("42000", "reason: not two"):
            write.result(30)
        connection.commit()
    assert count(kind) == 1


def test_a_parameter_array_is_one_card(gateway, count, kind):
    with connect(gateway, kind, autocommit=True) as connection:
        cursor = connection.cursor()
        cursor.fast_executemany = True
        write = in_background(cursor.executemany, INSERT, [(i, f"row {i}") for i in range(300)])
        card, = gateway.approvals()
        assert "row 299" in str(card["parameters"])
        gateway.command("approve", card["id"], check=True)
        write.result(30)
    assert count(kind) == 300


def test_expiry_and_an_unattended_gateway_leave_the_table_alone(gateway, serve, databases, count):
    unattended = serve([databases["libpq"].rule("hasty", **SUPER)], args=["--unattended"])
    for each, reason in ((gateway, "approval_expired"), (unattended, "approval_unattended")):
        with connect(each, "hasty", autocommit=True) as connection, fails("42000", reason):
            connection.execute(INSERT, 1, "late")
    assert count() == 0


def test_a_cancel_or_a_dead_client_withdraws_the_card(gateway, count):
    with connect(gateway, "libpq", autocommit=True) as connection:
        cursor = connection.cursor()
        write = in_background(cursor.execute, INSERT, 1, "cancelled")
        gateway.approvals()
        cursor.cancel()
        with fails("HY008"):
            write.result(30)
    gateway.approvals(0)

    program = (f"import pyodbc; pyodbc.connect('Driver={LIBRARY};Alias=libpq', autocommit=True)"
               f".execute('{INSERT}', 2, 'gone')")
    with subprocess.Popen([sys.executable, "-c", program], env=gateway.sandbox_env()) as client:
        try:
            card, = gateway.approvals()
        finally:
            client.kill()
    gateway.approvals(0)
    assert gateway.command("approve", card["id"]).returncode == 1 and count() == 0
