"""Time against a direct connection: far from the database, connecting, and with many tables."""
import contextlib
import os
import statistics
import subprocess
import time

from harness import RELEASE_BUILD, client_env, free_port, pg_tool, run, wait_for
from rig import KEYS, POINT, ratio, report

READ = f"\\set id random(1, 100000)\n{POINT}:id;\n"
FAR_WORK = {
    "a point query": (READ, "simple"),
    "a join": ("\\set id random(1, 99999)\nSELECT a.name, b.price FROM item a"
               " JOIN item b ON b.id = a.id + 1 WHERE a.id = :id;", "simple"),
    "a transaction of three reads": (f"BEGIN;\n{READ * 3}COMMIT;", "simple"),
    "a pipeline of ten reads": (f"\\startpipeline\n{READ * 10}\\endpipeline", "extended"),
}
MANY_TABLES, TABLES_AT_ONCE = 10000, 500


def report_times(work, target, levee, direct):
    report(work, f"≤ {target} × the time direct" if target else "", ratio(levee, direct),
           f"{statistics.median(levee):.1f} ms; direct {statistics.median(direct):.1f}")


@contextlib.contextmanager
def delayed(database, milliseconds):
    """A URL of the database on which each round trip takes that much longer."""
    port, far_port = free_port(), database.server.port
    url = database.dsn().replace(f":{far_port}/", f":{port}/")
    with subprocess.Popen([RELEASE_BUILD / "bench_delay", str(port), str(far_port),
                           str(milliseconds * 1000)]) as relay:
        try:
            wait_for(lambda: run(pg_tool("psql"), "-Xc", "", url).returncode == 0, "the relay")
            yield url
        finally:
            relay.terminate()


def far(bench):
    for milliseconds, target in ((1, None), (5, 1.1)):
        with (delayed(bench.database, milliseconds) as direct,
              bench.new_gateway({"alias": "far", "hostDsn": direct} | KEYS) as gateway):
            for work, (script, mode) in FAR_WORK.items():
                times = bench.interleave([gateway.url("far"), direct],
                                         lambda url: 1000 / bench.rate_at(url, script, "-M", mode))
                report_times(f"{milliseconds} ms from the database, {work}",
                             target if mode == "simple" else None, *times.values())


def connect(bench):
    """Hashing a password hides much of what the gateway adds, so both ways are measured."""
    for method, login in (("scram-sha-256", "a password"), ("trust", "no password")):
        bench.authenticate_by(method)
        times = bench.interleave(["libpq", "odbc", "direct"],
                                 lambda name: 1000 / bench.rate(name, "point", "-C"))
        for path, label in (("libpq", "libpq"), ("odbc", "ODBC")):
            report_times(f"Connect, one query, disconnect, with {login}, {label} path", 1.3,
                         times[path], times["direct"])


def first_command_ms(url, command):
    """The time of a new psql's first command, without that of connecting."""
    with subprocess.Popen([pg_tool("psql"), "-XAt", "-v", "ON_ERROR_STOP=1", "-o", os.devnull, url],
                          text=True, env=client_env(), stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as psql:
        def ask(line):
            print(f"{line}\n\\echo done", file=psql.stdin, flush=True)
            assert psql.stdout.readline() == "done\n"
        ask("")
        started = time.monotonic()
        ask(command)
        return 1000 * (time.monotonic() - started)


def tables(bench):
    database = bench.hosts.create("libpq")
    for first in range(0, MANY_TABLES, TABLES_AT_ONCE):
        database.execute("".join(f"CREATE TABLE t{number} (id int, amount int);"
                                 for number in range(first, first + TABLES_AT_ONCE)))
    database.admin("VACUUM ANALYZE pg_class, pg_attribute, pg_type, pg_depend")
    database.admin("CHECKPOINT")
    rule = database.rule("many", **KEYS | {"maxRowsPerQuery": 2 * MANY_TABLES})
    with bench.new_gateway(rule) as gateway:
        assert gateway.psql("many", "\\dt").stdout.count("|table|") == MANY_TABLES
        for work, command in (("the first query", "SELECT * FROM t5000 WHERE id = 1;"),
                              ("`\\dt`", "\\dt")):
            times = bench.interleave([gateway.url("many"), database.dsn()],
                                     lambda url: first_command_ms(url, command))
            report_times(f"{MANY_TABLES:,} tables, {work}", 2, *times.values())
