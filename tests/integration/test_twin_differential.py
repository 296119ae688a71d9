"""
Generated statements give what they give on a real twin, and the same bytes when only hidden values
differ. For the long form, TWIN_STATEMENTS gives their number and TWIN_SEED chooses others.
"""
import collections
import os

import pytest

from harness import twin_statements
from harness.twins import KEY, Triplet, difference

MOST_SHOWN = 12
READS_FOR_A_WRITE = 9


@pytest.fixture(scope="module")
def triplet(hosts, kind):
    dialect = "postgres" if kind == "libpq" else kind
    # With statistics, PostgreSQL's planner tries a statement's operators on the stored values.
    script = twin_statements.SCRIPT + ("ANALYZE;" if dialect == "postgres" else "")
    with Triplet(hosts, kind, twin_statements.tables(dialect), script, twin_statements.DENIED,
                 allowedVerbs=["SELECT", "INSERT", "UPDATE", "DELETE"]) as built:
        yield built


def compare(triplet, count, seed):
    generator = twin_statements.TwinGenerator(triplet.dialect, seed)
    seen, wrong = collections.Counter(), []
    for number in range(count):
        writes = number % (READS_FOR_A_WRITE + 1) == READS_FOR_A_WRITE
        sql, parameters = generator.text("write" if writes else "read")
        answers = (triplet.write if writes else triplet.read)(sql, parameters)
        true = answers[0]
        seen["errors" if true.outcome[:1].isdigit() else "with rows" if true.rows else "empty"] += 1
        seen["warnings"] += bool(true.warnings)
        if found := difference(answers):
            wrong.append(f"{sql} {parameters or ''}\n  {found}")
    print(f"{count} statements, {len(wrong)} differences; {dict(seen)}")
    assert not wrong, f"{len(wrong)} differ:\n" + "\n".join(sorted(wrong, key=len)[:MOST_SHOWN])
    assert seen["with rows"] > count / 2 and seen["errors"] < count / 10
    for trail in triplet.gateway.state.glob("audit*"):
        assert KEY.encode().hex()[:16].encode() not in trail.read_bytes().lower()


def test_generated_statements_give_what_the_twin_gives(triplet):
    compare(triplet, 120, "short")


@pytest.mark.slow
def test_many_generated_statements_give_what_the_twin_gives(triplet):
    compare(triplet, int(os.environ.get("TWIN_STATEMENTS", 3000)),
            os.environ.get("TWIN_SEED", "long"))
