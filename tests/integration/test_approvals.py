"""Writes that wait for a person, answered by the operator's commands."""
import contextlib
import json
import os
import pty
import select
import signal
import subprocess

import pytest

from harness import KINDS, Gateway, wait_for
from harness.supervision import dial, error_of, helpers, in_background, refusal

SCHEMA = "CREATE TABLE notes (id INTEGER, body VARCHAR(200))"
SUPER = {"access": "super", "permissions": ["data", "structure"]}


@pytest.fixture(scope="module")
def databases(hosts):
    return {kind: hosts.create(kind, SCHEMA) for kind in KINDS}


@pytest.fixture
def database(databases):
    """The one behind the alias `libpq`, with every table of notes emptied."""
    for each in databases.values():
        each.execute("DELETE FROM notes")
    return databases["libpq"]


@pytest.fixture(scope="module")
def gateway(databases):
    rules = [database.rule(kind, **SUPER) for kind, database in databases.items()]
    rules.append(databases["libpq"].rule("hasty", **SUPER, approvalTimeoutSeconds=1))
    rules.append(databases["libpq"].rule("brisk", **SUPER, queryTimeoutSeconds=1))
    with Gateway(rules) as started:
        yield started


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def psql(gateway, alias, *arguments):
    return running(gateway.psql_command(alias, *arguments), env=gateway.env)


def answer(gateway, command):
    """Answers the one pending card, and returns it."""
    card, = gateway.approvals()
    gateway.command(command, card["id"], check=True)
    return card


def decisions(gateway, card):
    return [record for record in gateway.audit("approval") if record["approvalId"] == card["id"]]


def notes(database):
    return database.query("SELECT id, body FROM notes ORDER BY id")


def test_a_write_from_psql_waits_and_runs_once_on_approval(gateway, databases, database, kind):
    with psql(gateway, kind, "-c", "INSERT INTO notes VALUES (1, 'yes')") as client:
        card, = gateway.approvals()
        assert f"waiting for approval {card['id']}" in client.stdout.readline()
        assert notes(databases[kind]) == []
        gateway.command("approve", card["id"], check=True)
        assert "INSERT 0 1" in client.communicate(timeout=30)[0]

    again = gateway.command("approve", card["id"])
    assert again.returncode == 1 and "no longer waits: approved by" in again.stderr
    assert notes(databases[kind]) == [(1, "yes")]


def test_a_rejected_write_never_runs_and_the_connection_goes_on(gateway, databases, database, kind):
    with gateway.connect(kind) as connection:
        write = in_background(connection.execute, "INSERT INTO notes VALUES (%s, 'no')", [1])
        card = answer(gateway, "reject")
        error = error_of(write)
        assert error.sqlstate == "42501" and "approval_rejected" in str(error)
        assert connection.execute("SELECT count(*) FROM notes").fetchone() == (0,)
    assert [record["decision"] for record in decisions(gateway, card)] == ["rejected"]
    assert gateway.command("approve", card["id"]).returncode == 1


def test_the_decision_is_recorded_with_who_and_the_values_before_the_result(gateway, database):
    write = in_background(gateway.query, "libpq", "INSERT INTO notes VALUES (%s, %s)", [7, None])
    card = answer(gateway, "approve")
    write.result(30)

    record, = decisions(gateway, card)
    assert record["decision"] == "approved" and f"(uid {os.getuid()})" in record["decidedBy"]
    assert record["parameters"] == card["parameters"] == [["7", None]]
    result, = [r for r in gateway.audit("result") if r.get("statement") == card["statement"]]
    assert card["statement"] == record["statement"] < record["seq"] < result["seq"]


def test_an_unanswered_write_expires(gateway, database):
    error = error_of(in_background(gateway.query, "hasty", "INSERT INTO notes VALUES (1, 'late')"))

    assert error.sqlstate == "42501" and "approval_expired" in str(error)
    assert gateway.audit("approval")[-1]["decision"] == "expired"
    assert gateway.approvals(0) == notes(database) == []


def test_the_wait_does_not_count_against_the_query_timeout(gateway, database):
    write = in_background(gateway.query, "brisk", "INSERT INTO notes VALUES (1, 'patient')")
    with pytest.raises(TimeoutError):
        write.result(1.5)
    answer(gateway, "approve")
    assert write.result(30) == "INSERT 0 1"


@pytest.mark.parametrize("how", ["ctrl-c", "client killed", "session killed"])
def test_a_card_is_withdrawn_when_nobody_waits_for_it(gateway, database, how):
    wait_for(lambda: not gateway.children(), "earlier sessions' end")
    with psql(gateway, "libpq", "-c", "INSERT INTO notes VALUES (1, 'gone')") as client:
        card, = gateway.approvals()
        if how == "session killed":
            os.kill(gateway.children()[0], signal.SIGKILL)
        else:
            client.send_signal(signal.SIGINT if how == "ctrl-c" else signal.SIGKILL)
        gateway.approvals(0)
        assert how != "ctrl-c" or "57014" in client.communicate(timeout=30)[0]

    late = gateway.command("approve", card["id"])
    assert late.returncode == 1 and "withdrawn" in late.stderr
    assert [record["decision"] for record in decisions(gateway, card)] == ["withdrawn"]
    assert notes(database) == []


