"""The clients file as it changes, under the packaged unit's own command line."""
import concurrent.futures
import configparser
import json
import os
import re
import shlex
import subprocess

import psycopg
import pytest

from harness import LEVEE, ROOT, Gateway, client_env, free_port, levee, run, wait_for

UNIT = configparser.ConfigParser(strict=False, interpolation=None)
UNIT.read_string((ROOT / "packaging/levee.service").read_text().replace("\\\n", " "))
BOTH = {"analyst": ["sales"], "builder": ["sales", "dev"]}


@pytest.fixture(scope="module")
def verifiers():
    return {name: levee("verifier", input=name, check=True).stdout.strip()
            for name in ("analyst", "builder", "rotated")}


@pytest.fixture(scope="module")
def running(hosts):
    database = hosts.create("libpq")
    with Gateway([database.rule("sales"), database.rule("dev")], start=False) as gateway:
        gateway.clients = gateway.folder / "clients.json"
        gateway.clients.write_text('{"clients": []}')
        gateway.clients.chmod(0o600)
        # The harness gives the policy, the state and the loopback listener.
        fixed = UNIT["Service"]["ExecStart"].partition("127.0.0.1:5544")[2]
        gateway.args = shlex.split(fixed.replace("/run/levee", f"{gateway.folder}/run").replace(
            "$LEVEE_OPTIONS", f"--clients {gateway.clients} --listen 0.0.0.0:0 --trust-network"))
        gateway.start()
        yield gateway


def save(gateway, text):
    """Returns the record of what became of it."""
    before = len(gateway.audit("operator"))
    draft = gateway.clients.with_suffix(".draft")
    draft.write_text(text + " " * before)  # so that no two are the same
    draft.chmod(0o600)
    draft.rename(gateway.clients)
    return wait_for(lambda: gateway.audit("operator")[before:])[0]


def grant(gateway, verifiers, aliases):
    clients = [{"name": name, "scram": verifiers[name], "aliases": aliases[name]}
               for name in aliases]
    assert save(gateway, json.dumps({"clients": clients}))["decision"] == "clients_loaded"


@pytest.fixture
def gateway(running, verifiers):
    grant(running, verifiers, BOTH)
    return running


def connect(gateway, name, alias="sales", **options):
    return gateway.connect(alias, **{"user": name, "password": name} | options)


def test_the_units_own_listeners_ask_for_proof_but_the_console_does_not(gateway):
    port = next((gateway.folder / "run").glob(".s.PGSQL.*[0-9]")).suffix[1:]
    for place in ({}, {"host": str(gateway.folder / "run"), "port": port}):
        with pytest.raises(psycopg.OperationalError, match="password"):
            gateway.connect("dev", **place)
        with pytest.raises(psycopg.OperationalError, match="no_rule"):
            connect(gateway, "analyst", "dev", **place)
        connect(gateway, "builder", "dev", **place).close()
    assert "42" in gateway.command("console", "dev", "-c", "SELECT 42", check=True).stdout


def test_the_units_reload_needs_no_program(gateway):
    command = shlex.split(UNIT["Service"]["ExecReload"].replace("$$", "$"))
    run(*command, env={"PATH": "/nonexistent", "MAINPID": str(gateway.process.pid)}, check=True)
    wait_for(lambda: "on SIGHUP" in gateway.log())


@pytest.mark.parametrize("change", ["removed", "narrowed", "rotated"])
def test_an_identity_that_loses_something_loses_its_sessions(gateway, verifiers, change):
    aliases = {"analyst": ["sales", "dev"]} | {
        "removed": {}, "narrowed": {"builder": ["sales"]}, "rotated": {"builder": ["*"]}}[change]
    keys = verifiers | {"builder": verifiers["rotated" if change == "rotated" else "builder"]}
    with (connect(gateway, "analyst") as kept, connect(gateway, "builder", "dev") as idle,
          connect(gateway, "builder", "dev") as busy,
          concurrent.futures.ThreadPoolExecutor() as pool):
        query = pool.submit(busy.execute, "SELECT count(*) FROM generate_series(1, 9) "
                                          "WHERE (SELECT sum(generate_series) FROM "
                                          "(SELECT generate_series(1, 1e10)) s) > 0")
        wait_for(lambda: query.done() or "1e10" in gateway.command("sessions", "--json").stdout)
        grant(gateway, keys, aliases)
        assert "identity_withdrawn" in str(query.exception(30))
        with pytest.raises(psycopg.Error, match="identity_withdrawn"):
            idle.execute("SELECT 1")
        assert kept.execute("SELECT 1").fetchall() == [(1,)]
    connect(gateway, "analyst", "dev").close()
    with pytest.raises(psycopg.OperationalError):
        connect(gateway, "builder", "dev")


