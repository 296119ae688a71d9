"""How a policy arrives, changes, is rejected, is lost and returns."""
import contextlib
import hashlib
import json
import mmap
import signal
import subprocess

import psycopg
import pytest

from harness import Gateway, levee, wait_for
from harness.supervision import dial, in_background, refusal, startup_packet, status


@pytest.fixture(scope="module")
def database(hosts):
    return hosts.create("sqlite", "CREATE TABLE items (id INTEGER); INSERT INTO items VALUES (1)")


@pytest.fixture(scope="module")
def shared_gateway(database):
    with Gateway([database.rule("shop")]) as started:
        yield started


@pytest.fixture
def gateway(shared_gateway, database):
    """The module's gateway, with the alias `shop` alone."""
    shared_gateway.write_policy([database.rule("shop")])
    await_policy(shared_gateway, shared_gateway.policy.read_text())
    return shared_gateway


def policy_text(*rules):
    return json.dumps({"proxies": {"odbc": {"rules": rules}}})


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def write(path, text):
    path.write_text(text)
    path.chmod(0o600)


def await_change(gateway, decision, digest):
    """Returns the newest policy record, once it is this one."""
    def newest():
        records = gateway.audit("policy")[-1:]
        return [r for r in records if (r["decision"], r.get("policySha256")) == (decision, digest)]
    return wait_for(newest, f"a policy that is {decision}")[0]


def await_policy(gateway, text):
    def in_force():
        policy = status(gateway)["policy"]
        return policy.get("sha256") == sha256(text) and "rejectedUpdate" not in policy
    wait_for(in_force, "the policy")


def sqlstate(connection, sql="SELECT id FROM items"):
    with pytest.raises(psycopg.Error) as caught:
        connection.execute(sql)
    return caught.value.sqlstate


def save_in_place(path, text):
    with open(path, "w") as file:
        file.write(text[:20])
        file.flush()
        file.write(text[20:])


def save_by_rename(path, text):
    write(path.with_suffix(".new"), text)
    path.with_suffix(".new").rename(path)


def save_after_backup(path, text):
    path.rename(path.with_suffix(".bak"))
    write(path, text)


@pytest.mark.parametrize("save", [save_in_place, save_by_rename, save_after_backup])
def test_a_saved_policy_binds_open_connections_and_prepared_statements(gateway, database, save):
    text = policy_text(database.rule("shop", tables={"deny": ["items"]}))
    with gateway.connect("shop", prepare_threshold=0) as connection:
        assert connection.execute("SELECT id FROM items").fetchall() == [(1,)]
        save(gateway.policy, text)
        await_change(gateway, "loaded", sha256(text))
        assert sqlstate(connection) == "42501"
        assert connection.execute("SELECT 2").fetchall() == [(2,)]


def test_a_save_that_changes_nothing_is_no_new_policy(gateway, database):
    before = len(gateway.audit("policy"))
    hangups = gateway.log().count("SIGHUP")

    save_by_rename(gateway.policy, gateway.policy.read_text())
    gateway.process.send_signal(signal.SIGHUP)
    wait_for(lambda: gateway.log().count("SIGHUP") > hangups, "the reload")
    assert status(gateway)["ready"] and len(gateway.audit("policy")) == before


