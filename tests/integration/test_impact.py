"""A card shows what its write will do, and the write is held to that."""
import contextlib
import json
import random
import subprocess

import psycopg
import pytest

from harness import KINDS, Gateway, wait_for
from harness.supervision import error_of, in_background

pytestmark = pytest.mark.own_adapter

SUPER = {"access": "super", "permissions": ["data", "structure"], "maxScanRows": False}
SCHEMA = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR(40), tier INTEGER, boss INTEGER,
    FOREIGN KEY (boss) REFERENCES customers (id) ON DELETE CASCADE);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, total INTEGER, note VARCHAR(400),
    FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE parcels (id INTEGER PRIMARY KEY, order_id INTEGER, payer INTEGER,
    FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE,
    FOREIGN KEY (payer) REFERENCES customers (id) ON DELETE SET NULL ON UPDATE SET NULL);
CREATE TABLE archive (a INTEGER, b INTEGER);
"""
TRIGGERS = {
    "postgres": """
        CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER priced AFTER UPDATE OF total ON orders FOR EACH ROW
            EXECUTE FUNCTION nothing();
        CREATE TRIGGER gone AFTER DELETE ON orders FOR EACH ROW EXECUTE FUNCTION nothing()""",
    "mysql": """
        CREATE TRIGGER priced AFTER UPDATE ON orders FOR EACH ROW SET @seen = 1;
        CREATE TRIGGER gone AFTER DELETE ON orders FOR EACH ROW SET @seen = 1""",
    "sqlite": """
        CREATE TRIGGER priced AFTER UPDATE OF total ON orders BEGIN SELECT 1; END;
        CREATE TRIGGER gone AFTER DELETE ON orders BEGIN SELECT 1; END""",
}
DATA = {
    # Customer 1 is the boss of 2, who is the boss of 3.
    "customers": [(n, f"name {n}", n % 3, n - 1 if n in (2, 3) else None) for n in range(1, 11)],
    "orders": [(n, n % 10 + 1, n * 10, None if n % 4 else "rush") for n in range(1, 41)],
    "parcels": [(n, n % 40 + 1, n % 7 + 1) for n in range(1, 61)],
    "archive": [(n % 5, n % 2) for n in range(8)],
}
FILL = ("UPDATE customers SET boss = NULL;"
        + "".join(f"DELETE FROM {table};" for table in reversed(DATA))
        + ";".join(f"INSERT INTO {table} VALUES {str(rows)[1:-1].replace('None', 'NULL')}"
                   for table, rows in DATA.items()))
HIDING = {"columns": {"orders.note": "redact"}, "rows": {"orders": "customer <= 5"}}


def rule(database, alias, **keys):
    made = database.rule(alias, **SUPER, **keys)
    if database.kind == "sqlite":
        made["hostDsn"] = database.dsn() + ";FKSupport=1"
    return made


@pytest.fixture(scope="module", params=[
    pytest.param(kind, marks=[pytest.mark.slow] * (kind == "postgres")) for kind in KINDS])
def kind(request):
    """Both ways to PostgreSQL end in one adapter, so the quick run takes one of them."""
    return request.param


@pytest.fixture(scope="module")
def databases(hosts):
    made = {kind: hosts.create(kind, SCHEMA) for kind in KINDS}
    for database in made.values():
        database.execute(TRIGGERS[database.dialect])
    return made


@pytest.fixture(scope="module")
def gateway(databases):
    rules = []
    for kind, database in databases.items():
        rules += [rule(database, kind), rule(database, f"hiding-{kind}", tables=HIDING),
                  rule(database, f"denying-{kind}", tables={"allow": ["customers"]}),
                  rule(database, f"brisk-{kind}", queryTimeoutSeconds=0.5)]
    with Gateway(rules) as started:
        command = [started.binary, "approvals", "--json", "--watch", "--state", started.state]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=started.env) as watcher:
            def follow():
                for line in watcher.stdout:
                    started.cards = json.loads(line)
            started.cards = []
            following = in_background(follow)
            yield started
            watcher.terminate()
            following.result(30)


@pytest.fixture
def database(databases, kind):
    databases[kind].execute(FILL)
    return databases[kind]


class Agent:
    """A connection whose writes the test answers."""

    def __init__(self, gateway, connection):
        self.gateway, self.connection, self.execute = gateway, connection, connection.execute

    def send(self, sql, parameters=None, many=False):
        """The impact on the write's card, once it is counted."""
        last = max((card["statement"] for card in self.gateway.cards), default=0)
        self.cursor = self.connection.cursor()
        self.write = in_background(self.cursor.executemany if many else self.cursor.execute, sql,
                                   parameters)

        def counted():
            if self.write.done():
                self.write.result()
            return [card for card in self.gateway.cards
                    if card["statement"] > last and card["impact"]["state"] != "counting"]
        self.card, = wait_for(counted, "the impact")
        return self.card["impact"]

    def approve(self):
        """The write's real count."""
        self.gateway.command("approve", self.card["id"], check=True)
        self.write.result(30)
        return self.cursor.rowcount

    def look(self, sql, parameters=None):
        """The impact of a write that is then withdrawn."""
        impact = self.send(sql, parameters)
        self.connection.cancel()
        assert error_of(self.write).sqlstate == "57014"
        return impact


