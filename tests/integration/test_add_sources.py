"""`levee add` with the URLs that other clients take, on a machine that has no keychain."""
import json
import os
import pwd
import urllib.parse
from pathlib import Path

import pytest

from harness import LOGIN, PASSWORD, client_env, levee

SECRET = "tell tale+@:/?&=%é'"
QUOTED = urllib.parse.quote(SECRET, safe="")
PLUSSED = urllib.parse.quote_plus(SECRET)
KEYWORD = "'" + SECRET.replace("'", "\\'") + "'"
PG, MY = "postgresql://u@db/app", "mysql://u@db/app"
JDBC = f"jdbc:postgresql://db/app?user=u&password={PLUSSED}"
JDBC_MY = JDBC.replace("postgresql", "mysql")
PRISMA, PRISMA_MY = f"postgresql://u:{QUOTED}@db/app", f"mysql://u:{QUOTED}@db/app"
REWRITTEN = {
    f' export DATABASE_URL="{PRISMA}?schema=public&connection_limit=5&pgbouncer=true"\r\n': PG,
    f"sqlalchemy.url = postgresql+asyncpg://u:{QUOTED}@db/app?ssl=verify-full":
        f"{PG}?sslmode=verify-full",
    f"'{PRISMA}?sslmode=require&channel_binding=require'":
        f"{PG}?channel_binding=require&sslmode=require",
    f"{PRISMA}?sslmode=require&sslaccept=strict&sslcert=ca.pem":
        f"{PG}?sslrootcert=/ca.pem&sslmode=verify-full",
    f"{PRISMA}?schema=public&sslcert=/c&sslkey=/k&ssl=true":
        f"{PG}?sslcert=/c&sslkey=/k&sslmode=require",
    f"{PRISMA}?schema=Public&options=-cwork_mem%3D1MB":
        f"{PG}?options=-cwork_mem%3D1MB%20-csearch_path%3D%22Public%22",
    f"{JDBC}&ssl=true": f"{PG}?sslmode=verify-full",
    f"{JDBC}&ssl&amp;sslmode=prefer": f"{PG}?sslmode=require",
    f"{JDBC}&ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory": f"{PG}?sslmode=require",
    f"{JDBC}&gssEncMode=require&ApplicationName=a+b&targetServerType=secondary":
        f"{PG}?gssencmode=require&application_name=a%20b&target_session_attrs=standby",
    f"jdbc:postgresql:app?user=u@corp&password={QUOTED}": "postgresql://u%40corp@localhost/app",
    f"host=a,b port=1,2 user=u password={KEYWORD} dbname='my app' sslmode=verify-ca":
        "postgresql://u@/my%20app?host=a,b&port=1,2&sslmode=verify-ca",
    f"{JDBC_MY}&useSSL=true&serverTimezone=UTC": f"{MY}?ssl-mode=VERIFY_IDENTITY",
    f"{JDBC_MY}&requireSSL=true&verifyServerCertificate=false": f"{MY}?ssl-mode=REQUIRED",
    f"{PRISMA_MY}?sslaccept=strict&sslcert=/ca": f"{MY}?ssl-ca=/ca&ssl-mode=VERIFY_IDENTITY",
    f"mysql+pymysql://u:{QUOTED}@localhost/app?unix_socket=/s&charset=utf8":
        "mysql://u@/app?socket=/s",
}
REFUSED = {
    f"{PRISMA}?sslidentity=me.p12": "option sslidentity",
    f"{PRISMA}?sslaccept=strct": "option sslaccept",
    f"{PRISMA}?sslmode=requir": "sslmode=",
    f"{PRISMA}?sslmode=require&sslmode=disable": "twice",
    f"{PRISMA}?options=-c%20app.token%3Dtale": "holds a secret",
    f"{JDBC}&ssl=true&sslmode=disable": "turns it off",
    f"{JDBC}&tale=x": "option number 3",
    f"{JDBC_MY}&trustCertificateKeyStorePassword=tale": "holds a secret",
    "postgresql://u:tale": "malformed",
    "postgresql://u:tale%zz@db/app": "%25",
    "postgresql://u:1/x?tale=y@db/app": "option number 1",
    "postgresql://u:tell%0Atale@db/app": "one line",
    "jdbc:postgresql://db/app;user=u;password=tale": "holds a secret",
    "jdbc:oracle:thin:scott/tale@db?a=b": "ODBC connection string",
    "host=db password=tell tale": "libpq's",
    "host=db;password=tale": "libpq's",
    "dbname=postgresql://u:tale@db/app": "libpq's",
    "sqlite:///:memory:": "cannot find",
}


@pytest.fixture
def policy(tmp_path):
    return tmp_path / "new/policy.json"


def add(policy, *arguments, cwd="/", **options):
    no_bus = client_env(DBUS_SESSION_BUS_ADDRESS=f"unix:path={policy}.no-bus")
    done = levee("add", "--policy", policy, *arguments, env=no_bus, cwd=cwd, **options)
    assert "tale" not in done.stdout + done.stderr + (policy.read_text() if policy.exists() else "")
    return done


