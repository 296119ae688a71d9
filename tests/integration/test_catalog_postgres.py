"""On a PostgreSQL host, real tools see what they would see directly, less the denied tables."""
import asyncio
import re

import asyncpg
import psycopg
import pytest
import sqlalchemy
from pgcli.pgexecute import PGExecute

from catalog_schemas import MARK, POSTGRES, TABLES
from harness import CLIENTS, LOGIN, PASSWORD, Gateway, pg_tool, run

ALIASES = ("libpq", "postgres")
CAP = 3


@pytest.fixture(scope="module")
def database(hosts):
    return hosts.create("libpq", POSTGRES)


@pytest.fixture(scope="module")
def gateway(database):
    keys = {"tables": TABLES, "maxRowsPerQuery": CAP, "hostErrors": "verbatim"}
    rules = [database.through(kind).rule(kind, **keys) for kind in ALIASES] + [
        database.rule("open"),
        database.rule("narrow", tables={"allow": ["brands", "shop.events"]}),
        database.rule("writer", allowedVerbs=["SELECT", "INSERT", "CREATE", "DROP"], **keys),
        database.rule("frugal", maxScanRows=1, tables=TABLES),
        database.rule("ungranted", access="none")]
    with Gateway(rules) as started:
        yield started


@pytest.fixture(scope="module")
def agent(gateway):
    with gateway.connect("libpq") as connection:
        yield connection


@pytest.fixture(scope="module")
def direct(database):
    with psycopg.connect(database.dsn(), autocommit=True) as connection:
        yield connection


def psql(url, commands):
    done = run(pg_tool("psql"), "-XAe", url, input="\n".join(commands), check=True)
    assert not done.stderr, done.stderr
    return done.stdout


def assert_nothing_hidden(text, database):
    for secret in (MARK, LOGIN, database.name):
        assert secret not in text


def outcome(connection, sql):
    """The rows, or the error."""
    try:
        return str(connection.execute(sql).fetchall())
    except connection.Error as error:
        return re.sub(r"record \d+", "", f"{error.sqlstate} {error.diag.message_primary}")


PERMITTED = [
    r'\d shop."Fine Goods"', r'\d+ shop."Fine Goods"', r"\d+ shop.brands", r"\d+ shop.events",
    r"\d+ shop.events_2024", r"\d+ shop.brand_names", r"\d+ shop.brand_count", r"\d shop.pair",
    r"\d shop.goods_lower", r"\d shop.brands_id_seq", r"\d+ user_accounts", r"\dt shop.*",
    r"\dt+ shop.*", r"\di+ shop.*", r"\dv shop.*", r"\dm shop.*", r"\ds shop.*", r"\dT+ shop.*",
    r"\dD shop.*", r"\df twice", r"\df+ twice", r"\sf twice", r"\sv shop.brand_names", r"\dx",
    r"\dX shop.*", r"\dP shop.*", r"\dn shop", r"\dd", r"\da", r"\do", r"\db", r"\dF english",
    r"\dAp+ btree integer_ops", r"\dP+ shop.*", r"\dx+", r"\dy+", r"\dl+", r"\deu",
]


@pytest.mark.own_adapter
@pytest.mark.parametrize("alias", [*ALIASES, "open"])
def test_psql_prints_for_permitted_objects_what_it_prints_directly(gateway, database, alias):
    expected = psql(database.dsn(), PERMITTED).replace("|postgres", "|levee")
    assert "in euros" in expected
    assert psql(gateway.url(alias), PERMITTED) == expected.replace(LOGIN, "levee")


def test_no_psql_command_shows_a_denied_table_or_the_host_login(gateway, database):
    commands = [r"\d+", r"\d+ public.*", r"\dt *.*", r"\di+ *.*", r"\ds *.*", r"\dv", r"\dn+",
                r"\l+", r"\df+", r"\dT *.*", r"\dp", r"\du", r"\dX", r"\dd", r"\ddp", r"\dRp",
                r"\dconfig"]
    assert MARK in psql(database.dsn(), commands)
    shown = psql(gateway.url("libpq"), commands)
    assert_nothing_hidden(shown, database)
    for name in ("orders_customer", "staff_ids", "total_pay", "user_accounts", "writer|levee"):
        assert name in shown
    assert "ungranted" not in shown and "orders_clerk" not in shown


