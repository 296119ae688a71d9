"""What holds of catalogs on every kind of host, and the snapshot that answers for the others."""
import asyncio

import asyncpg
import pandas
import psycopg
import pytest
import sqlalchemy
from pgcli.pgexecute import PGExecute

from catalog_schemas import MARK, PORTABLE, TABLES
from harness import CLIENTS, KINDS, LOGIN, Gateway, run

CAP = 3
SNAPSHOT_KINDS = ("mysql", "sqlite")
on_snapshot = pytest.mark.parametrize("kind", SNAPSHOT_KINDS)
PERMITTED = ["all_orders", "customer_names", "customers", "orders", "staff_ids", "user_accounts"]


@pytest.fixture(scope="module")
def databases(hosts):
    made = {kind: hosts.create(kind, PORTABLE) for kind in KINDS if kind != "postgres"}
    return made | {"postgres": made["libpq"].through("postgres")}


def rules_for(databases, tables=TABLES):
    return [database.rule(kind, tables=tables, maxRowsPerQuery=CAP)
            for kind, database in databases.items()] + [
        databases["sqlite"].rule("editor", access="super", permissions=["data"]),
        databases["sqlite"].rule("ungranted", access="none")]


@pytest.fixture(scope="module")
def gateway(databases):
    with Gateway(rules_for(databases)) as started:
        yield started


@pytest.fixture
def agent(gateway, kind):
    with gateway.connect(kind) as connection:
        yield connection


def column(connection, sql, parameters=None):
    return [row[0] for row in connection.execute(sql, parameters)]


def sqlstate(connection, sql):
    with pytest.raises(psycopg.Error) as caught:
        connection.execute(sql)
    return caught.value.sqlstate


@pytest.mark.own_adapter
def test_psql_describes_the_permitted_tables_alone(gateway, kind):
    done = gateway.psql(kind, r"\dt", r"\d orders", r"\d+ customers", r"\d+", r"\dv", r"\di",
                        r"\dn", r"\l", r"\d+ customer_names", r"\d+ staff_ids",
                        r"\d customers_email", r"\dt+ *.*order*", r"\sv customer_names",
                        flags=("-A",))
    assert not done.stderr
    assert MARK not in done.stdout and LOGIN not in done.stdout
    for expected in ("|user_accounts|table|levee\n", "|staff_ids|view|levee\n", "placed|date|||\n",
                     "name|character varying(40)||not null|", "credit|numeric(10,2)|",
                     "PRIMARY KEY, btree (id, line)", "|customers_email|index|levee|customers\n",
                     "FOREIGN KEY (customer_id) REFERENCES customers(id)", "ON DELETE CASCADE",
                     'Referenced by:\n    TABLE "orders"', "View definition:", "editor|levee|UTF8"):
        assert expected in done.stdout
    assert "ungranted" not in done.stdout
    assert "Did not find" in gateway.psql(kind, r"\d zqsecret").stderr


def test_statistics_show_permitted_objects_or_nothing(agent):
    for view in ("pg_stat_user_tables", "pg_catalog.pg_statio_user_tables"):
        assert column(agent, f"SELECT relname FROM {view} ORDER BY 1") == [
            "all_orders", "customers", "orders", "user_accounts"]
    for view in ("pg_stat_user_indexes", "pg_statio_user_indexes"):
        indexes = column(agent, f"SELECT indexrelname FROM {view}")
        assert "customers_email" in indexes and MARK not in str(indexes)
    for view in ("pg_user_mappings", "pg_stat_activity", "pg_locks", "pg_stat_database",
                 "pg_stat_gssapi WHERE pid = pg_backend_pid()", "pg_event_trigger"):
        assert agent.execute(f"SELECT * FROM {view}").fetchall() == []
    assert column(agent, "SELECT setting FROM pg_show_all_settings() s"
                         " WHERE s.name = 'client_encoding'") == ["UTF8"]
    assert column(agent, "SELECT string_agg(word, ',') FROM pg_catalog.pg_get_keywords()"
                         " WHERE word <> ALL ('{a,abs}'::text[]) AND word = 'a'") == [None]


