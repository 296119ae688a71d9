"""`levee audit` and `verify`, on a checked-in version 1 trail and on live ones."""
import hashlib
import hmac
import json
import os
import re
import shutil
import subprocess

import pytest

from harness import LEVEE, RELEASE_BUILD, ROOT, client_env, levee, run, wait_for

V1 = ROOT / "tests/fixtures/v1"
KEY = ("--audit-key-file", V1 / "audit.key")
TORN = b" <torn>\n"


def files_of(state):
    return sorted(state.glob("audit*.jsonl"))


def lines_of(state):
    return [line for path in files_of(state) for line in path.read_bytes().splitlines(True)]


RECORDS = [json.loads(line) for line in lines_of(V1 / "state") if not line.endswith(TORN)]
HEAD = "{seq}:{hash}".format(**RECORDS[-1])


@pytest.fixture
def state(tmp_path):
    """A copy of the version 1 trail."""
    shutil.copytree(V1 / "state", tmp_path / "state")
    (tmp_path / "state").chmod(0o700)
    return tmp_path / "state"


def verify(state, *options):
    return levee("audit", "verify", "--state", state, *options)


def listed(*filters):
    done = levee("audit", "--state", V1 / "state", "--json", *filters, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_the_version_1_trail_verifies_and_its_hashes_are_as_documented():
    done = verify(V1 / "state", *KEY, "--head", HEAD)
    assert done.returncode == 0 and f"head: {HEAD}" in done.stdout
    assert "pruned" in done.stdout and "torn" in done.stdout
    key = (V1 / "audit.key").read_bytes().rstrip(b"\n")
    for line in lines_of(V1 / "state"):
        if not line.endswith(TORN):
            covered = line[:line.rindex(b',"hash"')]
            assert json.loads(line)["hash"] == hmac.new(key, covered, "sha256").hexdigest()


def test_a_gateway_opens_the_version_1_policy_and_continues_the_trail(state, serve):
    gateway = serve(None, args=KEY, start=False)
    gateway.policy.write_bytes((V1 / "policy.json").read_bytes())
    gateway.policy.chmod(0o600)
    checked = levee("check", "--policy", gateway.policy, check=True)
    assert "5 valid rules" in checked.stdout and "unknown" not in checked.stderr
    gateway.state = state
    gateway.start()
    assert gateway.stop() == 0
    done = verify(state, *KEY, "--head", HEAD)
    assert done.returncode == 0 and f"head: {HEAD}" not in done.stdout


def reseal(line, **changes):
    """What a forger without the key can do."""
    record = json.loads(line) | changes
    del record["key"], record["hash"]
    covered = json.dumps(record, separators=(",", ":")).encode()[:-1]
    return covered + b',"hash":"' + hashlib.sha256(covered).hexdigest().encode() + b'"}\n'


@pytest.mark.parametrize("change, named", [
    (lambda a, b: [a.replace(b'"time":"2', b'"time":"1'), b], "was edited"),
    (lambda a, b: [a.replace(b'"seq":', b'"seq":9'), b], "was edited"),
    (lambda a, b: [b], "was removed or moved"),
    (lambda a, b: [b, a], "was removed or moved"),
    (lambda a, b: [a[:50] + b"\n", b], "is damaged"),
    (lambda a, b: [a[:50] + TORN, b], "was removed or moved"),
    (lambda a, b: [b"{" + TORN, a, b], "follows a line that is marked as torn"),
    (lambda a, b: [reseal(a, alias="other"), b], "was written without a key"),
], ids=["edited", "renumbered", "removed", "swapped", "cut", "passed off as torn",
        "torn line added", "resealed"])
def test_verify_names_the_first_bad_record(state, change, named):
    path = files_of(state)[0]
    lines = path.read_bytes().splitlines(True)
    seq = json.loads(lines[1])["seq"]
    path.write_bytes(b"".join(lines[:1] + change(*lines[1:3]) + lines[3:]))
    done = verify(state, *KEY)
    assert done.returncode == 1 and done.stdout.startswith(f"BROKEN: record {seq} {named}")


@pytest.mark.parametrize("replacement", [b"", b"{" + TORN])
def test_a_torn_line_cannot_be_removed_or_edited(state, replacement):
    for path in files_of(state):
        path.write_bytes(re.sub(b".*" + TORN, replacement, path.read_bytes()))
    assert "torn line that was edited or removed" in verify(state, *KEY).stdout


@pytest.mark.parametrize("index", [0, 1])
def test_a_deleted_file_is_not_taken_for_pruning(state, index):
    path = files_of(state)[index]
    seq = json.loads(path.read_bytes().splitlines()[0])["seq"]
    path.unlink()
    assert verify(state, *KEY).stdout.startswith(f"BROKEN: record {seq} ")


def test_only_an_earlier_head_shows_a_cut_tail(state):
    live = state / "audit.jsonl"
    live.write_bytes(b"".join(live.read_bytes().splitlines(True)[:-1]))
    assert verify(state, *KEY).returncode == 0
    for head in (HEAD, RECORDS[-1]["hash"]):
        done = verify(state, *KEY, "--head", head)
        assert done.returncode == 1 and f"record {RECORDS[-1]['seq']} " in done.stdout
    forged = f"{RECORDS[3]['seq']}:{'0' * 64}"
    assert "rewritten" in verify(state, *KEY, "--head", forged).stdout


def test_the_key_must_be_the_trails_own_however_its_file_ends(state, tmp_path, serve):
    key = tmp_path / "key"
    for ending in (b"", b"\r\n"):
        key.write_bytes((V1 / "audit.key").read_bytes().rstrip() + ending)
        assert verify(state, "--audit-key-file", key).returncode == 0
    key.write_text("another key")
    assert "under another key" in verify(state, "--audit-key-file", key).stderr
    unkeyed = verify(state)
    assert unkeyed.returncode == 1 and "--audit-key-file" in unkeyed.stderr
    gateway = serve(start=False)
    refused = levee("serve", "--policy", gateway.policy, "--state", state, "--listen", tmp_path)
    assert refused.returncode == 1 and "--audit-key-file" in refused.stderr


@pytest.mark.parametrize("filters, wanted", [
    ((), lambda r: True),
    (("--alias", "SHOP"), lambda r: r.get("alias") == "shop"),
    (("--decision", "deny", "--event", "statement"),
     lambda r: (r.get("decision"), r["event"]) == ("deny", "statement")),
    (("--table", "Cards"), lambda r: "cards" in r.get("sql", "")),
    (("--session", RECORDS[-1].get("session")),
     lambda r: r.get("session") == RECORDS[-1].get("session")),
    (("--seq", RECORDS[2]["seq"]), lambda r: r is RECORDS[2]),
    (("--seq", f"{RECORDS[2]['seq']}-{RECORDS[4]['seq']}"), lambda r: r in RECORDS[2:5]),
    (("--since", RECORDS[3]["time"], "--until", RECORDS[6]["time"]), lambda r: r in RECORDS[3:7]),
    (("--since", "9999w", "--until", RECORDS[-1]["time"][:10]), lambda r: True),
    (("--last", 3), lambda r: r in RECORDS[-3:])])
def test_filters_pick_exactly_their_records(filters, wanted):
    assert listed(*filters) == list(filter(wanted, RECORDS)) != []


@pytest.mark.parametrize("arguments", [
    ("--decision", "denied"), ("--since", "yesterday"), ("--seq", "9-3"), ("--last", "-1"),
    ("sales",), ("verify", "--alias", "a"), ("verify", "--head", "7:abc"), KEY])
def test_a_mistyped_filter_is_an_error_and_not_an_empty_list(arguments):
    done = levee("audit", "--state", V1 / "state", *arguments)
    assert (done.returncode, done.stdout) == (2, "")


def test_a_folder_without_a_trail_does_not_verify(tmp_path):
    done = verify(tmp_path)
    assert done.returncode == 1 and "--state" in done.stderr


def test_the_table_has_a_row_a_record_and_escapes_stay_text():
    done = levee("audit", "--state", V1 / "state", check=True)
    rows = done.stdout.splitlines()[1:]
    assert [int(row.split()[0]) for row in rows] == [record["seq"] for record in RECORDS]
    assert "<U+001B>[2J<U+202E>" in done.stdout and all(row.isprintable() for row in rows)
    assert re.search(r"statement +shop +deny +\[table_denied\] SELECT \* FROM cards", done.stdout)
    assert "2 rows (truncated)" in done.stdout and "cut it short" in done.stderr


def test_follow_sees_every_record_across_rotations(hosts, serve, tmp_path):
    gateway = serve([hosts.create("sqlite").rule("db")], args=["--audit-rotate", "2K"])
    followed = tmp_path / "followed"
    with open(followed, "w") as out:
        follower = subprocess.Popen(
            [LEVEE, "audit", "--follow", "--json", "--state", gateway.state], env=client_env(),
            stdout=out)
    try:
        with gateway.connect("db") as connection:
            wait_for(lambda: connection.execute("SELECT 1") and len(files_of(gateway.state)) > 4)
        gateway.stop()
        wait_for(lambda: followed.read_bytes() == b"".join(lines_of(gateway.state)))
    finally:
        follower.kill()
        follower.wait()
    assert verify(gateway.state).returncode == 0


def test_memory_does_not_grow_with_the_trail(tmp_path):
    previous = "0" * 64
    with open(tmp_path / "audit.jsonl", "w") as trail:
        for seq in range(1, 60001):
            covered = f'{{"v":1,"seq":{seq},"sql":"{"x" * 500}","prev":"{previous}"'
            previous = hashlib.sha256(covered.encode()).hexdigest()
            trail.write(f'{covered},"hash":"{previous}"}}\n')
    limit = os.path.getsize(trail.name) // 5
    for arguments in (["verify"], ["--last", "1"]):
        done = run("prlimit", f"--data={limit}", RELEASE_BUILD / "levee", "audit", *arguments,
                   "--state", tmp_path, check=True)
        assert "60000" in done.stdout
