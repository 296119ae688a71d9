"""Session processes that wait for their client."""
import os
import signal
from pathlib import Path

import pytest

from harness import Gateway, wait_for
from harness.supervision import descriptors, helpers, status


@pytest.fixture(scope="module")
def database(hosts):
    return hosts.create("postgres")


@pytest.fixture(scope="module")
def gateway(database):
    with Gateway([database.rule("shop")]) as running:
        yield running


def spares(gateway):
    """Their process ids, after a client has come and gone."""
    assert gateway.query("shop", "SELECT 1") == [(1,)]
    wait_for(lambda: not gateway.children() and len(helpers(gateway, "levee-spare")) == 2)
    return helpers(gateway, "levee-spare")


def test_a_spare_has_its_driver_but_no_connection_and_serves_the_next_client(gateway):
    waiting = spares(gateway)
    for pid in waiting:
        wait_for(lambda: "psqlodbc" in Path(f"/proc/{pid}/maps").read_text(), "the driver")
        assert sum(target.startswith("socket:") for target in descriptors(pid).values()) == 1
    assert not any(status(gateway)["connections"].values())
    with gateway.connect("shop") as connection:
        assert connection.info.backend_pid in waiting
        assert gateway.children() == [connection.info.backend_pid]


def test_a_spare_that_dies_costs_no_client_and_no_record(gateway):
    for pid in spares(gateway):
        os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not helpers(gateway, "levee-spare"))
    spares(gateway)
    assert len(gateway.audit("disconnect")) == len(gateway.audit("connect"))


def test_no_spare_outlives_its_policy(gateway, database):
    spares(gateway)
    gateway.change_policy([database.rule("shop", maxRowsPerQuery=1)])
    wait_for(lambda: not helpers(gateway, "levee-spare"))
    assert gateway.query("shop", "SELECT 1 UNION ALL SELECT 2") == [(1,)]
