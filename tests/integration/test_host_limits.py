"""Row caps, memory, timeouts, cancelling and the cost guard, on tables of 2.1 million rows."""
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import psycopg
import pytest

from harness import KINDS, RELEASE_BUILD, Gateway, client_env, wait_for
from harness.running import is_running
from harness.servers import ON_MYSQL, mysql_numbers

ROWS = 2_100_000
SMALL = """
CREATE TABLE small (id integer PRIMARY KEY, name text);
INSERT INTO small VALUES (1, 'one'), (2, 'two'), (2000000000, 'far');
CREATE VIEW sorted AS SELECT b.id, b.k FROM big b ORDER BY k LIMIT 5;
CREATE VIEW plain AS SELECT b.id, b.k FROM big b;
CREATE VIEW summed AS SELECT sum(k) AS total FROM big;
"""
# Unlogged and MyISAM tables are the quickest to fill.
BIG = {
    "postgres": f"CREATE UNLOGGED TABLE big AS SELECT id, id % 1000 AS k, 'some text' AS note "
                f"FROM generate_series(1, {ROWS}) id; ANALYZE big;",
    "mysql": f"CREATE TABLE big (id int PRIMARY KEY, k int, note char(9)) ENGINE MyISAM "
             f"SELECT seq id, seq % 1000 k, 'some text' note FROM {mysql_numbers(ROWS)};",
    "sqlite": f"CREATE TABLE big (id integer PRIMARY KEY, k int, note text); INSERT INTO big "
              f"WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT {ROWS}) "
              f"SELECT i, i % 1000, 'some text' FROM n;",
}
ENDLESS = "SELECT count(*) AS endless FROM big a, big b WHERE a.k + b.k < 0"
if ON_MYSQL:  # its hash join of MyISAM tables looks for a cancel only every few seconds
    BIG["mysql"] += "CREATE TABLE many SELECT k FROM big LIMIT 100000;"
    ENDLESS = ENDLESS.replace("big", "many")
ENGINES = pytest.mark.parametrize("kind", ["mysql", "sqlite"])


@pytest.fixture(scope="module")
def databases(hosts):
    made = {kind: hosts.create(kind, script + SMALL) for kind, script in BIG.items()}
    return made | {"libpq": made["postgres"].through("libpq")}


def rules(databases):
    for kind in KINDS:
        yield databases[kind].rule(kind, maxRowsPerQuery=1000, maxResultBytes=3_000_000)
        yield databases[kind].rule(f"{kind}-free", maxScanRows=False)
        yield databases[kind].rule(f"{kind}-writes", deniedVerbs=[])
        yield databases[kind].rule(f"{kind}-views", tables={"deny": ["big"]})
        yield databases[kind].rule(f"{kind}-generic", dialect="generic", maxRowsPerQuery=1000)


@pytest.fixture(scope="module")
def gateway(databases):
    with Gateway(rule for rule in rules(databases) if rule["alias"] != "libpq-generic") as started:
        yield started


@pytest.mark.own_adapter
def test_a_capped_read_keeps_the_session_under_30_megabytes(databases, serve, kind):
    gateway = serve([rule for rule in rules(databases) if rule["alias"] == kind],
                    binary=RELEASE_BUILD / "levee")
    wide = "printf('%1000000d', id)" if kind == "sqlite" else "repeat(note, 111111)"
    with gateway.connect(kind) as connection:
        for sql, count in [("SELECT * FROM big", 1000), ("SELECT * FROM big LIMIT 2000000", 1000),
                           ("SELECT * FROM big UNION ALL SELECT * FROM big -- note", 1000),
                           (f"SELECT {wide} FROM big LIMIT 200", 2)]:
            connection.notices.clear()
            assert len(connection.execute(sql).fetchall()) == count, sql
            assert "truncated" in connection.notices[0][1]
        assert len(connection.execute("SELECT * FROM big LIMIT %s", [ROWS]).fetchall()) == 1000
        [session] = gateway.children()
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{session}/status").read_text())[1])
    print(f"{kind}: {peak} kB")
    assert peak < 30_000


def test_the_row_cap_reaches_mariadb_itself(databases, gateway):
    def sent():
        if ON_MYSQL:
            return databases["mysql"].admin("SELECT sum(SUM_ROWS_SENT) FROM performance_schema."
                                            "events_statements_summary_global_by_event_name")[0][0]
        return int(databases["mysql"].admin("SHOW GLOBAL STATUS LIKE 'Rows_sent'")[0][1])
    before = sent()
    with gateway.connect("mysql") as connection:
        for sql in ("SELECT * FROM big", "SELECT * FROM big LIMIT 5, 2000000"):
            assert len(connection.execute(sql).fetchall()) == 1000
        assert len(connection.execute("SELECT * FROM big LIMIT %s", [ROWS]).fetchall()) == 1000
    assert sent() - before < 3100


