"""pyodbc and pandas through the ODBC driver: statements, values, errors and catalogs."""
import contextlib
import datetime
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pandas
import pyodbc
import pytest

from harness import Gateway, wait_for
from harness.odbc import ENDLESS, connect, create_databases, fails, rows, writer
from harness.supervision import in_background

ITEMS = [(1, "tea", Decimal("1.25")), (2, "café 😀", Decimal("19.99")), (3, "water", None)]
SAMPLES = [
    (1, -2**63, Decimal("-12345678.0001"), 0.1 + 0.2, True, b"\0\xff\\'", "é😀 ? {d} 'x' \\",
     datetime.date(2024, 2, 29), datetime.time(23, 59, 59),
     datetime.datetime(2025, 3, 9, 2, 30, 0, 1)),
    (2, *[None] * 9),
    (3, 2**63 - 1, Decimal("0.5000"), -1e300, False, b"", "", datetime.date(1000, 1, 1),
     datetime.time(0, 0), datetime.datetime(9999, 12, 31)),
    # pyodbc reads long values in pieces, whose ends fall inside surrogate pairs.
    (4, 0, Decimal("100.0000"), 5e-324, True, bytes(range(256)) * 400, "😀" * 30000 + "x😀" * 9000,
     None, None, None),
]
INSERT_SAMPLE = f"INSERT INTO sample VALUES ({', '.join('?' * 10)})"


@pytest.fixture(scope="module")
def databases(hosts):
    return create_databases(hosts)


@pytest.fixture(scope="module")
def gateway(databases):
    rules = [writer(database) for database in databases.values()]
    rules += [database.rule(f"{kind}-reader", maxRowsPerQuery=2, queryTimeoutSeconds=1)
              for kind, database in databases.items()]
    with Gateway(rules) as started:
        yield started


@pytest.fixture
def database(databases, kind):
    databases[kind].execute("DELETE FROM note; DELETE FROM sample")
    return databases[kind]


@pytest.fixture
def connection(gateway, database):
    with connect(gateway, database.kind) as opened:
        yield opened


@pytest.fixture
def cursor(connection):
    return connection.cursor()


def typed(table):
    return [[(type(value), value) for value in row] for row in table]


def notes(database):
    return [row[0] for row in database.query("SELECT id FROM note ORDER BY id")]


@pytest.mark.own_adapter
def test_a_query_gives_names_types_and_values(cursor):
    assert typed(cursor.execute("SELECT * FROM item ORDER BY id")) == typed(ITEMS)
    assert [column[:2] for column in cursor.description] == [
        ("id", int), ("name", str), ("price", Decimal)]
    assert cursor.description[1][3] == 20 and cursor.description[2][4:6] == (10, 2)


@pytest.mark.own_adapter
@pytest.mark.parametrize("way", ["execute", "executemany", "fast_executemany"])
def test_parameters_come_back_exactly(cursor, way):
    cursor.fast_executemany = way == "fast_executemany"
    if way == "execute":
        assert [cursor.execute(INSERT_SAMPLE, row).rowcount for row in SAMPLES] == [1] * 4
    else:
        cursor.executemany(INSERT_SAMPLE, SAMPLES)
    assert typed(cursor.execute("SELECT * FROM sample ORDER BY id")) == typed(SAMPLES)


@pytest.mark.own_adapter
def test_parameters_of_each_type_find_their_row(cursor):
    cursor.executemany(INSERT_SAMPLE, SAMPLES[:3])
    names = [column[0] for column in cursor.execute("SELECT * FROM sample").description]
    for name, value in zip(names, SAMPLES[0], strict=True):
        assert rows(cursor.execute(f"SELECT id FROM sample WHERE {name} = ?", value)) == [(1,)]
    assert rows(cursor.execute("SELECT id FROM item WHERE name LIKE ? ORDER BY id LIMIT ?",
                               "%a%", 2)) == [(1,), (2,)]
    assert rows(cursor.execute("SELECT ?, ?, ?", 7, "seven", None)) == [(7, "seven", None)]


def test_a_marker_in_a_string_name_or_comment_is_none(cursor):
    cursor.execute("SELECT '?{d}', id AS \"?\" /* ? */ FROM item WHERE id = ? -- it's ?", 2)
    assert (cursor.description[1][0], rows(cursor)) == ("?", [("?{d}", 2)])


