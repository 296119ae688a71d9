"""
Runs PostgreSQL, PgBouncer and Levee on loopback, in interleaved rounds, and prints each ratio's
median and range as a Markdown table.
"""
import argparse
import contextlib
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pyodbc

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "integration"))
from harness import (LOGIN, RELEASE_BUILD, Gateway, Hosts, client_env, free_port,  # noqa: E402
                     pg_tool, run, wait_for)

TABLES = """
    CREATE TABLE item (id int PRIMARY KEY, name text, price numeric(10, 2), added timestamp);
    INSERT INTO item SELECT i, 'item ' || i, i / 100.0, timestamp '2025-01-01' + i * interval '1 s'
        FROM generate_series(1, 100000) i;
    CREATE TABLE small AS SELECT i AS id, 'row ' || i AS name FROM generate_series(1, 10000) i;
    CREATE TABLE secret (id int);
"""
POINT = "SELECT id, name, price, added FROM item WHERE id = "
COPY_ROWS_PER_MB = 10000
SCRIPTS = {
    "point": f"\\set id random(1, 100000)\n{POINT}:id;",
    "rows": "SELECT id, name, price, added FROM item WHERE id <= 1000;",
    "small": "SELECT * FROM small;",
    "large": "SELECT * FROM large;",
}
HIDDEN_TABLES = """
    CREATE TABLE person (id int PRIMARY KEY, org int, name text, email text, ssn text);
    INSERT INTO person SELECT i, 7 + i % 2, 'name ' || i, i || '@example.org', i
        FROM generate_series(1, 1000000) i;
    CREATE TABLE sale (id int PRIMARY KEY, org int, person int, amount int);
    INSERT INTO sale SELECT i, 7 + i % 2, 1000000 - i, i FROM generate_series(1, 1000000) i;
"""
HIDING = {"columns": {"person.ssn": "deny", "person.email": "email"},
          "rows": {"person": "org = 7", "sale": "org = 7"}}
# What the rule does, as a user would write it.
BY_HAND = {"email": "'***' || right(p.email, strpos(reverse(p.email), '@')) AS email",
           "p": " AND p.org = 7", "s": " AND s.org = 7"}
BY_RULE = {"email": "p.email", "p": "", "s": ""}
HIDDEN_QUERIES = {
    "look-up by key": "SELECT p.id, p.name, {email} FROM person p WHERE p.id = :id{p}",
    "join on keys": "SELECT s.amount, p.name, {email} FROM sale s JOIN person p ON p.id = s.person"
                    " WHERE s.id = :id{s}{p}",
    "page of 100 rows": "SELECT p.id, p.name, {email} FROM person p WHERE p.id >= :id{p}"
                        " ORDER BY p.id LIMIT 100",
}


