"""A database or a client misbehaves: those affected get a clear error, and the rest go on."""
import contextlib
import os
import signal

import psycopg
import pytest

from harness import (LOGIN, PASSWORD, RELEASE_BUILD, Database, Gateway, MariaDB, Postgres, run,
                     wait_for)
from harness.wire import Wire, query, startup, summary

SLEEP = {"postgres": "pg_sleep", "mysql": "sleep"}


@pytest.fixture(scope="module", params=[(Postgres, "postgres"), (MariaDB, "mysql")],
                ids=["postgres", "mysql"])
def gateway(request, hosts):
    """`shaky` is on a server of this module's own, and `steady` is not."""
    engine, kind = request.param
    with contextlib.closing(engine()) as server:
        server.create_database("shaky")
        database = Database(kind, "shaky", server)
        database.execute("CREATE TABLE t (id int)")
        rule = database.rule("shaky", allowedVerbs=["SELECT", "INSERT"])
        with Gateway([rule, rule | {"alias": "hasty", "queryTimeoutSeconds": 1},
                      hosts.create("sqlite").rule("steady")]) as gateway:
            gateway.database = database
            yield gateway


@contextlib.contextmanager
def frozen(server):
    pid = server.process.pid
    os.kill(pid, signal.SIGSTOP)
    children = [int(child) for child in run("pgrep", "-P", pid).stdout.split()]

    def tell_children(what):
        for child in children:
            with contextlib.suppress(ProcessLookupError):
                os.kill(child, what)
    tell_children(signal.SIGSTOP)
    try:
        yield
    finally:
        tell_children(signal.SIGCONT)
        os.kill(pid, signal.SIGCONT)


def sleeping(database):
    view = ("pg_stat_activity WHERE wait_event = 'PgSleep'" if database.dialect == "postgres" else
            "information_schema.processlist WHERE state = 'User sleep'")
    return database.admin(f"SELECT 1 FROM {view}")


@pytest.mark.own_session
def test_a_killed_database_is_reported_never_retried_and_served_again(gateway):
    database = gateway.database
    with Wire(gateway.port, "shaky") as busy, Wire(gateway.port, "shaky") as idle:
        busy.send(query(f"INSERT INTO t SELECT 1 FROM (SELECT {SLEEP[database.dialect]}(30)) s"))
        wait_for(lambda: sleeping(database))
        database.server.stop()
        assert busy.ask(until="")[-1] == "E 08006"
        with Wire(gateway.port, "shaky") as late:
            assert summary(*late.greeting[-1]) == "E 08006"
            told = repr(late.greeting)
            assert not any(word in told for word in (LOGIN, PASSWORD, str(database.server.port)))
        assert gateway.query("steady", "SELECT 1") == [(1,)]
        database.server.start()
        assert idle.ask(query("SELECT 1"), until="")[-1] == "E 08006"
    assert gateway.query("shaky", "SELECT count(*) FROM t") == [(0,)]


@pytest.mark.own_session  # PgBouncer 1.18 crashes
def test_a_frozen_database_ends_in_a_timeout(gateway):
    with Wire(gateway.port, "hasty") as wire, frozen(gateway.database.server):
        wire.send(query("SELECT 1"))
        assert gateway.query("steady", "SELECT 1") == [(1,)]
        assert wire.ask(until="") == ["E 57014"]
    assert gateway.query("hasty", "SELECT 1") == [(1,)]


def test_a_client_that_leaves_takes_its_query_along(gateway):
    database = gateway.database
    with Wire(gateway.port, "shaky") as wire:
        wire.send(query(f"SELECT {SLEEP[database.dialect]}(100)"))
        wait_for(lambda: sleeping(database))
    wait_for(lambda: not sleeping(database), "the query to end")


def test_a_client_that_never_reads_is_dropped(gateway):
    wait_for(lambda: not gateway.children())
    with Wire(gateway.port, "hasty") as wire:
        wire.send(*[query("SELECT repeat('x', 4000000)")] * 20)
        assert gateway.query("steady", "SELECT 1") == [(1,)]
        wait_for(lambda: not gateway.children(), "the session to end")


def test_a_trickled_start_up_packet_runs_out_of_time(hosts, serve):
    gateway = serve([hosts.create("sqlite").rule("steady")])
    with Wire(gateway.port) as wire:
        wire.socket.settimeout(0.5)
        for byte in startup("steady", application_name="x" * 100)[:-1]:
            wire.send(bytes([byte]))
            with contextlib.suppress(TimeoutError):
                wire.socket.recv(1, 2)  # MSG_PEEK
                break
        assert wire.ask(until="") == ["E 54000"]


@pytest.mark.parametrize("kind, sql", [
    ("libpq", "SELECT repeat(repeat('x', 1000), 1000000)"),
    ("sqlite", "SELECT zeroblob(1000000000)"),
])
def test_a_gigabyte_value_is_refused(hosts, serve, kind, sql):
    gateway = serve([hosts.create(kind).rule("db")], binary=RELEASE_BUILD / "levee",
                    args=["--session-memory", "256M"])
    with pytest.raises(psycopg.Error) as refusal:
        gateway.query("db", sql)
    assert refusal.value.sqlstate in ("54000", "53200")
    assert gateway.query("db", "SELECT 1") == [(1,)]


def test_secrets_and_sql_stay_out_of_replies_and_the_log(hosts, serve, kind):
    database = hosts.create(kind, "CREATE TABLE t (id int)")
    wrong = database.dsn(password="Wrong-pw-77").replace(".sqlite", ".missing")
    gateway = serve([database.rule("db", hostErrors="verbatim"),
                     database.rule("broken", hostDsn=wrong, hostErrors="verbatim")],
                    args=["--log-level", "debug"])
    statements = ["SELECT telltale FROM t", "DELETE FROM telltale", "SELECT 'telltale", "SHOW ALL",
                  "SELECT current_user", "SELECT user()", "SELECT inet_server_port()",
                  "SELECT @@port"]
    done = [gateway.psql("db", *statements), gateway.psql("broken", "SELECT 1")]
    told = "".join(part.stdout + part.stderr for part in done)
    assert "telltale" in told and "FATAL" in done[1].stderr
    secrets = [PASSWORD, "Wrong-pw-77", LOGIN, "Driver=", "postgresql://"]
    # A MariaDB database is a schema, whose name is part of its tables' names.
    secrets += [database.name] * (kind != "mysql")
    assert [word for word in secrets if word in told + gateway.log()] == []
    assert "telltale" not in gateway.log()
    assert "-pw-" not in (gateway.state / "audit.jsonl").read_text()
