"""`levee serve`: its options, listeners, state folder, slots, and how it starts and stops."""
import contextlib
import json
import os
import re
import signal
import socket
import stat
import threading
from pathlib import Path

import psycopg
import pytest

from harness import RELEASE_BUILD, Gateway, client_env, free_port, levee, wait_for
from harness.supervision import (descriptors, dial, error_of, helpers, in_background, is_alive,
                                 refusal, startup_packet, status)


@pytest.fixture(scope="module")
def database(hosts):
    return hosts.create("sqlite", "CREATE TABLE notes (body TEXT)")


@pytest.fixture(scope="module")
def gateway(database):
    rules = [database.rule("shop"), database.rule("single", maxConnections=1),
             database.rule("three", maxConnections=3)]
    with Gateway(rules) as started:
        yield started


def failed_start(gateway, *arguments):
    """Standard error of a `levee serve` that must not start."""
    done = levee("serve", "--policy", gateway.policy, "--state", gateway.state, *arguments,
                 timeout=30)
    assert done.returncode == 1 and "listening on" not in done.stderr
    return done.stderr


def select_one(**target):
    with psycopg.connect(dbname="shop", user="agent", **target) as connection:
        return connection.execute("SELECT 1").fetchone()


@pytest.mark.parametrize("arguments, named", [
    (["serve", "--policy-wait", "soon"], "--policy-wait takes a number of seconds"),
    (["serve", "--policy-grace=-1"], "--policy-grace takes"),
    (["serve", "--session-memory", "512"], "at least 16M"),
    (["serve", "--audit-rotate", "10X"], "--audit-rotate takes a size"),
    (["serve", "--audit-keep", "0"], "--audit-keep takes"),
    (["serve", "--log-level", "loud"], "debug, info, warning or error"),
    (["serve", "--state", ""], "not empty"),
    (["serve", "policy.json"], "--policy FILE"),
    (["serve", "--nonsense"], "--help"),
    (["approve"], "the ID"),
    (["status", "--watch"], "no option --watch"),
    (["push"], "FILE"),
])
def test_a_usage_error_exits_2_and_says_what_is_expected(arguments, named):
    done = levee(*arguments, timeout=30)
    assert done.returncode == 2 and named in done.stderr


def test_it_serves_on_names_ipv6_and_socket_folders(serve, database, tmp_path):
    named, folder = free_port(), tmp_path / "made" / "here"
    addresses = [f"localhost:{named}", folder, f"{folder}:6000"]
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        addresses.append("[::1]:0")
    gateway = serve([database.rule("shop")],
                    args=[word for address in addresses for word in ("--listen", address)])
    listening = status(gateway)["listening"]

    assert re.findall("listening on (.*)", gateway.log()) == listening
    assert f"127.0.0.1:{named}" in listening and f"{folder}/.s.PGSQL.6000" in listening
    for address in listening:
        host, port = re.fullmatch(r"\[?(.*?)\]?(?::|/\.s\.PGSQL\.)(\d+)", address).groups()
        assert select_one(host=host, port=port) == (1,)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o755
    assert stat.S_IMODE((folder / ".s.PGSQL.5544").stat().st_mode) == 0o666
    clients = [record["client"] for record in gateway.audit("connect")]
    assert f"uid={os.getuid()} pid={os.getpid()}" in clients
    assert gateway.stop() == 0
    assert not list(folder.iterdir())


def test_sessions_die_with_the_supervisor_and_stale_sockets_are_reused(serve, database, tmp_path):
    gateway = serve([database.rule("shop")], args=["--listen", tmp_path])
    connection = gateway.connect("shop")
    children = [connection.info.backend_pid, *helpers(gateway, "levee-sync")]

    gateway.process.kill()
    gateway.process.wait()
    wait_for(lambda: not any(map(is_alive, children)), "the children's end")
    assert "no gateway is running" in gateway.command("status").stderr
    gateway.start()
    assert select_one(host=tmp_path, port=5544) == (1,)
    connection.close()


@pytest.mark.parametrize("address, named", [
    ("nonsense", "write HOST:PORT"),
    ("127.0.0.1:70000", "write HOST:PORT"),
    ("::1:5544", "[::1]:5544"),
    ("0.0.0.0:0", "--trust-network"),
])
def test_an_address_that_cannot_be_served_stops_it(serve, address, named):
    assert named in failed_start(serve([], start=False), "--listen", address)


def test_a_port_or_state_folder_in_use_stops_it_and_the_first_gateway_goes_on(serve, gateway):
    taken = f"127.0.0.1:{gateway.port}"

    assert "Address already in use" in failed_start(serve([], start=False), "--listen", taken)
    assert "another gateway" in failed_start(gateway, "--listen", "127.0.0.1:0")
    assert status(gateway)["ready"]


def test_the_state_folder_is_made_private_however_deep_it_lies(serve):
    gateway = serve([], start=False)
    gateway.state = gateway.folder / ("a" * 80) / ("b" * 80)
    gateway.start()

    assert stat.S_IMODE(gateway.state.stat().st_mode) == 0o700
    assert (gateway.state / ".s.PGSQL.5544").is_socket()
    assert status(gateway)["ready"]
    gateway.stop()
    gateway.state.chmod(0o755)
    gateway.start()
    assert stat.S_IMODE(gateway.state.stat().st_mode) == 0o700


def test_a_state_folder_that_everyone_can_write_is_refused(serve):
    gateway = serve([], start=False)
    gateway.state.mkdir()
    gateway.state.chmod(0o777)

    assert "use a folder beneath it" in failed_start(gateway, "--listen", "127.0.0.1:0")


