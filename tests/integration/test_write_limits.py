"""maxRowsPerWrite: a larger write is undone, and one that could get past the count is refused."""
import json

import psycopg
import pytest

from harness import KINDS, Gateway
from harness.gateway import levee
from harness.servers import ON_MYSQL

pytestmark = pytest.mark.own_adapter

VERBS = "SELECT INSERT UPDATE DELETE MERGE CREATE DROP ALTER TRUNCATE EXEC".split()
ROWS = [(n, 0) for n in range(1, 11)]


@pytest.fixture(scope="module")
def databases(hosts):
    return {kind: hosts.create(kind, "CREATE TABLE items (id INTEGER PRIMARY KEY, n INTEGER);"
                               "CREATE VIEW shown AS SELECT * FROM items") for kind in KINDS}


@pytest.fixture(scope="module")
def gateway(databases):
    with Gateway([database.rule(kind, allowedVerbs=VERBS, explain=True, maxRowsPerWrite=3,
                                maxRowsPerQuery=2)
                  for kind, database in databases.items()]) as started:
        yield started


@pytest.fixture
def database(databases, kind):
    databases[kind].execute(f"DELETE FROM items; INSERT INTO items VALUES {str(ROWS)[1:-1]}")
    return databases[kind]


@pytest.fixture
def client(gateway, database, kind):
    with gateway.connect(kind) as connection:
        yield connection


def items(database):
    return database.query("SELECT id, n FROM items ORDER BY id")


def too_large(client, sql, parameters=None):
    with pytest.raises(psycopg.Error) as caught:
        client.execute(sql, parameters)
    assert caught.value.sqlstate == "54000" and "write_too_large" in str(caught.value), sql
    return str(caught.value)


def test_a_write_of_one_row_too_many_is_undone_and_recorded(gateway, database, client):
    too_large(client, "UPDATE items SET n = 1 WHERE id <= %s", [4])
    too_large(client, "DELETE FROM items")
    too_large(client, "INSERT INTO items SELECT id + 10, n FROM items")
    assert items(database) == ROWS
    assert gateway.audit("result")[-1]["reason"] == "write_too_large"

    assert client.execute("DELETE FROM items WHERE id <= 3").rowcount == 3
    assert items(database) == ROWS[3:]


def test_in_a_transaction_a_savepoint_keeps_the_earlier_writes(database, client):
    with client.transaction():
        client.execute("DELETE FROM items WHERE id = 1")
        client.execute("SAVEPOINT before")
        too_large(client, "DELETE FROM items")
        client.execute("ROLLBACK TO before")
        assert client.execute("SELECT count(*) FROM items").fetchone() == (9,)
    assert items(database) == ROWS[1:]


def test_the_locks_go_at_once_and_a_commit_keeps_nothing(database, client):
    client.execute("BEGIN")
    client.execute("DELETE FROM items WHERE id = 1")
    too_large(client, "DELETE FROM items")
    database.execute("UPDATE items SET n = 0")
    assert client.execute("COMMIT").statusmessage == "ROLLBACK"
    assert items(database) == ROWS


def test_no_row_of_an_undone_write_reaches_the_client(gateway, database, client, kind):
    if kind == "mysql" and ON_MYSQL:
        sql = "DELETE FROM items"  # MySQL has no RETURNING
    else:
        # Each row is large enough to be sent on by itself.
        sql = f"DELETE FROM items RETURNING '{'x' * 200_000}' AS wide"
    client.pgconn.send_query(sql.encode())
    client.pgconn.set_single_row_mode()
    while client.pgconn.flush():
        pass
    results = list(iter(client.pgconn.get_result, None))
    assert [result.status for result in results] == [psycopg.pq.ExecStatus.FATAL_ERROR]
    assert b"write_too_large" in results[0].error_message
    assert items(database) == ROWS


def test_a_copy_counts_its_rows(database, client):
    def load(count):
        with client.cursor().copy("COPY items FROM STDIN") as copy:
            for n in range(count):
                copy.write_row((20 + n, 0))

    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="write_too_large"):
        load(4)
    assert items(database) == ROWS
    load(3)
    assert len(items(database)) == 13


