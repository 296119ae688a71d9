"""Statements a second against PgBouncer, and the CPU time that each costs."""
import collections
import contextlib
import os
import statistics
from pathlib import Path

from harness import pg_tool, run, wait_for
from rig import SCRIPTS, pgbench, ratio, report

PATHS = {"libpq": "libpq", "odbc": "ODBC"}
SCALE = 16
READ_WRITE_STATEMENTS = 7  # with BEGIN and END


def cpu_microseconds(pid):
    """Of a process and its children, living or ended."""
    ticks = 0
    for member in [pid, *run("pgrep", "-P", pid).stdout.split()]:
        with contextlib.suppress(OSError):
            fields = Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split()
            ticks += sum(map(int, fields[11:15]))
    return ticks * 1e6 / os.sysconf("SC_CLK_TCK")


def costed(bench, name, url, script, flags):
    """A rate, and the CPU time of the proxy and of PostgreSQL for each run of the script. A
    second pgbench, which runs it once for each client, shows how much to deduct for connecting."""
    proxy = bench.pgbouncer if name == "PgBouncer" else bench.gateway.process

    def spent():
        wait_for(lambda: not bench.gateway.children())
        return [cpu_microseconds(process.pid) for process in (proxy, bench.database.server.process)]
    before = spent()
    # pgbench takes the time for connecting out of the run.
    rate, runs = pgbench(url, script, "-T", bench.seconds + 1, *flags)
    between = spent()
    _, first_runs = pgbench(url, script, "-t", 1, *flags)
    return rate, *(((middle - start) - (end - middle)) / max(runs - first_runs, 1)
                   for start, middle, end in zip(before, between, spent()))


def against_pgbouncer(bench, work, target, script, clients=1, mode="simple", urls=None):
    urls, flags = urls or bench.urls, ("-c", clients, "-j", min(clients, 2), "-M", mode)
    statements = 1 if script else READ_WRITE_STATEMENTS
    costs = collections.defaultdict(list)

    def measure(name):
        if clients == 1 or name == "direct":
            return bench.rate_at(urls[name], script, *flags)
        rate, *cost = costed(bench, name, urls[name], script, flags)
        costs[name].append(cost)
        return rate

    def cpu(name):
        return "{:.0f} + {:.0f} µs".format(
            *(statistics.median(column) / statements for column in zip(*costs[name])))
    rates = bench.interleave(list(urls), measure)
    median = {name: statistics.median(values) for name, values in rates.items()}
    for path in (path for path in PATHS if path in urls):
        detail = (f"{median[path]:,.0f}/s; PgBouncer {median['PgBouncer']:,.0f}; "
                  f"direct {median['direct']:,.0f}")
        if costs:
            detail += (f". CPU a statement, proxy + PostgreSQL: {cpu(path)}; "
                       f"PgBouncer {cpu('PgBouncer')}")
        report(f"{work}, {PATHS[path]} path", f"≥ {target} × PgBouncer",
               ratio(rates[path], rates["PgBouncer"]), detail)


def point(bench):
    for mode, target in (("simple", 1.0), ("prepared", 0.8)):
        for clients in (1, 16):
            against_pgbouncer(bench, f"Point SELECT, {mode}, {clients} client{'s' * (clients > 1)}",
                              target, SCRIPTS["point"], clients, mode)


def rows(bench):
    against_pgbouncer(bench, "1,000 rows", 1.1, SCRIPTS["rows"])


def writes(bench):
    run(pg_tool("pgbench"), "-iq", "-I", "dtGvp", "-s", SCALE, bench.urls["direct"], check=True)
    bench.database.admin("CHECKPOINT")
    [(fsync,)] = bench.database.query("SHOW fsync")
    urls = {name: bench.urls[name] for name in ("direct", "PgBouncer")}
    against_pgbouncer(bench, f"pgbench's read-write script, 16 clients, scale {SCALE}, "
                      f"fsync {fsync}", 0.8, None, 16,
                      urls=urls | {"libpq": bench.gateway.url("writing")})
