"""Serve the spamd protocol on a socket, with a thread for each open connection."""

import errno
import io
import os
import selectors
import socket
import stat
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from spamnb.delivery import spamd
from spamnb.delivery.live_model import LiveModel
from spamnb.delivery.spamd import RefusedError, Request
from spamnb.errors import SpamnbError, TryAgainError, UsageError, from_os_error

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

MAX_CONNECTIONS = 256
SCORING_THREADS = 2
IDLE_SECONDS = 30
REQUEST_SECONDS = 120
MAX_HEADER_LINES, MAX_LINE_BYTES = 100, 4096


@contextmanager
def unix_listener(path: str, mode: int) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as listener:
        mask = os.umask(0o777 & ~mode)
        try:
            clear_stale_socket(path)
            listener.bind(path)
        except OSError as error:
            raise from_os_error(error, path) from None
        finally:
            os.umask(mask)
        try:
            listener.listen(socket.SOMAXCONN)
            yield listener
        finally:
            with suppress(OSError):
                os.unlink(path)


def clear_stale_socket(path: str) -> None:
    if not os.path.lexists(path):
        return
    if not stat.S_ISSOCK(os.lstat(path).st_mode):
        raise UsageError(f"{path} exists and is not a socket; choose another path")
    with socket.socket(socket.AF_UNIX) as probe:
        if probe.connect_ex(path) != errno.ECONNREFUSED:
            raise TryAgainError(f"{path} is in use; stop that server, or choose another path")
    os.unlink(path)


def tcp_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        raise from_os_error(error, f"{host} port {port}") from None


class Timed(io.RawIOBase):
    """Reads from a client that may neither fall silent nor trickle for ever."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection, self.deadline = connection, time.monotonic() + REQUEST_SECONDS

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if time.monotonic() > self.deadline:
            raise TimeoutError
        return self.connection.recv_into(buffer)


class Server:
    def __init__(self, model: LiveModel, allow_learn: bool, note: Callable[[str], None]) -> None:
        self.model, self.note = model, note
        self.teach = model.teach if allow_learn else None
        # More would only fight for the interpreter's lock.
        self.scorers = ThreadPoolExecutor(SCORING_THREADS)
        self.room = threading.Semaphore(MAX_CONNECTIONS)

    def run(self, listener: socket.socket, stop: socket.socket) -> None:
        """Until `stop` can be read; then the requests in hand are finished."""
        listener.setblocking(False)
        with selectors.DefaultSelector() as events, ThreadPoolExecutor(MAX_CONNECTIONS) as threads:
            events.register(listener, selectors.EVENT_READ)
            events.register(stop, selectors.EVENT_READ)
            while all(key.fileobj is listener for key, _ in events.select()):
                self.accept(listener, threads)
            for _ in range(socket.SOMAXCONN):  # these had connected already
                if not self.accept(listener, threads):
                    break
            listener.close()
        self.scorers.shutdown()
        self.model.finish()

    def accept(self, listener: socket.socket, threads: ThreadPoolExecutor) -> bool:
        try:
            connection, _ = listener.accept()
        except OSError:
            return False
        if self.room.acquire(blocking=False):
            threads.submit(self.attend, connection)
        else:
            with connection, suppress(OSError):
                connection.send(RefusedError(spamd.TRY_AGAIN, "Too many connections").reply)
        return True

    def attend(self, connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError):
                connection.settimeout(IDLE_SECONDS)
                connection.sendall(self.reply_to(io.BufferedReader(Timed(connection), 1 << 16)))
        finally:
            self.room.release()

    def reply_to(self, client: io.BufferedReader) -> bytes:
        try:
            return self.answer(client)
        except RefusedError as refusal:
            return refusal.reply
        except TimeoutError:
            return RefusedError(spamd.TIMEOUT, "Timeout").reply
        except ConnectionError:
            return b""
        except Exception as error:  # on an error line, clients keep or defer the mail
            self.note(
                str(error) if isinstance(error, SpamnbError) else f"a request failed: {error!r}"
            )
            return RefusedError(spamd.SOFTWARE, "The request failed; see the server's log").reply

    def answer(self, client: io.BufferedReader) -> bytes:
        request = Request.opened_by(client.readline(MAX_LINE_BYTES))
        if request.verb in ("PING", "SKIP"):
            return spamd.PONG if request.verb == "PING" else b""
        for _ in range(MAX_HEADER_LINES):
            name, colon, value = client.readline(MAX_LINE_BYTES).decode("latin-1").partition(":")
            if not colon:
                break
            request.headers[name.lower()] = value.strip()
        if name not in ("\r\n", "\n"):
            raise RefusedError(spamd.PROTOCOL, "Bad header line")
        length = request.length
        message = request.message(
            client.read(spamd.MAX_REQUEST_BYTES + 1 if length is None else length)
        )
        if request.verb == "TELL":
            return spamd.tell(request, message, self.teach)
        return self.scorers.submit(self.check, request, message).result()

    def check(self, request: Request, message: bytes) -> bytes:
        return spamd.check(request, message, self.model.current())
