"""Listings and dumps under masks and filters are those of a twin that is built for real."""
import contextlib
import difflib
import re

import pytest

from harness import Gateway, dump, odbc, pg_tool, run
from test_mcp import Mcp

pytestmark = pytest.mark.own_adapter

SCHEMA = """
    CREATE TABLE people (id {key}, org integer NOT NULL, ssn varchar(11) DEFAULT 'none',
        name varchar(20), email varchar(40) NOT NULL, login varchar(20) NOT NULL,
        pay integer NOT NULL, {generated}, CONSTRAINT named CHECK (name <> ''){checks});
    CREATE UNIQUE INDEX by_ssn ON people (ssn);
    CREATE INDEX by_name_ssn ON people (name, ssn);
    CREATE UNIQUE INDEX by_email ON people (email);
    CREATE INDEX by_pay ON people (pay);
    CREATE UNIQUE INDEX by_login ON people (login);
    CREATE TABLE sales (id {key}, person integer, login varchar(20), email varchar(40){to_email},
        CONSTRAINT to_person FOREIGN KEY (person) REFERENCES people (id),
        CONSTRAINT to_login FOREIGN KEY (login) REFERENCES people (login));
    CREATE TABLE plain (id {key});
    CREATE VIEW names AS SELECT id FROM plain;
    INSERT INTO people (org, ssn, name, email, login, pay) VALUES
        (7, '111', 'Ann', 'a@x.org', 'ann', 5), (7, '222', 'Bob', 'b@x.org', 'bob', 6),
        (8, '333', 'Cy', 'c@y.org', 'cy', 7);
    INSERT INTO sales (person, login, email) VALUES (1, 'ann', 'a@x.org'), (3, 'cy', 'c@y.org');
    INSERT INTO plain VALUES (1);
"""
KEYS = {"postgres": "serial PRIMARY KEY", "mysql": "integer AUTO_INCREMENT PRIMARY KEY",
        "sqlite": "integer PRIMARY KEY"}
TRUE = {
    "generated": "initial varchar(1) GENERATED ALWAYS AS (substr(email, 1, 1)) STORED",
    "checks": ", CONSTRAINT has_ssn CHECK (ssn <> ''), CONSTRAINT no_star CHECK (email > '+')",
    "to_email": ", CONSTRAINT to_email FOREIGN KEY (email) REFERENCES people (email)",
}
TWIN = {"generated": "initial varchar(1)", "checks": "", "to_email": ""}
RULES = {"columns": {"people.ssn": "deny", "people.email": "email", "*.login": "hash",
                     "people.pay": "redact"},
         "rows": {"people": "org = 7"}}

ONLY_TRUE = {
    "postgres": """
        CREATE INDEX partly ON people (name) WHERE ssn IS NULL;
        CREATE INDEX covering ON people (name) INCLUDE (ssn);
        CREATE INDEX by_length ON people (length(ssn));
        CREATE STATISTICS together ON org, ssn FROM people;
        CREATE POLICY own ON people USING (ssn = 'x');
        COMMENT ON COLUMN people.ssn IS 'The ssn';
        CREATE TRIGGER on_ssn BEFORE UPDATE OF ssn ON people FOR EACH ROW EXECUTE FUNCTION keep();
        CREATE VIEW mails AS SELECT email FROM people;
        ANALYZE""",
    "mysql": "CREATE VIEW mails AS SELECT email FROM people; ANALYZE TABLE people",
    "sqlite": """
        CREATE INDEX partly ON people (name) WHERE ssn IS NULL;
        CREATE INDEX by_length ON people (length(ssn));
        CREATE VIEW mails AS SELECT email FROM people""",
}
ONLY_TWIN = {
    "postgres": """
        ALTER TABLE people DROP COLUMN ssn; DROP INDEX by_email;
        ALTER TABLE sales DROP CONSTRAINT to_person, DROP CONSTRAINT to_login,
            ADD CONSTRAINT to_person FOREIGN KEY (person) REFERENCES people (id) NOT VALID,
            ADD CONSTRAINT to_login FOREIGN KEY (login) REFERENCES people (login) NOT VALID""",
    "mysql": """
        ALTER TABLE people DROP INDEX by_ssn, DROP INDEX by_name_ssn, DROP INDEX by_email,
            DROP COLUMN ssn""",
    "sqlite": """
        DROP INDEX by_ssn; DROP INDEX by_name_ssn; DROP INDEX by_email;
        ALTER TABLE people DROP COLUMN ssn""",
}
BOTH = {"postgres": """
    CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
    CREATE TRIGGER on_any BEFORE UPDATE ON people FOR EACH ROW EXECUTE FUNCTION keep();
    COMMENT ON COLUMN people.name IS 'As it is spoken'""", "mysql": "DO 1", "sqlite": ""}
# What the twin has no counterpart of: the notes that name masks, and MySQL's next key.
NOTES = r" COMMENT '\[masked: \w+\]'|\[masked: \w+\]| AUTO_INCREMENT=\d+"


