"""TLS and client authentication. Listeners beyond loopback are only ever reached by loopback."""
import json
import socket
import ssl

import psycopg
import pytest

from harness import Gateway, free_port, levee, run, wait_for
from harness.wire import SSL_REQUEST, Wire, startup

PASSWORD = "agent's pass; word"


def certify(folder, name, issuer=None, subject=None):
    """Writes NAME.crt and NAME.key, self-signed without an issuer."""
    signer = ["-CA", f"{issuer}.crt", "-CAkey", f"{issuer}.key"] if issuer else []
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", f"/CN={subject or name}", "-addext", "subjectAltName=DNS:localhost", *signer,
        "-keyout", f"{name}.key", "-out", f"{name}.crt", cwd=folder, check=True)


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    certify(folder, "ca")
    certify(folder, "forged", subject="robot")
    for name in ("server", "robot", "stranger", "analyst"):
        certify(folder, name, issuer="ca")
    verifier = levee("verifier", input=PASSWORD + "\r\n", check=True).stdout.strip()
    (folder / "clients.json").write_text(json.dumps({"clients": [
        {"name": "analyst", "scram": verifier, "aliases": ["sales"]},
        {"name": "robot", "certificate": True, "aliases": ["*"]}]}))
    (folder / "clients.json").chmod(0o600)
    return folder


def tls_flags(keys):
    return ["--tls-cert", keys / "server.crt", "--tls-key", keys / "server.key"]


def client_flags(keys):
    return [*tls_flags(keys), "--tls-client-ca", keys / "ca.crt", "--clients",
            keys / "clients.json"]


@pytest.fixture(scope="module")
def gateway(hosts, keys):
    database, port = hosts.create("libpq"), free_port()
    with Gateway([database.rule("sales"), database.rule("payroll")],
                 args=["--listen", f"0.0.0.0:{port}", *client_flags(keys)]) as gateway:
        gateway.network_port = port
        yield gateway


@pytest.fixture
def connect(gateway, keys):
    def attempt(alias="sales", certificate=None, **options):
        if certificate:
            options |= {"sslcert": keys / f"{certificate}.crt",
                        "sslkey": keys / f"{certificate}.key"}
        return psycopg.connect(**{
            "host": "localhost", "hostaddr": "127.0.0.1", "port": gateway.network_port,
            "dbname": alias, "user": "analyst", "sslmode": "verify-full",
            "sslrootcert": keys / "ca.crt"} | options, autocommit=True)
    return attempt


@pytest.mark.parametrize("binding", ["require", "disable"])
def test_a_password_over_verified_tls_gets_in(gateway, connect, binding):
    with connect(password=PASSWORD, channel_binding=binding) as connection:
        assert connection.execute("SELECT length(repeat('x', 300000)), repeat('y', 300000)"
                                  ).fetchone() == (300000, "y" * 300000)
    assert gateway.audit("statement")[-1]["identity"] == "analyst"


def test_a_certificate_gets_in(gateway, connect):
    with connect("payroll", certificate="robot") as connection:
        assert connection.execute("SELECT 1").fetchone() == (1,)
    assert gateway.audit("statement")[-1]["identity"] == "robot"


@pytest.mark.parametrize("options, reason", [
    ({"password": "wrong"}, "authentication_failed"),
    ({"user": "unknown", "password": PASSWORD}, "authentication_failed"),
    ({"user": "robot", "password": PASSWORD}, "authentication_failed"),
    ({"certificate": "stranger", "password": "none"}, "authentication_failed"),
    ({"certificate": "analyst", "password": "none"}, "authentication_failed"),
    ({"certificate": "forged"}, "tls_failed"),
    ({"password": PASSWORD, "sslmode": "disable"}, "tls_required"),
    ({"password": PASSWORD, "alias": "payroll"}, "no_rule"),
])
def test_a_wrong_credential_is_refused_and_audited(gateway, connect, options, reason):
    before = len(gateway.audit("connect"))
    with pytest.raises(psycopg.OperationalError):
        connect(**options)
    [record] = wait_for(lambda: gateway.audit("connect")[before:])
    assert (record["decision"], record["reason"]) == ("deny", reason)


def test_an_identity_lists_only_its_own_aliases(connect):
    with connect("levee", password=PASSWORD) as connection:
        assert connection.execute("SELECT datname FROM pg_database").fetchall() == [("sales",)]


def test_loopback_beside_a_network_listener_needs_no_password(gateway):
    assert gateway.query("payroll", "SELECT 1") == [(1,)]


def test_clients_guard_loopback_when_it_is_the_only_listener(hosts, serve, keys):
    gateway = serve([hosts.create("sqlite").rule("sales")], args=client_flags(keys))
    with pytest.raises(psycopg.OperationalError, match="password"):
        gateway.connect("sales")
    gateway.connect("sales", user="analyst", password=PASSWORD, sslmode="disable").close()


def test_plain_bytes_before_the_handshake_end_the_connection(gateway):
    with Wire(gateway.port) as wire:
        assert wire.ask(SSL_REQUEST, startup("sales"), until="") == ["E 08P01"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tls_before_1_2_is_refused(gateway):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_1
    with socket.create_connection(("127.0.0.1", gateway.network_port)) as plain:
        plain.sendall(SSL_REQUEST)
        assert plain.recv(1) == b"S"
        with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
            context.wrap_socket(plain, server_hostname="localhost")


@pytest.mark.parametrize("with_tls", [False, True])
def test_a_network_listener_without_authentication_does_not_start(serve, keys, with_tls):
    gateway = serve(start=False)
    done = gateway.command("serve", "--policy", gateway.policy, "--listen",
                           f"0.0.0.0:{gateway.port}",
                           *(tls_flags(keys) if with_tls else []), timeout=30)
    assert done.returncode != 0 and "--trust-network" in done.stderr


@pytest.mark.parametrize("clients, cause", [
    ('{"clients": [\n{"name": "a",}]}', "line 2"),
    ('{"clients": [{"name": "a", "scram": "hunter2", "aliases": []}]}', "not a password"),
    ('{"clients": [{"name": "a", "aliases": []}]}', "column 14: a client needs"),
    ('{"clients": [{"name": "a", "certificate": true, "alias": ["x"]}]}', "keys can be"),
])
def test_a_faulty_clients_file_names_its_fault(serve, keys, clients, cause):
    gateway = serve(start=False)
    path = gateway.folder / "clients.json"
    path.write_text(clients)
    path.chmod(0o600)
    done = gateway.command("serve", "--policy", gateway.policy, *client_flags(keys)[:-1], path,
                           timeout=30)
    assert done.returncode != 0 and cause in done.stderr and "hunter2" not in done.stderr
