"""No record, no run: with a full disk, a vanished trail, and kill -9 under load."""
import concurrent.futures
import contextlib
import json
import os
import random
import re
import resource
import signal
import time

import psycopg
import pytest

from harness import RELEASE_BUILD, levee, wait_for
from harness.supervision import helpers

WRITES = {"allowedVerbs": ["SELECT", "INSERT"]}


def records_of(gateway):
    return [json.loads(line) for line in
            gateway.command("audit", "--json", check=True).stdout.splitlines()]


def limit_file_size(gateway, limit):
    """To the trail this is a full disk, and it needs no privilege."""
    for pid in [gateway.process.pid, *gateway.children(), *helpers(gateway, "levee-spare")]:
        with contextlib.suppress(ProcessLookupError):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))


@pytest.mark.parametrize("room", [0, 100])
def test_with_a_full_disk_nothing_runs_and_then_service_returns(hosts, serve, room):
    database = hosts.create("libpq", "CREATE TABLE marks (mark text)")
    gateway = serve([database.rule("db", **WRITES)])
    with gateway.connect("db") as connection:
        # The limit binds the log too, so the trail must be the longer of the two.
        for _ in range(20):
            connection.execute("SELECT 1")
        wait_for(lambda: len(gateway.audit("result")) == 20)
        limit_file_size(gateway, (gateway.state / "audit.jsonl").stat().st_size + room)
        for sql in ("INSERT INTO marks VALUES ('full')", "SELECT pg_sleep(600)"):
            with pytest.raises(psycopg.Error) as refusal:
                connection.execute(sql)
            assert refusal.value.sqlstate == "58030"
        with pytest.raises(psycopg.OperationalError, match="audit"):
            gateway.connect("db")
        limit_file_size(gateway, resource.RLIM_INFINITY)
        connection.execute("INSERT INTO marks VALUES ('after')")

    assert database.query("SELECT mark FROM marks") == [("after",)]
    assert ("torn" in gateway.command("audit", "verify", check=True).stdout) == (room > 0)
    assert sum(record.get("refused", 0) for record in records_of(gateway)) >= 3


def test_a_deleted_trail_is_started_again_and_the_loss_shows(hosts, serve):
    gateway = serve([hosts.create("sqlite").rule("db")])
    with gateway.connect("db") as connection:
        (gateway.state / "audit.jsonl").unlink()
        connection.execute("SELECT 'after the deletion'")
    note, statement = gateway.audit()[:2]
    assert (note["reason"], statement["sql"]) == ("file_changed", "SELECT 'after the deletion'")
    assert gateway.command("audit", "verify").stdout.startswith("BROKEN: record 1 is missing")


def test_a_state_folder_takes_one_gateway(hosts, serve, tmp_path):
    gateway = serve([hosts.create("sqlite").rule("db")])
    second = levee("serve", "--policy", gateway.policy, "--state", gateway.state,
                   "--listen", tmp_path)
    assert second.returncode == 1 and "another gateway" in second.stderr
    assert gateway.command("status").returncode == 0


def load(gateway, name, writes, started):
    with contextlib.suppress(psycopg.Error), gateway.connect("db") as connection:
        for number in range(10 ** 9):
            mark = f"'mark-{name}-{number}'"
            connection.execute(f"INSERT INTO marks VALUES ({mark})" if writes else f"SELECT {mark}")
            started.add(name)


def test_after_fifty_kills_under_load_all_that_ran_is_on_an_intact_record(hosts, serve):
    database = hosts.create("libpq", "CREATE TABLE marks (mark text)")
    database.admin(f"ALTER DATABASE {database.name} SET log_statement = 'all'")
    gateway = serve([database.rule("db", **WRITES)], binary=RELEASE_BUILD / "levee", start=False,
                    prefix=["setsid"], args=["--audit-rotate", "64K"])
    chance = random.Random(7)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        for life in range(50):
            gateway.start()
            started = set()
            clients = [pool.submit(load, gateway, f"{life}-{n}", n == 0, started) for n in range(3)]
            wait_for(lambda: len(started) == len(clients), "the load")
            time.sleep(chance.uniform(0, 0.06))
            os.killpg(gateway.process.pid, signal.SIGKILL)
            gateway.process.wait()
            for client in clients:
                client.result()

    gateway.command("audit", "verify", check=True)
    marks = re.compile(r"mark-\d+-\d+-\d+")
    recorded = {mark for record in records_of(gateway) if record["event"] == "statement"
                for mark in marks.findall(record["sql"])}
    reached = set(marks.findall(database.server.log()))
    assert len(reached) >= 150 and reached <= recorded
    assert {mark for (mark,) in database.query("SELECT mark FROM marks")} <= reached
