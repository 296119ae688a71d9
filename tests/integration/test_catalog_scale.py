"""Listings stay whole on a schema of many tables."""
import pytest

from harness import Gateway

COUNT = 600


@pytest.mark.parametrize("kind", ["libpq", "sqlite"])
def test_a_large_schema_is_listed_whole(hosts, kind):
    tables = "".join(
        f"CREATE TABLE {'secret' if n % 3 == 0 else 't'}{n} (id int PRIMARY KEY, a int, b date);"
        for n in range(COUNT))
    database = hosts.create(kind, f"BEGIN; {tables} COMMIT")
    permitted = COUNT * 2 // 3
    with Gateway([database.rule("big", tables={"deny": ["secret*"]})]) as gateway:
        listing = gateway.psql("big", r"\dt", r"\d t1", check=True).stdout
        assert listing.count("|table|levee") == permitted and "b|date" in listing
        with gateway.connect("big") as agent:
            for catalog in ("information_schema", "levee_catalog"):
                rows = agent.execute(f"SELECT table_name FROM {catalog}.columns"
                                     " WHERE table_schema = current_schema()").fetchall()
                assert len(rows) == 3 * permitted
            assert not agent.notices
