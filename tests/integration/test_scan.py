"""`levee scan`, and what `levee doctor` says of masks, filters and secret files."""
import contextlib
import json
import os
import pwd
import re
import tempfile
from pathlib import Path

import pytest

from harness import PASSWORD, client_env, levee, shared_data

# A column's type, its value with {} for the row's digit, and what the scan should make of it.
COLUMNS = {
    "email": ("text", "ann{}@example.org", "email email"),
    "contact": ("text", "bob{}@example.org", "email email"),
    "home_phone2": ("varchar(30)", "555 010{}", "phone last4"),
    "reach": ("text", "+44 20 7946 000{}", "phone last4"),
    "mobile": ("bigint", "491510000000{}", "phone null"),
    "paid_with": ("text", "4242 4242 4242 4242", "card last4"),
    "account": ("text", "DE89 3704 0044 0532 0130 00", "iban last4"),
    "tin": ("text", "078-05-112{}", "national_id redact"),
    "password_hash": ("text", "5f4dcc3b5aa765d6{}", "password redact"),
    "credential": ("text", "$2b$12$abcdefghijklmnopqrstuv{}", "password redact"),
    "api_key": ("text", "0123456789abcdef{}", "token redact"),
    "date_of_birth": ("date", "1980-03-1{}", "birth_date year"),
    "ssn": ("text", None, "national_id redact"),
    "email_status": ("text", "bounced", None),
    "is_mobile": ("int", "1", None),
    "phone_type": ("text", "landline", None),
    "password_changed_at": ("date", "2020-01-1{}", None),
    "token": ("text", "noun", None),
    "total_tokens": ("int", "123456789", None),
    "order_no": ("text", "4242 4242 4242 4241", None),
    "imei": ("text", "490154203237518", None),
    "batch_code": ("text", "DE88 3704 0044 0532 0130 00", None),
    "latitude": ("text", "+51.50735090", None),
    "logo": ("text", "logo@2x.png", None),
    "microphone": ("text", "SM58 1234567{}", None),
}
ODD = 'a.b, "100%" ]'


def quoted(name, kind):
    return f"`{name}`" if kind == "mysql" else '"' + name.replace('"', '""') + '"'


@pytest.fixture(scope="module")
def database(hosts, kind):
    def row(number):
        return ", ".join(f"'{value.format(number)}'" if value else "NULL"
                         for _, value, _ in COLUMNS.values())
    columns = ", ".join(f"{name} {type}" for name, (type, _, _) in COLUMNS.items())
    late = ", ".join(f"({i}, {repr('new@example.org') if i > 490 else 'NULL'})" for i in range(500))
    return hosts.create(kind, f"""
        CREATE TABLE people (id int PRIMARY KEY, {columns});
        INSERT INTO people VALUES {', '.join(f'({i}, {row(i)})' for i in range(5))};
        CREATE TABLE visits (id int PRIMARY KEY, who text); INSERT INTO visits VALUES {late};
        CREATE TABLE {quoted(ODD, kind)} ({quoted('E-Mail', kind)} text);
        CREATE TABLE denied (email text);
        CREATE VIEW visit_ids AS SELECT id FROM visits""")


@pytest.fixture
def policy(tmp_path):
    return tmp_path / "policy.json"


def write(policy, *rules, strict=True):
    policy.write_text(json.dumps({"proxies": {"odbc": {"strict": strict, "rules": rules}}}))
    policy.chmod(0o600)


def scan(policy, *flags):
    done = levee("scan", "shop", "--policy", policy, "--json", *flags, check=True)
    return json.loads(done.stdout)


def doctor(policy, *flags):
    done = levee("doctor", "--policy", policy, *flags)
    assert done.returncode == ("PROBLEM" in done.stdout), done.stdout + done.stderr
    return done.stdout


@pytest.mark.own_adapter
def test_scan_finds_each_kind_with_no_false_alarm_and_shows_no_value(database, policy):
    write(policy, database.rule("shop", tables={"deny": ["denied"]}))
    before, report = policy.read_bytes(), scan(policy)
    found = {(s["table"], s["column"]): f"{s['kind']} {s['mask']}" for s in report["suggestions"]}
    assert found == {("people", name): wanted for name, (_, _, wanted) in COLUMNS.items() if wanted
                     } | {("visits", "who"): "email email", (ODD, "E-Mail"): "email email"}
    assert report["unread"] == [] and policy.read_bytes() == before

    text = levee("scan", "shop", "--policy", policy, check=True).stdout
    assert re.search(r"^people.email +email +e-mail addresses +its name, and 5 of 5 ", text, re.M)
    shown = text + json.dumps(report) + doctor(policy)
    assert "sensitive-looking columns: " in shown
    for value in [PASSWORD, *(value for _, value, wanted in COLUMNS.values() if wanted and value)]:
        assert value[:7] not in shown


