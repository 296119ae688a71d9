"""A write does to the visible rows what it does on the twin, and nothing to what is hidden."""
import json
import time

import psycopg
import pytest

from harness import CLIENTS, HOST, Database, Gateway, levee, run

pytestmark = pytest.mark.own_adapter

SCHEMA = """
    CREATE TABLE people (id integer PRIMARY KEY, {ssn} org integer, name varchar(20),
        email varchar(40), score integer);
    CREATE TABLE sales (id integer PRIMARY KEY, person integer, amount integer, org integer);
    CREATE TABLE cards (id integer PRIMARY KEY, {ssn} phone varchar(20), note varchar(20));
    CREATE TABLE notes (id integer PRIMARY KEY, org integer, body varchar(40));
"""
VISIBLE = """
    DELETE FROM people; DELETE FROM sales; DELETE FROM cards; DELETE FROM notes;
    INSERT INTO people VALUES (1, {ssn} 7, 'Ann', '{a}@x.org', 10), (2, {ssn} 7, 'Bob', NULL, 20);
    INSERT INTO sales VALUES (1, 1, 100, 7), (2, 3, 200, 7), (4, 2, 50, 7);
    INSERT INTO cards VALUES (1, {ssn} '{phone}9876', 'first');
    INSERT INTO notes VALUES (1, 8, 'a'), (3, 8, 'c');
"""
TWIN_ROWS = VISIBLE.format(ssn="", a="***", phone="***")
TRUE_ROWS = VISIBLE.format(ssn="'111',", a="ann", phone="555-123-") + """
    INSERT INTO people VALUES (3, '333', 8, 'Cy', 'c@y.org', 30), (4, '444', NULL, 'Di', NULL, 30);
    INSERT INTO sales VALUES (3, 2, 300, 8);
"""
OTHERS = """
    CREATE TABLE member (org integer, who varchar(10));
    INSERT INTO member VALUES (7, 'agent'), (8, 'other');
    CREATE TABLE shops (id integer PRIMARY KEY, name varchar(10));
    CREATE TABLE orders (id integer PRIMARY KEY, shop integer, org integer,
        FOREIGN KEY (shop) REFERENCES shops (id) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE items (id integer PRIMARY KEY, parent integer, org integer,
        FOREIGN KEY (parent) REFERENCES orders (id) ON DELETE SET NULL);
    CREATE TABLE teams (id integer PRIMARY KEY, org integer, name varchar(10));
    CREATE VIEW all_sales AS SELECT * FROM sales;
    INSERT INTO teams VALUES (1, 7, 'a'), (2, 8, 'b');
"""
TABLES = {
    "deny": ["member"],
    "trustViews": ["all_sales"],
    "columns": {"people.ssn": "deny", "cards.ssn": "deny", "people.email": "email",
                "cards.phone": "last4"},
    "rows": {"sales": "org = 7", "people": "org IN (SELECT org FROM member WHERE who = 'agent')",
             "orders": "org = 7", "items": "org = 7", "odd*": "org = 7",
             "cased": "word <> 'secret'",
             "teams": "EXISTS (SELECT 1 FROM member m WHERE m.org = teams.org AND who = 'agent')"},
}
MASKED = ["email", "e", "phone"]
VERBS = ["SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "DROP", "ALTER", "TRUNCATE",
         "EXEC"]
HIDDEN = """SELECT id, org, score, ssn, name, email FROM people WHERE id IN (3, 4) UNION ALL
            SELECT id, org, amount, '', '', '' FROM sales WHERE id = 3 ORDER BY 1, 3"""
CONTENTS = """SELECT 'people', id, org, score, name, email FROM people UNION ALL
              SELECT 'sales', id, person, amount + org, '', '' FROM sales UNION ALL
              SELECT 'cards', id, 0, 0, note, phone FROM cards UNION ALL
              SELECT 'notes', id, org, 0, body, '' FROM notes ORDER BY 1, 2"""


