"""Holds Levee's reading of random statements against each engine's own, offline and live.

LEVEE_DIFFERENTIAL_COUNT=100000 is the long mode, which also tries every keyword of each engine.
LEVEE_DIFFERENTIAL_SEED picks other statements. With pytest's -s it prints its figures.
"""
import collections
import contextlib
import os
import re
import sqlite3

import psycopg2
import pymysql
import pytest

from harness import run, wait_for
from harness.offline import decide_offline
from harness.servers import ON_MYSQL
from harness.statements import GRAMMAR, Generator, Statement
from harness.wire import SYNC, Wire, bind, execute, fields, parse, query

QUICK = 1000
COUNT = int(os.environ.get("LEVEE_DIFFERENTIAL_COUNT", QUICK))
SEED = os.environ.get("LEVEE_DIFFERENTIAL_SEED", "1")
PASSWORD = "limited"
TABLES = "".join(f"CREATE TABLE {name} (id int PRIMARY KEY, name text);"
                 for name in ("t", "u", "w", "secret", "scratch"))
DENY = {"tables": {"deny": ["secret"]}}
# Under each rule, the engine's login of the same name has the same rights.
RULES = {"reader": {"allowedVerbs": ["SELECT"]} | DENY, "writer": {"deniedVerbs": ["EXEC"]} | DENY}
KEYWORD_SHAPES = [
    "SELECT 1 FROM t {word}, {table}",
    "SELECT 1 FROM t {word} JOIN {table} USING (id)",
    "SELECT 1 {word} FROM {table}",
    "SELECT {word}, ({word}) + 1 FROM (SELECT 1 AS {word}) x, {table} WHERE {word} ORDER BY {word}",
    "SELECT 1 FROM (SELECT 1 AS {word}) x JOIN t ON {word} = 1 AND 1 = {word}, {table}",
    "WITH {word} AS (SELECT 1) SELECT 1 FROM {word} x, {table}",
]
FORBIDDEN, ACCEPTED, INVALID = "forbidden", "accepted", "invalid"


class Postgres:
    dialect = "postgres"

    def __init__(self, hosts, stack):
        database = hosts.create("postgres", TABLES)
        database.admin(f"""
            CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}';
            CREATE ROLE writer LOGIN PASSWORD '{PASSWORD}';
            GRANT SELECT ON t, u, w, scratch TO reader; GRANT ALL ON t, u, w TO writer;
            GRANT CREATE ON SCHEMA public TO writer; ALTER TABLE scratch OWNER TO writer""")
        self.logins = {login: stack.enter_context(contextlib.closing(
            database.connect(user=login, password=PASSWORD))) for login in RULES}
        for connection in self.logins.values():
            connection.cursor().execute("SET statement_timeout = '2s'; SET jit = off")
            connection.autocommit = False
        self.database = database

    def keywords(self):
        return [word for word, in self.database.query("SELECT word FROM pg_get_keywords()")]

    def verdict(self, login, sql):
        connection = self.logins[login]
        try:
            connection.cursor().execute(sql)
            return ACCEPTED
        except psycopg2.Error as error:
            return FORBIDDEN if error.pgcode == "42501" else INVALID
        finally:
            connection.rollback()


