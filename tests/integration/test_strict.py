"""A typo cannot open access: strict policies, warnings in `levee status`, and numbers as typed."""
import json
import re

import psycopg
import pytest

from harness import ROOT, levee

DSN = "postgresql://agent@db/app"
SLIPS = [
    ({"Tables": {"deny": ["cards"]}}, 'did you mean "tables"'),
    ({"table": {"deny": ["cards"]}}, 'did you mean "tables"'),
    ({"deniedTables": ["cards"]}, 'did you mean "tables": {"deny"'),
    ({"tables": {"deny": ["credit_%"]}}, 'did you mean "credit_*"'),
    ({"tables": {"deny": ["customers.ssn"]}}, 'did you mean "columns": {"customers.ssn": "deny"}'),
    ({"tables": {"deny": ["public.customers.email"]}}, 'did you mean "columns"'),
    ({"tables": {"allow": ["customers"], "deny": ["customers.notes"]}}, 'did you mean "columns"'),
    ({"hostDsn": "sqlite:/app.db", "tables": {"deny": ["people.notes"]}}, 'did you mean "columns"'),
    ({"tables": {"deny": ["credit_.*"]}}, 'did you mean "credit_*"'),
    ({"tables": {"deny": ["^cards"]}}, "the one wildcard is *"),
    ({"tables": {"deny": ["cards, keys"]}}, "its own quotes"),
    ({"tables": {"columns": {"%.ssn": "deny"}}}, 'did you mean "*.ssn"'),
    ({"tables": {"rows": {"sales_%": "org = 7"}}}, 'did you mean "sales_*"'),
    ({"columns": {"people.ssn": "deny"}}, 'did you mean "tables": {"columns"'),
    ({"strict": True}, 'beside "rules"'),
    ({"deniedVerbs": ["DROP"]}, "allowedVerbs is safer"),
    ({"queryTimeoutSeconds": "1.500"}, "can be read in two ways"),
]


def numbered(keys):
    return [{"alias": f"a{number}", "hostDsn": DSN} | rule for number, rule in enumerate(keys)]


@pytest.fixture
def policy(tmp_path):
    return tmp_path / "policy.json"


@pytest.fixture
def check(policy):
    def run(rules, *arguments, **section):
        policy.write_text(json.dumps({"proxies": {"odbc": section | {"rules": rules}}}))
        policy.chmod(0o600)
        return levee("check", "--policy", policy, *arguments)
    return run


@pytest.mark.parametrize("arguments, section, label, valid", [
    (["--strict"], {}, "malformed", 0), ([], {"strict": True}, "malformed", 0),
    ([], {}, "warning", len(SLIPS)), ([], {"strict": False}, "warning", len(SLIPS))])
def test_a_slip_says_what_was_meant_and_is_fatal_if_strict(check, arguments, section, label, valid):
    done = check(numbered(keys for keys, _ in SLIPS), *arguments, **section)
    assert done.returncode == (not valid) and done.stdout.startswith(f"{valid} valid rules")
    for number, (_, meant) in enumerate(SLIPS):
        [note] = re.findall(f': {label}: rule "a{number}": (.*)', done.stderr.replace("risk ", "_"))
        assert meant in note


def test_strict_takes_real_names_and_risks(check):
    denied = ["hr.salary", "dbo.CreditCards", "auth.*", "auth.tokens", "auth.[token]", "[100%]",
              "public.password", "Order Details", "*_pii", "sys$log", "crm.emails"]
    done = check(numbered([{"tables": {"deny": denied}}, {"allowedVerbs": ["DELETE"]}]), "--strict")
    assert done.returncode == 0 and "malformed" not in done.stderr


@pytest.mark.parametrize("section, cause", [
    ({"strict": True, "dangerousPattern": ["x"]}, 'did you mean "dangerousPatterns"'),
    ({"strict": "true"}, "without quotes")])
def test_a_slip_beside_the_rules_rejects_a_strict_policy(check, section, cause):
    done = check([], **section)
    assert done.returncode == 1 and re.search(f"policy rejected: .*{cause}", done.stderr)