class Pair:
    """The true database behind the rule, and its twin behind none."""

    def __init__(self, gateway, true, twin):
        self.gateway, self.true, self.twin = gateway, true, twin
        self.client, self.twin_client = gateway.connect("true"), gateway.connect("twin")
        self.engine = {"mysql": "mysql" if HOST.program == "mysqld" else "mariadb"}.get(
            true.dialect, true.dialect)
        if self.engine == "postgres" and true.query("SHOW server_version_num")[0][0] >= "18":
            self.engine = "postgres postgres18"

    def takes(self, engines):
        return engines is None or bool(set(self.engine.split()) & set(engines.split()))

    def refill(self):
        self.true.execute(f"BEGIN; {TRUE_ROWS} COMMIT")
        self.twin.execute(f"BEGIN; {TWIN_ROWS} COMMIT")

    def compare(self, sql, parameters=None):
        """Runs a write on both, which must agree, and returns what it said."""
        # Elsewhere an expression cannot have the declared type of a column.
        has_exact_masks = self.true.dialect == "postgres"
        got = outcome(self.client, sql, parameters, has_exact_masks)
        assert got == outcome(self.twin_client, sql, parameters, has_exact_masks), (sql, parameters)
        return got[0]

    def refusal(self, sql, parameters=None):
        try:
            self.client.execute(sql, parameters)
        except psycopg.errors.InsufficientPrivilege as error:
            return str(error).split(":")[0]
        return None


@pytest.fixture(scope="module")
def pair(hosts, kind):
    true = hosts.create(kind, SCHEMA.format(ssn="ssn varchar(11),") + OTHERS)
    twin = hosts.create(kind, SCHEMA.format(ssn=""))
    rule = true.rule("true", tables=TABLES, allowedVerbs=VERBS, explain=True)
    if kind == "sqlite":
        rule["hostDsn"] = true.dsn() + ";FKSupport=1"
    with Gateway([rule, twin.rule("twin", allowedVerbs=VERBS)]) as gateway:
        pair = Pair(gateway, true, twin)
        with pair.client, pair.twin_client:
            yield pair


def outcome(connection, sql, parameters, has_exact_masks):
    """What the client sees of a write, and of the tables after it."""
    warnings = []

    def note(notice):
        warnings.append(notice.sqlstate)

    connection.add_notice_handler(note)
    try:
        cursor = connection.execute(sql, parameters, prepare=parameters is not None)
        columns = [column.name if column.name in MASKED and not has_exact_masks
                   else (column.name, column.type_code, column.display_size)
                   for column in cursor.description or []]
        said = cursor.statusmessage, columns, sorted(cursor.fetchall(), key=repr) if columns else []
    except psycopg.Error as error:
        return error.sqlstate, warnings, None
    finally:
        connection.remove_notice_handler(note)
    return said, warnings, connection.execute(CONTENTS).fetchall()


