"""The search path, set_config, timeouts and start-up options, against a direct connection."""
import contextlib

import psycopg
import psycopg2
import pytest

from harness import LOGIN, Gateway, client_env

SCHEMA = f"""
    CREATE SCHEMA a; CREATE SCHEMA "B, c"; CREATE SCHEMA payroll;
    CREATE SCHEMA odd; CREATE TABLE odd.t (id int);
    CREATE TABLE t AS SELECT 'public' AS name; CREATE TABLE a.t AS SELECT 'a' AS name;
    CREATE TABLE "B, c".t AS SELECT 'B, c' AS name; CREATE TABLE payroll.t AS SELECT 'pay' AS name;
    CREATE TABLE shared (id int); CREATE TABLE a.shared (id int); CREATE TABLE secret_1 (id int);
    CREATE FUNCTION a.upper(int) RETURNS text LANGUAGE sql RETURN 'unseen';
    CREATE FUNCTION a.lower(text) RETURNS text LANGUAGE sql RETURN 'unseen';
    CREATE FUNCTION odd.no(oid, int) RETURNS bool LANGUAGE sql RETURN false;
    CREATE OPERATOR odd.>= (LEFTARG = oid, RIGHTARG = int, FUNCTION = odd.no);
    CREATE SCHEMA {LOGIN}"""
DENY = {"deny": ["payroll.*", "a.shared", "public.secret*"]}


@pytest.fixture(scope="module")
def gateway(hosts):
    database = hosts.create("libpq", SCHEMA)
    database.execute(f"ALTER DATABASE {database.name} SET search_path = public")
    rules = [database.rule("db", allowedVerbs=["SELECT"], tables=DENY, queryTimeoutSeconds=20),
             database.rule("narrow", tables={"allow": ["a.*", "t"], "deny": ["payroll.t"]}),
             database.rule("super", access="super", permissions=["data"])]
    with Gateway(rules) as started:
        started.database = database
        yield started


@pytest.fixture
def agent(gateway):
    with gateway.connect("db") as connection:
        yield connection


def connect_directly(gateway, **options):
    """To the server itself, also where a pooler stands before it."""
    database = gateway.database
    return psycopg.connect(database.dsn(), port=database.server.port, autocommit=True, **options)


def outcome(connection, sql, parameters=None, **options):
    try:
        cursor = connection.execute(sql, parameters, **options)
    except psycopg.Error as error:
        return error.sqlstate
    return cursor.description and ([column.name for column in cursor.description],
                                   cursor.fetchall())


def one(connection, sql, **options):
    return connection.execute(sql, **options).fetchone()[0]


LOOK = ["SHOW search_path", "SELECT current_schema()", "SELECT name FROM t",
        "SELECT current_setting('search_path')", "SELECT 'a.t'::regclass::text"]


@pytest.mark.parametrize("script", [
    ["SET search_path = a", "RESET search_path"],
    ["SET search_path = ''", "SET search_path TO DEFAULT"],
    ["SET search_path = missing, 'B, c', a", "DISCARD ALL"],
    ["SET SCHEMA 'a'", "RESET ALL"],
    ["SET search_path = a, pg_catalog, pg_temp"],
    ["BEGIN", "SET LOCAL search_path = a", "COMMIT"],
    ["BEGIN", "SET search_path = a", "ROLLBACK"],
    ["BEGIN", "SET search_path = a", "SAVEPOINT s", 'SET search_path = "B, c"', "ROLLBACK TO s",
     "COMMIT"],
    ["BEGIN", "SET search_path = a", "SELECT 1 / 0", "COMMIT"],
    ["SELECT pg_catalog.set_config('search_path', '', false)"],
    ["""SELECT set_config('search_path', ' "B, c" ,A', false) AS p, name FROM public.t""",
     "SELECT set_config('search_path', NULL, false)"],
    ["SELECT set_config('search_path', 'a', true)", "BEGIN",
     "SELECT set_config('search_path', 'a', true)", "COMMIT"],
    ["SELECT set_config('search_path', 'a', false) WHERE false",
     "SELECT set_config('search_path', 'a,,', false)"],
])
def test_the_path_behaves_as_on_a_direct_connection(gateway, agent, script):
    with connect_directly(gateway, prepare_threshold=None) as direct:
        for step in script:
            for sql in [step, *LOOK]:
                assert outcome(agent, sql) == outcome(direct, sql), (step, sql)


def test_names_are_decided_by_the_new_path_in_a_prepared_statement_too(agent):
    reads = ["SELECT name FROM t", "SELECT * FROM shared", "SELECT upper('x')"]

    def outcomes():
        return [outcome(agent, sql, prepare=True) for sql in reads]

    before = outcomes()
    assert before == [(["name"], [("public",)]), (["id"], []), (["upper"], [("X",)])]
    agent.execute("SET search_path = a")
    assert outcomes() == [(["name"], [("a",)]), "42501", "42501"]
    agent.execute("BEGIN")
    agent.execute("SET search_path = public")
    assert outcomes() == before
    agent.execute("ROLLBACK")
    assert outcomes()[1:] == ["42501", "42501"]


