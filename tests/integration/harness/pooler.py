"""PgBouncer before a PostgreSQL server."""
import contextlib
import socket
import subprocess

from .support import free_port, wait_for


class PgBouncer:
    """Serves every database and login of `server`. `settings` go into its configuration."""

    def __init__(self, server, pool_mode, **settings):
        self.port = free_port()
        self.log_path = server.folder / f"pgbouncer-{self.port}.log"
        settings = {"listen_addr": "127.0.0.1", "listen_port": self.port, "unix_socket_dir": "",
                    "auth_type": "scram-sha-256", "auth_user": "postgres", "pool_mode": pool_mode,
                    "server_round_robin": 1, "server_idle_timeout": 3, "server_login_retry": 0,
                    "max_client_conn": 500, "logfile": self.log_path} | settings
        configuration = server.folder / f"pgbouncer-{self.port}.ini"
        configuration.write_text(
            f"[databases]\n* = host={server.folder} port={server.port}\n[pgbouncer]\n"
            + "".join(f"{key} = {value}\n" for key, value in settings.items()))
        self.process = subprocess.Popen(["/usr/sbin/pgbouncer", "-q", configuration],
                                        stdin=subprocess.DEVNULL, **server.account)
        wait_for(self.answers, "PgBouncer")

    def answers(self):
        assert self.process.poll() is None, "PgBouncer did not start"
        with contextlib.suppress(ConnectionError), socket.create_connection(
                ("127.0.0.1", self.port)):
            return True

    def close(self):
        self.process.kill()
        self.process.wait()
