"""CASCADE under table rules: Levee's verdict against what the host really changes."""
import psycopg
import pytest

from harness import Gateway
from harness.offline import decide_offline

# Each object is made twice: what depends on the first is permitted, and on the second denied.
PAIR = """
    CREATE TABLE {n}_keyed (id int PRIMARY KEY, spare int); CREATE TABLE {n}_viewed (a int, b int);
    CREATE TYPE {n}_mood AS ENUM ('x'); CREATE SEQUENCE {n}_numbers; CREATE SCHEMA {n}_schema;
    CREATE FUNCTION {n}_f(int) RETURNS bool IMMUTABLE LANGUAGE sql RETURN true;
    CREATE FUNCTION {n}_g(int) RETURNS bool IMMUTABLE LANGUAGE sql RETURN true;
    CREATE FUNCTION {n}_h(int) RETURNS bool IMMUTABLE LANGUAGE sql RETURN true;
    CREATE FUNCTION {n}_t() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
    CREATE DOMAIN {n}_domain AS int CHECK ({n}_g(VALUE)); CREATE TABLE {n}_row (id int);
    CREATE TABLE {n}_coded (code int); CREATE UNIQUE INDEX {n}_index ON {n}_coded (code);
    CREATE TABLE {n}_parts (id int, a int) PARTITION BY LIST (id);
    CREATE TABLE {n}_part PARTITION OF {n}_parts DEFAULT;
    CREATE TABLE {n}_between (id int PRIMARY KEY REFERENCES {n}_keyed);
    CREATE TABLE {user} (id serial, k int REFERENCES {n}_between, m {n}_mood[], d {n}_domain,
        n int DEFAULT nextval('{n}_numbers'), r {n}_row, c int REFERENCES {n}_coded (code));
    CREATE INDEX ON {user} ({n}_f(id)); CREATE POLICY p ON {user} USING ({n}_h(id));
    CREATE TRIGGER t BEFORE INSERT ON {user} FOR EACH ROW EXECUTE FUNCTION {n}_t();
    CREATE VIEW {n}_view AS SELECT a FROM {n}_viewed; CREATE VIEW {user}_1 AS TABLE {n}_view;
    CREATE VIEW {user}_2 AS SELECT a FROM {n}_part; CREATE TABLE {n}_schema.{user}_3 (id int);"""
SCHEMA = PAIR.format(n="a", user="open") + PAIR.format(n="b", user="secret") + """
    CREATE TABLE secret_4 (id int PRIMARY KEY); CREATE TABLE leaf (id int REFERENCES secret_4);"""
REACHING = [
    "DROP TABLE {}_between CASCADE", "DROP TABLE IF EXISTS missing, public.{}_viewed CASCADE",
    "DROP VIEW {}_view CASCADE", "DROP TYPE {}_mood CASCADE", "DROP DOMAIN {}_domain CASCADE",
    "DROP SEQUENCE {}_numbers CASCADE", "DROP SCHEMA {}_schema CASCADE",
    "DROP FUNCTION {}_f(int) CASCADE", "DROP FUNCTION public.{}_g CASCADE",
    "DROP ROUTINE {}_h CASCADE", "DROP FUNCTION {}_t() CASCADE", "DROP TABLE {}_row CASCADE",
    "DROP INDEX {}_index CASCADE", "DROP TABLE {}_parts CASCADE",
    "ALTER TABLE {}_viewed DROP b, DROP COLUMN a CASCADE", "ALTER TABLE {}_parts DROP a CASCADE",
    "ALTER TABLE {0}_between DROP CONSTRAINT {0}_between_pkey CASCADE",
    "TRUNCATE {}_keyed CASCADE",
]
SHORT = ["ALTER TABLE b_viewed DROP b CASCADE", "DROP TABLE b_keyed CASCADE",
         "DROP TABLE leaf CASCADE", "DROP TABLE IF EXISTS missing CASCADE",
         "DROP TRIGGER t ON open CASCADE", "DROP TABLE open CASCADE", "TRUNCATE b_viewed CASCADE"]
TABLES = {"deny": {"deny": ["secret*"]},
          "allow": {"allow": ["a_*", "b_*", "open*", "leaf", "missing"]}}


@pytest.fixture(scope="module")
def gateway(hosts):
    database = hosts.create("libpq", SCHEMA)
    with Gateway([database.rule(alias, tables=tables, deniedVerbs=[])
                  for alias, tables in TABLES.items()]) as started:
        yield started


@pytest.fixture(scope="module", params=TABLES)
def agent(request, gateway):
    with gateway.connect(request.param) as connection:
        yield connection


def attempt(connection, *statements):
    with connection.transaction(force_rollback=True):
        for sql in statements:
            connection.execute(sql)


@pytest.mark.parametrize("sql", [shape.format("a") for shape in REACHING] + SHORT)
def test_a_cascade_that_ends_among_permitted_tables_runs(agent, sql):
    attempt(agent, sql)


@pytest.mark.parametrize("sql", [shape.format("b") for shape in REACHING])
def test_a_cascade_that_reaches_a_denied_table_is_refused_without_its_name(agent, sql):
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="CASCADE from") as caught:
        attempt(agent, sql)
    assert "secret" not in str(caught.value)


def test_the_transactions_own_changes_count(agent):
    attempt(agent, "CREATE TABLE a_new (id int PRIMARY KEY)",
            "CREATE TABLE a_newer (id int REFERENCES a_new)", "DROP TABLE a_new CASCADE")
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="CASCADE from"):
        attempt(agent, "CREATE TABLE a_new (id int PRIMARY KEY)",
                "ALTER TABLE b_keyed ADD FOREIGN KEY (spare) REFERENCES a_new",
                "TRUNCATE a_new CASCADE")


def test_an_old_snapshot_cannot_vouch_for_a_cascade(agent):
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="READ COMMITTED"):
        attempt(agent, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "SELECT 1",
                "DROP TABLE leaf CASCADE")


def test_offline_every_cascade_is_refused():
    answers = decide_offline("postgres", SHORT, deniedVerbs=[], tables=TABLES["deny"])
    assert {answer["reason"] for answer in answers} == {"table_denied"}
