"""MySQL's SHOW and information_schema, held against a direct connection."""
import contextlib
import re

import psycopg
import pytest

from harness import LOGIN, Gateway

SCHEMA = r"""
CREATE TABLE zqsecret (id int PRIMARY KEY, zqpay int CHECK (zqpay > 0)) COMMENT 'zqcomment';
CREATE TABLE people (id bigint unsigned AUTO_INCREMENT PRIMARY KEY,
    name varchar(40) COLLATE utf8mb4_bin NOT NULL DEFAULT 'it''s \\ (a, b) /* c */' COMMENT 'who',
    mood enum('sad', 'glad') DEFAULT 'glad', notes longtext, credit decimal(10,2) DEFAULT 5,
    seen datetime(3) DEFAULT current_timestamp(3) ON UPDATE current_timestamp(3),
    doubled decimal(11,2) AS (credit * 2) STORED, `odd, ``name` int,
    UNIQUE KEY by_name (name(8), mood) COMMENT 'short', FULLTEXT KEY by_notes (notes),
    CONSTRAINT solvent CHECK (credit >= 0)) COMMENT 'known people' AUTO_INCREMENT 7;
CREATE TABLE orders (id int, line int, person bigint unsigned, clerk int, PRIMARY KEY (line, id),
    KEY (clerk), CONSTRAINT a_zq FOREIGN KEY (clerk) REFERENCES zqsecret (id),
    CONSTRAINT buyer FOREIGN KEY (person) REFERENCES people (id) ON DELETE CASCADE,
    CONSTRAINT zqlast FOREIGN KEY (clerk) REFERENCES zqsecret (id));
CREATE TABLE parts (id int) PARTITION BY HASH (id) PARTITIONS 2;
CREATE TABLE zqhalf (id int) ENGINE = MyISAM;
CREATE TABLE whole (id int) ENGINE = MERGE UNION = (zqhalf);
CREATE VIEW names AS SELECT id, name FROM people;
CREATE VIEW staff AS SELECT id FROM zqsecret;
"""
HERE = " WHERE table_schema = DATABASE()"
QUERIES = [
    "SHOW FULL FIELDS FROM `people`", "DESCRIBE people", "SHOW COLUMNS FROM names",
    "show full fields from `people` where field = 'NAME'", "SHOW KEYS FROM people",
    "SHOW INDEX FROM orders WHERE Key_name = 'primary'", "SHOW TABLE STATUS LIKE 'people'",
    "SHOW TABLE STATUS WHERE Name = 'names'", "SHOW CREATE TABLE people", "SHOW CREATE TABLE parts",
    "SHOW ENGINES", "SHOW CHARACTER SET LIKE 'utf8%'",
    "SELECT TABLE_NAME, ENGINE, TABLE_ROWS, AUTO_INCREMENT, TABLE_COLLATION, TABLE_COMMENT"
    " FROM INFORMATION_SCHEMA.TABLES" + HERE,
    "SELECT table_name, round((data_length + index_length) / 1024 / 1024, 2) AS mb"
    " FROM information_schema.tables" + HERE + " AND engine = 'innodb'",
    "SELECT column_name, data_type, character_maximum_length, numeric_precision, extra,"
    " column_default, CASE WHEN column_type LIKE '% unsigned' THEN 1 ELSE 0 END AS is_unsigned"
    " FROM information_schema.columns WHERE table_name = 'people' AND table_schema = DATABASE()",
    "SELECT kc.table_name, kc.`constraint_name`, kc.`column_name`, kc.`referenced_table_name`"
    " FROM information_schema.key_column_usage AS kc WHERE kc.table_schema = DATABASE()",
    "SELECT fk.referenced_table_name AS 'to_table', fk.column_name AS 'column',"
    " rc.delete_rule AS 'on_delete' FROM information_schema.referential_constraints rc"
    " JOIN information_schema.key_column_usage fk USING (constraint_schema, constraint_name)"
    " WHERE fk.table_schema = database() AND fk.table_name = 'orders'",
    "SELECT cc.constraint_name, cc.check_clause FROM information_schema.check_constraints cc"
    " JOIN information_schema.table_constraints tc USING (constraint_schema, constraint_name)"
    " WHERE tc.table_schema = DATABASE()",
    "SELECT table_name, constraint_name, constraint_type FROM information_schema.table_constraints"
    + HERE,
    "SELECT `SCHEMA_NAME`, `DEFAULT_CHARACTER_SET_NAME` as `CHARSET`"
    " FROM `INFORMATION_SCHEMA`.`SCHEMATA` WHERE `SCHEMA_NAME` = DATABASE()",
    "SELECT table_name, index_name, GROUP_CONCAT(column_name ORDER BY seq_in_index DESC) AS a,"
    " GROUP_CONCAT(DISTINCT index_type, non_unique ORDER BY index_type SEPARATOR ' | ') AS b"
    " FROM information_schema.statistics" + HERE + " GROUP BY table_name, index_name",
    "SELECT table_name, group_concat(column_name ORDER BY is_nullable, ordinal_position DESC"
    " SEPARATOR ', ') AS a FROM information_schema.columns" + HERE + " GROUP BY table_name",
    "SELECT table_name FROM information_schema.tables" + HERE + " ORDER BY BINARY table_name",
    "SELECT table_name, CONCAT(column_name, ' ', lower(column_default)) AS a"
    " FROM information_schema.columns" + HERE,
    "SELECT group_concat(column_name, data_type) AS a FROM information_schema.columns" + HERE
    + " AND table_name = 'orders'",
    "SELECT s.`TABLE_NAME`, s.`INDEX_NAME` FROM (SELECT * FROM `INFORMATION_SCHEMA`.`STATISTICS`"
    + HERE + " AND `TABLE_NAME` = 'people' UNION SELECT * FROM `INFORMATION_SCHEMA`.`STATISTICS`"
    + HERE + " AND `TABLE_NAME` = 'orders') s WHERE s.`INDEX_NAME` != 'primary'",
]


