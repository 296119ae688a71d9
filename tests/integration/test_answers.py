"""Answers that are wider than one write, reasons, notification, and what became of each write."""
import contextlib
import json
import os
import subprocess

import psycopg
import pytest

from harness import CLIENTS, KINDS, Gateway, levee, wait_for
from harness.supervision import error_of, in_background
from harness.tools import run_tool

SCHEMA = "CREATE TABLE notes (id INTEGER PRIMARY KEY, body VARCHAR(200))"
SUPER = {"access": "super", "permissions": ["data", "structure"]}


@pytest.fixture(scope="module")
def databases(hosts):
    created = {kind: hosts.create(kind, SCHEMA) for kind in KINDS}
    for each in created.values():
        each.execute("CREATE TABLE tags (id INTEGER)")
    return created


@pytest.fixture(scope="module")
def gateway(databases):
    rules = [database.rule(kind, **SUPER) for kind, database in databases.items()]
    rules.append(databases["libpq"].rule("batches", **SUPER, multipleStatements=True))
    rules.append(databases["libpq"].rule("hasty", **SUPER, approvalTimeoutSeconds=2))
    with Gateway(rules) as started:
        yield started


@pytest.fixture
def ids(databases):
    for each in databases.values():
        each.execute("DELETE FROM notes")
    return lambda kind="libpq": [
        row[0] for row in databases[kind].query("SELECT id FROM notes ORDER BY id")]


def answer(gateway, command, *flags):
    card, = gateway.approvals()
    gateway.command(command, card["id"], *flags, check=True)
    return card


def answered(gateway, connection, sql, *words):
    """Runs a statement that needs one answer, and returns its card."""
    write = in_background(connection.execute, sql)
    card = answer(gateway, *words)
    write.result(30)
    return card


def listed(gateway, flag):
    return json.loads(gateway.command("approvals", flag, "--json", check=True).stdout)


def await_outcome(gateway, card, outcome):
    return wait_for(lambda: [past for past in listed(gateway, "--history")
                             if (past["id"], past["outcome"]) == (card["id"], outcome)], outcome)[0]


def insert(number):
    return f"INSERT INTO notes VALUES ({number}, 'a')"


@pytest.mark.parametrize("last", ["approve", "reject"])
def test_a_transaction_takes_two_answers_and_the_second_decides(gateway, ids, kind, last):
    with gateway.connect(kind) as connection:
        connection.execute("BEGIN")
        first = answered(gateway, connection, insert(1), "approve", "--transaction")
        connection.execute("SAVEPOINT s")
        connection.execute(insert(9))
        connection.execute("ROLLBACK TO s")
        connection.execute("INSERT INTO notes VALUES (2, %s)", ["b"])
        connection.execute("UPDATE notes SET body = 'c'")
        commit = in_background(connection.execute, "COMMIT")
        card, = gateway.approvals()
        assert (card["kind"], card["alreadyWritten"]) == ("commit", [
            insert(1) + " (1 row)", 'INSERT INTO notes VALUES (2, $1) with ["b"] (1 row)',
            "UPDATE notes SET body = 'c' (2 rows)"])
        assert ids(kind) == []
        gateway.command(last, card["id"], check=True)
        if last == "reject":
            assert "rolled back" in str(error_of(commit))
        else:
            commit.result(30)
        assert connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
        assert ids(kind) == ([1, 2] if last == "approve" else [])
        outcome = "ran" if last == "approve" else "rolledBack"
        assert await_outcome(gateway, first, outcome)["rows"] == 1
        connection.execute("BEGIN")
        answered(gateway, connection, insert(3), "approve")
    assert len([r for r in gateway.audit("statement") if r.get("approvalId") == first["id"]]) == 3


@pytest.mark.parametrize("form", ["batch", "pipeline"])
def test_an_implicit_transaction_is_asked_for_before_it_commits(gateway, ids, form):
    def send(connection):
        if form == "batch":
            return connection.execute(f"{insert(1)}; {insert(2)}")
        with connection.pipeline():
            connection.execute(insert(1))
            connection.execute(insert(2))

    for last, kept in ("reject", []), ("approve", [1, 2]):
        with contextlib.closing(gateway.connect("batches")) as connection:
            write = in_background(send, connection)
            answer(gateway, "approve", "--transaction")
            assert len(answer(gateway, last)["alreadyWritten"]) == 2
            assert (write.exception(30) is None, ids()) == (bool(kept), kept)