def test_an_allow_list_shows_its_tables_with_their_indexes_and_sequences(gateway):
    names = gateway.query("narrow", "SELECT relname FROM pg_class WHERE oid >= 16384"
                                    " AND relkind IN ('r', 'p', 'v', 'm', 'i', 'S')"
                                    " AND relname !~ '^pg_toast' ORDER BY 1")
    assert [name for name, in names] == ["brands", "brands_id_seq", "brands_name_key",
                                         "brands_pkey", "events"]


def test_pgcli_completes_permitted_names_alone(gateway, database):
    pgcli = PGExecute("libpq", "agent", "", "127.0.0.1", gateway.port, None)
    found = {name: list(getattr(pgcli, name)()) for name in (
        "search_path", "schemata", "tables", "views", "table_columns", "view_columns",
        "databases", "foreignkeys", "datatypes")}
    found["functions"] = [function.func_name for function in pgcli.functions()]
    pgcli.conn.close()
    assert_nothing_hidden(str(found), database)
    assert ("shop", "Fine Goods") in found["tables"] and "twice" in found["functions"]
    assert ("public", "orders", "placed", "date", False, None) in found["table_columns"]
    assert sorted(key.childtable for key in found["foreignkeys"]) == [
        "Fine Goods", "events", "events_2024", "orders"]


def reflect(url):
    engine = sqlalchemy.create_engine(url)
    inspector = sqlalchemy.inspect(engine)
    found = {"tables": sorted(inspector.get_table_names()), "enums": inspector.get_enums("*"),
             "views": inspector.get_view_names("shop"),
             "clerks": inspector.get_foreign_keys("orders"),
             "view": inspector.get_view_definition("brand_names", "shop")}
    for part in ("columns", "pk_constraint", "foreign_keys", "indexes", "check_constraints",
                 "table_comment", "unique_constraints"):
        found[part] = repr(getattr(inspector, f"get_{part}")("Fine Goods", "shop"))
    engine.dispose()
    return found


@pytest.mark.own_adapter
@pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning")
@pytest.mark.parametrize("alias", ALIASES)
def test_sqlalchemy_reflects_what_it_does_directly(gateway, database, alias):
    expected = reflect(database.dsn())
    for part in ("tables", "clerks"):
        expected[part] = [item for item in expected[part] if MARK not in str(item)]
    assert reflect(gateway.url(alias)) == expected


def test_jdbc_describes_what_it_does_directly(gateway, database):
    urls = {f"postgres-{alias}": f"{gateway.port}/{alias}?user=agent" for alias in ALIASES}
    urls["postgres-direct"] = (f"{database.server.port}/{database.name}"
                               f"?user={LOGIN}&password={PASSWORD}")
    lines = run("java", "-cp", "/usr/share/java/postgresql.jar", CLIENTS / "Metadata.java",
                *(f"{name}=jdbc:postgresql://127.0.0.1:{url}" for name, url in urls.items()),
                check=True).stdout.splitlines()
    rows = {name: [line.split("|", 1)[1] for line in lines if line.startswith(name)]
            for name in urls}
    expected = [row for row in rows["postgres-direct"] if MARK not in row]
    assert sum(row.startswith("imported") for row in expected) > CAP
    for alias in ALIASES:
        shown = [row.replace(f"|{alias}|", f"|{database.name}|")
                 for row in rows[f"postgres-{alias}"]]
        assert shown == expected


