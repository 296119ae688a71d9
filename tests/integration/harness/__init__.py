"""Real database servers and a real gateway, for the tests, the benchmark and the stress run."""
from .gateway import Gateway, levee
from .pooler import PgBouncer
from .servers import LOGIN, PASSWORD, Database, Hosts, MariaDB, Postgres, dump, pg_tool
from .support import (CASES, CLIENTS, LEVEE, RELEASE_BUILD, ROOT, SANITIZED_BUILD, client_env,
                      free_port, run, shared_data, wait_for)
from .tested_hosts import HOST, KINDS, POSTGRES_KINDS

__all__ = [
    "CASES", "CLIENTS", "Database", "Gateway", "HOST", "Hosts", "KINDS", "LEVEE", "LOGIN",
    "MariaDB", "PASSWORD", "POSTGRES_KINDS", "PgBouncer", "Postgres", "RELEASE_BUILD", "ROOT",
    "SANITIZED_BUILD", "client_env", "dump", "free_port", "levee", "pg_tool", "run",
    "shared_data", "wait_for",
]
