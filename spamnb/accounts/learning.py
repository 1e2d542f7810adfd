"""Turn what a look sees in an account into lessons, by the rules."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from spamnb.accounts import holds, rules
from spamnb.accounts.account import Account
from spamnb.accounts.expiry import to_forget
from spamnb.accounts.folders import folders_to_list
from spamnb.accounts.look import Look
from spamnb.accounts.memory import Copy
from spamnb.accounts.reading import read_copies
from spamnb.accounts.rules import Facts, Word
from spamnb.errors import UsageError
from spamnb.message import SPAM
from spamnb.sources.roles import ALL, JUNK
from spamnb.store import history, lessons
from spamnb.store.database import Store
from spamnb.store.lessons import ACCOUNT, MOVED, UNSEEN
from spamnb.training.gathering import Learner
from spamnb.training.preparing import prepare
from spamnb.training.settling import KEPT_AS_TAUGHT, KEPT_OUT, Kept, Lesson, Report

BEFORE_ANY_TURN = -1  # what the user teaches directly in the same run holds


def look_at(
    store: Store,
    account: Account,
    junk: Sequence[str],
    excluded: Sequence[str],
    earlier: Look | None = None,
) -> Look:
    """A look that has listed every folder that can teach."""
    look = Look(store, account, account.folders(junk, excluded), junk, excluded, earlier)
    roles = {folder.role for folder in look.folders.values()}
    if JUNK not in roles:
        names = ", ".join(folder.name for folder in look.folders.values())
        raise UsageError(
            f"{account.address} has no junk folder among: {names};"
            " name it with --junk NAME, or give the top of the account"
        )
    look.list_folders(folder.address for folder in folders_to_list(look.folders.values()))
    for address, copies in look.copies.items():
        if address not in look.listed:
            look.note_gone(list(copies.values()))
        if address in look.folders:
            look.note_role(address)
    return look


def unparsed_copies(look: Look) -> list[Copy]:
    """The folders take turns, each with its newest first. All Mail comes last."""
    last = [own for own in look.listed if look.role_of(own) == ALL]
    turns = zip_longest(*(look.unparsed_in(own) for own in look.listed if own not in last))
    return [*filter(None, chain.from_iterable(turns)), *chain(*map(look.unparsed_in, last))]


class Found(NamedTuple):
    """One of a mail's copies, in one of the accounts."""

    look: Look
    copy: Copy
    facts: Facts

    @property
    def word(self) -> Word:
        return rules.word_on(self.facts)


