"""PHP's PDO, with its default settings."""
from harness import CLIENTS
from harness.tools import BOOKS, LIBRARY, serve_tools, tool_json


def test_it_connects_writes_and_reads(hosts, serve):
    database = hosts.create("libpq", LIBRARY + "ALTER TABLE book DROP CONSTRAINT book_secret")
    url = serve_tools(serve, database).url("writer")
    assert tool_json(url, "php", CLIENTS / "pdo.php") == {
        "added": 3, "books": BOOKS, "type": "varchar", "refused": "42501"}
    assert database.query("SELECT title, price::text FROM book WHERE id = 3") == [("Weirs", "3.50")]
