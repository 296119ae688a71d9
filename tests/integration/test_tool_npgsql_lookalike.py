"""
This is not Npgsql itself, which neither Debian nor npm has. It is a batch of our own in the shape
of the one with which Npgsql loads types as it connects, sent the same way: as one Query message.
"""
import psycopg

from harness import CLIENTS
from harness.tools import LIBRARY, serve_tools

TYPES = """
    CREATE TYPE mood AS ENUM ('calm', 'stormy');
    CREATE TYPE place AS (street text, number int);
    CREATE DOMAIN positive AS int NOT NULL;"""


def results(url):
    """The rows of each statement, as text. libpq's PQsendQuery is one Query message."""
    with psycopg.connect(url, autocommit=True, client_encoding="UTF8") as connection:
        connection.pgconn.send_query((CLIENTS / "type_loading.sql").read_bytes())
        answers = list(iter(connection.pgconn.get_result, None))
    assert [answer.error_message for answer in answers] == [b""] * 4
    return [[[answer.get_value(row, column) for column in range(answer.nfields)]
             for row in range(answer.ntuples)] for answer in answers]


def test_a_batch_like_npgsqls_but_not_npgsql_itself_loads_every_type(hosts, serve):
    database = hosts.create("libpq", LIBRARY + TYPES)
    # This rule has no multipleStatements, and its row cap is below the number of types.
    version, types, fields, labels = results(serve_tools(serve, database).url("reader"))
    assert version[0][0].startswith(b"PostgreSQL ")
    assert [types, fields, labels] == results(database.dsn())[1:]
    assert len(types) > 100
    assert {row[2]: row[3] for row in types if row[0] == b"public"} == {
        b"mood": b"e", b"place": b"c", b"positive": b"d",
        b"_mood": b"a", b"_place": b"a", b"_positive": b"a"}
    assert [row[1:] for row in fields] == [[b"street", b"25"], [b"number", b"23"]]
    assert [row[1] for row in labels] == [b"calm", b"stormy"]