class AccountLessons:
    """The lessons that one run takes from some looks."""

    def __init__(self, learner: Learner, looks: Sequence[Look]) -> None:
        self.learner, self.looks = learner, looks
        self.texts: dict[Copy, Kept] = {}
        self.released: list[bytes] = []
        learner.other_writes.append(self.write)

    def read(self, look: Look, copies: Iterable[Copy]) -> None:
        plain = self.learner.settings.plain
        by_folder = sorted(copies, key=lambda copy: copy.folder)
        for read, prepared in read_copies(look, by_folder, lambda _, own: prepare(own, plain)):
            self.texts.update(zip(read, self.learner.keep(prepared), strict=True))

    @property
    def is_at_limit(self) -> bool:
        return any(look.account.is_at_limit for look in self.looks)

    def decide_all(self, expire_days: float | None) -> None:
        """On every mail that the looks know, including what has gone."""
        self.decide(dict.fromkeys(chain(*(look.by_identity for look in self.looks))))
        if not self.is_at_limit:
            expired = to_forget(self.looks, expire_days)
            self.released += expired
            self.learner.lessons += [
                Lesson(identity, None, "", None, ACCOUNT, False, turn=BEFORE_ANY_TURN)
                for identity in expired
            ]

    def decide(self, identities: Iterable[bytes], is_all_read: bool = True) -> None:
        """Give the learner a lesson on each of these mails that needs one."""
        if self.is_at_limit or not is_all_read:
            identities = filter(self.is_safe_to_decide, identities)
        wanted = [own for identity in identities for own in self.with_news(identity)]
        for look in self.looks:  # a mail that was unread when it was first seen has no text yet
            new = [own.copy for own in wanted if own.look is look and own.copy not in self.texts]
            self.read(look, [copy for copy in new if copy.identity not in look.standings])
        self.learner.lessons += [self.lesson(own.copy, own.word) for own in wanted]

    def is_safe_to_decide(self, identity: bytes) -> bool:
        """While copies are still unparsed, only a move by the user may change a mail's label."""
        return any(
            identity not in look.standings
            or any(copy.came_from for copy in look.by_identity[identity])
            for look in self.looks
            if identity in look.by_identity
        )

    def with_news(self, identity: bytes) -> list[Found]:
        """The copies that have something new to say of a mail."""
        found = [
            Found(look, copy, look.facts(copy))
            for look in self.looks
            if identity in look.by_identity
            for copy in look.present(identity)
        ]
        if not found:
            return []
        look, first, _ = found[0]
        standing = look.standings.get(identity)
        words = rules.strongest(own.word for own in found)
        if identity in look.holds and not self.release_if_ended(identity, found, words):
            if standing and len(words) == 1 and words.pop().label != standing.label:
                self.learner.tally[KEPT_AS_TAUGHT] += 1
            elif words and not standing:
                self.learner.tally[KEPT_OUT] += 1
        elif len(words) > 1:
            name = first.entry.source if first.entry else first.folder
            self.learner.note(f"left out {name}: the same mail is in junk and in a ham folder")
        elif words and not standing and self.learner.is_too_old(first.arrived):
            self.learner.tally["too old"] += 1
        elif words:
            (word,) = words
            is_known = (
                standing is not None
                and standing.label == word.label
                and standing.is_correction >= word.is_correction
            )
            # A copy that was just read may have a better text than the stored one.
            return [
                own
                for own in found
                if (not is_known or own.copy in self.texts) and own.word == word
            ]
        return []

    def release_if_ended(self, identity: bytes, found: list[Found], words: set[Word]) -> bool:
        """Only a look at the account that the hold is anchored in can tell."""
        hold = next(filter(None, (own.look.holds.all.get(identity) for own in found)), None)
        owner = next((look for look in self.looks if hold and hold.folder in look.copies), None)
        if not hold or not owner:
            return False
        copies = [(own.copy.folder, own.facts) for own in found]
        if holds.has_ended(hold, owner.side_of(hold.folder), copies, words):
            self.released.append(identity)
            return True
        if hold.until == UNSEEN:
            owner.holds.put(identity, hold._replace(folder=found[0].copy.folder, until=MOVED))
        return False

    def lesson(self, copy: Copy, word: Word) -> Lesson:
        return Lesson(
            identity=copy.identity or b"",
            label=word.label,
            source=copy.entry.source if copy.entry else "",
            text=self.texts.get(copy),
            origin=ACCOUNT,
            is_correction=word.is_correction,
            turn=BEFORE_ANY_TURN,
            moment=None if copy.came_from else copy.arrived,
        )

    def write(self, store: Store, _run: int, _report: Report) -> None:
        for look in self.looks:
            history.add_events(store, events_seen(look))
            look.save(store)
        lessons.release(store, self.released)


def events_seen(look: Look) -> Iterator[tuple[bytes, str, float]]:
    """For the track record: what the delivery agent filed on spamnb's word, and the user's moves.

    Those count even if they teach nothing new, as when Sieve has piped the lesson already.
    """
    for copy in (own for own in look.changed if own.identity and not own.gone_since):
        identity, is_junk = copy.identity or b"", look.side_of(copy.folder) == JUNK
        if copy.mark == SPAM and is_junk:
            yield identity, history.SORTED, min(copy.arrived or look.now, look.now)
        if copy.came_from and rules.word_on(look.facts(copy)).is_correction:
            yield identity, history.JUNKED if is_junk else history.RESCUED, look.now
