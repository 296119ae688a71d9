"""No check rests on what a host's session or its names were a moment ago."""
import psycopg
import pytest

from harness import Gateway
from harness.servers import mysql_numbers

SCHEMA = "CREATE TABLE t (id integer); INSERT INTO t VALUES (1), (2), (3);"
TLS_OPTIONS = ["FORCETLS=1", "SSLVERIFY=1", "SSLCIPHER=AES256-SHA", "SSLMODE=REQUIRED"]
VERBS = ["SELECT", "INSERT", "UPDATE", "CREATE", "EXEC"]


@pytest.fixture(scope="module")
def maria(hosts):
    return hosts.create("mysql", SCHEMA + f"""
        CREATE TABLE large AS SELECT seq AS id FROM {mysql_numbers(500)};
        CREATE TABLE fired (id integer);
        CREATE TRIGGER shorten AFTER INSERT ON fired FOR EACH ROW SET sql_select_limit = 1""")


@pytest.fixture(scope="module")
def gateway(hosts, maria):
    postgres = hosts.create("postgres", SCHEMA + """
        CREATE FUNCTION unpin() RETURNS text LANGUAGE sql
        AS $$ SELECT set_config('standard_conforming_strings', 'off', false) $$""")
    rules = [maria.rule("read"),
             maria.rule("write", maxScanRows=100, allowedVerbs=VERBS,
                        functions={"allow": ["wander"]}),
             postgres.rule("generic", allowedVerbs=VERBS, dialect="generic",
                           functions={"allow": ["unpin", "current_setting"]})]
    for dialect in ("mysql", "generic"):
        for n, option in enumerate(TLS_OPTIONS):
            rules.append({"alias": f"{dialect}{n}", "hostDsn": f"{maria.dsn()};{option}",
                          "dialect": dialect})
    with Gateway(rules) as started:
        yield started


@pytest.mark.parametrize("name, before, after", [
    ("late", "late(1)", "late(1)"), ("sum", "sum(1)", "`sum`(1)"), ("max", "max(1)", "max (1)")])
def test_a_function_that_was_just_created_does_not_run(gateway, maria, name, before, after):
    with gateway.connect("read") as connection:
        try:
            assert connection.execute(f"SELECT {before}").fetchall() == [(1,)]
        except psycopg.errors.UndefinedFunction:
            assert name == "late"
        maria.execute(f"CREATE FUNCTION `{name}`(x integer) RETURNS integer RETURN 4711")
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match="function"):
            connection.execute(f"SELECT {after}")


def test_a_trigger_cannot_cut_later_results_short(gateway):
    with gateway.connect("write", autocommit=False) as connection:
        connection.execute("SELECT id FROM t")
        connection.execute("INSERT INTO fired VALUES (1)")
        assert len(connection.execute("SELECT id FROM t").fetchall()) == 3


@pytest.mark.not_on_mysql
def test_a_session_whose_database_has_changed_is_given_up(gateway, maria):
    maria.execute("CREATE PROCEDURE wander() EXECUTE IMMEDIATE 'USE information_schema'")
    with gateway.connect("write") as connection:
        connection.execute("CALL wander()")
        with pytest.raises(psycopg.OperationalError, match="changed the host's session"):
            connection.execute("SELECT DATABASE()")


def test_the_plan_is_that_of_the_final_text(gateway):
    create = ("CREATE TABLE copied (n integer DEFAULT %s) "
              "AS SELECT id FROM large WHERE id > %s ORDER BY id")
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="plan_too_expensive"):
        gateway.query("write", create, (1, 2))


@pytest.mark.own_session
def test_the_generic_adapter_pins_quoting_for_each_statement(gateway):
    with gateway.connect("generic") as connection:
        connection.execute("UPDATE t SET id = 1 WHERE id = 1 AND unpin() = 'off'")
        assert connection.execute(
            "SELECT current_setting('standard_conforming_strings') FROM t").fetchone() == ("on",)


@pytest.mark.parametrize("alias", [f"{d}{n}" for d in ("mysql", "generic") for n in range(4)])
def test_a_data_source_that_asks_for_tls_never_goes_without(gateway, alias):
    with pytest.raises(psycopg.OperationalError):
        gateway.query(alias, "SELECT 1")
    assert any("TLS" in str(record) or "SSL" in str(record)
               for record in gateway.audit() if record.get("alias") == alias)
