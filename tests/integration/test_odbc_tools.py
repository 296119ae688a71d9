"""The ODBC driver as a sandbox has it: `levee odbc-setup`, connecting, and programs in C#, Perl
and C."""
import configparser
import os
import signal

import pytest

from harness import (CLIENTS, LOGIN, PASSWORD, SANITIZED_BUILD, Gateway, client_env, free_port, run,
                     wait_for)
from harness.odbc import LIBRARY, Sandbox, connect, create_databases, fails, writer

ITEM = "SELECT * FROM item WHERE id = 2"
TRANSCRIPT = ["2|café 😀|19.99", "3|water|NULL", "2", "1|😀", "2|NULL", "42000"]


@pytest.fixture(scope="module")
def databases(hosts):
    return create_databases(hosts)


@pytest.fixture(scope="module")
def gateway(databases):
    rules = [writer(database) for database in databases.values()]
    with Gateway([*rules, databases["libpq"].rule("single", maxConnections=1)]) as started:
        yield started


@pytest.fixture
def sandbox(gateway, databases, tmp_path):
    for database in databases.values():
        database.execute("DELETE FROM note")
    sandbox = Sandbox(tmp_path, gateway.sandbox_env())
    sandbox.setup(check=True)
    return sandbox


@pytest.fixture(scope="module")
def mono_program(tmp_path_factory):
    program = tmp_path_factory.mktemp("mono") / "Queries.exe"
    run("mcs", "-r:System.Data", f"-out:{program}", CLIENTS / "Queries.cs", check=True)
    return program


@pytest.mark.parametrize("program, flags, source", [
    ("isql", [], "levee-{}"), ("isql", ["-3"], "levee-{}"), ("isql", ["-e"], "levee-{}"),
    ("isql", ["-k"], "Driver={{LeveeODBC}};Alias={}"), ("iusql", [], "levee-{}")])
def test_isql_and_iusql(sandbox, kind, program, flags, source):
    shown = sandbox.isql(source.format(kind), "SELECT * FROM item WHERE id = 1\nhelp\n"
                         "INSERT INTO note (id) VALUES (1)\nSELECT count(*), 'n' FROM note\n"
                         "SELECT * FROM secret", *flags, program=program)

    assert "1|tea|1.25\n" in shown and "|item_tag|TABLE" in shown and "1|n\n" in shown
    assert "table_denied" in shown and "|secret|" not in shown


def test_perl_dbd_odbc(sandbox, kind):
    done = sandbox.run("perl", CLIENTS / "queries.pl", f"levee-{kind}", check=True)
    assert done.stdout.splitlines() == TRANSCRIPT


def test_monos_system_data_odbc(sandbox, mono_program, kind):
    done = sandbox.run("mono", mono_program, f"DSN=levee-{kind}", check=True)
    assert done.stdout.splitlines() == TRANSCRIPT


@pytest.mark.parametrize("program", ["odbc_buffers", "odbc_calls", "odbc_values"])
def test_the_c_programs_under_the_sanitizers(gateway, sandbox, program):
    run(SANITIZED_BUILD / program, env=sandbox.env, check=True)


def test_the_real_servers_address_and_login_still_land_on_the_proxy(sandbox, gateway, databases):
    database = databases["postgres"]
    port = database.server.port
    (sandbox.drivers.parent / ".pgpass").write_text(f"*:*:*:*:{PASSWORD}\n")
    steering = {"PGHOST": "127.0.0.1", "PGHOSTADDR": "127.0.0.2", "PGPORT": str(port),
                "PGUSER": LOGIN, "PGDATABASE": database.name, "PGSERVICE": "absent",
                "PGOPTIONS": "-c role=postgres", "PGSSLMODE": "require", "PGTZ": "Asia/Tokyo"}
    string = (f"Driver={{LeveeODBC}};Server=127.0.0.1;Host=127.0.0.1;Port={port};UID={LOGIN};"
              f"PWD={{{PASSWORD}}};Database={database.name};Alias=postgres")
    shown = sandbox.isql(string, "SELECT current_user\nSHOW TimeZone\nSELECT * FROM secret", "-k",
                         env=steering)

    assert shown.startswith("levee\nUTC\n") and "table_denied" in shown
    assert PASSWORD not in str(gateway.audit()) and LOGIN not in str(gateway.audit("connect"))


def test_each_way_of_not_connecting_has_its_sqlstate(gateway):
    for alias in ("absent", "a b", "{x host=y}", "a" * 65):
        with fails("28000"):
            connect(gateway, alias)
    with connect(gateway, "single"), fails("08004", "maxConnections"):
        connect(gateway, "single")


def test_a_proxy_that_is_down_and_a_lost_link(serve, databases):
    gateway = serve([writer(databases["sqlite"])])
    with connect(gateway, "sqlite", autocommit=True) as connection:
        os.kill(gateway.children()[0], signal.SIGKILL)
        wait_for(lambda: not gateway.children())
        for _ in range(2):
            with fails("08S01"):
                connection.execute(ITEM)
    gateway.stop()
    with fails("08001", "LEVEE_HOST"):
        connect(gateway, "sqlite")


def test_setup_adds_the_granted_aliases_and_disturbs_nothing(gateway, tmp_path):
    sandbox = Sandbox(tmp_path, gateway.sandbox_env())
    sandbox.drivers.write_text("[Other]\nDriver=other.so\n")
    sandbox.sources.write_text("[Mine]\nDriver=Other\nServer=db\n")
    for _ in range(2):
        sandbox.setup(check=True)
    files = configparser.ConfigParser()
    files.read([sandbox.drivers, sandbox.sources])

    assert sorted(files.sections()) == ["LeveeODBC", "Mine", "Other", "levee-libpq", "levee-mysql",
                                        "levee-postgres", "levee-single", "levee-sqlite"]
    assert dict(files["Mine"]) == {"driver": "Other", "server": "db"}
    assert files["LeveeODBC"]["Driver"] == str(LIBRARY)

    sandbox.sources.write_text("[levee-taken]\nDriver=Other\n")
    assert "another driver has" in sandbox.setup("taken").stderr
    assert "an alias is" in sandbox.setup("a]\n[b").stderr
    assert sandbox.sources.read_text() == "[levee-taken]\nDriver=Other\n"


def test_the_registration_finds_the_proxy_unless_the_variables_do(gateway, tmp_path):
    sandbox = Sandbox(tmp_path, client_env())
    sandbox.setup("--port", gateway.port, "sqlite", check=True)

    assert "19.99" in sandbox.isql("levee-sqlite", ITEM)
    assert "08001" in sandbox.isql("levee-sqlite", ITEM, env={"LEVEE_PORT": str(free_port())})


def test_the_library_exports_odbcs_entry_points_alone():
    names = run("nm", "-D", "--defined-only", "-j", LIBRARY, check=True).stdout.split()

    assert {"SQLConnect", "SQLConnectW"} < set(names)
    assert [name for name in names if not name.startswith("SQL")] == []