def rules_of(policy):
    return json.loads(policy.read_text())["proxies"]["odbc"]["rules"]


@pytest.mark.own_session
def test_each_clients_url_leads_to_its_database(hosts, policy, serve):
    postgres = hosts.create("libpq", 'CREATE TABLE t AS SELECT 1 AS n; CREATE SCHEMA "My App";'
                                     'CREATE TABLE "My App".t AS SELECT 2 AS n')
    maria = hosts.create("mysql", "CREATE TABLE t AS SELECT 3 AS n")
    pg, my = (each.dsn().split("@")[-1] if each is postgres else each.url().split("@")[-1]
              for each in (postgres, maria))
    login, query = f"{LOGIN}:{PASSWORD}", f"user={LOGIN}&password={PASSWORD}"
    sources = {
        f"postgres://{login}@{pg}": 1,
        f"postgresql+psycopg2://{login}@{pg}": 1,
        f"postgresql://{login}@{pg}?schema=My%20App&pool_timeout=9": 2,
        f"jdbc:postgresql://{pg}?{query}&currentSchema=%22My+App%22,public": 2,
        f"host=127.0.0.1 port={postgres.server.gateway_port} dbname={postgres.name} "
        f"{query.replace('&', ' ')}": 1,
        f"mysql://{login}@{my}": 3,
        f"jdbc:mariadb://{my}?{query}&useSSL=false": 3,
    }
    for number, source in enumerate(sources):
        said = add(policy, f"a{number}", source, check=True).stdout
        file = policy.with_name(f"a{number}.password")
        assert "keychain" in said and str(file) in said and file.stat().st_mode & 0o777 == 0o600
        assert ("pool_timeout" in said) == ("pool_timeout" in source)
        assert PASSWORD not in said + policy.read_text()
    gateway = serve(rules_of(policy))
    assert [gateway.query(rule["alias"], "SELECT n FROM t")[0][0]
            for rule in rules_of(policy)] == list(sources.values())

    for source in (f"jdbc:postgresql://{pg}?{query}&ssl=true", f"mysql://{login}@{my}?ssl=true"):
        done = add(policy, "tls", source)
        assert done.returncode == 1 and ("SSL" in done.stderr or "TLS" in done.stderr)
    assert not list(policy.parent.glob("tls*"))


def test_options_are_rewritten_and_keep_their_protection(policy):
    for number, source in enumerate(REWRITTEN):
        add(policy, f"a{number}", source, "--no-test", check=True)
    assert [rule["hostDsn"] for rule in rules_of(policy)] == list(REWRITTEN.values())
    assert {Path(rule["password"]["file"]).read_text() for rule in rules_of(policy)} == {
        SECRET + "\n"}


def test_jdbcs_read_only_becomes_the_rules(policy):
    add(policy, "a", f"{JDBC}&readOnly=true", "--no-test", check=True)
    assert rules_of(policy)[0]["readOnly"] is True


def test_what_is_not_understood_is_refused_and_leaves_nothing(policy):
    for source, cause in REFUSED.items():
        done = add(policy, "a", source, "--no-test")
        assert done.returncode != 0 and cause in done.stderr, source
    assert "alias" in add(policy, PRISMA, "a", "--no-test").stderr
    assert not list(policy.parent.glob("*"))


def test_three_slashes_mean_the_sqlite_file_that_exists(hosts, policy, tmp_path):
    path = hosts.create("sqlite", "CREATE TABLE t (a)").path
    sources = [f"sqlite:///{path.name}", f"sqlite:///{path}", f"sqlite://{path}",
               f"file:./{path.name}?connection_limit=1", f"jdbc:sqlite:{path.name}",
               f"sqlite+aiosqlite:///file:{path.name}?mode=ro&uri=true"]
    for number, source in enumerate(sources):
        add(policy, f"a{number}", source, cwd=path.parent, check=True)
    assert [rule["hostDsn"] for rule in rules_of(policy)] == [
        *[f"sqlite:{path}"] * 5, f"sqlite:{path}?mode=ro"]

    twin = tmp_path / path.relative_to("/")
    twin.parent.mkdir(parents=True)
    twin.write_bytes(path.read_bytes())
    assert "may mean" in add(policy, "both", f"sqlite://{path}", cwd=tmp_path).stderr
    add(policy, "near", f"sqlite+pysqlite://{path}", cwd=tmp_path, check=True)
    assert rules_of(policy)[-1]["hostDsn"] == f"sqlite:{twin}"


def test_the_password_file_replaces_none_and_belongs_to_the_policys_reader(tmp_path):
    policy, taken = tmp_path / "policy.json", tmp_path / "a.password"
    taken.write_text("another")
    policy.write_text("{}")
    policy.chmod(0o640)
    reader = pwd.getpwnam("daemon") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    os.chown(policy, -1, reader.pw_gid)
    add(policy, "a", PRISMA, "--no-test", check=True)
    file = Path(rules_of(policy)[0]["password"]["file"])
    assert (file.name, file.stat().st_uid) == ("a.2.password", reader.pw_uid)
    assert taken.read_text() == "another"