def create(hosts, kind, parts, changes):
    database = hosts.create(kind)
    script = SCHEMA.format(key=KEYS[database.dialect], **parts)
    if parts is TWIN:
        script = script.replace("pay integer NOT NULL", "pay integer")
    if parts is TWIN and kind == "mysql":
        script = script.replace("CONSTRAINT to_p", "KEY to_email (email), CONSTRAINT to_p")
    database.execute(f"{script} {BOTH[database.dialect]}; {changes[database.dialect]}")
    return database


@pytest.fixture(scope="module")
def gateway(hosts, kind):
    true, twin = create(hosts, kind, TRUE, ONLY_TRUE), create(hosts, kind, TWIN, ONLY_TWIN)

    def only(database):
        return {"allow": [f"{database.name}.*" if kind == "mysql" else "*"]}
    rules = [true.rule("true", tables=RULES | only(true)), twin.rule("twin", tables=only(twin))]
    with Gateway(rules) as started:
        started.dialect = true.dialect
        yield started


def shown(gateway, alias, statements):
    done = gateway.psql(alias, *statements, flags=("-A", "-v", "ON_ERROR_STOP=1"))
    assert done.returncode == 0, done.stderr
    return re.sub(rf"{NOTES}|hostdb\d+|\b(true|twin)\b", "", done.stdout).splitlines()


def everything(catalog, order="1, 2, 3, 4, 5, 6, 7"):
    return f"SELECT * FROM {catalog} WHERE table_schema NOT IN ('pg_catalog', " \
           f"'information_schema') ORDER BY {order}"


LISTINGS = [
    r"\d", r"\d+ people", r"\d sales", r"\di",
    "SELECT table_name, column_name, ordinal_position, type_name, is_nullable, column_default"
    " FROM levee_catalog.columns",
    "SELECT * FROM levee_catalog.indexes",
    "SELECT table_name, column_name, target_table, target_column FROM levee_catalog.foreign_keys"
    " ORDER BY 1, 2",
    everything("information_schema.columns"),
    "SELECT table_name, column_name FROM information_schema.key_column_usage ORDER BY 1, 2",
    "SELECT table_name, constraint_type FROM information_schema.table_constraints"
    " WHERE table_name IN ('people', 'sales') ORDER BY 1, 2",
]
OWN_LISTINGS = {
    "postgres": [
        "SELECT attname, attnum, atttypid, attnotnull, atthasdef, attisdropped, attgenerated"
        " FROM pg_attribute WHERE attrelid = 'people'::regclass ORDER BY 2",
        "SELECT relnatts, relchecks FROM pg_class WHERE relname = 'people'",
        "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1",
        "SELECT conname, convalidated, pg_get_constraintdef(oid) FROM pg_constraint"
        " WHERE conrelid >= 16384 ORDER BY 1",
        "SELECT col_description('people'::regclass, 3), col_description('people'::regclass, 4)",
        "SELECT count(*) FROM pg_description WHERE description LIKE '%ssn%' AND objoid >= 16384",
        "SELECT has_column_privilege('people', 'name', 'SELECT'),"
        " has_column_privilege('levee', 'people', 3::int2, 'SELECT'),"
        " pg_get_serial_sequence('people', 'id')",
        "SELECT trigger_name FROM information_schema.triggers", r"\dX", r"\dp people",
    ],
    "mysql": [
        "SHOW CREATE TABLE people", "SHOW CREATE TABLE sales", "DESCRIBE people",
        "SHOW FULL COLUMNS FROM people", "SHOW FULL TABLES",
        "SELECT index_name, column_name FROM information_schema.statistics ORDER BY 1, 2",
        "SELECT constraint_name, check_clause FROM information_schema.check_constraints",
    ],
    "sqlite": [],
}


def test_listings_are_those_of_the_twin(gateway):
    listings = LISTINGS + OWN_LISTINGS[gateway.dialect]
    listed = shown(gateway, "true", listings)
    differences = difflib.unified_diff(shown(gateway, "twin", listings), listed, lineterm="", n=1)
    assert "\n".join(differences) == ""
    assert "by_login" in str(listed) and "ssn" not in str(listed)


def test_listings_name_the_masks(gateway):
    masks = gateway.query("true", "SELECT column_name, mask, remarks FROM levee_catalog.columns"
                                  " WHERE table_name = 'people' AND mask IS NOT NULL")
    expected = [("email", "email"), ("login", "hash"), ("pay", "null"), ("initial", "null")]
    assert masks == [(name, mask, f"[masked: {mask}]") for name, mask in expected]
    assert re.search(r"^email\|.*\[masked: email\]$", gateway.psql("true", r"\d+ people").stdout,
                     re.MULTILINE)


