"""Faults that the supervisor must outlast: dead sessions, exhausted limits, floods and stalls."""
import contextlib
import fcntl
import os
import resource
import shutil
import signal
import socket
import struct
import subprocess
from pathlib import Path

import psycopg
import pytest

from harness import RELEASE_BUILD, Gateway, free_port, run, wait_for
from harness.supervision import (descriptors, dial, error_of, fetch, helpers, in_background,
                                 refusal, startup_packet, status)

SSL_REQUEST = struct.pack("!II", 8, 80877103)
# Hundreds of sanitized processes would take minutes.
RELEASE = RELEASE_BUILD / "levee"


@pytest.fixture(scope="module")
def database(hosts):
    return hosts.create("sqlite")


@pytest.fixture(scope="module", autouse=True)
def stalled(database):
    """Clients that stall during start-up. Their ten seconds pass while the other tests run."""
    with Gateway([database.rule("shop")]) as gateway:
        clients = [dial(gateway, first) for first in (b"", startup_packet("shop")[:9], SSL_REQUEST)]
        frozen, = wait_for(lambda: gateway.children(), "the session")
        os.kill(frozen, signal.SIGSTOP)
        yield gateway, clients


@pytest.fixture
def sockets():
    """A list whose sockets are closed after the test, and room for thousands of them."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    opened = []
    yield opened
    for client in opened:
        client.close()


def serves(gateway, alias="shop"):
    with contextlib.suppress(psycopg.OperationalError):
        return gateway.query(alias, "SELECT 1") == [(1,)]


def cpu_ticks(pid):
    """The processor time that a process has used, in hundredths of a second."""
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))


def test_a_crashed_session_is_recorded_frees_its_slot_and_harms_no_other(serve, database):
    gateway = serve([database.rule("shop", maxConnections=2)], binary=RELEASE)
    with gateway.connect("shop") as other, contextlib.closing(gateway.connect("shop")) as victim:
        os.kill(victim.info.backend_pid, signal.SIGSEGV)
        record, = wait_for(lambda: gateway.audit("disconnect"), "the record")
        assert other.execute("SELECT 1").fetchall() == [(1,)] and serves(gateway)
    assert (record["alias"], record["reason"]) == ("shop", "session_crashed")
    assert "SIGSEGV" in record["detail"]
    assert record["session"] == gateway.audit("connect")[1]["session"]


@pytest.mark.own_adapter
@pytest.mark.parametrize("way, sql, running", [
    ("libpq", "SELECT pg_sleep(40)", "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' "
                                     "AND datname = current_database()"),
    ("mysql", "SELECT benchmark(9000000000, md5(rand()))",
     "SELECT 1 FROM information_schema.processlist WHERE db = database() "
     "AND id <> connection_id() AND info LIKE '%9000000000%'"),
])
def test_the_query_of_a_killed_session_does_not_live_on(serve, hosts, way, sql, running):
    host = hosts.create(way)
    gateway = serve([host.rule("shop", maxScanRows=False)])
    with contextlib.closing(gateway.connect("shop")) as connection:
        pid, query = connection.info.backend_pid, in_background(connection.execute, sql)
        wait_for(lambda: host.admin(running), "the query")
        gateway.change_policy([host.rule("shop", maxScanRows=False, maxRowsPerQuery=5)])
        os.kill(pid, signal.SIGKILL)
        error_of(query)
    wait_for(lambda: not host.admin(running), "the query's end", seconds=15)
    wait_for(lambda: not helpers(gateway, "levee-orphan"), "the child's end")
    assert "may still be running" not in gateway.log()


def test_a_session_that_hangs_past_its_deadline_is_killed(serve, database):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    gateway = serve([database.rule("shop", queryTimeoutSeconds=1)], binary=RELEASE)
    with contextlib.closing(gateway.connect("shop")) as connection:
        pid, query = connection.info.backend_pid, in_background(connection.execute, endless)
        idle = cpu_ticks(pid)
        wait_for(lambda: cpu_ticks(pid) > idle + 3, "the query")
        os.kill(pid, signal.SIGSTOP)
        error_of(query)
    record, = wait_for(lambda: gateway.audit("disconnect"), "the record")
    assert record["reason"] == "session_killed" and "deadline" in record["detail"]


def test_a_gigabyte_value_costs_its_own_statement_alone(serve, database):
    gateway = serve([database.rule("shop")], binary=RELEASE, args=["--session-memory", "64M"])
    with gateway.connect("shop") as other:
        error = error_of(in_background(gateway.query, "shop", "SELECT hex(zeroblob(499000000))"))
        assert error.sqlstate in ("53200", "54000")
        assert other.execute("SELECT 1").fetchall() == [(1,)] and serves(gateway)


def own_descriptors(gateway):
    """How many the supervisor holds, apart from its link to each waiting process."""
    return len(descriptors(gateway.process.pid)) - len(helpers(gateway, "levee-spare"))


def test_without_descriptors_clients_are_told_and_service_returns(serve, database, sockets):
    gateway = serve([database.rule("shop")])
    pid = gateway.process.pid
    with gateway.connect("shop") as established:
        limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        lowest_free = min(set(range(100)) - descriptors(pid).keys())
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (lowest_free, limits[1]))

        assert refusal(dial(gateway, startup_packet("shop")))[0] == "53300"
        assert "no file descriptors left" in gateway.psql("shop", "SELECT 1").stderr
        worked = cpu_ticks(pid)
        sockets += [dial(gateway) for _ in range(3)]
        assert refusal(dial(gateway, startup_packet("shop")))[0] == "53300"
        assert cpu_ticks(pid) - worked < 20
        assert established.execute("SELECT 1").fetchall() == [(1,)] and status(gateway)["ready"]

        gateway.write_policy([database.rule("shop"), database.rule("later")])
        wait_for(lambda: "Too many open files" in gateway.log(), "the failed reload")
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
        wait_for(lambda: serves(gateway, "later"), "service")


def test_when_fork_fails_clients_are_told_and_service_returns(serve):
    gateway = serve([], binary=RELEASE, start=False)
    as_user = []
    if os.geteuid() == 0:
        # The process limit does not bind root.
        as_user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        gateway.binary, gateway.prefix = shutil.copy(RELEASE, gateway.folder), as_user
        run("chown", "-R", "nobody", gateway.folder, check=True)
    gateway.start()
    limit = [*as_user, "prlimit", "--pid", gateway.process.pid]
    usual = run(*limit, "--nproc", "--raw", "--noheadings", "-o", "SOFT", check=True).stdout.strip()

    run(*limit, "--nproc=1:", check=True)
    assert refusal(dial(gateway, startup_packet("levee")))[0] == "53000"
    assert "no processes or memory left" in gateway.psql("levee", "SELECT 1").stderr
    assert gateway.log().count("cannot fork") == 1
    run(*limit, f"--nproc={usual}:", check=True)
    gateway.connect("levee").close()


@pytest.mark.parametrize("first_bytes, count, most_processes", [
    (b"", 1100, 0),
    (startup_packet("shop")[:-1], 1100, 0),
    (SSL_REQUEST, 700, 64),
], ids=["silent", "unfinished", "stalled in its session"])
def test_a_flood_that_never_starts_up_locks_nobody_out(serve, database, sockets, first_bytes, count,
                                                       most_processes):
    gateway = serve([database.rule("shop")], binary=RELEASE)
    baseline = own_descriptors(gateway)
    sockets += [dial(gateway, first_bytes) for _ in range(count)]

    assert len(gateway.children()) <= most_processes
    assert gateway.psql("shop", "SELECT 1").stdout == "1\n"
    assert not most_processes or sockets[0].recv(1) == b"N"
    assert refusal(sockets[0])[0] == "53300"
    for client in sockets:
        client.close()
    wait_for(lambda: not gateway.children() and own_descriptors(gateway) == baseline,
             "the flood to drain")
    assert len(gateway.audit()) < 10 and len(gateway.log().splitlines()) < 10


def test_a_cancel_does_not_wait_for_stalled_start_ups(serve, database, sockets):
    gateway = serve([database.rule("shop")], binary=RELEASE)
    sockets += [dial(gateway, SSL_REQUEST) for _ in range(64)]
    assert {client.recv(1) for client in sockets} == {b"N"}

    with dial(gateway, struct.pack("!IIII", 16, 80877102, 1, 1)) as cancel:
        assert cancel.recv(1) == b""
    for client in sockets:
        client.sendall(startup_packet("absent"))
    assert {refusal(client)[0] for client in sockets} == {"28000"}


def test_a_client_that_trickles_its_packet_is_served_once_it_is_whole(serve, database):
    gateway = serve([database.rule("shop")])
    packet = startup_packet("shop")
    with dial(gateway, packet[:2]) as client:
        for part in (packet[2:6], packet[6:]):
            assert serves(gateway)
            client.sendall(part)
        assert client.recv(1) == b"R"

    cut_short = dial(gateway, packet[:9])
    cut_short.shutdown(socket.SHUT_WR)
    assert refusal(cut_short)[0] == "08P01"


def test_hundreds_of_sessions_run_at_once_under_a_low_soft_limit(serve, database, sockets):
    gateway = serve([database.rule("shop", maxConnections=300)], binary=RELEASE,
                    prefix=["prlimit", "--nofile=128:"])
    baseline = own_descriptors(gateway)
    sockets += [dial(gateway, startup_packet("shop")) for _ in range(300)]

    assert {client.recv(1) for client in sockets} == {b"R"}
    assert status(gateway)["connections"] == {"shop": 300}
    for client in sockets:
        client.close()
    wait_for(lambda: own_descriptors(gateway) == baseline, "the sessions' end")
    assert len(gateway.audit("disconnect")) == 300


def test_a_collector_that_stalls_holds_nobody_up_and_misses_no_record(serve, database):
    gateway = serve([database.rule("shop")], start=False)
    command = [gateway.binary, "serve", "--policy", gateway.policy, "--state", gateway.state,
               "--listen", f"127.0.0.1:{gateway.port}", "--audit-stdout", "--log-level", "debug"]
    log, full_log = os.pipe()
    os.write(full_log, b"x" * fcntl.fcntl(log, fcntl.F_SETPIPE_SZ, 4096))
    with open(log), open(full_log, "w") as stderr, subprocess.Popen(
            command, env=gateway.env, stdout=subprocess.PIPE, stderr=stderr) as process:
        try:
            wait_for(lambda: serves(gateway), "the gateway")
            with gateway.connect("shop") as connection:
                for _ in range(300):
                    connection.execute("SELECT 1")
            assert serves(gateway)
        finally:
            process.terminate()
        assert process.stdout.read() == (gateway.state / "audit.jsonl").read_bytes()


def test_while_the_trail_is_full_no_yes_counts_and_a_new_policy_is_recorded_later(serve, hosts):
    database, port = hosts.create("sqlite", "CREATE TABLE notes (body TEXT)"), free_port()
    gateway = serve([database.rule("shop", access="super", permissions=["data"])],
                    args=["--metrics", f"127.0.0.1:{port}"])
    write = in_background(gateway.query, "shop", "INSERT INTO notes VALUES ('unrecorded')")
    card, = gateway.approvals()
    writers = [gateway.process.pid, *helpers(gateway, "levee-sync")]

    def limit_files(size):
        for pid in writers:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit_files((gateway.state / "audit.jsonl").stat().st_size)
    assert "cannot be written" in gateway.command("approve", card["id"]).stderr
    assert error_of(write).sqlstate == "58030" and database.query("SELECT * FROM notes") == []
    gateway.write_policy([database.rule("later")])
    wait_for(lambda: status(gateway)["aliases"][0]["alias"] == "later", "the new policy")
    wait_for(lambda: "audit trail" in fetch(port, "/readyz").text, "the gateway to say so")

    limit_files(resource.RLIM_INFINITY)
    digest = status(gateway)["policy"]["sha256"]
    wait_for(lambda: gateway.audit("policy")[-1]["policySha256"] == digest, "the policy's record")
    assert serves(gateway, "later") and fetch(port, "/readyz").status == 200


def test_a_helper_that_dies_is_started_again(serve):
    port = free_port()
    gateway = serve([], args=["--metrics", f"127.0.0.1:{port}"])
    helper, = helpers(gateway, "levee-metrics")

    os.kill(helper, signal.SIGKILL)
    wait_for(lambda: "levee-metrics was killed by SIGKILL" in gateway.log(), "the log line")
    assert fetch(port, "/healthz").status == 200


def test_start_up_has_a_time_limit_even_for_a_frozen_session(stalled):
    gateway, (silent, trickling, frozen) = stalled

    assert refusal(silent)[0] == refusal(trickling)[0] == "54000"
    wait_for(lambda: not gateway.children(), "the frozen session's end")
    frozen.close()
    assert serves(gateway)