RETURNS, UPDATE_RETURNS, MYSQL = "postgres sqlite mariadb", "postgres sqlite", "mysql mariadb"
WRITES = [
    (None, "UPDATE people SET score = score + 1"),
    (None, "UPDATE people SET name = %s, org = %s WHERE id = %s", ("Eve", 7, 1)),
    (None, "UPDATE people SET name = 'x' WHERE id = 3 OR org = 8 OR org IS NULL OR id = 2"),
    (None, "UPDATE people AS p SET name = 'x' WHERE p.id BETWEEN 2 AND 4 AND (score + 1 > 0)"),
    (None, "UPDATE people SET name = 'x' WHERE id = 3 AND {trap}"),
    (None, "UPDATE people SET name = 'x' WHERE {trap} AND org = 7 AND id = 3"),
    (None, "UPDATE sales SET amount = 0 WHERE org = 7 AND id = 3 AND {sales_trap}"),
    (None, "UPDATE sales SET amount = 0 WHERE {sales_trap} AND org IN (7) AND id > 2"),
    (None, "DELETE FROM people WHERE {trap}"),
    (None, "DELETE FROM sales"),
    (None, "DELETE FROM sales WHERE id IN (%s, %s) AND amount + 0 > %s", (2, 3, 0)),
    (None, "DELETE FROM sales WHERE person IN (SELECT id FROM people WHERE email LIKE 'a%')"),
    (None, "DELETE FROM notes WHERE id = 9 OR id IN (SELECT id FROM people WHERE name LIKE 'z%')"),
    (None, "DELETE FROM sales WHERE NOT EXISTS (SELECT 1 FROM people p WHERE p.id = person)"),
    (None, "UPDATE notes SET body = (SELECT email FROM people WHERE people.id = notes.id)"),
    (None, "UPDATE cards SET note = 'x' WHERE id = 1"),
    (None, "UPDATE people SET id = 2 WHERE id = 1"),
    (None, "UPDATE people SET absent = 1"),
    (None, "INSERT INTO people VALUES (5, 7, 'Eve', NULL, 1), (6, 7, 'Fay', NULL, 2)"),
    (None, "INSERT INTO people (id, org) VALUES (%s, %s)", (5, 7)),
    (None, "INSERT INTO people VALUES (5, 7, %s, NULL, %s)", ("007", "1")),
    (None, "INSERT INTO sales VALUES (%s, %s, %s, %s), (6, 1, 1, 7)", (5, 1, 1, 7)),
    (None, "INSERT INTO cards VALUES (2, NULL, 'second')"),
    (None, "INSERT INTO cards SELECT id + 1, NULL, name FROM people"),
    (None, "INSERT INTO notes SELECT id + 10, org, email FROM people"),
    (RETURNS, "INSERT INTO sales SELECT id + 10, id, score, org FROM people"),
    (RETURNS, "INSERT INTO people (id, org) VALUES (%s, %s) RETURNING *", (5, 7)),
    (RETURNS, "INSERT INTO sales VALUES (5, 1, 1, 7) RETURNING id, amount + 1, org AS o"),
    (RETURNS, "INSERT INTO notes SELECT id + %s, org, email FROM people RETURNING id", (10,)),
    (RETURNS, "DELETE FROM people WHERE id + 0 < %s RETURNING *", (9,)),
    (RETURNS, "DELETE FROM people RETURNING email, people.email AS e, name"),
    (RETURNS, "DELETE FROM cards RETURNING id, phone"),
    (UPDATE_RETURNS, "UPDATE people SET score = 0 RETURNING email, name"),
    (UPDATE_RETURNS, "UPDATE people SET score = %s RETURNING name, *", (1,)),
    (UPDATE_RETURNS, "UPDATE sales SET amount = 0 RETURNING *"),
    (UPDATE_RETURNS, "UPDATE sales SET amount = 0 RETURNING (SELECT count(*) FROM people)"),
    (UPDATE_RETURNS, "UPDATE people SET score = amount FROM sales WHERE sales.person = people.id"),
    (UPDATE_RETURNS, "UPDATE sales SET amount = 0 FROM notes n WHERE n.id = sales.id"),
    (UPDATE_RETURNS, "UPDATE sales AS s SET amount = 0 FROM (SELECT 7 AS org) sales"),
    (UPDATE_RETURNS, "INSERT INTO sales VALUES (1, 1, 1, 7), (5, 1, 1, 7) ON CONFLICT DO NOTHING"),
    (UPDATE_RETURNS, "WITH member AS (SELECT 8 AS org, 'agent' AS who) DELETE FROM people"),
    (UPDATE_RETURNS + " mariadb", "UPDATE people SET score = 0 WHERE id IN"
     " (SELECT id FROM people WHERE email LIKE '***%')"),
    ("postgres", "INSERT INTO people VALUES (5, 7)"),
    ("postgres", "INSERT INTO people SELECT 5, 7 RETURNING 1"),
    ("postgres", "UPDATE ONLY people p SET (name, score) = ('x', 1) RETURNING p.*"),
    (UPDATE_RETURNS, "UPDATE sales SET (amount, person) ="
     " (SELECT count(*), min(p.id) FROM people p WHERE p.email LIKE '***%')"),
    (UPDATE_RETURNS, "UPDATE people SET (name, score) ="
     " ((SELECT max(p.email) FROM people p), (SELECT count(*) FROM sales))"),
    ("postgres", "DELETE FROM sales s USING people p WHERE p.id = s.person RETURNING p.*, s.*"),
    ("postgres", "WITH d AS (DELETE FROM people WHERE {trap} OR true RETURNING *) TABLE d"),
    ("postgres", "WITH u AS (UPDATE sales SET amount = 0), i AS (INSERT INTO cards SELECT 2)"
     " UPDATE people SET score = 1"),
    ("postgres", "WITH u AS (UPDATE people SET score = 1 RETURNING id, email)"
     " INSERT INTO notes SELECT id + 10, 7, email FROM u"),
    ("postgres18", "UPDATE people SET score = 0 RETURNING old.*, new.email, old.score"),
    (MYSQL + " sqlite", "DELETE FROM sales ORDER BY amount DESC LIMIT 1"),
    (MYSQL + " sqlite", "UPDATE people SET org = 7, name = 'x' ORDER BY score DESC LIMIT 1"),
    (MYSQL, "UPDATE people SET score = 0 WHERE name = 0"),
    (MYSQL, "INSERT INTO people SET id = 5, org = 7"),
    (MYSQL, "INSERT INTO sales SET id = 5, org = 7, person = 1, amount = 1"),
    (MYSQL, "INSERT INTO cards () VALUES (2, NULL, 'second')"),
    (MYSQL, "UPDATE people p JOIN sales s ON s.person = p.id SET p.score = 1, amount = 2"),
    (MYSQL, "UPDATE people p, sales s SET p.score = 1, s.amount = 2"),
    (MYSQL, "UPDATE notes n JOIN people p ON p.id = n.id SET body = p.email"),
    (MYSQL, "UPDATE notes n JOIN people p ON p.id = n.id AND {trap} SET name = 'x'"),
    (MYSQL, "DELETE s FROM sales s LEFT JOIN people p ON p.id = s.person WHERE p.id IS NULL"),
    (MYSQL, "DELETE FROM p, s USING people p JOIN sales s ON s.person = p.id WHERE amount > 60"),
]