def test_a_login_that_began_under_the_old_file_is_refused(gateway, verifiers):
    wait_for(lambda: not gateway.children())
    begun = psycopg.pq.PGconn.connect_start(
        f"{gateway.url('dev')}?user=builder&password=builder&sslmode=disable".encode())
    wait_for(lambda: begun.status == psycopg.pq.ConnStatus.AWAITING_RESPONSE
             or not begun.connect_poll())
    wait_for(gateway.children)
    grant(gateway, verifiers, {"analyst": ["sales"]})
    wait_for(lambda: begun.connect_poll() in (psycopg.pq.PollingStatus.FAILED,
                                              psycopg.pq.PollingStatus.OK))
    assert b"identity_withdrawn" in begun.error_message


def test_a_broken_file_leaves_the_previous_one_in_force(gateway, verifiers):
    with connect(gateway, "builder") as kept:
        for text, place in [('{"clients": [\n  {"name": "a",}]}', "line 2, column 15"),
                            ('{"clients": [\n\n {"name": "a", "alias": []}]}', "line 3, column 16"),
                            ("", 'expected {"clients"')]:
            record = save(gateway, text)
            assert record["decision"] == "clients_rejected" and place in record["detail"]
        assert kept.execute("SELECT 1").fetchall() == [(1,)]
    connect(gateway, "analyst").close()
    assert 'expected {"clients"' in gateway.command("status").stdout
    grant(gateway, verifiers, BOTH)
    assert "rejected" not in gateway.command("status").stdout


def test_status_says_when_it_has_no_right_to_look(tmp_path):
    script = ("mount -t tmpfs none /var/lib && mkdir -m 0 /var/lib/levee && "
              'exec setpriv --bounding-set=-all --inh-caps=-all "$0" status')
    done = run("unshare", "--map-root-user", "--mount", "sh", "-c", script, LEVEE,
               env=client_env(HOME=tmp_path))
    assert done.returncode == 1 and "no right to look into the state folder /var" in done.stderr


def test_the_recipe_for_two_agents_works_as_it_is_written(hosts, tmp_path):
    shop = hosts.create("libpq", "CREATE TABLE orders AS SELECT generate_series(1, 9) AS id;"
                                 "CREATE TABLE credit_cards AS SELECT 1 AS number")
    port = str(free_port())
    recipe = (ROOT / "docs/recipes.md").read_text().split("## Two agents")[1].split("\n## ")[0]
    recipe = recipe.replace("postgresql://app@db/shop", shop.dsn()).replace("5544", port)
    add, clients, serve, analyst, builder = re.findall(r"```sh\n(.*?)```", recipe, re.S)
    env = client_env(PATH=f"{LEVEE.parent}:{os.environ['PATH']}", HOME=tmp_path,
                     DBUS_SESSION_BUS_ADDRESS=f"unix:path={tmp_path}/no-bus")
    # An installed package's policy and state would be taken for want of the user's own.
    (tmp_path / ".local/state/levee").mkdir(parents=True)
    (tmp_path / ".config/levee").mkdir(parents=True)
    (tmp_path / ".config/levee/policy.json").touch(0o600)

    def shell(script, **options):
        return run("bash", "-c", script, env=env, cwd=tmp_path, **options)

    shell(f"set -e\n{add}{clients}", check=True)
    with (subprocess.Popen([*serve.split()[:-1], "--listen", port], env=env, cwd=tmp_path,
                           stderr=subprocess.DEVNULL) as served,
          concurrent.futures.ThreadPoolExecutor() as pool):
        try:
            wait_for(lambda: shell("levee status").returncode == 0)
            done = shell(analyst)
            assert " 9\n" in done.stdout and "number" not in done.stdout
            assert "credit_cards" in done.stderr and "no_rule" in done.stderr
            write = pool.submit(shell, builder)
            [card] = wait_for(lambda: json.loads(shell("levee approvals --json").stdout))
            shell(f"levee approve {card['id']}", check=True)
            assert write.result().stdout == "DELETE 1\n"
            assert "count(*)" in shell("levee audit --identity analyst").stdout
        finally:
            served.terminate()