@pytest.mark.own_adapter
def test_escapes_become_the_hosts_sql(cursor):
    cursor.execute(INSERT_SAMPLE, SAMPLES[0])
    assert rows(cursor.execute(
        "SELECT {fn UCASE({fn LCASE(i.name)})}, {fn LENGTH('é')}, {fn IFNULL(t.tag, 'none')} "
        "FROM sample s, {oj item i LEFT OUTER JOIN item_tag t ON t.item_id = i.id} "
        "WHERE day = {d '2024-02-29'} AND clock = {t '23:59:59'} AND i.id = s.id "
        "AND moment = {ts '2025-03-09 02:30:00.000001'} AND day < {fn CURDATE()} "
        "AND '5%' LIKE '5!%' {escape '!'}")) == [("TEA", 1, "none")]


@pytest.mark.parametrize("kind, procedure", [
    ("libpq", "LANGUAGE sql AS 'INSERT INTO note (id) VALUES (n)'"),
    ("mysql", "INSERT INTO note (id) VALUES (n)"),
])
def test_the_call_escape_runs_a_procedure(cursor, database, procedure):
    database.execute(f"CREATE PROCEDURE add_note (n integer) {procedure}")
    cursor.execute("{call add_note(?)}", 5).commit()
    assert notes(database) == [5]
    with fails("HYC00", "SELECT the function"):
        cursor.execute("{? = call add_note(1)}")


@pytest.mark.own_adapter
@pytest.mark.parametrize("kind", ["postgres", "libpq"])
def test_postgresqls_own_types_arrive_as_their_text(cursor, monkeypatch):
    monkeypatch.setattr(pyodbc, "native_uuid", True)
    key, digits = uuid.uuid4(), Decimal("1" * 40 + "." + "2" * 30)
    assert rows(cursor.execute(
        "SELECT ?, ?, ARRAY[1, 2], '{\"a\": 1}'::jsonb ?? 'a', $$?$$, interval '1 day'",
        key, digits)) == [(key, digits, "{1,2}", True, "?", "1 day")]
    with fails("22008", "read it as text"):
        cursor.execute("SELECT 'infinity'::timestamp").fetchall()


def test_row_counts_are_real(cursor):
    assert cursor.execute("INSERT INTO note (id) SELECT id FROM item").rowcount == 3
    assert cursor.execute("UPDATE note SET body = 'x' WHERE id > ?", 1).rowcount == 2
    assert cursor.execute("UPDATE note SET body = 'x' WHERE id > 9").rowcount == 0
    assert cursor.execute("DELETE FROM note").rowcount == 3


def test_commit_keeps_and_rollback_and_closing_undo(gateway, connection, database):
    for number, end in enumerate([connection.commit, connection.rollback, connection.commit]):
        connection.execute("INSERT INTO note (id) VALUES (?)", number)
        assert number not in notes(database)
        end()
    with connect(gateway, database.kind) as other:
        other.execute("INSERT INTO note (id) VALUES (3)")
    connection.execute("INSERT INTO note (id) VALUES (4)")
    connection.autocommit = True
    connection.execute("INSERT INTO note (id) VALUES (5)")
    assert notes(database) == [0, 2, 4, 5]


def test_a_transaction_outlives_a_failed_statement(cursor, database):
    with fails("42000", "table_denied"):
        cursor.execute("SELECT * FROM secret")
    cursor.execute("INSERT INTO note (id) VALUES (1)")
    with fails("23000"):
        cursor.execute("INSERT INTO note (id) VALUES (1)")
    with fails("42000", "table_denied"):
        cursor.execute("SELECT * FROM secret")
    cursor.execute("INSERT INTO note (id) VALUES (2)").commit()
    assert notes(database) == [1, 2]


def test_a_table_is_made_filled_and_dropped_without_autocommit(cursor):
    cursor.execute("SELECT 1")
    cursor.execute("CREATE TABLE made (id integer)")
    cursor.execute("INSERT INTO made VALUES (?)", 1).commit()
    assert rows(cursor.execute("SELECT id FROM made")) == [(1,)]
    cursor.execute("DROP TABLE made").commit()
    assert not rows(cursor.tables("made"))


@pytest.mark.parametrize("autocommit", [True, False])
def test_a_parameter_array_runs_whole_or_not_at_all(connection, cursor, database, autocommit):
    connection.autocommit, cursor.fast_executemany = autocommit, True
    cursor.executemany("INSERT INTO note VALUES (?, ?)", [(i, "x" * 999) for i in range(500)])
    with fails("23000"):
        cursor.executemany("INSERT INTO note VALUES (?, ?)", [(-1, "a"), (0, "b"), (-2, "c")])
    connection.commit()
    assert notes(database) == list(range(500))


def test_a_read_only_connection_cannot_write(gateway, database):
    with connect(gateway, database.kind, readonly=True) as connection, fails("25000"):
        connection.execute("INSERT INTO note (id) VALUES (1)")


