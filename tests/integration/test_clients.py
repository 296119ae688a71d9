"""Unmodified PostgreSQL clients with their default settings, on every kind of host."""
import asyncio
import datetime
import json
from decimal import Decimal

import asyncpg
import pandas
import psycopg
import psycopg2
import pytest
import sqlalchemy

from harness import CLIENTS, Gateway, pg_tool, run

COLUMNS = "id, name, price, born, big, ratio, photo"
FIRST = (1, "é😀 \\'", Decimal("12.25"), datetime.date(2020, 2, 29), 9007199254740993, 0.1, b"\0\1")
INSERT = f"INSERT INTO item ({COLUMNS}) VALUES (%s, %s, %s, %s, %s, %s, %s)"


@pytest.fixture(scope="module")
def served(hosts, kind):
    binary = "bytea" if kind in ("postgres", "libpq") else "blob"
    database = hosts.create(kind, f"""
        CREATE TABLE item (id int PRIMARY KEY, name varchar(40), price decimal(10, 2), born date,
                           big bigint, ratio double precision, photo {binary});
        CREATE TABLE secret (id int)""")
    rule = database.rule("shop", allowedVerbs=["SELECT", "INSERT", "UPDATE", "DELETE"],
                         tables={"deny": ["secret"]})
    with Gateway([rule]) as gateway:
        gateway.database = database
        yield gateway


@pytest.fixture
def gateway(served):
    """`item` holds FIRST and (2, 'two'), written directly."""
    served.database.execute("DELETE FROM item; INSERT INTO item (id, name) VALUES (2, 'two')")
    connection = served.database.connect()
    if served.database.kind == "sqlite":
        connection.execute(INSERT.replace("%s", "?"),
                           (*FIRST[:2], *map(str, FIRST[2:4]), *FIRST[4:]))
    else:
        connection.cursor().execute(INSERT, FIRST)
    connection.close()
    return served


def ids(gateway):
    return [row[0] for row in gateway.database.query("SELECT id FROM item ORDER BY id")]


def plain(row):
    return tuple(bytes(value) if isinstance(value, memoryview) else value for value in row)


def test_psql(gateway):
    done = gateway.psql("shop", "BEGIN", "DELETE FROM item", "ROLLBACK",
                        "SELECT id, name FROM item ORDER BY id")
    assert done.stdout == f"BEGIN\nDELETE 2\nROLLBACK\n1|{FIRST[1]}\n2|two\n"


@pytest.mark.own_adapter
@pytest.mark.parametrize("driver", [psycopg2, psycopg])
def test_psycopg(gateway, driver):
    connection = driver.connect(gateway.url("shop"))
    cursor = connection.cursor()
    # psycopg 3 prepares from the sixth run, and pipelines executemany.
    cursor.executemany(INSERT, [(number, *FIRST[1:]) for number in range(10, 18)])
    connection.commit()
    for number in (1, *range(10, 18)):
        cursor.execute(f"SELECT {COLUMNS} FROM item WHERE id = %s AND born = %s AND name = %s",
                       (number, FIRST[3], FIRST[1]))
        assert [plain(row) for row in cursor] == [(number, *FIRST[1:])]
    cursor.execute("DELETE FROM item WHERE id > %s", (1,))
    assert cursor.rowcount == 9
    with pytest.raises(driver.errors.InsufficientPrivilege):
        cursor.execute("SELECT * FROM secret")
    connection.rollback()
    connection.close()
    assert ids(gateway) == [1, 2, *range(10, 18)]


@pytest.mark.own_adapter
def test_psycopg_binary_results_and_nested_transactions(gateway):
    with gateway.connect("shop") as connection:
        cursor = connection.execute(f"SELECT {COLUMNS} FROM item WHERE id = 1", binary=True)
        assert cursor.fetchall() == [FIRST]
        with connection.transaction():
            connection.execute("DELETE FROM item WHERE id = 2")
            with connection.transaction():
                connection.execute("DELETE FROM item")
                raise psycopg.Rollback
    assert ids(gateway) == [1]


