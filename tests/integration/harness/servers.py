"""PostgreSQL, MariaDB, MySQL and SQLite in temporary folders, on free loopback ports."""
import contextlib
import functools
import itertools
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import urllib.parse
from pathlib import Path

import psycopg2
import pymysql

from .pooler import PgBouncer
from .support import client_env, free_port, run, wait_for
from .tested_hosts import HOST

LOGIN = "host_login"
PASSWORD = "Host-pw-4f9c"


def pg_tool(name):
    """From LEVEE_TEST_PG_BIN, else from the chosen host, else from Debian's newest PostgreSQL."""
    folder = os.environ.get("LEVEE_TEST_PG_BIN") or HOST.bin_folder("postgres") or max(
        Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))
    return Path(folder) / name


def dump(url, *options):
    """What pg_dump prints, less the random key that guards psql: it could spell any short word."""
    text = run(pg_tool("pg_dump"), *options, "-d", url, check=True).stdout
    return re.sub(r"(?m)^\\(un)?restrict .*\n", "", text)


class Server:
    """A server process with a folder of its own. Neither engine runs as root."""

    def __init__(self, options=()):
        self.options = list(options)
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="levee-host-"))
        self.account = {}
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
            self.account = {"user": "nobody", "group": "nogroup", "extra_groups": []}
        self.initialise()
        self.start()
        self.create_login()

    @property
    def gateway_port(self):
        """The port in a `hostDsn`."""
        return self.port

    def start(self):
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                [str(word) for word in self.command() + self.options], cwd=self.folder, stdout=log,
                stderr=log, stdin=subprocess.DEVNULL, env=client_env(), **self.account)
        wait_for(self.answers, "the database server", seconds=90)

    def answers(self):
        assert self.process.poll() is None, self.log()
        with contextlib.suppress(psycopg2.OperationalError, pymysql.OperationalError):
            return self.admin("SELECT 1")

    def admin(self, sql, database=None):
        """Runs `sql` as the superuser."""
        return fetch(self.connect(database, admin=True), sql)

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(60)

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(Server):
    stop_signal = signal.SIGQUIT

    def __init__(self, options=(), pool_mode=HOST.pool_mode):
        super().__init__(options)
        self.pooler = PgBouncer(self, pool_mode) if pool_mode else None

    @property
    def gateway_port(self):
        return (self.pooler or self).port

    def close(self):
        if self.pooler:
            self.pooler.close()
        super().close()

    def initialise(self):
        run(pg_tool("initdb"), "-D", "data", "-U", "postgres", "-E", "UTF8", "--locale=C.UTF-8",
            "--auth-local=trust", "--auth-host=scram-sha-256", "--no-sync",
            cwd=self.folder, check=True, **self.account)

    def command(self):
        return [pg_tool("postgres"), "-D", "data", "-p", self.port, "-h", "127.0.0.1",
                "-k", self.folder, "-F", "-c", "timezone=UTC", "-c", "autovacuum=off"]

    def create_login(self):
        self.admin(f"CREATE ROLE {LOGIN} LOGIN PASSWORD '{PASSWORD}'")

    def create_database(self, name):
        self.admin(f"CREATE DATABASE {name} OWNER {LOGIN}")

    def connect(self, database=None, admin=False, user=LOGIN, password=PASSWORD):
        connection = psycopg2.connect(
            host=str(self.folder) if admin else "127.0.0.1", port=self.port, password=password,
            user="postgres" if admin else user, dbname=database or "postgres")
        connection.autocommit = True
        return connection


class MariaDB(Server):
    stop_signal = signal.SIGKILL

    def base_options(self):
        # A server that starts deletes the temporary tables in its tmpdir, another server's too.
        return ["--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=16M",
                "--innodb-flush-log-at-trx-commit=2", "--skip-name-resolve",
                f"--tmpdir={self.folder}"]

    def initialise(self):
        run("mariadb-install-db", *self.base_options(), "--skip-test-db",
            "--auth-root-authentication-method=normal", cwd=self.folder, check=True, **self.account)

    def command(self):
        return ["/usr/sbin/mariadbd", *self.base_options(), f"--port={self.port}",
                "--bind-address=127.0.0.1", f"--socket={self.folder}/socket",
                "--character-set-server=utf8mb4", f"--plugin-dir={self.folder}",
                "--skip-stack-trace"]  # after a crash, printing one can hang

    def create_login(self):
        self.admin(f"CREATE USER {LOGIN} IDENTIFIED BY '{PASSWORD}'")

    def create_database(self, name):
        self.admin(f"CREATE DATABASE {name}; GRANT ALL ON {name}.* TO {LOGIN}")

    def connect(self, database=None, admin=False, user=LOGIN, password=PASSWORD):
        login = ({"unix_socket": str(self.folder / "socket"), "user": "root"} if admin else
                 {"host": "127.0.0.1", "port": self.port, "user": user, "password": password})
        return pymysql.connect(**login, database=database, autocommit=True, charset="utf8mb4",
                               client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS)