def test_an_isolation_level_reaches_the_transaction(connection):
    connection.set_attr(pyodbc.SQL_ATTR_TXN_ISOLATION, pyodbc.SQL_TXN_SERIALIZABLE)
    assert connection.execute("SHOW transaction_isolation").fetchval() == "serializable"


def test_several_cursors_are_open_at_once_and_outlive_a_commit(connection):
    outer = connection.execute("SELECT id FROM item ORDER BY id")
    names = []
    for row in outer:
        names.append(connection.execute("SELECT name FROM item WHERE id = ?", row.id).fetchval())
        connection.commit()
    assert names == [item[1] for item in ITEMS]


def test_threads_share_a_connection_or_have_their_own(gateway, connection, kind):
    def count(job):
        own, start = job
        cursor = own.cursor()
        return [cursor.execute("SELECT ? + id FROM item WHERE id = 1", start + i).fetchval()
                for i in range(25)]
    with connect(gateway, kind) as second, ThreadPoolExecutor(6) as pool:
        counts = pool.map(count, zip([connection, second] * 3, range(0, 150, 25)))
        assert sum(counts, []) == list(range(1, 151))


@pytest.mark.filterwarnings("ignore:pandas only supports")
def test_pandas_reads_a_frame(connection):
    frame = pandas.read_sql("SELECT * FROM item WHERE id < ? ORDER BY id", connection, params=[3])
    assert frame.to_dict("list") == {"id": [1, 2], "name": ["tea", "café 😀"],
                                     "price": [1.25, 19.99]}


def test_errors_have_odbcs_sqlstates_and_the_proxys_message(cursor):
    for sql, sqlstate, words in [
        ("SELECT * FROM secret", "42000", "table_denied"),
        ("ALTER TABLE item ADD x integer", "42000", "verb_not_allowed"),
        ("SELECT 1; SELECT 2", "42000", "multiple_statements"),
        ("SELECT * FROM absent", "42S02", "SQLSTATE 42P01"),
        ("SELECT absent FROM item", "42S22", "SQLSTATE 42703"),
        ("CREATE TABLE item (id integer)", "42S01", ""),
        ("INSERT INTO item (id) VALUES (9)", "23000", ""),
        ("SELECT abs(-9223372036854775807 - 1)", "22003", ""),
        ("SELECT {d '2024-01-01'", "42000", "not closed"),
    ]:
        with fails(sqlstate, words):
            cursor.execute(sql)
    assert cursor.execute("SELECT count(*) FROM item").fetchval() == 3


def test_a_cut_result_comes_with_a_warning(gateway, kind):
    with connect(gateway, f"{kind}-reader") as connection:
        cursor = connection.execute("SELECT id FROM item ORDER BY id")
        [(state, message)] = cursor.messages
        assert "01000" in state and "truncated" in message and rows(cursor) == [(1,), (2,)]
        assert not cursor.execute("SELECT id FROM item WHERE id < 3").messages


@pytest.mark.parametrize("alias, timeout", [("{}", 1), ("{}-reader", 600)])
def test_the_lower_of_the_two_timeouts_holds(gateway, kind, alias, timeout):
    with connect(gateway, alias.format(kind)) as connection:
        connection.timeout = timeout
        with fails("HYT00"):
            connection.execute(ENDLESS[kind])
        assert connection.execute("SHOW statement_timeout").fetchval() in ("1s", "1000")
        connection.rollback()
        connection.timeout = 0
        assert connection.execute("SHOW statement_timeout").fetchval() in (
            ("45s", "45000") if timeout == 1 else ("1s", "1000"))


def test_another_thread_cancels_a_query(gateway, cursor, database):
    cursor.execute("INSERT INTO note (id) VALUES (1)")
    before = len(gateway.audit())
    query = in_background(cursor.execute, ENDLESS[database.kind])
    wait_for(lambda: any(record.get("sql") == ENDLESS[database.kind]
                         for record in gateway.audit()[before:]))
    cursor.cancel()
    with fails("HY008"):
        query.result(30)
    cursor.commit()
    assert notes(database) == [1]


