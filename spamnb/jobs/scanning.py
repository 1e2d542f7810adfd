"""Learn whole accounts: a Maildir within a run of `train`, and a server in batches."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from spamnb.accounts.account import Account
from spamnb.accounts.expiry import to_forget
from spamnb.accounts.learning import AccountLessons, look_at, mail_counts, unread_copies
from spamnb.accounts.memory import Copy
from spamnb.accounts.opening import Login, open_account
from spamnb.accounts.tracking import Look
from spamnb.bayes.settings import NewSettings
from spamnb.sources.reader import Reader
from spamnb.store import lessons
from spamnb.store.database import open_store
from spamnb.store.paths import accounts_lock, has_store
from spamnb.training.gathering import Learner
from spamnb.training.run import gathering, store_run
from spamnb.training.settling import Report

BATCH_MAILS = 1000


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
    held.enter_context(accounts_lock(learner.model, dry_run))
    store = held.enter_context(open_store(learner.model))
    accounts = [held.enter_context(open_account(own, reader, scan.login)) for own in addresses]
    unique = {account.address: account for account in accounts}.values()
    looks = [look_at(store, account, scan.junk, scan.excluded) for account in unique]
    account_lessons = AccountLessons(learner, looks)
    for look in looks:
        account_lessons.read(look, unread_copies(look))
        if afresh:
            look.standings, look.holds = {}, {}
    account_lessons.decide(identities_in(looks))
    account_lessons.forget(to_forget(looks, scan.expire_days))
    return [count for look in looks for count in folder_counts(look)]


def scan_server(
    model: str,
    address: str,
    scan: Scan,
    reader: Reader,
    progress: Callable[[int], None],
    total: Report,
) -> list[FolderCount]:
    with open_account(address, reader, scan.login) as account:
        return folder_counts(scan_in_batches(model, account, scan, reader.note, progress, total))


def scan_in_batches(
    model: str,
    account: Account,
    scan: Scan,
    note: Callable[[str], None],
    progress: Callable[[int], None],
    total: Report,
    most_read: int | None = None,
    command: str = "train",
) -> Look:
    """Each batch is stored by itself, so an interrupted scan goes on from where it was.

    What the batches did is added to `total`. The model is not refitted.
    """

    def learn(copies: list[Copy], is_last: bool) -> None:
        with gathering(model, NewSettings(), False, note, progress) as learner:
            learner.since, learner.command, learner.is_routine = scan.since, command, True
            account_lessons = AccountLessons(learner, [look])
            account_lessons.read(look, copies)
            read = {copy.identity for copy in copies if copy.identity}
            account_lessons.decide(identities_in([look]) if is_last else read)
            if is_last and not unread_copies(look):  # else mail that seems gone may only be unread
                account_lessons.forget(to_forget([look], scan.expire_days))
            if has_store(model) or learner.has_lessons_to_add or is_last:
                learner.may_learn_nothing = has_store(model)
                total.add(store_run(learner))
                look.mark_saved()
                with learner.reading_store() as stored:
                    look.standings |= lessons.standings(stored, read)
                    look.holds = lessons.holds(stored)

    with accounts_lock(model), open_store(model) as store:
        look = look_at(store, account, scan.junk, scan.excluded)
        unread = unread_copies(look)[:most_read]
        for at in range(0, max(len(unread), 1), BATCH_MAILS):
            learn(unread[at : at + BATCH_MAILS], is_last=at + BATCH_MAILS >= len(unread))
    return look


def identities_in(looks: Sequence[Look]) -> Iterable[bytes]:
    return dict.fromkeys(identity for look in looks for identity in look.by_identity)


def folder_counts(look: Look) -> list[FolderCount]:
    counts = mail_counts(look)
    return [FolderCount(f.name, f.role, counts.get(f.address)) for f in look.folders.values()]