def test_numbers_are_taken_as_people_write_them(check):
    cases = [("queryTimeoutSeconds", ", {} s,", {
        "2.5": 2.5, "2,5": 2.5, " 30 ": 30, "30s": 30, "500ms": 0.5, "5 min": 300, "1.5h": 5400,
        ".5": 0.5, "0.250": 0.25, "+7": 7, "1e1": 10, "1 500": 1500
    }), ("maxRowsPerQuery", " {} rows (", {
        "1,000": 1000, "10 000": 10000, "1_000": 1000, "1.000.000": 10**6, "1.1k": 1100, "5.0": 5
    }), ("maxResultBytes", " {} bytes", {"64 MiB": 64 << 20, "50MB": 50 * 10**6, "2kb": 2000}),
        ("maxRowsPerWrite", "writes of {} rows", {"1,000": 1000})]
    rules = [{key: text} for key, _, values in cases for text in values]
    expected = [form.format(value) for _, form, values in cases for value in values.values()]
    rules.append({"budget": {"rows": "10k", "bytes": "1 GB", "seconds": "1h"}})
    expected.append("10000 rows and 1000000000 bytes in 3600 s")
    done = check(numbered(rules), "--strict")
    assert done.stderr == ""
    for shown, wanted in zip(done.stdout.split("\n\n")[1:], expected, strict=True):
        assert wanted in shown


def test_what_is_no_clear_number_is_not_guessed(check):
    rules = [{"queryTimeoutSeconds": text} for text in [
        "1,500", "1.500", "5 MB", "-2", "2.5.1", "1 2", "s", ".", "0x10", "inf", "1e999", "9" * 99]]
    rules += [{"maxRowsPerQuery": text} for text in ["2.5", "1.000", "1,5", "10s", "1,00,0"]]
    assert check(numbered(rules), "--strict").stdout.startswith("0 valid rules")


def test_add_makes_a_new_policy_strict_and_leaves_an_old_one(check, policy):
    def add(alias, *flags):
        return levee("add", alias, DSN, "--no-test", "--policy", policy, *flags)

    def section():
        return json.loads(policy.read_text())["proxies"]["odbc"]

    assert add("first").returncode == add("second").returncode == 0
    assert section()["strict"] is True and len(section()["rules"]) == 2
    assert 'did you mean "columns"' in add("third", "--deny-table", "customers.ssn").stderr
    check(numbered([{"comment": "an old rule"}]))
    assert add("new").returncode == 0 and "strict" not in section()


def test_status_shows_the_warnings_in_force_and_strict_closes_the_alias(serve, hosts):
    database = hosts.create("sqlite", "CREATE TABLE cards (n int); INSERT INTO cards VALUES (1)")
    rules = [database.rule("shop", Tables={"deny": ["cards"]})]
    gateway = serve(rules)
    assert gateway.query("shop", "SELECT n FROM cards") == [(1,)]
    assert re.search(r'^Warning +line 1, .*"Tables" does nothing',
                     gateway.command("status").stdout, re.M)

    gateway.change_policy(rules, strict=True)
    with pytest.raises(psycopg.OperationalError, match="no_rule"):
        gateway.connect("shop")
    [warning] = json.loads(gateway.command("status", "--json").stdout)["policy"]["warnings"]
    assert warning.endswith("the rule is skipped")

    gateway.change_policy([database.rule("shop")], strict=True)
    assert "Warning" not in gateway.command("status").stdout


def test_every_example_policy_is_strict(policy):
    paths = [ROOT / "README.md", *(path for folder in ("docs", "demo", "docker", "packaging")
                                   for path in (ROOT / folder).rglob("*") if path.is_file())]
    examples = [(path, text[start.start():]) for path in paths
                for text in [path.read_text(errors="replace")]
                for start in re.finditer(r'\{\s*"proxies":\s*\{\s*"odbc"', text)]
    assert len(examples) > 6
    for path, text in examples:
        example, _ = json.JSONDecoder().raw_decode(text)
        assert example["proxies"]["odbc"].get("strict"), path
        policy.write_text(json.dumps(example))
        policy.chmod(0o600)
        levee("check", "--policy", policy, check=True)
