"""PostgreSQL's protocol by hand, for what no client library lets a test say."""
import socket
import struct

SYNC, FLUSH, TERMINATE = b"S\0\0\0\4", b"H\0\0\0\4", b"X\0\0\0\4"
SSL_REQUEST, GSS_REQUEST = struct.pack("!II", 8, 80877103), struct.pack("!II", 8, 80877104)


def message(kind, *parts):
    body = b"".join(part.encode() + b"\0" if isinstance(part, str) else part for part in parts)
    return kind.encode() + struct.pack("!I", len(body) + 4) + body


def counted(code, items):
    return struct.pack(f"!H{len(items)}{code}", len(items), *items)


def startup(database, version=3 << 16, **options):
    pairs = {"user": "agent", "database": database} | options
    return message("", struct.pack("!I", version), *sum(pairs.items(), ()), "")


def query(sql):
    return message("Q", sql)


def parse(sql, name="", types=()):
    return message("P", name, sql, counted("I", types))


def row(values):
    """The reverse of `cells`."""
    data = [b"\xff" * 4 if value is None else struct.pack("!I", len(value)) + value
            for value in values]
    return struct.pack("!H", len(values)) + b"".join(data)


def bind(*values, statement="", portal="", formats=(), results=()):
    return message("B", portal, statement, counted("H", formats), row(values),
                   counted("H", results))


def describe(kind, name=""):
    return message("D", kind.encode(), name)


def execute(portal="", rows=0):
    return message("E", portal, struct.pack("!I", rows))


def close(kind, name=""):
    return message("C", kind.encode(), name)


def fields(body):
    """Of an error or a notice."""
    return {part[:1].decode(): part[1:].decode() for part in body.split(b"\0") if part}


def cells(body):
    """Of a row: bytes, or None for NULL."""
    values, at = [], 2
    while at < len(body):
        (length,) = struct.unpack_from("!i", body, at)
        values.append(None if length < 0 else body[at + 4:at + 4 + length])
        at += 4 + max(length, 0)
    return values


def columns(body):
    """Of a description of rows: each name and type."""
    found, at = [], 2
    while at < len(body):
        end = body.index(0, at)
        found.append((body[at:end], struct.unpack_from("!I", body, end + 7)[0]))
        at = end + 19
    return found


def summary(kind, body):
    """A reply as short text: 'E 42501', 'C SELECT 1', 'D 1|a', 'Z I', or its bare letter."""
    if kind in "EN":
        return f"{kind} {fields(body)['C']}"
    if kind in "CZ":
        return f"{kind} {body.rstrip(bytes(1)).decode()}"
    if kind != "D":
        return kind
    return "D " + "|".join("NULL" if cell is None else cell.decode("latin-1")
                           for cell in cells(body))


class Wire:
    """A context manager. With a database, it is connected and ready."""

    def __init__(self, port, database=None, **options):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = self.socket.makefile("rb")
        self.greeting = database and self.exchange(startup(database, **options))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.socket.close()

    def send(self, *messages):
        self.socket.sendall(b"".join(messages))

    def read(self, until="Z"):
        """(kind, body) pairs up to one of the kinds in `until`, or the end of the connection."""
        replies = []
        while header := self.input.read(5):
            kind, length = struct.unpack("!cI", header)
            replies.append((kind.decode(), self.input.read(length - 4)))
            if kind.decode() in until:
                break
        return replies

    def exchange(self, *messages, until="Z"):
        self.send(*messages)
        return self.read(until)

    def ask(self, *messages, until="Z"):
        return [summary(*reply) for reply in self.exchange(*messages, until=until)]
