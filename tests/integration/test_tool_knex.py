"""Knex: migrations up and down, the query builder and columnInfo."""
from harness import CLIENTS
from harness.tools import BOOKS, COLUMNS, LIBRARY, SECRET, assert_library, serve_tools, tool_json

DESCRIBED = {
    "tables": {"author": {"exists": True, "columns": ["id", "name"]},
               "book": {"exists": True, "columns": COLUMNS},
               "secret": {"exists": False, "columns": []}},
    "title": {"type": "character varying", "maxLength": 200, "nullable": False,
              "defaultValue": None},
    "books": BOOKS}


def knex(url, step):
    return tool_json(url, "node", "main.mjs", step, cwd=CLIENTS / "knex")


def test_it_migrates_writes_and_reads(hosts, serve):
    database = hosts.create("libpq", SECRET)
    assert knex(serve_tools(serve, database).url("writer"), "write") == DESCRIBED
    assert_library(database)
    assert database.query("SELECT name, batch FROM knex_migrations ORDER BY id") == [
        ("1_create.cjs", 1), ("2_alter.cjs", 2)]


def test_introspection_omits_the_denied_table(hosts, serve):
    url = serve_tools(serve, hosts.create("libpq", LIBRARY)).url("reader")
    assert knex(url, "read") == DESCRIBED
