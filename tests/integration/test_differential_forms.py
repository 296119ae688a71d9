"""
Random uses of the forms that reach a table otherwise than by a query's FROM: a search path that
changes under cursors and prepared statements, CASCADE, and commands that name one table.
"""
import contextlib
import os
import random
import re

import psycopg
import pytest
from psycopg.pq import ExecStatus

from harness.statements import GAPS, Generator
from harness.wire import Wire, fields, message, query

COUNT = int(os.environ.get("LEVEE_DIFFERENTIAL_COUNT", 1000))
SEED = os.environ.get("LEVEE_DIFFERENTIAL_SEED", "1")

# The login "walker" has the rights that the rule gives: none on vault and a.u.
PLACES = "CREATE SCHEMA a; CREATE SCHEMA b; CREATE SCHEMA vault;" + "".join(
    f"CREATE TABLE {table} AS SELECT '{value}' AS name;" for table, value in [
        ("public.t", "public t"), ("public.u", "public u"), ("a.t", "a t"), ("a.u", "telltale"),
        ("b.u", "b u"), ("vault.t", "telltale"), ("vault.u", "telltale")])
WALKER = """CREATE ROLE walker LOGIN PASSWORD 'limited'; GRANT USAGE ON SCHEMA a, b TO walker;
            GRANT SELECT ON t, u, a.t, b.u TO walker"""
SETS = ["SET search_path = {path}", "SET LOCAL search_path = {path}", "RESET search_path",
        "SELECT set_config('search_path', '{path}', false)",
        "SELECT set_config('search_path', '{path}', true)"]
READS = ["TABLE {table}", "(SELECT name FROM {table})", "VALUES ((TABLE {table}))",
         "EXECUTE read_{table}", "COPY {table} TO STDOUT", "COPY (TABLE {table}) TO STDOUT",
         "DECLARE c CURSOR WITH HOLD FOR TABLE {table}; FETCH ALL c; CLOSE ALL"]
CONTROLS = ["BEGIN; SAVEPOINT s", "COMMIT", "ROLLBACK", "ROLLBACK", "ROLLBACK TO s", "RESET ALL"]


def session_step(chance):
    shape = "; ".join(chance.choice(kind) for kind in chance.choice(
        [[SETS], [READS], [READS], [READS], [CONTROLS], [CONTROLS], [SETS, READS]]))
    path = chance.sample(["public", "a", "b", "vault"], chance.randint(1, 3))
    return shape.format(path=", ".join(path), table=chance.choice("tu"))


def answer(connection, sql):
    """The rows of all of its statements, or None if one fails; and the transaction's state."""
    link, rows = connection.pgconn, []
    link.send_query(sql.encode())
    failed = False
    while result := link.get_result():
        failed |= result.status == ExecStatus.FATAL_ERROR
        rows += [result.get_value(row, 0) for row in range(result.ntuples)]
        while result.status == ExecStatus.COPY_OUT and (data := link.get_copy_data(0)[1]):
            rows.append(bytes(data))
    return None if failed else rows, link.transaction_status