@pytest.mark.own_adapter
def test_levee_catalog_lists_permitted_objects_with_their_types(agent):
    assert column(agent, "SELECT table_name FROM levee_catalog.tables ORDER BY 1") == PERMITTED
    for binary in (False, True):
        assert agent.execute(
            "SELECT column_name, ordinal_position, type_oid, type_modifier, is_nullable"
            " FROM levee_catalog.columns WHERE table_name = %s AND ordinal_position IN (%s, %s)",
            ["customers", 2, 3], binary=binary).fetchall() == [
            ("name", 2, 1043, 44, False), ("credit", 3, 1700, (10 << 16) + 2 + 4, True)]
    assert column(agent, "SELECT column_name FROM levee_catalog.indexes WHERE is_primary"
                         " AND table_name = 'orders' ORDER BY ordinal_position") == ["id", "line"]
    assert agent.execute("SELECT table_name, column_name, target_table, target_column, delete_rule"
                         " FROM levee_catalog.foreign_keys").fetchall() == [
        ("orders", "customer_id", "customers", "id", "CASCADE")]
    assert len(column(agent, "SELECT 1 FROM levee_catalog.tables t JOIN levee_catalog.columns c"
                             " ON c.table_name = t.table_name")) == 15


@pytest.mark.parametrize("condition, names", [
    (r"LIKE '%\_orders'", ["all_orders"]), ("LIKE 'order_'", ["orders"]), ("LIKE 'ORDERS'", []),
    ("ILIKE 'ORDERS'", ["orders"]), ("~ '^cust.*s$'", ["customer_names", "customers"]),
    ("LIKE '*'", []), ("= ANY ('{orders,\"x y\"}')", ["orders"]),
    ("= 'orders' OR table_name = 'staff_ids'", ["orders", "staff_ids"]),
])
def test_snapshot_conditions_mean_what_they_do_in_postgresql(gateway, condition, names):
    rows = gateway.query("sqlite", "SELECT DISTINCT table_name FROM levee_catalog.columns"
                                   f" WHERE table_name {condition} ORDER BY 1")
    assert [name for name, in rows] == names


@pytest.mark.own_adapter
def test_information_schema_lists_permitted_objects(agent):
    assert column(agent, "SELECT table_name FROM information_schema.tables"
                         " WHERE table_schema = current_schema() ORDER BY 1") == PERMITTED
    assert agent.execute(
        "SELECT is_nullable, character_maximum_length, count(*) > 0 FROM information_schema.columns"
        " WHERE table_name = 'customers' AND column_name = 'name' GROUP BY 1, 2").fetchall() == [
        ("NO", 40, True)]
    assert agent.execute(
        "SELECT k.table_name, k.column_name, u.table_name"
        " FROM information_schema.table_constraints c"
        " JOIN information_schema.key_column_usage k USING (constraint_name)"
        " JOIN information_schema.constraint_column_usage u USING (constraint_name)"
        " WHERE c.constraint_type = 'FOREIGN KEY'").fetchall() == [
        ("orders", "customer_id", "customers")]
    assert column(agent, "SELECT view_definition IS NULL FROM information_schema.views"
                         " WHERE table_schema = current_schema() ORDER BY table_name") == [
        False, True]


