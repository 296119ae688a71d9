"""
What the tests of frameworks share. Each framework's program in clients/ builds the same small
library in two migrations, fills it and describes it, so that one set of values judges them all.
"""
import json
from decimal import Decimal

from .support import CLIENTS, client_env, run

VERBS = ["SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "ALTER", "DROP", "TRUNCATE"]

# Every name that belongs to the denied table holds "secret", so one search finds any trace.
SECRET = """
    CREATE TABLE secret (secret_id serial PRIMARY KEY, secret_code text UNIQUE);
    INSERT INTO secret (secret_code) VALUES ('secret value');"""

# The library as the migrations leave it, with keys to and from the denied table.
LIBRARY = SECRET + """
    CREATE TABLE author (id serial PRIMARY KEY, name varchar(40) NOT NULL UNIQUE);
    CREATE TABLE book (id serial PRIMARY KEY, author_id int NOT NULL REFERENCES author,
                       title varchar(200) NOT NULL, price numeric(10, 2) NOT NULL,
                       pages int NOT NULL DEFAULT 0 CHECK (pages >= 0));
    CREATE INDEX book_title ON book (title);
    INSERT INTO author (name) VALUES ('Zoë O''Neil'), ('Bo');
    INSERT INTO book (author_id, title, price, pages)
        VALUES (1, 'Dikes 😀', 12.25, 320), (2, 'Tides', 0.10, 0);
    ALTER TABLE secret ADD secret_author int REFERENCES author;
    ALTER TABLE book ADD CONSTRAINT book_secret FOREIGN KEY (id) REFERENCES secret NOT VALID;"""

BOOKS = [["Zoë O'Neil", "Dikes 😀", "12.25", 320], ["Bo", "Tides", "0.10", 0]]
COLUMNS = ["author_id", "id", "pages", "price", "title"]


def serve_tools(serve, database, **keys):
    """The alias "writer" may migrate, and "reader" may only read. Neither has `secret`."""
    keys["tables"] = {"deny": ["secret"]}
    return serve([database.rule("writer", allowedVerbs=VERBS, multipleStatements=True, **keys),
                  database.rule("reader", readOnly=True, **keys)])


def run_tool(url, *command, cwd=CLIENTS, **env):
    """The output of a program that finds its database in DATABASE_URL and must succeed."""
    return run(*command, env=client_env(DATABASE_URL=url, **env), cwd=cwd, check=True).stdout


def tool_json(url, *command, **options):
    return json.loads(run_tool(url, *command, **options))


def assert_library(database):
    """The host itself holds what both migrations and the writes should have left."""
    assert database.query("""
        SELECT attname, format_type(atttypid, atttypmod), attnotnull FROM pg_attribute
        WHERE attrelid = 'book'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY 1""") == [
        ("author_id", "integer", True), ("id", "integer", True), ("pages", "integer", True),
        ("price", "numeric(10,2)", True), ("title", "character varying(200)", True)]
    assert database.query("""SELECT confrelid::regclass::text FROM pg_constraint
                             WHERE conrelid = 'book'::regclass AND contype = 'f'""") == [
        ("author",)]
    assert database.query("SELECT tablename FROM pg_indexes WHERE indexname = 'book_title'") == [
        ("book",)]
    assert database.query("""SELECT name, title, price, pages FROM author
                             LEFT JOIN book ON author.id = author_id ORDER BY title""") == [
        (name, title, Decimal(price), pages) for name, title, price, pages in BOOKS]
    assert database.query("SELECT secret_code FROM secret") == [("secret value",)]


def assert_described(seen, *own_tables):
    """`seen` is a program's account of the library; `own_tables` are its framework's."""
    assert "secret" not in json.dumps(seen)
    assert sorted(seen["tables"]) == sorted(["author", "book", *own_tables])
    assert sorted(seen["columns"]) == COLUMNS
    assert seen["references"] == [["author_id", "author"]]
    assert "book_title" in seen["indexes"]
    assert seen["books"] == BOOKS