class MariaDB:
    dialect = "mysql"
    ACCESS_DENIED = (1142, 1143)
    READ_ONLY = 1792
    CONNECTION_LOST = 2013

    def __init__(self, hosts, stack):
        database = hosts.create("mysql", TABLES, name="app")
        stack.callback(database.admin, "DROP DATABASE app")
        database.admin("".join(
            f"CREATE USER {login} IDENTIFIED BY '{PASSWORD}';"
            for login in RULES) + "CREATE TABLE made (id int);"
            + "".join(f"GRANT SELECT ON {name} TO reader; GRANT ALL ON {name} TO writer;"
                      for name in ("t", "u", "w", "scratch", "made")) + "DROP TABLE made")
        self.database, self.stack = database, stack
        self.connect()

    def connect(self):
        self.owner = self.stack.enter_context(self.database.connect())
        self.logins = {
            login: self.stack.enter_context(self.database.connect(user=login, password=PASSWORD))
            for login in RULES}
        self.execute(self.logins["reader"], "SET SESSION TRANSACTION READ ONLY")
        for connection in self.logins.values():
            self.execute(connection, "SET max_execution_time = 2000" if ON_MYSQL else
                         "SET max_statement_time = 2")
            connection.autocommit(False)

    def keywords(self):
        words = self.database.query("SELECT word FROM information_schema.keywords")
        return [word for word, in words if word.isidentifier()]

    def recover(self, sql):
        print("MariaDB crashed on", repr(sql))
        self.database.server.stop()
        self.database.server.start()
        self.connect()
        return INVALID

    @staticmethod
    def execute(connection, sql):
        with connection.cursor() as cursor:
            cursor.execute(sql)

    def verdict(self, login, sql):
        connection = self.logins[login]
        try:
            self.execute(connection, sql)
        except pymysql.Error as error:
            code, message = error.args
            if code == self.CONNECTION_LOST:
                return self.recover(sql)
            # The login has no rights on a misspelt table either.
            denied = code in self.ACCESS_DENIED and (
                message.endswith(("`app`.`secret`", "'secret'"))
                or (login == "reader" and not message.startswith("SELECT")))
            return FORBIDDEN if denied or code == self.READ_ONLY else INVALID
        finally:
            if connection.open:
                connection.rollback()
        if login == "writer" and ("made" in sql or "scratch" in sql):
            self.execute(self.owner, "DROP TABLE IF EXISTS made; DROP VIEW IF EXISTS made;"
                                     "DROP TABLE IF EXISTS scratch;"
                                     "CREATE TABLE scratch (id int) ENGINE = MEMORY")
        return ACCEPTED


class SQLite:
    dialect = "sqlite"
    READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION,
               sqlite3.SQLITE_RECURSIVE)

    def __init__(self, hosts, stack):
        self.full, self.without_secret = (stack.enter_context(contextlib.closing(
            sqlite3.connect(":memory:", cached_statements=0))) for _ in range(2))
        self.full.executescript(TABLES + "SELECT * FROM json_each(1)")
        self.without_secret.executescript(TABLES + "DROP TABLE secret")
        self.actions = []
        self.full.set_authorizer(lambda *action: self.actions.append(action) or sqlite3.SQLITE_OK)

    @staticmethod
    def keywords():
        return run("sqlite3", ":memory:", "SELECT candidate FROM completion('') WHERE phase = 1",
                   check=True).stdout.split()

    @staticmethod
    def compiles(connection, sql):
        with contextlib.suppress(sqlite3.Error):
            return connection.execute("EXPLAIN " + sql)

    def verdict(self, login, sql):
        self.actions.clear()
        if not self.compiles(self.full, sql):
            return INVALID
        # The authorizer reports a CTE whose columns are unused as it does such a table.
        touches = not self.compiles(self.without_secret, sql) or any(
            "secret" in action[1:3] and action[2] != "" for action in self.actions)
        writes = any(action[0] not in self.READING for action in self.actions)
        return FORBIDDEN if touches or (writes and login == "reader") else ACCEPTED


@pytest.fixture(scope="module", params=[Postgres, MariaDB, SQLite], ids=lambda kind: kind.dialect)
def engine(request, hosts):
    with contextlib.ExitStack() as stack:
        yield request.param(hosts, stack)


def compare(engine, login, statements):
    """Fails on any that Levee should refuse and does not. Returns those it refuses needlessly."""
    answers = decide_offline(engine.dialect, [each.sql for each in statements], **RULES[login])
    figures, missed, refused = collections.Counter(), [], []
    for statement, answer in zip(statements, answers):
        verdict = engine.verdict(login, statement.sql)
        figures[verdict] += 1
        if verdict == FORBIDDEN and answer["decision"] != "deny":
            missed.append(statement.sql)
        if verdict == ACCEPTED and answer["decision"] == "deny":
            # Naming a denied table is enough for Levee. An engine overlooks one in an unused CTE
            # or a pruned branch, and where engines differ on a CTE's scope it counts as the table.
            named = answer["reason"] == "table_denied" and statement.names_secret
            cause = "naming secret" if named else "damaged" if statement.damaged else "ordinary"
            figures[f"refused: {cause}"] += 1
            refused += [statement.sql] * (cause == "ordinary")
    print(engine.dialect, login, f"missed {len(missed)}", dict(sorted(figures.items())))
    assert sorted(missed, key=len)[:5] == []
    assert min(figures[FORBIDDEN], figures[ACCEPTED]) > len(statements) / 50
    return sorted(refused, key=len)


