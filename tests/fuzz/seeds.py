"""Writes each fuzzer's first inputs into the folder that the argument names."""
import json
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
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

cases = map(json.loads, (TESTS / "cases/statements.jsonl").read_text().splitlines())
SEEDS = {
    "fuzz_policy_statement": [chr(DIALECTS.index(case["dialect"])) + case["sql"] for case in cases],
    "fuzz_policy_file": [path.read_text() for path in TESTS.glob("[cf]*/**/policy.json")],
    "fuzz_audit_trail": [path.read_text() for path in TESTS.glob("fixtures/**/audit*.jsonl")],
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