@pytest.fixture
def connect(gateway, database):
    with contextlib.ExitStack() as stack:
        def opened(alias):
            connection = stack.enter_context(contextlib.closing(gateway.connect(alias)))
            stack.callback(connection.cancel)
            return Agent(gateway, connection)
        yield opened


@pytest.fixture
def agent(connect, kind):
    return connect(kind)


def count(database, table, condition="1 = 1"):
    return database.query(f"SELECT count(*) FROM {table} WHERE {condition}")[0][0]


def cascades(impact):
    return {(each["table"], each["action"]): each["rows"] for each in impact["cascades"]}


def test_an_update_shows_rows_before_and_after_to_the_approver_alone(gateway, database, agent):
    impact = agent.send("UPDATE orders SET total = total + %s, note = note WHERE id = %s", [5, 4])

    before = {"id": "4", "customer": "5", "total": "40", "note": "rush"}
    assert (impact["state"], impact["rows"], impact["why"]) == ("exact", 1, "")
    assert impact["sample"] == [
        {"before": before, "after": before | {"total": "45"}, "changed": ["total"]}]
    assert impact["triggers"] == ["priced"] and impact["cascades"] == []
    assert count(database, "orders", "total = 45") == 0
    assert agent.approve() == 1
    assert "rush" not in (gateway.state / "audit.jsonl").read_text()
    assert [text for _, text in agent.connection.notices if "waiting for" not in text] == []


def test_inserts_and_deletes_show_one_side_of_at_most_five_rows(agent):
    listed = agent.look("INSERT INTO archive (b, a) VALUES (1 + 1, %s), (DEFAULT, NULL)"
                        if agent.connection.info.dbname != "sqlite" else
                        "INSERT INTO archive (b, a) VALUES (1 + 1, %s), (random(), NULL)", [7])
    first, second = [row["after"] for row in listed["sample"]]
    assert listed["rows"] == 2 and first == {"b": "2", "a": "7"}
    assert second["a"] is None and second["b"].startswith("(known when it runs: ")

    copied = agent.look("INSERT INTO archive SELECT id, id FROM orders ORDER BY total DESC")
    assert copied["rows"] == 40
    assert [(row["before"], row["after"]["b"]) for row in copied["sample"]] == [
        (None, str(n)) for n in range(40, 35, -1)]

    deleted = agent.look("DELETE FROM archive WHERE 1 = 1")
    assert (deleted["rows"], deleted["everyRow"], len(deleted["sample"])) == (8, True, 5)
    assert deleted["sample"][0]["after"] is None


def test_dropping_and_emptying_count_the_whole_table(agent, kind):
    assert agent.look("DROP TABLE parcels")["rows"] == 60
    if kind != "sqlite":
        assert agent.look("TRUNCATE TABLE archive")["rows"] == 8


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["libpq"])
def test_a_truncate_that_cascades_lists_the_other_tables(agent):
    impact = agent.look("TRUNCATE customers, archive CASCADE")
    assert impact["rows"] == 18
    assert cascades(impact) == {("orders", "delete"): 40, ("parcels", "delete"): 60}


