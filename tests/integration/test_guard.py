"""`levee guard` as a hook and as a command. The guard only reads what it is given."""
import json

import pytest

from harness import client_env, levee


@pytest.mark.parametrize("words, status", [
    (["cat a | sudo mysql"], 2), (["sudo", "-u", "pg", "psql"], 2), (["sh", "-c", "ls; psql"], 2),
    (["ls", "|", "psql"], 2), (["env", "A=b c", "psql"], 2), (["levee", "approve", "1"], 2),
    (["echo psql"], 0), (["echo", "it's; psql"], 0), (["grep", "--help", "psql"], 0)])
def test_arguments_are_shell_text_or_a_program_with_its_words(words, status):
    done = levee("guard", "--", *words)
    assert (done.returncode, done.stdout, bool(done.stderr)) == (status, "", bool(status))


@pytest.mark.parametrize("request_body, status", [
    ({"tool_name": "Bash", "tool_input": {"command": "ls && sqlite3 a.db"}}, 2),
    ({"tool_input": {"command": ["bash", "-lc", "sqlite3 a.db"]}}, 2),
    ({"command": "sqlite3"}, 2), ({"toolArgs": json.dumps({"command": "sqlite3"})}, 2),
    ({"tool_input": {"command": "man sqlite3", "description": "sqlite3"}}, 0),
    ({"tool_input": {"command": "printf '\\u0000'"}}, 0),
    ({"tool_name": "Write", "tool_input": {"content": "sqlite3"}}, 0)])
def test_a_hooks_command_is_judged_and_other_tools_pass(request_body, status):
    done = levee("guard", input=json.dumps(request_body))
    assert (done.returncode, "sqlite3 is a database client" in done.stderr) == (status, status == 2)


@pytest.mark.parametrize("text", ["", "psql", "[]", "{} {}", '{"command": 1}',
                                  '{"command": "ls\\u0000; psql"}'])
def test_input_that_cannot_be_read_blocks(text):
    done = levee("guard", input=text)
    assert done.returncode == 2 and "not a hook's JSON" in done.stderr


def test_allow_proxy_follows_the_sandboxs_variables():
    env = client_env(LEVEE_HOST="/run/levee", LEVEE_PORT=6000)
    assert levee("guard", "--allow-proxy", "psql -h /run/levee -p 6000 a", env=env).returncode == 0
    done = levee("guard", "--allow-proxy", "psql -h 127.0.0.1 -p 5544 a", env=env)
    assert done.returncode == 2 and "psql -h /run/levee -p 6000 ALIAS" in done.stderr


def test_a_question_passes_and_a_frameworks_console_does_not():
    assert levee("guard", "--", "psql", "--version").returncode == 0
    for command, named in [("python manage.py dbshell", "manage.py dbshell"),
                           ("bundle exec rails dbconsole", "rails dbconsole"),
                           ("python -m pgcli", "pgcli")]:
        done = levee("guard", "--", command)
        assert done.returncode == 2 and f"{named} is a database client" in done.stderr


def test_the_command_is_never_run(tmp_path):
    assert levee("guard", "--", f"touch {tmp_path}/a $(touch {tmp_path}/b)").returncode == 0
    assert list(tmp_path.iterdir()) == []
