"""What Levee assumes of a PostgreSQL session: that it is its own, and protected as was asked."""
import contextlib
import struct
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import LOGIN, PASSWORD, RELEASE_BUILD, Database, Gateway, Postgres, run, wait_for
from harness.relay import Relay
from harness.wire import SYNC, Wire, bind, execute, parse

PATHS = ["postgres", "libpq"]
SSL_REQUEST = struct.pack("!II", 8, 80877103)


@pytest.fixture(scope="module")
def database(hosts):
    return hosts.create("libpq", """
        CREATE TABLE open (id int, name text); INSERT INTO open VALUES (1, 'open');
        CREATE TABLE secret (id int, name text); INSERT INTO secret VALUES (1, 'secret')""")


def by_port(database, path, port):
    return database.through(path).dsn().replace(str(database.server.gateway_port), str(port), 1)


ASKS = ["gssencmode=require", "gssencmode=required", "channel_binding=require", "sslmode=require",
        "sslmode=Require", "requiressl=1", "target_session_attrs=standby"]


@pytest.fixture(scope="module")
def demanding(database):
    """Each way to ask for a protection, of a server that has none of them."""
    uri, string = database.dsn(), database.through("postgres").dsn()
    services = database.server.folder / "services.conf"
    services.write_text("".join(f"[s{n}]\n{ask}\n" for n, ask in enumerate(ASKS)))
    rules, sections = [], []
    for n, ask in enumerate(ASKS + ["gssencmode=prefer"]):
        sections.append(f"[section{n}]\nDriver=PostgreSQL Unicode\nServername=127.0.0.1\n"
                        f"Port={database.server.port}\nDatabase={database.name}\n"
                        f"Username={LOGIN}\nPassword={PASSWORD}\n{ask}\n")
        ways = {"uri": f"{uri}?{ask}", "key": f"{string};{ask}", "section": f"section{n}",
                "pqopt": f"{string};pqopt={{{ask}}}", "service": f"{uri}?service=s{n}"}
        rules += [{"alias": f"{way}{n}", "hostDsn": dsn} for way, dsn in ways.items()]
    with Gateway(rules, odbc_ini="".join(sections), env={"PGSERVICEFILE": services}) as gateway:
        yield gateway


@pytest.mark.parametrize("ask", ASKS)
@pytest.mark.parametrize("way", ["uri", "key", "section", "pqopt", "service"])
def test_no_option_that_asks_for_protection_is_dropped(demanding, way, ask):
    with pytest.raises(psycopg.OperationalError) as refused:
        demanding.query(f"{way}{ASKS.index(ask)}", "SELECT 1")
    assert ("GSSAPI encryption" in str(refused.value)) == ask.startswith("gss")


@pytest.mark.parametrize("way", ["uri", "key", "section", "pqopt"])
def test_a_mere_preference_still_connects(demanding, way):
    assert demanding.query(f"{way}{len(ASKS)}", "SELECT 1") == [(1,)]


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("variable", ["PGGSSENCMODE", "PGSSLMODE"])
def test_the_environment_can_ask_for_protection(serve, database, path, variable):
    gateway = serve([database.through(path).rule("db")], env={variable: "require"})
    with pytest.raises(psycopg.OperationalError):
        gateway.query("db", "SELECT 1")
    assert "cannot connect to the database behind db" in gateway.log()


def test_a_transaction_that_the_driver_left_open_is_refused(serve, database):
    dsn = database.through("postgres").dsn() + ";ConnSettings=BEGIN READ WRITE"
    with pytest.raises(psycopg.OperationalError, match="ConnSettings"):
        serve([{"alias": "db", "hostDsn": dsn}]).query("db", "SELECT 1")


@pytest.fixture(scope="module")
def encrypted():
    with contextlib.closing(Postgres(pool_mode="")) as server:
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", "/CN=localhost", "-keyout", "server.key", "-out", "server.crt",
            cwd=server.folder / "data", check=True, **server.account)
        server.stop()
        server.options = ["-c", "ssl=on"]
        server.start()
        yield Database("libpq", "postgres", server)


@pytest.mark.parametrize("path, options", [
    ("libpq", "?sslmode=require"), ("libpq", "?sslmode=verify-ca&sslrootcert={}"),
    ("postgres", ";SSLmode=verify-ca;sslrootcert={}")])
def test_a_cancel_request_is_encrypted_as_its_connection_is(serve, encrypted, path, options):
    server = encrypted.server
    with Relay(server.port) as relay, ThreadPoolExecutor() as pool:
        dsn = by_port(encrypted, path, relay.port) + options.format(
            server.folder / "data/server.crt")
        gateway = serve([{"alias": "db", "hostDsn": dsn, "functions": {"allow": ["pg_sleep"]}}])
        with gateway.connect("db") as connection:
            sleeping = pool.submit(connection.execute, "SELECT pg_sleep(30)")
            wait_for(lambda: server.admin(
                "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"), "the statement")
            connection.cancel()
            assert isinstance(sleeping.exception(), psycopg.errors.QueryCanceled)
            assert connection.execute("SELECT 1").fetchall() == [(1,)]
    openings = [flights[0] for flights in relay.connections]
    assert len(openings) >= 2 and set(openings) == {SSL_REQUEST}


