"""Learn whole accounts: a Maildir within a run of `train`, and a server in batches."""

import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from typing import NamedTuple

from spamnb.accounts.account import Account, Entry, Login
from spamnb.accounts.expiry import to_forget
from spamnb.accounts.learning import AccountLessons, look_at, mail_counts, unparsed_copies
from spamnb.accounts.memory import Copy
from spamnb.accounts.opening import open_account
from spamnb.accounts.tracking import Look
from spamnb.bayes.settings import NewSettings
from spamnb.sources.reader import Reader
from spamnb.sources.roles import ALL
from spamnb.store import lessons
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


Listed = dict[str, set[Entry]]  # by the address of each folder
TRAIN = Pace("train", fewest=500, most=10_000, seconds=20)


def gather_accounts(
    learner: Learner,
    addresses: Sequence[str],
    scan: Scan,
    reader: Reader,
    held: ExitStack,
    dry_run: bool,
    afresh: bool = False,
) -> list[FolderCount]:
    """Give the learner all that the accounts teach. `held` must last until that is stored.

    `afresh` takes every mail as not learned yet, but still knows how it came to lie where it does.
    """
    accounts = [
        held.enter_context(
            open_account(own, reader, scan.login, None if dry_run else learner.model)
        )
        for own in addresses
    ]
    held.enter_context(accounts_lock(learner.model, dry_run))
    store = held.enter_context(open_store(learner.model))
    unique = {account.address: account for account in accounts}.values()
    looks = [look_at(store, account, scan.junk, scan.excluded) for account in unique]
    account_lessons = AccountLessons(learner, looks)
    for look in looks:
        account_lessons.read(look, copies_to_read(look, scan.since))
        if afresh:
            look.standings, look.holds = {}, {}
    account_lessons.decide(identities_in(looks))
    if not any(account.is_at_limit for account in unique):
        account_lessons.forget(to_forget(looks, scan.expire_days))
    return [count for look in looks for count in folder_counts(look)]


def scan_in_batches(
    model: str,
    account: Account,
    scan: Scan,
    note: Callable[[str], None],
    progress: Callable[[int], None],
    pace: Pace,
    earlier: Look | None = None,
    settled: Listed | None = None,
) -> Generator[Batch, None, None]:
    """What each batch did, once it is stored. The model is not refitted.

    A scan that is interrupted, or that the caller closes, goes on from there the next time.
    `settled` is what the last whole scan listed. With it, only mail that has changed is weighed.
    """

    def learn(copies: list[Copy], is_last: bool) -> Report:
        with gathering(model, NewSettings(), False, note, progress) as learner:
            learner.since, learner.command, learner.is_routine = scan.since, pace.command, True
            account_lessons = AccountLessons(learner, [look])
            account_lessons.read(look, copies)
            read = {copy.identity for copy in copies if copy.identity}
            due: Iterable[bytes] = read
            if is_last:
                due = read | changed_since(look, settled) if settled else identities_in([look])
            is_whole = is_last and not account.is_at_limit
            account_lessons.decide(own for own in due if is_whole or is_safe_to_decide(look, own))
            if is_whole and not settled:
                account_lessons.forget(to_forget([look], scan.expire_days))
            if not (has_store(model) or learner.has_lessons_to_add or is_last):
                return Report()
            learner.may_learn_nothing = has_store(model)
            report = store_run(learner)
            learner.other_writes.clear()  # it is in a cycle, which would keep the look in memory
            look.mark_saved()
            with learner.reading_store() as stored:
                look.standings |= lessons.standings(stored, read)
                look.holds = lessons.holds(stored)
            return report

    with accounts_lock(model), open_store(model) as store:
        look = look_at(store, account, scan.junk, scan.excluded, earlier)
        settled = settled if look.follows_earlier else None  # another look saw what we did not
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


def is_safe_to_decide(look: Look, identity: bytes) -> bool:
    """While copies are still unparsed, only a move by the user may change a mail's label."""
    return identity not in look.standings or any(c.came_from for c in look.by_identity[identity])


def listed_in(look: Look) -> Listed:
    return {own: {c.entry for c in copies if c.entry} for own, copies in look.listed.items()}


def changed_since(look: Look, settled: Listed) -> set[bytes]:
    """The identities of the mail that has come, gone, or had its flags changed."""
    return {
        copy.identity
        for folder, entries in listed_in(look).items()
        for entry in entries ^ settled.get(folder, set())
        if (copy := look.copies[folder].get(entry.key)) and copy.identity
    }


def identities_in(looks: Sequence[Look]) -> Iterable[bytes]:
    return dict.fromkeys(identity for look in looks for identity in look.by_identity)


def folder_counts(look: Look) -> list[FolderCount]:
    counts = mail_counts(look)
    return [FolderCount(f.name, f.role, counts.get(f.address)) for f in look.folders.values()]
