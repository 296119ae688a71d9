"""Fixtures that every integration test can use."""
import contextlib

import pytest

pytest.register_assert_rewrite("harness")

from harness import KINDS, Gateway, Hosts  # noqa: E402


@pytest.fixture(scope="session")
def servers():
    with contextlib.closing(Hosts()) as started:
        yield started


@pytest.fixture(scope="module")
def hosts(servers):
    yield servers
    servers.hide_databases()


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    """Runs a test on each way to a host."""
    return request.param


@pytest.fixture
def serve():
    """Starts gateways that stop with the test. Takes the arguments of Gateway."""
    with contextlib.ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(Gateway(*args, **options))
