"""`levee doctor` against real hosts and logins."""
import functools
import json
import re

import pytest

from harness import PASSWORD, client_env, free_port, levee
from harness.servers import ON_MYSQL

TABLES = """
    CREATE TABLE orders (id {serial} PRIMARY KEY, total int);
    CREATE TABLE {odd} (id int);
    CREATE TABLE secret (id int, name text);
    CREATE VIEW secret_ids AS SELECT id FROM secret;
    CREATE VIEW totals AS SELECT total FROM orders;
    INSERT INTO orders VALUES (101, 1), (102, 2), (103, 3);
"""
DENY = {"deny": ["secret"]}


@pytest.fixture
def doctor(tmp_path):
    def run(rules, *arguments):
        policy = tmp_path / "policy.json"
        policy.write_text(json.dumps({"proxies": {"odbc": {"rules": rules}}}))
        policy.chmod(0o600)
        done = levee("doctor", "--policy", policy, *arguments,
                     env=client_env(ODBCINI=tmp_path / "odbc.ini"))
        assert PASSWORD not in done.stdout + done.stderr
        return done
    return run


def shop(hosts, kind):
    odd = "`a``; b`" if kind == "mysql" else '"a""; b"'
    serial = "int" if kind == "sqlite" else "serial"
    return hosts.create(kind, TABLES.format(serial=serial, odd=odd))


@pytest.fixture(scope="module", params=["libpq", "mysql"])
def database(request, hosts):
    database = shop(hosts, request.param)
    if database.kind == "mysql":
        # The usual login owns the databases of other tests too.
        database.admin(f"CREATE USER IF NOT EXISTS doctor_owner IDENTIFIED BY '{PASSWORD}';"
                       f"GRANT ALL ON {database.name}.* TO doctor_owner")
        database.dsn = functools.partial(database.dsn, user="doctor_owner")
        database.url = functools.partial(database.url, user="doctor_owner")
    return database


def new_login(database, name):
    """Returns its hostDsn."""
    database.admin(f"CREATE USER {name} " + (
        f"IDENTIFIED BY '{PASSWORD}'" if database.kind == "mysql" else f"PASSWORD '{PASSWORD}'"))
    return database.dsn(user=name)


def problems(done):
    assert done.returncode == ("PROBLEM" in done.stdout), done.stdout + done.stderr
    return "\n".join(re.findall(r"PROBLEM +(.*)", done.stdout))


@pytest.mark.own_adapter
def test_an_owners_rights_exceed_a_read_only_rule(doctor, database):
    done = doctor([database.rule("shop", tables=DENY)])
    assert re.search(r"write rights beyond .*\.orders \(INSERT, UPDATE, DELETE", problems(done))
    assert re.search(r"rights on denied tables: \w+\.secret$", problems(done), re.M)
    assert "can create objects" in problems(done)
    assert re.search(r"show denied tables: \w+\.secret_ids \(reads secret\)\n", done.stdout)
    assert "levee doctor --grants shop" in done.stdout


def test_a_superuser_is_reported(doctor, database):
    dsn = new_login(database, "doctor_boss")
    database.admin("GRANT ALL ON *.* TO doctor_boss" if database.kind == "mysql" else
                   "ALTER ROLE doctor_boss SUPERUSER")
    assert "superuser" in problems(doctor([{"alias": "shop", "hostDsn": dsn}]))


def test_rights_through_a_role_or_on_one_column_are_found(doctor, database):
    dsn = new_login(database, "doctor_member")
    database.admin("CREATE ROLE doctor_role; GRANT SELECT (name) ON secret TO doctor_role;"
                   "GRANT doctor_role TO doctor_member; GRANT SELECT ON orders TO doctor_member")
    if database.kind == "mysql":
        database.admin(f"SET DEFAULT ROLE doctor_role {'TO' if ON_MYSQL else 'FOR'} doctor_member")
    found = problems(doctor([{"alias": "shop", "hostDsn": dsn, "tables": DENY}]))
    assert re.fullmatch(r"the login has rights on denied tables: \w+\.secret", found)


@pytest.mark.own_adapter
@pytest.mark.parametrize("login, keys", [
    ("doctor_reader", {"tables": DENY}),
    ("doctor_whole", {}),
    ("doctor_writer", {"tables": DENY, "access": "super", "permissions": ["data", "structure"]}),
])
def test_the_grants_make_a_fresh_login_clean_and_able(doctor, database, login, keys):
    script = doctor([database.rule("shop", **keys)], "--grants", "--login", login)
    assert script.returncode == 0
    dsn = new_login(database, login)
    database.admin(doctor([database.rule("shop", **keys)], "--grants", "--login", login).stdout)

    done = doctor([{"alias": "shop", "hostDsn": dsn} | keys])
    assert problems(done) == ""
    assert "lacks" not in done.stdout and "cannot tell" not in done.stdout
    with database.connect(user=login).cursor() as cursor:
        cursor.execute("INSERT INTO orders (total) VALUES (4)" if "access" in keys else
                       "SELECT * FROM totals")
        assert cursor.rowcount > 0


@pytest.mark.own_adapter
def test_the_script_creates_a_login_when_the_present_one_has_rights_to_spare(doctor, database):
    script = doctor([database.rule("fresh", tables=DENY)], "--grants", "fresh").stdout
    database.admin(script)
    assert re.search(r"CREATE (ROLE|USER IF NOT EXISTS) .levee_fresh.", script)
    assert not re.search(r'[`"]secret[`"]', script)


def test_large_tables_idle_patterns_and_missing_guards_are_noted(doctor, hosts):
    database = shop(hosts, "sqlite")
    done = doctor([database.rule("small", maxScanRows=2, tables={"deny": ["secret", "secert"]}),
                   database.rule("other", dialect="generic")])
    assert problems(done) == ""
    for words in ("maxScanRows (2)", "main.orders (about", '"secert" in tables.deny matches no',
                  "secret_ids (reads secret)", "no cost guard", "2 of 2 aliases"):
        assert words in done.stdout


def test_each_way_of_not_connecting_gets_its_fix(doctor, database):
    closed = database.dsn().replace(str(database.server.gateway_port), str(free_port()))
    fixes = {
        "Driver=Nonesuch;Database=x": "install the ODBC driver", "DSN=Nonesuch": "odbc.ini",
        database.dsn(password="wrong"): "the rule's password", closed: "the server is up",
    }
    done = doctor([{"alias": f"a{number}", "hostDsn": dsn} for number, dsn in enumerate(fixes)])
    assert problems(done).count("cannot connect") == len(fixes)
    for words, fix in zip(fixes.values(), re.findall(r"fix: +(.*)", done.stdout), strict=True):
        assert words in fix


def test_an_unknown_alias_fails(doctor):
    done = doctor([], "nobody")
    assert done.returncode == 1
    assert "no rule grants the alias nobody" in done.stderr