@pytest.mark.parametrize("how", ["hang-up", pytest.param("expiry", marks=pytest.mark.slow)])
def test_a_commit_that_nobody_approves_is_rolled_back(gateway, ids, how):
    command = gateway.psql_command("hasty" if how == "expiry" else "libpq", "-1", "-c", insert(1))
    with subprocess.Popen(command, env=gateway.env, stderr=subprocess.DEVNULL) as client:
        first = answer(gateway, "approve", "--transaction")
        assert gateway.approvals()[0]["kind"] == "commit"
        if how == "hang-up":
            client.kill()
    await_outcome(gateway, first, "rolledBack")
    assert ids() == []


def test_what_a_rollback_cannot_undo_is_asked_for_on_its_own(gateway, ids):
    with gateway.connect("mysql") as connection:
        connection.execute("BEGIN")
        answered(gateway, connection, "CREATE TABLE one (id INTEGER)", "approve", "--transaction")
        made = answered(gateway, connection, "CREATE TABLE two (id INTEGER) ENGINE=MyISAM",
                        "approve")
        connection.execute(insert(1))
        kept = answered(gateway, connection, "INSERT INTO two VALUES (1)", "approve")
        assert answered(gateway, connection, "COMMIT", "approve")["kind"] == "commit"
    assert [await_outcome(gateway, card, "ran")["rows"] for card in (made, kept)] == [None, 1]


def test_a_django_migration_takes_two_answers(hosts, serve):
    database = hosts.create("libpq", SCHEMA)
    gateway = serve([database.rule("free", allowedVerbs=["SELECT", "INSERT", "CREATE", "ALTER"]),
                     database.rule("asks", **SUPER)])

    def migrate(alias, name):
        script = ("import django; django.setup()\n"
                  "from django.db import connection\n"
                  "from django.db.migrations.executor import MigrationExecutor\n"
                  f"MigrationExecutor(connection).migrate([{name!r}])")
        return run_tool(gateway.url(alias), "/usr/bin/python3", "-c", script,
                        cwd=CLIENTS / "django", DJANGO_SETTINGS_MODULE="settings")

    migrate("free", ("contenttypes", "0001_initial"))
    migration = in_background(migrate, "asks", ("contenttypes", "0002_remove_content_type_name"))
    answer(gateway, "approve", "--transaction")
    card = answer(gateway, "approve")
    migration.result(60)
    assert card["kind"] == "commit" and "django_migrations" in card["alreadyWritten"][-1]
    assert database.query("SELECT count(*) FROM django_migrations") == [(2,)]


def test_a_standing_approval_covers_the_same_writes_of_the_same_client(gateway, ids, kind):
    with (gateway.connect(kind, application_name="one") as connection,
          gateway.connect(kind, application_name="one") as namesake):
        first = answered(gateway, connection, insert(1), "approve", "--for", "10m")
        connection.execute(insert(2))
        for client, sql in ((namesake, insert(3)), (connection, "INSERT INTO tags VALUES (1)"),
                            (connection, "DELETE FROM notes WHERE id = 9")):
            answered(gateway, client, sql, "approve")
        standing, = listed(gateway, "--standing")
        assert (standing["id"], standing["writes"]) == (first["id"], 1)
        assert f"levee revoke {first['id']}" in gateway.command("approvals").stdout
        gateway.command("revoke", first["id"], check=True)
        answered(gateway, connection, insert(4), "approve")
    covered, = [r for r in gateway.audit("approval") if first["id"] in r.get("detail", "")]
    assert covered["sql"] == insert(2) and ids(kind) == [1, 2, 3, 4]


def test_a_standing_approval_follows_an_identity_and_not_a_name(serve, databases, ids, tmp_path):
    verifier = levee("verifier", input="pw-of-both\n", check=True).stdout.strip()
    clients = tmp_path / "clients.json"
    clients.write_text(json.dumps({"clients": [
        {"name": name, "scram": verifier, "aliases": ["a"]} for name in ("ann", "bob")]}))
    clients.chmod(0o600)
    gateway = serve([databases["libpq"].rule("a", **SUPER)], args=["--clients", clients])

    def connect(name):
        return gateway.connect("a", user=name, password="pw-of-both", application_name="app")

    with connect("ann") as connection:
        card = answered(gateway, connection, insert(1), "approve", "--for", "1m")
        assert (card["identity"], card["application"]) == ("ann", "app")
    with connect("ann") as connection:
        in_background(connection.execute, insert(2)).result(30)
    with connect("bob") as connection:
        assert answered(gateway, connection, insert(3), "approve")["identity"] == "bob"


