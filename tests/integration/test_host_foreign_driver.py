"""A driver that names an engine, but does not use the client library that Levee guards it by."""
from pathlib import Path

import psycopg
import pytest

from harness import run

# SQLite's real driver, which gives another answer when asked for the engine's name.
RENAMED_DRIVER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sqlext.h>
#include <stdio.h>

SQLRETURN SQLGetInfo(SQLHDBC connection, SQLUSMALLINT type, SQLPOINTER value, SQLSMALLINT size,
                     SQLSMALLINT *length)
{
    __typeof__(SQLGetInfo) *real = dlsym(dlopen(REAL, RTLD_NOW), "SQLGetInfo");

    if (type != SQL_DBMS_NAME)
        return real(connection, type, value, size, length);
    int written = snprintf(value, size, "%s", ENGINE);
    if (length)
        *length = written;
    return SQL_SUCCESS;
}
"""


@pytest.mark.parametrize("engine", ["PostgreSQL", "MySQL"])
def test_a_refusal_that_offers_the_generic_dialect_says_what_it_costs(serve, tmp_path, engine):
    real, = Path("/usr/lib").glob("*/odbc/libsqlite3odbc.so")
    driver, file = tmp_path / "renamed.so", tmp_path / "empty.db"
    file.touch()
    run("gcc", "-shared", "-fPIC", f'-DENGINE="{engine}"', f'-DREAL="{real}"', "-o", driver,
        "-xc", "-", "-xnone", "-Wl,--no-as-needed", real, f"-Wl,-rpath,{real.parent}",
        input=RENAMED_DRIVER, check=True)
    gateway = serve([{"alias": "foreign", "hostDsn": f"Driver={driver};Database={file}"}])
    with pytest.raises(psycopg.OperationalError):
        gateway.query("foreign", "SELECT 1")
    assert "driver does not use" in str(gateway.audit())
    assert "generic would connect, but it turns function checks" in str(gateway.audit())
