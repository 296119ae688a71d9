"""`levee console`: the operator's own psql."""
import pytest

from harness import Gateway, client_env, levee

NUMBERS = """
CREATE TABLE hidden (n INTEGER);
WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 2000)
INSERT INTO hidden SELECT n FROM up;
"""


@pytest.fixture(scope="module")
def database(hosts):
    return hosts.create("sqlite", NUMBERS)


@pytest.fixture(scope="module")
def gateway(database):
    with Gateway([database.rule("shop", access="queries", tables={"deny": ["hidden"]}),
                  database.rule("frozen", readOnly=True)]) as started:
        yield started


def console(state, alias, sql, *options, **keywords):
    return levee("console", alias, "--state", state, *options, "-c", sql, "--", "-XAt", **keywords)


def test_the_operator_passes_the_agents_limits_and_is_audited(gateway, database):
    console(gateway.state, "shop", "INSERT INTO hidden VALUES (-1)", check=True)
    assert database.query("SELECT count(*) FROM hidden WHERE n = -1") == [(1,)]
    record = gateway.audit("statement")[-1]
    assert (record["identity"], record["sql"]) == ("operator", "INSERT INTO hidden VALUES (-1)")


def test_read_only_binds_the_operator_too(gateway, database):
    done = console(gateway.state, "frozen", "DELETE FROM hidden")
    assert done.returncode == 1 and "verb_not_allowed" in done.stderr
    assert database.query("SELECT count(*) FROM hidden")[0][0] >= 2000


def test_rows_are_capped_at_500_unless_told(gateway):
    default = console(gateway.state, "shop", "SELECT n FROM hidden", check=True)
    raised = console(gateway.state, "shop", "SELECT n FROM hidden", "--max-rows", 1500, check=True)
    assert [len(done.stdout.split()) for done in (default, raised)] == [500, 1500]
    assert "truncated" in default.stderr
    assert console(gateway.state, "shop", "SELECT 1", "--max-rows", 100001).returncode == 2


def test_an_agent_cannot_raise_its_cap_as_the_console_does(gateway):
    done = gateway.psql("frozen", "SELECT n FROM hidden",
                        env=client_env(PGOPTIONS="-c levee.max_rows=1500"))
    assert done.returncode != 0 and not done.stdout


def test_any_path_to_the_state_folder_will_do(gateway, tmp_path):
    awkward = tmp_path / ("a, long name " * 10)
    awkward.symlink_to(gateway.state)
    steered = client_env(PGHOSTADDR="127.0.0.1", PGSERVICE="other", PGDATABASE="other")
    for state in (awkward, awkward.name):
        assert console(state, "shop", "SELECT 7", cwd=tmp_path, env=steered).stdout == "7\n"


def test_without_a_gateway_it_says_so(tmp_path):
    done = console(tmp_path, "shop", "SELECT 1")
    assert done.returncode == 1 and "levee serve" in done.stderr