@pytest.fixture(scope="module")
def database(hosts):
    return hosts.create("mysql", SCHEMA)


@pytest.fixture(scope="module")
def agent(database):
    with (Gateway([database.rule("db", tables={"deny": ["zq*"]}, maxRowsPerQuery=2)]) as gateway,
          gateway.connect("db") as connection):
        yield connection


def directly(database, sql):
    with contextlib.closing(database.connect()) as connection, connection.cursor() as cursor:
        cursor.execute(sql)
        return [column[0] for column in cursor.description], list(cursor.fetchall())


def permitted(rows):
    return sorted((row for row in rows if "zq" not in str(row)),
                  key=lambda row: list(map(str, row)))


def refusal(agent, sql):
    with pytest.raises(psycopg.Error) as caught:
        agent.execute(sql)
    return caught.value.sqlstate, caught.value.diag.message_primary


@pytest.mark.parametrize("sql", QUERIES, ids=range(len(QUERIES)))
def test_a_tools_query_gives_the_permitted_rows_of_a_direct_one(agent, database, sql):
    names, rows = directly(database, sql)
    cursor = agent.execute(sql)
    through = cursor.fetchall()
    assert [column.name.lower() for column in cursor.description] == [n.lower() for n in names]
    assert "zq" not in str(through)
    assert permitted(through) == permitted(rows) != []


@pytest.mark.parametrize("catalog", ["TABLES", "COLUMNS", "STATISTICS"])
def test_a_star_gives_the_hosts_names_and_values(agent, database, catalog):
    sql = f"SELECT * FROM `INFORMATION_SCHEMA`.`{catalog}`" + HERE
    names, rows = directly(database, sql)
    cursor = agent.execute(sql)
    assert [column.name for column in cursor.description][:len(names)] == names
    through = cursor.fetchall()
    assert "zq" not in str(through) and {row[0] for row in through} == {"db"}
    assert permitted(row[1:len(names)] for row in through) == permitted(row[1:] for row in rows)


def test_show_create_leaves_out_denied_tables_and_the_definer(agent, database):
    for sql, hidden in (("SHOW CREATE TABLE orders", r",\n  CONSTRAINT `\w*zq.*?\(`id`\)"),
                        (f"SHOW CREATE TABLE {database.name}.whole", r" UNION=\(.*\)"),
                        ("SHOW CREATE VIEW names", r" DEFINER=\S+"),
                        ("SHOW CREATE TABLE names", r" DEFINER=\S+")):
        expected, cuts = re.subn(hidden, "", database.query(sql)[0][1])
        assert agent.execute(sql, prepare=True).fetchone()[1] == expected
        assert cuts and "zq" not in expected and f"`{LOGIN}`@" not in expected
    assert agent.execute("SHOW CREATE VIEW staff").fetchone()[:2] == ("staff", None)
    assert agent.execute("SELECT definer, view_definition FROM information_schema.views" + HERE
                         + " AND table_name = 'staff'").fetchall() == [("levee", None)]


def test_a_default_does_not_name_a_denied_sequence(agent, database):
    if "MariaDB" not in database.query("SELECT version()")[0][0]:
        return
    database.execute("CREATE SEQUENCE zqnext; CREATE SEQUENCE tickets; CREATE TABLE counted"
                     " (a int DEFAULT nextval(zqnext), b int DEFAULT nextval(tickets))")
    try:
        for sql in ("SHOW CREATE TABLE counted", "DESCRIBE counted",
                    "SELECT * FROM information_schema.columns WHERE table_name = 'counted'",
                    "SELECT * FROM levee_catalog.columns WHERE table_name = 'counted'"):
            listed = str(agent.execute(sql).fetchall())
            assert "tickets" in listed and "zq" not in listed, sql
    finally:
        database.execute("DROP TABLE counted; DROP SEQUENCE zqnext, tickets")


def test_a_denied_name_answers_alike_whether_or_not_it_exists(agent):
    for form in ("SHOW CREATE TABLE", "SHOW CREATE VIEW", "SHOW FULL COLUMNS FROM"):
        sqlstate, message = refusal(agent, f"{form} zqsecret")
        assert refusal(agent, f"{form} zqabsent") == (
            "42501", message.replace("zqsecret", "zqabsent"))
        assert sqlstate == "42501"
        assert refusal(agent, f"{form} absent")[0] == "42P01"
        assert refusal(agent, f"{form} mysql.user")[0] == "42P01"
    assert refusal(agent, "SELECT * FROM levee_catalog.shown_tables")[0] == "0A000"


def test_a_show_that_is_refused_names_what_works(agent):
    for sql, advice in (("SHOW GLOBAL VARIABLES LIKE 'v%'", "SELECT version()"),
                        ("SHOW CREATE TRIGGER x", "SHOW CREATE TABLE"),
                        ("SHOW GRANTS", "levee_catalog.aliases"),
                        ("SHOW WARNINGS", "as notices")):
        sqlstate, message = refusal(agent, sql)
        assert sqlstate == "42501" and advice in message