def test_mysql_spellings_answer_as_they_do_directly(gateway, databases):
    with gateway.connect("mysql") as agent:
        for sql in ("SHOW TABLES", "SHOW FULL TABLES LIKE 'cust%'", "SHOW TABLES WHERE 1 = 0",
                    "SHOW FULL TABLES WHERE Table_type = \"VIEW\"", "DESCRIBE orders id",
                    "/* why */ SHOW COLUMNS FROM `user_accounts` LIKE 'ID';",
                    "SELECT `COLUMN_NAME`, DATA_TYPE, COLUMN_TYPE, COLUMN_KEY, IS_NULLABLE"
                    " FROM INFORMATION_SCHEMA.COLUMNS"
                    " WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = \"customers\"",
                    "SELECT table_name, referenced_table_name FROM information_schema"
                    ".key_column_usage WHERE table_schema = database() # keys"):
            direct = [row for row in databases["mysql"].query(sql) if MARK not in str(row)]
            assert sorted(map(str, agent.execute(sql))) == sorted(map(str, direct)), sql
        assert agent.execute("SHOW TABLES").description[0].name == (
            f"Tables_in_{databases['mysql'].name}")
        assert [item.name for item in agent.execute(
            "SELECT TABLE_NAME, table_type AS Kind FROM information_schema.tables"
        ).description] == ["TABLE_NAME", "Kind"]
        assert column(agent, "SHOW INDEX FROM customers") == ["customers"] * 2
        assert sqlstate(agent, "DESCRIBE zqsecret") == "42501"
        assert sqlstate(agent, "DESCRIBE nothing") == "42P01"


@on_snapshot
def test_an_unsupported_catalog_query_is_an_error_and_a_hosts_own_is_refused(agent, kind):
    for sql in ("SELECT * FROM information_schema.routines", "SELECT * FROM pg_trigger",
                "SELECT nothing FROM pg_class",
                "SELECT levee_oid('a', 'b') FROM pg_am", "SELECT 1 FROM pg_am WHERE 1 IN raw_oids",
                "SELECT 1 FROM pg_am WHERE amname ~ '(a{255}){255}'"):
        assert sqlstate(agent, sql) == "0A000", sql
    for sql in ("SELECT * FROM information_schema.processlist", "SELECT * FROM pg_catalog.pg_stats",
                "SELECT 1 FROM information_schema.tables, orders",
                f"SELECT load_{'file' if kind == 'mysql' else 'extension'}('x') FROM pg_am",
                "SELECT 1 FROM information_schema.tables; SELECT 2"):
        assert sqlstate(agent, sql) == "42501", sql


@on_snapshot
def test_mentioning_a_catalog_leaves_a_statement_with_the_host(agent):
    assert agent.execute("SELECT version, 'information_schema.tables' AS pg_class"
                         " /* FROM pg_class */ FROM user_accounts WHERE id = 1").fetchall() == [
        (1, "information_schema.tables")]
    assert column(agent, "SELECT count(*) FROM all_orders") == [0]


@pytest.mark.own_adapter
@on_snapshot
def test_probes_answer_as_postgresql_and_name_the_dialect(agent, kind):
    version, user, database = agent.execute(
        "SELECT version(), current_user, current_database()").fetchone()
    assert version.startswith("PostgreSQL 15.0 (Levee ") and f"; dialect {kind}; " in version
    assert (user, database) == ("levee", kind)


@pytest.mark.own_adapter
def test_the_cap_neither_cuts_a_listing_nor_is_escaped_by_a_catalog(agent, kind):
    assert len(column(agent, "SELECT attname FROM pg_attribute a, pg_class c"
                             " WHERE a.attrelid = c.oid AND relname = 'orders'"
                             " AND attnum > 0")) == 5
    assert not agent.notices
    escapes = [
        "SELECT 1 FROM pg_class a, pg_class b", "SELECT 1 FROM pg_class a JOIN pg_class b ON true",
        "SELECT 1 FROM pg_class CROSS JOIN pg_am", "SELECT 1 FROM pg_am, generate_series(1, 9) g",
        "SELECT 1 FROM pg_am a, pg_class b WHERE a.oid = a.oid",
        "SELECT 1 FROM (VALUES (1), (2), (3), (4)) v WHERE EXISTS (SELECT 1 FROM pg_class)",
        "SELECT 1 FROM pg_am, unnest(ARRAY[1, 2, 3, 4]) u",
        "SELECT 1 FROM pg_am UNION SELECT 2 UNION SELECT 3 UNION SELECT 4",
        *(f"WITH RECURSIVE {r}(n) AS (SELECT 1 FROM pg_am UNION SELECT n + 1 FROM {r})"
          f" SELECT n FROM {r}" for r in ("r", "typeinfo_tree"))]
    if kind not in SNAPSHOT_KINDS:
        escapes += [
            "SELECT id FROM user_accounts WHERE EXISTS (SELECT FROM pg_class)",
            "SELECT (SELECT max(id) FROM user_accounts) FROM pg_class",
            "SELECT id, current_user FROM user_accounts LIMIT 5",
            "SELECT generate_series(1, 9) FROM pg_am",
            "SELECT unnest((SELECT array_agg(attname) FROM pg_attribute, pg_am))",
            "SELECT unnest(conkey) FROM (SELECT array_fill(1, ARRAY[9]) AS conkey FROM pg_am) a"]
    for sql in escapes:
        assert len(column(agent, sql)) == CAP, sql
    assert len(agent.notices) == len(escapes)


