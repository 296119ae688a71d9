"""Drizzle's ORM, and drizzle-kit's generate, migrate and pull."""
import json

import pytest

from harness import CLIENTS
from harness.tools import (LIBRARY, SECRET, assert_described, assert_library, run_tool,
                           serve_tools, tool_json)

FOLDER = CLIENTS / "drizzle"

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    """drizzle-kit writes into the folder that it runs in, and looks for the driver there."""
    (tmp_path / "node_modules").symlink_to(CLIENTS / "node_modules")
    return tmp_path


def kit(project, url, command, schema="second.mjs"):
    (project / "drizzle.config.json").write_text(json.dumps({
        "dialect": "postgresql", "schema": str(FOLDER / schema), "dbCredentials": {"url": url}}))
    run_tool(url, CLIENTS / "node_modules/.bin/drizzle-kit", command, cwd=project)


def pull(project, url, step):
    """Runs the program's `step`, then describes the library by what drizzle-kit pulls."""
    books = tool_json(url, "node", FOLDER / "main.mjs", step, cwd=project)
    run_tool(url, CLIENTS / "node_modules/.bin/drizzle-kit", "pull", "--dialect=postgresql",
             "--url", url, "--out=pulled", cwd=project)
    snapshot = json.loads((project / "pulled/meta/0000_snapshot.json").read_text())
    book = snapshot["tables"]["public.book"]
    return {"tables": [table["name"] for table in snapshot["tables"].values()],
            "columns": list(book["columns"]), "indexes": list(book["indexes"]),
            "references": [[*key["columnsFrom"], key["tableTo"]]
                           for key in book["foreignKeys"].values()],
            "books": books, "snapshot": snapshot}


def test_it_migrates_writes_and_reads(hosts, serve, project):
    database = hosts.create("libpq", SECRET)
    url = serve_tools(serve, database).url("writer")
    kit(project, url, "generate", "first.mjs")
    kit(project, url, "migrate")
    assert database.query("SELECT count(*) FROM draft") == [(0,)]
    kit(project, url, "generate")
    assert_described(pull(project, url, "write"))
    assert_library(database)
    assert database.query("SELECT count(*) FROM drizzle.__drizzle_migrations") == [(2,)]


def test_introspection_omits_the_denied_table(hosts, serve, project):
    url = serve_tools(serve, hosts.create("libpq", LIBRARY)).url("reader")
    seen = pull(project, url, "read")
    assert_described(seen)
    book = seen["snapshot"]["tables"]["public.book"]
    assert [book["columns"][name]["type"] for name in ("id", "price")] == [
        "serial", "numeric(10, 2)"]
    assert book["checkConstraints"]["book_pages_check"]["value"] == "pages >= 0"
