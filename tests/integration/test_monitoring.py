"""`levee status`, the health and metrics listener, and the log."""
import json
import re

import pytest

from harness import PASSWORD, Gateway, free_port, levee, wait_for
from harness.supervision import error_of, fetch, in_background, status


@pytest.fixture(scope="module")
def gateway(hosts):
    database = hosts.create("libpq", "CREATE TABLE ledger AS SELECT generate_series(1, 5) AS id")
    rules = [database.rule("payroll", access="super", permissions=["data"], maxRowsPerQuery=3),
             database.rule("archive", maxConnections=7)]
    port = free_port()
    args = ["--metrics", f"127.0.0.1:{port}", "--log-json", "--log-level", "debug"]
    with Gateway(rules, args=args) as started:
        started.metrics_port = port
        yield started


def metrics(gateway):
    """The samples by name. Each must follow its HELP and TYPE."""
    samples = {}
    for family in fetch(gateway.metrics_port, "/metrics").text.split("# HELP ")[1:]:
        name, lines = re.fullmatch(r"(\w+) .+\n# TYPE \1 (?:counter|gauge)\n((?:.+\n)+)",
                                   family).groups()
        for key, value in map(str.split, lines.splitlines()):
            assert re.fullmatch(name + r'(\{\w+="[^"]*"\})?', key)
            samples[key.removeprefix("levee_")] = float(value)
    return samples


def test_status_shows_the_policy_connections_by_alias_and_pending_approvals(gateway):
    with gateway.connect("archive"), gateway.connect("ARCHIVE"):
        write = in_background(gateway.query, "payroll", "DELETE FROM ledger")
        card, = gateway.approvals()
        shown, facts = gateway.command("status", check=True).stdout, status(gateway)
        gateway.command("reject", card["id"], check=True)
        error_of(write)

    digest = gateway.audit("policy")[0]["policySha256"]
    assert re.search(rf"Policy +{digest[:12]} from {gateway.policy}, loaded .*\d+ s ago", shown)
    assert re.search(r"Approvals +1 pending", shown)
    assert re.search(r"archive +2 of 7 +SELECT\n", shown)
    assert re.search(r"payroll +1 of 20 +SELECT, INSERT.*writes need approval", shown)
    assert {a["alias"]: a["connections"] for a in facts["aliases"]} == {"payroll": 1, "archive": 2}
    assert (facts["pendingApprovals"], facts["policy"]["sha256"]) == (1, digest)
    assert PASSWORD not in shown + json.dumps(facts)


def test_metrics_count_what_running_and_ended_sessions_did(gateway):
    wait_for(lambda: not metrics(gateway)["connections"], "earlier sessions' end")
    before = metrics(gateway)
    expected = {"connections_accepted_total": 1, "connections_refused_total": 1, "rows_total": 3,
                "statements_allowed_total": 2, "statements_refused_total": 1,
                "truncations_total": 1, "host_errors_total": 1}

    def growth():
        after = metrics(gateway)
        return {name: after[name] - before[name] for name in expected}

    gateway.psql("nowhere", "SELECT 1")
    with gateway.connect("payroll") as connection:
        connection.execute("SELECT id FROM ledger")
        for failing in ("DROP TABLE ledger", "SELECT 1 / (id - 1) FROM ledger"):
            error_of(in_background(connection.execute, failing))
        assert growth() == expected and metrics(gateway)["connections"] == 1
    wait_for(lambda: not gateway.children(), "the session's end")
    assert growth() == expected


def test_the_open_listener_names_nothing_and_serves_nothing_else(gateway):
    gateway.query("payroll", "SELECT id FROM ledger")
    port = gateway.metrics_port
    told = "".join(fetch(port, path).text for path in ("/metrics", "/healthz", "/readyz"))

    assert not re.search(f"payroll|archive|ledger|SELECT|{gateway.folder}", told)
    assert fetch(port, "/api/overview").status == fetch(port, "/api/approve", "POST").status == 404
    assert fetch(port, "/metrics", "POST").status == 405
    assert fetch(port, "/healthz", "HEAD").status == 200


def test_it_is_healthy_without_a_policy_and_ready_only_with_one(serve):
    port = free_port()
    gateway = serve(None, args=["--metrics", f"127.0.0.1:{port}", "--policy-grace", "0"])

    assert (fetch(port, "/healthz").status, fetch(port, "/readyz").status) == (200, 503)
    gateway.change_policy([])
    assert fetch(port, "/readyz").status == 200
    gateway.policy.unlink()
    wait_for(lambda: fetch(port, "/readyz").text == "there is no policy\n", "the drop")
    assert fetch(port, "/healthz").status == 200


def test_the_log_is_json_lines_without_sql_or_secrets_even_at_debug(gateway):
    write = in_background(gateway.query, "payroll", "DELETE FROM ledger WHERE id = %s", [424242424])
    gateway.command("approve", gateway.approvals()[0]["id"], check=True)
    write.result(30)

    lines = [json.loads(line) for line in gateway.log().splitlines()]
    assert {line["level"] for line in lines} >= {"debug", "info"}
    assert not re.search(f"ledger|DELETE|424242424|{PASSWORD}|postgresql://", gateway.log())


def test_an_engine_without_a_cost_guard_is_logged_once(serve, hosts):
    gateway = serve([hosts.create("sqlite").rule("plain", dialect="generic")])
    for _ in range(2):
        gateway.query("plain", "SELECT 1")
    gateway.stop()
    assert gateway.log().count("alias plain has no cost guard") == 1


def test_status_and_doctor_name_the_protection_that_a_host_lacks(serve, hosts):
    database = hosts.create("sqlite")
    gateway = serve([database.rule("db", dialect="generic")])

    def lacks():
        gateway.query("db", "SELECT 1")
        return json.loads(gateway.command("status", "--json").stdout)["aliases"][0]["lacks"]

    reason = wait_for(lacks)["cost_guard"]
    assert gateway.command("status").stdout.count(f"no cost guard: {reason}") == 1
    doctor = levee("doctor", "--policy", gateway.policy, env=gateway.env)
    assert doctor.stdout.count(f"no cost guard ({reason})") == 1
    gateway.change_policy([database.rule("db")])
    wait_for(lambda: lacks() == {}, "the lack to be forgotten")