class Bench:
    def __init__(self, stack, rounds, seconds, copy_mb):
        self.rounds, self.seconds, self.copy_mb = rounds, seconds, copy_mb
        self.database = stack.enter_context(contextlib.closing(Hosts())).create("libpq", TABLES)
        self.database.execute("VACUUM ANALYZE")
        self.folder = self.database.server.folder
        self.authenticate_by("trust")
        keys = {"maxRowsPerQuery": 1000, "tables": {"allow": ["public.*"], "deny": ["secret"]}}
        self.rules = [self.database.rule("libpq", **keys),
                      self.database.through("postgres").rule("odbc", **keys),
                      self.database.rule("hiding", **keys | {"tables": keys["tables"] | HIDING}),
                      self.database.rule("copy", allowedVerbs=["SELECT", "INSERT"],
                                         maxRowsPerQuery=10 ** 9, maxResultBytes=10 ** 12,
                                         queryTimeoutSeconds=3600)]
        self.gateway = stack.enter_context(self.new_gateway())
        self.urls = {
            "direct": self.database.dsn(),
            "PgBouncer": self.start_pgbouncer(stack),
            "libpq": self.gateway.url("libpq"),
            "odbc": self.gateway.url("odbc"),
        }

    def authenticate_by(self, method):
        (self.folder / "data/pg_hba.conf").write_text(
            f"local all all trust\nhost all all 127.0.0.1/32 {method}\n")
        self.database.admin("SELECT pg_reload_conf()")

    def new_gateway(self):
        return Gateway(self.rules, binary=RELEASE_BUILD / "levee")

    def start_pgbouncer(self, stack):
        port, server = free_port(), self.database.server
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\ndb = host=127.0.0.1 port={server.port} dbname={self.database.name}"
            f" user={LOGIN}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = session\n")
        process = stack.enter_context(subprocess.Popen(
            ["/usr/sbin/pgbouncer", "-q", "pgbouncer.ini"], cwd=self.folder, **server.account))
        stack.callback(process.terminate)
        url = f"postgresql://{LOGIN}@127.0.0.1:{port}/db"
        wait_for(lambda: run(pg_tool("psql"), "-Xc", "SELECT 1", url).returncode == 0, "PgBouncer")
        return url

    def rate(self, target, script, *flags):
        """Statements a second, from pgbench."""
        return self.rate_at(self.urls[target], SCRIPTS[script], *flags)

    def rate_at(self, url, script, *flags):
        done = run(pg_tool("pgbench"), "-n", "-f", "-", "-T", self.seconds, *flags,
                   url, input=script, check=True)
        return float(re.search(r"tps = ([\d.]+)", done.stdout)[1])

    def interleave(self, names, measure):
        """Each name's results, with the order turned round by round."""
        results = {name: [] for name in names}
        for turn in range(self.rounds):
            for name in names[turn % len(names):] + names[:turn % len(names)]:
                results[name].append(measure(name))
        return results


def report(work, target, measured, detail):
    print(f"| {work} | {target} | {measured} | {detail} |", flush=True)


def ratio(above, below):
    ratios = [a / b for a, b in zip(above, below)]
    return f"**{statistics.median(ratios):.2f}** ({min(ratios):.2f}–{max(ratios):.2f})"


def against_pgbouncer(bench, work, odbc_target, script, *flags):
    rates = bench.interleave(list(bench.urls), lambda name: bench.rate(name, script, *flags))
    median = {name: statistics.median(values) for name, values in rates.items()}
    for path, label, target in (("libpq", "libpq", 1.0), ("odbc", "ODBC", odbc_target)):
        report(f"{work}, {label} path", f"≥ {target} × PgBouncer",
               ratio(rates[path], rates["PgBouncer"]),
               f"{median[path]:,.0f}/s; PgBouncer {median['PgBouncer']:,.0f}; "
               f"direct {median['direct']:,.0f}")


def point(bench):
    for clients in (1, 16):
        for mode in ("simple", "prepared"):
            against_pgbouncer(bench, f"Point SELECT, {clients} client{'s' * (clients > 1)}, {mode}",
                              0.8, "point", "-c", clients, "-j", min(clients, 2), "-M", mode)


def rows(bench):
    against_pgbouncer(bench, "1,000 rows", 0.6, "rows")


def driver(bench):
    os.environ.update(LEVEE_HOST="127.0.0.1", LEVEE_PORT=str(bench.gateway.port))
    strings = {"Levee": f"Driver={RELEASE_BUILD}/libleveeodbc.so;Alias=libpq",
               "psqlODBC": bench.database.through("postgres").dsn() + ";CommLog=0"}

    def measure(name):
        with contextlib.closing(pyodbc.connect(strings[name], autocommit=True)) as connection:
            cursor, started, runs = connection.cursor(), time.monotonic(), 0
            while time.monotonic() - started < bench.seconds:
                assert len(cursor.execute(SCRIPTS["rows"]).fetchall()) == 1000
                runs += 1
            return runs / (time.monotonic() - started)
    rates = bench.interleave(list(strings), measure)
    report("pyodbc, 1,000 rows", "≥ 1.0 × psqlODBC direct", ratio(*rates.values()),
           "{:,.0f}/s; psqlODBC {:,.0f}".format(*map(statistics.median, rates.values())))


