"""Reaching a host through unixODBC: data sources, passwords, drivers' logs and dialects."""
import psycopg
import pytest

from harness import LOGIN, PASSWORD

ONE_ROW = "CREATE TABLE t (id integer); INSERT INTO t VALUES (1);"
PASSWORDS = ["a;b}c=d", "};DATABASE=x;{", "{braced}", "}}", " é+%41 '\"\\ "]


@pytest.fixture(scope="module")
def databases(hosts):
    return {kind: hosts.create(kind, ONE_ROW) for kind in ("postgres", "mysql", "sqlite")}


def data_source(name, database, extra=""):
    keys = database.dsn().replace("{", "").replace("}", "").replace(";", "\n")
    if database.kind == "postgres":
        for short, long in [("Server=", "Servername="), ("UID=", "Username="),
                            ("PWD=", "Password=")]:
            keys = keys.replace(short, long)
    return f"[{name}]\n{keys}\n{extra}\n"


def refusal(gateway, alias):
    """All that the client and the operator are told."""
    with pytest.raises(psycopg.OperationalError) as raised:
        gateway.query(alias, "SELECT 1")
    return f"{raised.value} {gateway.audit()} {gateway.log()}"


def test_a_data_source_is_found_by_either_spelling(databases, serve):
    gateway = serve([{"alias": f"{kind}{n}", "hostDsn": spelling.format(kind)}
                     for kind in databases for n, spelling in enumerate(["{}", " dsn = {} ;"])],
                    odbc_ini="".join(data_source(*each) for each in databases.items()))
    for kind in databases:
        assert [gateway.query(f"{kind}{n}", "SELECT * FROM t") for n in (0, 1)] == [[(1,)]] * 2


def test_nothing_falls_back_to_the_default_data_source(databases, serve):
    spellings = ["absent", "DSN=absent", "DSN=", "Database=x", "default"]
    gateway = serve([{"alias": f"a{n}", "hostDsn": dsn} for n, dsn in enumerate(spellings)],
                    odbc_ini=data_source("DEFAULT", databases["sqlite"]))
    for n in range(len(spellings)):
        assert "names no" in refusal(gateway, f"a{n}")


def test_a_missing_sqlite_file_is_not_created(serve, tmp_path):
    missing = tmp_path / "missing.sqlite"
    gateway = serve([{"alias": "file", "hostDsn": f"Driver=SQLite3;NoCreat=0;Database={missing}"},
                     {"alias": "none", "hostDsn": "Driver=SQLite3"}])
    assert "08006" in refusal(gateway, "file") and not missing.exists()
    assert "08006" in refusal(gateway, "none")


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_any_password_reaches_the_host_and_nobody_else(databases, serve, kind):
    database = databases[kind]
    rules, env = [], {"WRONG": "wrong;}=telltale"}
    for n, password in enumerate(PASSWORDS):
        user, literal = f"odd_login{n}", password.replace("'", "''")
        database.admin(
            f"CREATE ROLE {user} LOGIN PASSWORD '{literal}'" if kind == "postgres" else
            f"CREATE USER {user} IDENTIFIED BY '{literal}'; "
            f"GRANT SELECT ON {database.name}.* TO {user}".replace("\\", "\\\\"))
        env[f"SECRET{n}"] = password
        rules.append({"alias": f"a{n}", "hostDsn": database.dsn(user, "stale"),
                      "password": {"env": f"SECRET{n}"}})
    gateway = serve(rules + [database.rule("wrong", password={"env": "WRONG"})], env=env)
    for n, password in enumerate(PASSWORDS):
        assert gateway.query(f"a{n}", "SELECT 1") == [(1,)], password
    told = refusal(gateway, "wrong")
    assert "telltale" not in told and PASSWORD not in told and LOGIN not in gateway.log()


@pytest.mark.own_session
def test_no_driver_keeps_a_log_on_levees_behalf(databases, serve, tmp_path):
    settings = {"postgres": "Debug=1\nCommLog=1", "mysql": "OPTION=4",
                "sqlite": f"TraceFile={tmp_path}/sqlite.log"}
    (tmp_path / "odbcinst.ini").write_text(
        f"[ODBC]\nTrace=Yes\nTraceFile={tmp_path}/manager.log\n"
        f"[PostgreSQL Unicode]\nDriver=psqlodbcw.so\nCommLog=1\nLogdir={tmp_path}\n"
        "[MariaDB Unicode]\nDriver=libmaodbc.so\n[SQLite3]\nDriver=libsqlite3odbc.so\n")
    gateway = serve([{"alias": kind, "hostDsn": kind, "dialect": "generic"} for kind in databases],
                    odbc_ini="".join(data_source(kind, database, settings[kind])
                                     for kind, database in databases.items()),
                    env={"ODBCSYSINI": tmp_path, "HOME": tmp_path, "TMPDIR": tmp_path})
    for kind in databases:
        assert gateway.query(kind, "SELECT id AS telltale FROM t") == [(1,)]
    for written in tmp_path.iterdir():
        assert b"telltale" not in written.read_bytes(), written


@pytest.mark.own_session
def test_a_dialect_that_contradicts_the_engine_is_refused(databases, serve):
    wrong = {"mysql": "sqlite", "sqlite": "postgres", "postgres": "mysql"}
    gateway = serve([databases[kind].rule(kind, dialect=wrong[kind]) for kind in wrong])
    for kind, dialect in wrong.items():
        assert f"dialect is {dialect}, but the host reads SQL as {kind}" in refusal(gateway, kind)


def test_the_character_set_is_pinned_and_the_sql_mode_is_kept(databases, serve):
    database = databases["mysql"]
    dsn = database.dsn() + (";CHARSET=gbk;INITSTMT=SET sql_mode = "
                            "'ANSI,NO_BACKSLASH_ESCAPES,ONLY_FULL_GROUP_BY'")
    gateway = serve([{"alias": "modes", "hostDsn": dsn}])
    assert gateway.query("modes", r"""SELECT "id", 'é\' || 'x' FROM t""") == [(1, "é\\x")]
    with pytest.raises(psycopg.errors.GroupingError):
        gateway.query("modes", "SELECT id, count(*) FROM t")


@pytest.mark.parametrize("dialect", ["mysql", "generic"])
def test_verbatim_errors_do_not_name_the_hosts_account(databases, serve, dialect):
    gateway = serve([databases["mysql"].rule("open", hostErrors="verbatim", dialect=dialect)])
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="denied to user '\\*' for"):
        gateway.query("open", "SELECT 1 FROM elsewhere.t")
