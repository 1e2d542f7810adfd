"""spamnb watch"""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial

import click

from spamnb.accounts.account import Login
from spamnb.accounts.sorting import Sorting
from spamnb.cli import options
from spamnb.cli.output import progress
from spamnb.jobs.scanning import Scan
from spamnb.jobs.watching import Watch
from spamnb.notes import note
from spamnb.store.paths import model_path

GRACE_SECONDS, REPEAT_SECONDS = 3, 10


class Stopper:
    """Turns a signal into KeyboardInterrupt. Stopping is safe anywhere, but a move that is under
    way gets a moment to end and be logged."""

    def __init__(self) -> None:
        self.is_finishing = self.is_asked = False
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGALRM):
            signal.signal(number, self.stop)

    def stop(self, *_: object) -> None:
        may_wait, self.is_asked = self.is_finishing and not self.is_asked, True
        # Python drops an exception that lands in a destructor, so the alarm repeats it.
        signal.alarm(GRACE_SECONDS if may_wait else REPEAT_SECONDS)
        if not may_wait:
            raise KeyboardInterrupt

    @contextmanager
    def finishing(self) -> Iterator[None]:
        self.is_finishing = True
        try:
            yield
        finally:
            self.is_finishing = False
            if self.is_asked:
                self.stop()


@click.command()
@click.argument("account", type=options.PATH)
@options.model
@options.targets
@options.account
@options.expire
@options.login
@options.as_one("login", Login)
def watch(
    account: str,
    model: str | None,
    to: str | None,
    unsure_to: str | None,
    junk: tuple[str, ...],
    exclude: tuple[str, ...],
    since: datetime | None,
    expire: float | None,
    login: Login,
) -> None:
    """Learn an account, then filter it and learn from your moves until stopped.

    ACCOUNT is a Maildir or an imaps:// address. Spam that arrives after the first start is moved
    to the junk folder. Each move and each correction is a line on standard error.

    \b
    Example:
      spamnb watch imaps://me@example.com@mail.example.com
      spamnb watch --unsure-to Unsure ~/Maildir
    """
    path = model_path(model, to_write=True)
    scan = Scan(junk, exclude, since.timestamp() if since else None, expire, login)
    sorting = Sorting(to, unsure_to, junk=junk, excluded=exclude, is_watching=True)
    with suppress(KeyboardInterrupt):
        finishing = Stopper().finishing
        Watch(path, account, scan, sorting, note, finishing, partial(progress, "Learning")).run()
