"""One client of the stress run: each kind of work that it does, and the check of its answer."""
import collections
import contextlib
import fcntl
import io
import json
import random
import threading
import time

import psycopg
import psycopg2
import pytest

from harness import KINDS, wait_for
from harness.supervision import in_background

ITEMS, CAP, PEOPLE, WRITE_LIMIT = 1500, 1000, 20, 3
BUDGET, SPENT_AT_ONCE = 53, 10
ENDLESS = ("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n")
SLOW = {"postgres": "SELECT pg_sleep(600)", "mysql": "SELECT sleep(600)", "sqlite": ENDLESS}
MIX = {"small": 680, "large": 40, "refused": 60, "transaction": 40, "reshaped": 60, "batch": 20,
       "cursor": 20, "copy_out": 15, "copy_in": 10, "pipeline": 15, "hidden": 10, "too_large": 5,
       "budgeted": 5, "cancelled": 5, "killed": 2, "paused": 2, "reconnect": 10}


class Client:
    """
    One agent. Its statements carry its number, so that their records can be counted. `generation`
    is that of the database's table `reshaped`, which another session keeps replacing.
    """

    def __init__(self, number, gateway, database, generation):
        self.number, self.gateway, self.generation = number, gateway, generation
        self.alias, self.dialect = database.name, database.dialect
        self.random = random.Random(number)
        self.driver = (psycopg2, psycopg)[number // len(KINDS) % 2]
        self.done = collections.Counter()
        self.sent = self.committed = self.spent = self.connections = 0
        self.connection = self.application = None

    def reconnect(self, suffix=""):
        if self.connection:
            self.connection.close()
        self.connections += 1
        self.application = f"client-{self.number}-{self.connections}"
        self.connection = self.driver.connect(self.gateway.url(self.alias + suffix),
                                              application_name=self.application)
        self.connection.autocommit = True

    @contextlib.contextmanager
    def visiting(self, suffix):
        """Uses another alias of the same database for a while."""
        home, self.connection = (self.connection, self.application), None
        self.reconnect(suffix)
        yield
        self.connection.close()
        self.connection, self.application = home

    def tagged(self, sql, times=1):
        self.sent += times
        return f"/* client {self.number} */ {sql}"

    def ask(self, sql, *parameters):
        cursor = self.connection.cursor()
        cursor.execute(self.tagged(sql), parameters or None)
        return cursor.fetchall() if cursor.description else cursor.rowcount

    def expect_error(self, sqlstate, sql, reason=""):
        try:
            rows = self.ask(sql)
        except self.driver.Error as error:
            assert error.diag.sqlstate == sqlstate and reason in str(error), (sql, error)
        else:
            raise AssertionError((sql, rows))

    def items(self, keys):
        return [(key, f"{self.alias}-{key}") for key in keys]

    def next_entries(self, count):
        return [(self.number, self.committed + offset) for offset in range(count)]

    def check_ledger(self, added):
        self.committed += added
        rows = self.ask("SELECT count(*) FROM ledger WHERE client = %s", self.number)
        assert rows == [(self.committed,)], (rows, self.committed)

    def small(self):
        key = self.random.randrange(ITEMS)
        rows = self.ask("SELECT label FROM item WHERE id = %s", key)
        assert rows == [(f"{self.alias}-{key}",)], rows

    def large(self):
        assert self.ask("SELECT id, label FROM item ORDER BY id") == self.items(range(CAP))

    def refused(self):
        sql = self.random.choice(["SELECT * FROM secret", "DROP TABLE item"])
        self.expect_error("42501", sql)

    def transaction(self):
        keep = self.random.random() < 0.5
        self.ask("BEGIN")
        assert self.ask("INSERT INTO ledger VALUES (%s, %s)", self.number, self.committed) == 1
        self.ask("COMMIT" if keep else "ROLLBACK")
        self.check_ledger(keep)

    def reshaped(self):
        """A repeated point query runs prepared, and still has to show the newest table."""
        # What the client prepares itself may fail after DDL, as on a direct connection.
        options = {"prepare": False} if self.driver is psycopg else {}
        for key in self.random.sample(range(PEOPLE), 3):
            oldest = self.generation.value
            cursor = self.connection.cursor()
            cursor.execute(self.tagged(f"SELECT * FROM reshaped WHERE id = {key}"), **options)
            names, rows = [column.name for column in cursor.description], cursor.fetchall()
            seen = int(names[-1].removeprefix("g"))
            assert seen >= oldest and rows == [(key, seen * PEOPLE + key)], (oldest, names, rows)

    def batch(self):
        """A refusal at its end stops the whole batch, and only that statement is recorded."""
        first, second = (f"INSERT INTO ledger VALUES {entry}" for entry in self.next_entries(2))
        if self.random.random() < 0.5:
            self.ask(f"{first}; {self.tagged(second)}")
            self.check_ledger(2)
        else:
            self.expect_error("42501", f"{first}; {self.tagged('SELECT * FROM secret', 0)}")
            self.check_ledger(0)

    def cursor(self):
        start = self.random.randrange(ITEMS - 30)
        self.ask("BEGIN")
        self.ask("DECLARE pages CURSOR FOR SELECT id, label FROM item "
                 f"WHERE id >= {start} AND id < {start + 30} ORDER BY id")
        assert self.ask("FETCH 20 FROM pages") == self.items(range(start, start + 20))
        assert self.ask("FETCH 20 FROM pages") == self.items(range(start + 20, start + 30))
        self.ask("COMMIT")

    def copy_out(self):
        count, data = self.random.randrange(CAP), io.BytesIO()
        sql = self.tagged(f"COPY (SELECT * FROM item WHERE id < {count} ORDER BY id) TO STDOUT")
        if self.driver is psycopg2:
            self.connection.cursor().copy_expert(sql, data)
        else:
            with self.connection.cursor().copy(sql) as copy:
                data.writelines(copy)
        assert data.getvalue().decode() == as_copy_text(self.items(range(count)))

    def copy_in(self):
        sql, data = self.tagged("COPY ledger FROM STDIN"), as_copy_text(self.next_entries(5))
        if self.driver is psycopg2:
            self.connection.cursor().copy_expert(sql, io.StringIO(data))
        else:
            with self.connection.cursor().copy(sql) as copy:
                copy.write(data)
        self.check_ledger(5)

    def pipeline(self):
        """psycopg 3 sends each of these two as a pipeline, and psycopg2 one by one."""
        cursor = self.connection.cursor()
        cursor.executemany(self.tagged("INSERT INTO ledger VALUES (%s, %s)", 5),
                           self.next_entries(5))
        self.check_ledger(5)
        if self.driver is psycopg:
            keys = self.random.sample(range(ITEMS), 10)
            sql = self.tagged("SELECT id, label FROM item WHERE id = %s", len(keys))
            with self.connection.pipeline():
                cursors = [self.connection.execute(sql, [key]) for key in keys]
            assert [row for each in cursors for row in each.fetchall()] == self.items(keys)

    def hidden(self):
        """The filter shows the people with odd keys."""
        with self.visiting("-guarded"):
            for key in self.random.sample(range(PEOPLE), 4):
                rows = self.ask("SELECT * FROM person WHERE id = %s", key)
                assert rows == [(key, 1, f"***@{key}.example")] * (key % 2), rows
            assert self.ask("SELECT count(*) FROM person WHERE email LIKE 'name%'") == [(0,)]
            assert self.ask("UPDATE person SET org = 1 WHERE id = 2") == 0
            self.expect_error("42501", "UPDATE person SET org = 0 WHERE id = 1", "row_denied")

    def too_large(self):
        def insert(count):
            return f"INSERT INTO ledger VALUES {', '.join(map(str, self.next_entries(count)))}"
        with self.visiting("-guarded"):
            self.expect_error("54000", insert(WRITE_LIMIT + 1), "write_too_large")
            assert self.ask(insert(WRITE_LIMIT)) == WRITE_LIMIT
        self.check_ledger(WRITE_LIMIT)

    def budgeted(self):
        """The alias's clients share the budget, so the sum is checked at the end of the run."""
        with self.visiting("-budgeted"):
            try:
                rows = self.ask(f"SELECT * FROM item WHERE id < {SPENT_AT_ONCE} ORDER BY id")
            except self.driver.Error as error:
                assert error.diag.sqlstate == "54000" and "budget_exhausted" in str(error), error
            else:
                assert rows == self.items(range(SPENT_AT_ONCE)), rows
                self.spent += len(rows)

    def cancelled(self):
        finished = threading.Event()

        def cancel():
            while not finished.wait(0.1):
                self.connection.cancel()
        canceller = threading.Thread(target=cancel)
        canceller.start()
        try:
            self.expect_error("57014", SLOW[self.dialect])
        finally:
            finished.set()
            canceller.join()

    def killed(self):
        """The operator ends the session during a query, which undoes its transaction."""
        def running():
            sessions = json.loads(self.gateway.command("sessions", "--json", check=True).stdout)
            return [each["session"] for each in sessions if each["application"] == self.application
                    and each["state"] == "running" and SLOW[self.dialect] in each["sql"]]
        self.ask("BEGIN")
        # On SQLite a write would keep all other writers waiting for the operator.
        if self.dialect != "sqlite":
            self.ask("INSERT INTO ledger VALUES (%s, %s)", self.number, self.committed)
        query = in_background(self.ask, SLOW[self.dialect])
        self.gateway.command("kill", *wait_for(running, "the query to run"), check=True)
        # The drivers can lose a session's last error, so the trail is asked for the cause.
        assert isinstance(query.exception(), self.driver.OperationalError), query.exception()
        self.reconnect()
        self.check_ledger(0)

    def paused(self):
        """One client at a time pauses the alias, so it knows which answer is right."""
        alias = f"{self.alias}-paused"
        with open(self.gateway.folder / alias, "w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            with self.visiting("-paused"):
                self.small()
                self.gateway.command("pause", alias, check=True)
                self.expect_error("57P03", "SELECT 1", "alias_paused")
                with pytest.raises(self.driver.OperationalError, match="alias_paused"):
                    self.driver.connect(self.gateway.url(alias))
                self.gateway.command("resume", alias, check=True)
                self.small()

    def work(self, deadline, pause, failed):
        time.sleep(self.random.random() * pause * 20)
        self.reconnect()
        # Each kind once on each host with each driver, so that a short run covers them all.
        steps = self.random.sample(list(MIX), len(MIX)) if self.number < 2 * len(KINDS) else []
        while (steps or time.monotonic() < deadline) and not failed.is_set():
            step = steps.pop() if steps else self.random.choices(list(MIX), list(MIX.values()))[0]
            getattr(self, step)()
            self.done[step] += 1
            time.sleep(self.random.random() * pause * 2)
        self.connection.close()


def as_copy_text(rows):
    return "".join(f"{first}\t{second}\n" for first, second in rows)