def trap(dialect, column, secret):
    """A condition that fails where the column holds the secret, and is true elsewhere."""
    if dialect == "sqlite":
        return f"abs(-9223372036854775807 - ({column} = {secret})) > 0"
    return f"1 / ({column} - {secret}) < 5"


def test_a_write_does_what_it_does_on_the_twin(pair):
    traps = {"trap": trap(pair.true.dialect, "score", 30),
             "sales_trap": trap(pair.true.dialect, "amount", 300)}
    pair.refill()
    hidden = pair.true.query(HIDDEN)
    writes = [write for engines, *write in WRITES if pair.takes(engines)]
    for number, (sql, *parameters) in enumerate(writes):
        # Each starts from the same rows. A rollback is quicker, but some run in autocommit.
        if number % 3:
            with (pair.client.transaction(force_rollback=True),
                  pair.twin_client.transaction(force_rollback=True)):
                pair.compare(sql.format(**traps), *parameters)
        else:
            pair.compare(sql.format(**traps), *parameters)
            assert pair.true.query(HIDDEN) == hidden, sql
            pair.refill()
    assert pair.true.query(HIDDEN) == hidden


def test_an_insert_fills_a_masked_column_and_an_update_keeps_the_true_values(pair):
    pair.refill()
    pair.client.execute("INSERT INTO people VALUES (5, 7, 'Eve', 'eve@z.org', 1)")
    pair.client.execute("UPDATE people SET name = 'x'")
    assert pair.true.query("SELECT ssn, email FROM people WHERE id IN (1, 5) ORDER BY id") == [
        ("111", "ann@x.org"), (None, "eve@z.org")]


LEAVING = [
    (None, "INSERT INTO people (id, org) VALUES (5, 7), (6, 8), (7, 7)"),
    (None, "INSERT INTO people (id) VALUES (5)"),
    (None, "INSERT INTO sales VALUES (5, 1, 1, 7), (6, 1, 1, %s)", (8,)),
    (None, "INSERT INTO sales (org, id, person, amount) VALUES (7, 5, 1, 1), (8, 6, 1, 1)"),
    (None, "INSERT INTO sales SELECT id + 10, id, 0, org FROM notes"),
    (None, "INSERT INTO teams VALUES (4, 7, 'x'), (5, 8, 'x')"),
    (None, "UPDATE people SET org = 6 + id"),
    (None, "UPDATE people AS p SET org = NULL WHERE p.id = %s", (2,)),
    (None, "UPDATE sales SET org = 8, amount = 7"),
    (None, "UPDATE teams AS t SET org = 8"),
    (RETURNS, "INSERT INTO people (id, org) VALUES (5, 7), (6, 8) RETURNING *"),
    (UPDATE_RETURNS, "UPDATE people SET org = 6 + id RETURNING id"),
    (UPDATE_RETURNS, "UPDATE sales SET org = n.org FROM notes n WHERE n.id = sales.id"),
    ("postgres", "WITH u AS (UPDATE sales SET org = 8 RETURNING id, org) SELECT 1"),
    ("postgres", "WITH i AS (INSERT INTO sales VALUES (5, 1, 1, 8)) SELECT 1"),
    ("sqlite", "UPDATE OR FAIL people SET org = 6 + id"),
    ("sqlite", "INSERT OR IGNORE INTO sales VALUES (5, 1, 1, 7), (6, 1, 1, 8)"),
    (MYSQL, "UPDATE IGNORE sales SET org = 8"),
    (MYSQL, "INSERT INTO sales SET id = 5, org = 8"),
    (MYSQL, "UPDATE sales s JOIN notes n ON n.id = s.id SET s.org = n.org"),
]


def everything(database: Database):
    return [database.query(f"SELECT * FROM {table} ORDER BY id")
            for table in ("people", "sales", "cards", "teams")]


