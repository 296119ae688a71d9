"""Queries as people write them on MariaDB, MySQL and SQLite: none is refused, none differs."""
import datetime
from decimal import Decimal

import pytest

from harness import CASES
from harness.servers import ON_MYSQL

FOLDER = CASES / "everyday"


def plain(value):
    """Drops what only the direct driver's choice of a Python type adds."""
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(int(value.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, (datetime.date, datetime.time)):
        return str(value)
    if isinstance(value, float):
        return Decimal(repr(value))
    return value


def answer(cursor, sql):
    cursor.execute(sql)
    return [column[0] for column in cursor.description], [list(map(plain, row)) for row in cursor]


def as_typed_by(shown, direct):
    """SQLite can mix text and numbers in one column, which then arrives as text."""
    return [[str(value) if isinstance(text, str) else value for text, value in zip(*rows)]
            for rows in zip(shown, direct, strict=True)]


@pytest.mark.own_adapter
@pytest.mark.parametrize("kind", ["mysql", "sqlite"])
def test_everyday_queries_answer_as_they_do_directly(hosts, serve, kind):
    database = hosts.create(kind, (FOLDER / "schema.sql").read_text())
    gateway = serve([database.rule(kind, tables={"deny": ["secret"]}, explain=True)])
    files = ("common", kind) + {"mysql": ("mysql8",) if ON_MYSQL else ("not_mysql8", "mariadb"),
                                "sqlite": ("not_mysql8",)}[kind]
    queries = [line for name in files
               for line in (FOLDER / f"{name}.sql").read_text().splitlines()]
    direct = database.connect()
    with gateway.connect(kind) as proxied:
        for sql in queries:
            names, rows = answer(proxied.cursor(), sql)
            direct_names, direct_rows = answer(direct.cursor(), sql)
            assert (names, rows) == (direct_names, as_typed_by(rows, direct_rows)), sql
    direct.close()