def test_set_config_changes_no_name_of_its_own_statement(agent):
    assert agent.execute("SELECT set_config('search_path', 'a', false), name FROM t"
                         ).fetchall() == [("a", "public")]


@pytest.mark.parametrize("alias", ["db", "narrow"])
@pytest.mark.parametrize("schema", ["payroll", "$user"])
def test_a_hidden_schema_and_the_logins_own_look_missing(gateway, alias, schema):
    with gateway.connect(alias) as connection:
        connection.execute(f'SET search_path = "{schema}", a')
        assert one(connection, "SELECT current_schemas(false)::text") == "{a}"
        assert one(connection, "SELECT name FROM t") == "a"
        assert one(connection, "SELECT count(*) FROM pg_namespace WHERE nspname = 'payroll'") == 0


@pytest.mark.parametrize("shape", ["SELECT * FROM {}", "SELECT NULL::{}"])
def test_a_refusal_does_not_tell_which_denied_names_exist_on_the_path(agent, shape):
    agent.execute("SET search_path = a, public")
    assert {outcome(agent, shape.format(name)) for name in ("secret_1", "secret_2")} == {"42501"}


def test_no_schema_comes_before_the_built_ins(agent):
    agent.execute("SET search_path = a, pg_catalog")
    assert one(agent, "SELECT current_schemas(true)::text") == "{pg_catalog,a}"


def test_a_schema_whose_operators_would_steer_levees_queries_stops_everything(agent):
    agent.execute("SET search_path = odd, public")
    for sql in ("SELECT relname FROM pg_class", "SELECT * FROM levee_catalog.tables"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match="redefines built-in"):
            agent.execute(sql)
    agent.execute("RESET search_path")
    assert one(agent, "SELECT name FROM t") == "public"


def test_the_approver_sees_the_path(gateway):
    with contextlib.closing(gateway.connect("super", options="-c search_path=a")) as connection:
        connection.pgconn.send_query(b"DELETE FROM t WHERE false")
        assert gateway.approvals()[0]["tables"] == ["t (search_path a)"]


@pytest.mark.parametrize("sql, parameters, setting", [
    ("SELECT set_config('DateStyle', 'german', false)", None, "DateStyle"),
    ("SELECT set_config('TimeZone', %s, %s)", ["asia/tokyo", False], "TimeZone"),
    ("SELECT set_config('application_name', %s, false)", ["it's"], "application_name"),
    ("SELECT set_config('statement_timeout', '5000', false)", None, "statement_timeout"),
    ("SELECT set_config('TimeZone', 'Nowhere', false)", None, "TimeZone"),
    ("SELECT set_config(name, 'x', false) FROM pg_settings WHERE name = 'no_such'", None, "jit"),
    ("SELECT set_config(name, 'escape', false) FROM pg_settings WHERE name = 'bytea_output'", None,
     "bytea_output"),
    ("SET TIME ZONE INTERVAL '+05:30' HOUR TO MINUTE", None, "TimeZone"),
    ("SET TIME ZONE INTERVAL '-7' HOUR", None, "TimeZone"),
    ("SET synchronize_seqscans TO off", None, "synchronize_seqscans"),
    ("SELECT set_config('bytea_output','hex',false) FROM pg_show_all_settings()"
     " WHERE name = 'bytea_output'", None, "bytea_output"),
    ("SET row_security = off", None, "row_security"),
    ("SET check_function_bodies = false", None, "check_function_bodies"),
    ("SET xmloption = document", None, "xmloption"),
    ("SET default_tablespace = ''", None, "default_tablespace"),
    ("SET default_table_access_method = heap", None, "default_table_access_method"),
])
def test_a_setting_takes_the_value_of_a_direct_connection(gateway, agent, sql, parameters, setting):
    with connect_directly(gateway) as direct:
        assert outcome(agent, sql, parameters) == outcome(direct, sql, parameters)
        assert one(agent, f"SHOW {setting}") == one(direct, f"SHOW {setting}")


@pytest.mark.parametrize("sql", [
    "SELECT set_config('role', 'postgres', false)",
    "SELECT set_config('standard_conforming_strings', 'off', false)",
    "SELECT set_config('search_path', name, false) FROM t",
    "SELECT * FROM t WHERE set_config('search_path', 'payroll', false) > ''",
    "SELECT set_config(name, 'x', false) FROM pg_settings WHERE name = 'jit' OR true",
    "SELECT set_config('jit', 'on', false) UNION SELECT 'x'",
])
def test_any_other_set_config_is_refused(agent, sql):
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="function_denied"):
        agent.execute(sql)


@pytest.mark.parametrize("value", ["0", "'1h'"])
def test_a_timeout_beyond_the_rules_becomes_the_rules(agent, value):
    agent.execute("SET statement_timeout = '1s'")
    agent.execute(f"SET statement_timeout = {value}")
    assert one(agent, "SHOW statement_timeout") == "20s"
    assert agent.notices == [("00000", "statement_timeout is 20s, the most that this alias allows "
                                       "(queryTimeoutSeconds)")]