def test_tables_are_listed_by_pattern_and_type(gateway, cursor, database):
    schema = {"postgres": "public", "mysql": database.name, "sqlite": "main"}[database.dialect]
    before = len(gateway.audit("metadata"))

    def names(**arguments):
        return [row.table_name for row in cursor.tables(**arguments)]
    assert names() == ["item", "item_tag", "itemxtag", "note", "sample", "cheap"]
    assert len(gateway.audit("metadata")) > before
    assert rows(cursor.tables("item")) == [(None, schema, "item", "TABLE", None)]
    assert [column[0] for column in cursor.description] == [
        "table_cat", "table_schem", "table_name", "table_type", "remarks"]
    assert names(table="item_tag") == ["item_tag", "itemxtag"]
    assert names(table="item\\_%", schema=schema) == ["item_tag"]
    assert names(tableType="'VIEW','SYSTEM TABLE'") == ["cheap"]
    assert names(table="secret") == names(schema="other") == names(table="x' OR '1'='1") == []
    assert rows(cursor.tables("", "", "%"), "table_schem") == [(schema,)]
    assert rows(cursor.tables("", "", "", "%"), "table_type") == [("TABLE",), ("VIEW",)]


@pytest.mark.own_adapter
def test_columns_are_listed_with_their_types(cursor, kind):
    integer = pyodbc.SQL_BIGINT if kind == "sqlite" else pyodbc.SQL_INTEGER
    [key, *others] = cursor.columns("item").fetchall()
    assert len(cursor.description) == 18 and (key.column_name, key.data_type) == ("id", integer)
    assert rows(others, "column_name", "data_type", "column_size", "decimal_digits", "nullable",
                "ordinal_position", "is_nullable") == [
        ("name", pyodbc.SQL_WVARCHAR, 20, None, 0, 2, "NO"),
        ("price", pyodbc.SQL_NUMERIC, 10, 2, 1, 3, "YES")]
    assert rows(cursor.columns("sample", column="b%"), "column_name", "data_type") == [
        ("big", pyodbc.SQL_BIGINT), ("bytes", pyodbc.SQL_VARBINARY)]
    assert rows(cursor.columns("sample", column="flag"), "data_type") == [(pyodbc.SQL_BIT,)]
    assert not rows(cursor.columns("secret"))


@pytest.mark.own_adapter
def test_keys_and_indexes_are_listed_without_the_denied_table(cursor):
    assert rows(cursor.primaryKeys("item_tag"), "column_name", "key_seq") == [
        ("tag", 1), ("item_id", 2)]
    assert rows(cursor.rowIdColumns("item_tag"), "column_name") == [("tag",), ("item_id",)]
    for side in ({"table": "item"}, {"foreignTable": "item_tag"}):
        assert rows(cursor.foreignKeys(**side), "pktable_name", "pkcolumn_name", "fktable_name",
                    "fkcolumn_name", "key_seq", "delete_rule") == [
            ("item", "id", "item_tag", "item_id", 1, 0)]
    assert len(cursor.description) == 14
    index = ("index_name", "non_unique", "column_name")
    assert ("by_item", 1, "item_id") in rows(cursor.statistics("item_tag"), *index)
    assert ("item_name", 0, "name") in rows(cursor.statistics("item", unique=True), *index)
    assert set(rows(cursor.statistics("item_tag", unique=True), "non_unique")) == {(0,)}
    for call in (cursor.primaryKeys, cursor.foreignKeys, cursor.statistics):
        assert rows(call("secret")) == rows(call("ite_")) == []


@pytest.mark.own_adapter
def test_each_listed_type_can_be_a_column_of_the_host(cursor, database):
    types = cursor.getTypeInfo().fetchall()
    assert [row.data_type for row in types] == sorted(row.data_type for row in types)
    assert len(cursor.description) == 19 and len(types) > 15
    sizes = {None: "", "length": "(9)", "precision,scale": "(9, 2)"}
    columns = [f"c{i} {row.type_name}{sizes[row.create_params]}" for i, row in enumerate(types)]
    database.execute(f"CREATE TABLE typed ({', '.join(columns)}); DROP TABLE typed")
    assert rows(cursor.getTypeInfo(pyodbc.SQL_BIGINT), "type_name") == [("bigint",)]


def test_the_driver_names_itself_and_the_hosts_quote(connection, kind):
    assert connection.getinfo(pyodbc.SQL_DBMS_NAME) == "LeveeODBC"
    assert connection.getinfo(pyodbc.SQL_DRIVER_ODBC_VER) == "03.80"
    assert connection.getinfo(pyodbc.SQL_DATABASE_NAME) == kind
    quote = connection.getinfo(pyodbc.SQL_IDENTIFIER_QUOTE_CHAR)
    cursor = connection.execute(f"SELECT {quote}name{quote} FROM item WHERE id = 1")
    assert cursor.fetchval() == "tea"
    unanswered = []
    for name in dir(pyodbc):
        with contextlib.suppress(pyodbc.ProgrammingError, TypeError, OverflowError):
            try:
                connection.getinfo(getattr(pyodbc, name))
            except pyodbc.Error as error:
                if error.args[0] == "HY096":
                    unanswered.append(name)
    assert not unanswered
