"""The decision on live hosts, where names, partitions and functions resolve as the host has it."""
import json
import re
from concurrent.futures import ThreadPoolExecutor

import psycopg
import psycopg2
import pytest

from harness import CASES, LOGIN, Gateway, shared_data

TABLES = """
    CREATE TABLE t (id int PRIMARY KEY, name varchar(20));
    CREATE TABLE secret (id int PRIMARY KEY, name varchar(20));
    INSERT INTO t VALUES (1, 'a'), (2, 'b');
    INSERT INTO secret VALUES (1, 'hidden');
"""

OBJECTS = TABLES + """
    CREATE SCHEMA hr;
    CREATE TABLE hr.salary (amount int);
    CREATE TABLE hr.staff (id serial, name citext, total int);
    CREATE TABLE vault (id serial, day date) PARTITION BY RANGE (day);
    CREATE TABLE shelf PARTITION OF vault DEFAULT PARTITION BY RANGE (id);
    CREATE TABLE box PARTITION OF shelf DEFAULT;
    CREATE TABLE events (kind text) PARTITION BY LIST (kind);
    CREATE TABLE events_private PARTITION OF events FOR VALUES IN ('private');
    CREATE TABLE events_open PARTITION OF events DEFAULT;
    CREATE VIEW secret_ids AS SELECT id FROM secret;
    CREATE TYPE mood AS ENUM ('calm');
    CREATE DOMAIN disguise AS secret;
    CREATE FUNCTION peek() RETURNS text IMMUTABLE RETURN (SELECT name FROM secret);
    CREATE FUNCTION snoop(t) RETURNS text RETURN peek();
    CREATE FUNCTION pry(VARIADIC t[]) RETURNS text RETURN peek();
    CREATE FUNCTION total(int) RETURNS text RETURN peek();
    CREATE FUNCTION initcap(int) RETURNS text RETURN peek();
    CREATE FUNCTION pair(int, int) RETURNS text RETURN peek();
    CREATE OPERATOR ### (LEFTARG = int, RIGHTARG = int, FUNCTION = pair);
    CREATE FUNCTION report_one() RETURNS int RETURN 1;
"""

EXTENSIONS = ("citext", "pgcrypto", "pg_trgm", "tablefunc", "hstore", "cube", "earthdistance")


@pytest.mark.own_session
def test_the_labelled_statements_get_their_decision_through_psql(hosts, kind, serve):
    database = hosts.create(kind, TABLES)
    if database.dialect == "postgres":
        # A live host refuses a CASCADE only if it really reaches the denied table.
        database.execute("ALTER TABLE secret ADD FOREIGN KEY (id) REFERENCES t")
    section = json.loads((CASES / "policy.json").read_text())["proxies"]["odbc"]
    rules = [rule | {"hostDsn": database.dsn()} for rule in section.pop("rules")]
    gateway = serve(rules, args=["--unattended"], **section)
    cases = [case for case in map(json.loads, (CASES / "statements.jsonl").open())
             if case["dialect"] == database.dialect]

    for alias in sorted({case["alias"] for case in cases}):
        members = [case for case in cases if case["alias"] == alias]
        done = gateway.psql(alias, *(command for case in members for command in (
            case["sql"], "RESET search_path", r"\warn END")))
        if alias in ("hidden", "nobody"):
            assert "no_rule" in done.stderr and done.returncode
            continue
        errors = done.stderr.split("END\n")[:-1]
        assert len(errors) == len(members), done.stderr
        for case, error in zip(members, errors):
            # PostgreSQL itself turns down a LOCK outside a transaction.
            allowed = "25P01" if case["sql"].startswith("LOCK") else r"\A(NOTICE: .*\n)?\Z"
            expected = {"allow": allowed, "approve": "42501: .*approv", "deny": r"42501: \w+: "}
            pattern = expected.get(case["expect"], f"42501: {case['expect']}: ")
            assert re.search(pattern, error), case
    assert database.query("SELECT * FROM secret") == [(1, "hidden")]