def test_default_paths_follow_xdg_and_never_the_working_directory(tmp_path):
    def looked_in(**variables):
        env = client_env(HOME=tmp_path, **variables)
        return levee("status", env=env, cwd=tmp_path).stderr

    for folder in (".local/state/levee", "xdg/levee"):
        (tmp_path / folder).mkdir(parents=True)
    assert f"{tmp_path}/xdg/levee;" in looked_in(XDG_STATE_HOME=tmp_path / "xdg")
    assert f"{tmp_path}/.local/state/levee;" in looked_in(XDG_STATE_HOME="xdg")


def test_the_connection_limit_is_exact_when_clients_race(gateway):
    start = threading.Barrier(12)

    def connect(alias):
        start.wait()
        with contextlib.suppress(psycopg.OperationalError):
            return gateway.connect(alias)

    attempts = [in_background(connect, alias) for alias in ["three", "THREE", "levee-three"] * 4]
    admitted = [connection for attempt in attempts if (connection := attempt.result(60))]

    assert len(admitted) == 3
    assert refusal(dial(gateway, startup_packet("three")))[0] == "53300"
    assert gateway.query("shop", "SELECT 1") == [(1,)]
    with psycopg.connect(host=gateway.state, port=5544, dbname="three") as console:
        assert console.execute("SELECT 1").fetchone() == (1,)
    for connection in admitted:
        connection.close()


def test_a_client_at_the_limit_can_reconnect_at_once(gateway):
    assert [gateway.query("single", "SELECT 1") for _ in range(10)] == [[(1,)]] * 10


def test_a_session_holds_no_descriptor_of_the_supervisor_or_of_another_session(gateway):
    def sockets(pid):
        return {target for target in descriptors(pid).values() if target.startswith("socket:")}

    with gateway.connect("shop") as first, dial(gateway), gateway.connect("shop") as second:
        own = sockets(second.info.backend_pid)
        assert len(own) == 2
        assert not own & (sockets(gateway.process.pid) | sockets(first.info.backend_pid))


def writable_memory(pid):
    maps = Path(f"/proc/{pid}/maps").read_text()
    with open(f"/proc/{pid}/mem", "rb") as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) rw", maps, re.M):
            memory.seek(int(start, 16))
            yield memory.read(int(end, 16) - int(start, 16))


def test_a_session_has_its_limits_and_inherits_neither_the_token_nor_a_card(serve, database):
    gateway = serve([database.rule("edit", access="super", permissions=["data"])],
                    binary=RELEASE_BUILD / "levee",
                    args=["--http", "127.0.0.1:0", "--session-memory", "200MiB"])
    waiting = in_background(gateway.query, "edit", "INSERT INTO notes VALUES ('only-on-the-card')")
    card, = gateway.approvals()

    with gateway.connect("edit") as connection:
        connection.execute("SELECT 'its-own-statement'")
        pid = connection.info.backend_pid
        memory = b"".join(writable_memory(pid))
        limits = Path(f"/proc/{pid}/limits").read_text()
    assert b"its-own-statement" in memory
    assert b"only-on-the-card" not in memory
    assert (gateway.state / "http-token").read_bytes().strip() not in memory
    assert re.search(rf"Max data size +{200 << 20} ", limits)
    assert re.search(r"Max core file size +0 +0 ", limits)
    gateway.command("reject", card["id"], check=True)
    assert error_of(waiting).sqlstate == "42501"


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_signal_ends_each_session_with_an_error_and_a_record(serve, hosts, stop):
    database = hosts.create("libpq")
    gateway = serve([database.rule("shop")])
    sleeping = ("SELECT 1 FROM pg_stat_activity "
                "WHERE wait_event = 'PgSleep' AND datname = current_database()")
    idle, silent = gateway.connect("shop"), dial(gateway)
    busy = in_background(gateway.psql, "shop", "SELECT pg_sleep(40)")
    wait_for(lambda: database.admin(sleeping), "the query")

    gateway.process.send_signal(stop)
    assert gateway.process.wait(30) == 0
    assert "57P01" in busy.result(30).stderr
    assert refusal(silent)[0] == "57P03"
    assert len(gateway.audit("disconnect")) == 2
    wait_for(lambda: not database.admin(sleeping), "the query's end", seconds=10)
    idle.close()


def test_a_session_that_ignores_the_stop_is_killed(serve, database):
    gateway = serve([database.rule("shop")])
    with contextlib.closing(gateway.connect("shop")) as connection:
        os.kill(connection.info.backend_pid, signal.SIGSTOP)
        assert gateway.stop() == 0
    record, = gateway.audit("disconnect")
    assert (record["reason"], record["alias"]) == ("session_killed", "shop")


def test_rotation_loses_no_record_and_standard_output_gets_them_all(serve, database):
    gateway = serve([database.rule("shop")], args=["--audit-rotate", "4K", "--audit-stdout"])
    with gateway.connect("shop") as connection:
        wait_for(lambda: connection.execute("SELECT 1") and
                 len(list(gateway.state.glob("audit-*.jsonl"))) >= 2, "two rotations")
    gateway.stop()

    copied = [json.loads(line) for line in (gateway.folder / "stdout").read_text().splitlines()]
    trail = [json.loads(line) for line in gateway.command("audit", "--json").stdout.splitlines()]
    assert copied == trail and trail[-1]["event"] in ("disconnect", "trail")
    gateway.command("audit", "verify", check=True)
