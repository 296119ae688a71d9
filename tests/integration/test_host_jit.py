"""PostgreSQL compiles a client's costly query, and never one of Levee's look-ups."""
import time

import pytest

SCHEMA = """
    CREATE TABLE sale (id serial, email text) PARTITION BY RANGE (id);
    CREATE TABLE sale_rest PARTITION OF sale DEFAULT;
    CREATE TABLE shop (id int PRIMARY KEY, email text);
    CREATE VIEW shop_view AS TABLE shop;"""
COSTLY = "SELECT sum(n) FROM generate_series(1, 100000) n"
RULES = {"tables": {"deny": ["secret"]}, "hiding": {"columns": {"shop.email": "email"}}}


@pytest.mark.parametrize("rule", RULES)
def test_look_ups_are_not_compiled_libpq(hosts, serve, rule):
    database = hosts.create("libpq", SCHEMA)
    # The server then leaves a file for each query that it compiles.
    for setting in ("jit_dump_bitcode = on", "jit_above_cost = 500"):
        database.admin(f"ALTER DATABASE {database.name} SET {setting}")
    [(can_compile,)] = database.query("SELECT pg_jit_available()")
    folder = database.server.folder / "data"
    before = set(folder.glob("*.bc"))
    gateway = serve([database.rule("db", tables=RULES[rule], deniedVerbs=[])])
    with gateway.connect("db") as agent:
        for pause in (0, 1.1):
            time.sleep(pause)  # old answers are confirmed by another query
            agent.execute("SELECT id FROM sale_rest")
            agent.execute("SELECT email FROM shop")
            agent.execute("SELECT relname FROM pg_class WHERE relname = 'shop'")
        with agent.transaction():
            agent.execute("TRUNCATE sale CASCADE")
            assert set(folder.glob("*.bc")) == before
            agent.execute(COSTLY)
    assert (set(folder.glob("*.bc")) > before) == can_compile
