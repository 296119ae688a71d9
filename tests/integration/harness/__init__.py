"""Real database servers and a real gateway, for the tests, the benchmark and the stress run."""
from .gateway import Gateway, levee
from .servers import KINDS, LOGIN, PASSWORD, Database, Hosts, MariaDB, Postgres, pg_tool
from .support import (CASES, CLIENTS, LEVEE, RELEASE_BUILD, ROOT, SANITIZED_BUILD, client_env,
                      free_port, run, shared_data, wait_for)

__all__ = [
    "CASES", "CLIENTS", "Database", "Gateway", "Hosts", "KINDS", "LEVEE", "LOGIN", "MariaDB",
    "PASSWORD", "Postgres", "RELEASE_BUILD", "ROOT", "SANITIZED_BUILD", "client_env", "free_port",
    "levee", "pg_tool", "run", "shared_data", "wait_for",
]
