"""`levee mcp` under the official SDK's client, and message by message."""
import concurrent.futures
import contextlib
import itertools
import json
import subprocess

import pytest

from harness import CLIENTS, KINDS, LEVEE, Gateway, client_env, free_port, levee, run, wait_for

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR(40) NOT NULL);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, big BIGINT, note TEXT,
                     FOREIGN KEY (customer) REFERENCES customers (id));
CREATE UNIQUE INDEX by_big ON orders (big, customer);
CREATE TABLE secrets (id INTEGER);
CREATE TABLE marks (mark VARCHAR(40));
INSERT INTO customers VALUES (1, 'Zoë 🌊'), (2, 'Bo'), (3, 'Cy'), (4, 'Di');
INSERT INTO orders VALUES (1, 1, 9223372036854775807, ''), (2, 1, 9007199254740991, NULL);
"""
ASKS = {"access": "super", "permissions": ["data"]}


class Mcp:
    """A client that sends exactly what a test says."""

    def __init__(self, gateway):
        self.process = subprocess.Popen([LEVEE, "mcp"], env=gateway.sandbox_env(), encoding="utf-8",
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.ids = itertools.count(1)

    def write(self, line):
        print(line, file=self.process.stdin, flush=True)

    def send(self, method, **params):
        request_id = next(self.ids)
        self.write(json.dumps({"jsonrpc": "2.0", "id": request_id, "method": method,
                               "params": params}))
        return request_id

    def cancel(self, request_id):
        self.write(json.dumps({"jsonrpc": "2.0", "method": "notifications/cancelled",
                               "params": {"requestId": request_id}}))

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def start(self, tool, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments)

    def call(self, tool, **arguments):
        request_id = self.start(tool, **arguments)
        answer = self.receive()
        assert answer["id"] == request_id
        return answer["result"]

    def data(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result["isError"], result
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
        return result["structuredContent"]

    def error(self, tool, **arguments):
        return error_text(self.call(tool, **arguments))

    def close(self):
        self.process.stdin.close()
        status = self.process.wait(30)
        self.process.stdout.close()
        assert status in (0, -9)


def error_text(result):
    assert result["isError"], result
    return result["content"][0]["text"]


@pytest.fixture(scope="module")
def databases(hosts):
    return {kind: hosts.create(kind, SHOP) for kind in KINDS}


@pytest.fixture(scope="module")
def gateway(databases):
    rules = [database.rule(kind, allowedVerbs=["SELECT", "INSERT"], maxRowsPerQuery=3,
                           tables={"deny": ["secrets"]})
             for kind, database in databases.items()]
    rules += [databases["libpq"].rule("asks", **ASKS),
              databases["libpq"].rule("hasty", approvalTimeoutSeconds=1, **ASKS),
              databases["libpq"].rule("closed", access="none")]
    with Gateway(rules) as started:
        yield started


@pytest.fixture
def mcp(gateway):
    with contextlib.closing(Mcp(gateway)) as client:
        yield client


def insert(mark, alias="asks"):
    return {"alias": alias, "sql": "INSERT INTO marks VALUES ($1)", "params": [mark]}


def count(database, mark):
    return database.query(f"SELECT count(*) FROM marks WHERE mark = '{mark}'")[0][0]


def test_the_official_client_lists_and_calls_every_tool(gateway, databases):
    calls = [{"name": "db_list"},
             {"name": "db_schema", "arguments": {"alias": "sqlite"}},
             {"name": "db_query", "arguments": {"alias": "mysql", "sql": "SELECT * FROM orders"}},
             {"name": "db_execute", "arguments": insert("sdk")},
             {"name": "db_query", "arguments": {"alias": "asks", "sql": "DROP TABLE marks"}}]
    with concurrent.futures.ThreadPoolExecutor() as pool:
        client = pool.submit(run, "node", CLIENTS / "mcp_client.mjs", LEVEE, check=True,
                             input=json.dumps(calls), env=gateway.sandbox_env())
        gateway.command("approve", gateway.approvals()[0]["id"], check=True)
    seen = json.loads(client.result().stdout)
    aliases, schema, rows, written = (r["structuredContent"] for r in seen["results"][:4])

    assert seen["server"]["name"] == "levee"
    assert {tool["name"]: (tool["annotations"]["readOnlyHint"],
                           tool["annotations"]["destructiveHint"]) for tool in seen["tools"]} == {
        "db_list": (True, False), "db_schema": (True, False), "db_query": (True, False),
        "db_execute": (False, True)}
    assert {entry["alias"] for entry in aliases["aliases"]} == {*KINDS, "asks", "hasty"}
    assert aliases["aliases"][0] == {"alias": "asks", "writesNeedApproval": True, "maxRows": 100,
                                     "verbs": ["SELECT", "INSERT", "UPDATE", "DELETE", "MERGE"]}
    assert [table["name"] for table in schema["tables"]] == ["customers", "marks", "orders"]
    assert rows["rowCount"] == 2
    assert written["rowsAffected"] == count(databases["libpq"], "sdk") == 1
    assert "waiting for approval by the operator" in seen["progress"]
    assert "verb_not_allowed" in error_text(seen["results"][4])


@pytest.mark.own_adapter
def test_the_schema_has_columns_and_keys_but_no_denied_table(mcp, databases, kind):
    schema = mcp.data("db_schema", alias=kind)
    [orders] = mcp.data("db_schema", alias=kind, table="ORD*")["tables"]

    assert schema["dialect"] == databases[kind].dialect
    assert "secrets" not in json.dumps(schema) and orders in schema["tables"]
    assert [column["name"] for column in orders["columns"]] == ["id", "customer", "big", "note"]
    assert orders["primaryKey"] == ["id"]
    assert {"name": "by_big", "unique": True, "columns": ["big", "customer"]} in orders["indexes"]
    assert [(key["columns"], key["targetTable"], key["targetColumns"])
            for key in orders["foreignKeys"]] == [(["customer"], "customers", ["id"])]
    assert "no table" in mcp.error("db_schema", alias=kind, table="secrets")


def test_a_large_schema_is_listed_by_names(hosts, serve):
    database = hosts.create("sqlite", "".join(f"CREATE TABLE t{n} (a INT);" for n in range(61)))
    with contextlib.closing(Mcp(serve([database.rule("wide")]))) as mcp:
        listing = mcp.data("db_schema", alias="wide")
        assert len(listing["tables"]) == 61 and "`table`" in listing["note"]
        assert mcp.data("db_schema", alias="wide", table="main.t7")["tables"][0]["columns"]


def test_values_are_exact_and_a_cut_result_says_so(mcp, kind):
    def query(sql, *params):
        return mcp.data("db_query", alias=kind, sql=sql, params=params)

    assert query("SELECT big, note FROM orders ORDER BY id")["rows"] == [
        ["9223372036854775807", ""], [9007199254740991, None]]
    assert query("SELECT id FROM orders WHERE big = $1", 9223372036854775807)["rows"] == [[1]]
    assert query("SELECT id FROM orders WHERE big = $1", 9223372036854775806)["rows"] == []
    assert query("SELECT id FROM orders WHERE big = $1", "9223372036854775807")["rows"] == [[1]]
    assert query("SELECT name FROM customers WHERE name = $1", "Zoë 🌊")["rows"] == [["Zoë 🌊"]]
    assert query("SELECT customer FROM orders GROUP BY customer HAVING count(*) > $1",
                 1)["rows"] == [[1]]
    whole, cut = (query("SELECT id FROM customers WHERE id > $1", least) for least in (1, 0))
    assert (whole["rowCount"], whole["truncated"]) == (3, False)
    assert (cut["rowCount"], cut["truncated"]) == (3, True)


def test_decimals_keep_every_digit_in_both_directions(mcp):
    sql = "SELECT $1, $2, $3::jsonb ->> 'n', 0.1::float8 + 0.2, 'NaN'::float8, $4::int, 1 a, 2 a"
    mcp.write('{"id": 18446744073709551617, "method": "tools/call", "params": {"name": "db_query",'
              '"arguments": {"params": [0.12345678901234567890120, true, {"\\"7": 1, "n": 1.10},'
              f'null], "alias": "libpq", "sql": "{sql}"}}}}}}')
    answer = mcp.receive()
    assert answer["id"] == 18446744073709551617
    assert answer["result"]["structuredContent"]["rows"] == [
        ["0.12345678901234567890120", True, "1.10", 0.30000000000000004, "NaN", None, 1, 2]]


def test_db_query_cannot_write_even_where_db_execute_can(mcp, databases, kind):
    write = "INSERT INTO marks VALUES ('escaped')"
    for escape in ("COMMIT", "SET TRANSACTION READ WRITE", "SET transaction_read_only = off",
                   "COMMIT; BEGIN READ WRITE", f"COMMIT; {write}", "COMMIT AND CHAIN"):
        mcp.error("db_query", alias=kind, sql=escape)
        assert "db_execute" in mcp.error("db_query", alias=kind, sql=write)
    assert count(databases[kind], "escaped") == 0
    assert mcp.data("db_execute", alias=kind, sql=write)["rowsAffected"] == 1
    assert count(databases[kind], "escaped") == 1


def test_db_execute_does_not_pretend_to_open_a_transaction(mcp, databases):
    assert "stands alone" in mcp.error("db_execute", alias="libpq", sql="BEGIN")
    mcp.data("db_execute", **insert("alone", "libpq"))
    assert count(databases["libpq"], "alone") == 1


def test_errors_tell_the_model_how_to_do_better(mcp):
    for arguments, advice in [
            ({"alias": "closed", "sql": "SELECT 1"}, "db_list"),
            ({"alias": "host=db", "sql": "SELECT 1"}, "db_list"),
            ({"alias": "libpq", "sql": "SELECT * FROM secrets"}, "db_schema"),
            ({"alias": "mysql", "sql": "SELECT nome FROM customers"}, "dialect mysql"),
            ({"alias": "libpq", "sql": "SELECT 1; SELECT 2"}, "one statement in each call"),
            ({"alias": "libpq", "sql": "SELECT $1"}, "`params`"),
            ({"alias": "libpq", "sql": " -- nothing"}, "no statement"),
            ({"alias": "libpq"}, "`sql` is required"),
            ({"alias": "libpq", "query": "SELECT 1"}, "no argument `query`"),
            ({"alias": "libpq", "sql": "SELECT $1", "params": 1}, "`params` must be")]:
        assert advice in mcp.error("db_query", **arguments)


def test_a_waiting_write_blocks_nothing_and_runs_once_on_approval(mcp, gateway, databases):
    request_id = mcp.start("db_execute", **insert("approved"))
    [card] = gateway.approvals()
    assert mcp.data("db_query", alias="asks", sql="SELECT 1")["rows"] == [[1]]
    assert count(databases["libpq"], "approved") == 0
    gateway.command("approve", card["id"], check=True)
    answer = mcp.receive()
    assert (answer["id"], answer["result"]["isError"]) == (request_id, False)
    assert count(databases["libpq"], "approved") == 1


def test_a_rejected_or_expired_write_does_not_run(mcp, gateway, databases):
    mcp.start("db_execute", **insert("refused"))
    gateway.command("reject", gateway.approvals()[0]["id"], "--reason", "not now", check=True)
    error = error_text(mcp.receive()["result"])
    assert "rejected" in error and "reason: not now" in error
    assert "Ask the user" in mcp.error("db_execute", **insert("refused", "hasty"))
    assert count(databases["libpq"], "refused") == 0


@pytest.mark.parametrize("leaving", ["cancel", "end of input", "kill"])
def test_a_write_is_withdrawn_when_its_client_gives_up(mcp, gateway, databases, leaving):
    request_id = mcp.start("db_execute", **insert("withdrawn"))
    [card] = gateway.approvals()
    if leaving == "cancel":
        mcp.cancel(request_id)
    elif leaving == "kill":
        mcp.process.kill()
    else:
        mcp.process.stdin.close()
    gateway.approvals(0)
    assert gateway.command("approve", card["id"]).returncode == 1
    assert count(databases["libpq"], "withdrawn") == 0
    if leaving == "cancel":
        assert mcp.send("ping") == mcp.receive()["id"]


def test_cancelling_a_query_stops_it_in_the_database(mcp, databases):
    def sleeping():
        return databases["libpq"].admin("SELECT 1 FROM pg_stat_activity WHERE wait_event='PgSleep'"
                                        " AND datname = current_database()")
    request_id = mcp.start("db_query", alias="libpq", sql="SELECT pg_sleep(44)")
    wait_for(sleeping)
    mcp.cancel(request_id)
    wait_for(lambda: not sleeping())


def test_an_unattended_gateway_refuses_and_a_restart_goes_unnoticed(serve, databases):
    gateway = serve([databases["libpq"].rule("asks", **ASKS)], args=["--unattended"])
    with contextlib.closing(Mcp(gateway)) as mcp:
        assert "unattended" in mcp.error("db_execute", **insert("unattended"))
        gateway.stop()
        gateway.start()
        assert mcp.data("db_query", alias="asks", sql="SELECT 1")["rows"] == [[1]]
    assert count(databases["libpq"], "unattended") == 0


@pytest.mark.own_session
def test_a_lost_host_repeats_a_read_but_never_a_write(mcp, databases):
    def connect_and_lose():
        assert mcp.data("db_query", alias="libpq", sql="SELECT 1")["rows"] == [[1]]
        databases["libpq"].admin(
            "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()")
    connect_and_lose()
    connect_and_lose()
    assert "may or may not" in mcp.error("db_execute", **insert("lost", "libpq"))
    assert count(databases["libpq"], "lost") == 0


def exchange(lines, env):
    done = levee("mcp", input="\r\n".join(lines), env=env, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_piped_burst_of_calls_is_answered_in_full(gateway):
    answers = exchange([json.dumps({"id": n, "method": "tools/call", "params": {
        "name": "db_query", "arguments": {"alias": "sqlite", "sql": f"SELECT {n}"}}})
        for n in range(40)], gateway.sandbox_env())
    assert {a["id"]: a["result"]["structuredContent"]["rows"] for a in answers} == {
        n: [[n]] for n in range(40)}


def test_versions_are_negotiated_and_bad_messages_are_survived():
    answers = exchange([
        '{"id": 1, "method": "initialize", "params": {"protocolVersion": "2024-11-05"}}',
        '{"id": 2, "method": "initialize", "params": {"protocolVersion": "1999-01-01"}}',
        '{"method": "notifications/initialized"}', "",
        "{", "[" * 100000, "[]", '{"id": {}, "method": "ping"}',
        '{"id": 3, "method": "resources/list"}',
        '{"id": 4, "method": "tools/call", "params": {"name": "db_drop"}}',
        '{"id": 5, "method": "tools/call", "params": {"name": "db_execute", "arguments": '
        '{"alias": "a", "sql": "DELETE FROM t\\u0000 WHERE id = 1"}}}',
        '"' + "x" * (35 << 20) + '"',
        '{"id": "last", "method": "tools/call", "params": {"name": "db_list"}}',
    ], client_env(LEVEE_PORT=free_port()))

    assert [a["result"]["protocolVersion"] for a in answers[:2]] == ["2024-11-05", "2025-11-25"]
    assert [(a["id"], a["error"]["code"]) for a in answers[2:-1]] == [
        (None, -32700), (None, -32700), (None, -32600), (None, -32600), (3, -32601), (4, -32602),
        (5, -32602), (None, -32600)]
    assert "LEVEE_HOST" in error_text(answers[-1]["result"])
