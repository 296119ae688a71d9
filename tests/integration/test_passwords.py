"""Host passwords from each source, and `levee add`, which must never store one."""
import concurrent.futures
import json
import os
import pty
import select
import subprocess
import urllib.parse

import psycopg
import pytest

from harness import LEVEE, PASSWORD, Gateway, client_env, levee, run

AWKWARD = "a;b}c=d {%41+ é@/}}"
SERVER_KINDS = ("postgres", "libpq", "mysql")


@pytest.fixture(scope="module")
def keychain(tmp_path_factory):
    """The variables that lead to a gnome-keyring of our own, which ends with its bus."""
    home = tmp_path_factory.mktemp("home")
    script = ("printf unlock | gnome-keyring-daemon --unlock --components=secrets >/dev/null && "
              'echo "$DBUS_SESSION_BUS_ADDRESS" && cat')
    with subprocess.Popen(["dbus-run-session", "sh", "-c", script], text=True,
                          env=client_env(HOME=home, XDG_RUNTIME_DIR=home), stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as session:
        address = session.stdout.readline().strip()
        assert address, "gnome-keyring did not start"
        yield {"DBUS_SESSION_BUS_ADDRESS": address, "HOME": home}


@pytest.fixture(scope="module")
def databases(hosts):
    postgres, mariadb = hosts.create("postgres"), hosts.create("mysql")
    postgres.admin(f"CREATE ROLE awkward LOGIN PASSWORD '{AWKWARD}'")
    mariadb.admin(f"CREATE USER awkward IDENTIFIED BY '{AWKWARD}';"
                  f"GRANT SELECT ON {mariadb.name}.* TO awkward")
    return {"postgres": postgres, "libpq": postgres.through("libpq"), "mysql": mariadb}


@pytest.fixture(scope="module")
def gateway(databases, keychain, tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrets")
    for name, content in {"unix": AWKWARD + "\n", "notepad": "\ufeff" + AWKWARD + "\r\n",
                          "empty": "\n", "lines": AWKWARD + "\nuser: me\n"}.items():
        (folder / name).write_bytes(content.encode())
    (folder / "utf16").write_bytes(AWKWARD.encode("utf-16"))
    run("secret-tool", "store", "--label=test", "service", "levee", "account", "entry",
        input=AWKWARD, env=client_env(**keychain), check=True)
    sources = {name: {"file": str(folder / name)}
               for name in ("unix", "notepad", "empty", "lines", "utf16", "absent")}
    sources |= {"env": {"env": "DB_PASSWORD"}, "unset": {"env": "NO_SUCH_VARIABLE"},
                "command": {"command": ["cat", str(folder / "unix")]},
                "fails": {"command": ["sh", "-c", 'echo "$DB_PASSWORD" >&2; exit 3']},
                "keychain": {"keychain": "entry"}, "unknown": {"keychain": "other"}}
    rules = [{"alias": f"{kind}-{name}", "hostDsn": database.dsn("awkward", None),
              "password": source}
             for kind, database in databases.items() for name, source in sources.items()]
    with Gateway(rules, env=keychain | {"DB_PASSWORD": AWKWARD}) as started:
        yield started
        assert AWKWARD not in started.log() + json.dumps(started.audit(), ensure_ascii=False)


@pytest.mark.parametrize("source", ["unix", "notepad", "env", "command", "keychain"])
@pytest.mark.parametrize("path", SERVER_KINDS)
def test_an_awkward_password_works_from_each_source(gateway, path, source):
    assert gateway.query(f"{path}-{source}", "SELECT 1") == [(1,)]


@pytest.mark.parametrize("source, cause", [
    ("empty", "empty password"), ("lines", "several lines"), ("utf16", "UTF-16"),
    ("absent", "No such file"), ("unset", "NO_SUCH_VARIABLE is not set"),
    ("fails", "exited with status 3"), ("unknown", "secret-tool store")])
def test_the_operator_learns_why_a_source_fails_and_the_agent_does_not(gateway, source, cause):
    with pytest.raises(psycopg.OperationalError) as refusal:
        gateway.query(f"libpq-{source}", "SELECT 1")
    assert cause not in str(refusal.value)
    assert any(cause in record.get("detail", "") for record in gateway.audit())


@pytest.fixture
def policy(tmp_path):
    return tmp_path / "new/folder/policy.json"


def add(policy, *arguments, env=None, **options):
    no_bus = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={policy}.no-bus"}
    return levee("add", "--policy", policy, *arguments, env=client_env(**(env or no_bus)),
                 **options)


def rules_of(policy):
    return json.loads(policy.read_text("utf-8-sig"))["proxies"]["odbc"]["rules"]


def test_a_password_in_the_data_source_moves_to_the_keychain(databases, keychain, policy, serve):
    quoted = urllib.parse.quote(AWKWARD, safe="")
    bare = {kind: database.dsn("awkward", None) for kind, database in databases.items()}
    typed = {"userinfo": databases["libpq"].dsn("awkward", quoted),
             "query": f"{bare['libpq']}?password={quoted}&sslmode=disable",
             "braced": bare["mysql"] + ";pwd={" + AWKWARD.replace("}", "}}") + "}"}
    for alias, source in typed.items():
        assert "Connected to" in add(policy, alias, source, env=keychain, check=True).stdout
    add(policy, "piped", bare["postgres"], "--ask-password", input=AWKWARD + "\n", env=keychain,
        check=True)

    assert rules_of(policy) == [
        {"alias": alias, "hostDsn": dsn, "access": "queries", "multipleStatements": True,
         "password": {"keychain": alias}}
        for alias, dsn in [("userinfo", bare["libpq"]),
                           ("query", bare["libpq"] + "?sslmode=disable"),
                           ("braced", bare["mysql"]), ("piped", bare["postgres"])]]
    assert policy.stat().st_mode & 0o777 == 0o600
    gateway = serve(rules_of(policy), env=keychain)
    for rule in rules_of(policy):
        assert gateway.query(rule["alias"], "SELECT 1") == [(1,)]


def test_a_terminal_is_asked_for_the_password_without_echo(databases, keychain, policy):
    terminal, side = pty.openpty()
    source = databases["libpq"].dsn(password=None)
    with subprocess.Popen([LEVEE, "add", "--policy", policy, "asked", source],
                          env=client_env(**keychain), stdin=side, stdout=side, stderr=side,
                          start_new_session=True) as process:
        shown = b""
        while b"Added" not in shown:
            assert select.select([terminal], [], [], 30)[0], shown
            shown += os.read(terminal, 4096)
            if shown.endswith(b"Password for asked: "):
                os.write(terminal, PASSWORD.encode() + b"\n")
    os.close(terminal)
    os.close(side)
    assert process.returncode == 0 and PASSWORD.encode() not in shown
    assert run("secret-tool", "lookup", "service", "levee", "account", "asked",
               env=client_env(**keychain)).stdout == PASSWORD


def test_nothing_is_written_when_the_login_or_a_named_keychain_fails(databases, keychain, policy):
    wrong = add(policy, "a", databases["libpq"].dsn(password="Wrong-1"), env=keychain)
    no_keychain = add(policy, "a", databases["libpq"].dsn(), "--password-keychain", "a")
    assert (wrong.returncode, no_keychain.returncode) == (1, 1)
    assert "cannot connect" in wrong.stderr and "unlock the keychain" in no_keychain.stderr
    assert not policy.exists()


@pytest.mark.parametrize("arguments, cause", [
    (["a", "postgresql://u:hunter2@x@db/app"], "%40"),
    (["a", "postgresql://u:hunter2/x@db/app"], "%2F"),
    (["a", "postgresql://u@db/app?sslpassword=hunter2"], "holds a secret"),
    (["a", "DSN=x;pqopt={password=hunter2}"], "holds a secret"),
    (["a", "oracle://u:hunter2@db/app"], "ODBC connection string"),
    (["a", "scott/hunter2@db"], "neither"),
    (["a", "DSN=x;PWD=x;hunter2"], "braces"),
    (["a", "DSN=x;PWD=hunter2", "--password-env", "X"], "one way only"),
    (["no good", "DSN=x"], "alias"),
    (["a", "DSN=x", "--access", "all"], "access"),
    (["a", "DSN=x", "--max-rows", "many"], "maxRowsPerQuery"),
    (["a", "DSN=x", "--allow-table", ""], "tables.allow"),
    (["a"], "data source")])
def test_bad_arguments_are_refused_without_repeating_a_secret(policy, arguments, cause):
    done = add(policy, "--no-test", *arguments)
    assert done.returncode == 2 and cause in done.stderr and "hunter2" not in done.stderr
    assert not policy.exists()


def test_options_become_keys_and_paths_become_absolute(hosts, policy):
    database = hosts.create("sqlite", "CREATE TABLE t (a)")
    add(policy, "shop", database.path.name, "--access", "super", "--deny-table", "a",
        "--deny-table", "b.*", "--max-rows", 7, cwd=database.path.parent, check=True)
    add(policy, "other", "Other", "--no-test", "--read-only", "--password-file", "pw", cwd="/",
        check=True)
    assert rules_of(policy) == [
        {"alias": "shop", "hostDsn": database.dsn(), "access": "super", "permissions": ["data"],
         "tables": {"deny": ["a", "b.*"]}, "maxRowsPerQuery": 7, "multipleStatements": True},
        {"alias": "other", "hostDsn": "Other", "access": "queries", "readOnly": True,
         "multipleStatements": True, "password": {"file": "/pw"}}]


@pytest.mark.parametrize("before, after", [
    ('\ufeff{"other": {"rules": [12345678901234567890, 1.10, "]"]},\r\n "proxies": {"odbc": '
     '{"rules": [\r\n\t{"alias": "old", "hostDsn": "Old"}', "\r\n]}}}\r\n"),
    ('{"proxies":{"odbc":{"rules":[', ']}}}'),
    ('{"proxies": {"http": {"odbc": 1}', '}, "z": null}'),
    ('{\n  "prox\\u0069es": {"odbc": {"default": "deny"', "}}\n}\n"),
    ("{", "}")])
def test_the_rest_of_the_file_its_mode_and_its_link_are_kept(tmp_path, before, after):
    target, link = tmp_path / "real.json", tmp_path / "policy.json"
    target.write_bytes((before + after).encode())
    target.chmod(0o640)
    link.symlink_to(target)
    add(link, "new", "New", "--no-test", check=True)

    text = target.read_bytes().decode()
    assert text.startswith(before) and text.endswith(after)
    assert rules_of(target)[-1] == {"alias": "new", "hostDsn": "New", "access": "queries",
                                    "multipleStatements": True}
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o640
    assert sorted(tmp_path.iterdir()) == [link, target]


@pytest.mark.parametrize("text, cause", [
    ('{"proxies": {"odbc": {"rules": [{"alias": "NEW"}]}}}', "already has a rule"),
    ('{"proxies": {"odbc": {"rules": [],}}}', "policy.json:1:")])
def test_a_taken_alias_or_a_broken_policy_is_left_alone(tmp_path, text, cause):
    policy = tmp_path / "policy.json"
    policy.write_text(text)
    done = add(policy, "new", "New", "--no-test")
    assert (done.returncode, policy.read_text()) == (1, text) and cause in done.stderr


def test_simultaneous_additions_all_arrive(policy):
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda alias: add(policy, alias, "Dsn", "--no-test", check=True), "abcdef"))
    assert sorted(rule["alias"] for rule in rules_of(policy)) == list("abcdef")