def test_cascades_are_those_that_happen_also_in_denied_tables(database, connect, kind):
    agent = connect(f"denying-{kind}")
    impact = agent.send("DELETE FROM customers WHERE id IN (1, %s)", [5])
    agent.approve()

    assert cascades(impact) == {
        ("customers", "delete"): 10 - 2 - count(database, "customers"),
        ("orders", "delete"): 40 - count(database, "orders"),
        ("parcels", "delete"): 60 - count(database, "parcels"),
        ("parcels", "update"): count(database, "parcels", "payer IS NULL"),
    }
    assert cascades(impact)["customers", "delete"] == 2
    assert impact["triggers"] == ([] if kind == "mysql" else ["gone (on orders)"])


def test_an_update_cascades_only_if_it_changes_the_key(agent):
    assert cascades(agent.look("UPDATE customers SET id = 77 WHERE id = 7")) == {
        ("orders", "update"): 4, ("parcels", "update"): 8}
    assert agent.look("UPDATE customers SET id = 7, tier = 9 WHERE id = 7")["cascades"] == []


def test_nothing_volatile_is_called(database, agent, kind):
    dice = "rand()" if kind == "mysql" else "random()"
    database.execute(f"CREATE VIEW lucky AS SELECT id FROM orders WHERE {dice} > 0.5")
    for sql in (f"DELETE FROM orders WHERE {dice} > 0.5",
                "DELETE FROM orders WHERE id IN (SELECT id FROM lucky)"):
        impact = agent.look(sql)
        assert (impact["state"], impact["rows"]) == ("unknown", None) and dice in impact["why"]
    database.execute("DROP VIEW lucky")

    impact = agent.look(f"INSERT INTO archive SELECT {dice}, id FROM orders")
    assert (impact["state"], impact["rows"]) == ("exact", 40)
    assert impact["sample"][0]["after"]["a"] == f"(known when it runs: {dice})"


@pytest.mark.parametrize("kind", ["libpq"])
def test_no_sequence_moves_and_no_lock_stays(database, agent):
    database.execute("CREATE SEQUENCE tickets")
    agent.execute("BEGIN")
    agent.execute("SELECT 1")
    assert agent.send("UPDATE orders SET total = nextval('tickets')")["rows"] == 40

    assert database.query("SELECT is_called FROM tickets") == [(False,)]
    assert count(database, "pg_locks", "relation = 'orders'::regclass") == 0
    assert agent.approve() == 40


@pytest.mark.parametrize("kind", ["libpq"])
def test_what_a_query_would_miscount_is_unknown(agent):
    for sql, cause in [
        ("WITH gone AS (DELETE FROM orders) INSERT INTO archive VALUES (1, 1)", "inside WITH"),
        ("WITH orders AS (SELECT 1 AS id) DELETE FROM orders", "name of its table"),
        ("DELETE FROM orders WHERE id IN (SELECT id FROM orders FOR UPDATE)", "lock"),
        ("ALTER TABLE orders DROP COLUMN note", "ALTER TABLE"),
    ]:
        impact = agent.look(sql)
        assert impact["state"] == "unknown" and cause in impact["why"], sql


@pytest.mark.parametrize("kind", ["libpq"])
def test_one_listed_row_may_stand_for_many(agent):
    impact = agent.send("INSERT INTO archive VALUES (generate_series(1, %s), 0)", [30])
    assert impact["rows"] == agent.approve() == 30


def test_a_write_through_a_view_says_what_it_cannot_show(database, agent):
    database.execute("CREATE VIEW large AS SELECT * FROM orders WHERE total > 300")
    impact = agent.look("DELETE FROM large")
    assert impact["rows"] == 10 and "through a view" in impact["why"]
    database.execute("DROP VIEW large")


SLOW = ("SELECT count(*) FROM orders a, orders b, orders c, orders d, orders e, orders f, orders g "
        "WHERE a.id + b.id + c.id + d.id + e.id + f.id + g.id > 0")