def test_written_rules_hide_the_values_and_leave_the_rest_of_the_file(database, policy, serve):
    dsn = json.dumps(database.rule("shop")["hostDsn"])
    tables = {"postgres": "", "libpq": ', "tables": {}', "mysql": ', "tables": {"deny": ["x"]}',
              "sqlite": ', "tables": {"columns": {\r\n\t\t"people.ssn": "deny"}}'}[database.kind]
    before = ('\ufeff{"other": 1.10, "proxies": {"odbc": {"strict": true, "rules": [\r\n'
              '\t{"alias": "first", "hostDsn": "DSN=\\u0041"},\r\n'
              f'\t{{"alias": "Shop", "hostDsn": {dsn}{tables} }}\r\n]}}}}}}').encode()
    policy.write_bytes(before)
    policy.chmod(0o640)
    report = scan(policy, "--write")
    after = policy.read_bytes()
    start = len(os.path.commonprefix([before, after]))
    assert after.endswith(before[start:]) and after.count(b"\n") == after.count(b"\r\n")
    assert report["written"] and policy.stat().st_mode & 0o777 == 0o640
    assert scan(policy, "--write")["columns"] == {} and policy.read_bytes() == after

    gateway = serve(json.loads(after)["proxies"]["odbc"]["rules"], strict=True)
    assert gateway.query("shop", "SELECT contact, paid_with, api_key FROM people WHERE id = 1") == [
        ("***@example.org", "***4242", "***")]


@pytest.mark.own_adapter
def test_doctor_holds_masks_and_filters_against_the_host(database, policy):
    write(policy, database.rule("shop", tables={
        "deny": ["people.imei", "crads"], "trustViews": ["gone"],
        "columns": {"people.emial": "email", "*.fax": "last4", "people.mobile": "last4",
                    "people.contact": "hash"},
        "rows": {"people": "tenant = 7", "visits": "id > 3", "peple": "id = 1"}
    }), strict=False)
    said = doctor(policy)
    for finding in [
            'PROBLEM +"people.emial" in tables.columns matches no column',
            r'note +"\*.fax" in tables.columns matches no column',
            'PROBLEM +"peple" in tables.rows matches no table',
            'PROBLEM +"people.imei" in tables.deny matches no table: it names a column',
            'note +"crads" in tables.deny matches no table',
            'note +"gone" in tables.trustViews matches no table',
            r"give NULL: people.mobile \(last4 on bigint",
            "PROBLEM +the host rejects the filter on people: .*tenant",
            r"sensitive-looking columns: .*people.email \(e-mail addresses\)"]:
        assert re.search(finding, said, re.I), said
    assert "people.contact" not in said and "filter on visits" not in said


@pytest.mark.own_adapter
def test_doctor_permits_a_view_that_reads_nothing_hidden(database, policy):
    write(policy, database.rule("shop", tables={"columns": {"visits.who": "email"}}))
    permitted, listed = re.search(r"permits (\d+) of the (\d+) tables", doctor(policy)).groups()
    assert permitted == listed


def test_scan_names_parents_and_schemas_and_reads_no_view(hosts, policy):
    database = hosts.create("libpq", """
        CREATE VIEW endless AS SELECT pg_sleep(600)::text AS phone;
        CREATE TABLE logins (id int, email text) PARTITION BY RANGE (id);
        CREATE TABLE logins_1 PARTITION OF logins DEFAULT;
        CREATE SCHEMA old; CREATE TABLE old.logins (email varchar(80) PRIMARY KEY)""")
    write(policy, database.rule("shop"))
    report = scan(policy)
    assert report["unread"] == [] and report["columns"] == {
        "endless.phone": "last4", "public.logins.email": "email", "old.logins.email": "hash"}


def test_scan_judges_a_locked_table_by_its_names(hosts, policy):
    database = hosts.create("mysql", "CREATE TABLE busy (email text)")
    write(policy, database.rule("shop", queryTimeoutSeconds=1, tables={"allow": ["busy"]}))
    with contextlib.closing(database.connect()) as other:
        other.cursor().execute("LOCK TABLES busy WRITE")
        report = scan(policy)
    assert report["unread"] == ["busy (no rows within queryTimeoutSeconds)"]
    assert report["columns"] == {"busy.email": "email"}


