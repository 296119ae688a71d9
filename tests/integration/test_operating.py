"""Seeing, killing and pausing sessions, and policy changes that meet a running query."""
import json

import psycopg
import pytest

from harness import KINDS, Gateway, wait_for
from harness.running import is_running
from harness.supervision import error_of, in_background, status

SCHEMA = f"""
CREATE TABLE t (id integer PRIMARY KEY, secret varchar(20));
INSERT INTO t VALUES {', '.join(f"({n}, 's')" for n in range(1000))};
CREATE TABLE other (id integer PRIMARY KEY, secret varchar(20));
"""
ENDLESS = "SELECT count(*) AS endless FROM t a, t b, t c, t d WHERE a.id + b.id + c.id + d.id < 0"


@pytest.fixture(scope="module")
def databases(hosts):
    return {kind: hosts.create(kind, SCHEMA) for kind in KINDS}


def rules(databases, **keys):
    keys = {"maxScanRows": False, "allowedVerbs": ["SELECT", "INSERT"]} | keys
    return [*(databases[kind].rule(kind, **keys) for kind in KINDS),
            databases["sqlite"].rule("asks", access="super", permissions=["data"])]


@pytest.fixture(scope="module")
def gateway(databases):
    with Gateway(rules(databases)) as started:
        yield started


def sessions(gateway):
    return json.loads(gateway.command("sessions", "--json", check=True).stdout)


def session_of(gateway, application):
    return next(one for one in sessions(gateway) if one["application"] == application)


def start_endless(gateway, database, alias, **options):
    connection = gateway.connect(alias, **options)
    future = in_background(connection.execute, ENDLESS)
    wait_for(lambda: is_running(database) or future.done(), "the query")
    assert not future.done(), future.exception()
    return connection, future


def assert_stopped(gateway, future, database, sqlstate, reason):
    assert f"{reason}: the operator" in str(error_of(future))
    result = gateway.audit("result")[-1]
    assert (result["sqlstate"], result["reason"]) == (sqlstate, reason)
    wait_for(lambda: not is_running(database), "the end of the query on the host")


def test_sessions_show_who_is_connected_and_in_what_state(gateway):
    with gateway.connect("libpq", application_name="lister", user="ann") as connection:
        seen = session_of(gateway, "lister")
        assert seen == seen | {"alias": "libpq", "agent": "lister", "user": "ann", "identity": None,
                               "transaction": "none", "state": "idle", "sql": None}
        connection.execute("BEGIN")
        assert session_of(gateway, "lister")["transaction"] == "open"
        connection.execute("SET application_name = 'x\x1b[2J\u202e'")
        with pytest.raises(psycopg.Error):
            connection.execute("SELECT 1 / 0")
        row = gateway.command("sessions", check=True).stdout.splitlines()[-1]
        assert row.split()[:2] == [seen["session"], "libpq"] and "failed" in row
        assert row.isascii() and row.isprintable()
    wait_for(lambda: not sessions(gateway), "the end of the session")


def test_kill_ends_one_session_and_its_query(gateway, databases, kind):
    with gateway.connect(kind) as bystander:
        connection, future = start_endless(gateway, databases[kind], kind, application_name=kind)
        seen = session_of(gateway, kind)
        assert (seen["state"], seen["sql"]) == ("running", ENDLESS)
        gateway.command("kill", seen["session"], check=True)
        assert_stopped(gateway, future, databases[kind], "57P01", "killed_by_operator")
        assert connection.closed and bystander.execute("SELECT 1").fetchall() == [(1,)]
    order = gateway.audit("operator")[-1]
    assert (order["decision"], order["session"]) == ("killed", seen["session"])
    assert order["application"] == kind and "(uid " in order["decidedBy"]


def test_kill_rolls_back_an_idle_transaction_and_withdraws_a_card(gateway, databases):
    idle = gateway.connect("libpq", autocommit=False, application_name="idle")
    idle.execute("INSERT INTO other VALUES (1, 'x')")
    gateway.command("kill", session_of(gateway, "idle")["session"], check=True)
    with pytest.raises(psycopg.OperationalError, match="killed_by_operator"):
        idle.commit()
    assert databases["libpq"].query("SELECT * FROM other") == []

    future = in_background(gateway.connect("asks", application_name="asker").execute,
                           "INSERT INTO other VALUES (1, 'x')")
    gateway.approvals(1)
    seen = session_of(gateway, "asker")
    assert seen["state"] == "waiting"
    gateway.command("kill", seen["session"], check=True)
    assert "killed_by_operator" in str(error_of(future))
    gateway.approvals(0)


@pytest.mark.parametrize("words, cause", [
    (("kill", "00000000-1"), "no such session"), (("pause", "slaes"), "no such alias"),
    (("pause", "../x"), "no such alias"), (("resume", "libpq"), "is not paused")])
def test_an_order_that_does_nothing_says_so(gateway, words, cause):
    before = gateway.audit("operator")
    done = gateway.command(*words)
    assert done.returncode == 1 and cause in done.stderr
    assert gateway.audit("operator") == before