@pytest.mark.parametrize("alias", [f"{kind}-free" for kind in KINDS] + [
    pytest.param(f"{kind}-generic", marks=pytest.mark.own_session) for kind in BIG])
def test_an_endless_query_ends_at_its_timeout(databases, gateway, alias):
    with gateway.connect(alias) as connection:
        connection.execute("SET statement_timeout = 300")
        started = time.monotonic()
        with pytest.raises(psycopg.errors.QueryCanceled):
            connection.execute(ENDLESS)
        print(f"{alias}: {time.monotonic() - started:.3f} s")
        # An engine that had to be killed, two seconds on, would have taken the session with it.
        connection.execute("RESET statement_timeout")
        assert connection.execute("SELECT count(*) FROM small").fetchall() == [(3,)]
    assert not is_running(databases[alias.split("-")[0]])


def test_ctrl_c_in_psql_ends_an_endless_query(databases, gateway, kind):
    earlier = len(gateway.audit("statement"))
    with subprocess.Popen(gateway.psql_command(f"{kind}-free", "-c", ENDLESS), env=client_env(),
                          stderr=subprocess.PIPE, text=True) as psql:
        # Connecting locks a SQLite file too, and psql dies of a Ctrl-C until it is connected.
        wait_for(lambda: len(gateway.audit("statement")) > earlier, "the query's record")
        wait_for(lambda: is_running(databases[kind]) and is_running(databases[kind]), "the query")
        wait_for(lambda: psql.send_signal(signal.SIGINT) or psql.poll() is not None, "psql's end")
        assert "57014" in psql.stderr.read()
    assert not is_running(databases[kind])


@pytest.mark.parametrize("sql", ["SELECT benchmark(100000000000, md5('x'))", "SELECT sleep(60)"])
def test_mariadbs_success_after_an_interruption_is_discarded(gateway, sql):
    with gateway.connect("mysql") as connection:
        connection.execute("SET statement_timeout = 100")
        # Ending a sleep() can stall MariaDB, and the timeout then ends the connection too.
        with pytest.raises(psycopg.OperationalError, match="statement timeout"):
            connection.execute(sql)


def test_a_killed_sessions_query_does_not_live_on_in_mariadb(databases, serve):
    gateway = serve([databases["mysql"].rule("big", maxScanRows=False)])
    with gateway.connect("big") as connection:
        connection.pgconn.send_query(ENDLESS.encode())
        wait_for(lambda: is_running(databases["mysql"]), "the query")
        os.kill(gateway.children()[0], signal.SIGKILL)
        wait_for(lambda: not is_running(databases["mysql"]), "the query's end", seconds=20)
        connection.close()


def test_a_wait_for_sqlites_lock_ends_at_the_timeout(databases, gateway):
    holder = databases["sqlite"].connect()
    with gateway.connect("sqlite") as connection:
        connection.execute("SET statement_timeout = 100")
        holder.execute("BEGIN EXCLUSIVE")
        with pytest.raises(psycopg.errors.QueryCanceled):
            connection.execute("SELECT * FROM small")
        holder.close()
        connection.execute("RESET statement_timeout")
        assert len(connection.execute("SELECT * FROM small").fetchall()) == 3


@pytest.mark.own_adapter
@ENGINES
def test_costly_plans_are_refused(gateway, kind):
    with gateway.connect(kind) as connection:
        for sql, *parameters in [
            ("SELECT * FROM big ORDER BY k",),
            ("SELECT * FROM big b ORDER BY k LIMIT %s", 10),
            ("SELECT sum(k) FROM big",),
            ("SELECT max(k) FROM big WHERE note = %s", "x"),
            ("SELECT k, count(*) FROM big GROUP BY k",),
            ("SELECT DISTINCT k FROM big",),
            ("SELECT * FROM big a JOIN big b ON a.k = b.k",),
            ("SELECT * FROM big a JOIN big b ON a.k = b.id",),
            ("SELECT * FROM small JOIN big ON big.k = small.id",),
            ("SELECT k FROM big UNION SELECT id FROM small",),
            ("SELECT id, rank() OVER (ORDER BY k) FROM big",),
            ("SELECT * FROM small WHERE id > (SELECT avg(k) FROM big)",),
            ("WITH c AS (SELECT k FROM big) SELECT count(DISTINCT k) FROM c",),
        ]:
            with pytest.raises(psycopg.errors.ProgramLimitExceeded) as raised:
                connection.execute(sql, parameters or None)
                pytest.fail(sql)
            assert re.search(f'plan_too_expensive.* {ROWS} .*"big".*maxScanRows', str(raised.value))


