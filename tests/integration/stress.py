"""
Many clients over many aliases, on servers of its own, while the policy and a table keep changing.
Every answer is checked; so are the audit trail and, at the end, leaks. Stops by itself.
"""
import argparse
import collections
import concurrent.futures
import contextlib
import itertools
import json
import multiprocessing
import re
import subprocess
import time
import traceback

import psycopg
import pytest

from harness import KINDS, LOGIN, RELEASE_BUILD, Gateway, Hosts, MariaDB, Postgres, wait_for
from harness.supervision import descriptors, helpers, in_background
from stress_client import BUDGET, CAP, ITEMS, PEOPLE, WRITE_LIMIT, Client

# In one process, the clients would wait for Python's lock and not for the gateway.
CLIENTS_PER_PROCESS = 25
FORK = multiprocessing.get_context("fork")
FAILED = FORK.Event()
# The processes inherit the clients, which cannot be pickled.
CLIENTS = []
EXPECTED_STATES = ("00000", "57014", "57P01", "54000", "42501", "40001")


def run_clients(first, deadline, pause):
    """Returns the statements of each client, the work done, and the rows taken from each budget."""
    agents = CLIENTS[first:first + CLIENTS_PER_PROCESS]
    with concurrent.futures.ThreadPoolExecutor(len(agents)) as pool:
        running = {pool.submit(agent.work, deadline, pause, FAILED): agent for agent in agents}
        for outcome in concurrent.futures.as_completed(running):
            if error := outcome.exception():
                # One failure can cause others, and only one of them is raised in the end.
                traceback.print_exception(error)
                FAILED.set()
                agent = running[outcome]
                agent.connection.close()
                raise AssertionError(f"client {agent.number} on {agent.dialect} failed: "
                                     f"{error!r}") from error
    return (collections.Counter({agent.number: agent.sent for agent in agents}),
            total(agent.done for agent in agents),
            total(collections.Counter({agent.alias: agent.spent}) for agent in agents))


def total(counters):
    return sum(counters, collections.Counter())


def reshaped_table(name, generation):
    """Its last column's name, type and values all depend on the generation."""
    rows = ", ".join(f"({key}, {generation * PEOPLE + key})" for key in range(PEOPLE))
    return (f"CREATE TABLE {name} (id int PRIMARY KEY, g{generation} "
            f"{('int', 'bigint')[generation % 2]}); INSERT INTO {name} VALUES {rows};")


def reshape(database, generation):
    """Replaces the table in one step, so that no client may find it missing."""
    name = f"reshaped{generation.value + 1}"
    swap = f"BEGIN; DROP TABLE reshaped; ALTER TABLE {name} RENAME TO reshaped; COMMIT"
    if database.dialect == "mysql":
        swap = f"RENAME TABLE reshaped TO former, {name} TO reshaped; DROP TABLE former"
    if database.dialect == "sqlite":
        swap = swap.replace("BEGIN", "BEGIN IMMEDIATE")
    database.execute(reshaped_table(name, generation.value + 1) + swap)
    generation.value += 1


def keep_reshaping(turns, running):
    while concurrent.futures.wait(running, timeout=0.25).not_done:
        reshape(*next(turns))


def make_database(hosts, number):
    name = f"shop{number}"
    rows = ", ".join(f"({key}, '{name}-{key}')" for key in range(ITEMS))
    people = ", ".join(f"({key}, {key % 2}, 'name@{key}.example', 'pin')" for key in range(PEOPLE))
    kind = KINDS[number % len(KINDS)]
    return hosts.create(kind, "PRAGMA journal_mode = WAL;" * (kind == "sqlite") + f"""
        CREATE TABLE item (id int PRIMARY KEY, label varchar(40)); INSERT INTO item VALUES {rows};
        CREATE TABLE ledger (client int, n int, PRIMARY KEY (client, n));
        CREATE TABLE person (id int PRIMARY KEY, org int, email varchar(40), pin varchar(9));
        INSERT INTO person VALUES {people}; {reshaped_table("reshaped", 0)}
        CREATE TABLE secret (id int)""", name)


def rules_of(database, connections, version):
    """Hiding and limits turn some fast paths off, so they get aliases of their own."""
    tables = {"deny": ["secret", f"unused_{version}"]}
    hiding = {"columns": {"person.email": "email", "person.pin": "deny"},
              "rows": {"person": "org = 1"}}
    common = {"allowedVerbs": ["SELECT", "INSERT", "UPDATE"], "multipleStatements": True,
              "maxRowsPerQuery": CAP, "maxConnections": connections, "tables": tables}
    kinds = {"": {}, "-paused": {}, "-budgeted": {"budget": {"rows": BUDGET, "seconds": 86400}},
             "-guarded": {"tables": tables | hiding, "maxRowsPerWrite": WRITE_LIMIT}}
    return [database.rule(database.name + suffix, **common | keys)
            for suffix, keys in kinds.items()]


