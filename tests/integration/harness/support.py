"""Paths, ports, processes and waiting."""
import os
import random
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
CASES = ROOT / "tests/cases"
CLIENTS = ROOT / "tests/integration/clients"
RELEASE_BUILD = ROOT / "build"
SANITIZED_BUILD = ROOT / "build/sanitize"
LEVEE = Path(os.environ.get("LEVEE_TEST_BINARY", SANITIZED_BUILD / "levee"))


def shared_data(name):
    """A public data set beside the checkout. Skips the test if it is absent."""
    path = ROOT.parent / "shared/data" / name
    if not path.exists():
        pytest.skip(f"the public data set {name} is not in ../shared/data")
    return path


def free_port():
    """From below the kernel's own range, so that no client takes it before its server does."""
    while True:
        port = random.SystemRandom().randrange(10000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


def client_env(**extra):
    """This process's environment, without what would steer a client or the gateway."""
    steering = ("PG", "LEVEE_", "ODBC", "XDG_", "MYSQL", "LC_")
    env = {key: value for key, value in os.environ.items() if not key.startswith(steering)}
    env["LANG"] = "C.UTF-8"
    env["LSAN_OPTIONS"] = f"suppressions={ROOT}/tests/lsan.supp:print_suppressions=0"
    return env | {key: str(value) for key, value in extra.items()}


def run(*command, env=None, timeout=120, check=False, **options):
    """Runs to the end with text output captured. `check` shows that output on failure."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], env=env or client_env(),
                          capture_output=True, encoding="utf-8", timeout=timeout, **options)
    assert not (check and done.returncode), f"{command[0]} failed:\n{done.stdout}{done.stderr}"
    return done


def wait_for(condition, what="the condition", seconds=30):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + seconds
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value
