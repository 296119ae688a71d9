"""Go's pgx, with its default settings."""
import pytest
from harness import CLIENTS, RELEASE_BUILD, client_env, run
from harness.tools import BOOKS, LIBRARY, serve_tools, tool_json


@pytest.mark.slow
def test_it_connects_writes_and_reads(hosts, serve, tmp_path):
    # Debian's Go libraries are found by GOPATH, and nothing is downloaded.
    run("go", "build", "-o", tmp_path / "pgx", CLIENTS / "pgx.go", check=True, timeout=300,
        env=client_env(GO111MODULE="off", GOPATH="/usr/share/gocode",
                       GOCACHE=RELEASE_BUILD / "go-cache"))
    database = hosts.create("libpq", LIBRARY + "ALTER TABLE book DROP CONSTRAINT book_secret")
    url = serve_tools(serve, database).url("writer")
    assert tool_json(url, tmp_path / "pgx") == {
        "added": 3, "copied": 2, "books": BOOKS, "refused": "42501"}
    assert database.query("SELECT title, price::text FROM book WHERE id = 3") == [("Weirs", "3.50")]
    assert database.query("SELECT name FROM author WHERE id > 2 ORDER BY id") == [("Cy",), ("Di",)]