def test_a_row_that_would_leave_the_filter_undoes_the_statement(pair):
    pair.refill()
    before = everything(pair.true)
    for engines, *write in LEAVING:
        if pair.takes(engines):
            assert pair.refusal(*write) == "row_denied", write
            with pair.client.transaction():
                pair.client.execute("UPDATE notes SET org = org + 1")
                with pair.client.transaction(force_rollback=True):
                    assert pair.refusal(*write) == "row_denied", write
    assert everything(pair.true) == before
    assert pair.true.query("SELECT min(org) FROM notes") == [
        (8 + sum(pair.takes(engines) for engines, *_ in LEAVING),)]
    assert "row_denied" in [record.get("reason") for record in pair.gateway.audit("result")]


REFUSED = {
    "column_denied": [
        (None, "UPDATE people SET email = 'x'"),
        (None, "UPDATE people SET ssn = 'x'"),
        (None, "UPDATE people SET name = ssn"),
        (None, "UPDATE people SET name = lower(people.EMAIL)"),
        (None, "DELETE FROM people WHERE email LIKE 'a%'"),
        (None, "DELETE FROM people WHERE EXISTS (SELECT 1 FROM people x WHERE ssn = '111')"),
        (None, "DELETE FROM people WHERE EXISTS (SELECT 1 FROM notes WHERE email LIKE 'a%')"),
        (None, "DELETE FROM people WHERE EXISTS (SELECT 1 FROM people x WHERE people.email > 'a')"),
        (None, "DELETE FROM people WHERE 1 IN (SELECT 2 FROM people UNION SELECT email > 'a')"),
        (None, "INSERT INTO cards (id, ssn) VALUES (2, 'x')"),
        (None, "DROP TABLE cards"),
        (None, "CREATE INDEX by_ssn ON cards (ssn)"),
        (None, "ALTER TABLE cards RENAME COLUMN ssn TO plain"),
        (RETURNS, "DELETE FROM people RETURNING ssn"),
        (RETURNS, "DELETE FROM people RETURNING lower(email)"),
        (UPDATE_RETURNS, "INSERT INTO cards VALUES (1, 'x', 'x') ON CONFLICT (id) DO UPDATE"
         " SET note = 'x'"),
        ("postgres", "DELETE FROM people p RETURNING p"),
        ("postgres", "DELETE FROM people p RETURNING row_to_json(p.*)"),
        ("postgres", "DELETE FROM people p RETURNING p.to_json"),
        ("postgres", "DELETE FROM people p RETURNING (p).*"),
        ("postgres", "DELETE FROM people USING notes RETURNING *"),
        ("postgres", 'UPDATE people SET name = U&"ss\\006e"'),
        ("postgres", "UPDATE people SET (name, email) = ('x', 'y')"),
        ("postgres", "UPDATE people SET name = public.people::text || public.people.ssn"),
        ("postgres", "DELETE FROM people WHERE ctid IN (SELECT ctid FROM people LIMIT 1)"),
        ("postgres", "COPY cards (id, ssn) FROM STDIN"),
        ("postgres", "COPY cards FROM STDIN WHERE ssn IS NULL"),
        ("postgres", "CREATE TABLE x (LIKE cards)"),
        ("postgres", "CREATE TABLE x () INHERITS (cards)"),
        ("postgres", "CREATE FUNCTION f() RETURNS text LANGUAGE sql AS 'SELECT ssn FROM cards'"),
        ("postgres", "DO $$BEGIN EXECUTE 'UPDATE cards SET note = ssn'; END$$"),
        ("sqlite", "CREATE TRIGGER t AFTER INSERT ON notes BEGIN DELETE FROM cards; END"),
        (MYSQL, "CREATE TRIGGER t AFTER INSERT ON notes FOR EACH ROW DELETE FROM cards"),
        (MYSQL, "CREATE PROCEDURE p() SELECT * FROM cards"),
        ("sqlite", "WITH w AS (SELECT 1) DELETE FROM cards RETURNING (SELECT 1 FROM notes)"),
        ("postgres18", "UPDATE people SET score = 1 RETURNING old"),
        ("postgres18", "UPDATE people SET score = 1 RETURNING lower(new.email)"),
        ("postgres18", "UPDATE people SET score = 1 RETURNING WITH (OLD AS o) o.ssn"),
        ("sqlite", "UPDATE people SET name = people.'ssn'"),
        ("sqlite", "UPDATE people SET name = 'people'.ssn"),
        ("sqlite", "UPDATE people SET 'email' = 'x'"),
        ("sqlite", "UPDATE people AS p SET score = 1 RETURNING people.ssn"),
        ("sqlite", "INSERT INTO cards (id, 'ssn') VALUES (2, 'x')"),
        ("sqlite", "DELETE FROM people WHERE rowid IN (SELECT rowid FROM people LIMIT 1)"),
        (MYSQL + " sqlite", "DELETE FROM people ORDER BY ssn LIMIT 1"),
        (MYSQL + " sqlite", "REPLACE INTO cards VALUES (1, 'x', 'x')"),
        (MYSQL, "UPDATE people p JOIN notes n ON n.body = p.ssn SET p.score = 1"),
        (MYSQL, "UPDATE cards NATURAL JOIN (SELECT '111' AS ssn) x SET note = 'x'"),
        (MYSQL, "INSERT INTO cards SET id = 2, ssn = 'x'"),
        (MYSQL, "CREATE TABLE x LIKE cards"),
    ],
    "row_denied": [
        (None, "EXPLAIN DELETE FROM sales"),
        (None, "ALTER TABLE sales RENAME TO others"),
        (None, "CREATE TABLE x (id integer, FOREIGN KEY (id) REFERENCES sales (id))"),
        (None, "CREATE VIEW v AS SELECT * FROM sales"),
        (None, "COPY sales FROM STDIN"),
        ("mysql", "INSERT INTO sales SELECT id + 10, id, score, org FROM people"),
        (None, "UPDATE teams AS m SET name = 'x'"),
        (None, "UPDATE shops SET id = 5"),
        (None, "EXPLAIN DELETE FROM shops"),
        ("postgres " + MYSQL, "TRUNCATE sales"),
        ("postgres", "MERGE INTO sales s USING notes n ON n.id = s.id WHEN MATCHED THEN DELETE"),
        ("postgres", "WITH i AS (INSERT INTO sales VALUES (3, 1, 1, 7) ON CONFLICT (id)"
         " DO UPDATE SET org = 7) SELECT 1"),
        ("postgres", "DELETE FROM shops USING notes"),
        ("sqlite", "UPDATE OR REPLACE sales SET id = 3"),
        ("sqlite", "REPLACE INTO shops VALUES (1, 'x')"),
        ("sqlite", "DROP TABLE shops"),
        (None, "INSERT INTO all_sales VALUES (9, 1, 1, 8)"),
        (MYSQL, "INSERT INTO sales VALUES (3, 1, 1, 7) ON DUPLICATE KEY UPDATE org = 7"),
        (MYSQL, "DELETE s FROM notes n LEFT JOIN sales s ON s.id = n.id"),
        (MYSQL, "RENAME TABLE sales TO others"),
    ],
    "table_denied": [
        ("postgres", "TRUNCATE shops CASCADE"),
        ("postgres", "DROP TABLE shops CASCADE"),
    ],
}