def connect(bench):
    """Hashing a password hides much of what the gateway adds, so both ways are measured."""
    for method, login in (("scram-sha-256", "a password"), ("trust", "no password")):
        bench.authenticate_by(method)
        times = bench.interleave(["libpq", "odbc", "direct"],
                                 lambda name: 1000 / bench.rate(name, "point", "-C"))
        for path, label in (("libpq", "libpq"), ("odbc", "ODBC")):
            report(f"Connect, query, disconnect, with {login}, {label} path", "≤ 2 × direct",
                   ratio(times[path], times["direct"]),
                   f"{statistics.median(times[path]):.1f} ms; "
                   f"direct {statistics.median(times['direct']):.1f}")


def decide(bench):
    def microseconds(sql):
        return float(run(RELEASE_BUILD / "bench_decide", input=sql, check=True).stdout)

    times = bench.interleave(["decide", "direct"], lambda name: microseconds(POINT + "1")
                             if name == "decide" else 1e6 / bench.rate(name, "point"))
    report("Deciding a point SELECT", "≤ 0.25 × its direct round trip", ratio(*times.values()),
           "{:.1f} µs; round trip {:.0f}".format(*map(statistics.median, times.values())))

    lists = {size: f"SELECT * FROM item WHERE id IN ({'1234567,' * (size * 128 - 8)}0)"
             for size in (1024, 64)}
    times = bench.interleave(list(lists), lambda size: microseconds(lists[size]) / size)
    report("Deciding 1 MiB against 64 KiB, by the byte", "linear", ratio(*times.values()),
           f"{statistics.median(times[1024]) * 1.024:.0f} ms for 1 MiB")


def memory_mb(pid, file="smaps_rollup", field="Pss"):
    text = Path(f"/proc/{pid}/{file}").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", text)[1]) / 1024


def cap(bench):
    bench.database.execute(
        "CREATE TABLE large AS SELECT i AS id, 'row ' || i AS name"
        " FROM generate_series(1, 1e7::int) i")
    bench.database.execute("VACUUM ANALYZE large")
    times = bench.interleave(["large", "small"], lambda table: 1000 / bench.rate("libpq", table))
    peaks = []
    for table in times:
        wait_for(lambda: not bench.gateway.children())
        with bench.gateway.connect("libpq") as connection:
            assert len(connection.execute(SCRIPTS[table]).fetchall()) == 1000
            peaks.append(memory_mb(*bench.gateway.children(), "status", "VmHWM"))
    report("`SELECT *` capped at 1,000: 10 million rows against 10 thousand",
           "≤ 1.5 × the time, the same memory", ratio(*times.values()),
           "peak RSS {:.1f} and {:.1f} MB".format(*peaks))


def memory(bench):
    with bench.new_gateway() as gateway:
        with contextlib.ExitStack() as stack:
            for _ in range(10):
                stack.enter_context(gateway.connect("libpq")).execute(POINT + "1")
            helpers = set(map(int, run("pgrep", "-P", gateway.process.pid).stdout.split()))
            supervisor = helpers - set(gateway.children()) | {gateway.process.pid}
            report("Supervisor and its helper, PSS", "≤ 10 MB",
                   f"**{sum(map(memory_mb, supervisor)):.1f} MB**", "with 10 sessions")
            report("Idle session, PSS", "≤ 3 MB",
                   f"**{max(map(memory_mb, gateway.children())):.1f} MB**", "the largest of 10")
        wait_for(lambda: not gateway.children())
        (bench.folder / "point.sql").write_text(SCRIPTS["point"])
        command = [pg_tool("pgbench"), "-n", "-f", bench.folder / "point.sql", "-t", "1000000",
                   gateway.url("libpq")]
        samples = []
        with subprocess.Popen(command, env=client_env(), stdout=subprocess.DEVNULL) as client:
            time.sleep(1.5)
            [session] = gateway.children()
            while client.poll() is None:
                with contextlib.suppress(OSError, TypeError):
                    samples.append(memory_mb(session, field="Anonymous"))
                time.sleep(0.5)
        assert client.returncode == 0
        report("A session over a million statements", "flat",
               f"**{max(samples) - samples[0]:+.2f} MB**", f"from {samples[0]:.2f} MB anonymous")