def test_it_sees_the_open_transaction_and_its_failures_do_no_harm(database, connect, kind):
    agent = connect(f"brisk-{kind}")
    agent.execute("BEGIN")
    agent.send("INSERT INTO archive VALUES (50, 0), (50, 1)")
    agent.approve()

    trap = "EXISTS (SELECT 1 FROM parcels WHERE id = 1 AND ({}) > 0)"
    failing = {"sqlite": "SELECT abs(-9223372036854775807 - id) FROM customers"}.get(
        kind, "SELECT id FROM customers")
    agent.execute("SAVEPOINT before")
    for subquery, cause in (failing, "error"), (SLOW, "more than 0.5 s"):
        impact = agent.send(f"DELETE FROM archive WHERE a = 50 AND {trap.format(subquery)}")
        assert impact["state"] == "unknown" and cause in impact["why"], impact
        agent.gateway.command("reject", agent.card["id"], check=True)
        assert "approval_rejected" in str(error_of(agent.write))
        agent.execute("ROLLBACK TO before")

    assert agent.send("UPDATE archive SET b = 9 WHERE a = 50")["rows"] == 2
    agent.approve()
    agent.execute("COMMIT")
    assert count(database, "archive", "b = 9") == 2


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["libpq"])
def test_a_write_runs_in_its_transaction_after_its_preview_has_failed(database, agent):
    agent.execute("BEGIN")
    agent.send("INSERT INTO archive VALUES (50, 0)")
    agent.approve()
    sql = ("DELETE FROM archive WHERE a = 50 AND "
           "(SELECT 1 / (tier - 1) FROM customers WHERE id = 1) > 0")
    assert "22012" in agent.send(sql)["why"]
    database.execute("UPDATE customers SET tier = 2")
    assert agent.approve() == 1

    with contextlib.closing(database.connect()) as other:
        other.cursor().execute("BEGIN; LOCK TABLE parcels")
        impact = agent.send("DELETE FROM orders WHERE id = 1")
    assert impact["rows"] == 1 and cascades(impact) == {("parcels", "delete"): None}
    assert agent.approve() == 1
    agent.execute("COMMIT")
    assert count(database, "orders") == 39


@pytest.mark.parametrize("added, is_kept", [(4, True), (5, False)])
def test_a_write_may_grow_by_a_tenth(gateway, database, agent, added, is_kept):
    assert agent.send("UPDATE orders SET total = 0")["rows"] == 40
    database.execute(f"INSERT INTO orders (id) SELECT id + 40 FROM orders WHERE id <= {added}")
    if is_kept:
        assert agent.approve() == 44 == count(database, "orders", "total = 0")
        return
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="approval_exceeded"):
        agent.approve()
    assert count(database, "orders", "total = 0") == 0
    assert gateway.audit("result")[-1]["reason"] == "approval_exceeded"


@pytest.mark.parametrize("kind", ["mysql"])
def test_what_cannot_be_undone_is_counted_again_before_it_runs(database, agent):
    database.execute("CREATE TABLE plain (id INT) ENGINE = MyISAM; INSERT INTO plain VALUES (1)")
    for sql in "DELETE FROM plain", "TRUNCATE TABLE plain":
        rows = agent.send(sql)["rows"]
        database.execute("INSERT INTO plain VALUES (2)")
        with pytest.raises(psycopg.Error, match="approval_exceeded"):
            agent.approve()
        assert count(database, "plain") == rows + 1
    agent.send("DELETE FROM plain")
    assert agent.approve() == 3


def test_a_batch_is_counted_and_held_as_a_whole(database, agent):
    sql = "UPDATE orders SET total = 0 WHERE customer = %s"
    impact = agent.send(sql, [[1], [2], [3]], many=True)
    assert (impact["state"], impact["rows"], len(impact["sample"])) == ("estimate", 12, 5)
    database.execute("INSERT INTO orders VALUES (41, 1, 1, NULL), (42, 3, 1, NULL)")
    with pytest.raises(psycopg.Error, match="approval_exceeded"):
        agent.approve()
    assert count(database, "orders", "total = 0") == 0


def test_under_hiding_rules_it_counts_the_rows_that_the_write_touches(connect, kind):
    agent = connect(f"hiding-{kind}")
    assert agent.look("DELETE FROM parcels WHERE order_id IN "
                      "(SELECT id FROM orders WHERE note LIKE 'ru%')")["rows"] == 0
    impact = agent.send("UPDATE orders SET total = 1 WHERE id > %s", [10])
    assert impact["rows"] == agent.approve() == 15
    assert "rush" not in json.dumps(impact)