def test_what_a_twin_cannot_serve_is_refused(pair):
    pair.refill()
    before = everything(pair.true)
    for reason, statements in REFUSED.items():
        for engines, sql in statements:
            if pair.takes(engines):
                assert pair.refusal(sql) == reason, sql
    assert everything(pair.true) == before


def test_a_condition_is_kept_from_hidden_rows_where_the_filter_costs_more(pair):
    """Left to itself, an engine tests the cheaper condition first, or one that an index holds."""
    fails = trap(pair.true.dialect, "teams.id", 2)
    writes = [f"UPDATE teams SET name = name WHERE {fails}",
              f"DELETE FROM teams WHERE id = 2 AND {fails}"]
    if pair.true.dialect == "mysql":
        writes += [f"UPDATE notes JOIN teams ON {fails} SET name = name",
                   f"UPDATE teams, notes SET name = name WHERE teams.id = 2 AND {fails}"]
    pair.refill()
    pair.client.notices.clear()
    for sql in writes:
        pair.client.execute(sql)
    assert pair.client.notices == []


def test_a_filter_that_names_its_table_follows_the_alias(pair):
    assert pair.client.execute("UPDATE teams AS t SET name = 'x' WHERE t.id > 0").rowcount == 1
    assert pair.true.query("SELECT name FROM teams ORDER BY id") == [("x",), ("b",)]


