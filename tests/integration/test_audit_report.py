"""Who read what: the names, tables, sizes and whole text in records, and their sums."""
import json

import psycopg
import pytest

from harness import ROOT, Gateway, levee

SCHEMA = """
CREATE TABLE customers (id integer PRIMARY KEY, name varchar(9));
INSERT INTO customers VALUES (1, 'a'), (2, 'b'), (3, 'c');
CREATE TABLE orders (id integer PRIMARY KEY);
INSERT INTO orders VALUES (1), (2);
"""
ROW_BYTES = 12  # of one digit, as the protocol frames it


@pytest.fixture(scope="module")
def database(hosts, kind):
    return hosts.create(kind, SCHEMA)


@pytest.fixture(scope="module")
def schema(database):
    return {"sqlite": "main", "mysql": database.name}.get(database.kind, "public")


@pytest.fixture(scope="module")
def gateway(database):
    with Gateway([database.rule("shop", allowedVerbs=["SELECT", "INSERT"],
                                tables={"deny": ["cards"]})]) as started:
        yield started


def records(gateway, *filters):
    done = gateway.command("audit", "--json", *filters, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def figures(row):
    return [row[key] for key in ("statements", "refusals", "rows", "rowsWritten", "bytes")]


@pytest.mark.own_adapter
def test_records_hold_the_names_the_table_and_the_whole_text(gateway, schema):
    sql = f"/* {'é' * 600} */ SELECT id FROM customers"
    with gateway.connect("shop", user="ann", application_name="reader") as connection:
        connection.execute(sql)
    found = {record["event"]: record for record in records(gateway, "--application", "reader")}
    assert {found[event]["user"] for event in ("connect", "statement", "result")} == {"ann"}
    statement = found["statement"]
    assert (statement["sql"], statement["sqlRest"]) == (sql[:500], sql[500:])
    assert statement["tables"] == ["customers"] and found["result"]["bytes"] == 3 * ROW_BYTES
    assert sql in gateway.command("audit", "--table", f"{schema}.customers").stdout
    assert records(gateway, "--table", "elsewhere.customers") == []
    assert records(gateway, "--identity", "ann") == []


@pytest.mark.own_adapter
def test_the_report_sums_by_agent_and_table(gateway, schema):
    with gateway.connect("shop", application_name="earlier") as connection:
        connection.execute("SELECT id FROM customers")
        connection.execute("SET application_name = 'summed'")
        connection.execute("SELECT id FROM customers")
        connection.execute(f"SELECT o.id FROM {schema}.customers c, orders o WHERE c.id = o.id")
        connection.execute("DECLARE c CURSOR WITH HOLD FOR SELECT id FROM orders")
        connection.execute("FETCH ALL c")
        connection.execute("INSERT INTO orders VALUES (%s)", [3])
        with pytest.raises(psycopg.Error):
            connection.execute("SELECT * FROM cards")
    report, = records(gateway, "report", "--application", "summed", "--since", "1h")
    assert [figures(row) for row in report["agents"]] == [[6, 1, 8, 1, 7 * ROW_BYTES]]
    assert {row["table"]: figures(row) for row in report["tables"]} == {
        f"{schema}.customers": [2, 0, 5, 0, 5 * ROW_BYTES],
        f"{schema}.orders": [3, 0, 5, 1, 4 * ROW_BYTES],
        f"{schema}.cards": [1, 1, 0, 0, 0]}
    shown = [line.split() for line in gateway.command("audit", "report").stdout.splitlines()]
    assert ["~summed", "shop", f"{schema}.orders", "3", "0", "5", "1", "48"] in shown
    assert records(gateway, "report", "--until", "1h") == [{"agents": [], "tables": []}]


def test_a_released_trail_is_summed_too():
    folder = next((ROOT / "tests/fixtures/v1").rglob("audit.jsonl")).parent
    stored = map(json.loads, levee("audit", "--json", "--state", folder).stdout.splitlines())
    refused = sum(record["event"] != "connect" and record.get("decision") == "deny"
                  for record in stored)
    report = json.loads(levee("audit", "report", "--json", "--state", folder, check=True).stdout)
    assert sum(row["refusals"] for row in report["agents"]) == refused > 0
