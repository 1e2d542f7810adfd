"""spamnb serve"""

import ctypes
import signal
import socket
import subprocess
import sys
from functools import partial

import click

from spamnb.cli import options
from spamnb.delivery.live_model import LiveModel
from spamnb.delivery.server import Server, tcp_listener, unix_listener
from spamnb.errors import UsageError
from spamnb.notes import note
from spamnb.store.paths import model_path

M_ARENA_MAX = -8  # from glibc's malloc.h


def use_one_heap() -> None:
    """glibc gives threads a heap each, and each would grow to the largest mail that it met."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, 1)


def octal(text: str) -> int:
    if not 0 <= int(text, 8) <= 0o777:
        raise ValueError("give a mode such as 660.")
    return int(text, 8)


@click.command()
@options.model
@click.option("--socket", "path", type=options.PATH, help="Listen on this Unix socket.")
@click.option(
    "--socket-mode", type=octal, default="600", metavar="MODE", help="Who may use it (600)."
)
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Or on this TCP port,")
@click.option("--host", default="127.0.0.1", metavar="H", help="of this address (127.0.0.1).")
@click.option("--allow-learn", is_flag=True, help="Let clients train the model (spamc -L).")
def serve(
    model: str | None,
    path: str | None,
    socket_mode: int,
    port: int | None,
    host: str,
    allow_learn: bool,
) -> None:
    """Answer spamc and Exim as SpamAssassin's spamd would.

    It picks up a new model by itself, and finishes its requests on SIGTERM.

    \b
    Example:
      spamnb serve --socket ~/.spamnb.sock &
      spamc -U ~/.spamnb.sock < message.eml
    """
    if (path is None) == (port is None):
        raise UsageError("say where to listen: give either --socket PATH or --port N")
    use_one_heap()
    file = model_path(model)
    # In a process of its own, a refit holds up no request and gives its memory back.
    command = [sys.executable, "-P", "-m", "spamnb", "train", "--quiet", "--model", file]
    refit = partial(subprocess.call, command, stdin=subprocess.DEVNULL, start_new_session=True)
    server = Server(LiveModel(file, refit, note), allow_learn, note)
    stop, signalled = socket.socketpair()
    signalled.setblocking(False)
    signal.set_wakeup_fd(signalled.fileno())
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    with unix_listener(path, socket_mode) if path else tcp_listener(host, port or 0) as listener:
        note(f"serving {file} on {path or f'{host} port {listener.getsockname()[1]}'}")
        server.run(listener, stop)
