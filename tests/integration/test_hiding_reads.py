"""Reading hidden columns and rows: through each door, and with what is particular to an engine."""
import contextlib
import hashlib
import json
import re

import psycopg
import pytest

from harness import LOGIN, Gateway, levee, odbc
from harness.relay import Relay
from test_mcp import Mcp

pytestmark = pytest.mark.own_adapter

SCHEMA = """
    CREATE TABLE people (id integer PRIMARY KEY, org integer, ssn varchar(11), email varchar(40),
                         token varchar(40));
    INSERT INTO people VALUES (1, 7, '2', 'z@x.org', 't'), (2, 7, '1', 'a@y.org', NULL),
                              (3, 8, '3', 'c@z.org', 'u');
    CREATE INDEX by_email ON people (email);"""
TABLES = {"columns": {"people.ssn": "deny", "people.email": "email", "people.token": "hash"},
          "rows": {"people": "org = 7"}}
SEEN = [(1, "***@x.org"), (2, "***@y.org")]
READ = "SELECT id, email FROM people ORDER BY id"
Refused = psycopg.errors.InsufficientPrivilege


@pytest.fixture(scope="module")
def database(hosts, kind):
    return hosts.create(kind, SCHEMA)


@pytest.fixture(scope="module")
def gateway(database):
    rules = [database.rule("hidden", tables=TABLES, allowedVerbs=["SELECT", "UPDATE"]),
             database.rule("masked", tables={"columns": TABLES["columns"]})]
    with Gateway(rules) as started:
        yield started


def test_cursors_prepared_statements_and_copy_read_the_twin(gateway, database):
    with gateway.connect("hidden") as connection:
        connection.execute(f"DECLARE c CURSOR WITH HOLD FOR {READ}")
        assert connection.execute("FETCH ALL FROM c").fetchall() == SEEN
        if database.dialect == "postgres":
            connection.execute("PREPARE p AS SELECT email FROM people WHERE id = $1")
            assert connection.execute("EXECUTE p (2)").fetchall() == [("***@y.org",)]
        for id, rows in ((2, [("***@y.org",)]), (3, [])):
            assert connection.execute("SELECT email FROM people WHERE id = %b", [id], prepare=True,
                                      binary=True).fetchall() == rows
    copied = gateway.psql("hidden", "COPY people TO STDOUT (HEADER)",
                          "COPY people (email) TO STDOUT",
                          "COPY (SELECT count(*) FROM people) TO STDOUT", check=True).stdout
    assert re.sub("[0-9a-f]{16}", "hash", copied).splitlines() == [
        "id\torg\temail\ttoken", "1\t7\t***@x.org\thash", "2\t7\t***@y.org\t\\N", "***@x.org",
        "***@y.org", "2"]
    assert "42703" in gateway.psql("hidden", "COPY people (ssn) TO STDOUT").stderr


def test_the_odbc_driver_and_mcp_read_the_twin(gateway):
    with odbc.connect(gateway, "hidden") as connection:
        assert odbc.rows(connection.execute(READ.replace("ORDER", "WHERE id > ? ORDER"), 0)) == SEEN
    with contextlib.closing(Mcp(gateway)) as mcp:
        assert mcp.data("db_query", alias="hidden", sql=READ)["rows"] == [list(row) for row in SEEN]


def test_a_new_policy_reaches_prepared_statements_and_open_cursors(serve, database):
    gateway = serve([database.rule("a")])
    with gateway.connect("a") as connection:
        assert len(connection.execute(READ, prepare=True).fetchall()) == 3
        connection.execute(f"DECLARE c CURSOR WITH HOLD FOR {READ}")
        gateway.change_policy([database.rule("a", tables=TABLES)])
        assert connection.execute(READ, prepare=True).fetchall() == SEEN
        with pytest.raises(Refused, match="when these rows were read"):
            connection.execute("FETCH ALL FROM c")


def test_the_gateways_own_key_lasts_and_never_shows(gateway):
    token = "SELECT token FROM people WHERE id = 1"
    hashed = gateway.query("hidden", token)
    file = gateway.state / "mask.key"
    key = file.read_text().strip().encode()
    assert hashed == [(hashlib.sha256(key + b"t").hexdigest()[:16],)]
    assert file.stat().st_mode & 0o777 == 0o600
    gateway.stop()
    gateway.start()
    assert gateway.query("masked", token) == hashed

    # MySQL's errors quote the expression that failed, and its names can be a column's text.
    said = gateway.psql("masked", "SELECT length(token) + 9223372036854775807 FROM people",
                        "SELECT * FROM (VALUES ((SELECT max(token) FROM people))) v", flags=["-A"])
    for text in (said.stdout, said.stderr, gateway.log(), json.dumps(gateway.audit())):
        assert not any(part in text.lower()
                       for part in (key[:8].hex(), key[-8:].hex(), key.decode()))