def trail(gateway):
    command = [gateway.binary, "audit", "--json", "--state", gateway.state]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as printed:
        yield from map(json.loads, printed.stdout)


def check_trail(gateway, sent, killed):
    counts, clients, kills = collections.Counter(), {}, 0
    for record in trail(gateway):
        if record["event"] == "statement":
            if tag := re.match(r"\s*/\* client (\d+) ", record["sql"]):
                clients[record["session"]] = int(tag[1])
                counts[int(tag[1])] += 1
        elif record["event"] == "result" and record["sqlstate"] == "40001":
            # The host skipped it because a look-up was outdated, and it is recorded once more.
            counts[clients[record["session"]]] -= 1
        elif record["event"] == "result":
            kills += record.get("reason") == "killed_by_operator"
    assert counts == sent, f"missing {sent - counts}, surplus {counts - sent}"
    assert kills == killed
    gateway.command("audit", "verify", check=True, timeout=600)


def show_causes(gateway):
    """Clients get masked errors, and the trail goes with the gateway's folder."""
    print(*(line for line in gateway.log().splitlines(True) if " info " not in line))
    for record in trail(gateway):
        if record["event"] == "result" and record["sqlstate"] not in EXPECTED_STATES:
            print(record)


def check_budget(gateway, database, spent):
    with pytest.raises(psycopg.Error, match=f"and {BUDGET - spent} are left"):
        gateway.query(f"{database.name}-budgeted", f"SELECT id FROM item WHERE id <= {BUDGET}")


def host_connections(hosts):
    return (hosts.postgres.admin(f"SELECT pid FROM pg_stat_activity WHERE usename = '{LOGIN}'") +
            hosts.mariadb.admin(
                f"SELECT id FROM information_schema.processlist WHERE user = '{LOGIN}'"))


def open_descriptors(gateway):
    """Leaves out the one that the supervisor holds for each process that waits for a client."""
    return len(descriptors(gateway.process.pid)) - len(helpers(gateway, "levee-spare"))


def stress(clients, aliases, seconds, binary):
    """Raises on any fault. Returns how often each kind of work was done."""
    with contextlib.closing(Hosts()) as hosts:
        room = clients + 100
        hosts.postgres = hosts.cleanup.enter_context(
            contextlib.closing(Postgres(["-c", f"max_connections={room}"])))
        hosts.mariadb = hosts.cleanup.enter_context(
            contextlib.closing(MariaDB([f"--max-connections={room}"])))
        databases = [make_database(hosts, number) for number in range(aliases)]

        generations = [FORK.RawValue("q") for _ in databases]

        def rules(version):
            return [rule for database in databases
                    for rule in rules_of(database, -(-clients // aliases) + 5, version)]

        with Gateway(rules(0), binary=binary) as gateway:
            open_before = open_descriptors(gateway)
            turns = itertools.cycle(zip(databases, generations))
            CLIENTS[:] = [Client(number, gateway, *next(turns)) for number in range(clients)]
            firsts = range(0, clients, CLIENTS_PER_PROCESS)
            deadline, reloads = time.monotonic() + seconds, 0
            with concurrent.futures.ProcessPoolExecutor(len(firsts), FORK) as pool:
                running = [pool.submit(run_clients, first, deadline, clients / 2000)
                           for first in firsts]
                reshaping = in_background(keep_reshaping, turns, running)
                while concurrent.futures.wait(running, timeout=1).not_done:
                    reloads += 1
                    gateway.write_policy(rules(reloads))
            if FAILED.is_set():
                show_causes(gateway)
            sent, done, spent = map(total, zip(*(outcome.result() for outcome in running)))
            reshaping.result()

            for database in databases:
                check_budget(gateway, database, spent[database.name])
            wait_for(lambda: not gateway.children(), "the sessions to end")
            wait_for(lambda: not host_connections(hosts), "the host connections to close")
            wait_for(lambda: open_descriptors(gateway) <= open_before, "descriptors to close")
            check_trail(gateway, sent, done["killed"])
    return {"statements": sum(sent.values()), "policy changes": reloads,
            "tables replaced": sum(each.value for each in generations), **done}


def main():
    parser = argparse.ArgumentParser(prog="./dev stress", description=__doc__)
    parser.add_argument("--clients", type=int, default=500)
    parser.add_argument("--aliases", type=int, default=25,
                        help="databases; each has a main alias and three for special rules")
    parser.add_argument("--seconds", type=int, default=600)
    for name, count in stress(**vars(parser.parse_args()), binary=RELEASE_BUILD / "levee").items():
        print(f"{name:15}{count:10,}")
    print("No wrong result, missing record or leak.")


if __name__ == "__main__":
    main()
