"""The rule key `budget`: what one identity gets from an alias in a window."""
import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

import psycopg
import pytest

from harness import KINDS, Gateway, levee, wait_for
from harness.servers import ON_MYSQL

SCHEMA = f"""
CREATE TABLE t (id integer PRIMARY KEY, note varchar(1000));
INSERT INTO t VALUES {', '.join(f"({n}, '{'x' * 1000}')" for n in range(300))};
CREATE TABLE spare (id integer PRIMARY KEY);
INSERT INTO spare VALUES {', '.join(f"({n})" for n in range(30))};
"""
ROW_BYTES = 1011  # of `note` alone, as the protocol frames it
BUDGETS = {
    "pages": {"rows": 25}, "doors": {"rows": 25}, "writes": {"rows": 25}, "race": {"rows": 205},
    "streams": {"rows": 250}, "bytes": {"bytes": 3 * ROW_BYTES}, "brief": {"rows": 1, "seconds": 1},
}


@pytest.fixture(scope="module")
def databases(hosts):
    return {kind: hosts.create(kind, SCHEMA) for kind in KINDS}


@pytest.fixture(scope="module")
def gateway(databases):
    with Gateway(databases[kind].rule(f"{kind}-{name}", allowedVerbs=["SELECT", "DELETE"],
                                      maxRowsPerQuery=1000, budget={"seconds": 3600} | budget)
                 for kind in KINDS for name, budget in BUDGETS.items()) as started:
        yield started


def page(connection, count):
    return len(connection.execute(f"SELECT id FROM t LIMIT {count}").fetchall())


def refusal(function, *arguments):
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="^budget_exhausted") as caught:
        function(*arguments)
    return str(caught.value)


def copy_out(connection, sql, rows):
    with connection.cursor().copy(f"COPY ({sql}) TO STDOUT") as copy:
        for row in copy.rows():
            rows.append(row)


def test_paging_ends_at_the_budget_whatever_names_the_client_gives(gateway, kind):
    alias = f"{kind}-pages"
    with gateway.connect(alias) as first, gateway.connect(
            f"levee-{alias.upper()}", user="other", application_name="other") as second:
        assert page(first, 10) + page(second, 10) == 20
        assert "5 are left" in refusal(page, first, 10)
        assert page(second, 5) == 5
        message = refusal(page, first, 1)
        assert first.execute("SELECT count(*) FROM information_schema.tables").fetchone()[0] >= 2
    refills = datetime.strptime(re.search(r"at (\S+Z)", message)[1], "%Y-%m-%dT%H:%M:%S%z")
    assert 3000 < (refills - datetime.now(timezone.utc)).total_seconds() <= 3601
    assert gateway.audit("statement")[-1]["reason"] == "budget_exhausted"


@pytest.mark.own_adapter
def test_cursors_copy_and_prepared_statements_draw_on_it(gateway, kind):
    with gateway.connect(f"{kind}-doors") as connection:
        refusal(connection.execute, "DECLARE c CURSOR WITH HOLD FOR SELECT id FROM t")
        refusal(copy_out, connection, "SELECT id FROM t", rows := [])
        assert rows == []
        connection.execute("DECLARE c CURSOR WITH HOLD FOR SELECT id FROM t LIMIT 10")
        copy_out(connection, "SELECT id FROM t LIMIT 10", rows)
        cursor = connection.execute("SELECT id FROM t WHERE id < %s", [5], prepare=True)
        assert len(rows) + len(cursor.fetchall()) == 15
        assert "0 are left" in refusal(page, connection, 1)
        assert len(connection.execute("FETCH ALL c").fetchall()) == 10


@pytest.mark.own_adapter
def test_a_write_whose_rows_do_not_fit_is_undone(gateway, databases, kind):
    def left():
        return databases[kind].query("SELECT count(*) FROM spare")[0][0]

    with gateway.connect(f"{kind}-writes") as connection:
        if kind == "mysql" and ON_MYSQL:  # it has no RETURNING
            assert page(connection, 25) == 25
        else:
            refusal(connection.execute, "DELETE FROM spare RETURNING id")
            assert left() == 30
            cursor = connection.execute("DELETE FROM spare WHERE id < 25 RETURNING id")
            assert len(cursor.fetchall()) == 25
            refusal(connection.execute, "DELETE FROM spare RETURNING id")
            assert left() == 5
        connection.execute("DELETE FROM spare")
        assert left() == 0