@pytest.mark.own_adapter
@ENGINES
def test_the_guard_sees_through_views_and_names_only_them(gateway, kind):
    with gateway.connect(f"{kind}-views") as connection:
        for view, rest in [("sorted", ""), ("plain", "ORDER BY k"), ("summed", "")]:
            with pytest.raises(psycopg.errors.ProgramLimitExceeded, match=f'rows of "{view}"'):
                connection.execute(f"SELECT * FROM {view} {rest}")
        assert len(connection.execute("SELECT * FROM plain").fetchall()) == 100


@ENGINES
def test_cheap_plans_on_a_large_table_run(gateway, kind):
    with gateway.connect(kind) as connection:
        for count, sql, *parameters in [
            (10, "SELECT * FROM big ORDER BY id DESC LIMIT 10"),
            (10, "SELECT * FROM big ORDER BY id LIMIT %s", 10),
            (1, "SELECT max(id) FROM big"),
            (1, "SELECT min(id) FROM plain"),
            (1, "SELECT sum(k) FROM big WHERE id BETWEEN %s AND %s", 10, 5000),
            (50, "SELECT * FROM big WHERE id <= 50 ORDER BY k"),
            (1000, "SELECT * FROM big WHERE k IN (1, 2, 3)"),
            (1000, "SELECT *, (SELECT max(name) FROM small) FROM big"),
            (2, "SELECT * FROM small JOIN big USING (id) WHERE small.id < 5"),
            # Left to itself, MySQL really does join and sort all the rows.
            (5, "SELECT * FROM big b LEFT JOIN small s " + "FORCE INDEX (PRIMARY) " * ON_MYSQL
             + "ON s.id = b.k ORDER BY b.id LIMIT 5"),
            (1, "SELECT count(*) FROM (SELECT k FROM big LIMIT 100) first"),
            (3, "SELECT * FROM small WHERE EXISTS (SELECT 1 FROM big)"),
            (3, "SELECT * FROM small ORDER BY name"),
        ]:
            assert len(connection.execute(sql, parameters or None).fetchall()) == count, sql


@pytest.mark.own_adapter
@ENGINES
def test_writes_are_weighed_too(databases, gateway, kind):
    with gateway.connect(f"{kind}-writes") as connection:
        for sql in ("INSERT INTO small SELECT k + 10, count(*) FROM big GROUP BY k",
                    "DELETE FROM small WHERE id > (SELECT max(k) FROM big)",
                    "CREATE TABLE copied AS SELECT * FROM plain ORDER BY k"):
            with pytest.raises(psycopg.errors.ProgramLimitExceeded):
                connection.execute(sql)
        cheap = "UPDATE small SET name = name WHERE id > (SELECT max(id) FROM plain)"
        assert [connection.execute(sql).statusmessage
                for sql in (cheap, "BEGIN", cheap, "ROLLBACK")][::2] == ["UPDATE 1"] * 2
        connection.execute("CREATE VIEW unread AS SELECT * FROM big ORDER BY k")
    assert len(databases[kind].query("SELECT * FROM small")) == 3


def test_mariadb_is_asked_for_no_plan_that_cannot_matter(databases, gateway):
    server = databases["mysql"].server
    server.admin("SET GLOBAL log_output = 'TABLE', general_log = 1")
    try:
        with gateway.connect("mysql") as connection:
            for sql in ("SELECT * FROM big WHERE id = 1", "SELECT * FROM small ORDER BY name",
                        "SELECT max(id) FROM big"):
                connection.execute(sql)
    finally:
        server.admin("SET GLOBAL general_log = 0, log_output = DEFAULT")
    explain = "EXPLAIN FORMAT=TRADITIONAL" if ON_MYSQL else "EXPLAIN"
    assert server.admin("SELECT DISTINCT CAST(argument AS char) FROM mysql.general_log WHERE "
                        "argument LIKE 'EXPLAIN%'") == [(f"{explain} SELECT max(id) FROM big",)]