FORMS = {
    "postgres": """
        CREATE TYPE mood AS ENUM ('low', 'high');
        CREATE TABLE "Odd ""one" (a INTEGER, b INTEGER, mood mood, price NUMERIC(5, 2),
            PRIMARY KEY (a, b)) PARTITION BY HASH (a);
        CREATE TABLE whole PARTITION OF "Odd ""one" FOR VALUES WITH (MODULUS 1, REMAINDER 0)""",
    "mysql": """
        CREATE TABLE `Odd "one` (a INTEGER, b INTEGER, mood ENUM('low', 'high'),
            price NUMERIC(5, 2), PRIMARY KEY (a, b))""",
    "sqlite": 'CREATE TABLE "Odd ""one" (a INTEGER, b INTEGER, mood, price, PRIMARY KEY (a, b))',
}


def test_odd_names_composite_keys_and_values_without_a_type(database, agent, kind):
    odd = '`Odd "one`' if kind == "mysql" else '"Odd ""one"'
    database.execute(f"""{FORMS[database.dialect]};
        CREATE TABLE pairs (x INTEGER, y INTEGER,
            FOREIGN KEY (x, y) REFERENCES {odd} (a, b) ON DELETE CASCADE ON UPDATE CASCADE);
        INSERT INTO {odd} VALUES (1, 1, 'low', 1), (1, 2, 'low', 2);
        INSERT INTO pairs VALUES (1, 1), (1, 1), (1, 2), (1, NULL)""")

    impact = agent.look(f"UPDATE {odd} SET mood = %s, b = %s WHERE b = %s", ["high", "3", "1"])
    row, = impact["sample"]
    assert (row["changed"], row["after"]["mood"]) == (["b", "mood"], "high")
    assert cascades(impact) == {("pairs", "update"): 2}
    assert cascades(agent.look(f"DELETE FROM {odd}")) == {("pairs", "delete"): 3}
    if kind == "sqlite":
        assert cascades(agent.look(f"DROP TABLE {odd}")) == {("pairs", "delete"): 3}


def test_an_upsert_is_an_upper_bound_that_still_binds(database, agent, kind):
    ending = "ON DUPLICATE KEY UPDATE tier = 1" if kind == "mysql" else "ON CONFLICT DO NOTHING"
    impact = agent.send("INSERT INTO customers (id) SELECT o.id FROM orders o WHERE o.id > 35 "
                        + ending)
    assert (impact["state"], impact["rows"]) == ("estimate", 5) and "at most" in impact["why"]
    database.execute("INSERT INTO orders VALUES (41, 1, 1, NULL)")
    with pytest.raises(psycopg.Error, match="approval_exceeded"):
        agent.approve()


@pytest.mark.parametrize("kind", ["mysql"])
def test_the_ways_of_mysql(agent):
    row, = agent.look("UPDATE archive SET a = 7, b = a LIMIT 1")["sample"]
    assert row["after"] == {"a": "7", "b": "(known when it runs: a)"}
    assert agent.look("INSERT archive SET b = 2")["sample"][0]["after"] == {"b": "2"}
    impact = agent.look("UPDATE archive a JOIN orders o ON o.customer = a.a SET a.b = 1")
    assert impact["state"] == "estimate" and "primary key" in impact["why"]
    agent.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
    agent.execute("SELECT 1 FROM orders")
    assert "lock" in agent.look("DELETE FROM archive")["why"]


def test_a_cancel_ends_the_count_and_the_card(gateway, agent):
    write = in_background(agent.execute, f"DELETE FROM archive WHERE a < ({SLOW})")
    gateway.approvals()
    agent.connection.cancel()
    assert "user request" in str(error_of(write))
    gateway.approvals(0)
    assert agent.execute("SELECT count(*) FROM archive").fetchone() == (8,)


