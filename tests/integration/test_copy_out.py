"""COPY TO STDOUT: PostgreSQL's own bytes on every host, under the checks and caps of a SELECT."""
import contextlib

import psycopg
import pytest

from harness import Gateway
from harness.copying import AWKWARD, FORMATS, copy_out, failure, with_rows
from harness.wire import SYNC, Wire, bind, describe, execute, parse, query

pytestmark = pytest.mark.own_adapter

TABLES = """
    CREATE TABLE t (id int PRIMARY KEY, name varchar(200));
    CREATE TABLE derived (id int, twice int GENERATED ALWAYS AS (id * 2) STORED, name varchar(9));
    INSERT INTO derived (id, name) VALUES (1, 'a');
    CREATE TABLE secret (id int);
    CREATE TABLE digit (d int);
    INSERT INTO digit VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
"""
POSTGRES_TABLES = """
    CREATE TABLE typed AS SELECT 1.50 AS n, '\\x00ff5c'::bytea AS b, ARRAY['a b', NULL] AS a,
        timestamptz '2020-01-02 03:04:05+00' AS at, '{"k": "\\t"}'::jsonb AS j, true AS flag;
    CREATE TABLE empty (id int);
    CREATE TABLE parent (id int); CREATE TABLE child () INHERITS (parent);
    INSERT INTO parent VALUES (1); INSERT INTO child VALUES (2);
    CREATE TABLE parted (id int) PARTITION BY RANGE (id);
    CREATE TABLE part PARTITION OF parted DEFAULT; INSERT INTO parted VALUES (1);
"""
MANY = "SELECT a.d, 'some text that fills the row' FROM digit a, digit b, digit c, digit e, digit f"


@contextlib.contextmanager
def serving(database):
    rule = database.rule("db", allowedVerbs=["SELECT", "DELETE"], maxRowsPerQuery=10 ** 6,
                         tables={"deny": ["secret"]})
    with Gateway([rule, rule | {"alias": "three", "maxRowsPerQuery": 3},
                  rule | {"alias": "small", "maxResultBytes": 500_000}],
                 dangerousPatterns=["COPY digit (d)"]) as gateway:
        gateway.database = database
        with gateway.connect("db") as gateway.client:
            yield gateway


@pytest.fixture(scope="module")
def reference(hosts):
    database = with_rows(hosts.create("libpq", TABLES + POSTGRES_TABLES))
    with serving(database) as gateway, psycopg.connect(database.dsn(),
                                                       autocommit=True) as gateway.direct:
        yield gateway


@pytest.fixture(scope="module")
def gateway(hosts, kind):
    with serving(with_rows(hosts.create(kind, TABLES))) as gateway:
        yield gateway


def test_every_format_gives_postgresqls_messages(gateway, reference):
    subjects = ["t", '"t" ("name", id)', "t (name)", "derived",
                "(SELECT name AS n, id, name FROM t WHERE id < 0)",
                "(SELECT id, name /* ) */ FROM t ORDER BY id DESC LIMIT 5)"]
    forcing = ["(FORMAT csv, FORCE_QUOTE *, HEADER)", "CSV FORCE QUOTE name"]
    for subject in subjects:
        for options in FORMATS + forcing:
            if subject.startswith("(") and options.startswith("USING"):
                continue
            sql = f"COPY {subject} TO STDOUT {options};"
            assert copy_out(gateway.client, sql) == copy_out(reference.direct, sql), sql


def test_postgresqls_types_and_tables_are_copied_as_it_does(reference):
    for subject in ["typed", "public.typed (j, b)", "empty", "parent", "derived", "t",
                    "(SELECT * FROM parted)", "(SELECT FROM t)"]:
        for form in ["COPY {} TO STDOUT", "COPY {} TO STDOUT CSV HEADER",
                     "COPY {} TO STDOUT (FORMAT 'binary')", "copy {} to stdout binary"]:
            sql = form.format(subject)
            assert copy_out(reference.client, sql) == copy_out(reference.direct, sql), sql
    assert failure(copy_out, reference.client, "COPY parted TO STDOUT").sqlstate == "42809"