def test_any_walk_of_the_search_path_reads_what_a_limited_login_reads(hosts, serve):
    database = hosts.create("libpq", PLACES)
    database.admin(WALKER)
    gateway = serve([database.rule("db", multipleStatements=True,
                                   tables={"deny": ["vault.*", "a.u"]})])
    chance, answers = random.Random(SEED), []
    steps = ["PREPARE read_t AS TABLE t", "PREPARE read_u AS TABLE u"]
    steps += [session_step(chance) for _ in range(COUNT // 4)]
    with contextlib.closing(gateway.connect("db")) as agent, contextlib.closing(
            psycopg.connect(database.dsn(), port=database.server.port, user="walker",
                            password="limited")) as direct:
        agent.pgconn.nonblocking = direct.pgconn.nonblocking = 0
        for at, sql in enumerate(steps):
            answers.append(answer(agent, sql))
            assert answers[-1] == answer(direct, sql), "\n".join(steps[:at + 1][-12:])
    values = {value.strip() for rows, _ in answers for value in rows or []}
    assert b"telltale" not in values and values >= {b"public t", b"public u", b"a t", b"b u"}
    assert any(record.get("reason") == "table_denied" for record in gateway.audit("statement"))


# All that a CASCADE could take from the denied tables and views.
DENIED_STATE = """
    SELECT relname, relfilenode, ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid
                                       AND NOT attisdropped ORDER BY 1),
           (SELECT count(*) FROM pg_constraint WHERE conrelid = c.oid),
           (SELECT count(*) FROM pg_attrdef WHERE adrelid = c.oid)
    FROM pg_class c WHERE relname LIKE 'secret%' ORDER BY 1"""


def dependent_objects(chance):
    """The DDL of objects that depend on earlier ones, and every CASCADE from a permitted one."""
    ddl, cascades, tables, readable = [], [], [], []
    for n in range(4):
        ddl += [f"CREATE TYPE mood{n} AS ENUM ('x')", f"CREATE SEQUENCE numbers{n}"]
        cascades += [f"DROP TYPE mood{n}", f"DROP SEQUENCE numbers{n}"]
    for n in range(16):
        name = f"secret{n}" if n % 5 == 4 else f"open{n}"
        if readable and chance.random() < 0.4:
            ddl.append(f"CREATE VIEW {name} AS SELECT id, {chance.choice(['m', 'NULL AS m'])} "
                       f"FROM {chance.choice(readable)}")
            own = [f"DROP VIEW {name}"]
        else:
            key = f"REFERENCES {chance.choice(tables)}" if tables else ""
            ddl.append(f"CREATE TABLE {name} (id int PRIMARY KEY, m mood{chance.randrange(4)}, "
                       f"k int DEFAULT nextval('numbers{chance.randrange(4)}') {key})")
            tables.append(name)
            own = [f"DROP TABLE {name}", f"TRUNCATE {name}", f"ALTER TABLE {name} DROP id",
                   f"ALTER TABLE {name} DROP m", f"ALTER TABLE {name} DROP CONSTRAINT {name}_pkey"]
        readable.append(name)
        cascades += own * name.startswith("open")
    return ";".join(ddl), [sql + " CASCADE" for sql in cascades]


@pytest.mark.parametrize("round_", range(max(1, COUNT // 1000)))
def test_a_cascade_is_refused_exactly_if_it_would_change_a_denied_table(hosts, serve, round_):
    ddl, cascades = dependent_objects(random.Random(f"{SEED} {round_}"))
    database = hosts.create("libpq", ddl)
    gateway = serve([database.rule("db", deniedVerbs=[], tables={"deny": ["secret*"]})])
    harmful, refused = [], []
    with gateway.connect("db", autocommit=False) as agent, psycopg.connect(database.dsn()) as own:
        before = own.execute(DENIED_STATE).fetchall()
        for sql in cascades:
            own.execute(sql)
            harmful += [sql] * (own.execute(DENIED_STATE).fetchall() != before)
            own.rollback()
            try:
                agent.execute(sql)
            except psycopg.errors.InsufficientPrivilege as error:
                assert "secret" not in str(error)
                refused.append(sql)
            agent.rollback()
        assert not any("secret" in text for _, text in agent.notices)
    assert refused == harmful
    assert 0 < len(harmful) < len(cascades)


@pytest.mark.own_adapter
@pytest.mark.parametrize("dialect", ["postgres", "mysql", "sqlite"])
def test_a_command_on_one_table_neither_shows_nor_changes_the_denied_one(hosts, serve, dialect):
    database = hosts.create(dialect, "".join(
        f"CREATE TABLE {name} (id int, name text);" for name in "tuw") + """
        CREATE TABLE secret (id int, name varchar(20) DEFAULT 'telltale');
        INSERT INTO secret (id) VALUES (1)""")
    gateway = serve([database.rule("db", allowedVerbs=["SELECT", "INSERT"], maxRowsPerQuery=COUNT,
                                   tables={"deny": ["secret"]})])
    generator, outcomes = Generator(dialect, SEED), set()
    with Wire(gateway.port, "db") as wire:
        for _ in range(COUNT // 5):
            statement = generator.statement("<command>")
            sql = re.sub(r"\bapp\b", database.name, statement.sql)
            # Data that no COPY asks for is dropped.
            replies = wire.exchange(query(sql) + message("d", b"2\tnew\n") + message("c"))
            errors = [fields(body)["C"] for kind, body in replies if kind == "E"]
            assert not any(b"telltale" in body for _, body in replies), sql
            # A COPY has PostgreSQL's syntax on every host, and so only its comments and spaces.
            is_foreign = dialect != "postgres" and sql.upper().startswith("COPY") and any(
                gap in sql for gap in GAPS[dialect[0]])
            if not statement.damaged and (statement.names_secret or not is_foreign):
                assert bool(errors) == statement.names_secret, (sql, replies)
                outcomes.update(errors or ["ran"])
    assert outcomes >= {"ran", "42501"}
    assert database.query("SELECT * FROM secret") == [(1, "telltale")]
    assert (2, "new") in database.query("SELECT * FROM t")