def test_a_new_table_and_a_new_policy_show_on_an_open_connection(serve, databases, kind):
    gateway = serve(rules_for(databases))
    listings = ("SELECT relname FROM pg_class WHERE relname IN ('fresh', 'zqfresh', 'orders')",
                "SELECT DISTINCT table_name FROM levee_catalog.columns"
                " WHERE table_name IN ('fresh', 'zqfresh', 'orders')")

    def listed():
        first, second = (sorted(column(agent, sql)) for sql in listings)
        assert first == second
        return first

    with gateway.connect(kind) as agent:
        assert listed() == ["orders"]
        databases[kind].execute("CREATE TABLE fresh (a int); CREATE TABLE zqfresh (a int)")
        try:
            assert listed() == ["fresh", "orders", "zqfresh"]
            gateway.change_policy(rules_for(databases, {"deny": ["zq*", "orders"]}))
            assert listed() == ["fresh"]
        finally:
            databases[kind].execute("DROP TABLE fresh; DROP TABLE zqfresh")


def test_the_reserved_database_lists_the_granted_aliases(gateway):
    granted = sorted([*KINDS, "editor"])
    with gateway.connect("levee") as agent:
        assert column(agent, "SELECT datname FROM pg_database ORDER BY 1") == granted
        assert agent.execute("SELECT * FROM levee_catalog.aliases"
                             " WHERE alias IN ('editor', 'mysql') ORDER BY 1").fetchall() == [
            ("editor", "SELECT,INSERT,UPDATE,DELETE,MERGE", True, 100),
            ("mysql", "SELECT", False, CAP)]
        assert column(agent, "SELECT version()")[0].startswith("PostgreSQL 15.0 (Levee ")
        assert sqlstate(agent, "SELECT * FROM levee_catalog.tables") == "0A000"
    lines = gateway.psql("levee", r"\l", check=True).stdout.splitlines()
    assert [line.split("|")[0] for line in lines] == granted


def test_a_catalog_query_is_audited_as_metadata(gateway, kind):
    sql = "SELECT count(*) FROM information_schema.tables"
    gateway.query(kind, sql)
    record = gateway.audit("metadata")[-1]
    assert (record["alias"], record["sql"], record["tables"]) == (
        kind, sql, ["information_schema.tables"])


def test_a_snapshot_query_stops_at_the_timeout_and_at_its_memory(gateway):
    with gateway.connect("sqlite") as agent:
        agent.execute("SET statement_timeout = 200")
        assert sqlstate(agent, "WITH RECURSIVE r(n) AS (SELECT 1 FROM pg_am UNION ALL"
                               " SELECT n FROM r) SELECT count(*) FROM r") == "57014"
        agent.execute("RESET statement_timeout")
        assert sqlstate(agent, "WITH RECURSIVE r(n) AS (SELECT 1 FROM pg_am UNION SELECT n + 1"
                               " FROM r) SELECT 1 FROM r"
                               " ORDER BY zeroblob(4000000) || n") == "53200"
        assert column(agent, "SELECT count(*) FROM pg_am") == [2]


