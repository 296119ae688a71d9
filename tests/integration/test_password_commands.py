"""A password command gets its 30 s, and does not outlive whoever started it."""
import concurrent.futures
import os
import signal
import subprocess

import psycopg
import pytest

from harness import LEVEE, PASSWORD, wait_for
from harness.supervision import is_alive


def rule(database, script):
    return database.rule("db", password={"command": ["sh", "-c", script]})


def test_a_command_may_take_longer_than_a_connection_may(hosts, serve):
    gateway = serve([rule(hosts.create("libpq"), f"sleep 20.5; echo '{PASSWORD}'")])
    with gateway.connect("db", connect_timeout=60) as connection:
        assert connection.execute("SELECT 1").fetchall() == [(1,)]


@pytest.mark.parametrize("ending", ["session killed", "gateway stopped", "doctor interrupted"])
def test_what_a_command_started_ends_with_its_caller(hosts, serve, tmp_path, ending):
    pids = tmp_path / "pids"
    gateway = serve([rule(hosts.create("libpq"), f"sleep 25 & echo $PPID $! > {pids}; wait")])
    with concurrent.futures.ThreadPoolExecutor() as pool:
        if ending == "doctor interrupted":
            pool.submit(subprocess.run, [LEVEE, "doctor", "--policy", gateway.policy])
        else:
            pool.submit(gateway.connect, "db")
        wait_for(lambda: pids.exists() and pids.read_text().endswith("\n"), "the command")
        caller, grandchild = map(int, pids.read_text().split())
        assert is_alive(grandchild)
        if ending == "gateway stopped":
            gateway.process.terminate()
            gateway.process.wait()
        else:
            os.kill(caller, signal.SIGKILL if ending == "session killed" else signal.SIGTERM)
    wait_for(lambda: not is_alive(grandchild), "the command's end", seconds=10)


@pytest.mark.parametrize("prefix", ["", "exec timeout 25 "])
def test_a_command_ends_however_soon_its_caller_dies(hosts, serve, tmp_path, prefix):
    pids = tmp_path / "pids"
    # `timeout` founds a group of its own, which the keeper learns of only once it has started.
    script = f"sleep 25 & echo \\$! >> {pids}; kill -KILL $PPID; wait"
    gateway = serve([rule(hosts.create("libpq"),
                          f'{"sleep 1; " * bool(prefix)}{prefix or "exec "}sh -c "{script}"')])
    for _ in range(1 if prefix else 40):
        with pytest.raises(psycopg.OperationalError):
            gateway.connect("db")
    started = list(map(int, pids.read_text().split()))
    wait_for(lambda: not any(map(is_alive, started)), "the commands' end", seconds=10)