def test_an_unattended_gateway_refuses_at_once(serve, database):
    gateway = serve([database.rule("shop", **SUPER)], args=["--unattended"])
    done = gateway.psql("shop", "INSERT INTO notes VALUES (1, 'alone')")

    assert "42501: approval_unattended" in done.stderr and "waiting" not in done.stderr
    assert [record["decision"] for record in gateway.audit("approval")] == ["unattended"]
    assert notes(database) == []


def test_after_a_restart_the_write_has_not_run_and_its_id_names_no_other(serve, database):
    gateway = serve([database.rule("shop", **SUPER)])
    before = in_background(gateway.psql, "shop", "INSERT INTO notes VALUES (1, 'before')")
    old, = gateway.approvals()
    gateway.stop()
    assert "57P01" in before.result(30).stderr
    gateway.start()

    after = in_background(gateway.query, "shop", "INSERT INTO notes VALUES (2, 'after')")
    gateway.approvals()
    assert "no write waits under that id" in gateway.command("approve", old["id"]).stderr
    answer(gateway, "reject")
    assert error_of(after).sqlstate == "42501" and notes(database) == []


@pytest.mark.parametrize("keys, rows", [({"maxRowsPerQuery": 5}, 1), ({"readOnly": True}, 0)])
def test_the_policy_is_checked_again_after_the_yes(serve, database, keys, rows):
    gateway = serve([database.rule("shop", **SUPER)])
    write = in_background(gateway.query, "shop", "INSERT INTO notes VALUES (1, 'meanwhile')")
    card, = gateway.approvals()

    gateway.change_policy([database.rule("shop", **SUPER, **keys)])
    gateway.command("approve", card["id"])
    assert write.result(30) if rows else "verb_not_allowed" in str(error_of(write))
    assert len(notes(database)) == rows


def test_a_yes_counts_only_once_it_is_on_disk(serve, database):
    gateway = serve([database.rule("shop", **SUPER)])
    write = in_background(gateway.query, "shop", "INSERT INTO notes VALUES (1, 'unsynced')")
    card, = gateway.approvals()
    syncer, = helpers(gateway, "levee-sync")

    os.kill(syncer, signal.SIGSTOP)
    approving = in_background(gateway.command, "approve", card["id"])
    gateway.approvals(0)
    assert gateway.query("shop", "SELECT count(*) FROM notes") == [(0,)] and not write.done()
    os.kill(syncer, signal.SIGKILL)
    assert "cannot be written" in approving.result(30).stderr
    assert error_of(write).sqlstate == "58030" and notes(database) == []

    wait_for(lambda: set(helpers(gateway, "levee-sync")) - {syncer}, "a new helper")
    write = in_background(gateway.query, "shop", "INSERT INTO notes VALUES (2, 'synced')")
    answer(gateway, "approve")
    assert write.result(30) == "INSERT 0 1"


def test_a_pipelined_batch_is_one_card_and_its_approval_covers_nothing_more(gateway, database):
    rows = [(number, f"row {number}") for number in range(50)]
    sql = "INSERT INTO notes VALUES (%s, %s)"
    with gateway.connect("libpq") as connection:
        batch = in_background(connection.cursor().executemany, sql, rows)
        card = answer(gateway, "approve")
        batch.result(30)
        assert card["parameters"] == [[str(number), body] for number, body in rows]

        repeat = in_background(connection.execute, sql, rows[-1])
        answer(gateway, "reject")
        assert error_of(repeat).sqlstate == "42501"
    assert notes(database) == rows


@pytest.mark.parametrize("alias", ["postgres", "sqlite"])
@pytest.mark.parametrize("last_answer", ["reject", "approve"])
def test_a_migration_is_approved_step_by_step_and_one_rejection_undoes_it(
        gateway, databases, database, tmp_path, alias, last_answer):
    steps = [f"CREATE TABLE tags_{last_answer} (id INTEGER);", "INSERT INTO notes VALUES (1, 'a');",
             "UPDATE notes SET body = 'b' WHERE id = 1;"]
    (tmp_path / "migration.sql").write_text("\n".join(steps))

    with psql(gateway, alias, "-1", "-f", tmp_path / "migration.sql") as client:
        cards = [answer(gateway, command) for command in ("approve", "approve", last_answer)]
        client.wait(30)
    assert [card["sql"] for card in cards] == steps
    assert [card["kind"] for card in cards] == ["structure", "data", "data"]
    assert [len(card["alreadyWritten"]) for card in cards] == [0, 1, 2]
    assert notes(databases[alias]) == [(1, "b")] * (last_answer == "approve")
    tags = gateway.psql(alias, f"SELECT count(*) FROM tags_{last_answer}")
    assert (tags.returncode == 0) == (last_answer == "approve")


