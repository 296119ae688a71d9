"""A running `levee serve`, and the ways that tests reach it."""
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from .servers import pg_tool
from .support import LEVEE, client_env, free_port, run, wait_for

SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|runtime error:")


def levee(*arguments, binary=LEVEE, **options):
    """Runs a command of the binary under test, which must leave no sanitizer report."""
    done = run(binary, *arguments, **options)
    assert not SANITIZER_REPORT.search(done.stderr), done.stderr
    return done


class Gateway:
    """
    A context manager. `rules` (None writes no file) and `section` make the policy; `args` go to
    `levee serve`, after the defaults; `prefix` is a command to run it under. Its data sources are
    those of `odbc_ini`. Leaving fails on any sanitizer report, unless `crashes` is set.
    """

    def __init__(self, rules=(), *, args=(), env=None, binary=LEVEE, prefix=(), odbc_ini="",
                 crashes=False, start=True, **section):
        self.folder = Path(tempfile.mkdtemp(prefix="levee-"))
        self.policy, self.state = self.folder / "policy.json", self.folder / "state"
        self.port = free_port()
        self.binary, self.args, self.prefix, self.crashes = binary, args, prefix, crashes
        (self.folder / "odbc.ini").write_text(odbc_ini)
        self.env = client_env(ODBCINI=self.folder / "odbc.ini", **(env or {}))
        self.process = None
        if rules is not None:
            self.write_policy(rules, **section)
        if start:
            self.start()

    def write_policy(self, rules, **section):
        draft = self.folder / "policy.draft"
        draft.write_text(json.dumps({"proxies": {"odbc": {"rules": list(rules)} | section}}))
        draft.chmod(0o600)
        draft.rename(self.policy)

    def change_policy(self, rules, **section):
        """Returns once the gateway has recorded the new policy."""
        before = len(self.audit("policy"))
        self.write_policy(rules, **section)
        wait_for(lambda: len(self.audit("policy")) > before, "the new policy")

    def start(self):
        command = [*self.prefix, self.binary, "serve", "--policy", self.policy, "--state",
                   self.state, "--listen", f"127.0.0.1:{self.port}", *self.args]
        with open(self.folder / "log", "ab") as log, open(self.folder / "stdout", "ab") as out:
            before = log.tell()
            self.process = subprocess.Popen([str(word) for word in command], env=self.env,
                                            stdin=subprocess.DEVNULL, stdout=out, stderr=log)

        def ready():
            assert self.process.poll() is None, self.log()
            return b"listening on" in (self.folder / "log").read_bytes()[before:]
        wait_for(ready, "the gateway")

    def stop(self):
        """Returns the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def close(self):
        try:
            if self.process:
                self.stop()
                assert self.crashes or not SANITIZER_REPORT.search(self.log()), self.log()
        finally:
            shutil.rmtree(self.folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def audit(self, event=None):
        """The whole records of the current file."""
        lines = (self.state / "audit.jsonl").read_bytes().split(b"\n")[:-1]
        return [record for record in map(json.loads, lines) if event in (None, record["event"])]

    def children(self):
        """The process ids of the sessions."""
        found = run("pgrep", "-x", "levee-session", "-P", self.process.pid)
        return [int(pid) for pid in found.stdout.split()]

    def command(self, *arguments, **options):
        """An operator's command, on this gateway's state folder."""
        return levee(*arguments, "--state", self.state, binary=self.binary, env=self.env, **options)

    def approvals(self, count=1):
        """The pending cards, once there are exactly `count`."""
        def pending():
            cards = json.loads(self.command("approvals", "--json", check=True).stdout)
            return len(cards) == count and [cards]
        return wait_for(pending, f"{count} pending approvals")[0]

    def sandbox_env(self, **extra):
        return client_env(LEVEE_HOST="127.0.0.1", LEVEE_PORT=self.port, **extra)

    def url(self, alias):
        return f"postgresql://agent@127.0.0.1:{self.port}/{alias}"

    def connect(self, alias, autocommit=True, **options):
        """A psycopg 3 connection. Its `notices` collects (SQLSTATE, message) pairs."""
        connection = psycopg.connect(self.url(alias), autocommit=autocommit, **options)
        notices = connection.notices = []
        connection.add_notice_handler(lambda n: notices.append((n.sqlstate, n.message_primary)))
        return connection

    def query(self, alias, sql, parameters=None):
        with self.connect(alias) as connection:
            cursor = connection.execute(sql, parameters)
            return cursor.fetchall() if cursor.description else cursor.statusmessage

    def psql_command(self, alias, *arguments):
        """Errors show their SQLSTATE."""
        return [str(word) for word in (pg_tool("psql"), "-X", "-v", "VERBOSITY=verbose",
                                       *arguments, self.url(alias))]

    def psql(self, alias, *statements, flags=("-At",), **options):
        commands = [word for sql in statements for word in ("-c", sql)]
        return run(*self.psql_command(alias, *flags, *commands), **options)
