"""PostgreSQL as a cloud offers it: verified TLS, a login with few rights, and a standby."""
import contextlib

import psycopg
import pytest

from harness import (LOGIN, PASSWORD, POSTGRES_KINDS, Database, Gateway, PgBouncer, Postgres, levee,
                     pg_tool, run, wait_for)

SCHEMA = f"""
    CREATE TABLE item AS SELECT i AS id, 'item ' || i AS name FROM generate_series(1, 5000) i;
    ALTER TABLE item ADD PRIMARY KEY (id); ANALYZE item;
    CREATE TABLE note (id int); CREATE TABLE ungranted (id int);
    CREATE SCHEMA closed; CREATE TABLE closed.t (id int);
    CREATE FUNCTION write() RETURNS int LANGUAGE sql AS 'INSERT INTO note VALUES (0); SELECT 1';
    CREATE VIEW writing AS SELECT write();
    REVOKE TEMPORARY ON DATABASE postgres FROM PUBLIC;
    GRANT SELECT ON item, writing, note TO {LOGIN}; GRANT INSERT ON note TO {LOGIN}"""
KEYS = {"allowedVerbs": ["SELECT", "INSERT"], "maxScanRows": 1000,
        "functions": {"allow": ["pg_sleep"]}}
WAYS = [f"{path}-{server}" for path in POSTGRES_KINDS for server in ("primary", "standby")]
every_way = pytest.mark.parametrize("alias", WAYS + ["libpq-pooled-standby"])


class Standby(Postgres):
    def __init__(self, primary):
        self.primary = primary
        super().__init__(primary.options, pool_mode="")

    def initialise(self):
        run(pg_tool("pg_basebackup"), "-h", self.primary.folder, "-p", self.primary.port, "-U",
            "postgres", "-D", "data", "-R", "--no-sync", "--checkpoint=fast", cwd=self.folder,
            check=True, **self.account)

    def create_login(self):
        """It came with the copy."""


def make_certificate(server, name):
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
        "-nodes", "-subj", "/CN=localhost", "-keyout", f"{name}.key", "-out", f"{name}.crt",
        cwd=server.folder / "data", check=True, **server.account)


@pytest.fixture(scope="module")
def primary():
    with contextlib.closing(Postgres(pool_mode="")) as server:
        server.admin(SCHEMA)
        make_certificate(server, "server")
        make_certificate(server, "stranger")
        (server.folder / "data/pg_hba.conf").write_text(
            "local all all trust\nlocal replication all trust\nhostssl all all all scram-sha-256\n")
        server.admin("ALTER SYSTEM SET ssl = on")
        server.admin("SELECT pg_reload_conf()")
        wait_for(lambda: server.admin("SHOW ssl") == [("on",)], "TLS")
        yield server


@pytest.fixture(scope="module")
def standby(primary):
    with contextlib.closing(Standby(primary)) as server:
        yield server


def verified(path, server, host="localhost", root="server"):
    options = ["sslmode=verify-full", "channel_binding=require",
               f"sslrootcert={server.folder}/data/{root}.crt"]
    dsn = Database(path, "postgres", server).dsn().replace("127.0.0.1", host)
    return f"{dsn}?{'&'.join(options)}" if path == "libpq" else ";".join([dsn, *options])


@pytest.fixture(scope="module")
def gateway(primary, standby):
    with contextlib.closing(PgBouncer(standby, "transaction")) as pooler:
        dsns = {"libpq-pooled-standby":
                f"postgresql://{LOGIN}:{PASSWORD}@127.0.0.1:{pooler.port}/postgres"}
        for path in POSTGRES_KINDS:
            dsns |= {f"{path}-primary": verified(path, primary),
                     f"{path}-standby": verified(path, standby)}
        rules = [{"alias": alias, "hostDsn": dsn} | KEYS for alias, dsn in dsns.items()]
        with Gateway(rules) as started:
            yield started


@every_way
@pytest.mark.parametrize("begin", ["", "BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ"])
def test_reads_the_cap_and_the_guards_work(gateway, alias, begin):
    with gateway.connect(alias) as connection:
        def execute(sql, *parameters):
            connection.rollback()
            connection.execute(begin)
            return connection.execute(sql, parameters or None, prepare=True).fetchall()

        assert execute("SELECT name FROM item WHERE id = %s", 7) == [("item 7",)]
        assert len(execute("SELECT * FROM item")) == 100
        for sql, words in [("SELECT * FROM writing", "read-only"),
                           ("SELECT sum(id) FROM item", "plan_too_expensive")]:
            with pytest.raises(psycopg.Error, match=words):
                execute(sql)
        for table in ("ungranted", "closed.t"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                execute(f"SELECT * FROM {table}")
        connection.rollback()
        connection.execute("SET statement_timeout = 200")
        with pytest.raises(psycopg.errors.QueryCanceled):
            execute("SELECT pg_sleep(30)")


@every_way
def test_psql_describes_tables(gateway, alias):
    done = gateway.psql(alias, r"\dt", r"\d+ item")
    assert done.stderr == "" and "public|item|table" in done.stdout and "name|text" in done.stdout


@every_way
def test_only_the_primary_takes_writes(gateway, alias):
    done = gateway.psql(alias, "INSERT INTO note VALUES (1)", "BEGIN",
                        "INSERT INTO note VALUES (1)", "COMMIT", "SELECT 1")
    assert done.stdout.endswith("1\n")
    expected = (2, 0) if alias.endswith("primary") else (0, 2)
    assert (done.stdout.count("INSERT 0 1"), done.stderr.count("25006")) == expected


def test_the_doctor_examines_each(gateway):
    report = levee("doctor", "--policy", gateway.policy, env=gateway.env).stdout
    assert report.count("connects to PostgreSQL") == report.count("the rule permits") == 5, report


@pytest.mark.parametrize("path", POSTGRES_KINDS)
@pytest.mark.parametrize("wrong", [{"host": "127.0.0.1"}, {"root": "stranger"}])
def test_a_certificate_of_another_name_or_root_is_refused(serve, primary, path, wrong):
    with pytest.raises(psycopg.OperationalError):
        serve([{"alias": "db", "hostDsn": verified(path, primary, **wrong)}]).connect("db")


def test_a_fail_over_costs_the_open_connections_only(serve, primary):
    with contextlib.closing(Standby(primary)) as heir:
        addresses = f"127.0.0.1:{heir.port},127.0.0.1:{primary.port}"
        uri = f"postgresql://{LOGIN}:{PASSWORD}@{addresses}/postgres"
        gateway = serve([{"alias": "db", "hostDsn": f"{uri}?target_session_attrs=primary"} | KEYS])
        with gateway.connect("db") as old:
            old.execute("INSERT INTO note VALUES (41)")
            wait_for(lambda: heir.admin("SELECT 1 FROM note WHERE id = 41"), "the standby")
            primary.stop()
            try:
                heir.admin("SELECT pg_promote()")
                with pytest.raises(psycopg.OperationalError, match="connect again"):
                    old.execute("SELECT 1")
                assert gateway.query("db", "INSERT INTO note VALUES (42)") == "INSERT 0 1"
                assert heir.admin("SELECT id FROM note WHERE id > 40 ORDER BY 1") == [(41,), (42,)]
            finally:
                primary.start()
