"""Sequelize, with migrations run by sequelize-cli."""
import pytest

from harness import CLIENTS
from harness.tools import (LIBRARY, SECRET, assert_described, assert_library, run_tool, serve_tools,
                           tool_json)

PROGRAM = ("node", CLIENTS / "sequelize/main.mjs")


@pytest.mark.slow
def test_it_migrates_writes_and_reads(hosts, serve):
    database = hosts.create("libpq", SECRET)
    url = serve_tools(serve, database).url("writer")
    run_tool(url, CLIENTS / "node_modules/.bin/sequelize", "db:migrate", "--url", url,
             cwd=CLIENTS / "sequelize")
    seen = tool_json(url, *PROGRAM, "write")
    assert_library(database)
    assert_described(seen, "SequelizeMeta")
    assert database.query('SELECT * FROM "SequelizeMeta" ORDER BY 1') == [
        ("1-create.cjs",), ("2-alter.cjs",)]


def test_introspection_omits_the_denied_table(hosts, serve):
    url = serve_tools(serve, hosts.create("libpq", LIBRARY)).url("reader")
    seen = tool_json(url, *PROGRAM, "read")
    assert_described(seen)
