"""What the ODBC driver's tests share: a schema, and a sandbox with ODBC files of its own."""
import contextlib
import os
from unittest import mock

import pyodbc
import pytest

from .gateway import levee
from .tested_hosts import KINDS
from .support import RELEASE_BUILD, run

# The clients are not built with the sanitizers, so they cannot load a driver that is.
LIBRARY = RELEASE_BUILD / "libleveeodbc.so"
TYPES = {
    "postgres": {"bit": "boolean", "bytes": "bytea", "text": "text", "stamp": "timestamp"},
    "mysql": {"bit": "bit(1)", "bytes": "longblob", "text": "longtext", "stamp": "datetime(6)"},
    "sqlite": {"bit": "boolean", "bytes": "blob", "text": "text", "stamp": "timestamp"},
}
SCHEMA = """
    CREATE TABLE secret (id integer PRIMARY KEY);
    CREATE TABLE item (id integer PRIMARY KEY, name varchar(20) NOT NULL, price numeric(10, 2));
    CREATE UNIQUE INDEX item_name ON item (name);
    CREATE TABLE item_tag (
        item_id integer NOT NULL, tag varchar(10) NOT NULL, secret_id integer,
        PRIMARY KEY (tag, item_id),
        FOREIGN KEY (item_id) REFERENCES item (id) ON DELETE CASCADE,
        FOREIGN KEY (secret_id) REFERENCES secret (id));
    CREATE INDEX by_item ON item_tag (item_id);
    CREATE TABLE itemxtag (id integer);
    CREATE VIEW cheap AS SELECT name FROM item WHERE price < 2;
    CREATE TABLE note (id integer PRIMARY KEY, body {text});
    CREATE TABLE sample (
        id integer PRIMARY KEY, big bigint, exact numeric(12, 4), inexact double precision,
        flag {bit}, bytes {bytes}, words {text}, day date, clock time, moment {stamp});
    INSERT INTO item VALUES (1, 'tea', 1.25), (2, 'café 😀', 19.99), (3, 'water', NULL);
"""
# Runs until it is stopped.
ENDLESS = {
    "postgres": "SELECT pg_sleep(100)",
    "libpq": "SELECT pg_sleep(100)",
    # Not sleep(), whose end can stall MariaDB for so long that the session is given up.
    "mysql": "SELECT benchmark(100000000000, md5('x'))",
    "sqlite": "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
              "SELECT count(*) FROM n",
}


def create_databases(hosts):
    """The schema by each way to a host. The two ways to PostgreSQL share one database."""
    databases = {kind: hosts.create(kind, SCHEMA.format(**TYPES[kind])) for kind in TYPES}
    databases["libpq"] = databases["postgres"].through("libpq")
    return {kind: databases[kind] for kind in KINDS}


def writer(database):
    """A rule named after the way to its host."""
    return database.rule(
        database.kind, maxRowsPerQuery=5000, tables={"deny": ["secret"]},
        allowedVerbs=["SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "DROP", "EXEC"])


def connect(gateway, alias, **options):
    """A pyodbc connection of this process, which a `with` closes without a commit."""
    with mock.patch.dict(os.environ, LEVEE_HOST="127.0.0.1", LEVEE_PORT=str(gateway.port)):
        return contextlib.closing(pyodbc.connect(f"Driver={LIBRARY};Alias={alias}", **options))


def rows(cursor, *names):
    """The rest of a result as tuples: whole, or of the named columns."""
    return [tuple(getattr(row, name) for name in names) if names else tuple(row) for row in cursor]


@contextlib.contextmanager
def fails(sqlstate, words=""):
    with pytest.raises(pyodbc.Error) as caught:
        yield
    assert caught.value.args[0] == sqlstate and words in caught.value.args[1], caught.value


class Sandbox:
    """Runs programs that see no ODBC files and no home but those in `folder`."""

    def __init__(self, folder, env):
        self.drivers, self.sources = folder / "odbcinst.ini", folder / "user.ini"
        self.env = env | {"ODBCSYSINI": str(folder), "ODBCINI": str(self.sources),
                          "HOME": str(folder)}

    def setup(self, *arguments, library=LIBRARY, **options):
        return levee("odbc-setup", "--library", library, *arguments, env=self.env, **options)

    def run(self, *command, env=None, **options):
        return run(*command, env=self.env | (env or {}), **options)

    def isql(self, source, sql, *flags, program="isql", **options):
        """All that it prints, with | between the values."""
        done = self.run(program, "-b", "-v", "-d|", *flags, source, input=sql + "\n", **options)
        return done.stdout + done.stderr
