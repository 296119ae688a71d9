"""Public collections of real queries: their tables are found, and none is refused."""
import json

import pytest

from harness import shared_data
from harness.offline import decide_offline


def read_corpus(name):
    return [json.loads(line) for line in shared_data(name).read_text().splitlines()]


def test_the_tables_of_spiders_queries_equal_their_labels():
    queries = read_corpus("spider/queries.jsonl")
    answers = decide_offline("sqlite", [query["sql"] for query in queries], allowedVerbs=["SELECT"])
    assert len(queries) == 563
    for query, answer in zip(queries, answers):
        assert answer["decision"] == "allow", query["sql"]
        assert ({name.lower() for name in answer["tables"]}
                == {name.lower() for name in query["tables"]}), query["sql"]


@pytest.mark.parametrize("dialect, count",
                         [("postgres", 314), ("mysql", 464), ("sqlite", 466), ("tsql", 465)])
def test_none_of_defogs_queries_is_refused(dialect, count):
    queries = [query["sql"] for query in read_corpus(f"defog/{dialect}.jsonl")]
    answers = decide_offline(dialect, queries, allowedVerbs=["SELECT"])
    assert len(queries) == count
    assert [sql for sql, answer in zip(queries, answers) if answer["decision"] != "allow"] == []