def test_asyncpg_looks_up_more_types_than_the_cap(gateway):
    async def ask():
        connection = await asyncpg.connect(gateway.url("libpq"))
        try:
            return await connection.fetchrow(
                "SELECT ARRAY['sad'::shop.mood], ARRAY[(1, 'a')::shop.pair]")
        finally:
            await connection.close()

    moods, pairs = asyncio.run(ask())
    assert moods == ["sad"] and dict(pairs[0]) == {"a": 1, "b": "a"}
    assert not gateway.audit("result")[-2].get("truncated")


def test_jit_is_turned_off_and_back_as_newer_asyncpg_does(agent):
    before, now = agent.execute(
        "SELECT current_setting('jit') AS cur, set_config('jit', 'off', false) AS new").fetchone()
    assert (before, now) == ("on", "off")
    assert agent.execute("SELECT set_config('jit', %s, false)", [before]).fetchone() == ("on",)


def readable_catalogs(database, gateway):
    """Every relation of the host's own schemas that the gateway answers for."""
    with gateway.connect("libpq") as connection:
        for name, in database.query(
                "SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class"
                " WHERE oid < 16384 AND relkind IN ('r', 'v') AND relname !~ 'timezone'"):
            try:
                yield name, connection.execute(
                    f"SELECT count(*), string_agg(r::text, ' ') FROM {name} r").fetchone()
            except connection.Error as error:
                assert error.sqlstate == "42501", (name, error)


def test_every_catalog_is_either_refused_or_free_of_hidden_names(gateway, database):
    readable = dict(readable_catalogs(database, gateway))
    for name, (_, text) in readable.items():
        assert not re.search(f"{MARK}|{LOGIN}|{database.name}", text or ""), name
    assert len(readable) > 130
    assert not {"pg_catalog.pg_stats", "pg_catalog.pg_authid"} & set(readable)
    for name in ("pg_locks", "pg_stat_activity", "pg_stat_database", "pg_user_mappings"):
        assert readable[f"pg_catalog.{name}"] == (0, None)


