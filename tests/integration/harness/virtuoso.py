"""Virtuoso, an engine that only the generic adapter serves."""
import signal
from pathlib import Path

import pyodbc

from .servers import LOGIN, PASSWORD, Server, fetch

# Without a section [HTTPServer] it serves no HTTP.
SETTINGS = """
[Database]
DatabaseFile = data.db
TransactionFile = data.trx
ErrorLogFile = errors.log
[Parameters]
ServerPort = 127.0.0.1:{port}
DisableUnixSocket = 1
CaseMode = 2
NumberOfBuffers = 2000
CheckpointInterval = 0
CheckpointSyncMode = 0
SchedulerInterval = 0
"""


class Virtuoso(Server):
    stop_signal = signal.SIGKILL

    def initialise(self):
        (self.folder / "virtuoso.ini").write_text(SETTINGS.format(port=self.port))

    def command(self):
        return ["virtuoso-t", "+foreground", "+configfile", "virtuoso.ini"]

    def answers(self):
        assert self.process.poll() is None, self.log()
        return "Server online" in self.log()

    def create_login(self):
        self.admin(f"USER_CREATE('{LOGIN}', '{PASSWORD}')")

    def dsn(self, user=LOGIN, password=PASSWORD):
        """Debian registers no name for the driver. With password=None it holds none."""
        library, = Path("/usr/lib").glob("*/odbc/virtodbc_r.so")
        return (f"Driver={library};Host=127.0.0.1:{self.port};UID={user}"
                + (f";PWD={password}" if password else ""))

    def connect(self, database=None, admin=False):
        dsn = self.dsn("dba", "dba") if admin else self.dsn()
        connection = pyodbc.connect(dsn, autocommit=True)
        connection.setdecoding(pyodbc.SQL_CHAR, "utf-8")
        connection.setdecoding(pyodbc.SQL_WCHAR, "utf-32le", ctype=pyodbc.SQL_WCHAR)
        return connection

    def query(self, sql):
        return [tuple(row) for row in fetch(self.connect(), sql)]