def test_the_trail_and_check_name_the_rules_and_the_console_sees_all(gateway):
    rules = ["people.ssn: deny", "people.email: email", "people.token: hash", "people: rows"]
    gateway.query("hidden", READ)
    assert gateway.audit("statement")[-1]["hiding"] == rules
    said = levee("check", "--policy", gateway.policy, "--alias", "hidden", READ, check=True).stdout
    assert f"hiding      {', '.join(rules)}" in said
    assert "c@z.org" in gateway.command("console", "hidden", input=READ + ";\n", check=True).stdout


def test_rows_do_not_come_in_the_order_of_a_hidden_column(gateway, kind):
    assert gateway.query("masked", "SELECT id FROM people") == [(1,), (2,), (3,)]
    assert gateway.query("masked", "SELECT email FROM people")[:2] == [(email,) for _,
                                                                       email in SEEN]


def test_not_in_keeps_the_condition_of_its_subquery(hosts, serve, kind):
    """MySQL 8.4 drops it, if it may look the values up in the rows behind a fence."""
    rows = ", ".join(f"({number}, 7)" for number in range(1, 30))
    database = hosts.create(kind, f"""
        CREATE TABLE t (id integer PRIMARY KEY, org integer); INSERT INTO t VALUES {rows};
        CREATE TABLE u (id integer); INSERT INTO u VALUES (1), (2), (3);""")
    gateway = serve([database.rule("a", tables={"rows": {"t": "org IN (SELECT 7 FROM u)"}})])
    for left, items in (("id", "ID"), ("(id, 7)", "*"), ("(id, 7)", "t.*")):
        for more, count in (("< 1", 3), ("> id + 5", 2), ("> u.id + 4", 1)):
            sql = (f"SELECT count(*) FROM u WHERE {left} NOT IN"
                   f" (SELECT {items} FROM t WHERE abs(org) {more})")
            assert gateway.query("a", sql) == [(count,)], sql


MISMERGED = [
    "SELECT id, (SELECT a * 100 / sum(b) FROM u) AS share FROM t ORDER BY id",
    "SELECT id, (SELECT max(b) + a FROM u GROUP BY u.id ORDER BY u.id LIMIT 1) FROM t ORDER BY id",
    "SELECT id FROM t WHERE (SELECT max(b) + a FROM u) = 4",
    "SELECT id FROM t ORDER BY (SELECT max(b) - t.id FROM u)",
    "SELECT id FROM t WHERE 2 IN (SELECT a + 1)",
    "SELECT a FROM t GROUP BY a HAVING max(id) >= (SELECT max(b) FROM u WHERE b = t.a) ORDER BY a",
    "SELECT id, sum(a), (SELECT b FROM u WHERE u.id = t.id) FROM t GROUP BY id ORDER BY 2",
    "SELECT lead(a) OVER (ORDER BY a) AS x FROM t ORDER BY a",
    "SELECT id, sum(a) OVER (ORDER BY t.a) AS x FROM t ORDER BY t.a",
]


@pytest.mark.parametrize("tables", [{"columns": {"t.ssn": "deny"}}, {"rows": {"t": "id > 0"}}])
def test_subqueries_and_windows_read_the_right_row_of_a_twin(hosts, serve, kind, tables):
    """MariaDB or MySQL gives wrong values for these, or crashes, if it merges the twin."""
    database = hosts.create(kind, """
        CREATE TABLE t (id integer PRIMARY KEY, a integer, ssn integer);
        INSERT INTO t VALUES (1, 1, 0), (2, NULL, 0), (3, 3, 0);
        CREATE TABLE u (id integer PRIMARY KEY, b integer); INSERT INTO u VALUES (1, 1), (3, 3)""")
    gateway = serve([database.rule("a", tables=tables)])
    bracketed = ["SELECT t.a FROM (t)", "SELECT a FROM u, ((t)) WHERE t.id = u.id ORDER BY 1"]
    for sql in MISMERGED + bracketed * (database.dialect != "postgres"):
        assert gateway.query("a", sql) == database.query(sql), sql
    for sql in ("SELECT id FROM t WHERE (SELECT a + 1) = 2", "SELECT (SELECT a + 1) FROM t"):
        try:
            assert gateway.query("a", sql) == database.query(sql), sql
        except psycopg.errors.UndefinedColumn:
            assert "MariaDB" in database.query("SELECT version()")[0][0]


def test_a_column_is_named_as_on_a_direct_connection(gateway, database):
    """MariaDB takes the client's spelling for a table's column, but not for a subquery's."""
    with gateway.connect("hidden") as connection, contextlib.closing(database.connect()) as direct:
        for sql in ("SELECT ID, p.Email FROM people p",
                    "WITH x AS (SELECT id, EMAIL FROM people) SELECT ID, email FROM x",
                    "SELECT x.ID, p.Id FROM (SELECT id FROM people) x, people p"):
            cursor = direct.cursor()
            cursor.execute(sql)
            assert ([column.name for column in connection.execute(sql).description]
                    == [column[0] for column in cursor.description]), sql


