"""Django: its stock migrations and an application's, the ORM and inspectdb."""
import pytest

from harness import CLIENTS
from harness.tools import (LIBRARY, SECRET, assert_described, assert_library, serve_tools,
                           tool_json)

PROGRAM = ("/usr/bin/python3", CLIENTS / "django/main.py")
STOCK_TABLES = ["auth_group", "auth_group_permissions", "auth_permission", "auth_user",
                "auth_user_groups", "auth_user_user_permissions", "django_admin_log",
                "django_content_type", "django_migrations", "django_session"]

pytestmark = pytest.mark.parametrize("path", [
    "libpq", pytest.param("postgres", marks=pytest.mark.slow)])


def test_it_migrates_writes_and_reads(hosts, serve, path):
    database = hosts.create(path, SECRET)
    seen = tool_json(serve_tools(serve, database).url("writer"), *PROGRAM, "write")
    assert_library(database)
    assert_described(seen, *STOCK_TABLES)
    assert database.query("""SELECT username, codename FROM auth_user_user_permissions
                             JOIN auth_user ON auth_user.id = user_id
                             JOIN auth_permission ON auth_permission.id = permission_id""") == [
        ("ann", "add_book")]


def test_introspection_omits_the_denied_table(hosts, serve, path):
    url = serve_tools(serve, hosts.create(path, LIBRARY)).url("reader")
    seen = tool_json(url, *PROGRAM, "read")
    assert_described(seen)
    assert seen["names"] == ["Bo", "Dikes 😀", "Tides", "Zoë O'Neil"]
    for line in ("name = models.CharField(unique=True, max_length=40)",
                 "author = models.ForeignKey(Author, models.DO_NOTHING)",
                 "price = models.DecimalField(max_digits=10, decimal_places=2)"):
        assert line in seen["models"]
