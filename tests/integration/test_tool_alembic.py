"""Alembic's migrations and autogenerate, with SQLAlchemy's ORM."""
from harness import CLIENTS
from harness.tools import (LIBRARY, SECRET, assert_described, assert_library, serve_tools,
                           tool_json)

PROGRAM = ("/usr/bin/python3", CLIENTS / "alembic/main.py")


def test_it_migrates_writes_and_reads(hosts, serve):
    database = hosts.create("libpq", SECRET)
    url = serve_tools(serve, database).url("writer")
    seen = tool_json(url, *PROGRAM, "write")
    assert_library(database)
    assert_described(seen, "alembic_version")
    assert database.query("SELECT * FROM alembic_version") == [("alter",)]


def test_introspection_omits_the_denied_table(hosts, serve):
    url = serve_tools(serve, hosts.create("libpq", LIBRARY)).url("reader")
    seen = tool_json(url, *PROGRAM, "read")
    assert_described(seen)
    assert seen["changes"] == [["remove_index", "book_title"], ["remove_table", "author"],
                               ["remove_table", "book"]]
