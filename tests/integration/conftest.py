"""Fixtures that every integration test can use."""
import contextlib

import pytest

pytest.register_assert_rewrite("harness")

from harness import HOST, KINDS, Gateway, Hosts  # noqa: E402
from harness.servers import ON_MYSQL  # noqa: E402


def concerns_host(test):
    """Whether its parameters name one of the host's kinds, or name none and it needs a server."""
    if HOST.pool_mode and test.get_closest_marker("own_session"):
        return False
    if HOST.dialect and test.get_closest_marker("own_adapter"):
        return False
    if ON_MYSQL and test.get_closest_marker("not_on_mysql"):
        return False
    words = test.callspec.id.split("-") if hasattr(test, "callspec") else []
    named = set(words) & set(KINDS)
    if named:
        return bool(named & set(HOST.kinds))
    # A test without a kind is written for one engine's own adapter, or for none.
    return not HOST.dialect and bool({"servers", "serve"} & set(test.fixturenames))


def pytest_collection_modifyitems(config, items):
    if HOST.name != "debian":
        config.hook.pytest_deselected(items=[test for test in items if not concerns_host(test)])
        items[:] = filter(concerns_host, items)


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
