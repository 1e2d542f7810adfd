"""`train`: mail, tables and accounts, taught in one run."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from spamnb.accounts.account import Login
from spamnb.accounts.opening import open_server, reading_servers
from spamnb.bayes.settings import NewSettings, Settings
from spamnb.errors import DataError, MissingError, UsageError
from spamnb.message import HAM, SPAM, Message, is_id
from spamnb.sources.labelled import Source, Sources
from spamnb.sources.reader import Reader
from spamnb.store.model_file import Model
from spamnb.tables import ColumnChoice
from spamnb.tables.sniffing import is_unnamed_table
from spamnb.text.reading import attached_mails
from spamnb.training.gathering import Learner
from spamnb.training.refit import fit_text, refit
from spamnb.training.run import gathering, store_run
from spamnb.training.settling import Report

if TYPE_CHECKING:
    from spamnb.jobs.scanning import FolderCount, Scan
    from spamnb.tables.table import Table

MOST_CORRECTIONS = 20  # more messages than this on one command line came from a shell's `*`


class Listed(str):
    """A path that came from --files-from, and was not named on the command line."""


class Given(NamedTuple):
    """The labelled sources of `train` and `evaluate`."""

    labelled: Sequence[str] = ()  # these carry their own labels
    spam: Sequence[str] = ()
    ham: Sequence[str] = ()
    label: Sequence[tuple[str, str]] = ()
    attached: bool = False
    maildir: Sequence[str] = ()
    imap: Sequence[str] = ()
    junk: Sequence[str] = ()
    exclude: Sequence[str] = ()
    since: datetime | None = None
    password_command: str | None = None
    oauth: bool = False
    text_column: str | None = None
    label_column: str | None = None

    @property
    def names_messages(self) -> bool:
        return bool(self.labelled or self.spam or self.ham or self.label)

    @property
    def accounts(self) -> list[str]:
        return [*self.maildir, *self.imap]

    @property
    def login(self) -> Login:
        return Login(self.password_command, self.oauth)

    def scan(self, expire_days: float | None = None) -> "Scan":
        from spamnb.jobs.scanning import Scan

        since = seconds_of(self.since)
        return Scan(self.junk, self.exclude, since, expire_days, self.login)


class Trained(NamedTuple):
    report: Report
    folders: list["FolderCount"]
    settings: Settings
    model: Model | None  # if it was refitted
    doubted_before: int


def seconds_of(day: datetime | None) -> float | None:
    """`timestamp` raises in the first and last years."""
    return time.mktime(day.timetuple()) if day else None


def train(
    model: str,
    given: Given,
    new: NewSettings,
    reader: Reader,
    progress: Callable[[int], None],
    forget: Sequence[str] = (),
    expire_days: float | None = None,
    defer: bool = False,
    dry_run: bool = False,
) -> Trained:
    with ExitStack() as connected:
        # A server is learned in batches of its own, unless nothing is to be stored. Logging in
        # comes first, so that a wrong password changes nothing.
        servers = [
            connected.enter_context(open_server(address, reader, given.login, model))
            for address in ([] if dry_run else given.imap)
        ]
        accounts = given.maildir if servers else given.accounts
        folders: list[FolderCount] = []
        with ExitStack() as held, gathering(model, new, defer, reader.note, progress) as learner:
            gather_messages(learner, given, forget, reader)
            note_forwarded_mail(learner, given, dry_run)
            learner.is_routine = not (given.names_messages or forget or new.given)
            if accounts:
                from spamnb.jobs.scanning import gather_accounts

                scan = given.scan(expire_days)
                folders = gather_accounts(learner, accounts, scan, reader, held, dry_run)
            if servers and learner.is_routine and not accounts:
                report = Report()
            else:
                learner.may_learn_nothing = bool(servers)
                report = store_run(learner, defer, dry_run)
        for server in servers:
            from spamnb.jobs.scanning import scan_server

            scan = given.scan(expire_days)
            folders += scan_server(model, server, scan, reader.note, progress, report, defer)
    fitted = None if defer or dry_run else refit_any(model, learner.settings.reads_features)
    return Trained(report, folders, learner.settings, fitted, learner.doubted_before)


def refit_any(model: str, reads_features: bool) -> Model | None:
    if not reads_features:
        return refit(model, fit_text)
    from spamnb.tables.learning import fit_feature_model

    return refit(model, fit_feature_model)


def gather_messages(learner: Learner, given: Given, forget: Sequence[str], reader: Reader) -> None:
    """All that was given but the accounts."""
    learned = [Source(path) for path in given.labelled]
    for label, paths in ((SPAM, given.spam), (HAM, given.ham)):
        learned += [Source(path, label) for path in paths]
    learned += [Source(path, learner.labels[name]) for name, path in given.label]
    forgotten = [Source(path, "") for path in forget]
    paths = [source.path for source in learned + forgotten]
    if paths.count("-") > 1:
        raise UsageError("standard input can be read only once; give `-` under one label")
    columns = ColumnChoice(given.text_column, given.label_column)
    sources = Sources(reader, learned + forgotten, columns.names, given.junk, given.exclude)
    learner.since = seconds_of(given.since)

    tables: list[tuple[Table, str | None]] = []
    with reading_servers(reader, given.login):
        learner.lessons += learner.read(mail_in(sources, learned, given.attached, tables))
        unwanted = mail_in(sources, forgotten, given.attached, tables)
        learner.lessons += learner.read_to_forget(unwanted)
    for source in learned + forgotten:
        if is_id(source.path):
            gather_by_id(learner, source, reader)
    if rows := [(table, label) for table, label in tables if table.named_line is not None]:
        gather_tables(learner, rows, columns, reader)
    mark_corrections(learner, paths)
    find_piped_mail(learner)
    if whole := [(table, label) for table, label in tables if table.named_line is None]:
        gather_tables(learner, whole, columns, reader)
    if learner.settings.reads_features:
        from spamnb.tables.learning import check_features

        learner.other_writes.append(check_features)


def mail_in(
    sources: Sources,
    chosen: Iterable[Source],
    attached: bool,
    tables: list[tuple["Table", str | None]],
) -> Iterator[Message]:
    """The tables among the sources are put in `tables`, each with its label."""
    chosen = [source for source in chosen if not is_id(source.path)]
    typed = {source.path for source in chosen if not isinstance(source.path, Listed)}
    for item in sources.read_all(chosen):
        if not isinstance(item, Message):
            from spamnb.tables.table import Table

            with sources.reader.going_on():
                table = Table(item.path, item.head, item.rest, sources.column_names)
                tables.append((table, item.label))
        elif item.source in typed and is_unnamed_table(item):
            fix = "name its text with --text-column, and give no label if it has its own"
            sources.reader.failed(DataError(f"{item.source} looks like a table; {fix}"))
        elif attached:
            inside = attached_mails(item.data, item.source) if isinstance(item.data, bytes) else []
            yield from (item._replace(data=data) for data in inside)
            if not inside:
                sources.reader.note(f"left out {item.source}: no mail is attached to it")
        else:
            yield item


def note_forwarded_mail(learner: Learner, given: Given, dry_run: bool) -> None:
    """Any folder has a few such mails. A source that is mostly made of them is a slip."""
    fix = "add --attached" if dry_run else "run `spamnb undo` and train again with --attached"
    for label, count in learner.forwarding.items():
        if not given.attached and 2 * count > sum(own.label == label for own in learner.lessons):
            learner.note(
                f"{count:,} of the {label} forward another mail, and count whole; to learn the"
                f" attached mail instead, {fix}"
            )


def gather_by_id(learner: Learner, source: Source, reader: Reader) -> None:
    from spamnb.jobs.names import identities_named

    if source.label is None:
        raise UsageError(f"{source.path} needs a label; put --spam, --ham or --forget before it")
    try:
        with learner.reading_store() as store:
            identities = identities_named(store, source.path)
    except MissingError as error:
        reader.failed(error)
    else:
        label = source.label or None
        learner.lessons += [learner.lesson(own, label, source.path) for own in identities]


def mark_corrections(learner: Learner, paths: Sequence[str]) -> None:
    """A message that is named on the command line is a correction, if only a few are."""
    named = {lesson.source for lesson in learner.lessons if lesson.label} & set(paths)
    typed = {path for path in paths if path in named and not isinstance(path, Listed)}
    if named:
        learner.mark_named(named, typed if len(typed) <= MOST_CORRECTIONS else ())


def find_piped_mail(learner: Learner) -> None:
    if not learner.knows_accounts or len(learner.lessons) > MOST_CORRECTIONS:
        return
    from spamnb.accounts.finding import folder_of

    learner.lessons = [
        lesson._replace(folder=lesson.folder or folder_of(learner.model, lesson.identity))
        for lesson in learner.lessons
    ]


def gather_tables(
    learner: Learner,
    tables: list[tuple["Table", str | None]],
    columns: ColumnChoice,
    reader: Reader,
) -> None:
    from spamnb.tables.learning import forget_table, learn_row, learn_table

    for table, label in tables:
        with reader.going_on():
            if table.named_line is not None:
                learn_row(learner, table, columns, label)
            elif label == "":
                forget_table(learner, table, columns)
            else:
                learn_table(learner, table, columns, label)