TELLING = {
    "postgres": ["SELECT ctid FROM people", "SELECT p.xmin FROM people p", "SELECT NULL::people"],
    "mysql": ["SELECT id FROM people FORCE INDEX (by_email)",
              "SELECT MATCH (email) AGAINST ('a') FROM people"],
    "sqlite": ["SELECT id FROM people INDEXED BY by_email",
               "SELECT *, p.rowid FROM people p, people q"],
}


def test_what_would_tell_of_hidden_data_is_refused(gateway, database):
    for sql in TELLING[database.dialect]:
        with pytest.raises(Refused, match="row_denied"):
            gateway.query("hidden", sql)


@pytest.mark.parametrize("path", ["libpq", "mysql"])
def test_for_update_locks_the_rows_that_it_gives(hosts, serve, path):
    database = hosts.create(path, SCHEMA)
    gateway = serve([database.rule("a", tables=TABLES, allowedVerbs=["SELECT", "UPDATE"])])
    unlocked = "SELECT id FROM people WHERE id IN (1, 2) FOR UPDATE SKIP LOCKED"
    for rest in ("WHERE id = 1", "WHERE id = 1 AND abs(org) = 7", "ORDER BY id LIMIT 1"):
        with gateway.connect("a", autocommit=False) as connection:
            sql = f"SELECT id, email FROM people {rest} FOR UPDATE"
            assert connection.execute(sql).fetchall() == SEEN[:1]
            assert database.query(unlocked) == [(2,)], sql


@pytest.mark.parametrize("dialect", ["tsql", "generic"])
def test_the_rule_is_malformed_on_other_engines(tmp_path, dialect):
    rule = {"alias": "a", "hostDsn": "DSN=a", "dialect": dialect, "tables": TABLES}
    (tmp_path / "policy.json").write_text(json.dumps({"proxies": {"odbc": {"rules": [rule]}}}))
    done = levee("check", "--policy", tmp_path / "policy.json")
    assert done.returncode == 1 and f"not with the dialect {dialect}" in done.stdout + done.stderr


@pytest.mark.parametrize("path", ["libpq"])
def test_postgresqls_partitions_grants_and_types(hosts, serve, path):
    database = hosts.create(path, """
        CREATE TABLE events (id int, org int, who text) PARTITION BY RANGE (id);
        CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (10);
        INSERT INTO events VALUES (1, 7, 'a'), (2, 8, 'b');
        CREATE TABLE notes (id int, who text);
        CREATE TABLE memos (org int) INHERITS (notes);
        CREATE TABLE docs (id int PRIMARY KEY, body json, at timestamptz);
        INSERT INTO docs VALUES (1, '{"a": 1}', '2020-12-31 23:30Z');""")
    database.admin(f"""CREATE TABLE staff (id int, who text, pay int);
                       INSERT INTO staff VALUES (1, 'a', 5);
                       GRANT SELECT (id, who) ON staff TO {LOGIN}""")
    gateway = serve([database.rule("a", tables={
        "columns": {"events.who": "redact", "staff.who": "redact", "docs.at": "year"},
        "rows": {"events": "org = 7", "memos": "org = 7"}})])
    with gateway.connect("a") as connection:
        def rows(sql):
            return connection.execute(sql).fetchall()
        assert rows("TABLE events") == rows("TABLE early") == [(1, 7, "***")]
        assert rows("SELECT tableoid > 0, * FROM events") == [(True, 1, 7, "***")]
        assert rows("SELECT id, who FROM staff") == [(1, "***")]
        assert rows("SELECT d.body, count(*) FROM docs d GROUP BY d.id") == [({"a": 1}, 1)]
        connection.execute("SET TIME ZONE 'Asia/Tokyo'")
        assert rows("SELECT at = '2020-01-01Z' FROM docs") == [(True,)]
        for sql in ("SELECT * FROM staff", "SELECT * FROM notes"):
            with pytest.raises(Refused):
                rows(sql)