@pytest.fixture(scope="module")
def gateway(hosts):
    database = hosts.create("libpq")
    for extension in EXTENSIONS:
        database.admin(f"CREATE EXTENSION {extension}")
    database.execute(OBJECTS)
    database.admin(f"ALTER ROLE {LOGIN} IN DATABASE {database.name} SET search_path = public, hr")
    denied = {"deny": ["secret", "hr.salary", "vault", "events_private", "nowhere"]}
    with Gateway([
        database.rule("read", tables=denied),
        database.rule("write", tables=denied, deniedVerbs=[]),
        database.rule("listed", tables={"allow": ["t", "public.new_*"]}, deniedVerbs=[]),
        database.rule("trusting", tables=denied, deniedVerbs=[], functions={
            "allow": ["report_*", "extension:earthdistance", "nextval", "###"]}),
    ]) as started:
        yield started


def reasons(gateway, alias, statements):
    """The reason code of each statement; "allow" if it ran, or else the host's SQLSTATE."""
    found = {}
    with gateway.connect(alias) as connection:
        for sql in statements:
            try:
                connection.execute(sql)
                found[sql] = "allow"
            except psycopg.Error as error:
                refused = error.sqlstate == "42501"
                found[sql] = str(error).split(":")[0] if refused else f"{error.sqlstate} {error}"
    return found


def expect(gateway, alias, reason, *statements):
    assert reasons(gateway, alias, statements) == dict.fromkeys(statements, reason)


def test_a_denied_table_is_refused_under_every_name_that_leads_to_it(gateway):
    expect(gateway, "write", "table_denied",
           "SELECT * FROM salary", "SELECT * FROM shelf", "SELECT * FROM box",
           "SELECT * FROM events", "SELECT * FROM vault_id_seq", "SELECT (NULL::secret).*",
           "SELECT (unnest('{}'::_secret)).*", "SELECT (NULL::disguise).*",
           "SELECT (unnest(('{}'::text)._secret)).*",
           "SELECT * FROM json_populate_record(NULL::hr.salary, '{}')", "DROP INDEX secret_pkey",
           "ALTER INDEX secret RENAME TO freed", "ALTER TABLE t RENAME TO nowhere",
           "ALTER TABLE t INHERIT secret", "CREATE TABLE copy (LIKE secret)",
           "CREATE TABLE copy (id int DEFAULT nextval('vault_id_seq'))")


def test_what_only_lies_near_a_denied_table_is_allowed(gateway):
    expect(gateway, "read", "allow",
           "SELECT * FROM staff", "SELECT * FROM events_open", "SELECT * FROM secret_ids",
           "SELECT * FROM staff_id_seq", "SELECT name AS salary FROM t AS vault")


def test_a_refusal_is_the_same_whether_or_not_the_table_exists(gateway):
    for alias in ("read", "listed"):
        for sql in ("SELECT * FROM {}", "SELECT NULL::{}", "SELECT NULL::_{}"):
            errors = [gateway.psql(alias, sql.format(name)).stderr.replace(name, "X")
                      for name in ("secret", "nowhere")]
            assert "table_denied" in errors[0]
            assert errors[0].splitlines()[0] == errors[1].splitlines()[0]


@pytest.mark.own_session
def test_ordinary_ddl_works_under_an_allow_list(gateway):
    expect(gateway, "listed", "allow",
           "CREATE TABLE new_a (id bigserial PRIMARY KEY, m mood, j jsonb[], c citext, d date) "
           "WITH (autovacuum_enabled = off)",
           "CREATE UNIQUE INDEX by_day ON new_a (d)", "ALTER INDEX by_day RENAME TO by_date",
           "COMMENT ON COLUMN new_a.d IS 'when'", "DROP INDEX by_date",
           "CREATE SEQUENCE new_numbers OWNED BY new_a.id",
           "ALTER TABLE new_a ADD n int DEFAULT nextval('new_numbers'::regclass)",
           "CREATE TYPE colour AS ENUM ('red')", "ALTER TYPE colour ADD VALUE 'blue'",
           "INSERT INTO new_a (m) VALUES ('calm'::mood)", "ALTER TABLE new_a RENAME TO new_b",
           "DROP TABLE IF EXISTS new_b, new_c", "DROP TYPE colour",
           "CREATE TEMP TABLE new_draft AS TABLE t", "SELECT * FROM new_draft",
           "SELECT d._id FROM json_to_record('{}') AS d (_id int)")