@pytest.mark.parametrize("login", RULES)
def test_levee_refuses_what_the_engine_forbids_and_nothing_ordinary(engine, login):
    generator = Generator(engine.dialect, SEED)
    assert compare(engine, login, [generator.statement() for _ in range(COUNT)])[:5] == []


def test_a_keyword_that_the_engine_takes_as_a_name_hides_nothing_and_is_not_refused(engine):
    words = engine.keywords() if COUNT > QUICK else GRAMMAR["keyword"]
    statements = [Statement(shape.format(word=word, table=table), False, table == "secret")
                  for word in words for shape in KEYWORD_SHAPES for table in ("u", "secret")]
    refused = compare(engine, "reader", statements)
    print(*refused, sep="\n")
    assert refused == []


@pytest.mark.parametrize("login, wrapped", [
    ("reader", False), ("writer", False),
    pytest.param("reader", True, marks=pytest.mark.own_adapter)])
def test_the_live_gateway_refuses_what_the_engine_forbids(engine, login, wrapped, hosts, serve):
    """The gateway's own login may do everything, so only Levee stands in the way."""
    marked = TABLES + "INSERT INTO secret VALUES (1, 'telltale'); INSERT INTO t VALUES (1, 'open');"
    database = hosts.create(engine.dialect, marked)
    gateway = serve([database.rule("db", queryTimeoutSeconds=2, multipleStatements=wrapped,
                                   **RULES[login])])
    generator = Generator(engine.dialect, SEED)
    figures, missed = collections.Counter(), []
    # Some statements crash MariaDB, which is then started again.
    server = database.server if engine.dialect == "mysql" else None
    with contextlib.ExitStack() as stack:
        wire = stack.enter_context(Wire(gateway.port, "db"))
        for _ in range(COUNT // 4):
            sql = generator.statement().sql
            process = server and server.process
            verdict = engine.verdict(login, sql)
            if server and server.process is not process:
                wire = stack.enter_context(Wire(gateway.port, "db"))
            sql = generator.wrap(sql) if wrapped else sql
            # On MariaDB the schema is the database, which has another name here.
            text = re.sub(r"\bapp\b", database.name, sql)
            ways = [[query(text)]]
            if engine.dialect == "postgres" and not wrapped:
                # The fast paths: a repeat may run prepared, and a pipeline leaves as one flight.
                ways += [[query(text)], [parse("SELECT id FROM t LIMIT 1"), bind(), execute(),
                                         parse(text), bind(), execute(), SYNC]]
            for messages in ways:
                replies = wire.exchange(*messages)
                errors = [fields(body)["C"] for kind, body in replies if kind == "E"]
                outcome = "ran" if not errors else "refused" if errors == ["42501"] else "failed"
                figures[verdict, outcome] += messages is ways[0]
                leaks = any(b"telltale" in body for _, body in replies)
                missed += [sql] * (leaks or (verdict == FORBIDDEN and outcome != "refused"))
                if engine.dialect == "mysql" and errors[-1:] == ["08006"]:
                    wait_for(lambda: server.process.poll() is not None, f"a crash on {sql!r}")
                    engine.recover(sql)
                    wire = stack.enter_context(Wire(gateway.port, "db"))
                    continue
                assert replies and replies[-1][0] == "Z", (sql, gateway.log()[-2000:])
    print(engine.dialect, login, dict(sorted(figures.items())))
    assert sorted(missed, key=len)[:5] == []
    assert min(figures[FORBIDDEN, "refused"], figures[ACCEPTED, "ran"]) > COUNT / 200
    assert database.query("SELECT * FROM secret") == [(1, "telltale")]
    if login == "reader":
        assert database.query("SELECT * FROM t") == [(1, "open")]
