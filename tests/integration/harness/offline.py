"""Decisions of `levee check --jsonl`."""
import json
import tempfile
from pathlib import Path

from .support import LEVEE, run

DEFAULT_SCHEMAS = {"postgres": "public", "mysql": "app", "sqlite": "main"}


def decide_offline(dialect, statements, **keys):
    """One answer for each statement, under a rule with those keys."""
    rule = {"alias": "db", "hostDsn": "DSN=Unused"} | keys
    with tempfile.TemporaryDirectory(prefix="levee-") as folder:
        policy = Path(folder) / "policy.json"
        policy.write_text(json.dumps({"proxies": {"odbc": {"rules": [rule]}}}))
        policy.chmod(0o600)
        done = run(LEVEE, "check", "--policy", policy, "--alias", "db", "--dialect", dialect,
                   "--default-schema", DEFAULT_SCHEMAS.get(dialect, "dbo"), "--jsonl", check=True,
                   input="".join(json.dumps({"sql": sql}) + "\n" for sql in statements),
                   timeout=900)
    answers = [json.loads(line) for line in done.stdout.split("\n")[:-1]]
    assert len(answers) == len(statements)
    return answers