def test_sighup_reads_a_change_that_the_files_metadata_does_not_show(gateway, database):
    # Only the first write through a mapping changes the file's times.
    with open(gateway.policy, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        mapping[:] = policy_text(database.rule("seen")).encode()
        await_change(gateway, "loaded", sha256(mapping[:].decode()))
        mapping[:] = policy_text(database.rule("mute")).encode()
        gateway.process.send_signal(signal.SIGHUP)
        await_change(gateway, "loaded", sha256(mapping[:].decode()))
    assert gateway.query("mute", "SELECT 1") == [(1,)]


@pytest.mark.parametrize("change", ["gone", "elsewhere"])
def test_a_connection_ends_when_its_alias_is_gone_or_points_elsewhere(gateway, database, hosts,
                                                                      change):
    kept = database.rule("kept")
    gateway.change_policy([database.rule("shop"), kept])
    with contextlib.closing(gateway.connect("shop")) as ended, gateway.connect("kept") as other:
        gateway.change_policy([kept] + [hosts.create("sqlite").rule("shop")] * (change != "gone"))
        wait_for(lambda: status(gateway)["connections"] == {"kept": 1}, "the connection's end")
        with pytest.raises(psycopg.Error):
            ended.execute("SELECT 1")
        assert ended.closed
        assert other.execute("SELECT 1").fetchall() == [(1,)]


@pytest.mark.parametrize("text", [
    "",
    '{"proxies": {"odbc": {"rules": [',
    '{"proxies": {"odbc": {"default": "allow", "rules": [{"hostDsn": "PWD=hunter2"}]}}}',
])
def test_a_bad_update_keeps_the_previous_policy(gateway, text):
    previous = gateway.policy.read_text()
    save_by_rename(gateway.policy, text)

    record = await_change(gateway, "rejected", sha256(text))
    policy = status(gateway)["policy"]
    assert (policy["sha256"], policy["rejectedUpdate"]) == (sha256(previous), record["detail"])
    assert gateway.query("shop", "SELECT 1") == [(1,)]
    assert "previous one stays in force" in gateway.log() and "hunter2" not in gateway.log()


def test_an_update_that_others_can_write_waits_for_its_mode_to_be_mended(gateway, database):
    text, draft = policy_text(database.rule("wide")), gateway.folder / "draft"
    draft.write_text(text)
    draft.chmod(0o666)
    draft.rename(gateway.policy)

    assert "writable by others" in await_change(gateway, "rejected", None)["detail"]
    assert refusal(dial(gateway, startup_packet("wide")))[0] == "28000"
    gateway.policy.chmod(0o664)
    await_change(gateway, "loaded", sha256(text))
    wait_for(lambda: "writable by its group" in gateway.log(), "the warning")


@pytest.mark.parametrize("text, mode, named", [
    ("{", 0o600, "line 1"),
    (policy_text(), 0o666, "chmod go-w"),
])
def test_a_policy_that_is_refused_at_start_stops_the_gateway(tmp_path, text, mode, named):
    policy = tmp_path / "policy.json"
    policy.write_text(text)
    policy.chmod(mode)

    done = levee("serve", "--policy", policy, "--state", tmp_path / "state",
                 "--listen", "127.0.0.1:0", timeout=30)
    assert done.returncode == 1 and named in done.stderr and "listening on" not in done.stderr


def test_a_configmap_swap_is_followed(serve, database):
    gateway = serve(None, start=False)

    def publish(version, text):
        (gateway.folder / version).mkdir()
        write(gateway.folder / version / "policy.json", text)
        (gateway.folder / "..data_tmp").symlink_to(version)
        (gateway.folder / "..data_tmp").rename(gateway.folder / "..data")

    publish("..1", policy_text(database.rule("first")))
    gateway.policy.symlink_to("..data/policy.json")
    gateway.start()
    publish("..2", text := policy_text(database.rule("later")))
    await_change(gateway, "loaded", sha256(text))
    assert gateway.query("later", "SELECT 1") == [(1,)]
    assert refusal(dial(gateway, startup_packet("first")))[0] == "28000"


def test_requests_wait_for_the_first_policy(serve, database):
    gateway = serve(None)
    early = in_background(gateway.query, "shop", "SELECT id FROM items")
    wait_for(gateway.children, "the waiting session")

    assert status(gateway)["policy"]["state"] == "waiting" and not early.done()
    gateway.write_policy([database.rule("shop")])
    assert early.result(30) == [(1,)]


def test_requests_are_refused_when_the_wait_is_over(serve):
    gateway = serve(None, args=["--policy-wait", "0.2"])
    assert refusal(dial(gateway, startup_packet("shop")))[0] == "57P03"


def test_a_lost_file_leaves_the_policy_in_force_during_the_grace(gateway):
    text = gateway.policy.read_text()
    gateway.policy.unlink()

    await_change(gateway, "lost", sha256(text))
    assert gateway.query("shop", "SELECT 1") == [(1,)]
    assert 0 < status(gateway)["policy"]["dropInSeconds"] <= 45
    save_by_rename(gateway.policy, text)
    await_change(gateway, "restored", sha256(text))
    assert status(gateway)["policy"]["state"] == "loaded"


def test_after_the_grace_everything_is_refused_until_the_file_returns(serve, database):
    gateway = serve([database.rule("shop")], args=["--policy-grace", "0.2"])
    text = gateway.policy.read_text()
    with contextlib.closing(gateway.connect("shop")) as connection:
        gateway.policy.unlink()
        await_change(gateway, "dropped", sha256(text))
        assert sqlstate(connection) == "57P03"
        assert refusal(dial(gateway, startup_packet("shop")))[0] == "57P03"
        save_by_rename(gateway.policy, text)
        await_change(gateway, "loaded", sha256(text))
        assert gateway.query("shop", "SELECT 1") == [(1,)]


@contextlib.contextmanager
def pushing(gateway, file):
    command = [gateway.binary, "push", "--state", gateway.state, file]
    with subprocess.Popen(command, env=gateway.env, stderr=subprocess.PIPE, text=True) as pusher:
        try:
            yield pusher
        finally:
            pusher.kill()


def test_push_feeds_the_policy_for_as_long_as_it_runs(serve, database):
    gateway = serve([database.rule("shop")], args=["--policy", "push", "--policy-grace", "0.2"])
    first, second = gateway.policy.read_text(), policy_text(database.rule("later"))

    with pushing(gateway, gateway.policy) as pusher:
        assert gateway.query("shop", "SELECT 1") == [(1,)]
        await_change(gateway, "loaded", sha256(first))
        save_by_rename(gateway.policy, second)
        await_change(gateway, "loaded", sha256(second))
        save_by_rename(gateway.policy, "{")
        await_change(gateway, "rejected", sha256("{"))

        gateway.stop()
        gateway.start()
        assert gateway.query("later", "SELECT 1") == [(1,)]

        gateway.policy.unlink()
        await_change(gateway, "dropped", sha256(second))
        save_by_rename(gateway.policy, first)
        await_change(gateway, "loaded", sha256(first))
        pusher.terminate()
        assert pusher.wait(30) == 0
        assert "previous version stays in force" in pusher.stderr.read()
    await_change(gateway, "dropped", sha256(first))
    assert refusal(dial(gateway, startup_packet("shop")))[0] == "57P03"


def test_a_second_pusher_takes_over_unless_its_policy_is_rejected(serve, database):
    gateway = serve([database.rule("shop")], args=["--policy", "push"])
    other = gateway.folder / "other.json"

    with pushing(gateway, gateway.policy) as first:
        await_policy(gateway, gateway.policy.read_text())
        write(other, "[]")
        assert gateway.command("push", other, timeout=30).returncode == 1
        assert first.poll() is None and status(gateway)["policy"]["state"] == "loaded"
        write(other, text := policy_text(database.rule("later")))
        with pushing(gateway, other):
            assert first.wait(30) == 1 and "taken over" in first.stderr.read()
            await_policy(gateway, text)
            assert status(gateway)["policy"]["state"] == "loaded"


def test_a_gateway_that_reads_a_file_takes_no_push(gateway):
    done = gateway.command("push", gateway.policy, timeout=30)
    assert done.returncode == 1 and "--policy push" in done.stderr
