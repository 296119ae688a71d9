"""A table that another session changes while a statement is on its way."""
import contextlib

import pytest

from harness import wait_for
from harness.supervision import in_background

WAITING = ("SELECT 1 FROM information_schema.processlist "
           "WHERE command = 'Execute' AND state LIKE 'Waiting for table%'")


@pytest.mark.parametrize("change, names, row", [
    ("MODIFY a int AFTER b", ["b", "a"], (2, 1)),
    ("CHANGE b c varchar(9)", ["a", "c"], (1, "2"))])
def test_mysql_names_the_columns_that_it_has_read(hosts, serve, change, names, row):
    """A table's lock lets the statement be prepared, and holds up its execution."""
    database = hosts.create("mysql", "CREATE TABLE t (a int, b int); INSERT INTO t VALUES (1, 2)")
    gateway = serve([database.rule("shop", maxScanRows=False)])
    with gateway.connect("shop") as reader, contextlib.closing(database.connect()) as other:
        other.cursor().execute("LOCK TABLES t WRITE")
        reading = in_background(reader.execute, "SELECT * FROM t")
        wait_for(lambda: database.admin(WAITING), "the execution to wait")
        other.cursor().execute(f"ALTER TABLE t {change}")
        other.cursor().execute("UNLOCK TABLES")
        cursor = reading.result()
        assert ([column.name for column in cursor.description], cursor.fetchall()) == (names, [row])