def test_a_copy_that_would_be_cut_fails(gateway):
    for alias, sql in (("three", "COPY t TO STDOUT"), ("small", f"COPY ({MANY}) TO STDOUT")):
        with gateway.connect(alias) as client:
            assert failure(copy_out, client, sql).sqlstate == "54000"
            assert len(copy_out(client, "COPY (SELECT id FROM t LIMIT 3) TO STDOUT")[0]) == 3


@pytest.mark.not_on_mysql  # it has no RETURNING
def test_a_write_whose_rows_would_be_cut_is_undone(gateway, kind):
    with gateway.connect("three") as client:
        error = failure(copy_out, client, "COPY (DELETE FROM t RETURNING id) TO STDOUT")
    assert error.sqlstate == "54000"
    assert gateway.database.query("SELECT count(*) FROM t") == [(len(AWKWARD),)]


def test_a_large_copy_is_whole_and_counted_in_the_trail(gateway):
    rows, count = copy_out(gateway.client, f"COPY ({MANY}) TO STDOUT")
    assert count == len(rows) == gateway.audit("result")[-1]["rows"] == 100_000
    assert set(rows) == {b"%d\tsome text that fills the row\n" % d for d in range(10)}
    assert gateway.audit("statement")[-1]["sql"].startswith("COPY (SELECT")


def test_catalogs_inside_a_copy_are_filtered(gateway):
    for subject in ("(SELECT table_name FROM information_schema.tables)",
                    "information_schema.tables (table_name)", "pg_catalog.pg_class (relname)",
                    "pg_catalog.pg_class", "levee_catalog.tables"):
        data = b"".join(copy_out(gateway.client, f"COPY {subject} TO STDOUT")[0])
        assert b"derived" in data and b"secret" not in data, subject


@pytest.mark.parametrize("sql, words", [
    ("COPY secret TO STDOUT", "table_denied"),
    ("COPY (SELECT * FROM t, secret) TO STDOUT", "table_denied"),
    ("COPY t FROM STDIN", "verb_not_allowed"),
    ("COPY t TO 't.csv'", "dangerous_pattern"),
    ("COPY t FROM PROGRAM 'true'", "dangerous_pattern"),
    ("COPY digit (d) TO STDOUT", "the policy forbids"),
    ("COPY t TO STDOUT; DELETE FROM t", "multiple_statements"),
    ("COPY (SELECT 1; DELETE FROM t) TO STDOUT", "multiple_statements"),
    ("COPY (DELETE FROM t) TO STDOUT", "needs RETURNING"),
    ("COPY (SELECT $1) TO STDOUT", "no parameters"),
    ("COPY t (id, id) TO STDOUT", "twice"),
    ("COPY t TO STDOUT (FORMAT json)", "text, csv or binary"),
    ("COPY t TO STDOUT (DELIMITER '\\t')", "one-byte"),
    ("COPY t TO STDOUT (QUOTE '|')", "only with FORMAT csv"),
    ("COPY t TO STDOUT (ENCODING 'latin1')", "UTF-8"),
    ("COPY t TO STDOUT WHERE id = 1", "no WHERE"),
    ("COPY t (nothing) TO STDOUT", "does not exist"),
    ("COPY t TO STDOUT CSV FORCE QUOTE nothing", "no column"),
])
def test_a_refusal_names_its_cause(gateway, sql, words):
    assert words in str(failure(copy_out, gateway.client, sql))


def test_the_extended_protocol_says_no_data_and_ignores_a_row_limit(gateway):
    with Wire(gateway.port, "db") as wire:
        for rows in (0, 1):
            assert wire.ask(parse("COPY (SELECT d FROM digit WHERE d < 2) TO STDOUT"),
                            describe("S"), bind(results=[1]), describe("P"), execute(rows=rows),
                            SYNC) == [
                "1", "t", "n", "2", "n", "H", "d", "d", "c", "C COPY 2", "Z I"]
        assert wire.ask(query("COPY derived TO STDOUT")) == ["H", "d", "c", "C COPY 1", "Z I"]


def test_psql_writes_a_file(gateway, tmp_path):
    done = gateway.psql("db", f"\\copy derived to '{tmp_path}/out.csv' csv header")
    assert (done.stdout, done.stderr) == ("COPY 1\n", "")
    assert (tmp_path / "out.csv").read_text() == "id,name\n1,a\n"
