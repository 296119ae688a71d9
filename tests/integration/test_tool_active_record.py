"""Rails' Active Record: migrations, models and the schema dumper."""
import pytest

from harness import CLIENTS
from harness.tools import (LIBRARY, SECRET, assert_described, assert_library, serve_tools,
                           tool_json)

PROGRAM = ("ruby", CLIENTS / "active_record/main.rb")


@pytest.mark.slow
@pytest.mark.own_session
def test_it_migrates_writes_and_reads(hosts, serve):
    database = hosts.create("libpq", SECRET)
    url = serve_tools(serve, database).url("writer")
    seen = tool_json(url, *PROGRAM, "write")
    assert_library(database)
    assert_described(seen, "ar_internal_metadata", "schema_migrations")
    assert database.query("SELECT * FROM schema_migrations ORDER BY 1") == [("1",), ("2",)]
    assert 't.string "title", limit: 200, null: false, comment: "As printed"' in seen["schema"]


def test_introspection_omits_the_denied_table(hosts, serve):
    url = serve_tools(serve, hosts.create("libpq", LIBRARY)).url("reader")
    seen = tool_json(url, *PROGRAM, "read")
    assert_described(seen)
    for line in ('t.decimal "price", precision: 10, scale: 2, null: false',
                 't.integer "pages", default: 0, null: false', 't.check_constraint "pages >= 0"',
                 'add_foreign_key "book", "author"'):
        assert line in seen["schema"]
