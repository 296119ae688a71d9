"""Looking at a gateway from outside: its processes, its HTTP listeners, and waiting clients."""
import contextlib
import http.client
import json
import os
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from .support import run


def helpers(gateway, name):
    """The process ids of the supervisor's children of that name."""
    return [int(pid) for pid in run("pgrep", "-x", "-P", gateway.process.pid, name).stdout.split()]


def is_alive(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    return False


def descriptors(pid):
    """What each open descriptor of a process leads to, by number."""
    targets = {}
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets[int(link.name)] = os.readlink(link)
    return targets


def status(gateway):
    return json.loads(gateway.command("status", "--json", check=True).stdout)


def fetch(port, path, method="GET", **headers):
    """The response, with its body in `text`."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as client:
        client.request(method, path, headers=headers)
        response = client.getresponse()
        response.text = response.read().decode()
        return response


def in_background(function, *arguments):
    """A future for a call that will wait."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(function, *arguments)
    pool.shutdown(wait=False)
    return future


def error_of(future):
    with pytest.raises(psycopg.Error) as caught:
        future.result(30)
    return caught.value


def startup_packet(alias):
    body = struct.pack("!I", 3 << 16) + f"user\0agent\0database\0{alias}\0\0".encode()
    return struct.pack("!I", len(body) + 4) + body


def dial(gateway, first_bytes=b""):
    client = socket.create_connection(("127.0.0.1", gateway.port), timeout=30)
    client.sendall(first_bytes)
    return client


def refusal(client):
    """The SQLSTATE and message of the ErrorResponse that ends a socket's stream."""
    with client, client.makefile("rb") as stream:
        while (header := stream.read(5)):
            body = stream.read(struct.unpack("!I", header[1:])[0] - 4)
            if header.startswith(b"E"):
                fields = {field[:1]: field[1:].decode() for field in body.split(b"\0")}
                return fields[b"C"], fields[b"M"]
    return None