@pytest.mark.parametrize("path", ["libpq", "postgres"])
def test_a_child_of_two_parents_does_not_show_through_the_one_without_rules(hosts, serve, path):
    database = hosts.create(path, """
        CREATE TABLE ruled (org int, who text);
        CREATE TABLE middle () INHERITS (ruled);
        CREATE TABLE free (who text);
        CREATE TABLE child () INHERITS (middle, free);
        CREATE TABLE sibling () INHERITS (free);
        CREATE VIEW over_free AS SELECT who FROM free;
        INSERT INTO child VALUES (7, 'a'), (8, 'b');
        INSERT INTO sibling VALUES ('c');""")
    rules = {"rows": {"ruled": "org = 7"}, "columns": {"ruled.who": "redact"}, "deny": ["ruled"]}
    gateway = serve([database.rule(key, tables={key: value}, allowedVerbs=["SELECT", "DELETE"])
                     for key, value in rules.items()])
    for alias in rules:
        for sql in ("SELECT who FROM free", "DELETE FROM free WHERE who = 'b'"):
            with pytest.raises(Refused, match="_denied.*free"):
                gateway.query(alias, sql)
        assert gateway.query(alias, "TABLE sibling") == [("c",)]
    for alias, rows in (("rows", [("a",)]), ("columns", [("***",), ("***",)])):
        assert gateway.query(alias, "SELECT who FROM ruled") == rows
        with pytest.raises(Refused):
            gateway.query(alias, "TABLE over_free")


@pytest.mark.own_session
@pytest.mark.parametrize("path", ["libpq"])
def test_a_repeated_look_up_runs_prepared_and_obeys_a_new_filter(hosts, serve, path):
    database = hosts.create(path, SCHEMA)
    with Relay(database.server.port) as relay:
        dsn = database.dsn().replace(f":{database.server.gateway_port}/", f":{relay.port}/")

        def rules(filter):
            return [{"alias": "a", "hostDsn": dsn + "?sslmode=disable",
                     "tables": TABLES | {"rows": {"people": filter}}}]

        gateway = serve(rules("org = 7"))
        with gateway.connect("a") as connection:
            def look_up():
                """The rows, and whether any of the look-ups went without its text."""
                with relay.flights() as flights:
                    rows = [row for id in (1, 2, 3, 4) for row in connection.execute(
                        f"SELECT id, email FROM people WHERE id = {id}", prepare=False)]
                return rows, sum(b"SELECT id, email" in flight for flight in flights) < 4

            look_up()
            assert look_up() == (SEEN, True)
            gateway.change_policy(rules("org = 8"))
            assert look_up()[0] == [(3, "***@z.org")]
            gateway.change_policy(rules("org = 7 AND date 'today' > date '2000-01-01'"))
            look_up()
            assert look_up() == (SEEN, False)


@pytest.mark.parametrize("path", ["mysql"])
def test_mysqls_invisible_columns_and_timestamps(hosts, serve, path):
    database = hosts.create(path, """
        CREATE TABLE t (id int PRIMARY KEY, quiet varchar(9) INVISIBLE, at timestamp NULL, n int,
                        label varchar(20) AS (concat('it''s ', n)),
                        told varchar(20) AS (concat('it''s ', quiet)));
        SET time_zone = '+00:00';
        INSERT INTO t (id, quiet, at, n) VALUES (1, 'a', '2020-12-31 23:30:00', 5);""")
    gateway = serve([database.rule("a", tables={"columns": {"t.quiet": "redact", "t.at": "year"}})])
    [row] = gateway.query("a", "SELECT * FROM t")
    with gateway.connect("a") as connection:
        assert connection.execute("SELECT DISTINCT t.N FROM t").description[0].name == "N"
    assert row[2:] == (5, "it's 5", None)
    assert gateway.query("a", "SELECT quiet, t.* FROM t") == [("***", *row)]
    assert gateway.query("a", "SELECT unix_timestamp(at) FROM t") == [(1577836800,)]


@pytest.mark.parametrize("path", ["sqlite"])
def test_sqlites_rowid_and_modules_do_not_show_a_hidden_column(hosts, serve, path):
    database = hosts.create(path, """
        CREATE TABLE t (id INTEGER PRIMARY KEY, n);
        CREATE VIRTUAL TABLE notes USING fts4 (title, body);
        INSERT INTO notes VALUES ('a', 'secret');""")
    gateway = serve([database.rule("a",
                                   tables={"columns": {"t.id": "null", "notes.body": "redact"}})])
    for sql in ("SELECT rowid FROM t", "SELECT title FROM notes WHERE title MATCH 'body:secret'",
                "SELECT * FROM notes_content"):
        with pytest.raises(Refused):
            gateway.query("a", sql)


@pytest.mark.parametrize("path", ["sqlite"])
def test_a_column_named_true_does_not_change_a_filter(hosts, serve, path):
    database = hosts.create(path, """
        CREATE TABLE t (id, open, gone);
        INSERT INTO t VALUES (1, 1, NULL), (2, 0, 0), (3, 1, 2);
        CREATE TABLE x ("true"); INSERT INTO x VALUES (0);""")
    rows = {"t": "open = true AND gone IS NOT TRUE"}
    gateway = serve([database.rule("a", tables={"rows": rows})])
    assert gateway.query("a", "SELECT (SELECT group_concat(id) FROM t) FROM x") == [("1",)]
