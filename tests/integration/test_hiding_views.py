"""A view that would show hidden data is treated as a denied table, and other views work."""
import psycopg
import pytest

from harness import Gateway

pytestmark = pytest.mark.own_adapter

TABLES = """
    CREATE TABLE people (id integer PRIMARY KEY, name varchar(20), ssn varchar(11),
        email varchar(40), domain varchar(40) GENERATED ALWAYS AS (substr(email, 3)) STORED);
    CREATE TABLE shops (id integer PRIMARY KEY, email varchar(40));
    CREATE TABLE sales (id integer PRIMARY KEY, org integer);
    INSERT INTO people (id, name, ssn, email) VALUES (1, 'Ann', '111', 'a@x.org');
    INSERT INTO shops VALUES (1, 'shop@x.org');
    INSERT INTO sales VALUES (1, 7), (2, 8);
"""
RULES = {"columns": {"people.ssn": "deny", "people.email": "email", "*.phone": "last4"},
         "rows": {"sales": "org = 7"}, "trustViews": ["trusted*"]}
# In the order in which they are made.
SHOWN = {
    "names": "SELECT id, upper(name) AS name FROM people",
    "names_again": "SELECT * FROM names",
    "counted": "SELECT count(*) AS n, 2 * count(*) AS email FROM people",
    "shop_mail": "SELECT s.*, p.name FROM shops s JOIN people p ON p.id = s.id",
    "in_a_cte": "WITH sales AS (SELECT id FROM people) SELECT id FROM sales",
    "trusted_sum": "SELECT count(*) AS n FROM sales",
    "trusted_ssn": "SELECT length(ssn) AS n FROM people",
}
HIDDEN = {
    "mails": "SELECT lower(email) AS m FROM people",
    "by_ssn": "SELECT id FROM people WHERE ssn LIKE '1%'",
    "starred": "SELECT * FROM people",
    "computed": "SELECT domain FROM people",
    "of_sales": "SELECT count(*) AS n FROM sales",
    "nested": "SELECT 1 AS one FROM shops WHERE EXISTS (SELECT 1 FROM mails)",
    "over_trusted": "SELECT n FROM trusted_sum",
    "naturally": "SELECT name FROM people NATURAL JOIN shops",
    "using_it": "SELECT name FROM people JOIN shops USING (email)",
}
# For each dialect: a script, and the names that it adds to those shown and to those hidden.
OWN = {
    "postgres": ("""
        CREATE MATERIALIZED VIEW kept_names AS SELECT name FROM people;
        CREATE MATERIALIZED VIEW kept_mails AS SELECT email FROM people;
        CREATE VIEW over_kept AS SELECT * FROM kept_mails;
        CREATE VIEW whole_row AS SELECT id, to_json(p) FROM people p;
        CREATE VIEW renamed AS SELECT d FROM people p (a, b, c, d);
        CREATE VIEW as_xml AS SELECT query_to_xml('TABLE people', true, true, '');
        CREATE VIEW sized AS SELECT pg_relation_size('sales');
        CREATE VIEW estimates AS SELECT reltuples FROM pg_class;
        CREATE FUNCTION peek() RETURNS text LANGUAGE sql AS 'SELECT max(email) FROM people';
        CREATE VIEW calling AS SELECT peek();
        CREATE TABLE heirs () INHERITS (people);
        CREATE VIEW of_child AS SELECT email FROM heirs""",
                 "kept_names heirs",
                 "kept_mails over_kept whole_row renamed as_xml sized estimates calling of_child"),
    "mysql": ("""
        CREATE FUNCTION peek() RETURNS text READS SQL DATA RETURN (SELECT max(email) FROM people);
        CREATE VIEW calling AS SELECT peek() AS p;
        CREATE VIEW estimates AS SELECT table_rows FROM information_schema.tables""",
              "", "calling estimates"),
    "sqlite": ("""
        CREATE VIRTUAL TABLE by_name USING fts5(name, content='people', content_rowid='id');
        CREATE VIRTUAL TABLE by_mail USING fts5(name, email, content='people', content_rowid='id');
        CREATE VIRTUAL TABLE by_all USING fts4(content='people');
        CREATE VIRTUAL TABLE by_org USING fts5(org, content='sales');
        CREATE VIRTUAL TABLE words USING fts5vocab(by_mail, row);
        CREATE VIEW in_json AS SELECT value FROM json_each('[1]');
        CREATE VIEW as_string AS SELECT p.'email' FROM people p;
        CREATE VIEW over_search AS SELECT name FROM by_mail;
        CREATE VIEW estimates AS SELECT sql FROM sqlite_master""",
               "by_name in_json",
               "by_mail by_all by_org words by_mail_data as_string over_search estimates"),
}


@pytest.fixture(scope="module")
def database(hosts, kind):
    made = hosts.create(kind, TABLES + "".join(
        f"CREATE VIEW {name} AS {query};" for name, query in (SHOWN | HIDDEN).items()))
    if kind == "mysql":
        made.admin("SET GLOBAL log_bin_trust_function_creators = 1")
    script, shown, hidden = OWN[made.dialect]
    made.execute(script)
    made.shown, made.hidden = [*SHOWN, *shown.split()], [*HIDDEN, *hidden.split()]
    return made


@pytest.fixture(scope="module")
def gateway(database):
    with Gateway([database.rule("app", tables=RULES, deniedVerbs=["EXEC"])]) as started:
        yield started


def is_denied(connection, name):
    try:
        connection.execute(f"SELECT * FROM {name}")
    except psycopg.errors.InsufficientPrivilege as error:
        assert "table_denied" in str(error)
        return True
    return False


def test_only_the_views_that_read_something_hidden_are_denied(gateway, database):
    with gateway.connect("app") as connection:
        denied = [name for name in database.shown + database.hidden if is_denied(connection, name)]
        assert denied == database.hidden
        assert connection.execute("SELECT n FROM trusted_sum").fetchall() == [(2,)]


@pytest.mark.parametrize("listing", [
    "SELECT table_name FROM levee_catalog.tables",
    "SELECT relname FROM pg_class WHERE relkind IN ('r', 'v', 'm') AND oid >= 16384",
])
def test_they_are_not_listed(gateway, database, listing):
    listed = {name for name, in gateway.query("app", listing)}
    assert listed == {"people", "shops", "sales", *database.shown}


def test_a_trusted_view_does_not_spell_a_denied_column(gateway):
    views = dict(gateway.query("app", "SELECT viewname, definition FROM pg_views"))
    assert views["trusted_ssn"] is None
    assert "sales" in views["trusted_sum"]


@pytest.mark.own_session
def test_a_temporary_table_does_not_stand_in_for_what_a_view_reads(gateway):
    with gateway.connect("app") as connection:
        connection.execute("CREATE TEMPORARY TABLE trusted_sum (n integer)")
        assert is_denied(connection, "over_trusted")
