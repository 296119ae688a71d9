"""The servers that every measurement uses, and the way that results are taken and printed."""
import contextlib
import re
import statistics
import subprocess

from harness import LOGIN, RELEASE_BUILD, Gateway, Hosts, free_port, pg_tool, run, wait_for
from harness.servers import Postgres

KEYS = {"maxRowsPerQuery": 1000, "tables": {"allow": ["public.*"], "deny": ["secret"]}}
TABLES = """
    CREATE TABLE item (id int PRIMARY KEY, name text, price numeric(10, 2), added timestamp);
    INSERT INTO item SELECT i, 'item ' || i, i / 100.0, timestamp '2025-01-01' + i * interval '1 s'
        FROM generate_series(1, 100000) i;
    CREATE TABLE small AS SELECT i AS id, 'row ' || i AS name FROM generate_series(1, 10000) i;
    CREATE TABLE secret (id int);
"""
POINT = "SELECT id, name, price, added FROM item WHERE id = "
SCRIPTS = {
    "point": f"\\set id random(1, 100000)\n{POINT}:id;",
    "rows": "SELECT id, name, price, added FROM item WHERE id <= 1000;",
    "small": "SELECT * FROM small;",
    "large": "SELECT * FROM large;",
}


def pgbench(url, script, *flags):
    """Runs of `script` a second, and their number. None stands for pgbench's read-write script."""
    source = ["-f", "-"] if script else []
    done = run(pg_tool("pgbench"), "-n", *source, *flags, url, input=script or "", check=True)
    return (float(re.search(r"tps = ([\d.]+)", done.stdout)[1]),
            int(re.search(r"actually processed: (\d+)", done.stdout)[1]))


class Bench:
    def __init__(self, stack, rounds, seconds, copy_mb):
        self.rounds, self.seconds, self.copy_mb = rounds, seconds, copy_mb
        self.hosts = stack.enter_context(contextlib.closing(Hosts()))
        self.hosts.postgres = stack.enter_context(contextlib.closing(Postgres(["-c", "fsync=on"])))
        self.database = self.hosts.create("libpq", TABLES)
        self.database.execute("VACUUM ANALYZE")
        self.folder = self.database.server.folder
        self.authenticate_by("trust")
        self.gateway = stack.enter_context(self.new_gateway(
            self.database.rule("libpq", **KEYS),
            self.database.through("postgres").rule("odbc", **KEYS),
            self.database.rule("writing", **KEYS, allowedVerbs=["SELECT", "INSERT", "UPDATE"]),
            self.database.rule("copy", allowedVerbs=["SELECT", "INSERT"], maxRowsPerQuery=10 ** 9,
                               maxResultBytes=10 ** 12, queryTimeoutSeconds=3600)))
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

    def new_gateway(self, *rules):
        return Gateway(rules, binary=RELEASE_BUILD / "levee")

    def start_pgbouncer(self, stack):
        port, server = free_port(), self.database.server
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\ndb = host=127.0.0.1 port={server.port} dbname={self.database.name}"
            f" user={LOGIN}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = session\n")
        self.pgbouncer = stack.enter_context(subprocess.Popen(
            ["/usr/sbin/pgbouncer", "-q", "pgbouncer.ini"], cwd=self.folder, **server.account))
        stack.callback(self.pgbouncer.terminate)
        url = f"postgresql://{LOGIN}@127.0.0.1:{port}/db"
        wait_for(lambda: run(pg_tool("psql"), "-Xc", "SELECT 1", url).returncode == 0, "PgBouncer")
        return url

    def rate(self, target, script, *flags):
        """Statements a second, from pgbench."""
        return self.rate_at(self.urls[target], SCRIPTS[script], *flags)

    def rate_at(self, url, script, *flags):
        return pgbench(url, script, "-T", self.seconds, *flags)[0]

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