def test_mcp_and_the_odbc_driver_list_the_twin(gateway):
    names = ["id", "org", "name", "email", "login", "pay", "initial"]
    with contextlib.closing(Mcp(gateway)) as mcp:
        people, = mcp.data("db_schema", alias="true", table="people")["tables"]
    assert [column["name"] for column in people["columns"]] == names
    assert [column.get("mask") for column in people["columns"]][2:5] == [None, "email", "hash"]
    assert [index["name"] for index in people["indexes"]] == ["by_login", "by_pay"]
    with odbc.connect(gateway, "true") as connection:
        columns = odbc.rows(connection.cursor().columns("people"), "column_name", "remarks")
        indexed = odbc.rows(connection.cursor().statistics("people"), "column_name")
    assert [name for name, _ in columns] == names
    assert dict(columns)["email"] == "[masked: email]"
    assert set(indexed) - {(None,)} == {("id",), ("login",), ("pay",)}


def test_no_figure_counts_hidden_rows(gateway):
    if gateway.dialect == "mysql":
        figures = dict((name, rest) for name, *rest in gateway.query(
            "true", "SELECT table_name, table_rows, data_length, auto_increment"
                    " FROM information_schema.tables"))
        assert figures["people"] == figures["sales"] == [None] * 3
        assert None not in figures["plain"]
        assert {row[6] for row in gateway.query("true", "SHOW INDEX FROM people")} == {None}
        assert "AUTO_INCREMENT=" not in gateway.query("true", "SHOW CREATE TABLE people")[0][1]
    elif gateway.dialect == "postgres":
        figures = dict((name, rest) for name, *rest in gateway.query("true", """
            SELECT c.relname, reltuples, relpages, pg_total_relation_size(c.oid), n_tup_ins,
                pg_stat_get_live_tuples(c.oid)
            FROM pg_class c LEFT JOIN pg_stat_user_tables s ON relid = c.oid"""))
        assert figures["people"] == figures["by_pay"] == [-1, 0, None, None, None]
        assert figures["plain"][:2] == [1, 1] and None not in figures["plain"]
        assert gateway.query("true", "SELECT sequencename FROM pg_sequences"
                                     " WHERE last_value IS NULL") == [("people_id_seq",),
                                                                      ("plain_id_seq",)]
        assert gateway.query("true", "SELECT pg_database_size(current_database())") == [(None,)]
    else:
        assert gateway.query("true", "SELECT n_live_tup FROM pg_stat_user_tables"
                                     " WHERE relname = 'people'") == [(None,)]


AWKWARD = """
    CREATE DOMAIN address AS varchar(40) NOT NULL CHECK (VALUE > '+');
    CREATE TABLE contacts (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        email address UNIQUE, secret serial UNIQUE, zip text, EXCLUDE (zip WITH =));
    CREATE INDEX by_zip ON contacts ((zip::integer));
    CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN NEW.secret = 1; RETURN NEW; END';
    CREATE TRIGGER fill BEFORE UPDATE ON contacts FOR EACH ROW EXECUTE FUNCTION fill();
    INSERT INTO contacts (email, zip) VALUES ('a@x.org', '1'), ('b@x.org', '2');
    CREATE TABLE visits (person integer REFERENCES people, day date, secret text NOT NULL)
        PARTITION BY RANGE (day);
    CREATE TABLE early PARTITION OF visits FOR VALUES FROM ('2000-01-01') TO ('2030-01-01');
    INSERT INTO visits VALUES (3, '2020-02-02', 's');
    CREATE MATERIALIZED VIEW zips AS SELECT zip FROM contacts;
    CREATE VIEW headcount AS SELECT count(*) FROM people"""


@pytest.mark.parametrize("kind", ["libpq", pytest.param("postgres", marks=pytest.mark.slow)])
def test_a_dump_restores_to_the_twin(hosts, serve, kind):
    true, restored = create(hosts, kind, TRUE, ONLY_TRUE), hosts.create(kind)
    true.execute(AWKWARD)
    columns = RULES["columns"] | {"contacts.email": "email", "*.secret": "deny", "*.zip": "redact"}
    tables = RULES | {"columns": columns, "trustViews": ["headcount"]}
    gateway = serve([true.rule("true", tables=tables, maskKey={"env": "KEY"})], env={"KEY": "k"})
    script = dump(gateway.url("true"), "--no-owner")
    assert not re.search(r"ssn|secret|b@x\.org|Cy|mails|zips", script)
    done = run(pg_tool("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", restored.through("libpq").dsn(),
               input=script)
    assert done.returncode == 0, done.stderr
    for table in "people", "sales", "contacts", "visits":
        query = f"SELECT * FROM {table} ORDER BY 1"
        assert list(restored.query(query)) == gateway.query("true", query) != []
    assert restored.query("SELECT * FROM headcount") == [(2,)]
    assert restored.query("SELECT conname FROM pg_constraint WHERE contype = 'f' ORDER BY 1") == [
        ("to_login",), ("to_person",)]
