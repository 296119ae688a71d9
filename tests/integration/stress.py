"""
Many clients over many aliases, on servers of its own, while the policy keeps changing. Every
answer is checked; so are the audit trail and, at the end, leaks. Stops by itself.
"""
import argparse
import collections
import concurrent.futures
import contextlib
import itertools
import json
import multiprocessing
import os
import random
import re
import subprocess
import threading
import time

import psycopg
import psycopg2

from harness import KINDS, LOGIN, RELEASE_BUILD, Gateway, Hosts, MariaDB, Postgres, wait_for

ITEMS, CAP = 1500, 1000
ENDLESS = ("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n")
# In one process, the clients would wait for Python's lock and not for the gateway.
CLIENTS_PER_PROCESS = 25
FORK = multiprocessing.get_context("fork")
FAILED = FORK.Event()
SLOW = {"postgres": "SELECT pg_sleep(600)", "mysql": "SELECT sleep(600)", "sqlite": ENDLESS}


class Client:
    """One agent. Its statements carry its number, so that their records can be counted."""

    def __init__(self, number, url, alias, dialect):
        self.number, self.url, self.alias, self.dialect = number, url, alias, dialect
        self.random = random.Random(number)
        self.driver = (psycopg2, psycopg)[number // 25 % 2]
        self.done = collections.Counter()
        self.sent = self.committed = 0
        self.connection = None

    def reconnect(self):
        if self.connection:
            self.connection.close()
        self.connection = self.driver.connect(self.url)
        self.connection.autocommit = True

    def ask(self, sql, *parameters):
        self.sent += 1
        cursor = self.connection.cursor()
        cursor.execute(f"/* client {self.number} */ {sql}", parameters or None)
        return cursor.fetchall() if cursor.description else cursor.rowcount

    def expect_error(self, sqlstate, sql):
        try:
            rows = self.ask(sql)
        except self.driver.Error as error:
            assert error.diag.sqlstate == sqlstate, (sql, error)
        else:
            raise AssertionError((sql, rows))

    def small(self):
        key = self.random.randrange(ITEMS)
        rows = self.ask("SELECT label FROM item WHERE id = %s", key)
        assert rows == [(f"{self.alias}-{key}",)], rows

    def large(self):
        rows = self.ask("SELECT id, label FROM item ORDER BY id")
        assert rows == [(key, f"{self.alias}-{key}") for key in range(CAP)]

    def refused(self):
        sql = self.random.choice(["SELECT * FROM secret", "DROP TABLE item"])
        self.expect_error("42501", sql)

    def cancelled(self):
        finished = threading.Event()

        def cancel():
            while not finished.wait(0.1):
                self.connection.cancel()
        canceller = threading.Thread(target=cancel)
        canceller.start()
        try:
            self.expect_error("57014", SLOW[self.dialect])
        finally:
            finished.set()
            canceller.join()

    def transaction(self):
        keep = self.random.random() < 0.5
        self.ask("BEGIN")
        assert self.ask("INSERT INTO ledger VALUES (%s, %s)", self.number, self.committed) == 1
        self.ask("COMMIT" if keep else "ROLLBACK")
        self.committed += keep
        rows = self.ask("SELECT count(*) FROM ledger WHERE client = %s", self.number)
        assert rows == [(self.committed,)], rows

    def work(self, deadline, pause):
        mix = {self.small: 800, self.large: 50, self.refused: 80, self.transaction: 55,
               self.cancelled: 5, self.reconnect: 10}
        time.sleep(self.random.random() * pause * 20)
        self.reconnect()
        # Each kind once, so that a short run covers them all.
        steps = self.random.sample(list(mix), len(mix))
        while (steps or time.monotonic() < deadline) and not FAILED.is_set():
            step = steps.pop() if steps else self.random.choices(list(mix), list(mix.values()))[0]
            step()
            self.done[step.__name__] += 1
            time.sleep(self.random.random() * pause * 2)
        self.connection.close()


def run_clients(group, deadline, pause):
    """Returns each client's count of statements, and how often each kind of work was done."""
    agents = [Client(*each) for each in group]
    with concurrent.futures.ThreadPoolExecutor(len(agents)) as pool:
        running = [pool.submit(agent.work, deadline, pause) for agent in agents]
        for outcome in concurrent.futures.as_completed(running):
            if error := outcome.exception():
                FAILED.set()
                raise AssertionError(f"a client failed: {error!r}") from error
    return ({agent.number: agent.sent for agent in agents},
            sum((agent.done for agent in agents), collections.Counter()))


def make_database(hosts, number):
    name = f"shop{number}"
    rows = ", ".join(f"({key}, '{name}-{key}')" for key in range(ITEMS))
    kind = KINDS[number % len(KINDS)]
    return hosts.create(kind, "PRAGMA journal_mode = WAL;" * (kind == "sqlite") + f"""
        CREATE TABLE item (id int PRIMARY KEY, label varchar(40)); INSERT INTO item VALUES {rows};
        CREATE TABLE ledger (client int, n int, PRIMARY KEY (client, n));
        CREATE TABLE secret (id int)""", name)


def recorded_statements(gateway):
    counts = collections.Counter()
    command = [gateway.binary, "audit", "--json", "--event", "statement", "--state", gateway.state]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as trail:
        for line in trail.stdout:
            if tag := re.match(r"/\* client (\d+) ", json.loads(line)["sql"]):
                counts[int(tag[1])] += 1
    return counts


def host_connections(hosts):
    return (hosts.postgres.admin(f"SELECT pid FROM pg_stat_activity WHERE usename = '{LOGIN}'") +
            hosts.mariadb.admin(
                f"SELECT id FROM information_schema.processlist WHERE user = '{LOGIN}'"))


def stress(clients, aliases, seconds, binary):
    """Raises on any fault. Returns how often each kind of work was done."""
    with contextlib.closing(Hosts()) as hosts:
        room = clients + 50
        hosts.postgres = hosts.cleanup.enter_context(
            contextlib.closing(Postgres(["-c", f"max_connections={room}"])))
        hosts.mariadb = hosts.cleanup.enter_context(
            contextlib.closing(MariaDB([f"--max-connections={room}"])))
        databases = [make_database(hosts, number) for number in range(aliases)]

        def rules(version):
            return [database.rule(database.name, allowedVerbs=["SELECT", "INSERT"],
                                  maxRowsPerQuery=CAP, maxConnections=-(-clients // aliases) + 5,
                                  tables={"deny": ["secret", f"unused_{version}"]})
                    for database in databases]

        with Gateway(rules(0), binary=binary) as gateway:
            descriptors = f"/proc/{gateway.process.pid}/fd"
            open_before = len(os.listdir(descriptors))
            agents = [(number, gateway.url(database.name), database.name, database.dialect)
                      for number, database in zip(range(clients), itertools.cycle(databases))]
            groups = [agents[at:at + CLIENTS_PER_PROCESS]
                      for at in range(0, clients, CLIENTS_PER_PROCESS)]
            deadline, reloads = time.monotonic() + seconds, 0
            with concurrent.futures.ProcessPoolExecutor(len(groups), FORK) as pool:
                running = [pool.submit(run_clients, group, deadline, clients / 2000)
                           for group in groups]
                while concurrent.futures.wait(running, timeout=1).not_done:
                    reloads += 1
                    gateway.write_policy(rules(reloads))
            if FAILED.is_set():
                print(*(line for line in gateway.log().splitlines(True) if " info " not in line))
                print(*(record for record in gateway.audit("result")
                        if record["sqlstate"] not in ("00000", "57014")), sep="\n")
            sent, done = {}, collections.Counter()
            for counts, kinds in (outcome.result() for outcome in running):
                sent |= counts
                done += kinds

            wait_for(lambda: not gateway.children(), "the sessions to end")
            wait_for(lambda: not host_connections(hosts), "the host connections to close")
            wait_for(lambda: len(os.listdir(descriptors)) <= open_before, "descriptors to close")
            assert recorded_statements(gateway) == sent
            gateway.command("audit", "verify", check=True, timeout=600)
    return {"statements": sum(sent.values()), "policy changes": reloads, **done}


def main():
    parser = argparse.ArgumentParser(prog="./dev stress", description=__doc__)
    parser.add_argument("--clients", type=int, default=500)
    parser.add_argument("--aliases", type=int, default=25)
    parser.add_argument("--seconds", type=int, default=600)
    for name, count in stress(**vars(parser.parse_args()), binary=RELEASE_BUILD / "levee").items():
        print(f"{name:15}{count:10,}")
    print("No wrong result, missing record or leak.")


if __name__ == "__main__":
    main()
