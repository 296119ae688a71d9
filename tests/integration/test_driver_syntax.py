"""What PostgreSQL's drivers add to a statement arrives exactly on SQLite and MariaDB."""
import contextlib
import datetime as dt
import uuid

import psycopg
import psycopg2
import psycopg2.extras
import pytest

from harness import LOGIN, Gateway

TABLES = """CREATE TABLE t (id int, name text); INSERT INTO t VALUES (1, 'a');
    CREATE TABLE kept (words text, bytes blob, day date, clock time(6), moment datetime(6))"""
TEXTS = ["a\\b", "\\", "it's \\' -- ", "\\%\\_\\0", "line\nbreak\r\t\x1a", '"é😀"', "$1 ? {fn a}"]
MOMENT = dt.datetime(2020, 1, 2, 3, 4, 5, 6)


@pytest.fixture(scope="module")
def databases(hosts):
    return {kind: hosts.create(kind, TABLES) for kind in ("mysql", "sqlite")}


@pytest.fixture(scope="module")
def gateway(databases):
    with Gateway([database.rule(kind, allowedVerbs=["SELECT", "INSERT", "DELETE"])
                  for kind, database in databases.items()]) as running:
        yield running


def inline(gateway, kind, sql, *values):
    """psycopg2 writes the values into the text."""
    with contextlib.closing(psycopg2.connect(gateway.url(kind))) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(sql, values)
        return cursor.fetchall() if cursor.description else None


@pytest.mark.own_adapter
@pytest.mark.parametrize("kind", ["mysql", "sqlite"])
def test_inlined_text_and_bytes_are_stored_exactly(gateway, databases, kind):
    rows = [(text, text.encode() + bytes(range(256))) for text in TEXTS]
    databases[kind].execute("DELETE FROM kept")
    inline(gateway, kind, "INSERT INTO kept (words, bytes) VALUES " + ", ".join(["%s"] * len(rows)),
           *rows)
    assert databases[kind].query("SELECT words, bytes FROM kept") == rows


@pytest.mark.own_adapter
@pytest.mark.parametrize("kind, stored", [
    ("mysql", (MOMENT.date(), dt.timedelta(seconds=11045, microseconds=6), MOMENT)),
    ("sqlite", ("2020-01-02", "03:04:05.000006", "2020-01-02 03:04:05.000006"))])
def test_inlined_dates_and_times_are_stored_in_the_hosts_form(gateway, databases, kind, stored):
    databases[kind].execute("DELETE FROM kept")
    inline(gateway, kind, "INSERT INTO kept (day, clock, moment) VALUES (%s, %s, %s)",
           MOMENT.date(), MOMENT.time(), MOMENT)
    assert databases[kind].query("SELECT day, clock, moment FROM kept") == [stored]


def test_offsets_intervals_and_uuids_keep_their_meaning(gateway):
    zoned = MOMENT.replace(microsecond=0, tzinfo=dt.timezone(dt.timedelta(hours=-5, minutes=-30)))
    span = dt.timedelta(days=-1, seconds=2)
    key = uuid.UUID(int=7)
    expected = [(zoned.timestamp(), "2020-01-01 03:04:07", str(key))]
    values = zoned, MOMENT.replace(microsecond=0), span, psycopg2.extras.UUID_adapter(key)
    for kind, sql in [("mysql", "SELECT unix_timestamp(%s), concat(%s + %s), %s"),
                      ("sqlite", "SELECT unixepoch(%s), datetime(%s, %s), %s")]:
        assert inline(gateway, kind, sql, *values) == expected


@pytest.mark.parametrize("kind", ["mysql", "sqlite"])
def test_a_clients_own_markers_are_refused_but_not_in_literals(gateway, kind):
    assert gateway.query(kind, "SELECT '? :a $1', name FROM t WHERE id = %s::int", [1]) == [
        ("? :a $1", "a")]
    for marker in ("?", ":id"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match=r"write \$1"):
            gateway.query(kind, f"SELECT name FROM t WHERE id = {marker}")


@pytest.mark.parametrize("columns", [
    "user()", "USER ( ), current_user, CURRENT_USER()", "session_user(), system_user() AS who",
    "current_user 'who', (user())", "lower(user()), id, coalesce(NULL, user()) x",
    "(SELECT user())", "CASE WHEN 1 THEN current_user END"])
def test_mariadbs_login_reads_levee_under_the_direct_column_name(gateway, databases, columns):
    for sql in [f"SELECT {columns} FROM t"] + [f"SELECT {columns}"] * ("id" not in columns):
        with databases["mysql"].connect() as direct, gateway.connect("mysql") as proxied:
            expected = direct.cursor()
            expected.execute(sql)
            seen = proxied.execute(sql)
            assert [column.name for column in seen.description] == [
                column[0] for column in expected.description]
            assert seen.fetchone() == tuple(
                "levee" if LOGIN in str(value) else value for value in expected.fetchone())