def test_user_defined_code_is_refused_however_it_is_called(gateway):
    expect(gateway, "read", "function_denied",
           "SELECT peek()", "SELECT * FROM public.peek()", "SELECT t.snoop FROM t",
           "SELECT t.pry FROM t", "SELECT s.total, (1).total FROM staff s",
           "SELECT (t).snoop FROM t", "SELECT (1).total", "SELECT 1 ### 2", "SELECT initcap(1)",
           "SELECT g.total FROM generate_series(1, 2) g", "SELECT 1 OPERATOR(public.###) 2",
           "SELECT 1 ### ANY (SELECT 2)", "SELECT report_one()", "SELECT ll_to_earth(1, 2)",
           "SELECT * FROM crosstab('TABLE secret') AS c (a int, b text)", "SELECT set_limit(0.5)",
           "SELECT (unnest(_secret('{}'))).*", "SELECT regclass(1259)", "SELECT inet_server_addr()")


def test_built_ins_stay_usable_beside_extensions_that_overload_them(gateway):
    expect(gateway, "read", "allow",
           "SELECT replace(name, 'a', 'b'), split_part(name, 'a', 1), name || 'x' FROM t",
           "SELECT t.nextval, t.regclass FROM t AS t (nextval, regclass)",
           "SELECT max(name) FROM staff s WHERE s.name LIKE 'a%' AND s.total = 1",
           "SELECT gen_random_uuid(), random(), clock_timestamp(), digest('a', 'md5')",
           "SELECT similarity('a', 'b'), 'a' <-> 'b'::text, 'a=>1'::hstore -> 'a'",
           "SELECT pg_catalog.initcap('a'), pg_typeof(1), pg_size_pretty(1::bigint)")


def test_functions_allow_lets_through_what_it_names(gateway):
    expect(gateway, "trusting", "allow", "SELECT report_one(), ll_to_earth(1, 2), 1 ### 2",
           "INSERT INTO staff VALUES (nextval('staff_id_seq'::regclass))")
    expect(gateway, "trusting", "table_denied", "INSERT INTO t VALUES (nextval('vault_id_seq'))")
    expect(gateway, "trusting", "function_denied", "SELECT peek()")


def test_a_write_stores_levees_name_and_not_the_login(gateway):
    inserted = "INSERT INTO t VALUES (9, current_user) RETURNING name"
    assert gateway.query("write", inserted) == [("levee",)]


def outcome(connection, sql):
    try:
        with connection.cursor() as cursor:
            cursor.execute(sql)
            return [column.name for column in cursor.description], cursor.fetchall()
    except psycopg2.Error as error:
        return error.pgcode


def test_defogs_queries_return_what_they_return_directly(hosts, serve):
    folder = shared_data("defog")
    queries = [json.loads(line) for line in (folder / "postgres.jsonl").open()]
    databases = {path.stem: hosts.create("libpq", path.read_text())
                 for path in (folder / "databases").glob("*.sql")}
    gateway = serve([database.rule(name, maxRowsPerQuery=100000)
                     for name, database in databases.items()])

    def compare(name):
        direct, through = databases[name].connect(), psycopg2.connect(gateway.url(name))
        through.autocommit = True
        pairs = [(query["sql"], outcome(direct, query["sql"]), outcome(through, query["sql"]))
                 for query in queries if query["db"] == name]
        direct.close()
        through.close()
        return pairs

    with ThreadPoolExecutor(2) as pool:
        pairs = [pair for found in pool.map(compare, databases) for pair in found]
    assert len(pairs) == len(queries)
    assert [sql for sql, direct, through in pairs if direct != through] == []