@pytest.mark.parametrize("sql", [
    "SELECT * FROM information_schema.columns WHERE table_schema = 'shop'",
    "SELECT * FROM information_schema.tables WHERE table_schema = 'shop'",
    "SELECT * FROM information_schema.views WHERE table_schema = 'shop'",
    "SELECT * FROM information_schema.key_column_usage WHERE table_schema = 'shop'",
    "SELECT * FROM information_schema.referential_constraints WHERE constraint_schema = 'shop'",
    "SELECT * FROM information_schema.triggers WHERE trigger_schema = 'shop'",
    "SELECT * FROM pg_indexes WHERE schemaname = 'shop'",
    "SELECT pg_catalog.pg_class.relname FROM pg_catalog.pg_class WHERE oid = 'orders'::regclass",
    "SELECT conrelid::regclass, count(*) FROM pg_constraint WHERE conname ~ 'brand'"
    " GROUP BY conrelid::regclass",
    "SELECT 'orders'::regclass, 'orders'::regclass::text, regclass 'orders', 'int'::regtype,"
    " CAST('shop' AS regnamespace), ('orders'::regclass)::oid, to_regclass('shop.brands'),"
    " to_regclass('nothing') IS NULL, to_regtype('varchar(3)'), 'twice(int)'::regprocedure",
    "SELECT ('ord' || 'ers')::regclass, CAST(CAST(oid AS regclass) AS text), 'a ' || oid::regclass,"
    " format('%s', oid::regclass) FROM pg_class WHERE relname = 'orders'",
    "SELECT relname FROM pg_class WHERE oid = ANY ('{orders,customers}'::regclass[])"
    " OR oid IN ('all_orders'::regclass) OR oid::regclass IN ('user_accounts', 'orders')",
    "SELECT oidvectortypes(proargtypes), format_type(unnest(proargtypes), NULL),"
    " pg_get_function_arguments(oid) FROM pg_proc WHERE proname = 'twice'",
    "SELECT pg_typeof(id), pg_typeof(count(*))::text, pg_typeof(id) = 'int4'::regtype,"
    " min(tableoid)::regclass FROM user_accounts WHERE id = 1 GROUP BY id",
    "SELECT pg_relation_size('orders'), has_table_privilege(current_user, 'orders', 'select'),"
    " has_schema_privilege('shop', 'usage'), pg_get_serial_sequence('shop.brands', 'id'),"
    " obj_description('shop.\"Fine Goods\"'::regclass), pg_get_viewdef('customer_names', true)",
    "SELECT current_user, user::text, current_database(), current_setting('server_version'),"
    " current_setting(lower('TimeZone')), current_setting('no.such', true),"
    " pg_database_size(current_database()) > 0",
    "SELECT relowner::regrole, pg_get_userbyid(relowner), r.rolname FROM pg_class c"
    " JOIN pg_roles r ON r.oid = relowner WHERE relname = 'orders'",
    "SELECT rolname FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner WHERE nspname = 'shop'"
    " OR nspname = 'public' AND nspowner <> 10",
    "SELECT relid, schemaname, relname, last_vacuum FROM pg_stat_user_tables"
    " WHERE schemaname = 'shop'",
    "SELECT relname, indexrelname FROM pg_stat_user_indexes JOIN pg_statio_all_indexes"
    " USING (indexrelid, relname, indexrelname) WHERE relname = 'brands'",
    "SELECT name, setting FROM pg_show_all_settings() WHERE name = 'max_index_keys' UNION ALL"
    " SELECT s.name, s.setting FROM pg_catalog.pg_show_all_settings() AS s WHERE name = 'TimeZone'",
    "SELECT relid::oid, level FROM pg_partition_tree('shop.events')",
    "SELECT oprcode::regprocedure, oprrest::regprocedure FROM pg_operator WHERE oid IN (96, 551)",
    "SELECT word FROM pg_get_keywords() UNION ALL SELECT name FROM pg_available_extensions",
    "SELECT 1, conrelid FROM pg_constraint WHERE conname = 'brands_pkey'"
    " UNION ALL SELECT 2, 'orders'::regclass AS other",
    "SELECT conrelid::regclass FROM pg_constraint WHERE conname = 'brands_pkey'"
    " UNION ALL SELECT 'orders'::regclass",
    "SELECT attname, atttypid = ANY ('{int,int8}'::regtype[]),"
    " CASE atttypid WHEN 'date'::regtype THEN attrelid::regclass WHEN 0 THEN NULL END AS owner"
    " FROM pg_attribute WHERE attrelid = 'orders'::regclass",
])
def test_a_query_of_permitted_objects_gives_the_direct_answer(agent, direct, database, sql):
    def answer(cursor):
        cursor.execute(sql)
        return [column[0] for column in cursor.description], sorted(map(str, cursor.fetchall()))

    names, rows = answer(direct.cursor())
    assert rows
    rows = [row.replace(LOGIN, "levee").replace(database.name, "libpq") for row in rows]
    assert answer(agent.cursor()) == (names, rows)


@pytest.mark.parametrize("alias", ["libpq", "open"])
def test_a_name_of_three_parts_may_start_with_the_alias(gateway, direct, alias):
    sql = """
        SELECT ('"' || table_catalog || '"."' || table_schema || '"."' || table_name || '"')
                   ::regclass, format('%I.shop.mood', table_catalog)::regtype::text,
               'DB.shop.brands'::regclass, to_regclass('DB.shop.brands'),
               pg_get_serial_sequence('DB.shop.brands', 'id')
        FROM information_schema.tables WHERE table_name = 'Fine Goods'"""
    expected = direct.execute(sql.replace("DB", direct.info.dbname))
    with gateway.connect(alias) as connection:
        found = connection.execute(sql.replace("DB", alias))
        assert repr(found.description) == repr(expected.description)
        assert found.fetchall() == expected.fetchall()


