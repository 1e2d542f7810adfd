"""spamnb serve"""

import re
import signal
import socket

import click

from spamnb.cli import options
from spamnb.delivery.listening import tcp_listener, unix_listener
from spamnb.delivery.log import Log
from spamnb.delivery.milter import Milter
from spamnb.delivery.models import Models, UserPattern
from spamnb.delivery.server import Server
from spamnb.delivery.service import Service
from spamnb.delivery.spamd import Spamd
from spamnb.errors import UsageError
from spamnb.notes import note
from spamnb.store.paths import model_path


def octal(text: str) -> int:
    if not re.fullmatch("0*[0-7]{1,3}", text):
        raise click.BadParameter("give a mode such as 660.")
    return int(text, 8)


@click.command()
@options.model
@click.option(
    "--socket",
    "path",
    type=options.PATH,
    callback=options.not_empty,
    help="Listen on this Unix socket.",
)
@click.option(
    "--socket-mode", type=octal, default="600", metavar="MODE", help="Who may use it (600)."
)
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="Or listen on this TCP port."
)
@click.option(
    "--host",
    default="127.0.0.1",
    callback=options.not_empty,
    metavar="H",
    help="The port's address (127.0.0.1).",
)
@click.option("--allow-learn", is_flag=True, help="Let clients train the model (spamc -L).")
@click.option("--users", metavar="PATTERN", help="Each user's model, with %u for the name.")
@click.option("--milter", is_flag=True, help="Speak the milter protocol, for Postfix.")
@click.option("--reject-threshold", type=float, metavar="P", help="As a milter, refuse from P up.")
@click.option("-q", "--quiet", is_flag=True, help="Log no requests, only what is wrong.")
def serve(
    model: str | None,
    path: str | None,
    socket_mode: int,
    port: int | None,
    host: str,
    allow_learn: bool,
    users: str | None,
    milter: bool,
    reject_threshold: float | None,
    quiet: bool,
) -> None:
    """Answer spamc and Exim as SpamAssassin's spamd would, or Postfix as a milter.

    It picks up a new model by itself, and finishes its requests on SIGTERM.

    \b
    Example:
      spamnb serve --socket ~/.spamnb.sock &
      spamc -U ~/.spamnb.sock < message.eml
      spamnb serve --milter --port 7830
    """
    if (path is None) == (port is None):
        raise UsageError("say where to listen: give either --socket PATH or --port N")
    if milter and (users is not None or allow_learn):
        raise UsageError(
            "a milter gives all recipients one verdict and cannot learn;"
            " run a second `spamnb serve` for --users or --allow-learn"
        )
    if reject_threshold is not None and not milter:
        raise UsageError("only a milter can refuse mail; add --milter to --reject-threshold")
    if reject_threshold is not None and not 0 < reject_threshold <= 1:
        raise UsageError("--reject-threshold is a probability above 0 and up to 1, such as 0.9999")
    log = Log(note, quiet)
    pattern = None if users is None else UserPattern(users)
    models = Models(model_path(model, to_write=allow_learn), pattern, log.note)
    service = Service(models, log, reject_threshold)
    server = Server(Milter(service) if milter else Spamd(service, allow_learn), log.note)
    stop, signalled = socket.socketpair()
    signalled.setblocking(False)
    signal.set_wakeup_fd(signalled.fileno())
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    with unix_listener(path, socket_mode) if path else tcp_listener(host, port or 0) as listener:
        if not quiet or port == 0:  # the system chose that port, so nobody knows it yet
            note(f"serving {models.path} on {path or f'{host} port {listener.getsockname()[1]}'}")
        server.run(listener, stop)
    server.finish()
    service.finish()