def test_the_path_can_be_a_start_up_option(gateway):
    with gateway.connect("db", options="-c search_path=a,public") as connection:
        connection.execute("SET search_path = public")
        connection.execute("DISCARD ALL")
        assert one(connection, "SELECT name FROM t") == "a"


@pytest.fixture(scope="module")
def any_host(hosts, kind):
    database = hosts.create(kind, "CREATE TABLE words (word varchar(20))")
    with Gateway([database.rule("read", allowedVerbs=["SELECT"], queryTimeoutSeconds=20),
                  database.rule("write", allowedVerbs=["SELECT", "INSERT"])]) as started:
        started.database = database
        yield started


@pytest.mark.own_adapter
def test_start_up_options_that_are_overridden_or_ignored_get_a_notice(any_host):
    options = "-c work_mem=1TB -c statement_timeout=0 -c search_path=elsewhere"
    with contextlib.closing(psycopg2.connect(any_host.url("read"), options=options)) as connection:
        cursor = connection.cursor()
        cursor.execute("SHOW statement_timeout")
        assert cursor.fetchall() == [("20s",)]
    ignores_path = any_host.database.dialect != "postgres"
    done = any_host.psql("read", "SELECT 1", env=client_env(PGOPTIONS=options))
    assert done.stdout == "1\n"
    assert '"work_mem" is ignored' in done.stderr and "statement_timeout is 20s" in done.stderr
    assert ('"search_path" is ignored' in done.stderr) == ignores_path


@pytest.mark.own_adapter
def test_a_timeout_of_zero_is_taken_in_every_spelling(any_host):
    with any_host.connect("read") as connection:
        for name in ("lock_timeout", "transaction_timeout", "idle_session_timeout"):
            connection.execute(f"SET {name} = 0")
        assert connection.notices == []
        spellings = {"statement_timeout": 1500}
        if any_host.database.dialect == "mysql":
            spellings |= {"max_execution_time": 1500, "SESSION max_statement_time": 1.5}
        for name, value in spellings.items():
            connection.execute(f"SET {name} = {value}")
            assert one(connection, "SHOW statement_timeout") == "1500ms"
            connection.execute(f"SET {name} = 0")
            assert one(connection, "SHOW statement_timeout") == "20s"
        assert len(connection.notices) == len(spellings)


def test_pgadmins_opening_batch_passes(any_host):
    call = "SELECT set_config('bytea_output','{}',false) FROM pg_show_all_settings() " \
           "WHERE name = 'bytea_output'"
    done = any_host.psql("read", "SET DateStyle=ISO; SET client_min_messages=notice; "
                                 f"{call.format('hex')}; SET client_encoding='utf-8';")
    assert (done.stdout, done.stderr) == ("SET\nSET\nhex\nSET\n", "")
    if any_host.database.dialect != "postgres":
        assert "use SET" in any_host.psql("read", call.format("escape")).stderr


def test_a_read_only_alias_is_a_read_only_target(any_host):
    any_host.connect("read", target_session_attrs="read-only").close()
    any_host.connect("write", target_session_attrs="read-write").close()
    with pytest.raises(psycopg.OperationalError, match="not read-only"):
        any_host.connect("write", target_session_attrs="read-only")


@pytest.mark.parametrize("encoding", ["LATIN1", "EUC_JP"])
@pytest.mark.parametrize("driver", [psycopg, psycopg2])
def test_a_driver_that_asks_for_another_encoding_gets_exact_values(any_host, driver, encoding):
    word = f"é€ {encoding} {driver.__name__}"
    url = any_host.url("write")
    with contextlib.closing(driver.connect(url, client_encoding=encoding)) as link:
        cursor = link.cursor()
        cursor.execute("INSERT INTO words VALUES (%s)", [word])
        link.commit()
        cursor.execute("SELECT word FROM words WHERE word = %s", [word])
        assert cursor.fetchall() == [(word,)]
    assert (word,) in any_host.database.query("SELECT word FROM words")


@pytest.mark.own_adapter
def test_a_client_that_keeps_to_another_encoding_is_warned_and_stores_nothing(any_host):
    options = "-c client_min_messages=error -c client_encoding=LATIN1"
    done = any_host.psql("write", r"\encoding", env=client_env(PGOPTIONS=options))
    assert done.stdout == "UTF8\n" and "send and read text as UTF-8" in done.stderr
    word = "café".encode("latin-1")
    with any_host.connect("write", client_encoding="LATIN1") as connection:
        with pytest.raises(psycopg.Error, match="not UTF-8"):
            connection.execute(b"INSERT INTO words VALUES ('%s')" % word)
        bound = connection.pgconn.exec_params(b"INSERT INTO words VALUES ($1)", [word])
        assert b"not UTF-8" in bound.error_message
        with pytest.raises(psycopg.Error, match="UTF-8"):
            with connection.cursor().copy("COPY words FROM STDIN") as copy:
                copy.write(word + b"\n")
    assert any_host.database.query("SELECT word FROM words WHERE word LIKE 'caf%'") == []
