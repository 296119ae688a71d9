"""The public Chinook, Spider and defog queries give what they give on a real twin."""
import collections
import contextlib
import datetime
import itertools
import json
import re
import sqlite3

import pytest

from harness import shared_data, wire
from harness.twins import Table, Triplet, difference
from test_chinook import QUERIES, spell

pytestmark = pytest.mark.slow

TYPES = {"smallint": "integer", "integer": "integer", "bigint": "bigint", "boolean": "boolean",
         "numeric": "numeric(14, 2)", "real": "numeric(14, 4)",
         "double precision": "numeric(20, 4)",
         "date": "date", "timestamp without time zone": "timestamp"}
TEXT_MASKS = ["hash", None, "email", None, None, "last4", None, "redact", None, "null", None]


def hide(name, columns, rows):
    """Masks some columns, and copies some rows as another tenant's."""
    masks = {"tenant": "deny"}
    text_masks = itertools.islice(itertools.cycle(TEXT_MASKS), len(name), None)
    for column, type in columns.items():
        if type == "text" and (mask := next(text_masks)):
            masks[column] = mask
        elif type.startswith(("date", "timestamp")) and len(column) % 3 == 0:
            masks[column] = "year"
    return Table(name, columns | {"tenant": "integer"}, [(*row, 7) for row in rows], masks,
                 "tenant = 7", [(*row, 8) for row in rows[::3]], [(*row, 9) for row in rows[1::3]],
                 indexes=[(first,) for first in list(columns)[:1] if columns[first] == "integer"])


def read_tables(hosts, script, dialect, rename=str):
    """Those that a PostgreSQL script makes, in types that every engine has."""
    source = hosts.create("libpq", script)
    found = collections.defaultdict(dict)
    for schema, table, column, type in source.query(
            "SELECT table_schema, table_name, column_name, data_type FROM "
            "information_schema.columns"
            " WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 2, "
            "ordinal_position"):
        found[schema, table][column] = TYPES.get(type, "text")
    tables = []
    for (schema, table), columns in found.items():
        values = ", ".join(f'"{column}"::{type}' for column, type in columns.items())
        stamp = "datetime" if dialect == "mysql" else "timestamp"
        tables.append(hide(
            rename(table),
            {rename(name): type.replace("timestamp", stamp) for name, type in columns.items()},
            [[value.replace(microsecond=0) if isinstance(value, datetime.datetime) else value
              for value in row]
             for row in source.query(f'SELECT {values} FROM {schema}."{table}"')]))
    return tables


def read_corpus(name):
    queries = collections.defaultdict(list)
    for line in map(json.loads, shared_data(name).read_text().splitlines()):
        queries[line["db"]].append(line["sql"])
    return queries


def rounded(answer):
    """The last digits of a sum of floats depend on the order in which a plan adds them."""
    def value_of(text):
        return b"%.12g" % float(text) if text and re.fullmatch(rb"-?\d+\.\d+", text) else text
    return answer._replace(rows=[wire.row(list(map(value_of, wire.cells(row))))
                                 for row in answer.rows])


def compare(hosts, kind, databases):
    """`databases` are pairs of tables and queries. Most of the queries must run."""
    wrong, ran, count = [], 0, 0
    for tables, queries in databases:
        with Triplet(hosts, kind, tables) as triplet:
            for sql in queries:
                answers = triplet.read(sql)
                # Which of the rows that tie come before a LIMIT is the engine's choice.
                if difference(answers):
                    answers = triplet.read(re.sub(r"(?i)\bLIMIT \d+", "LIMIT 100000", sql))
                if found := difference(list(map(rounded, answers))):
                    wrong.append(f"{sql}\n  {found}")
                ran += answers[0].outcome.startswith(b"SELECT")
                count += 1
    print(f"{count} queries, {ran} without an error, {len(wrong)} differences")
    assert not wrong, f"{len(wrong)} differ:\n" + "\n".join(sorted(wrong, key=len)[:8])
    assert ran > 0.8 * count


def dialect_of(kind):
    return "postgres" if kind == "libpq" else kind


def test_chinook(hosts, kind):
    dialect = dialect_of(kind)
    script = (shared_data("chinook") / "Chinook_PostgreSql.sql").read_text(encoding="utf-8-sig")
    tables = read_tables(hosts, script.partition("\\c chinook;")[2], dialect,
                         lambda name: spell(f"<{name}>", dialect))
    compare(hosts, kind, [(tables, [spell(query, dialect) for query in QUERIES])])


def test_defog(hosts, kind):
    """Its databases come for PostgreSQL alone, and are copied from there to the other engines."""
    def prepare(name, queries):
        tables = read_tables(hosts, shared_data(f"defog/databases/{name}.sql").read_text(),
                             dialect_of(kind))
        names = "|".join(table.name for table in tables)
        return tables, [re.sub(rf"(?i)\b(?:(?:{name}|consumer_div)\.)?({names})\b",
                               lambda found: found[1].lower(), sql) for sql in queries]
    compare(hosts, kind,
            itertools.starmap(prepare, read_corpus(f"defog/{dialect_of(kind)}.jsonl").items()))


def spider_columns(queries):
    """Spider comes without its databases, so each gets what SQLite finds missing."""
    columns = collections.defaultdict(list)
    with contextlib.closing(sqlite3.connect(":memory:")) as scratch:
        for sql in sorted(queries, key=lambda sql: (" JOIN " not in sql.upper(), len(sql))):
            sources = re.findall(r"(?:from|join)\s+(\w+)(?:\s+as\s+(\w+))?", sql.lower())
            for _ in range(30):
                try:
                    scratch.execute(sql)
                    break
                except sqlite3.OperationalError as error:
                    missing = re.match(r"no such (table|column): (?:(\w+)\.)?(\w+)",
                                       str(error).lower())
                if not missing:
                    break
                what, label, name = missing.groups()
                owners = [table for table, alias in sources
                          if label in (None, table, alias) and name not in columns[table]]
                if what == "table":
                    scratch.execute(f"CREATE TABLE {name} (first_column)")
                elif owners:
                    scratch.execute(f"ALTER TABLE {owners[0]} ADD `{name}`")
                    columns[owners[0]].append(name)
    return columns


def test_spider(hosts):
    """A column that a query compares with text holds such texts, and any other small numbers."""
    def prepare(queries):
        texts = collections.defaultdict(list)
        for column, text in re.findall(r"""(\w+)\s*(?:!?=|LIKE)\s*['"]([^'"]*)""",
                                       " ".join(queries)):
            texts[column.lower()].append(text)

        def value(column, number):
            choices = texts[column] + ["other text"] if column in texts else [1, 2, 3, 5, 30, 2014,
                                                                              5000]
            return choices[(number * len(column) + number // 3) % len(choices)]
        return [hide(table, {"number": "integer"}
                     | {name: "text" if name in texts else "integer" for name in names},
                     [(number, *(value(name, number) for name in names)) for number in range(12)])
                for table, names in spider_columns(queries).items()], queries
    compare(hosts, "sqlite", map(prepare, read_corpus("spider/queries.jsonl").values()))
