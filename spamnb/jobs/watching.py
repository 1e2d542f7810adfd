"""`watch`: sort the mail that arrives, and learn what the user does, until stopped.

It goes round in one loop: sort if the inbox has changed, learn if some folder has, and else wait.
Each turn is a look of its own, as in `sort` and `train`, so no lock is held between them.
Sorting comes first: a long scan gives way to new mail after each batch.
"""

import math
import shlex
import time
from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, closing, suppress
from functools import lru_cache

from spamnb.accounts.account import Account, Folder
from spamnb.accounts.folders import folders_to_list, with_remembered_roles
from spamnb.accounts.look import Look
from spamnb.accounts.opening import open_account
from spamnb.accounts.sorting import Sorting, check_targets, sort_inbox
from spamnb.bayes.settings import NewSettings
from spamnb.bayes.verdicts import ENOUGH_MESSAGES
from spamnb.classifying.classifier import shown
from spamnb.classifying.opening import spam_filter_at
from spamnb.errors import InputOutputError, MissingError, TryAgainError
from spamnb.jobs.names import name_of, stored_mail
from spamnb.jobs.refitting import Refitter, Stamp
from spamnb.jobs.scanning import Listing, Pace, Scan, listing_of, scan_in_batches
from spamnb.message import HAM, SPAM
from spamnb.printable import listed
from spamnb.sources.reader import Reader
from spamnb.store.database import open_store
from spamnb.store.paths import has_store
from spamnb.training.gathering import ignore
from spamnb.training.run import gathering, store_run
from spamnb.training.settling import Lesson

PACE = Pace("watch", fewest=200, most=2000, seconds=1.5)
CHECK_SECONDS = 15  # between two checks of all folders, for the user's moves
REST_FOR_EACH_SECOND = 10  # a change in the inbox brings the check forward, to this much rest
SCAN_SECONDS = 30  # after this a long scan starts anew, and so sees the user's moves too
RESCAN_SECONDS = 3600  # --expire and the limit on downloads depend on the time alone
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 1, 300
NOTES_REMEMBERED = 1000


