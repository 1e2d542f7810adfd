"""Failures and progress, on standard error, and the console for styled results."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from spamnb.errors import NoMessagesError, SpamnbError
from spamnb.notes import note

if TYPE_CHECKING:
    from rich.console import Console

REDRAW_SECONDS = 0.15


class Failures:
    """Names each bad file as it comes, and keeps the status to end with."""

    def __init__(self) -> None:
        self.status = 0

    def __call__(self, error: SpamnbError) -> None:
        note(str(error))
        self.status = self.status or error.status

    @contextmanager
    def explaining_emptiness(self) -> Iterator[None]:
        """If bad files are why there is nothing to work on, they have said all there is to say."""
        try:
            yield
        except NoMessagesError:
            if self.status:
                raise click.exceptions.Exit(self.status) from None
            raise


def console() -> "Console":
    """Text is never read as markup, since much of it comes from mail."""
    from rich.console import Console

    class PipeAware(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # rich would exit 1

    is_terminal = sys.stdout.isatty()
    return PipeAware(
        markup=False,
        emoji=False,
        highlight=False,
        force_terminal=is_terminal,
        width=None if is_terminal else 400,
    )


@contextmanager
def progress(doing: str, wanted: bool = True) -> Iterator[Callable[[int], None]]:
    """Counts messages on a terminal. It draws with no thread, since workers are forked."""
    if not (wanted and sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = (doing, BarColumn(), "{task.completed:,.0f} messages", TimeElapsedColumn())
    bar = Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    )
    task, drawn = bar.add_task(doing, total=None), time.monotonic()

    def advance(count: int) -> None:
        nonlocal drawn
        bar.advance(task, count)
        if time.monotonic() - drawn > REDRAW_SECONDS:
            bar.start()
            bar.refresh()
            drawn = time.monotonic()

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