def test_what_is_given_to_levee_goes_to_the_host_login(serve, hosts):
    database = hosts.create("libpq", "CREATE TABLE t (owner int)")
    gateway = serve([database.rule("owner", allowedVerbs=["SELECT", "CREATE", "ALTER"])])
    with gateway.connect("owner") as connection:
        for sql in ("ALTER TABLE public.t OWNER TO levee", "ALTER TABLE t RENAME owner TO levee",
                    'CREATE SCHEMA s AUTHORIZATION "levee"'):
            connection.execute(sql)
    assert database.query("SELECT nspowner::regrole::text, (SELECT max(levee) FROM t)"
                          " FROM pg_namespace WHERE nspname = 's'") == [(LOGIN, None)]


@pytest.mark.parametrize("sql, rows", [
    ("SELECT has_table_privilege('pgagent.pga_job', 'SELECT') WHERE EXISTS (SELECT"
     " has_schema_privilege('pgagent', 'USAGE') WHERE EXISTS (SELECT FROM pg_class"
     " WHERE relname = 'pga_job'))", []),
    ("SELECT CASE WHEN true THEN has_table_privilege('orders', 'SELECT') END", [(True,)]),
    ("SELECT CASE WHEN usesuper AND pg_is_in_recovery() THEN pg_is_wal_replay_paused() END,"
     " (SELECT count(*) FROM pg_replication_slots) FROM pg_user WHERE usename = current_user",
     [(None, 0)]),
    ("SELECT rolname, 'pg_signal_backend' = ANY (ARRAY(WITH RECURSIVE held AS (SELECT oid, rolname"
     " FROM pg_roles WHERE oid = me.oid UNION ALL SELECT roleid, r.rolname FROM held JOIN"
     " pg_auth_members ON member = held.oid JOIN pg_roles r ON r.oid = roleid) SELECT rolname FROM"
     " held)) FROM pg_roles me WHERE rolname = current_user", [("levee", False)]),
    ("SELECT transactionid::varchar::bigint FROM pg_locks ORDER BY age(transactionid)", []),
    ("SELECT u.oid, u.xmin, pg_get_userbyid(umuser), umoptions FROM pg_user_mapping u", []),
    ("SELECT e.xmin = e.xmin, ARRAY(SELECT target FROM pg_extension_update_paths(extname)), version"
     " FROM pg_extension e JOIN pg_available_extension_versions() ON name = extname",
     [(True, [], "1.0")]),
])
def test_what_graphical_tools_ask_on_connecting_is_answered(agent, sql, rows):
    assert agent.execute(sql).fetchall() == rows


PROBES_BY_OID = [
    "g::regclass", "g::regtype", "g::regnamespace", "g::regprocedure", "g::regrole",
    "CAST(g AS pg_catalog.\"regclass\")", "ARRAY[g]::regclass[]",
    "regclass(g)", "regtype(g)", "(g).regtype", "g.regtype", "g.pg_get_viewdef",
    "regclassout(g)", "_regclass('{' || g || '}')", "ARRAY[g]::_regclass", "g::U&\"regcl\\0061ss\"",
    "array_in(('{' || g || '}')::cstring, 2205, -1)::text",
    "COALESCE(NULL::regclass, g)", "CASE WHEN g = 0 THEN 'orders'::regclass ELSE g END",
    "CASE WHEN g = 0 THEN pg_typeof(g) ELSE g END", "GREATEST(to_regclass('pg_class'), g)",
    "COALESCE(NULL::regclass::anyelement, g)", "ARRAY['orders'::regclass, g]",
    "(SELECT r FROM (SELECT NULL::regclass UNION SELECT g) u(r) WHERE r IS NOT NULL)",
    "(SELECT CASE WHEN g = 0 THEN r ELSE g END FROM pg_partition_ancestors('shop.events') r)",
    "COALESCE(pg_partition_root('orders'), g)",
    "(SELECT CASE WHEN g = 0 THEN data_type ELSE g END FROM pg_sequences LIMIT 1)",
    "(SELECT r FROM json_to_record(json_build_object('r', g)) t(r regclass))",
    "json_populate_record(NULL::pg_sequences, json_build_object('data_type', g))",
    "json_populate_record(NULL::pg_catalog.pg_sequences, json_build_object('data_type', g))",
    "format_type(g, NULL)", "pg_get_viewdef(g)", "pg_get_viewdef(g, true)", "pg_get_indexdef(g)",
    "pg_get_constraintdef(g)", "pg_get_triggerdef(g)", "pg_get_ruledef(g)",
    "pg_get_functiondef(g)", "pg_get_function_result(g)", "pg_get_statisticsobjdef(g)",
    "obj_description(g)", "obj_description(g, 'pg_class')", "col_description(g, 2)",
    "pg_get_userbyid(g)", "pg_describe_object(1259, g, 0)", "oidvectortypes(g::text::oidvector)",
    "pg_describe_object(1247, g, 0)", "pg_describe_object(1255, g, 0)",
    "pg_describe_object(1260, g, 0)", "pg_describe_object(2606, g, 0)",
    "(SELECT CASE WHEN g = 0 THEN relid ELSE g END FROM pg_partition_tree('shop.events') LIMIT 1)",
    "pg_get_indexdef(g + 0 * random()::int)", "acldefault('r', g)",
    "makeaclitem(g, g, 'usage', true)",
    "(SELECT max(r::text) FROM (SELECT oid::regclass FROM pg_am UNION SELECT g) u(r))",
    "CASE WHEN g = 0 THEN 'orders'::regclass WHEN g > 0 THEN g END",
]


