"""Writes each fuzzer's first inputs into the folder that the argument names."""
import json
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path.append(str(TESTS / "integration"))
DIALECTS = ["generic", "postgres", "sqlite", "mysql", "tsql"]  # as enum dialect numbers them
VALUES = ["-12.50e3", "NaN", "2024-02-29 23:59:59.123456+05:30", "0044-03-15 BC", "24:00:00-01",
          "1 year -2 mons 3 days 04:05:06", "\\x00ff", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "t"]
CATALOG_QUERIES = [
    "SELECT c.oid::regclass, current_user::regrole, pg_get_expr(b, c.oid) x FROM pg_class c",
    "SELECT CAST('a' AS regtype), to_regclass($1), format_type($2, 1) FROM pg_catalog.pg_tables",
    "SELECT has_table_privilege(user, 'a', 'select'), current_setting(name) FROM pg_settings",
    "SELECT * FROM pg_class, pg_partition_ancestors(oid) WITH ORDINALITY a(b, c) LIMIT 1",
    "SELECT unnest(conkey), CASE WHEN conkey[1] = ANY (ARRAY[1]) THEN 1 END FROM pg_constraint",
    "SELECT table_name FROM information_schema.columns WHERE column_name LIKE 'a%'",
    "SHOW FULL COLUMNS FROM orders WHERE `Field` = 'id'"]
PLAIN_QUERIES = [
    "SELECT name, t.* FROM public.t WHERE id = 7 AND name <> 'x' LIMIT 1",
    "SELECT * FROM t JOIN u ON u.id = t.a LEFT JOIN v x ON x.a = u.a AND x.b = $1 WHERE t.id = '1'"]
HIDING_RULE = {
    "alias": "a", "hostDsn": "a", "maskKey": {"file": "/key"}, "maxRowsPerWrite": "1k",
    "budget": {"rows": 10, "bytes": "5MB", "seconds": "1h"},
    "tables": {"columns": {"people.email": "hash", "*.born": "year", "public.people.ssn": "deny"},
               "rows": {"people": "org IN (SELECT org FROM member WHERE who = 'a') OR id = 1"}}}
WRITES = [
    "INSERT INTO sales (id, org) VALUES (1, 7), (2, 7) ON CONFLICT (id) DO UPDATE SET big = 1",
    "INSERT INTO sales SET id = 1, org = 7 ON DUPLICATE KEY UPDATE score = score + 1",
    "WITH x AS (SELECT 1 id) DELETE FROM sales s USING x WHERE s.id = x.id RETURNING *",
    "UPDATE people p JOIN sales s ON s.person = p.id SET p.name = s.code WHERE s.id = $1",
    "UPDATE people SET (name, score) = ('a', 1) FROM cards WHERE cards.person = people.id",
    "DELETE FROM places WHERE id > 1 ORDER BY id LIMIT 2", "TRUNCATE places", "DROP TABLE places"]
DATA_SOURCES = [
    "postgresql://u:p%40@[::1]:5432,h/db?sslmode=require&schema=s&connection_limit=5",
    "jdbc:postgresql://h/db?user=u&password=p&currentSchema=s&ssl=true&readOnly=true",
    "jdbc:mysql://h:3306/db?user=u&useSSL=true&sslMode=VERIFY_CA", "mysql+pymysql://u:p@h/db",
    'DATABASE_URL="postgresql+psycopg://u@h/db"', "host=h dbname='a b' password=p",
    "sqlite:///a.db?mode=ro", "file:./a.db", "jdbc:sqlite:a.db", "Driver={A};UID=u;PWD={x}}}"]


def twin_statements():
    from harness.twin_statements import TwinGenerator
    for kind, dialect in enumerate(("postgres", "sqlite", "mysql")):
        generator = TwinGenerator(dialect, seed=1)
        generated = [generator.text(symbol)[0] for symbol in ("read", "write") * 40]
        yield from (chr(kind) + sql for sql in generated + WRITES)


trails = [path.read_text() for path in TESTS.glob("fixtures/**/audit*.jsonl")]
cases = map(json.loads, (TESTS / "cases/statements.jsonl").read_text().splitlines())
SEEDS = {
    "fuzz_policy_statement": [
        *(chr(DIALECTS.index(case["dialect"])) + case["sql"] for case in cases),
        *(chr(DIALECTS.index("postgres")) + sql for sql in PLAIN_QUERIES)],
    "fuzz_policy_file": [*(path.read_text() for path in TESTS.glob("[cf]*/**/policy.json")),
                         json.dumps({"proxies": {"odbc": {"rules": [HIDING_RULE]}}})],
    "fuzz_audit_trail": trails,
    "fuzz_proxy_report": ["\n".join(lines[at:at + 4]) for lines in map(str.splitlines, trails)
                          for at in range(0, len(lines), 2)],
    "fuzz_proxy_add": DATA_SOURCES,
    "fuzz_translator_twin": list(twin_statements()),
    "fuzz_wire_values": [chr(kind) + value for kind in range(32) for value in VALUES],
    "fuzz_translator_connection_string": ["Sales", "DSN=a;PWD={x}};y}\0p;=}", "Driver={A b};UID=u"],
    "fuzz_translator_catalog": [chr(kind) + sql for kind in (1, 3) for sql in CATALOG_QUERIES],
    "fuzz_translator_copy": [chr(kind) + rows for kind in range(5) for rows in (
        "a\\tb\t\\N\n\\101\t\\x41\n\\.\n", 'a,b\r\n"x""\n",\r\n"\\"",N')],
    "fuzz_shim_text": ["0Driver={A}};b}; Alias = sales ;DSN=x", "3{call p(?, {d '2024-01-01'})}",
                       "2SELECT {fn now()}, $a$?$a$, E'\\'?', `?` FROM {oj a} -- ?\n/* ? */ ??"],
    "fuzz_proxy_guard": ["sudo -u x env A=1 sh -c 'cat f | xargs /usr/bin/psql -h $(hostname)'",
                         "if true; then `isql a` <<EOF\n$(mysql)\nEOF\nfi; levee approve \"$x\""],
}

for target, seeds in SEEDS.items():
    folder = Path(sys.argv[1]) / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_text(seed)
