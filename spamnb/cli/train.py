"""spamnb train"""

import os
import time
from typing import Any

import click

from spamnb.bayes.verdicts import Judge
from spamnb.cli import lessons, options
from spamnb.cli.labelling import LabellingCommand
from spamnb.cli.output import Failures, listed, note, progress
from spamnb.errors import UsageError
from spamnb.message import HAM, SPAM
from spamnb.printable import printable
from spamnb.sources import roles
from spamnb.sources.reader import Reader
from spamnb.store.model_file import read_model
from spamnb.tables.feature_model import FeatureModel
from spamnb.training.learner import Learner
from spamnb.training.session import learning, stored_labels

HALF_A_YEAR = 183 * 86400


@click.command(cls=LabellingCommand)
@options.model
@lessons.sources
@click.option("--forget", multiple=True, type=options.PATH, metavar="SRC...", help="Unlearn these.")
@click.option(
    "--expire",
    type=click.FloatRange(0),
    metavar="DAYS",
    help="With --maildir: forget mail that has been gone this long.",
)
@options.settings
@click.option(
    "--defer", is_flag=True, help="Store the messages; leave the refit to the next train."
)
@options.dry_run
@click.option("-q", "--quiet", is_flag=True, help="Print nothing unless something is wrong.")
def train(
    model: str | None,
    forget: tuple[str, ...],
    expire: float | None,
    defer: bool,
    dry_run: bool,
    quiet: bool,
    **values: Any,
) -> int:
    """Learn from mail, adding to the model.

    SRC is a message, an mbox, a Maildir, a folder, a table, or - for standard input. LABELLED has
    labels of its own: a table, an index, a Gmail Takeout mbox, or a folder with spam/ and ham/.
    Learning a mail again changes nothing; learning it under the other label moves it.

    \b
    Example:
      spamnb train --spam ~/Mail/Junk --ham ~/Mail/Inbox ~/Mail/Archive
      spamnb train --maildir ~/Maildir
      spamnb train --ham wrongly-caught.eml
    """
    given = lessons.Lessons.taken_from(values)
    if expire is not None and not given.maildir:
        raise UsageError("--expire watches an account; give --maildir too")
    warn_if_swapped(given)
    failures, remark = Failures(), (lambda _: None) if quiet else note
    with (
        failures.explaining_emptiness(),
        progress("Learning", wanted=not quiet) as advance,
        learning(
            model, defer=defer, dry_run=dry_run, note=remark, progress=advance, **values
        ) as learner,
    ):
        folders = given.teach(learner, Reader(remark, failures), forget, expire)
        labels = {} if quiet else stored_labels(learner.store)
        remarks = [] if quiet else [Judge(labels, learner.settings).caveat(), years_apart(learner)]
    if not quiet:
        spam_first = dict(sorted(labels.items(), key=lambda item: (item[0] != SPAM, item[0])))
        state = "would have" if dry_run else "will have, at the next train," if defer else "has"
        total = f"The model {state} {listed(spam_first)}: {learner.store.model}"
        columns = [] if defer or dry_run else column_choices(learner)
        for line in [*folders, "A dry run: " * dry_run + summary(learner, values), *columns, total]:
            click.echo(printable(line))
        for text in filter(None, remarks):
            note(text)
    return failures.status


def summary(learner: Learner, settings: dict[str, Any]) -> str:
    done = [f"learned {listed(+learner.learned)}"] if +learner.learned else []
    done += [f"{count:,} {what}" for what, count in (+learner.tally).items()]
    done += [
        f"{key.replace('_', '-')} is {value}".lower()
        for key, value in settings.items()
        if value is not None
    ]
    text = "; ".join(done) or "no new lessons"
    return f"{text[0].upper()}{text[1:]}."


def column_choices(learner: Learner) -> list[str]:
    scorer = read_model(learner.store.model).scorer if learner.settings.reads_features else None
    if not isinstance(scorer, FeatureModel) or not scorer.features:
        return []
    return [f"Columns: {', '.join(f'{name} ({kind})' for name, kind in scorer.kinds.items())}."]


def warn_if_swapped(given: lessons.Lessons) -> None:
    def name(path: str) -> str:
        return os.path.basename(path.rstrip("/").removesuffix("/cur"))

    wrong = [f"--ham {path}" for path in given.ham if roles.role_of_file(name(path)) == roles.JUNK]
    wrong += [
        f"--spam {p}" for p in given.spam if name(p).lower().removesuffix(".mbox") in ("inbox", HAM)
    ]
    if wrong:
        note(
            f"`{' '.join(wrong)}` looks swapped; if so, train again the right way round to undo it"
        )


def years_apart(learner: Learner) -> str | None:
    spam, ham = map(learner.store.typical_arrival, (SPAM, HAM))
    if not (spam and ham and +learner.learned) or abs(spam - ham) < HALF_A_YEAR:
        return None
    spam_year, ham_year = (time.gmtime(moment).tm_year for moment in (spam, ham))
    if spam_year == ham_year:
        return None
    return (
        f"most spam is from {spam_year} and most ham from {ham_year}, so the model may learn the"
        " date; train on both from the same time, with --since"
    )