@pytest.mark.parametrize("probe", PROBES_BY_OID)
def test_no_oid_leads_to_a_hidden_name_or_definition(agent, direct, database, probe):
    (last,), = database.query("SELECT max(objid) FROM pg_depend")
    sql = f"SELECT string_agg(({probe})::text, ' ') FROM generate_series(16384, {last}) g"
    assert re.search(f"{MARK}|{LOGIN}", outcome(direct, sql)), "the probe finds nothing directly"
    assert_nothing_hidden(outcome(agent, sql), database)


@pytest.mark.parametrize("sql", [
    "SELECT 'X'::regclass", "SELECT ('X' || '')::regclass", "SELECT '{X}'::regclass[]",
    "SELECT to_regclass('X')", "SELECT to_regtype('X')", "SELECT to_regtype('X(1)')",
    "SELECT 'X'::regtype", "SELECT 'X[]'::regtype", "SELECT 'twice(X)'::regprocedure",
    "SELECT pg_relation_size('X')", "SELECT pg_total_relation_size('X' || '')",
    "SELECT has_table_privilege('X', 'select')", "SELECT has_type_privilege('X', 'usage')",
    "SELECT has_column_privilege(user, 'X', 'id', 'select')", "SELECT pg_get_viewdef('X')",
    "SELECT pg_get_serial_sequence('X', 'id')", "SELECT pg_partition_ancestors('X')",
    "SELECT 'orders'::regclass IN ('customers', 'X')", "SELECT (NULL::X).*", "SELECT NULL::_X",
    "SELECT query_to_xml('TABLE X', true, true, '')", "SELECT table_to_xml('X', true, true, '')",
    "SELECT (current_database() || '.public.X')::regclass",
    "SELECT 1 FROM pg_stat_user_tables WHERE relname = 'X' AND relname::text::int = 0",
    "SELECT pg_stat_get_live_tuples(to_regclass('X'))",
    "SELECT CASE WHEN true THEN has_table_privilege('X', 'select') END",
    "SELECT most_common_vals FROM pg_stats WHERE tablename = 'X'",
    "SELECT 1 FROM pg_class WHERE 1 / (CASE relname WHEN 'X' THEN 0 ELSE 1 END) = 0",
    "SELECT 1 FROM pg_class WHERE relname = 'X' AND relname::text::int = 0",
    "SELECT 1 FROM pg_tables WHERE CASE WHEN tablename = 'X' THEN tablename::text::bool END",
    "SELECT 1 FROM information_schema.columns WHERE table_name = 'X' AND column_name::bool",
    "WITH pg_class AS (SELECT 'X' AS relname) SELECT count(*) FROM pg_tables WHERE tablename = 'X'",
])
def test_a_denied_table_behaves_as_a_missing_one(agent, direct, sql):
    def outcomes(connection):
        return [outcome(connection, sql.replace("X", name)).replace(name, "X")
                for name in ("zqsecret", "zqsecret_none")]

    assert len(set(outcomes(direct))) == 2, "the probe tells nothing directly"
    denied, missing = outcomes(agent)
    assert denied == missing and MARK not in denied