class Writes:
    """Makes up writes. Values go in as literals or as parameters."""

    def __init__(self, seed, dialect):
        self.random, self.dialect, self.parameters = random.Random(seed), dialect, []

    def number(self, most):
        number = self.random.randint(0, most)
        return self.random.choice([str(number), f"%({self.bind(number)})s"])

    def bind(self, value):
        self.parameters.append(value)
        return f"p{len(self.parameters) - 1}"

    def condition(self, depth=2):
        if depth and self.random.random() < 0.5:
            joint = self.random.choice(["AND", "OR", "AND NOT"])
            return f"({self.condition(depth - 1)} {joint} {self.condition(depth - 1)})"
        return self.random.choice([
            lambda: f"o.id {self.random.choice(['<', '>', '=', '<>'])} {self.number(40)}",
            lambda: f"o.total BETWEEN {self.number(200)} AND {self.number(400)}",
            lambda: "o.note IS NULL",
            lambda: f"o.note LIKE %({self.bind('r%')})s",
            lambda: f"o.customer IN (SELECT id FROM customers WHERE tier = {self.number(2)})",
            lambda: "EXISTS (SELECT 1 FROM parcels x WHERE x.order_id = o.id AND x.payer > "
                    f"{self.number(7)})",
        ])()

    def make(self):
        where, total, limit = self.condition(), f"o.total + {self.number(3)}", self.number(12)
        forms = [
            f"UPDATE orders AS o SET total = {total} WHERE {where}",
            f"INSERT INTO archive SELECT o.id, o.id FROM orders o WHERE {where} LIMIT {limit}",
            f"INSERT INTO archive (b) SELECT DISTINCT o.customer FROM orders o WHERE {where}",
            f"INSERT INTO archive SELECT o.customer, count(*) FROM orders o WHERE {where} "
            "GROUP BY o.customer UNION SELECT a, b FROM archive",
            "INSERT INTO archive VALUES " + ", ".join(
                f"({self.number(9)}, (SELECT max(id) FROM orders))"
                for _ in range(self.random.randint(1, 8))),
        ]
        joined = f"p.order_id = o.id AND {where}"
        if self.dialect != "mysql":
            forms += [
                f"DELETE FROM orders AS o WHERE {where}",
                f"UPDATE orders AS o SET total = p.id FROM parcels p WHERE {joined}",
                f"WITH few AS (SELECT id FROM orders o WHERE {where}) "
                "DELETE FROM parcels WHERE order_id IN (SELECT id FROM few)",
            ]
        if self.dialect == "postgres":
            forms += [f"DELETE FROM orders o USING parcels p WHERE {joined}",
                      f"UPDATE orders o SET (total, id) = ({total}, o.id) WHERE {where}"]
        else:
            forms += [f"DELETE FROM parcels WHERE id > {self.number(60)} ORDER BY id LIMIT {limit}",
                      f"UPDATE orders AS o SET total = 3 WHERE {where} ORDER BY id LIMIT {limit}"]
        if self.dialect == "mysql":
            forms += [
                f"DELETE o FROM orders o JOIN archive p ON p.a = o.customer WHERE {where}",
                "DELETE FROM o USING parcels p LEFT JOIN orders o ON o.id = p.id "
                f"WHERE {where} OR p.id > 50",
                f"UPDATE orders o, parcels p SET total = p.id WHERE {joined}",
                "UPDATE orders o JOIN customers c ON c.id = o.customer "
                f"SET o.total = 1, c.tier = 1 WHERE o.id < {limit}",
            ]
        sql = self.random.choice(forms)
        return sql, {f"p{n}": value for n, value in enumerate(self.parameters)
                     if f"%(p{n})s" in sql}


@pytest.mark.parametrize("seeds", [range(8), pytest.param(range(8, 100), marks=pytest.mark.slow)],
                         ids=["few", "many"])
def test_the_count_on_the_card_is_that_of_the_write(database, agent, kind, seeds):
    counts = []
    for seed in seeds:
        sql, parameters = Writes(f"{kind} {seed}", database.dialect).make()
        agent.execute("BEGIN")
        impact = agent.send(sql, parameters)
        counts.append(agent.approve())
        assert (impact["state"], impact["why"], impact["rows"]) == ("exact", "", counts[-1]), sql
        assert bool(impact["sample"]) == bool(counts[-1]), sql
        agent.execute("ROLLBACK")
    assert len(set(counts)) > 2