def test_a_write_that_stands_says_that_its_rows_are_cut(gateway):
    with gateway.connect("postgres-bytes") as connection:
        cursor = connection.execute("WITH gone AS (DELETE FROM spare WHERE id < 0) "
                                    "SELECT note FROM t LIMIT 4")
        assert len(cursor.fetchall()) == 3
        (sqlstate, message), = connection.notices
        assert sqlstate == "01000" and "budget_exhausted" in message


@pytest.mark.own_adapter
def test_rows_sent_before_the_error_are_counted_and_recorded(gateway, kind):
    with gateway.connect(f"{kind}-streams") as connection:
        refusal(copy_out, connection, "SELECT note FROM t", rows := [])
        record = gateway.audit("result")[-1]
        assert rows and (record["rows"], record["bytes"]) == (len(rows), len(rows) * ROW_BYTES)
        assert f" {250 - len(rows)} are left" in refusal(page, connection, 251)


def test_a_mixed_catalog_query_is_not_free(gateway):
    refusal(gateway.query, "postgres-race", "SELECT id FROM t, pg_catalog.pg_namespace")


def test_bytes_count_however_few_the_rows(gateway):
    assert "bytes" in refusal(gateway.query, "libpq-bytes", "SELECT json_agg(t) FROM t")
    assert len(gateway.query("libpq-bytes", "SELECT note FROM t LIMIT 3")) == 3
    refusal(gateway.query, "libpq-bytes", "SELECT 1")


@pytest.mark.slow
def test_connections_that_race_get_exactly_the_budget(gateway):
    def drain(_):
        got = 0
        with gateway.connect("sqlite-race") as connection:
            for count in (7, 1):
                with pytest.raises(psycopg.errors.ProgramLimitExceeded):
                    while True:
                        got += page(connection, count)
        return got

    with ThreadPoolExecutor(4) as pool:
        got = sum(pool.map(drain, range(4)))
    # Rows that one connection gave back as the others stopped are still to be had.
    assert got + drain(None) == 205


@pytest.mark.slow
def test_it_refills(gateway):
    def is_served():
        try:
            return page(connection, 1)
        except psycopg.errors.ProgramLimitExceeded:
            return False

    with gateway.connect("sqlite-brief") as connection:
        wait_for(lambda: not is_served(), "an empty budget")
        wait_for(is_served, "the next window")


def test_each_identity_has_its_own_which_outlasts_a_crash(serve, databases, tmp_path):
    verifier = levee("verifier", input="pw-of-both\n", check=True).stdout.strip()
    clients = tmp_path / "clients.json"
    clients.write_text(json.dumps({"clients": [
        {"name": name, "scram": verifier, "aliases": ["a"]} for name in ("ann", "bob")]}))
    clients.chmod(0o600)
    gateway = serve([databases["sqlite"].rule("a", budget={"rows": 10, "seconds": 3600})],
                    args=["--clients", clients])

    def read(name, count):
        with gateway.connect("a", user=name, password="pw-of-both") as connection:
            return page(connection, count)

    assert read("ann", 10) + read("bob", 4) == 14
    gateway.process.kill()
    gateway.process.wait()
    gateway.start()
    refusal(read, "ann", 1)
    assert "6 are left" in refusal(read, "bob", 7)
    with psycopg.connect(host=str(gateway.state), port=5544, dbname="a") as console:
        assert page(console, 50) == 50
    report = json.loads(gateway.command("audit", "report", "--json", "--identity", "bob").stdout)
    assert [(row["identity"], row["rows"], row["refusals"]) for row in report["agents"]] == [
        ("bob", 4, 1)]


def test_a_budget_that_cannot_be_kept_serves_no_rows(gateway):
    (gateway.state / "budget-mysql-brief.shared").mkdir()
    with pytest.raises(psycopg.OperationalError, match="budget_unavailable"):
        gateway.query("mysql-brief", "SELECT 1")


def test_check_shows_it(gateway):
    assert "budget      25 rows in 3600 s" in levee("check", "--policy", gateway.policy).stdout


@pytest.mark.parametrize("budget", [
    1000, {}, {"rows": 5}, {"seconds": 5}, {"row": 5, "seconds": 5}, {"rows": 0, "seconds": 5},
    {"rows": 5, "seconds": "a while"}])
def test_a_faulty_budget_never_means_no_budget(serve, budget):
    gateway = serve([{"alias": "a", "hostDsn": "sqlite:/x", "budget": budget}], start=False)
    done = levee("check", "--policy", gateway.policy)
    assert done.returncode == 1 and "budget" in done.stdout + done.stderr
