"""spamnb train"""

import os
import re
import time

import click

from spamnb.bayes.settings import NewSettings
from spamnb.bayes.verdicts import Judge
from spamnb.cli import labelling, options
from spamnb.cli.output import Failures, progress
from spamnb.errors import UsageError
from spamnb.jobs import teaching
from spamnb.jobs.teaching import Given, Trained
from spamnb.message import HAM, SPAM
from spamnb.notes import note
from spamnb.printable import listed, printable
from spamnb.sources import roles
from spamnb.sources.reader import Reader
from spamnb.store.paths import model_path
from spamnb.training.gathering import ignore

HALF_A_YEAR = 183 * 86400
ROLE_WORDS = {
    roles.JUNK: "spam",
    HAM: "ham, once read",
    roles.ALL: "ham, once read and in no other folder",
}


@click.command(cls=labelling.LabellingCommand)
@options.model
@labelling.sources
@click.option("--forget", multiple=True, type=options.PATH, metavar="SRC...", help="Unlearn these.")
@options.expire
@click.option(
    "--base", type=options.PATH, metavar="MODEL", help="Fit to its lessons too. '' ends that."
)
@options.settings
@click.option(
    "--defer", is_flag=True, help="Store the messages; leave the refit to the next train."
)
@options.dry_run
@click.option("-q", "--quiet", is_flag=True, help="Print nothing unless something is wrong.")
def train(
    model: str | None,
    given: Given,
    forget: tuple[str, ...],
    expire: float | None,
    settings: NewSettings,
    defer: bool,
    dry_run: bool,
    quiet: bool,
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
    if expire is not None and not given.accounts:
        raise UsageError("--expire watches an account; give --maildir or --imap too")
    warn_if_swapped(given, dry_run)
    path, failures = model_path(model, to_write=True), Failures()
    reader = Reader(ignore if quiet else note, failures)
    with failures.explaining_emptiness(), progress("Learning", wanted=not quiet) as advance:
        trained = teaching.train(
            path, given, settings, reader, advance, forget, expire, defer, dry_run
        )
    if not quiet:
        for line in [*folder_lines(trained), *outcome_lines(trained, path, defer, dry_run)]:
            click.echo(printable(line))
        for remark in filter(None, remarks_on(trained)):
            note(remark)
    return failures.status


def folder_lines(trained: Trained) -> list[str]:
    width = max((len(folder.name) for folder in trained.folders), default=0)
    return [
        f"{name:{width}}  {'' if mails is None else format(mails, ','):>7}  "
        + ROLE_WORDS.get(role, f"left out ({role})")
        for name, role, mails in trained.folders
    ]


def outcome_lines(trained: Trained, path: str, defer: bool, dry_run: bool) -> list[str]:
    report, summary = trained.report, trained.report.summary()
    lines = [f"{'A dry run: ' * dry_run}{summary[0].upper()}{summary[1:]}."]
    if trained.model and trained.model.features:
        from spamnb.jobs.describing import contents_of

        if kinds := contents_of(trained.model)["columns"]:
            lines.append(f"Columns: {', '.join(f'{n} ({kind})' for n, kind in kinds.items())}.")
    if trained.model and (doubted := len(trained.model.doubted)) != trained.doubted_before:
        lines.append(doubt_line(doubted))
    if not report.is_waiting:
        spam_first = dict(sorted(report.labels.items(), key=lambda own: (own[0] != SPAM, own[0])))
        state = "would have" if dry_run else "will have, at the next train," if defer else "has"
        lines.append(f"The model {state} {listed(spam_first)}: {path}")
    return lines


def doubt_line(count: int) -> str:
    if count == 1:
        return "1 label is in doubt; `spamnb review` shows it."
    return f"{count:,} labels are in doubt" + ("; `spamnb review` lists them." if count else ".")


def remarks_on(trained: Trained) -> list[str | None]:
    if trained.report.is_waiting:
        return []
    caveat = Judge(trained.report.labels, trained.settings).caveat()
    return [caveat, years_apart(*map(trained.report.typical_arrivals.get, (SPAM, HAM)))]


def warn_if_swapped(given: Given, dry_run: bool) -> None:
    def name(path: str) -> str:
        return os.path.basename(path.rstrip("/").removesuffix("/cur"))

    def is_inbox(path: str) -> bool:
        return name(path).lower().removesuffix(".mbox") in ("inbox", HAM)

    wrong = [f"--ham {path}" for path in given.ham if roles.role_of_file(name(path)) == roles.JUNK]
    wrong += [f"--spam {path}" for path in given.spam if is_inbox(path)]
    wrong = [re.sub(r"(?i)(imaps?://).*@", r"\1...@", own) for own in wrong]  # no password
    if wrong:
        fix = "" if dry_run else "; if so, `spamnb undo` takes it back"
        note(f"`{' '.join(wrong)}` looks swapped{fix}")


def years_apart(spam: int | None, ham: int | None) -> str | None:
    if not (spam and ham) or abs(spam - ham) < HALF_A_YEAR:
        return None
    spam_year, ham_year = (time.gmtime(moment).tm_year for moment in (spam, ham))
    if spam_year == ham_year:
        return None
    return (
        f"most spam is from {spam_year} and most ham from {ham_year}, so the model may learn the"
        " date; train on both from the same time, with --since"
    )
