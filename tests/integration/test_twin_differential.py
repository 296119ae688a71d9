"""
Generated statements give what they give on a real twin, and the same bytes when only hidden values
differ. For the long form, TWIN_STATEMENTS gives their number and TWIN_SEED chooses others.
"""
import collections
import os

import pytest

from harness import twin_statements
from harness.twins import KEY, Triplet, difference

pytestmark = pytest.mark.own_adapter

MOST_SHOWN = 12
READS_FOR_A_WRITE = 4
STATEMENTS_FOR_A_REPORT = 1000


@pytest.fixture(scope="module")
def triplet(hosts, kind):
    dialect = "postgres" if kind == "libpq" else kind
    # With statistics, PostgreSQL's planner tries a statement's operators on the stored values.
    script = twin_statements.SCRIPT + ("ANALYZE;" if dialect == "postgres" else "")
    with Triplet(hosts, kind, twin_statements.tables(dialect), script, twin_statements.DENIED,
                 twin_statements.WITNESS,
                 allowedVerbs=["SELECT", "INSERT", "UPDATE", "DELETE"]) as built:
        yield built


def compare(triplet, count, seed):
    generator = twin_statements.TwinGenerator(triplet.dialect, seed)
    seen, wrong = collections.Counter(), []
    for number in range(1, count + 1):
        writes = number % (READS_FOR_A_WRITE + 1) == 0
        sql, parameters = generator.text("write" if writes else "read")
        answers = (triplet.write if writes else triplet.read)(sql, parameters)
        true = answers[0]
        seen["errors" if true.failed else "with rows" if true.rows else "empty"] += 1
        seen["warnings"] += bool(true.warnings)
        seen["writes"] += writes
        seen["changing rows"] += writes and not true.failed and not true.outcome.endswith(b" 0")
        # A long run that is cut short has still told what it saw.
        found = difference(answers)
        # On PostgreSQL, a repeated read may run as a prepared statement.
        if not found and not writes and triplet.dialect == "postgres":
            again = triplet.read(sql, parameters)
            found = difference(again) or difference([again[0], answers[1], answers[2]])
        if found:
            wrong.append(f"{sql} {parameters or ''}\n  {found}")
            print(wrong[-1], flush=True)
        if number % STATEMENTS_FOR_A_REPORT == 0 or number == count:
            print(f"{number} statements, {len(wrong)} differences; {dict(seen)}", flush=True)
    assert not wrong, f"{len(wrong)} differ:\n" + "\n".join(sorted(wrong, key=len)[:MOST_SHOWN])
    assert seen["with rows"] > count / 2 and seen["errors"] < count / 10
    assert seen["changing rows"] > seen["writes"] / 3
    for trail in triplet.gateway.state.glob("audit*"):
        assert KEY.encode().hex()[:16].encode() not in trail.read_bytes().lower()


def test_generated_statements_give_what_the_twin_gives(triplet):
    compare(triplet, 120, "short")


@pytest.mark.parametrize("sql", [
    # MySQL 8.4 has plans for these that forget a comparison.
    "SELECT p.id FROM people p WHERE EXISTS"
    " (SELECT 1 FROM sales s WHERE p.token = s.token AND s.code = '1')",
    "SELECT p.id FROM people p WHERE p.token IN (SELECT s.token FROM sales s WHERE s.code = '1')",
    "SELECT t.id FROM places t WHERE (t.id, 5, 5, '1', 1, 'x') NOT IN"
    " (SELECT * FROM sales s WHERE abs(s.big) >= 1)",
    # MySQL 8.4 overwrites the mask of a fixed row, and MariaDB forgets a grouped one's type.
    "SELECT * FROM sales s RIGHT JOIN people p ON p.token = s.token WHERE p.id = 4",
    "SELECT c.phone, c.phone AS again, count(*) FROM cards c WHERE c.id = 1 GROUP BY 1",
], ids=["exists", "in", "row", "fixed", "grouped"])
def test_traps_of_planners_give_what_the_twin_gives(triplet, sql):
    answers = triplet.read(sql)
    assert answers[0].rows and not difference(answers)


@pytest.mark.slow
def test_many_generated_statements_give_what_the_twin_gives(triplet):
    compare(triplet, int(os.environ.get("TWIN_STATEMENTS", 3000)),
            os.environ.get("TWIN_SEED", "long"))
