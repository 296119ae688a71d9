"""Masks and filters give what a database without the hidden data gives."""
import hashlib

import psycopg
import pytest

from harness import Gateway

pytestmark = pytest.mark.own_adapter

KEY = "a key"
SCHEMA = """
    CREATE TABLE people (id integer PRIMARY KEY, org integer, name varchar(20), {ssn}
        email varchar(40), phone varchar(20), token varchar(40), note varchar(40), born date,
        score integer, pay integer);
    CREATE TABLE sales (id integer PRIMARY KEY, person integer, org integer, amount integer);
"""
TRUE = SCHEMA.format(ssn="ssn varchar(11),") + """
    CREATE TABLE member (org integer, who varchar(10));
    INSERT INTO member VALUES (7, 'agent'), (8, 'other');
    INSERT INTO people VALUES
        (1, 7, 'Ann', '111', 'a@b@x.org', '555-123-9876', 'tök', 'n', '1990-06-15', 10, 5),
        (2, 7, 'Bob', '222', 'nobody', '1234567', NULL, NULL, NULL, 20, 6),
        (3, 8, 'Cy', '333', 'c@y.org', '555-000-1111', 'c', 'n', '1970-02-02', 30, 7);
    INSERT INTO sales VALUES (1, 1, 7, 100), (2, 3, 7, 200), (3, 2, 8, 300);
"""
HASH = hashlib.sha256((KEY + "tök").encode()).hexdigest()[:16]
TWIN = SCHEMA.format(ssn="") + f"""
    INSERT INTO people VALUES
        (1, 7, 'Ann', '***@x.org', '***9876', '{HASH}', '***', '1990-01-01', 10, NULL),
        (2, 7, 'Bob', '***', '***', NULL, NULL, NULL, 20, NULL);
    INSERT INTO sales VALUES (1, 1, 7, 100), (2, 3, 7, 200);
"""
TABLES = {
    "deny": ["member"],
    "columns": {"people.ssn": "deny", "people.email": "email", "*.phone": "last4",
                "people.token": "hash", "people.note": "redact", "people.born": "year",
                "people.pay": "redact"},
    "rows": {"sales": "org = 7", "people": "org IN (SELECT org FROM member WHERE who = 'agent')"},
}


@pytest.fixture(scope="module")
def gateway(hosts, kind):
    true, twin = hosts.create(kind, TRUE), hosts.create(kind, TWIN)
    rules = [true.rule("true", tables=TABLES, maskKey={"env": "MASK_KEY"}, explain=True,
                       allowedVerbs=["SELECT", "CREATE", "DROP", "ALTER"]), twin.rule("twin")]
    with Gateway(rules, env={"MASK_KEY": KEY}) as started:
        yield started


def answer(connection, sql, parameters=None):
    try:
        cursor = connection.execute(sql, parameters)
        return [(column.name, column.type_code) for column in cursor.description], cursor.fetchall()
    except psycopg.Error as error:
        return error.sqlstate


QUERIES = [
    ("SELECT * FROM people ORDER BY id", None),
    ("SELECT ssn FROM people", None),
    ("SELECT id FROM people WHERE email LIKE 'a%'", None),
    ("SELECT lower(p.email) FROM people AS p WHERE p.id = 1", None),
    ("SELECT id FROM people WHERE id = 3 AND 1 / (score - 30) = 1", None),
    ("SELECT name FROM people WHERE score + %s > 0 AND id = %s AND org IN (%s, 9)", (1, 2, 7)),
    ("SELECT s.id, name FROM sales s LEFT JOIN people p ON p.id = s.person ORDER BY s.id", None),
    ("SELECT s.id FROM sales s LEFT JOIN people p ON p.id = s.person"
     " WHERE p.id IS NULL AND s.amount + 0 > 0", None),
    ("WITH member AS (SELECT 8 AS org, 'agent' AS who) SELECT count(*) FROM people", None),
    ("SELECT (SELECT count(*) FROM people)", None),
    ("SELECT * FROM (SELECT (SELECT max(amount) FROM sales) + 1) x", None),
]


def test_a_query_gives_what_it_gives_on_the_twin(gateway):
    with gateway.connect("true") as true, gateway.connect("twin") as twin:
        for sql, parameters in QUERIES:
            assert answer(true, sql, parameters) == answer(twin, sql, parameters), sql


@pytest.mark.parametrize("sql", [
    "EXPLAIN SELECT * FROM people", "CREATE VIEW v AS SELECT id FROM people", "DROP TABLE people",
    "ALTER TABLE people RENAME TO others",
])
def test_what_a_twin_cannot_serve_is_refused(gateway, sql):
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="row_denied"):
        gateway.query("true", sql)
