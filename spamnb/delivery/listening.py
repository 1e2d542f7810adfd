"""Open the socket that a server listens on."""

import errno
import os
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spamnb.errors import TryAgainError, UsageError, from_os_error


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
