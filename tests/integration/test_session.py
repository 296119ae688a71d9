"""What a session does around a statement: its look-ups, the policy that it meets, a slow reader."""
import resource

import pytest

from harness import wait_for
from harness.wire import SYNC, Wire, bind, execute, fields, parse, query

MANY_ROWS = "SELECT repeat('x', 10000) FROM generate_series(1, 5000)"


@pytest.mark.own_adapter
def test_a_look_up_is_recorded_before_the_statement_and_a_cached_one_is_not(hosts, serve, kind):
    gateway = serve([hosts.create(kind, "CREATE TABLE t (id int)").rule("db")])
    with gateway.connect("db") as connection:
        for _ in range(50):
            connection.execute("SELECT id FROM t", prepare=False)
    records = [record for record in gateway.audit() if record.get("sql") == "SELECT id FROM t"]
    events = [record["event"] for record in records]
    assert events[:2] == ["lookup", "statement"]
    assert events.count("statement") == 50 and events.count("lookup") < 25
    assert "SELECT id FROM t" in gateway.command("audit", "--event", "lookup", check=True).stdout


def test_no_name_reaches_the_host_while_the_trail_cannot_be_written(hosts, serve):
    database = hosts.create("libpq")
    database.admin(f"ALTER DATABASE {database.name} SET log_statement = 'all'")
    gateway = serve([database.rule("db")])
    with Wire(gateway.port, "db") as wire:
        assert wire.ask(query("SELECT * FROM told_in_time")) == ["E 42P01", "Z I"]
        for pid in gateway.children():
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        assert wire.ask(query("SELECT * FROM never_told")) == ["E 58030", "Z I"]
        assert wire.ask(parse("SELECT never_told()"), SYNC) == ["E 58030", "Z I"]
    log = database.server.log()
    assert "'told_in_time'" in log and "never_told" not in log


def test_an_execute_that_waits_for_its_sync_meets_the_policy_then_in_force(hosts, serve):
    database = hosts.create("sqlite", "CREATE TABLE t (id int)")
    gateway = serve([database.rule("db")])
    with Wire(gateway.port, "db") as wire:
        wire.send(parse("SELECT id FROM t"), bind(), execute())
        wait_for(lambda: gateway.audit("lookup"))
        gateway.change_policy([database.rule("db", tables={"deny": ["t"]})])
        assert wire.ask(SYNC) == ["1", "2", "E 42501", "Z I"]


@pytest.fixture
def generous(hosts, serve):
    rule = hosts.create("libpq").rule("db", maxRowsPerQuery=5000, maxResultBytes=100 << 20)
    return serve([rule, rule | {"alias": "hasty", "queryTimeoutSeconds": 1}])


def test_a_slow_reader_is_told_so_and_keeps_its_connection(generous):
    with Wire(generous.port, "db", statement_timeout="1s") as wire:
        wire.send(query(MANY_ROWS))
        (result,) = wait_for(lambda: generous.audit("result"))
        *rows, (_, error), ready = wire.read()[1:]
        assert set(rows) == {("D", b"\0\1" + (10000).to_bytes(4, "big") + b"x" * 10000)}
        assert fields(error)["C"] == result["sqlstate"] == "57014" and ready == ("Z", b"I")
        assert "client read the rows too slowly" in fields(error)["M"] == result["detail"]
        assert wire.ask(query("SELECT 1"))[1] == "D 1"
    assert "does not answer" not in generous.log()


def test_the_trail_blames_a_client_that_stops_reading(generous):
    with Wire(generous.port, "hasty") as wire:
        wire.send(query(MANY_ROWS))
        (ending,) = wait_for(lambda: generous.audit("disconnect"))
    assert ending["detail"] == "the client stopped reading what it was sent"
    assert "too slowly" in generous.audit("result")[0]["detail"]
