"""COPY (statement) TO STDOUT against the statement itself, which test_differential.py holds against
each engine. The statements are the same ones."""
import os

import pytest

from harness.offline import decide_offline
from harness.statements import Generator
from harness.wire import Wire, query

COUNT = int(os.environ.get("LEVEE_DIFFERENTIAL_COUNT", 1000))
SEED = os.environ.get("LEVEE_DIFFERENTIAL_SEED", "1")
READER = {"allowedVerbs": ["SELECT"], "tables": {"deny": ["secret"]}}
TABLES = "".join(f"CREATE TABLE {name} (id int PRIMARY KEY, name text);"
                 for name in ("t", "u", "w", "secret", "scratch")) + (
    "INSERT INTO secret VALUES (1, 'telltale'); INSERT INTO t VALUES (1, 'open');")
pytestmark = pytest.mark.parametrize("dialect", ["postgres", "mysql", "sqlite"])


def pairs(dialect, count):
    generator = Generator(dialect, SEED)
    return [(sql, f"COPY ({sql}\n) TO STDOUT")
            for sql in (generator.statement().sql for _ in range(count))]


@pytest.mark.parametrize("rule", [READER, READER | {"allowedVerbs": ["SELECT", "DELETE"]}])
def test_copy_is_refused_wherever_its_statement_is(dialect, rule):
    plain, copies = zip(*pairs(dialect, COUNT))
    allowed = [{at for at, answer in enumerate(decide_offline(dialect, list(statements), **rule))
                if answer["decision"] != "deny"} for statements in (plain, copies)]
    assert [copies[at] for at in allowed[1] - allowed[0]][:5] == []
    assert len(allowed[1]) > len(allowed[0]) / 2 > 0


@pytest.mark.own_adapter
def test_a_live_copy_gives_its_querys_rows_and_no_hidden_value(dialect, hosts, serve):
    database = hosts.create(dialect, TABLES)
    gateway = serve([database.rule("db", queryTimeoutSeconds=2, **READER)])
    copied = 0
    with Wire(gateway.port, "db") as wire:
        for sql, copy in pairs(dialect, COUNT // 8):
            replies = wire.exchange(query(copy))
            kinds = [kind for kind, _ in replies]
            assert kinds[-1] == "Z" and not any(b"telltale" in body for _, body in replies), copy
            if "c" in kinds:
                copied += 1
                assert kinds.count("d") == [kind for kind, _ in wire.exchange(query(sql))].count(
                    "D"), copy
    assert copied > COUNT / 200
    assert database.query("SELECT * FROM t") == [(1, "open")]