def test_a_delete_cascades_to_visible_rows_and_not_to_hidden_ones(pair):
    pair.true.execute("""
        INSERT INTO shops VALUES (1, 'a'), (2, 'b'), (3, 'c');
        INSERT INTO orders VALUES (1, 1, 7), (2, 2, 8), (3, 3, 7), (4, 1, 7);
        INSERT INTO items VALUES (1, 1, 7), (3, 3, 8);
    """)
    for sql in ["DELETE FROM shops", "DELETE FROM shops WHERE id = 2",
                "DELETE FROM shops WHERE name = 'c'", "DELETE FROM orders WHERE id + 0 = 3"]:
        assert pair.refusal(sql) == "row_denied", sql
    assert pair.client.execute("UPDATE shops SET name = 'x'").rowcount == 3
    assert pair.client.execute("DELETE FROM orders WHERE id IN (%s, %s)", (2, 4)).rowcount == 1
    assert pair.client.execute("DELETE FROM shops WHERE id + %s = 1 AND id < %s", (0, 9)).rowcount
    assert pair.true.query("SELECT id FROM orders ORDER BY id") == [(2,), (3,)]
    assert pair.true.query("SELECT parent FROM items ORDER BY id") == [(None,), (3,)]


def test_copy_loads_the_columns_of_the_twin(pair):
    pair.refill()
    with pair.client.cursor().copy("COPY cards FROM STDIN") as copy:
        copy.write("2\t555-000-1111\tsecond\n")
    assert pair.true.query("SELECT * FROM cards WHERE id = 2") == [
        (2, None, "555-000-1111", "second")]


def test_create_table_as_copies_the_twin(pair):
    pair.refill()
    pair.client.execute("CREATE TABLE copied AS SELECT * FROM people")
    assert pair.true.query("SELECT * FROM copied ORDER BY id") == pair.twin.query(
        "SELECT * FROM people ORDER BY id")


def test_a_routine_that_names_no_hidden_table_is_allowed(pair):
    pair.client.execute({
        "postgres": "CREATE FUNCTION f() RETURNS integer LANGUAGE sql AS 'SELECT id FROM notes'",
        "mysql": "CREATE PROCEDURE p() SELECT count(*) FROM notes",
        "sqlite": "CREATE TRIGGER t AFTER INSERT ON shops BEGIN SELECT 1; END",
    }[pair.true.dialect])


# What the table itself does can escape a check. Each case names the rows that must be left.
ODD_TABLES = [
    ("postgres", """
        CREATE TABLE odd1 (id integer, org integer) PARTITION BY LIST (org);
        CREATE TABLE part7 PARTITION OF odd1 FOR VALUES IN (7);
        CREATE TABLE part8 PARTITION OF odd1 DEFAULT;
        INSERT INTO odd1 VALUES (1, 7)""",
     ["UPDATE odd1 SET org = 8", "INSERT INTO part8 VALUES (2, 8)"], "odd1"),
    ("postgres", """
        CREATE TABLE odd2 (id integer, org integer);
        INSERT INTO odd2 VALUES (1, 7);
        CREATE FUNCTION move() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN NEW.org = 8; RETURN NEW; END';
        CREATE TRIGGER move BEFORE INSERT OR UPDATE ON odd2 FOR EACH ROW EXECUTE FUNCTION move()""",
     ["UPDATE odd2 SET id = 2", "INSERT INTO odd2 VALUES (2, 7)"], "odd2"),
    (MYSQL, """
        CREATE TABLE odd2 (id integer, org integer);
        INSERT INTO odd2 VALUES (1, 7);
        CREATE TRIGGER a BEFORE UPDATE ON odd2 FOR EACH ROW SET NEW.org = 8;
        CREATE TRIGGER b BEFORE INSERT ON odd2 FOR EACH ROW SET NEW.org = 8""",
     ["UPDATE odd2 SET id = 2", "INSERT INTO odd2 VALUES (2, 7)"], "odd2"),
    (None, """
        CREATE TABLE odd3 (id integer, org integer GENERATED ALWAYS AS (id + 6) STORED);
        INSERT INTO odd3 (id) VALUES (1)""",
     ["UPDATE odd3 SET id = 2", "INSERT INTO odd3 (id) VALUES (2)"], "odd3"),
    (MYSQL, """
        CREATE TABLE odd4 (id integer, org integer) ENGINE = MyISAM;
        INSERT INTO odd4 VALUES (1, 7)""",
     ["UPDATE odd4 SET org = 8", "INSERT INTO odd4 VALUES (2, 7), (3, 8)"], "odd4"),
    ("sqlite", """
        CREATE TABLE odd4 (id integer PRIMARY KEY ON CONFLICT REPLACE, org integer);
        INSERT INTO odd4 VALUES (1, 7)""",
     ["UPDATE odd4 SET id = 2", "INSERT INTO odd4 VALUES (2, 7)"], "odd4"),
    ("sqlite", """
        CREATE TABLE cased (id integer, org integer, word text COLLATE NOCASE,
            PRIMARY KEY (id, org)) WITHOUT ROWID;
        INSERT INTO cased VALUES (1, 7, 'open')""",
     ["UPDATE cased SET word = 'SECRET'",
      "INSERT INTO cased VALUES (2, 7, 'open'), (2, 8, 'SECRET')"], "cased"),
    (None, """
        CREATE TABLE odd5 (id integer PRIMARY KEY, org integer, parent integer,
            FOREIGN KEY (parent) REFERENCES odd5 (id) ON DELETE CASCADE);
        INSERT INTO odd5 VALUES (1, 7, NULL)""",
     ["DELETE FROM odd5"], "odd5"),
]