def test_a_prepared_statement_follows_its_table_to_a_schema_of_any_name(serve, hosts):
    # The two names have the same sum as digits in base 131.
    database = hosts.create("libpq", """
        CREATE SCHEMA "aé"; CREATE SCHEMA "bA&"; CREATE TABLE "bA&".t AS SELECT 'hidden' AS name""")
    database.execute(f'ALTER DATABASE {database.name} SET search_path = "aé", "bA&"')
    gateway = serve([database.rule("db")])
    again = [bind(statement="s"), execute(), SYNC]
    with Wire(gateway.port, "db") as wire:
        wire.ask(parse("SELECT name FROM t", "s"), SYNC)
        assert wire.ask(*again)[1] == "D hidden"
        database.execute("""CREATE TABLE "aé".t AS SELECT 'shown' AS name""")
        gateway.change_policy([database.rule("db", tables={"deny": ["bA&.t"]})])
        assert wait_for(lambda: (reply := wire.ask(*again)[1]).startswith("D") and reply,
                        "the new table") == "D shown"


def test_a_prepared_statement_follows_a_new_row_cap(serve, database):
    gateway = serve([database.rule("db", maxRowsPerQuery=1)])
    with gateway.connect("db") as connection:
        sql = "SELECT generate_series(1, 9)"
        assert len(connection.execute(sql, prepare=True).fetchall()) == 1
        gateway.change_policy([database.rule("db", maxRowsPerQuery=5)])
        assert len(connection.execute(sql, prepare=True).fetchall()) == 5


def test_a_prepared_statement_calls_the_function_that_was_checked(serve, hosts):
    def function(schema):
        return f"CREATE FUNCTION {schema}.f(int) RETURNS text LANGUAGE sql RETURN '{schema}'"

    database = hosts.create("libpq", f"CREATE SCHEMA a; CREATE SCHEMA b; {function('b')}")
    database.execute(f"ALTER DATABASE {database.name} SET search_path = a, b")
    gateway = serve([database.rule("db", functions={"allow": ["f"]})])
    with gateway.connect("db") as connection:
        def call():
            return connection.execute("SELECT f(1)", prepare=True).fetchone()[0]

        assert call() == "b"
        database.execute(function("a"))
        wait_for(lambda: call() == "a", "the new function", seconds=10)


@pytest.fixture(scope="module")
def guarded(hosts):
    database = hosts.create("libpq", """
        CREATE TABLE many AS SELECT i FROM generate_series(1, 5000) i; ANALYZE many""")
    rule = database.rule("db", allowedVerbs=["SELECT", "CREATE", "INSERT"], maxScanRows=100,
                         explain=True)
    with Gateway([rule]) as gateway:
        yield gateway


@pytest.mark.parametrize("sql, runs_the_scan", [
    ("EXPLAIN ANALYZE {}", True), ("/* é */ EXPLAIN (ANALYZE, COSTS OFF) ({})", True),
    ("CREATE TABLE a AS {}", True), ("EXPLAIN ANALYZE CREATE TABLE b AS {}", True),
    ("SELECT * INTO c FROM ({}) s", True), ("EXPLAIN {}", False),
    ("CREATE TABLE d AS {} WITH NO DATA", False), ("CREATE VIEW e AS {}", False)])
def test_the_cost_guard_judges_the_part_that_would_run(guarded, sql, runs_the_scan):
    done = guarded.psql("db", sql.format("SELECT sum(i) FROM many"))
    assert "plan_too_expensive" in done.stderr if runs_the_scan else done.stderr == ""


@pytest.mark.parametrize("sql", [
    "SELECT 'é' LIMIT 999999999999 OFFSET nothing", "SELECT 'é' LIMIT 1 + nothing",
    "SELECT 'é', sum(i) FROM many LIMIT 1 + 1 OFFSET nothing",
    "/* é */ EXPLAIN ANALYZE SELECT 'é', sum(nothing) FROM many"])
def test_an_errors_position_is_not_moved_by_the_cap_or_the_cost_guard(guarded, sql):
    with pytest.raises(psycopg.errors.UndefinedColumn) as caught:
        guarded.query("db", sql)
    assert int(caught.value.diag.statement_position) == sql.index("nothing") + 1


def test_a_row_that_cannot_be_received_is_reported_as_a_lack_of_memory(serve, database):
    gateway = serve([database.rule("db", maxResultBytes=200 << 20)], binary=RELEASE_BUILD / "levee",
                    args=["--session-memory", "64M"])
    with pytest.raises(psycopg.OperationalError, match="ran out of memory"):
        gateway.query("db", "SELECT repeat(repeat('x', 1000), 70000)")
