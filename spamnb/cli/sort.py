"""spamnb sort"""

import click

from spamnb.accounts.sorting import Sorter
from spamnb.classifying.classifier import Classifier
from spamnb.cli import options
from spamnb.cli.output import Failures, note
from spamnb.cli.results import TextWriter
from spamnb.delivery.live_model import require_spam_filter
from spamnb.sources.reader import Reader
from spamnb.store.paths import model_path
from spamnb.training.session import open_store


@click.command()
@click.argument("maildir", type=options.PATH)
@options.model
@click.option("--to", metavar="FOLDER", help="The junk folder, by its name or its path.")
@options.dry_run
def sort(maildir: str, model: str | None, to: str | None, dry_run: bool) -> int:
    """Move the spam among unread mail to the junk folder.

    It prints each mail that it moves. It deletes nothing, and leaves alone a mail that you
    flagged, moved back or taught as ham.

    \b
    Example:
      mbsync -a && spamnb sort ~/Maildir
    """
    path, failures = model_path(model), Failures()
    sorter = Sorter(maildir, to, Reader(note, failures))
    classifier = require_spam_filter(Classifier.open(path, guarded=True), note)
    with open_store(path, writes=not dry_run) as store:
        for result in sorter.run(classifier, store, dry_run):
            TextWriter().write(result, ())
    return failures.status