def test_a_partition_tree_leaves_out_a_denied_partition(serve, database):
    gateway = serve([database.rule("r", tables={"deny": ["shop.events_2024"]})])
    assert gateway.query("r", "SELECT relid::regclass::text"
                              " FROM pg_partition_tree('shop.events')") == [("shop.events",)]


def test_no_role_or_database_is_described(gateway):
    assert gateway.query("open", "SELECT count(pg_describe_object(kind, g, 0))"
                                 " FROM generate_series(1, 17000) g,"
                                 " unnest('{1260,1262}'::oid[]) kind") == [(0,)]


def test_a_visible_expression_is_not_printed_with_a_hidden_tables_columns(agent, database):
    (oid,), = database.query("SELECT 'zqsecret'::regclass::oid")
    sql = f"SELECT pg_get_expr(conbin, {oid}) FROM pg_constraint WHERE conname ~ 'Goods_brand_ch'"
    assert MARK in str(database.query(sql))
    assert agent.execute(sql).fetchall() == [(None,)]


def test_source_is_hidden_only_where_it_names_a_denied_table(agent):
    assert agent.execute("SELECT proname, prosrc FROM pg_proc WHERE proname IN"
                         " ('twice', 'total_pay', 'everyone') ORDER BY 1").fetchall() == [
        ("total_pay", None), ("twice", "SELECT n * 2")]
    assert agent.execute("SELECT viewname, definition IS NULL FROM pg_views"
                         " WHERE schemaname = 'public' ORDER BY 1").fetchall() == [
        ("customer_names", False), ("staff_ids", True)]


def test_settings_are_those_that_show_gives(agent):
    assert outcome(agent, "SELECT current_setting('port')").startswith("42704")
    assert outcome(agent, "SELECT current_setting('po' || 'rt')") == "[(None,)]"
    assert outcome(agent, "SELECT name, setting FROM pg_settings"
                          " WHERE name IN ('port', 'max_index_keys')"
                   ) == "[('max_index_keys', '32')]"


def test_parameters_keep_their_numbers_and_types(agent):
    sql = ("SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute"
           " WHERE attrelid = %s::regclass AND attnum = %s AND pg_has_role(%s, 'usage')")
    assert agent.execute(sql, ["orders", 5, "levee"], binary=True).fetchall() == [
        ("placed", "date")]


def test_an_errors_position_is_in_the_clients_own_text(agent):
    sql = "SELECT oid::regclass FROM pg_class WHERE nothing"
    with pytest.raises(agent.Error) as caught:
        agent.execute(sql)
    assert int(caught.value.diag.statement_position) == sql.index("nothing") + 1


def test_a_write_records_levee_as_the_current_user(gateway):
    with gateway.connect("writer") as connection:
        connection.execute("CREATE TABLE notes (a text DEFAULT current_user, b text, c text)")
        assert connection.execute("INSERT INTO notes (b, c) VALUES (session_user,"
                                  " 'notes'::regclass) RETURNING a, b, c").fetchall() == [
            ("levee", "levee", "notes")]
        connection.execute("DROP TABLE notes")


def test_a_catalog_does_not_carry_a_scan_past_the_cost_guard(gateway, database):
    database.execute("ANALYZE user_accounts")
    with gateway.connect("frugal") as connection:
        assert outcome(connection, "SELECT count(*) > 0 FROM pg_class") == "[(True,)]"
        assert outcome(connection, "SELECT sum(version), 'orders'::regclass, "
                                   "(SELECT 1 FROM pg_class LIMIT 1) FROM user_accounts"
                       ).startswith("54000 plan_too_exp")
