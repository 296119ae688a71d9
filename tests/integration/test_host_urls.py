"""Reaching MariaDB, MySQL and SQLite by a URL, on a gateway that has no ODBC driver."""
import contextlib
import json
import select

import psycopg
import pytest

from harness import LOGIN, PASSWORD, Gateway, client_env, levee, run
from harness.relay import Relay

SCHEMA = "CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3);"
ODD_PASSWORD = " é@/:?%41&'x"
ENGINES = pytest.mark.parametrize("kind", ["mysql", "sqlite"])
UNREADABLE = {
    "mysql://u@127.0.0.1:1/d?useSSL=true": "unknown option usessl",
    "mysql://u@127.0.0.1:1/d?ssl-mode=YES": "ssl-mode in the rule's hostDsn takes",
    "mysql://u@127.0.0.1:1/d?ssl-mode=REQUIRED&ssl_mode=DISABLED": "twice",
    "mysql://u@127.0.0.1:1/d?ssl-mode=REQUIRED&sslmode=disable": "twice",
    "mysql://u@127.0.0.1:1/d?ssl-mode=DISABLED&ssl-ca=/ca.pem": "turns TLS off",
    "mysql://u@127.0.0.1:1/d?ssl-ca=": "malformed",
    "mysql://u@127.0.0.1:1/d?charset=gbk": "only utf8mb4",
    "mariadb://u:tell@tale@127.0.0.1:1/d": "malformed",
    "mariadb://u:tell/tale@127.0.0.1:1/d": "malformed",
    "mysql://u@127.0.0.1:70000/d": "port",
    "mysql://127.0.0.1:1/d": "needs a user",
    "sqlite://host/file": "names no file",
    "sqlite:": "names no file",
    "sqlite:/file?mode=rwc": "takes ro or rw",
    "sqlite:/file?vfs=unix-none": "unknown option vfs",
}


@pytest.fixture(scope="module")
def databases(hosts):
    return {kind: hosts.create(kind, SCHEMA) for kind in ("mysql", "sqlite")}


@pytest.fixture(scope="module")
def no_drivers(tmp_path_factory):
    return {"ODBCSYSINI": tmp_path_factory.mktemp("odbc")}


@pytest.fixture(scope="module")
def gateway(databases, no_drivers):
    maria, lite = databases.values()
    maria.admin(f"CREATE USER url_login IDENTIFIED BY '{ODD_PASSWORD[:-2]}''x';"
                "GRANT SELECT ON t TO url_login")
    lite.execute("CREATE TABLE child (id integer REFERENCES t)")
    sources = {
        "mysql": maria.url(), "sqlite": lite.url(),
        "scheme": maria.url().replace("mysql:", "mariadb:") + "?charset=utf8mb4",
        "escaped": maria.url("url_login", ODD_PASSWORD),
        "socket": f"mysql://{LOGIN}:{PASSWORD}@/{maria.name}?socket={maria.server.folder}/socket",
        "slashes": f"sqlite://{lite.path}", "readonly": lite.url() + "?mode=ro",
        "keys": lite.url() + "?foreign_keys=on",
        "missing": lite.url() + ".missing", "memory": "sqlite::memory:",
        "text": f"sqlite:{__file__}", "wrong": maria.url(password="telltale"),
        "odbc-mysql": maria.dsn(), "odbc-sqlite": lite.dsn(),
    }
    rules = [{"alias": alias, "hostDsn": source, "deniedVerbs": [], "maxRowsPerQuery": 2}
             for alias, source in sources.items()]
    rules += [{"alias": "secret", "hostDsn": maria.url("url_login", "stale"),
               "password": {"env": "SECRET"}, "maxRowsPerQuery": 2},
              {"alias": "generic", "hostDsn": lite.url(), "dialect": "generic"}]
    with Gateway(rules, env=no_drivers | {"SECRET": ODD_PASSWORD}) as started:
        yield started


def refusal(gateway, alias):
    """All that the client and the operator are told."""
    with pytest.raises(psycopg.OperationalError) as raised:
        gateway.query(alias, "SELECT 1")
    return f"{raised.value} {[each for each in gateway.audit() if each.get('alias') == alias]}"


def test_each_spelling_connects_and_is_capped(gateway):
    for alias in ("mysql", "scheme", "escaped", "secret", "socket", "sqlite", "slashes"):
        assert gateway.query(alias, "SELECT id FROM t ORDER BY id") == [(1,), (2,)], alias


@ENGINES
def test_writes_count_matched_rows_and_roll_back(databases, gateway, kind):
    with gateway.connect(kind, autocommit=False) as connection:
        assert connection.execute("UPDATE t SET id = id").rowcount == 3
        connection.execute("DELETE FROM t")
        connection.rollback()
    assert len(databases[kind].query("SELECT * FROM t")) == 3


def test_a_cancel_reaches_the_server_on_a_second_connection(gateway):
    with gateway.connect("secret") as connection:
        connection.pgconn.send_query(b"SELECT benchmark(100000000000, md5('x'))")
        while not select.select([connection.pgconn.socket], [], [], 0.1)[0]:
            connection.cancel()
        assert b"canceling" in connection.pgconn.get_result().error_message
        assert connection.pgconn.get_result() is None
        assert connection.execute("SELECT 1").fetchall() == [(1,)]


def test_sqlites_options_hold(gateway):
    with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
        gateway.query("readonly", "DELETE FROM t")
    with pytest.raises(psycopg.errors.ForeignKeyViolation):
        gateway.query("keys", "INSERT INTO child VALUES (9)")


