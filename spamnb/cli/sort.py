"""spamnb sort"""

import click

from spamnb.accounts.account import Login
from spamnb.accounts.opening import open_account
from spamnb.accounts.sorting import Sorting, sort_inbox
from spamnb.classifying.opening import spam_filter_at
from spamnb.cli import options
from spamnb.cli.output import Failures
from spamnb.cli.results import TextWriter
from spamnb.notes import note
from spamnb.sources.reader import Reader
from spamnb.store.paths import model_path


@click.command()
@click.argument("account", type=options.PATH)
@options.model
@options.targets
@options.login
@options.as_one("login", Login)
@options.dry_run
def sort(
    account: str,
    model: str | None,
    to: str | None,
    unsure_to: str | None,
    login: Login,
    dry_run: bool,
) -> int:
    """Move the spam among unread mail to the junk folder.

    ACCOUNT is a Maildir or an imaps:// address. It prints where each mail that it moved now is. It
    deletes nothing, and leaves alone a mail that you flagged, moved back or taught as ham.

    \b
    Example:
      mbsync -a && spamnb sort ~/Maildir
      spamnb sort --unsure-to Unsure ~/Maildir
    """
    path, failures = model_path(model, to_write=True), Failures()
    targets = list(filter(None, (to, unsure_to)))
    reader, counted_at = Reader(note, failures), None if dry_run else path
    with open_account(account, reader, login, counted_at, targets, to_sort=True) as opened:
        classifier = spam_filter_at(path, note, must_exist=True)
        done = sort_inbox(path, opened, classifier, Sorting(to, unsure_to, dry_run), note)
    writer = TextWriter(shows_mail=True)
    for result in done.moved:
        writer.write(result)
    if dry_run and not done.moved:
        note("a dry run: no unread mail would be moved")
    return failures.status
