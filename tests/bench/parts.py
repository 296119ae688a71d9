"""Single parts of Levee: the ODBC driver, the decision, the row cap, memory and COPY."""
import contextlib
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

import pyodbc

from harness import RELEASE_BUILD, client_env, pg_tool, run, wait_for
from rig import KEYS, POINT, SCRIPTS, ratio, report

COPY_ROWS_PER_MB = 10000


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
    with bench.new_gateway(bench.database.rule("libpq", **KEYS)) as gateway:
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