def test_a_failure_to_connect_names_its_cause(databases, gateway):
    for alias, words in {
        "missing": "unable to open", "memory": "unable to open", "text": "not a database",
        "wrong": "Access denied", "generic": "dialect is generic",
        "odbc-mysql": "package odbc-mariadb", "odbc-sqlite": "package libsqliteodbc",
    }.items():
        told = refusal(gateway, alias)
        assert words in told and "telltale" not in told, alias
    assert not list(databases["sqlite"].path.parent.glob("*.missing"))


def test_check_and_the_gateway_refuse_a_url_that_cannot_be_read(serve, tmp_path):
    rules = [{"alias": f"a{n}", "hostDsn": url} for n, url in enumerate(UNREADABLE)]
    policy = tmp_path / "checked.json"
    policy.write_text(json.dumps({"proxies": {"odbc": {"rules": rules}}}))
    policy.chmod(0o600)
    done = levee("check", "--policy", policy)
    lines = [line for line in done.stderr.splitlines() if line.startswith("levee check: a")]
    gateway = serve(rules)
    assert done.returncode == 1
    for rule, words, line in zip(rules, UNREADABLE.values(), lines, strict=True):
        assert words in line and "tale" not in line
        assert words in refusal(gateway, rule["alias"])


def test_add_and_doctor_need_no_driver(databases, no_drivers, tmp_path):
    maria, lite = databases.values()
    odd = tmp_path / "50% of it?.db"
    odd.write_bytes(lite.path.read_bytes())
    policy, env = tmp_path / "policy.json", client_env(**no_drivers, SECRET=PASSWORD)
    for alias, *source in [("server", maria.url(password=None), "--password-env", "SECRET"),
                           ("url", f"sqlite://{lite.path}?mode=ro"),
                           ("file", "sqlite:50%25 of it%3F.db")]:
        done = levee("add", alias, *source, "--policy", policy, env=env, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    rules = json.loads(policy.read_text())["proxies"]["odbc"]["rules"]
    assert [rule["hostDsn"] for rule in rules] == [
        maria.url(password=None), f"sqlite:{lite.path}?mode=ro",
        f"sqlite:{tmp_path}/50%25%20of%20it%3F.db"]
    report = levee("doctor", "--policy", policy, env=env).stdout
    assert report.count("the rule permits") == 3 and "cannot connect" not in report


def test_a_server_without_tls_is_refused_if_tls_is_required_and_never_sees_the_password(
        databases, serve):
    maria = databases["mysql"]
    with Relay(maria.server.port) as relay:
        url = maria.url().replace(f":{maria.server.port}/", f":{relay.port}/")
        dsn = maria.dsn().replace(f"Port={maria.server.port};", f"Port={relay.port};")
        demands = [f"{url}?ssl-mode={mode}" for mode in ("REQUIRED", "VERIFY_CA")]
        demands += [f"{dsn};{key}" for key in ("FORCETLS=1", "SSLVERIFY=1", "SSLCIPHER=AES256-SHA")]
        gateway = serve([{"alias": f"a{n}", "hostDsn": each} for n, each in enumerate(demands)]
                        + [{"alias": "PREFERRED", "hostDsn": f"{url}?ssl-mode=PREFERRED"}])
        # MySQL then forgets its cached passwords, and asks for the password itself.
        maria.admin("FLUSH PRIVILEGES")
        for n, each in enumerate(demands):
            # Told to verify, the library refuses in its own words.
            words = "SSL is required" if "SSLVERIFY" in each else "offers none"
            assert words in refusal(gateway, f"a{n}"), each
            assert LOGIN.encode() not in relay.sent(), each
        assert gateway.query("PREFERRED", "SELECT 1") == [(1,)]
    assert LOGIN.encode() in relay.sent() and PASSWORD.encode() not in relay.sent()


def test_tls_is_used_and_verified_as_the_url_asks(databases, serve):
    plain = databases["mysql"].server
    for name in ("own", "other"):
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout",
            f"{name}.key", "-out", f"{name}.crt", cwd=plain.folder, check=True, **plain.account)
    own, other = plain.folder / "own", plain.folder / "other"
    with contextlib.closing(type(plain)([f"--ssl-cert={own}.crt", f"--ssl-key={own}.key",
                                         f"--ssl-ca={other}.crt"])) as server:
        server.admin(f"ALTER USER {LOGIN} REQUIRE SSL;"
                     f"CREATE USER holder IDENTIFIED BY '{PASSWORD}' REQUIRE X509")
        url = f"mysql://{LOGIN}:{PASSWORD}@127.0.0.1:{server.port}/"
        dsn = (f"Driver={{MariaDB Unicode}};Server=127.0.0.1;Port={server.port};UID={LOGIN};"
               f"PWD={PASSWORD}")
        holder = url.replace(LOGIN, "holder")
        served = [url, f"{url}?sslmode=require", f"{url}?ssl-mode=VERIFY_IDENTITY&ssl-ca={own}.crt",
                  f"{holder}?ssl-cert={other}.crt&ssl-key={other}.key", f"{dsn};FORCETLS=1",
                  f"{dsn};SSLVERIFY=1;SSLCA={own}.crt"]
        refused = [f"{url}?ssl-mode=DISABLED", f"{url}?ssl-mode=VERIFY_CA", holder,
                   f"{url}?ssl-ca={other}.crt", f"{url}?ssl-mode=REQUIRED&ssl-ca={other}.crt",
                   f"{url}?ssl-mode=VERIFY_IDENTITY&ssl-ca={own}.crt".replace("127.0.0.1",
                                                                              "localhost")]
        gateway = serve([{"alias": f"a{n}", "hostDsn": each}
                         for n, each in enumerate(served + refused)])
        for n, each in enumerate(served):
            assert gateway.query(f"a{n}", "SELECT 1") == [(1,)], each
        for n, each in enumerate(refused, len(served)):
            told = refusal(gateway, f"a{n}")
            assert "TLS" in told or "Access denied" in told, each
