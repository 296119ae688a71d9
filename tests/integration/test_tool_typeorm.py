"""TypeORM: migrations, entities and the query runner's view of the schema."""
from harness import CLIENTS
from harness.tools import (LIBRARY, SECRET, assert_described, assert_library, serve_tools,
                           tool_json)

PROGRAM = ("node", CLIENTS / "typeorm/main.mjs")


def test_it_migrates_writes_and_reads(hosts, serve):
    database = hosts.create("libpq", SECRET)
    url = serve_tools(serve, database).url("writer")
    seen = tool_json(url, *PROGRAM, "write")
    assert_library(database)
    assert_described(seen, "migrations")
    assert database.query("SELECT name FROM migrations ORDER BY id") == [
        ("Create1700000000001",), ("Alter1700000000002",)]


def test_introspection_omits_the_denied_table(hosts, serve):
    url = serve_tools(serve, hosts.create("libpq", LIBRARY)).url("reader")
    seen = tool_json(url, *PROGRAM, "read")
    assert_described(seen)