class Watch:
    def __init__(
        self,
        model: str,
        address: str,
        scan: Scan,
        sorting: Sorting,
        log: Callable[[str], None],
        finishing: Callable[[], AbstractContextManager[None]],
        progress: Callable[[], AbstractContextManager[Callable[[int], None]]],
    ) -> None:
        """A signal to stop should wait a moment for whatever is done inside `finishing`."""
        self.model, self.address, self.scan, self.sorting = model, address, scan, sorting
        self.log, self.finishing, self.progress = log, finishing, progress
        self.note_once = lru_cache(NOTES_REMEMBERED)(log)  # each look finds the same faults again
        self.refitter = Refitter(model)
        self.model_stamp = Stamp.of(model)
        self.classifier = spam_filter_at(model, ignore)
        self.lacking: dict[str, int] = {}  # the lessons that it last said it needs
        self.first_lessons: Counter[str] | None = Counter()  # until the first scan is through
        self.has_started = False
        self.retry_seconds = FIRST_RETRY_SECONDS
        # The stamps that the folders had just before the last sort, and the last whole scan.
        self.sorted_at: Hashable = None
        self.scanned_at: dict[Folder, Hashable] = {}
        # These two spare a large account from being loaded and decided again at each turn.
        self.look: Look | None = None
        self.scanned: Listing | None = None
        self.next_check = self.next_early_check = self.next_scan = 0.0

    def run(self) -> None:
        """What goes wrong before it has started is more likely a slip than an outage."""
        reader = Reader(self.note_once, lambda error: self.note_once(str(error)))
        targets = list(filter(None, (self.sorting.to, self.sorting.unsure_to)))
        with closing(self.refitter):
            while True:
                try:
                    with open_account(
                        self.address, reader, self.scan.login, self.model, targets, to_sort=True
                    ) as account:
                        self.follow(account)
                except (TryAgainError, InputOutputError) as error:
                    self.look = None  # it may be ahead of the store
                    if not self.has_started:
                        raise
                    cause = str(error).partition("; try again")[0]
                    self.log(f"{cause}; trying again in {self.retry_seconds} s")
                    time.sleep(self.retry_seconds)
                    self.retry_seconds = min(2 * self.retry_seconds, LAST_RETRY_SECONDS)

    def follow(self, account: Account) -> None:
        if self.has_started:
            self.log(f"watching {account.address} again")
        else:
            self.start(account)
        self.next_check = 0
        while True:
            until_refit = self.refitter.poll()
            inbox = account.stamp(account.inbox)
            needs_sorting = self.needs_sorting(inbox)
            if self.first_lessons is None and until_refit == math.inf:  # the model is up to date
                self.say_what_is_lacking()
            if needs_sorting:
                self.sort(account, inbox)
                self.next_check = min(self.next_check, self.next_early_check)
            elif (until_check := self.next_check - time.monotonic()) <= 0:
                self.check(account)
            else:
                account.wait(min(until_check, until_refit))
                self.retry_seconds = FIRST_RETRY_SECONDS

    def start(self, account: Account) -> None:
        """The first sort of an inbox notes the moment from which its mail may be moved."""
        if not has_store(self.model):
            check_targets(account, self.sorting)  # a slip must leave no store behind
            with gathering(self.model, NewSettings()) as learner:
                learner.may_learn_nothing = True
                store_run(learner)
        older = self.sort(account, account.stamp(account.inbox))
        self.has_started = True
        self.log(f"watching {account.address}")
        if older:
            self.log(
                f"{older:,} unread {'mail is' if older == 1 else 'mails are'} older than the first"
                " start, and will not be moved; to see the spam among older mail, run"
                f" `spamnb sort --dry-run {shlex.quote(self.address)}`"
            )

    def needs_sorting(self, inbox: Hashable) -> bool:
        """It also takes up a new model, which mail may have been waiting for."""
        if (stamp := Stamp.of(self.model)) != self.model_stamp:
            self.sorted_at = None if self.classifier.caveat() else self.sorted_at
            self.model_stamp, self.classifier = stamp, spam_filter_at(self.model, ignore)
        return inbox != self.sorted_at

    def sort(self, account: Account, inbox: Hashable) -> int:
        """Returns how many unread mails are older than the first start."""
        with self.finishing():
            done = sort_inbox(
                self.model, account, self.classifier, self.sorting, self.note_once, self.look
            )
            for result in done.moved:
                mail = described(result.source, result.sender, result.subject)
                self.log(f"moved {result.verdict} ({result.probability:.4f}) to {mail}")
        self.sorted_at, self.look = inbox, done.look
        self.scanned = self.scanned if done.look.follows_earlier else None
        return done.older

    def check(self, account: Account) -> None:
        """Scan the account if anything in it has changed."""
        start = time.monotonic()
        named, known = (self.scan.junk, self.scan.excluded), self.look.known if self.look else {}
        folders = with_remembered_roles(account.folders(*named), known, *named)
        stamps = {folder: account.stamp(folder.address) for folder in folders_to_list(folders)}
        if start > self.next_scan or stamps.keys() != self.scanned_at.keys():
            self.scanned, self.next_scan = None, start + RESCAN_SECONDS
        if stamps != self.scanned_at or not self.scanned:
            if self.needs_sorting(account.stamp(account.inbox)) or not self.learn(account):
                return  # new mail comes first, and this check stays due
            self.scanned_at = stamps
        now = time.monotonic()
        self.next_check = now + CHECK_SECONDS
        self.next_early_check = now + REST_FOR_EACH_SECOND * (now - start)

    def learn(self, account: Account) -> bool:
        """Whether it got to the end, and did not give way."""
        until = time.monotonic() + SCAN_SECONDS
        with self.progress() as advance:
            options = self.scan, self.note_once, advance, PACE
            batches = scan_in_batches(self.model, account, *options, self.look, self.scanned)
            with closing(batches):
                for batch in batches:
                    self.look = batch.look
                    self.refitter.take(batch.report)
                    self.log_corrections(batch.report.corrections)
                    if self.first_lessons is not None:
                        self.first_lessons += batch.report.learned
                    if not batch.is_last and (
                        time.monotonic() > until or self.needs_sorting(account.stamp(account.inbox))
                    ):
                        return False
        self.scanned = listing_of(batch.look)
        if self.first_lessons:
            self.log(f"learned {listed(self.first_lessons)} from {account.address}")
        self.first_lessons = None
        return True

    def log_corrections(self, corrections: list[Lesson]) -> None:
        with open_store(self.model) as store:
            for lesson in corrections:
                with suppress(MissingError):  # the user has had it forgotten since
                    mail = stored_mail(store, name_of(lesson.identity))
                    words = described(lesson.source, shown(mail, "from"), shown(mail, "subject"))
                    self.log(f"learned as {lesson.label}, by your correction: {words}")

    def say_what_is_lacking(self) -> None:
        labels = self.classifier.model.labels
        short = {f"more {own}": ENOUGH_MESSAGES - labels.get(own, 0) for own in (SPAM, HAM)}
        lacking = {what: count for what, count in short.items() if count > 0}
        if lacking != self.lacking:
            self.lacking = lacking
            self.log(
                f"nothing is moved until it has learned {listed(lacking)}; it learns spam from the"
                " junk folder, and ham from the mail that you read"
                if lacking
                else "it has learned enough, and moves new spam from now on"
            )


def described(source: str, sender: str | None, subject: str | None) -> str:
    """What the sender wrote comes last and in quotes, so that it cannot pass for our words."""
    return f"{source}, from {sender or ''!r}, subject {subject or ''!r}"
