"""Move the spam in an inbox to the junk folder, and the unsure to a folder of their own."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from spamnb.accounts import rules
from spamnb.accounts.account import Account
from spamnb.accounts.look import Look
from spamnb.accounts.memory import Copy
from spamnb.accounts.reading import read_copies
from spamnb.accounts.rules import UNSURE
from spamnb.accounts.runs import move_as_a_run, save_without_moves
from spamnb.accounts.targets import claim_for_junk, claim_for_unsure, folder_called, junk_folder
from spamnb.bayes.verdicts import Result
from spamnb.classifying.classifier import Classifier
from spamnb.errors import UsageError
from spamnb.message import HAM, SPAM
from spamnb.sources.roles import JUNK
from spamnb.store.database import open_store
from spamnb.store.paths import accounts_lock
from spamnb.training.run import take_in_waiting

CLOCKS_DIFFER_SECONDS = 86400
OLDER = "older"  # in place of a verdict: the mail was there when `watch` first started


class Sorting(NamedTuple):
    """What `sort` or `watch` was asked to do."""

    to: str | None = None
    unsure_to: str | None = None
    dry_run: bool = False
    junk: Sequence[str] = ()  # `watch` takes these two of `train`'s options as well
    excluded: Sequence[str] = ()
    is_watching: bool = False  # only mail that arrived after the first start is moved


class Sorted(NamedTuple):
    moved: list[Result]  # each with the source that it now has
    older: int  # unread mails that `watch` leaves alone
    look: Look


def sort_inbox(
    model: str,
    account: Account,
    classifier: Classifier,
    asked: Sorting,
    note: Callable[[str], None],
    earlier: Look | None = None,
) -> Sorted:
    """In a dry run, the mail that would be moved, where it lies."""
    if not asked.dry_run:
        take_in_waiting(model)  # one of them may say that a mail is wanted
    with accounts_lock(model, asked.dry_run), open_store(model) as store:
        folders = account.folders(asked.junk, asked.excluded)
        look = Look(store, account, folders, asked.junk, asked.excluded, earlier)
        if all(folder.role != JUNK for folder in folders):  # an earlier run may have named one
            folders = list(look.folders.values())
        junk = junk_folder(account, folders, asked.to, asked.junk)
        if not asked.dry_run:
            account.check_moving(junk)
        if look.role_of(junk.address) == UNSURE:
            raise UsageError(f"{junk.name} is the folder for unsure mail; give --to another")
        targets = {SPAM: junk.address}
        if asked.unsure_to:
            unsure = claim_for_unsure(look, folder_called(account, folders, asked.unsure_to), junk)
            targets |= {} if classifier.caveat() else {UNSURE: unsure}
        look.list_folders([account.inbox])
        unread = [copy for copy in look.listed[account.inbox] if is_untouched_by_user(copy)]
        recent = arrived_while_watched(look, unread) if asked.is_watching else unread
        is_idle = classifier.caveat() and (account.is_remote or asked.is_watching)
        results = {} if is_idle else judged(look, recent, classifier, targets, asked.is_watching)
        movable = sortable(look, [own for own in results if results[own].verdict in targets])
        chosen = {
            copy: targets[result.verdict]
            for copy, result in results.items()
            if copy in movable
            if not asked.is_watching or is_recent(look, copy)
        }
        if junk.address in chosen.values() or asked.is_watching:  # it learns from that folder next
            claim_for_junk(look, junk, note)
        command = "watch" if asked.is_watching else "sort"
        if asked.dry_run:
            moved = [results[copy] for copy in chosen]
        elif chosen:
            spam = {copy for copy in chosen if results[copy].verdict == SPAM}
            names = move_as_a_run(look, chosen, spam, command)
            moved = [results[copy]._replace(source=name) for copy, name in names.items()]
        else:
            moved = []
            save_without_moves(look, command)
        return Sorted(moved, len(unread) - len(recent), look)


def check_targets(account: Account, asked: Sorting) -> None:
    """Raise what `sort_inbox` would, before there is a store."""
    folders = account.folders(asked.junk, asked.excluded)
    account.check_moving(junk_folder(account, folders, asked.to, asked.junk))
    if asked.unsure_to:
        folder_called(account, folders, asked.unsure_to)


def is_untouched_by_user(copy: Copy) -> bool:
    return bool(copy.entry and not (copy.entry.is_read or copy.entry.is_valued or copy.put_by))


def arrived_while_watched(look: Look, copies: list[Copy]) -> list[Copy]:
    """The first call for an inbox is the first start."""
    known = look.known[look.account.inbox]
    if known.watched_from_look is None:
        start = known._replace(watched_from_look=look.number, watched_from_time=look.now)
        look.note_folder(look.account.inbox, start)
        for copy in copies:  # a copy hands its verdict on, should the server number it anew
            keep_verdict(look, copy, OLDER)
        return []
    return [
        copy
        for copy in copies
        if copy.appeared > known.watched_from_look and (not copy.identity or is_recent(look, copy))
    ]


def is_recent(look: Look, copy: Copy) -> bool:
    """Old mail appears anew when a server renumbers it or a sync begins, so its date counts too."""
    start = look.known[copy.folder].watched_from_time or 0
    return copy.verdict != OLDER and copy.dated >= start - CLOCKS_DIFFER_SECONDS


def judged(
    look: Look,
    copies: list[Copy],
    classifier: Classifier,
    targets: dict[str, str],
    is_watching: bool,
) -> dict[Copy, Result]:
    """On a server and in `watch`, a verdict that moves nothing is kept, and the mail is not read
    again. Only `sort` gives unsure mail another try, once the model has changed."""
    keeps_verdicts = look.account.is_remote or is_watching
    unsure_now = f"{UNSURE} {classifier.model.revision}"
    movable = sortable(look, [own for own in copies if keeps_verdicts and own.verdict != HAM])

    def would_stay(copy: Copy) -> bool:
        if copy.verdict.startswith(UNSURE) and UNSURE not in targets:
            return is_watching or copy.verdict == unsure_now
        return copy.verdict == HAM or bool(copy.identity and copy not in movable)

    due = [copy for copy in copies if not (keeps_verdicts and would_stay(copy))]
    results: dict[Copy, Result] = {}
    for read, batch in read_copies(look, due, lambda own, _: classifier.classify_batch(own)):
        results.update(zip(read, batch, strict=True))
    if keeps_verdicts:
        for copy, result in results.items():
            if not (is_watching and copy.verdict == OLDER):
                keep_verdict(look, copy, unsure_now if result.verdict == UNSURE else result.verdict)
    return results


def keep_verdict(look: Look, copy: Copy, verdict: str) -> None:
    if copy.verdict != verdict:
        copy.verdict = verdict
        look.changed.add(copy)


def sortable(look: Look, copies: list[Copy]) -> set[Copy]:
    """Those that the rules let `sort` move. They must have been read."""
    identities = {copy.identity or b"" for copy in copies}
    facts = {own: set(map(look.facts, look.present(own))) for own in identities}
    labels = {own: look.standings[own].label for own in identities & look.standings.keys()}
    return {
        copy
        for copy in copies
        if copy.identity
        and rules.may_sort(look.facts(copy), facts[copy.identity], labels.get(copy.identity))
    }