@pytest.mark.filterwarnings("ignore::sqlalchemy.exc.RemovedIn20Warning")
def test_sqlalchemy_and_pandas_find_permitted_tables_alone(gateway, kind):
    engine = sqlalchemy.create_engine(gateway.url(kind))
    inspector = sqlalchemy.inspect(engine)
    assert inspector.has_table("orders") and not inspector.has_table("zqsecret")
    assert sorted(inspector.get_table_names() + inspector.get_view_names()) == PERMITTED
    assert list(pandas.read_sql("SELECT id FROM user_accounts WHERE id < 3", engine).id) == [1, 2]
    assert inspector.get_pk_constraint("orders")["constrained_columns"] == ["id", "line"]
    assert list(pandas.read_sql_table("orders", engine)) == [
        "id", "line", "customer_id", "clerk", "placed"]
    engine.dispose()


@on_snapshot
def test_pgcli_completes_from_the_snapshot(gateway, kind):
    pgcli = PGExecute(kind, "agent", "", "127.0.0.1", gateway.port, None)
    schema = pgcli.search_path()[-1]
    assert (schema, "orders", "placed", "date", False, None) in list(pgcli.table_columns())
    assert list(pgcli.foreignkeys()) == [
        (schema, "customers", "id", schema, "orders", "customer_id")]
    assert list(pgcli.functions()) == list(pgcli.datatypes()) == []
    pgcli.conn.close()


@on_snapshot
@pytest.mark.parametrize("word", ["parentcolumn", "is_set_returning"])
def test_a_word_of_a_tools_query_does_not_bring_that_tools_answer(agent, word):
    cursor = agent.execute(f"SELECT relname AS {word} FROM pg_class WHERE relname = 'orders'")
    assert [column.name for column in cursor.description] == [word]
    assert cursor.fetchall() == [("orders",)]


@on_snapshot
def test_a_word_of_psqls_query_does_not_bring_an_empty_list_of_triggers(agent):
    assert sqlstate(agent, "SELECT tgname AS pg_partition_ancestors FROM pg_trigger") == "0A000"


def test_asyncpg_binds_catalog_parameters_by_their_types(gateway, kind):
    async def ask():
        connection = await asyncpg.connect(gateway.url(kind))
        try:
            return await connection.fetch(
                "SELECT column_name, is_nullable, ordinal_position + 1 FROM levee_catalog.columns"
                " WHERE table_name = ANY ($1) AND ordinal_position > $2 AND is_nullable = $3"
                " ORDER BY 3 LIMIT $4", ["orders", "a,b"], 3, True, 1)
        finally:
            await connection.close()

    assert [tuple(row) for row in asyncio.run(ask())] == [("clerk", True, 5)]


def test_jdbc_lists_tables_columns_and_keys_from_the_snapshot(gateway):
    listing = run("java", "-cp", "/usr/share/java/postgresql.jar", CLIENTS / "Metadata.java",
                  *(f"{kind}=jdbc:postgresql://127.0.0.1:{gateway.port}/{kind}?user=agent"
                    for kind in SNAPSHOT_KINDS), check=True).stdout
    rows = [line.split("|") for line in listing.splitlines()]
    assert MARK not in listing
    for kind in SNAPSHOT_KINDS:
        assert sorted(row[4] for row in rows if row[:2] == [kind, "tables"]) == PERMITTED
        assert [kind, "columns", "customers", "name", "12", "varchar", "40"] in [
            row[:2] + row[4:9] for row in rows]
        assert [row[5:7] for row in rows if row[:2] == [kind, "primary"]] == [
            ["id", "1"], ["line", "2"]]
        assert [row[4:6] + row[8:10] for row in rows if row[:2] == [kind, "imported"]] == [
            ["customers", "id", "orders", "customer_id"]]
