"""`levee check`, the labelled statements and the policy's JSON Schema, all without a database."""
import itertools
import json
import re

import jsonschema
import pytest

from harness import CASES, ROOT, levee

SCHEMAS = {"postgres": "public", "mysql": "app", "sqlite": "main", "tsql": "dbo", "generic": "dbo"}
POLICY = json.loads((CASES / "policy.json").read_text())
SCHEMA = json.loads((ROOT / "docs/policy.schema.json").read_text())
RULE = {"alias": "a", "hostDsn": "DSN=Secret;PWD=hunter2"}


def document(*rules):
    return {"proxies": {"odbc": {"rules": list(rules)}}}


@pytest.fixture
def check(tmp_path):
    """Runs `levee check` on a policy given as an object or as bytes."""
    def run(*arguments, policy=POLICY, **options):
        path = tmp_path / "policy.json"
        path.write_bytes(policy if isinstance(policy, bytes) else json.dumps(policy).encode())
        path.chmod(0o600)
        return levee("check", "--policy", path, *arguments, **options)
    return run


def decisions(check, alias, dialect, statements):
    done = check("--alias", alias, "--dialect", dialect, "--default-schema", SCHEMAS[dialect],
                 "--jsonl", input="".join(json.dumps({"sql": sql}) + "\n" for sql in statements))
    assert done.returncode == 0
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(answers) == len(statements)
    return answers


def test_every_labelled_statement_gets_its_decision(check):
    def group(case):
        return case["alias"], case["dialect"]

    cases = map(json.loads, (CASES / "statements.jsonl").read_text().splitlines())
    wrong = []
    for (alias, dialect), members in itertools.groupby(sorted(cases, key=group), group):
        members = list(members)
        answers = decisions(check, alias, dialect, [case["sql"] for case in members])
        wrong += [(case, answer) for case, answer in zip(members, answers)
                  if case["expect"] not in (answer["decision"], answer["reason"])]
    assert wrong == []


def test_a_policy_alone_shows_what_each_alias_may_do(check):
    done = check()
    assert done.returncode == 0
    assert re.search(r"^super\n  may +SELECT\n  on approval +INSERT, UPDATE, DELETE, MERGE$",
                     done.stdout, re.M)
    assert re.search(r"^  tables +dbo\.\*\n  except +dbo\.CreditCards$", done.stdout, re.M)
    assert 'rule "insert": writes run without approval' in done.stderr
    assert 'rule "nodrop": EXEC is allowed beside table rules' in done.stderr


def test_a_malformed_rule_fails_with_its_place_and_shows_no_secret(check):
    text = json.dumps(document(RULE | {"allowedVerbs": ["SELCT"]}, RULE | {"alias": "b"}), indent=1)
    done = check(policy=text.encode())
    assert done.returncode == 1
    assert re.search(r'line 9, column 7: malformed: .*did you mean "SELECT"', done.stderr)
    assert "1 valid rule;" in done.stdout
    assert not re.search("hunter2|Secret", done.stdout + done.stderr)


def test_a_file_saved_on_windows_and_typed_loosely_reads_the_same(check):
    clean = document(RULE | {"allowedVerbs": ["SELECT"], "maxRowsPerQuery": 250})
    loose = document(RULE | {"allowedVerbs": ["select"], "maxRowsPerQuery": "250"})
    saved = json.dumps(loose, indent="\t").replace("\n", "\r\n").encode("utf-8-sig")
    done = check(policy=saved)
    assert (done.returncode, done.stdout, done.stderr) == (0, check(policy=clean).stdout, "")
    assert "250 rows" in done.stdout


def test_a_statement_shows_the_failed_check_and_its_key(check):
    done = check("--alias", "scoped", "--dialect", "tsql", "SELECT * FROM CreditCards")
    assert done.returncode == 1
    assert re.match(r"deny\n  check +7, table_denied\n", done.stdout)
    assert re.search(r"policy key +tables\.deny", done.stdout)


@pytest.mark.parametrize("arguments, stdin, decision", [
    (["--alias", "super", "DELETE FROM t"], "", "approve"),
    (["--alias", "READ", "-- a note\nSELECT 1"], "", "allow"),
    (["--alias", "read", "-"], "SELECT 1", "allow"),
])
def test_a_statement_that_may_run_exits_with_success(check, arguments, stdin, decision):
    done = check(*arguments, input=stdin)
    assert (done.returncode, done.stdout.split()[0]) == (0, decision)


def test_the_dialect_follows_the_host_dsn(check):
    policy = document({"alias": "a", "hostDsn": "postgresql://db/app"})
    assert check("--alias", "a", "SELECT $$x$$", policy=policy).returncode == 0


def test_lines_stay_in_step_past_one_that_cannot_be_read(check):
    lines = ['{"sql": "SELECT 1 FROM t"}', "nonsense", '{"sql": "SELECT 1\\u0000; DROP TABLE t"}',
             '{"sql": "SELECT \'\\\\u0000\'"}']
    done = check("--alias", "read", "--dialect", "postgres", "--jsonl", input="\r\n".join(lines))
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert [answer["decision"] for answer in answers] == ["allow", "deny", "deny", "allow"]
    assert (answers[0]["verbs"], answers[0]["tables"]) == (["SELECT"], ["t"])
    assert "line 2" in done.stderr


def test_a_megabyte_of_values_is_read_to_its_end(check):
    rows = "INSERT INTO t VALUES " + "(1234567, 'some name'), " * 43000 + "(1, (TABLE secret))"
    too_long = "SELECT " + "1" * 2**20
    answers = decisions(check, "insert", "postgres", [rows, too_long])
    assert [answer["reason"] for answer in answers] == ["table_denied", "limit_exceeded"]


@pytest.mark.parametrize("arguments", [
    ["SELECT 1"], ["--alias", "read"], ["--alias", "read", "SELECT", "1"], ["--nonsense"],
    ["--alias", "read", "--dialect", "oracle", "SELECT 1"]])
def test_wrong_usage_exits_2(check, arguments):
    done = check(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert "--help" in done.stderr


def test_the_schema_and_the_loader_know_the_same_keys(check):
    properties = SCHEMA["$defs"]["rule"]["properties"]
    source = (ROOT / "policy/file/rule.c").read_text()
    assert set(properties) == set(re.findall(r'\{"(\w+)", key_', source))
    defaults = document(RULE | {key: entry["default"] for key, entry in properties.items()
                                if "default" in entry})
    jsonschema.validate(defaults, SCHEMA)
    done = check(policy=defaults)
    assert (done.stdout, done.stderr) == (check(policy=document(RULE)).stdout, "")


def test_the_schema_accepts_the_example_policies():
    examples = re.findall(r"```json\n(.*?)```", (ROOT / "docs/policy.md").read_text(), re.S)
    assert examples
    for policy in [POLICY, *map(json.loads, examples)]:
        jsonschema.validate(policy, SCHEMA)


def test_the_schema_rejects_what_the_loader_notes(check):
    faults = [{"alias": "a b"}, {"denyVerbs": []}, {"allowedVerbs": ["READ"]}, {"access": "all"},
              {"tables": {"block": []}}, {"maxScanRows": True}, {"queryTimeoutSeconds": 0},
              {"password": {}}, {"access": "queries", "maxRowsPerQuery": 1001}]
    rules = [RULE | {"alias": f"a{number}"} | fault for number, fault in enumerate(faults)]
    for rule in rules:
        assert not jsonschema.Draft202012Validator(SCHEMA).is_valid(document(rule)), rule
    assert len(check(policy=document(*rules)).stderr.splitlines()) == len(faults)
