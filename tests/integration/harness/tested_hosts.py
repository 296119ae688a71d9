"""The hosts that the suite can run against. LEVEE_TEST_HOST names one, as `./dev hosts` does."""
import dataclasses
import os

from .support import ROOT

# The ways to a host. "postgres" goes through psqlODBC, and "libpq" by URI to the same server.
KINDS = ("postgres", "libpq", "mysql", "sqlite")
POSTGRES_KINDS = ("postgres", "libpq")


@dataclasses.dataclass(frozen=True)
class Host:
    """What differs from Debian's own servers."""

    name: str
    kinds: tuple = KINDS  # a test of any other kind is left out
    by_url: bool = False  # rules reach MariaDB, MySQL and SQLite without ODBC
    program: str = ""  # the server that comes from conda-forge, in place of Debian's
    pool_mode: str = ""  # of a PgBouncer that stands before every PostgreSQL
    dialect: str = ""  # that every rule gets, unless its test chooses one

    def bin_folder(self, program):
        """Where `./dev hosts` has put `program` and its tools, or None for Debian's."""
        if program != self.program:
            return None
        folder = ROOT / "build/hosts" / self.name / "bin"
        assert (folder / program).exists(), f"{self.name} is missing; run ./dev hosts {self.name}"
        return folder


HOSTS = {host.name: host for host in (
    Host("debian"),
    Host("postgresql-16", POSTGRES_KINDS, program="postgres"),
    Host("postgresql-17", POSTGRES_KINDS, program="postgres"),
    Host("postgresql-18", POSTGRES_KINDS, program="postgres"),
    Host("pgbouncer", POSTGRES_KINDS, pool_mode="transaction"),
    Host("mysql-8.4", ("mysql",), program="mysqld", by_url=True),
    Host("urls", ("mysql", "sqlite"), by_url=True),
    Host("generic", ("postgres", "mysql", "sqlite"), dialect="generic"),
)}


def chosen_host():
    name = os.environ.get("LEVEE_TEST_HOST", "debian")
    assert name in HOSTS, f"LEVEE_TEST_HOST must be one of {', '.join(HOSTS)}, not {name}"
    return HOSTS[name]


HOST = chosen_host()