def test_scan_does_not_write_what_would_break_the_rule(hosts, policy):
    database = hosts.create("sqlite", "CREATE TABLE people (email text)")
    write(policy, database.rule("shop", hostErrors="verbatim"))
    before = policy.read_bytes()
    done = levee("scan", "shop", "--write", "--policy", policy)
    assert done.returncode == 1 and "hostErrors" in done.stderr and policy.read_bytes() == before
    assert levee("scan", "other", "--policy", policy).returncode == 1
    assert levee("scan", "--policy", policy).returncode == 2


@pytest.mark.slow
def test_scan_reads_a_bounded_sample_of_400_tables(hosts, kind, policy):
    digits = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))
    database = hosts.create(kind, "".join(
        f"CREATE TABLE t{i} (id int PRIMARY KEY, a text, email text);" for i in range(400)) + f"""
        INSERT INTO t0 SELECT {' + '.join(f'n{i}.d * {10**i}' for i in range(6))}, 'a', 'a@b.org'
        FROM {', '.join(f'({digits}) n{i}' for i in range(6))}""")
    # On MySQL the login sees the databases of the other tests too.
    write(policy, database.rule("shop", tables={"allow": ["t*"]}))
    report = scan(policy, "--write")
    assert report["columns"] == {f"t{i}.email": "email" for i in range(400)}
    assert max(suggestion["sampled"] for suggestion in report["suggestions"]) == 200
    assert scan(policy)["columns"] == {}


def test_scan_of_chinook_names_its_personal_columns_alone(hosts, policy):
    script = (shared_data("chinook") / "Chinook_Sqlite.sql").read_text(encoding="utf-8-sig")
    write(policy, hosts.create("sqlite", f"BEGIN; {script}; COMMIT").rule("shop"))
    assert scan(policy)["columns"] == {"Employee.BirthDate": "year"} | {
        f"{table}.{column}": mask for table in ("Customer", "Employee")
        for column, mask in [("Phone", "last4"), ("Fax", "last4"), ("Email", "email")]}


def test_doctor_reports_a_secret_that_anyone_can_read(hosts, policy, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text(PASSWORD)
    secret.chmod(0o644)
    database = hosts.create("libpq")
    write(policy, database.rule("inline"), database.rule("odbc", hostDsn=database.through(
        "postgres").dsn()), database.rule("filed", hostDsn=database.dsn(password=None), password={
            "file": str(secret)}, maskKey={"file": str(secret)}))
    policy.chmod(0o644)
    assert re.findall(r"PROBLEM +(\S+) is world-readable", doctor(policy)) == [
        str(path) for path in (policy, policy, secret, secret)]
    policy.chmod(0o640)
    secret.chmod(0o640)
    assert "world-" not in doctor(policy)


def test_doctor_reports_a_password_in_an_open_odbc_ini(hosts, policy, tmp_path):
    ini = tmp_path / "odbc.ini"
    source = f"Driver=SQLite3\nDatabase={hosts.create('sqlite').path}\n"
    ini.write_text(f"[Plain]\n{source}[Guarded]\n{source}Password={PASSWORD}\n")
    ini.chmod(0o644)
    write(policy, {"alias": "a", "hostDsn": "Plain"}, {"alias": "b", "hostDsn": "DSN=Guarded"})
    said = levee("doctor", "--policy", policy, env=client_env(ODBCINI=ini)).stdout
    assert f"b\n  PROBLEM  {ini} is world-readable" in said and "1 of 2 aliases clean" in said


def test_doctor_as_root_checks_as_the_gateways_user(hosts):
    """Anyone else cannot change user, and must be told so."""
    with tempfile.TemporaryDirectory() as name:
        folder, nobody = Path(name), pwd.getpwnam("nobody")
        policy, secret = folder / "policy.json", folder / "secret"
        folder.chmod(0o755)
        secret.write_text(PASSWORD)
        secret.chmod(0o600)
        write(policy, {"alias": "shop", "hostDsn": hosts.create("libpq").dsn(password=None),
                       "password": {"file": str(secret)}})
        assert "connects to" in doctor(policy)
        if os.geteuid():
            done = levee("doctor", "--policy", policy, "--user", "nobody")
            assert done.returncode == 1 and "cannot become the user nobody" in done.stderr
            return
        assert "cannot read the policy" in doctor(policy, "--user", "nobody")
        os.chown(policy, nobody.pw_uid, -1)
        said = doctor(policy)
        assert "as the user nobody" in said and f"{secret}: Permission denied" in said
        os.chown(secret, nobody.pw_uid, -1)
        assert "connects to" in doctor(policy)