def test_a_table_that_changes_rows_itself_cannot_carry_one_out_of_the_filter(pair):
    for engines, script, writes, table in ODD_TABLES:
        if pair.takes(engines):
            pair.true.execute(script)
            for sql in writes:
                assert pair.refusal(sql) == "row_denied", sql
            assert pair.true.query(f"SELECT id, org FROM {table}") == [(1, 7)]


def test_a_new_constraint_on_a_domain_cannot_test_hidden_rows(hosts, serve):
    database = hosts.create("libpq", """
        CREATE DOMAIN code AS text; CREATE DOMAIN label AS text;
        CREATE TABLE sales (org integer, code code); CREATE TABLE notes (label label)""")
    gateway = serve([database.rule("app", tables={"rows": {"sales": "org = 7"}},
                                   allowedVerbs=VERBS)])
    gateway.query("app", "ALTER DOMAIN label ADD CHECK (VALUE < 'm')")
    for change in ["ADD CHECK (VALUE < 'm')", "SET NOT NULL"]:
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match="table_denied: this would"):
            gateway.query("app", f"ALTER DOMAIN code {change}")


def test_check_judges_a_write_without_the_host(pair):
    def check(sql):
        done = levee("check", "--policy", pair.gateway.policy, "--alias", "true", sql)
        return done.stdout + done.stderr

    assert "column_denied" in check("UPDATE people SET email = 'x'")
    assert "denied" not in check("DELETE FROM people WHERE people.id = 1")


def test_sqlalchemy_and_django_write(hosts, serve):
    database = hosts.create("libpq", """
        CREATE TABLE clients (id serial PRIMARY KEY, ssn text, org integer, name text, email text);
        INSERT INTO clients (org, name, email) VALUES (8, 'other', 'o@z.org')""")
    tables = {"columns": {"clients.ssn": "deny", "clients.email": "email"},
              "rows": {"clients": "org = 7"}}
    gateway = serve([database.rule("app", tables=tables, allowedVerbs=VERBS)])
    done = run("/usr/bin/python3", CLIENTS / "hiding/orm_writes.py", gateway.url("app"))
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [[[2, 7, "A", "***@x.org"]],
                                       [1, 3, "column_denied", "row_denied"]]
    assert database.query("SELECT org, name, email FROM clients ORDER BY id") == [
        (8, "other", "o@z.org"), (7, "A", "a@x.org"), (7, "C", "c@y.org"), (7, "D", "")]


@pytest.mark.slow
def test_a_write_by_key_uses_the_index(pair):
    pair.true.execute("CREATE TABLE odd_large (id integer PRIMARY KEY, org integer, n integer);"
                      "INSERT INTO odd_large VALUES (0, 7, 0)")
    for power in range(18):
        pair.true.execute(f"INSERT INTO odd_large SELECT id + {2 ** power}, 7, 0 FROM odd_large")

    def seconds(sql):
        times = []
        with pair.client.transaction(force_rollback=True):
            for key in range(5):
                start = time.perf_counter()
                assert pair.client.execute(sql, (key,)).rowcount == 1
                times.append(time.perf_counter() - start)
        print(f"{min(times) * 1000:.1f} ms: {sql}")
        return min(times)

    scan = seconds("UPDATE odd_large SET n = 1 WHERE id + 0 = %s")
    assert seconds("UPDATE odd_large SET n = 1 WHERE id = %s") < scan / 5
    assert seconds("DELETE FROM odd_large WHERE abs(n) < 5 AND id = %s") < scan / 5
