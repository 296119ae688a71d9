"""A TCP relay on loopback that shows what Levee sends to a host, and in how many round trips."""
import contextlib
import select
import socket
import threading


class Relay:
    """`port` leads to `far_port`. `connections` holds, for each one, what its client sent: an item
    for each flight, which ends when the server answers."""

    def __init__(self, far_port):
        self.far_port, self.connections = far_port, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, flights = self.listener.accept()[0], []
                self.connections.append(flights)
                threading.Thread(target=self.relay, args=[near, flights], daemon=True).start()

    def relay(self, near, flights):
        with near, socket.create_connection(("127.0.0.1", self.far_port)) as far:
            last = far
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with contextlib.suppress(OSError):
                while data := (source := select.select([near, far], [], [])[0][0]).recv(1 << 20):
                    if source is near:
                        flights.append(flights.pop() + data if last is near else data)
                    last = source
                    (far if source is near else near).sendall(data)

    def sent(self):
        return b"".join(flight for flights in self.connections for flight in flights)

    @contextlib.contextmanager
    def flights(self):
        """Yields a list that ends up with the newest connection's flights during the block."""
        flights, during = self.connections[-1], []
        before = len(flights)
        yield during
        during += flights[before:]
