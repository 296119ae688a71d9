"""Whichever allocation fails, a client gets the exact result or an error."""
import contextlib
import itertools
import mmap
import struct

import psycopg
import pytest

from harness import RELEASE_BUILD, SANITIZED_BUILD, Gateway, wait_for
from harness.wire import SYNC, Wire, bind, describe, execute, parse, query, summary

NAMES = ["a", "b" * 300, "c" * 5000, "d"]
SCHEMA = ("CREATE TABLE t (id int PRIMARY KEY, name text); CREATE TABLE notes (note text);"
          + "".join(f"INSERT INTO t VALUES ({n}, '{name}');" for n, name in enumerate(NAMES)))
ABOVE = "SELECT id, name FROM t WHERE id >= $1 ORDER BY id"
REQUESTS = {
    "simple": [query("SELECT id, upper(name) FROM t ORDER BY name")],
    "binary": [parse(ABOVE, "s", [23]), describe("S", "s"),
               bind(struct.pack("!i", 1), statement="s", formats=[1], results=[1]), execute(),
               SYNC],
    "in parts": [parse(ABOVE), bind(b"0"), describe("P"), execute(rows=3), execute(rows=3), SYNC],
    "write": [parse("INSERT INTO notes VALUES ($1)"), bind(b"n" * 600), execute(), SYNC],
    "catalog": [query("SELECT table_name, column_name FROM information_schema.columns "
                      "WHERE table_name = 't' ORDER BY 2")],
    "refused": [query("SELECT * FROM secret")],
}


@pytest.fixture(scope="module", params=["libpq", "mysql", "sqlite"])
def starved(request, hosts, tmp_path_factory):
    path = tmp_path_factory.mktemp("starve") / "countdown"
    path.write_bytes(bytes(16))
    database = hosts.create(request.param, SCHEMA + "CREATE TABLE secret (id int);")
    rule = database.rule("db", allowedVerbs=["SELECT", "INSERT"], tables={"deny": ["secret"]})
    # The search for leaks would take most of the time of these many short sessions.
    env = {"LEVEE_STARVE": path, "ASAN_OPTIONS": "detect_leaks=0"}
    with (open(path, "r+b") as file, mmap.mmap(file.fileno(), 16) as countdown,
          Gateway([rule], binary=SANITIZED_BUILD / "levee-starved", env=env) as gateway):
        gateway.countdown, gateway.database = countdown, database
        yield gateway


def attempt(gateway, request, nth):
    """A new session's replies when its `nth` allocation fails, and whether it made that many."""
    with Wire(gateway.port, "db") as wire:
        (pid,) = struct.unpack_from("!I", dict(wire.greeting)["K"])
        gateway.countdown[:] = struct.pack("qq", pid, nth)
        replies = wire.exchange(*request)
        _, left = struct.unpack("qq", gateway.countdown)
        gateway.countdown[:] = bytes(16)
    return replies, left <= 0


@pytest.mark.parametrize("name", REQUESTS)
def test_a_failed_allocation_gives_the_exact_result_or_an_error(starved, name):
    exact, _ = attempt(starved, REQUESTS[name], 0)
    assert [summary(*reply) for reply in exact if reply[0] == "E"] == (
        ["E 42501"] * (name == "refused"))
    rows = [reply for reply in exact if reply[0] == "D"]
    successes, errors = 1, 0
    for nth in itertools.count(1):
        replies, failed = attempt(starved, REQUESTS[name], nth)
        if replies == exact:
            successes += 1
        else:
            errors += 1
            sent = [reply for reply in replies if reply[0] == "D"]
            told = [summary(*reply) for reply in replies if reply[0] in "EC"]
            assert failed and sent == rows[:len(sent)], (nth, replies)
            assert told and told[-1].startswith("E "), (nth, replies)
            assert name != "catalog" or told[-1] not in ("E XX000", "E 0A000"), (nth, replies)
        if not failed:
            break
    assert errors > 0
    if name == "write":
        written = starved.database.query("SELECT note FROM notes")
        assert set(written) == {("n" * 600,)} and len(written) >= successes


@pytest.mark.parametrize("megabytes", [30, 45, 60])
def test_a_row_too_large_for_the_session_does_not_vanish(hosts, serve, megabytes):
    rule = hosts.create("libpq").rule("db", maxResultBytes=200 << 20)
    gateway = serve([rule], binary=RELEASE_BUILD / "levee", args=["--session-memory", "100M"])
    sql = f"SELECT repeat('x', n) FROM unnest(ARRAY[1, {megabytes << 20}, 2]) n"
    with contextlib.suppress(psycopg.errors.OutOfMemory):
        assert [len(text) for text, in gateway.query("db", sql)] == [1, megabytes << 20, 2]
    wait_for(lambda: not gateway.children())