def timed_copy(bench, url, command, peaks):
    """Seconds for one of psql's commands. The session's peak memory is added to `peaks`."""
    wait_for(lambda: not bench.gateway.children())
    with subprocess.Popen([pg_tool("psql"), "-XAt", "-v", "ON_ERROR_STOP=1", url], text=True,
                          env=client_env(), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as psql:
        def ask(line):
            print(line, file=psql.stdin, flush=True)
            return psql.stdout.readline()
        assert ask("SELECT 1;") == "1\n"
        sessions = bench.gateway.children()
        before = [memory_mb(pid, "status", "VmHWM") for pid in sessions]
        started = time.monotonic()
        assert ask(command) == f"COPY {bench.copy_mb * COPY_ROWS_PER_MB}\n"
        seconds = time.monotonic() - started
        peaks += zip(before, (memory_mb(pid, "status", "VmHWM") for pid in sessions))
    return seconds


def copy(bench):
    """A row has about 100 bytes. The table is unlogged, so that the log does not set the pace."""
    urls = {"Levee": bench.gateway.url("copy"), "direct": bench.urls["direct"]}
    file = bench.folder / "copy.txt"
    bench.database.execute(
        "CREATE UNLOGGED TABLE copied (id int, name text, price numeric(10, 2), added timestamp)")
    with open(file, "w") as out:
        out.writelines(f"{i}\t{i:064x}\t{i % 10000}.25\t2025-01-01 12:00:00\n"
                       for i in range(bench.copy_mb * COPY_ROWS_PER_MB))
    for direction, target in (("FROM", file), ("TO", os.devnull)):
        peaks = []

        def measure(name):
            bench.database.execute("TRUNCATE copied" if direction == "FROM" else "VACUUM copied")
            return timed_copy(bench, urls[name], f"\\copy copied {direction} '{target}'", peaks)
        times = bench.interleave(list(urls), measure)
        rates = [bench.copy_mb / statistics.median(values) for values in times.values()]
        report(f"COPY {direction}, {bench.copy_mb:,} MB", "≥ 0.7 × direct, flat memory",
               ratio(times["direct"], times["Levee"]),
               "{:.0f} MB/s; direct {:.0f}; peak RSS from {:.1f} to {:.1f} MB".format(
                   *rates, *max(peaks, key=lambda peak: peak[1])))
    file.unlink()
    bench.database.execute("DROP TABLE copied")


def hiding(bench):
    """Both go through Levee: one alias has the rule, and the other gets the query by hand."""
    bench.database.execute(HIDDEN_TABLES)
    bench.database.execute("VACUUM ANALYZE person, sale")
    for work, query in HIDDEN_QUERIES.items():
        texts = {"hiding": query.format(**BY_RULE), "libpq": query.format(**BY_HAND)}
        ruled, by_hand = (bench.gateway.query(alias, sql.replace(":id", "2"))
                          for alias, sql in texts.items())
        assert ruled and ruled == by_hand
        times = bench.interleave(list(texts), lambda alias: 1e6 / bench.rate_at(
            bench.gateway.url(alias), f"\\set id 2 * random(1, 499000)\n{texts[alias]};"))
        report(f"Masks and a filter on a million rows, {work}", "≤ 1.2 × the time by hand",
               ratio(*times.values()),
               "{:.0f} µs; by hand {:.0f}".format(*map(statistics.median, times.values())))


WORK = {work.__name__: work
        for work in (point, rows, driver, connect, decide, cap, memory, copy, hiding)}


def main():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=int, default=2, help="of each run in a round")
    parser.add_argument("--copy-mb", type=int, default=1000, help="the size of each COPY")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        bench = Bench(stack, options.rounds, options.seconds, options.copy_mb)
        print("| Work | Target | Median (range) | Figures |\n|---|---|---|---|")
        for name in options.only:
            WORK[name](bench)


if __name__ == "__main__":
    main()
