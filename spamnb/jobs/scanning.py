"""Learn whole accounts: a Maildir within a run of `train`, and a server in batches."""

import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from typing import NamedTuple

from spamnb.accounts.account import Account, Entry, Folder, Login
from spamnb.accounts.learning import AccountLessons, look_at, unparsed_copies
from spamnb.accounts.look import Look
from spamnb.accounts.memory import Copy
from spamnb.accounts.opening import open_account
from spamnb.bayes.settings import NewSettings
from spamnb.sources.reader import Reader
from spamnb.sources.roles import ALL
from spamnb.store.database import open_store
from spamnb.store.paths import accounts_lock, has_store
from spamnb.training.gathering import Learner
from spamnb.training.refit import refit
from spamnb.training.run import gathering, store_run
from spamnb.training.settling import Report


class Scan(NamedTuple):
    """The options for accounts."""

    junk: Sequence[str] = ()
    excluded: Sequence[str] = ()
    since: float | None = None
    expire_days: float | None = None
    login: Login = Login()


class FolderCount(NamedTuple):
    name: str
    role: str
    mails: int | None  # None if the server was not asked


class Pace(NamedTuple):
    """Each batch costs round trips and a write, so batches grow until one takes `seconds`."""

    command: str
    fewest: int
    most: int
    seconds: float


class Batch(NamedTuple):
    report: Report
    look: Look
    is_last: bool


Listing = dict[str, set[Entry]]  # by the address of each folder
TRAIN = Pace("train", fewest=500, most=10_000, seconds=20)


def gather_accounts(
    learner: Learner,
    addresses: Sequence[str],
    scan: Scan,
    reader: Reader,
    until_stored: ExitStack,
    dry_run: bool,
    afresh: bool = False,
) -> list[FolderCount]:
    """Give the learner all that the accounts teach. `until_stored` keeps them open and locked.

    `afresh` takes every mail as not learned yet, but still knows how it came to lie where it does.
    """
    model = None if dry_run else learner.model
    accounts = [
        until_stored.enter_context(open_account(own, reader, scan.login, model))
        for own in addresses
    ]
    until_stored.enter_context(accounts_lock(learner.model, dry_run))
    store = until_stored.enter_context(open_store(learner.model))
    unique = {account.address: account for account in accounts}.values()
    looks = [look_at(store, account, scan.junk, scan.excluded) for account in unique]
    account_lessons = AccountLessons(learner, looks)
    for look in looks:
        account_lessons.read(look, copies_to_read(look, scan.since))
        if afresh:
            look.standings.clear()
            look.holds.all.clear()
    account_lessons.decide_all(scan.expire_days)
    return [count for look in looks for count in folder_counts(look)]


def scan_in_batches(
    model: str,
    account: Account,
    scan: Scan,
    note: Callable[[str], None],
    progress: Callable[[int], None],
    pace: Pace,
    earlier: Look | None = None,
    scanned: Listing | None = None,
) -> Generator[Batch, None, None]:
    """What each batch did, once it is stored. The model is not refitted.

    A scan that is interrupted, or that the caller closes, goes on from there the next time.
    `scanned` is what the last whole scan listed. With it, only what has changed is decided again.
    """

    def learn(copies: list[Copy], is_last: bool) -> Report:
        with gathering(model, NewSettings(), note=note, progress=progress) as learner:
            learner.since, learner.command, learner.is_routine = scan.since, pace.command, True
            learner.may_learn_nothing = has_store(model)
            account_lessons = AccountLessons(learner, [look])
            account_lessons.read(look, copies)
            read = {copy.identity for copy in copies if copy.identity}
            if not is_last:
                account_lessons.decide(read, is_all_read=False)
            elif scanned:
                account_lessons.decide(read | changed_since(look, scanned))
            else:
                account_lessons.decide_all(scan.expire_days)
            if not (learner.may_learn_nothing or learner.has_lessons_to_add or is_last):
                return Report()  # a new store waits for its first lesson
            report = store_run(learner)
        look.mark_saved()
        if not is_last:
            look.catch_up(read)
        return report

    with accounts_lock(model), open_store(model) as store:
        look = look_at(store, account, scan.junk, scan.excluded, earlier)
        scanned = scanned if look.follows_earlier else None  # another look saw what we did not
        for copies, is_last in batches_of(look, copies_to_read(look, scan.since), pace):
            yield Batch(learn(copies, is_last), look, is_last)


def scan_server(
    model: str,
    account: Account,
    scan: Scan,
    note: Callable[[str], None],
    progress: Callable[[int], None],
    total: Report,
    defer: bool,
) -> list[FolderCount]:
    """What it did is added to `total`. A new model is fitted early, in case the scan is cut off."""
    for batch in scan_in_batches(model, account, scan, note, progress, TRAIN):
        total.add(batch.report)
        if batch.report.has_changed and not (batch.is_last or defer or os.path.exists(model)):
            refit(model)
    return folder_counts(batch.look)


def copies_to_read(look: Look, since: float | None) -> list[Copy]:
    """A server says which mail is too old, so that it need not be downloaded."""
    copies = unparsed_copies(look)
    if not since:
        return copies
    recent = {
        address: look.account.received_since(look.folders[address], since)
        for address in {copy.folder for copy in copies}
    }
    return [copy for copy in copies if (keys := recent[copy.folder]) is None or copy.key in keys]


def batches_of(look: Look, copies: list[Copy], pace: Pace) -> Iterator[tuple[list[Copy], bool]]:
    """Each comes with whether it is the last. At the limit on downloads, the last is empty.

    All Mail repeats sent mail and junk, so it is read only once every other folder has been.
    """
    size, left = pace.fewest, len(copies)
    for _, group in groupby(copies, lambda copy: look.role_of(copy.folder) == ALL):
        waiting = list(group)
        while waiting and not look.account.is_at_limit:
            batch, waiting, start = waiting[:size], waiting[size:], time.monotonic()
            left -= len(batch)
            yield batch, not left
            fitting = int(len(batch) * pace.seconds / (time.monotonic() - start))
            size = max(pace.fewest, min(fitting, pace.most))
    if left or not copies:
        yield [], True


def listing_of(look: Look) -> Listing:
    return {own: {c.entry for c in copies if c.entry} for own, copies in look.listed.items()}


def changed_since(look: Look, scanned: Listing) -> set[bytes]:
    """The identities of the mail that has come, gone, or had its flags changed."""
    return {
        copy.identity
        for folder, entries in listing_of(look).items()
        for entry in entries ^ scanned.get(folder, set())
        if (copy := look.copies[folder].get(entry.key)) and copy.identity
    }


def folder_counts(look: Look) -> list[FolderCount]:
    def mails_in(folder: Folder) -> int | None:
        if folder.address in look.listed:
            return len(look.listed[folder.address])
        return None if look.account.is_remote else len(look.account.entries(folder))

    return [FolderCount(own.name, own.role, mails_in(own)) for own in look.folders.values()]