def test_a_standing_approval_ends_with_its_time_the_policy_or_its_connection(serve, databases, ids):
    rule = databases["libpq"].rule("asks", **SUPER)
    gateway = serve([rule])
    with gateway.connect("asks") as connection:
        answered(gateway, connection, insert(1), "approve", "--for", "1s")
        wait_for(lambda: not listed(gateway, "--standing"), "its end")
        answered(gateway, connection, insert(2), "approve", "--for", "1h")
        gateway.change_policy([rule | {"maxRowsPerQuery": 7}])
        answered(gateway, connection, insert(3), "approve", "--for", "1h")
    wait_for(lambda: not listed(gateway, "--standing"), "its end")
    ends = [r for r in gateway.audit("approval") if r["decision"] == "ended"]
    assert [r["detail"].split(": ")[1] for r in ends] == [
        "its time was up", "the policy changed", "its connection closed"]


def test_an_answer_that_cannot_be_given_leaves_the_card_waiting(gateway):
    write = in_background(gateway.query, "libpq", "DROP TABLE tags CASCADE")
    card, = gateway.approvals()
    assert card["danger"] == "drop"
    for words, cause in ((("approve", "--for", "10"), "with its unit"),
                         (("approve", "--for", "10m"), "no standing approval can cover"),
                         (("approve", "--for", "1h", "--transaction"), "not both"),
                         (("reject", "--reason", "x" * 801), "at most 800 bytes")):
        assert cause in gateway.command(*words, card["id"]).stderr
    answer(gateway, "reject", "--reason", "keep it, 100%s – thanks")
    assert "reason: keep it, 100%s – thanks" in str(error_of(write))
    assert gateway.audit("approval")[-1]["detail"] == "keep it, 100%s – thanks"


def test_the_history_tells_a_write_that_ran_from_one_that_failed(gateway, ids, kind):
    with gateway.connect(kind) as connection:
        ran = answered(gateway, connection, "INSERT INTO notes SELECT 1, 'a' UNION SELECT id, 'b' "
                       "FROM tags WHERE id < 0", "approve")
        write = in_background(connection.execute, insert(1))
        failed = answer(gateway, "approve")
        error_of(write)
    assert (ran["writtenTables"], ran["readTables"]) == (["notes"], ["tags"])
    assert await_outcome(gateway, ran, "ran")["rows"] == 1
    assert await_outcome(gateway, failed, "failed")["error"]
    assert "outcome: ran, 1 row" in gateway.command("approvals", "--history").stdout


def test_the_notify_command_gets_text_and_holds_nothing_up(serve, databases, ids, tmp_path):
    rule, summary = databases["libpq"].rule("asks", **SUPER), tmp_path / "summary"
    gateway = serve([rule], args=["--notify-command", f"cat > {summary}; sleep 20"])
    name = "$(echo a) `echo b` '\""
    with gateway.connect("asks", application_name=name) as connection:
        write = in_background(connection.execute, insert(1))
        wait_for(lambda: summary.exists() and summary.read_text(), "the summary")
        gateway.change_policy([rule | {"permissions": ["structure"]}])
        card = answer(gateway, "approve")
        error_of(write)
    assert json.loads(summary.read_text()) == {
        "id": card["id"], "alias": "asks", "application": name, "identity": None, "sql": insert(1),
        "text": f"Approval {card['id']} waits on asks: INSERT on notes"}
    assert "verb_not_allowed" in await_outcome(gateway, card, "refused")["error"]


def test_the_approver_is_not_whom_the_environment_names(gateway, ids):
    write = in_background(gateway.query, "libpq", insert(1))
    card, = gateway.approvals()
    subprocess.run([gateway.binary, "approve", card["id"], "--state", gateway.state],
                   env=gateway.env | {"SUDO_USER": "nobody", "SUDO_UID": "65534"}, check=True)
    write.result(30)
    name = gateway.audit("approval")[-1]["decidedBy"]
    assert name.endswith(f"(uid {os.getuid()})") and "nobody" not in name