def test_pause_stops_one_alias_until_it_is_resumed(gateway, databases):
    idle, writer = gateway.connect("libpq"), gateway.connect("libpq", autocommit=False)
    writer.execute("INSERT INTO other VALUES (2, 'x')")
    running, future = start_endless(gateway, databases["libpq"], "libpq")
    gateway.command("pause", "LIBPQ", check=True)
    assert_stopped(gateway, future, databases["libpq"], "57P03", "alias_paused")
    for attempt in (writer.commit, lambda: idle.execute("SELECT 1"),
                    lambda: gateway.connect("levee-libpq")):
        with pytest.raises(psycopg.OperationalError, match="alias_paused"):
            attempt()
    assert gateway.query("mysql", "SELECT 1") == [(1,)]
    assert status(gateway)["paused"] == ["libpq"]
    with psycopg.connect(host=str(gateway.state), port=5544, dbname="libpq") as console:
        assert console.execute("SELECT * FROM other").fetchall() == []

    gateway.command("resume", "libpq", check=True)
    for connection in (idle, running):
        with connection:
            assert connection.execute("SELECT 1").fetchall() == [(1,)]
    assert [order["decision"] for order in gateway.audit("operator")[-2:]] == ["paused", "resumed"]


def test_pause_withdraws_a_waiting_write(gateway):
    future = in_background(gateway.query, "asks", "INSERT INTO other VALUES (1, 'x')")
    gateway.approvals(1)
    gateway.command("pause", "asks", check=True)
    assert "alias_paused" in str(error_of(future))
    gateway.command("resume", "asks", check=True)
    gateway.approvals(0)


def test_pause_and_resume_hold_across_a_crash(serve, databases):
    gateway = serve([databases["sqlite"].rule(alias) for alias in ("one", "two")])
    for words in (("pause", "one"), ("pause", "two"), ("resume", "two")):
        gateway.command(*words, check=True)
    gateway.process.kill()
    gateway.process.wait()
    gateway.start()
    with pytest.raises(psycopg.OperationalError, match="alias_paused"):
        gateway.connect("one")
    assert "Paused     one " in gateway.command("status").stdout
    assert gateway.query("two", "SELECT 1") == [(1,)]


def test_only_the_change_that_withdraws_a_query_ends_it(gateway, databases):
    started = {kind: start_endless(gateway, databases[kind], kind) for kind in KINDS}
    gateway.change_policy(rules(databases, allowedVerbs=["SELECT"], maxRowsPerQuery=1, tables={
        "columns": {"other.secret": "null"}, "rows": {"other": "id > 0"}, "deny": ["cards"]}))
    gateway.change_policy(rules(databases, tables={"deny": ["other"]}))
    assert not any(future.done() for _, future in started.values())
    gateway.change_policy(rules(databases, tables={"deny": ["t"]}))
    for kind, (connection, future) in started.items():
        assert "table_denied: the policy changed while" in str(error_of(future))
        with connection:
            assert connection.execute("SELECT * FROM other").fetchall() == []
    for database in databases.values():
        wait_for(lambda: not is_running(database), "the end of the query on the host")
    gateway.change_policy(rules(databases))


@pytest.mark.slow
def test_each_way_to_withdraw_access_gives_its_reason(serve, databases):
    changes = {
        "column_denied": {"tables": {"columns": {"t.secret": "null"}}},
        "row_denied": {"tables": {"rows": {"t": "id < 5"}}},
        "verb_not_allowed": {"allowedVerbs": ["INSERT"]},
        "no_rule": {"access": "none"},
        "leads": {"hostDsn": databases["postgres"].dsn()},
    }
    database = databases["libpq"]
    gateway = serve([database.rule(f"a{n}", maxScanRows=False) for n in range(len(changes))])
    futures = [in_background(gateway.query, f"a{n}", ENDLESS) for n in range(len(changes))]
    wait_for(lambda: len(gateway.audit("statement")) == len(changes), "the queries")
    gateway.change_policy([database.rule(f"a{n}", maxScanRows=False) | change
                           for n, change in enumerate(changes.values())])
    for reason, future in zip(changes, futures):
        assert reason in str(error_of(future))
    wait_for(lambda: not is_running(database), "the end of the queries on the host")


def test_a_cursor_gives_no_more_rows_of_a_table_that_is_masked_since(serve, databases):
    database = databases["libpq"]
    gateway = serve([database.rule("a")])
    with gateway.connect("a") as connection:
        connection.execute("DECLARE c CURSOR WITH HOLD FOR SELECT secret FROM t")
        connection.execute("DECLARE unaffected CURSOR WITH HOLD FOR SELECT 1")
        gateway.change_policy([database.rule("a", tables={"columns": {"t.secret": "null"}})])
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match="^column_denied"):
            connection.execute("FETCH c")
        assert connection.execute("FETCH unaffected").fetchall() == [(1,)]

        connection.execute("DECLARE masked CURSOR WITH HOLD FOR SELECT secret FROM t")
        gateway.change_policy([database.rule("a", tables={"columns": {"t.secret": "null"}},
                                             maxConnections=5)])
        assert connection.execute("FETCH masked").fetchall() == [(None,)]
