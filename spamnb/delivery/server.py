"""A server that knows no protocol: a thread for each connection, and limits on number and time."""

import io
import resource
import selectors
import socket
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

MAX_CONNECTIONS = 512
IDLE_SECONDS = 30
REQUEST_SECONDS = 120
STOPPING_SECONDS = 5


class Connection(io.RawIOBase):
    """A client, who may neither fall silent nor trickle for ever: either raises TimeoutError."""

    def __init__(self, client: socket.socket) -> None:
        self.socket = client
        self.is_cut_off = False
        self.acknowledges = client.family != socket.AF_UNIX and hasattr(socket, "TCP_QUICKACK")
        self.allow(REQUEST_SECONDS, IDLE_SECONDS)

    def allow(self, seconds: float, idle_seconds: float) -> None:
        """Start the clock anew."""
        self.deadline = time.monotonic() + seconds
        if idle_seconds != self.socket.gettimeout():
            self.socket.settimeout(idle_seconds)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if self.acknowledges:  # else TCP waits 40 ms for our answer, and the client for TCP
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        size = self.socket.recv_into(buffer)
        if self.is_cut_off or time.monotonic() > self.deadline:
            raise TimeoutError
        return size

    def send(self, pieces: Iterable[bytes]) -> None:
        deadline = time.monotonic() + REQUEST_SECONDS
        for piece in pieces:
            if time.monotonic() > deadline:
                raise TimeoutError
            self.socket.sendall(piece)

    def cut_off(self) -> None:
        """Wait for no more. A request that is already whole still gets its answer."""
        self.is_cut_off = True
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RD)


class Speaker(Protocol):
    """What the server needs of a protocol."""

    busy_reply: bytes  # for a client that there is no room for

    def attend(self, connection: Connection) -> None: ...


class Server:
    def __init__(self, speaker: Speaker, note: Callable[[str], None]) -> None:
        self.speaker, self.note = speaker, note
        self.threads = ThreadPoolExecutor(MAX_CONNECTIONS)
        self.connections: set[Connection] = set()
        self.changed = threading.Condition()
        # Each connection may have a spool file too, and the usual limit is 1,024 in all.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4 * MAX_CONNECTIONS), hard))

    def run(self, listener: socket.socket, stop: socket.socket) -> None:
        """Take connections until `stop` can be read."""
        listener.setblocking(False)
        with selectors.DefaultSelector() as events:
            events.register(listener, selectors.EVENT_READ)
            events.register(stop, selectors.EVENT_READ)
            while all(key.fileobj is listener for key, _ in events.select()):
                self.accept(listener)
        for _ in range(socket.SOMAXCONN):  # these had connected already
            if not self.accept(listener):
                break

    def finish(self) -> None:
        """Answer the requests in hand. Clients get a few seconds to complete theirs."""
        with self.changed:
            self.changed.wait_for(lambda: not self.connections, STOPPING_SECONDS)
            for connection in self.connections:
                connection.cut_off()
        self.threads.shutdown()

    def accept(self, listener: socket.socket) -> bool:
        try:
            client, _ = listener.accept()
        except OSError:
            return False
        if len(self.connections) < MAX_CONNECTIONS:
            connection = Connection(client)
            with self.changed:
                self.connections.add(connection)
            self.threads.submit(self.attend, connection)
        else:
            self.note(f"turned a client away: {MAX_CONNECTIONS} connections are open")
            with client, suppress(OSError):
                client.send(self.speaker.busy_reply)
        return True

    def attend(self, connection: Connection) -> None:
        try:
            with suppress(ConnectionError, TimeoutError):
                self.speaker.attend(connection)
        except Exception as error:
            self.note(f"dropped a connection: {error!r}")
        finally:
            with self.changed:
                self.connections.remove(connection)
                self.changed.notify()
            connection.socket.close()
