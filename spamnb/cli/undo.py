"""spamnb undo"""

from datetime import datetime

import click

from spamnb.accounts.account import Login
from spamnb.cli import options
from spamnb.cli.output import Failures
from spamnb.errors import UsageError
from spamnb.jobs import undoing
from spamnb.notes import note
from spamnb.printable import printable
from spamnb.sources.reader import Reader
from spamnb.store.history import KEPT_DAYS, Run
from spamnb.store.paths import model_path


@click.command()
@click.argument("run", type=int, required=False)
@options.model
@click.option(
    "--list", "only_list", is_flag=True, help=f"Show the runs of the last {KEPT_DAYS} days."
)
@options.login
@options.as_one("login", Login)
def undo(run: int | None, model: str | None, only_list: bool, login: Login) -> int:
    """Take back a run of train or sort, or a batch of watch.

    Labels and settings return to what they were, and moved mail goes back. Later lessons and your
    own later moves are kept. With no RUN, it is the last that was not a routine scan of an account.

    \b
    Example:
      spamnb undo
      spamnb undo --list
    """
    path, failures = model_path(model, to_write=True), Failures()
    if only_list:
        if run is not None:
            raise UsageError("--list shows every run; leave out the number, or leave out --list")
        runs = undoing.recent_runs(path)
        for own in runs:
            remark = " (undone)" if own.is_undone else " (routine)" if own.is_routine else ""
            click.echo(printable(f"{own.number:4}  {described(own)}{remark}"))
        if not runs:
            note(f"no run has changed anything in the last {KEPT_DAYS} days")
        return 0
    undone, done = undoing.undo(path, run, login, Reader(note, failures))
    counts = "; ".join(f"{count:,} {what}" for what, count in done.items())
    click.echo(printable(f"Undid run {undone.number}, {described(undone)}."))
    click.echo(printable(f"{counts or 'Nothing of it was left to take back'}."))
    return failures.status


def described(run: Run) -> str:
    return f"{datetime.fromtimestamp(run.moment):%Y-%m-%d %H:%M}  {run.command}: {run.summary}"