def test_a_table_is_counted_before_it_is_emptied_or_dropped(database, client, kind):
    database.execute("CREATE TABLE doomed AS SELECT * FROM items")
    too_large(client, "DROP TABLE doomed")
    if kind != "sqlite":
        too_large(client, "TRUNCATE TABLE doomed")
    assert database.query("SELECT count(*) FROM doomed") == [(10,)]
    database.execute("DELETE FROM doomed WHERE id > 3")
    client.execute("DROP TABLE doomed")
    client.execute("DROP TABLE IF EXISTS doomed")


UNCOUNTABLE = {
    "postgres": [
        ("WITH gone AS (DELETE FROM items RETURNING id) SELECT count(*) FROM gone", "inside WITH"),
        ("WITH gone AS (DELETE FROM items) INSERT INTO items VALUES (11, 0)", "inside WITH"),
        ("EXPLAIN ANALYZE DELETE FROM items", "EXPLAIN ANALYZE"),
        ("TRUNCATE items CASCADE", "CASCADE"),
        ("DROP SCHEMA public CASCADE", "CASCADE"),
        ("DO $$ BEGIN DELETE FROM items; END $$", "procedure or block"),
        ("CREATE TABLE copied AS SELECT * FROM items", "more than 3"),
        ("SELECT * INTO copied FROM items", "more than 3"),
        ("COPY (DELETE FROM items RETURNING id) TO STDOUT", "more than 3"),
        ("DELETE FROM shown", "more than 3"),
        ("MERGE INTO items USING shown ON items.id = shown.id WHEN MATCHED THEN DELETE",
         "more than 3"),
    ],
    "mysql": [
        ("DELETE FROM shown", 'view "shown"'),
        ("CREATE TABLE copied AS SELECT * FROM items", "CREATE TABLE ... AS"),
        ("ALTER TABLE items TRUNCATE PARTITION ALL", "ALTER TABLE"),
        ("UPDATE items a JOIN items b ON a.id = b.id SET a.n = 1", "more than 3"),
        ("REPLACE INTO items SELECT id, 1 FROM shown", "more than 3"),
    ],
    "sqlite": [
        ("DELETE FROM shown", 'view "shown"'),
        ("CREATE TABLE copied AS SELECT * FROM items", "CREATE TABLE ... AS"),
        ("UPDATE OR FAIL items SET n = 1", "more than 3"),
    ],
}


def test_no_other_form_of_write_gets_past_the_count(database, client):
    for sql, cause in UNCOUNTABLE[database.dialect]:
        assert cause in too_large(client, sql), sql
    assert items(database) == ROWS
    client.execute("CREATE TABLE copied (id INTEGER)")
    client.execute("DROP TABLE copied")


@pytest.mark.parametrize("kind", ["mysql"])
def test_a_table_without_transactions_is_refused_beforehand(database, client):
    database.execute("CREATE TABLE plain (id INTEGER) ENGINE = MyISAM")
    assert "MyISAM" in too_large(client, "INSERT INTO plain VALUES (1)")
    assert client.execute("SELECT count(*) FROM plain").fetchone() == (0,)


@pytest.mark.parametrize("kind", ["libpq"])
def test_a_constraint_that_fails_at_the_commit_is_the_only_answer(gateway, database, kind):
    database.execute("CREATE TABLE late (id INTEGER UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    done = gateway.psql(kind, "INSERT INTO late VALUES (1), (1)")
    assert done.stdout == "" and "23505" in done.stderr


@pytest.mark.parametrize("value", [0, "many", 1.5, True])
def test_a_mistyped_limit_makes_the_rule_malformed(tmp_path, value):
    policy = tmp_path / "policy.json"
    policy.write_text(json.dumps({"proxies": {"odbc": {"rules": [
        {"alias": "a", "hostDsn": "sqlite:/a.db", "maxRowsPerWrite": value}]}}}))
    policy.chmod(0o600)
    done = levee("check", "--policy", policy)
    assert "maxRowsPerWrite takes a whole number" in done.stdout + done.stderr
    assert "0 valid rules" in done.stdout