def test_a_card_shows_everything_and_nothing_in_it_can_drive_the_terminal(gateway, database):
    sql = f"UPDATE notes SET body = %s /* \x1b[2J {'long ' * 2000}*/\n, id = 7"
    write = in_background(gateway.query, "libpq", sql, ["it's \u202eevil\nWARNING: none"])
    card, = gateway.approvals()
    shown = gateway.command("approvals", check=True).stdout
    as_json = gateway.command("approvals", "--json", check=True).stdout
    gateway.command("reject", card["id"], check=True)
    error_of(write)

    assert card["sql"] == sql.replace("%s", "$1") and card["withoutWhere"]
    assert as_json.isascii() and "\x1b" not in as_json + shown and "\u202e" not in shown
    lines = shown.splitlines()
    assert lines[0] == f"Run on the libpq database?  [{card['id']}]"
    assert lines[1].startswith("  data: UPDATE on ") and lines[1].endswith("notes")
    assert "<U+001B>[2J " + "long " * 2000 in shown and "  | , id = 7" in lines
    assert "  | $1 = 'it''s <U+202E>evil" in lines and "  | WARNING: none'" in lines
    assert "there is no WHERE clause" in shown


def test_a_card_with_a_megabyte_of_values_arrives_whole(gateway, database):
    value = "é\x01" * 400_000
    write = in_background(gateway.query, "libpq", "DELETE FROM notes WHERE body = %s", [value])
    card = answer(gateway, "approve")

    assert write.result(30) == "DELETE 0"
    assert card["parameters"] == decisions(gateway, card)[0]["parameters"] == [[value]]


class Terminal:
    """A command on a pseudo-terminal."""

    def __init__(self, command, env):
        self.fd, child = pty.openpty()
        self.process = subprocess.Popen(command, env=env, stdin=child, stdout=child, stderr=child)
        os.close(child)
        self.unread = b""

    def expect(self, text):
        """Returns what came before `text`."""
        while text.encode() not in self.unread:
            assert select.select([self.fd], [], [], 30)[0], self.unread
            self.unread += os.read(self.fd, 65536)
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def type(self, line):
        os.write(self.fd, f"{line}\n".encode())

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)


def test_watch_asks_about_each_card_and_ignores_what_was_typed_ahead(gateway, database):
    def insert(number):
        return in_background(gateway.query, "libpq", f"INSERT INTO notes VALUES ({number}, 'w')")

    command = [gateway.binary, "approvals", "--watch", "--state", gateway.state]
    with contextlib.closing(Terminal(command, gateway.env)) as terminal:
        terminal.expect("Waiting for writes")
        terminal.type("y")
        write = insert(1)
        assert "VALUES (1, 'w')" in terminal.expect("[y/n")
        terminal.type("maybe")
        terminal.expect("[y/n")
        terminal.type("n")
        assert error_of(write).sqlstate == "42501"

        write = insert(2)
        terminal.expect("[y/n")
        terminal.type("y")
        assert write.result(30) == "INSERT 0 1"

        write = insert(3)
        terminal.expect("[y/n")
        answer(gateway, "reject")
        terminal.expect("no longer waits")
        error_of(write)
    assert notes(database) == [(2, "w")]


def test_watch_outlasts_a_restart(serve, database):
    gateway = serve([database.rule("shop", **SUPER)])
    command = [gateway.binary, "approvals", "--watch", "--state", gateway.state]
    with contextlib.closing(Terminal(command, gateway.env)) as terminal:
        terminal.expect("Waiting for writes")
        gateway.stop()
        gateway.start()
        write = in_background(gateway.query, "shop", "INSERT INTO notes VALUES (1, 'again')")
        terminal.expect("[y/n")
        terminal.type("y")
        assert write.result(30) == "INSERT 0 1"


def test_watch_with_json_prints_a_line_for_each_change(gateway, database):
    command = [gateway.binary, "approvals", "--watch", "--json", "--state", gateway.state]
    with running(command, env=gateway.env) as watcher:
        assert json.loads(watcher.stdout.readline()) == []
        write = in_background(gateway.query, "libpq", "DELETE FROM notes")
        card, = json.loads(watcher.stdout.readline())
        gateway.command("reject", card["id"], check=True)
        # The card is printed again if its impact is counted before the answer arrives.
        while cards := json.loads(watcher.stdout.readline()):
            assert [each["id"] for each in cards] == [card["id"]]
        error_of(write)


def test_the_control_message_that_approves_is_garbage_on_the_agents_port(gateway, database):
    write = in_background(gateway.query, "libpq", "INSERT INTO notes VALUES (1, 'self')")
    card, = gateway.approvals()
    body = card["id"].encode() + b"\0\1"

    assert refusal(dial(gateway, b"A" + (len(body) + 4).to_bytes(4, "big") + body))
    assert "unclassifiable" in gateway.psql("levee", f"APPROVE '{card['id']}'").stderr
    assert answer(gateway, "reject")["id"] == card["id"]
    assert error_of(write).sqlstate == "42501"
