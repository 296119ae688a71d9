"""The Chinook database, read through Levee and directly, on each engine."""
import contextlib
import csv
import datetime
import io
from decimal import Decimal

import pyodbc
import pytest

from harness import KINDS, Gateway, odbc, shared_data
from harness.servers import ON_MYSQL

TABLES = ("album artist customer employee genre invoice invoice_line media_type playlist "
          "playlist_track track").split()
QUERIES = [f"SELECT * FROM <{table}> ORDER BY 1, 2" for table in TABLES] + [
    "SELECT t.<track_id>, t.<name>, a.<title>, r.<name> FROM <track> t JOIN <album> a USING "
    "(<album_id>) LEFT JOIN <artist> r ON r.<artist_id> = a.<artist_id> ORDER BY 1",
    "SELECT <billing_country>, count(*), sum(<total>), avg(<total>), max(<invoice_date>) "
    "FROM <invoice> GROUP BY 1 ORDER BY 1",
    "SELECT g.<name>, sum(l.<unit_price> * l.<quantity>) FROM <invoice_line> l JOIN <track> t "
    "USING (<track_id>) JOIN <genre> g USING (<genre_id>) GROUP BY 1 HAVING count(*) != 20 "
    "ORDER BY 1",
    "SELECT e.<last_name>, m.<last_name>, rank() OVER (ORDER BY e.<hire_date>) FROM <employee> e "
    "LEFT JOIN <employee> m ON m.<employee_id> = e.<reports_to> ORDER BY e.<employee_id>",
]


@pytest.fixture(scope="module")
def chinook(hosts):
    folder = shared_data("chinook")

    def load(kind, name, after=""):
        script = (folder / f"Chinook_{name}.sql").read_text(encoding="utf-8-sig")
        return hosts.create(kind, script[script.index(after) + len(after):])
    postgres = load("postgres", "PostgreSql", "\\c chinook;")
    databases = dict(zip(KINDS, [postgres, postgres.through("libpq"),
                                 load("mysql", "MySql", "USE `Chinook`;"),
                                 load("sqlite", "Sqlite")]))
    with Gateway([database.rule(kind, maxRowsPerQuery=10000)
                  for kind, database in databases.items()]) as started:
        yield started, databases


def spell(query, dialect):
    """Chinook's names are snake_case on PostgreSQL, and CamelCase elsewhere."""
    parts = query.replace(">", "<").split("<")
    return "".join(part if i % 2 == 0 or dialect == "postgres" else part.title().replace("_", "")
                   for i, part in enumerate(parts))


@pytest.mark.own_adapter
def test_chinook_through_psql_equals_a_direct_read(chinook, kind):
    gateway, databases = chinook
    database = databases[kind]
    queries = [spell(query, database.dialect) for query in QUERIES]
    done = gateway.psql(kind, *queries, flags=("--csv", "-t", "-P", "null=(null)"), check=True)
    direct = [row for query in queries for row in database.query(query)]
    through = list(csv.reader(io.StringIO(done.stdout)))

    assert not done.stderr and len(through) == len(direct) > 19000
    for texts, values in zip(through, direct):
        assert [float(text) if isinstance(value, float) else text
                for text, value in zip(texts, values, strict=True)] == [
            value if isinstance(value, float) else "(null)" if value is None else str(value)
            for value in values]


def mend_sqliteodbc(direct, through):
    """That driver cuts a double to 15 digits, reads NUMERIC as one, and may guess text."""
    if isinstance(through, (float, Decimal)) and float(f"{through:.15g}") == float(direct):
        return through
    if isinstance(through, datetime.datetime) and str(through) == direct:
        return through
    return direct


def test_chinook_through_the_driver_equals_the_engines_own_driver(chinook, kind):
    gateway, databases = chinook
    database = databases["postgres" if kind == "libpq" else kind]
    count = 0
    with contextlib.closing(pyodbc.connect(database.dsn())) as own, \
            odbc.connect(gateway, kind) as levee:
        if kind == "mysql":
            # Its wide calls drop the last letter of some accented text.
            own.setdecoding(pyodbc.SQL_WCHAR, encoding="utf-8", ctype=pyodbc.SQL_CHAR)
        for query in QUERIES:
            sql = spell(query, database.dialect)
            for expected, row in zip(own.execute(sql), levee.execute(sql), strict=True):
                if kind == "sqlite":
                    expected = map(mend_sqliteodbc, expected, row)
                if kind == "mysql" and ON_MYSQL and "rank()" in sql:
                    # MySQL's rank is an unsigned bigint, which only numeric can hold.
                    expected = (*expected[:-1], Decimal(expected[-1]))
                assert [(type(v), v) for v in row] == [(type(v), v) for v in expected], sql
                count += 1
    assert count > 19000