@pytest.mark.own_adapter
def test_asyncpg_with_its_pool(gateway):
    async def work():
        async with asyncpg.create_pool(gateway.url("shop"), min_size=2, max_size=2) as pool:
            await pool.executemany(INSERT % tuple(f"${n}" for n in range(1, 8)),
                                   [(number, *FIRST[1:]) for number in (10, 11)])
            rows = await asyncio.gather(*(
                pool.fetchrow(f"SELECT {COLUMNS} FROM item WHERE id = $1", number)
                for number in (1, 10, 11)))
            assert [tuple(row)[1:] for row in rows] == [FIRST[1:]] * 3
            assert await pool.fetchval("SELECT count(*) FROM item WHERE name = $1", FIRST[1]) == 3
            async with pool.acquire() as connection:
                with pytest.raises(asyncpg.InsufficientPrivilegeError):
                    async with connection.transaction():
                        tag = await connection.execute("DELETE FROM item WHERE id = $1", 1)
                        assert tag == "DELETE 1"
                        await connection.fetch("SELECT * FROM secret")
                async with connection.transaction():
                    cursor = connection.cursor("SELECT id FROM item ORDER BY id LIMIT $1", 3,
                                               prefetch=2)
                    assert [row["id"] async for row in cursor] == [1, 2, 10]
                    await connection.execute("DELETE FROM item WHERE id = 11")
    asyncio.run(work())
    assert ids(gateway) == [1, 2, 10]


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    classes = tmp_path_factory.mktemp("classes")
    run("javac", "-d", classes, CLIENTS / "Queries.java", check=True)
    return ["java", "-XX:TieredStopAtLevel=1", "-cp", f"{classes}:/usr/share/java/postgresql.jar"]


def test_jdbc_past_its_switch_to_binary(gateway, java):
    done = run(*java, "Queries", f"jdbc:postgresql://127.0.0.1:{gateway.port}/shop", check=True)
    assert done.stdout.splitlines() == [
        "valid true", *[f"1 {FIRST[1]} 12.25 2020-02-29 9007199254740993 0.1 [0, 1]"] * 8,
        "batch 10", "deleted 12", "fetched 10", "refused 42501"]
    assert len(ids(gateway)) == 12


def test_node_postgres(gateway):
    seen = json.loads(run("node", CLIENTS / "queries.mjs", gateway.url("shop"), check=True).stdout)
    assert int(seen["row"].pop("id")) == 1
    assert seen == {
        "row": {"name": FIRST[1], "price": "12.25", "photo": {"type": "Buffer", "data": [0, 1]}},
        "named": "two", "inserted": 1, "pages": [[1, 2], [10]], "refused": "42501"}


def test_pandas_over_sqlalchemy(gateway):
    engine = sqlalchemy.create_engine(gateway.url("shop"))
    with engine.begin() as connection:
        connection.execute(sqlalchemy.text("UPDATE item SET name = :name WHERE id = 2"),
                           {"name": "2"})
    with engine.connect() as connection:
        transaction = connection.begin()
        connection.execute(sqlalchemy.text("DELETE FROM item"))
        transaction.rollback()
    frame = pandas.read_sql("SELECT id, name FROM item WHERE id > %(least)s ORDER BY id", engine,
                            params={"least": 0})
    engine.dispose()
    assert frame.to_dict("list") == {"id": [1, 2], "name": [FIRST[1], "2"]}


@pytest.mark.parametrize("mode", ["simple", "extended", "prepared"])
def test_pgbench(gateway, mode, tmp_path):
    script = tmp_path / "script.sql"
    script.write_text("\\set id 2\nBEGIN;\n"
                      "UPDATE item SET big = coalesce(big, 0) + 1 WHERE id = :id;\n"
                      "COMMIT;\nBEGIN;\nDELETE FROM item WHERE id = :id;\nROLLBACK;\n"
                      "SELECT name FROM item WHERE id = :id;\n")
    run(pg_tool("pgbench"), "-n", "-f", script, "-M", mode, "-t", 10, gateway.url("shop"),
        check=True)
    assert gateway.database.query("SELECT big FROM item WHERE id = 2") == [(10,)]


@pytest.mark.own_adapter
@pytest.mark.parametrize("path", ["postgres", "libpq"])
def test_postgres_types_pass_through_untouched(hosts, serve, path):
    database = hosts.create(path, """
        CREATE TYPE mood AS ENUM ('fine', 'grim');
        CREATE TABLE odd (tags text[], body jsonb, mood mood, span int4range);
        INSERT INTO odd VALUES ('{a,NULL}', '{"k": 1}', 'grim', '[1,5)')""")
    gateway = serve([database.rule("db", tables={"deny": ["secret"]})])

    async def read():
        connection = await asyncpg.connect(gateway.url("db"))
        row = await connection.fetchrow(
            "SELECT * FROM odd WHERE body ? $1 AND mood = $2 AND tags && $3", "k", "grim", ["a"])
        await connection.close()
        return tuple(row)
    assert asyncio.run(read()) == (["a", None], '{"k": 1}', "grim", asyncpg.Range(1, 5))