class MySQL(MariaDB):
    """Oracle's server, whose logins use caching_sha2_password."""

    def base_options(self):
        return ["--no-defaults", f"--datadir={self.folder}/data", "--skip-log-bin",
                "--innodb-flush-log-at-trx-commit=2", "--skip-name-resolve",
                "--innodb-doublewrite=OFF", "--innodb-redo-log-capacity=64M",
                "--auto-generate-certs=OFF"]  # as on MariaDB, TLS takes a test's own options

    def initialise(self):
        run(HOST.bin_folder("mysqld") / "mysqld", *self.base_options(), "--initialize-insecure",
            cwd=self.folder, check=True, **self.account)

    def command(self):
        # As in MySQL 9, plans come as a tree unless they are asked for as a table.
        return [HOST.bin_folder("mysqld") / "mysqld", *super().command()[1:], "--mysqlx=OFF",
                "--explain-format=TREE"]


ON_MYSQL = HOST.program == "mysqld"  # the kind "mysql" is then not MariaDB


def mysql_numbers(count):
    """A source of rows whose column `seq` goes from 1 to `count`."""
    if not ON_MYSQL:
        return f"seq_1_to_{count}"
    digit = " UNION ALL ".join(f"SELECT {n} AS d" for n in range(10))
    places = range(len(str(count - 1)))
    return (f"(SELECT 1 + {' + '.join(f'{10 ** n} * p{n}.d' for n in places)} AS seq FROM "
            f"{', '.join(f'({digit}) p{n}' for n in places)} HAVING seq <= {count}) numbers")


def fetch(connection, sql):
    """The rows of `sql`, on a connection that is closed afterwards."""
    with contextlib.closing(connection):
        cursor = connection.cursor()
        cursor.execute(sql)
        rows = list(cursor.fetchall()) if cursor.description else []
        while isinstance(connection, pymysql.Connection) and cursor.nextset():
            pass
        return rows


class Database:
    """One database that the host login owns, and direct ways into it."""

    def __init__(self, kind, name, server=None, path=None):
        self.kind, self.name, self.server, self.path = kind, name, server, path
        self.dialect = "postgres" if kind == "libpq" else kind

    def dsn(self, user=LOGIN, password=PASSWORD):
        """A `hostDsn`. With password=None it holds none."""
        if self.kind == "sqlite":
            return f"Driver=SQLite3;Database={self.path}"
        if self.kind == "libpq":
            login = f"{user}:{password}" if password else user
            return f"postgresql://{login}@127.0.0.1:{self.server.gateway_port}/{self.name}"
        driver = "PostgreSQL Unicode" if self.kind == "postgres" else "MariaDB Unicode"
        return (f"Driver={{{driver}}};Server=127.0.0.1;Port={self.server.gateway_port};"
                f"Database={self.name};UID={user}" + (f";PWD={password}" if password else ""))

    def rule(self, alias, **keys):
        forced = {"dialect": HOST.dialect} if HOST.dialect and self.kind in HOST.kinds else {}
        by_url = HOST.by_url and self.kind in ("mysql", "sqlite") and "dialect" not in keys
        return {"alias": alias, "hostDsn": self.url() if by_url else self.dsn()} | forced | keys

    def url(self, user=LOGIN, password=PASSWORD):
        """A `hostDsn` that reaches MariaDB, MySQL or SQLite without ODBC."""
        if self.kind == "sqlite":
            return f"sqlite:{self.path}"
        login = f"{user}:{urllib.parse.quote(password, safe='')}" if password else user
        return f"mysql://{login}@127.0.0.1:{self.server.port}/{self.name}"

    def through(self, kind):
        """The same PostgreSQL database by the other path."""
        return Database(kind, self.name, self.server)

    def connect(self, **login):
        """A direct DB-API connection in autocommit."""
        if self.kind == "sqlite":
            return sqlite3.connect(self.path, isolation_level=None, timeout=30)
        return self.server.connect(self.name, **login)

    def query(self, sql):
        return fetch(self.connect(), sql)

    def execute(self, script):
        """Runs one or more statements as the host login."""
        if self.kind == "sqlite":
            with contextlib.closing(self.connect()) as connection:
                connection.executescript(script)
        else:
            self.query(script)

    def admin(self, sql):
        return self.server.admin(sql, self.name)


class Hosts:
    """Makes databases, and starts each server when it is first needed."""

    def __init__(self):
        self.cleanup = contextlib.ExitStack()
        self.folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="levee-")))
        self.numbers = itertools.count(1)

    @functools.cached_property
    def postgres(self):
        return self.cleanup.enter_context(contextlib.closing(Postgres()))

    @functools.cached_property
    def mariadb(self):
        return self.cleanup.enter_context(contextlib.closing(MySQL() if ON_MYSQL else MariaDB()))

    def create(self, kind, script="", name=None):
        name = name or f"hostdb{next(self.numbers)}"
        if kind == "sqlite":
            database = Database(kind, name, path=self.folder / f"{name}.sqlite")
            database.path.touch()
        else:
            database = Database(kind, name, self.mariadb if kind == "mysql" else self.postgres)
            database.server.create_database(name)
        if script:
            database.execute(script)
        return database

    def hide_databases(self):
        """A MariaDB login sees every database that it has rights on, so it loses them."""
        if "mariadb" in vars(self):
            self.mariadb.admin(f"REVOKE ALL PRIVILEGES, GRANT OPTION FROM {LOGIN}")

    def close(self):
        self.cleanup.close()
