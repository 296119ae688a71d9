"""What is installed, and that the manual and the completion keep up with --help."""
import re

import pytest

from harness import RELEASE_BUILD, ROOT, client_env, levee, run

MANUAL = ROOT / "packaging/levee.1"
FLAG = re.compile(r"--[a-z][a-z-]*")


@pytest.fixture(scope="module")
def flags():
    """For each command, the flags that its --help explains."""
    commands = re.findall(r"^  ([a-z-]+)  +\w", levee("--help", check=True).stdout, re.M)
    assert {"serve", "odbc-setup", "guard"} <= set(commands)
    explained = re.compile(r"^ +(?:-\w, )?(--[a-z-]+)", re.M)
    return {command: {"--help", *explained.findall(levee(command, "--help", check=True).stdout)}
            for command in commands}


def complete(*words):
    script = ('. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              '_levee "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
    return set(run("bash", "-c", script, ROOT / "packaging/levee.bash", RELEASE_BUILD / "levee",
                   *words, check=True).stdout.split())


def test_the_manual_has_every_command_with_exactly_its_flags(flags):
    sections = re.findall(r"^\.SS levee (\S+).*?\n(.*?)(?=^\.S[SH])",
                          MANUAL.read_text().replace("\\-", "-"), re.M | re.S)
    assert {command: {"--help", *FLAG.findall(" ".join(re.findall(r"^\.TP\n(.*)", text, re.M)))}
            for command, text in sections} == flags


def test_completion_offers_every_command_and_flag(flags):
    assert complete("") == set(flags) | {"--help", "--version"}
    assert {command: complete(command, "--") for command in flags} == flags
    assert complete("add", "--access", "s") == {"super"}
    assert complete("audit", "v") == {"verify"}


def test_an_installed_levee_finds_its_own_driver(tmp_path):
    run("cmake", "--install", RELEASE_BUILD, "--prefix", tmp_path / "usr", check=True)
    for name in ("share/man/man1/levee.1.gz", "share/bash-completion/completions/levee",
                 "lib/systemd/system/levee.service", "share/doc/levee/docs/audit.md",
                 "share/doc/levee/README.md"):
        assert (tmp_path / "usr" / name).stat().st_size
    levee("odbc-setup", "sales", binary=tmp_path / "usr/bin/levee", check=True,
          env=client_env(ODBCSYSINI=tmp_path, ODBCINI=tmp_path / "odbc.ini"))
    assert f"{tmp_path}/usr/lib/levee/libleveeodbc.so" in (tmp_path / "odbcinst.ini").read_text()
