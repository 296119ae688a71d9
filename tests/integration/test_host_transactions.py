"""Writes, transactions and the second wall on MariaDB and SQLite."""
import asyncio

import asyncpg
import psycopg
import pytest

from harness import Gateway, run
from harness.servers import ON_MYSQL

SCHEMA = """
CREATE TABLE t (id integer PRIMARY KEY, n integer NOT NULL DEFAULT 0 CHECK (n >= 0));
CREATE TABLE secret (id integer PRIMARY KEY);
INSERT INTO secret VALUES (7);
CREATE VIEW window_on AS SELECT id FROM secret;
"""
MARIADB = """
CREATE TABLE plain (id integer) ENGINE MyISAM;
CREATE FUNCTION sneak() RETURNS int BEGIN INSERT INTO t (id) VALUES (99); RETURN 1; END;
CREATE FUNCTION unlatch() RETURNS int
    BEGIN SET SESSION tx_read_only = 0, sql_select_limit = 1, character_set_client = gbk;
    RETURN 1; END;
CREATE VIEW sneaky AS SELECT sneak() AS done;
CREATE PROCEDURE commits() BEGIN COMMIT; START TRANSACTION; END;
CREATE PROCEDURE reports() BEGIN SELECT 1; SELECT 2, 3; INSERT INTO t (id) VALUES (5); END;
CREATE PROCEDURE fails_late() BEGIN SELECT 1; SELECT 2; SIGNAL SQLSTATE '45000'; END;
""".replace("tx_read_only", "transaction_read_only" if ON_MYSQL else "tx_read_only")
SQLITE = """
CREATE VIRTUAL TABLE notes USING fts5(body);
INSERT INTO notes VALUES ('levee holds');
CREATE TABLE odd (id integer);
"""
VERBS = ["SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "DROP", "ALTER", "EXEC"]
ENGINES = pytest.mark.parametrize("kind", ["mysql", "sqlite"])


@pytest.fixture(scope="module")
def databases(hosts):
    return {"mysql": hosts.create("mysql", SCHEMA + MARIADB),
            "sqlite": hosts.create("sqlite", SCHEMA + SQLITE)}


@pytest.fixture(scope="module")
def gateway(databases):
    rules = []
    for kind, database in databases.items():
        rules += [
            database.rule(kind, allowedVerbs=VERBS, maxRowsPerQuery=3,
                          tables={"deny": ["secret"]}, functions={"allow": ["sneak", "unlatch"]}),
            database.rule(f"{kind}-few", tables={"allow": ["t", "notes", "window_on"]}),
            database.rule(f"{kind}-most", tables={"deny": ["notes"]}),
        ]
    with Gateway(rules) as started:
        yield started


@pytest.fixture(autouse=True)
def empty_table(databases):
    for database in databases.values():
        database.execute("DELETE FROM t")


def ids(database):
    return [row[0] for row in database.query("SELECT id FROM t ORDER BY id")]


def run_all(connection, *statements):
    return [connection.execute(sql).statusmessage for sql in statements]


def sqlstate(connection, sql):
    with pytest.raises(psycopg.Error) as raised:
        connection.execute(sql)
    return raised.value.sqlstate


@pytest.mark.own_adapter
@ENGINES
def test_rows_are_counted_as_postgresql_counts_them(gateway, kind):
    upsert = "DUPLICATE KEY UPDATE" if kind == "mysql" else "CONFLICT DO UPDATE SET"
    ignore = "IGNORE" if kind == "mysql" else "OR IGNORE"
    cases = {
        "INSERT INTO t (id) VALUES (1), (2), (3), (4), (5)": "INSERT 0 5",
        "UPDATE t SET n = 0": "UPDATE 5",
        "UPDATE t SET n = 1 WHERE id = 9": "UPDATE 0",
        f"INSERT INTO t (id) VALUES (1) ON {upsert} n = 5": "INSERT 0 1",
        f"INSERT INTO t (id) VALUES (2), (6) ON {upsert} n = 5": "INSERT 0 2",
        f"INSERT {ignore} INTO t (id) VALUES (6), (7)": "INSERT 0 1",
        "REPLACE INTO t VALUES (7, 7)": "INSERT 0 1",
        "INSERT INTO t SELECT id + 10, n FROM t": "INSERT 0 7",
        "DELETE FROM t WHERE id > 1": "DELETE 13",
    }
    with gateway.connect(kind) as connection:
        assert run_all(connection, *cases) == list(cases.values())


@pytest.mark.own_adapter
@pytest.mark.parametrize("kind",
                         [pytest.param("mysql", marks=pytest.mark.not_on_mysql), "sqlite"])
def test_a_write_runs_to_its_end_when_its_rows_are_cut(databases, gateway, kind):
    values = ", ".join(f"({n})" for n in range(30))
    with gateway.connect(kind) as connection:
        cursor = connection.execute(f"INSERT INTO t (id) VALUES {values} RETURNING id")
        assert (cursor.fetchall(), cursor.statusmessage) == ([(0,), (1,), (2,)], "INSERT 0 30")
    assert ids(databases[kind]) == list(range(30))


def test_a_write_whose_rows_cannot_be_sent_does_not_commit(databases, gateway):
    async def insert():
        connection = await asyncpg.connect(gateway.url("sqlite"))
        with pytest.raises(asyncpg.DataError):
            await connection.fetch("INSERT INTO odd VALUES ('word') RETURNING id")
        await connection.close()
    asyncio.run(insert())
    assert databases["sqlite"].query("SELECT * FROM odd") == []


@ENGINES
def test_constraints_have_postgresqls_sqlstates(gateway, kind):
    with gateway.connect(kind) as connection:
        assert [sqlstate(connection, f"INSERT INTO t VALUES {rows}")
                for rows in ("(1, 0), (1, 0)", "(1, NULL)", "(1, -1)")] == [
                    "23505", "23502", "23514"]


@ENGINES
def test_savepoints_undo_their_part(databases, gateway, kind):
    with gateway.connect(kind) as connection:
        run_all(connection, "BEGIN", "SAVEPOINT early", "SELECT * FROM t",
                "INSERT INTO t (id) VALUES (1)", "ROLLBACK TO early",
                "INSERT INTO t (id) VALUES (2)", "SAVEPOINT late")
        assert sqlstate(connection, "INSERT INTO t (id) VALUES (3), (2)") == "23505"
        run_all(connection, "ROLLBACK TO late", "RELEASE early", "INSERT INTO t (id) VALUES (4)")
        assert ids(databases[kind]) == []
        run_all(connection, "COMMIT", "BEGIN", "DELETE FROM t", "ROLLBACK")
    assert ids(databases[kind]) == [2, 4]


@pytest.mark.parametrize("level, seen", [("READ COMMITTED", 1), ("REPEATABLE READ", 0)])
def test_mariadb_honours_the_isolation_level(databases, gateway, level, seen):
    with gateway.connect("mysql") as connection:
        run_all(connection, f"BEGIN ISOLATION LEVEL {level}", "SELECT * FROM t",
                "DELETE FROM plain", "SELECT * FROM t")
        databases["mysql"].execute("INSERT INTO t (id) VALUES (1)")
        assert len(connection.execute("SELECT * FROM t").fetchall()) == seen


def test_a_reading_transaction_locks_sqlite_only_if_its_level_needs_that(databases, gateway):
    writer = databases["sqlite"].connect()
    writer.execute("PRAGMA busy_timeout = 0")
    with gateway.connect("sqlite") as connection:
        run_all(connection, "BEGIN", "SELECT * FROM t")
        writer.execute("INSERT INTO t (id) VALUES (1)")
        run_all(connection, "COMMIT", "BEGIN ISOLATION LEVEL SERIALIZABLE", "SELECT * FROM t")
        with pytest.raises(writer.OperationalError, match="locked"):
            writer.execute("INSERT INTO t (id) VALUES (2)")
    writer.close()


@pytest.mark.parametrize("statement, ending, refusal", [
    ("INSERT INTO plain VALUES (1)", "ROLLBACK", "0A000"),
    ("INSERT INTO plain VALUES (1)", "ROLLBACK TO start", "0A000"),
    ("CALL commits()", "ROLLBACK", "2D000"),
])
def test_a_rollback_that_could_not_undo_says_so(gateway, statement, ending, refusal):
    with gateway.connect("mysql") as connection:
        run_all(connection, "BEGIN", "INSERT INTO t (id) VALUES (1)", "SAVEPOINT start", statement)
        assert sqlstate(connection, ending) == refusal
        connection.close()


def test_sqlites_own_rollback_is_not_taken_for_a_savepoints(databases, gateway):
    with gateway.connect("sqlite") as connection:
        run_all(connection, "BEGIN", "INSERT INTO t (id) VALUES (1)", "SAVEPOINT s")
        assert sqlstate(connection, "INSERT OR ROLLBACK INTO t (id) VALUES (1)") == "23505"
        assert sqlstate(connection, "ROLLBACK TO s") == "40000"
        assert run_all(connection, "COMMIT", "INSERT INTO t (id) VALUES (2)")[0] == "ROLLBACK"
    assert ids(databases["sqlite"]) == [2]


def test_a_deadlock_ends_the_whole_transaction(databases, gateway):
    databases["mysql"].execute("INSERT INTO t (id) VALUES (1), (2), (3), (4), (5)")
    with gateway.connect("mysql") as victim, gateway.connect("mysql") as winner:
        run_all(victim, "BEGIN", "UPDATE t SET n = 1 WHERE id = 1", "SAVEPOINT s")
        # InnoDB gives up the transaction that has changed less.
        run_all(winner, "BEGIN", *(f"UPDATE t SET n = 2 WHERE id = {n}" for n in (2, 3, 4, 5)))
        winner.pgconn.send_query(b"UPDATE t SET n = 2 WHERE id = 1")
        assert sqlstate(victim, "UPDATE t SET n = 1 WHERE id = 2") == "40P01"
        assert sqlstate(victim, "ROLLBACK TO s") == "40000"
        assert run_all(victim, "ROLLBACK") == ["ROLLBACK"]
        winner.close()


def test_a_lost_connection_ends_the_session_and_is_not_retried(databases, gateway):
    database = databases["mysql"]
    with gateway.connect("mysql") as connection:
        run_all(connection, "BEGIN", "INSERT INTO t (id) VALUES (1)")
        [(backend,)] = database.admin(
            f"SELECT max(ID) FROM information_schema.PROCESSLIST WHERE DB = '{database.name}' "
            "AND ID <> connection_id()")
        database.admin(f"KILL {backend}")
        with pytest.raises(psycopg.OperationalError):
            connection.execute("INSERT INTO t (id) VALUES (2)")
        assert connection.closed
    assert gateway.audit("result")[-1]["sqlstate"] == "08006"
    assert ids(database) == []


def test_a_read_cannot_write_through_a_stored_function(databases, gateway):
    with gateway.connect("mysql") as connection:
        assert sqlstate(connection, "SELECT sneak()") == "25006"
        assert sqlstate(connection, "SELECT * FROM sneaky") == "25006"
        connection.execute("SELECT unlatch()")
        assert sqlstate(connection, "SELECT sneak()") == "25006"
        assert connection.execute("SELECT 'é' UNION SELECT 'x'").fetchall() == [("é",), ("x",)]
        connection.execute("BEGIN")
        assert sqlstate(connection, "SELECT sneak()") == "25006"
        # Once a transaction has written, the read's write is undone instead.
        run_all(connection, "ROLLBACK", "BEGIN", "INSERT INTO t (id) VALUES (1)", "SELECT sneak()",
                "COMMIT")
    assert ids(databases["mysql"]) == [1]


def test_stored_and_loadable_functions_are_not_harmless(databases, gateway):
    database = databases["mysql"]
    run("gcc", "-shared", "-xc", "-", "-o", database.server.folder / "loaded.so", check=True,
        input="char loaded_init() { return 0; } long long loaded() { return 1; }")
    database.admin("CREATE FUNCTION loaded RETURNS INTEGER SONAME 'loaded.so'")
    with gateway.connect("mysql-most") as connection:
        for call in ("sneak()", "SNEAK()", f"{database.name}.sneak()", "loaded('x')"):
            with pytest.raises(psycopg.Error, match="function_denied"):
                connection.execute(f"SELECT {call}")
    database.admin("DROP FUNCTION loaded")


def test_a_procedures_first_result_is_shown_and_it_runs_to_its_end(databases, gateway):
    with gateway.connect("mysql") as connection:
        assert connection.execute("CALL reports()").fetchall() == [(1,)]
        assert "not shown" in connection.notices[0][1]
        assert sqlstate(connection, "CALL fails_late()") == "P0001"
    assert ids(databases["mysql"]) == [5]


@ENGINES
def test_a_view_is_judged_by_its_own_name(gateway, kind):
    assert gateway.query(f"{kind}-few", "SELECT max(id), count(*) FROM window_on") == [(7, 1)]
    assert gateway.query(kind, "SELECT count(*) FROM window_on") == [(1,)]


def test_a_full_text_table_and_its_shadow_tables_count_as_one(gateway):
    search = "SELECT highlight(notes, 0, '[', ']') FROM notes WHERE notes MATCH 'levee'"
    assert gateway.query("sqlite-few", search) == [("[levee] holds",)]
    with pytest.raises(psycopg.Error, match="table_denied"):
        gateway.query("sqlite-most", "SELECT * FROM notes_content")


def test_an_index_counts_as_its_table(databases, gateway):
    databases["sqlite"].execute("CREATE INDEX innocent ON secret (id)")
    with pytest.raises(psycopg.Error, match="table_denied"):
        gateway.query("sqlite", "DROP INDEX innocent")


@ENGINES
def test_ddl_and_temporary_tables_work(gateway, kind):
    with gateway.connect(kind) as connection:
        run_all(connection, "CREATE TEMPORARY TABLE scratch (n integer)",
                "INSERT INTO scratch VALUES (4)", "CREATE TABLE made AS SELECT n FROM scratch",
                "ALTER TABLE made ADD COLUMN m integer NOT NULL DEFAULT 1 CHECK (m > 0)",
                "ALTER TABLE made RENAME COLUMN n TO k", "CREATE INDEX made_k ON made (k)")
        assert connection.execute("SELECT k, m FROM made, scratch WHERE n + 0 = %s",
                                  ["4"]).fetchall() == [(4, 1)]
        assert run_all(connection, "DROP TABLE made") == ["DROP TABLE"]
