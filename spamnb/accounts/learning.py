"""Learn a Maildir account from where its owner keeps each mail, by docs/training.md's rules."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from contextlib import suppress
from typing import NamedTuple

from spamnb.accounts.maildir import Folder, folders_of, glances_at, messages_at
from spamnb.errors import UsageError
from spamnb.message import HAM, SPAM
from spamnb.sources import maildir
from spamnb.sources.reader import Reader
from spamnb.sources.roles import EXCLUDED, JUNK
from spamnb.store import accounts
from spamnb.store.accounts import ORIGIN, AccountMemory, Glance, Place
from spamnb.store.training import DIRECT
from spamnb.training.learner import Learner

KEPT_BY_EXPIRY = 1000
NOWHERE = Place()


class Copy(NamedTuple):
    """One file of a mail."""

    folder: str
    role: str
    is_read: bool
    path: str
    glance: Glance


def learn_accounts(
    learner: Learner,
    reader: Reader,
    paths: Sequence[str],
    junk: Sequence[str] = (),
    excluded: Sequence[str] = (),
    expire_days: float | None = None,
) -> dict[Folder, int]:
    """Returns each folder with its number of mails."""
    learner.finish()
    syncs = [
        AccountSync(learner, reader, path, folders_with_junk(learner, path, junk, excluded))
        for path in paths
    ]
    labels: dict[bytes, str] = {}
    disputed = set()
    for sync in syncs:
        sync.plan()
        for identity, (label, copies) in sync.wanted.items():
            if labels.setdefault(identity, label) != label:
                learner.note(
                    f"left out {copies[0].path}: it is spam in one account and ham in another"
                )
                disputed.add(identity)
    for sync in syncs:
        sync.learn(disputed)
    for sync in syncs:
        sync.settle_missing(expire_days, still_wanted=labels.keys())
    return {folder: sync.counts[folder] for sync in syncs for folder in sync.keys}


def folders_with_junk(
    learner: Learner, account: str, junk: Sequence[str], excluded: Sequence[str]
) -> list[Folder]:
    targets = accounts.sort_targets(learner.store)  # whatever its name, such a folder is not ham
    folders = [
        folder._replace(role=JUNK)
        if folder.role == HAM and os.path.realpath(folder.path) in targets
        else folder
        for folder in folders_of(account, junk, excluded)
    ]
    if not any(folder.role == JUNK for folder in folders):
        raise UsageError(
            f"{account} has no junk folder among: {', '.join(folder.name for folder in folders)};"
            " name it with --junk NAME, or give the top of the account"
        )
    return folders


class AccountSync:
    def __init__(self, learner: Learner, reader: Reader, account: str, folders: list[Folder]):
        self.learner, self.store, self.reader = learner, learner.store, reader
        self.account = os.path.realpath(account)
        self.keys = {folder: os.path.realpath(folder.path) for folder in folders}
        self.roles = {key: folder.role for folder, key in self.keys.items()}
        self.memory = AccountMemory(self.store, account)
        self.places = self.memory.places()
        self.lessons = accounts.lessons(self.store)
        self.taught_in = accounts.taught_in(self.store)
        self.counts: Counter[Folder] = Counter()
        self.moved: dict[bytes, Place] = {}
        self.missing = set(self.places)
        self.wanted: dict[bytes, tuple[str, list[Copy]]] = {}

    def plan(self) -> None:
        for identity, copies in self.scan().items():
            self.missing.discard(identity)
            before = self.places.get(identity, NOWHERE)
            now = Place(frozenset([copy.folder for copy in copies]), before.sorted_to)
            if now != before:
                self.moved[identity] = now
            is_held = self.is_held(identity, before, copies)
            label = self.label_for(identity, copies, before)
            if label and not is_held:
                self.wanted[identity] = label, copies
            elif label and label != self.lessons[identity][0]:
                self.learner.tally["kept as you taught them, against their folders"] += 1

    def learn(self, disputed: set[bytes]) -> None:
        changes = {
            identity: (label, copies)
            for identity, (label, copies) in self.wanted.items()
            if identity not in disputed and label != self.lessons.get(identity, (None,))[0]
        }
        files = ((copy.path, label) for label, copies in changes.values() for copy in copies)
        self.learner.learn_all(messages_at(self.reader, files), ORIGIN)
        for identity in changes.keys() - self.learner.given.keys():
            self.moved.pop(identity, None)  # it slipped away, so the next run must see the move
        self.memory.update_places(self.moved)

    def scan(self) -> dict[bytes, list[Copy]]:
        """Every mail in the junk and ham folders. Only files that are new are read."""
        files = {}
        for folder, key in self.keys.items():
            inside = os.path.relpath(key, self.account)
            for entry in maildir.entries(folder.path):
                if "T" not in entry.flags and "D" not in entry.flags:
                    self.counts[folder] += 1
                    if folder.role in (JUNK, HAM):
                        files[os.fsencode(f"{inside}/{entry.name}/{entry.inode}")] = key, entry
        glances = self.memory.glances()
        unread = {entry.path: name for name, (_, entry) in files.items() if name not in glances}
        new = {unread[path]: glance for path, glance in glances_at(self.reader, unread)}
        self.memory.update_glances(new, glances.keys() - files.keys())
        glances |= new
        seen = defaultdict(list)
        for name, (key, entry) in files.items():
            if glance := glances.get(name):
                copy = Copy(key, self.roles[key], "S" in entry.flags, entry.path, glance)
                seen[glance.identity].append(copy)
        return seen

    def is_held(self, identity: bytes, before: Place, copies: list[Copy]) -> bool:
        """What the user taught or forgot directly holds until the mail is in another folder."""
        if self.lessons.get(identity, (None, None))[1] != DIRECT:
            return False
        known = set(before.folders)
        folder, moment = self.taught_in.get(identity, ("", 0))
        if folder in self.roles:
            known = known | {folder} if any(copy.folder == folder for copy in copies) else {folder}
        elsewhere = [copy.path for copy in copies if copy.folder not in known]
        with suppress(FileNotFoundError):  # a rename sets the ctime, so it dates the move
            if known and any(os.stat(path).st_ctime > moment for path in elsewhere):
                accounts.release(self.store, identity)
                return False
        return True

    def label_for(self, identity: bytes, copies: list[Copy], before: Place) -> str | None:
        """What the mail's place says that it is, if it says anything."""
        arrived, since = copies[0].glance.arrived, self.learner.since
        if since and arrived and arrived < since and identity not in self.lessons:
            self.learner.tally["too old"] += 1
            return None
        # What `sort` put in a ham folder is still the filter's own word, read or not.
        if any(copy.role == HAM and copy.folder == before.sorted_to for copy in copies):
            return None
        junk = [copy for copy in copies if copy.role == JUNK]
        is_read_ham = any(copy.is_read and copy.role == HAM for copy in copies)
        if not junk:
            was_junk = any(
                self.roles.get(f) == JUNK or f == before.sorted_to for f in before.folders
            )
            is_new_here = any(copy.folder not in before.folders for copy in copies)
            return HAM if is_read_ham or (was_junk and is_new_here) else None
        was_ham = self.lessons.get(identity, (None,))[0] == HAM
        is_users_word = was_ham or any(
            copy.is_read or not (copy.glance.marked or before.sorted_to) for copy in junk
        )
        if is_read_ham and is_users_word:
            self.learner.note(f"left out {junk[0].path}: the same mail is also in a ham folder")
        if is_read_ham:
            return None if is_users_word else HAM
        return SPAM if is_users_word else None

    def settle_missing(self, expire_days: float | None, still_wanted: Container[bytes]) -> None:
        """Deleting a mail does not unlearn it. Excluding its folder does, and so may time."""
        now = time.time()
        gone = {identity: self.places[identity] for identity in sorted(self.missing)}
        noticed = {
            i: place._replace(gone_since=now) for i, place in gone.items() if not place.gone_since
        }
        gone |= noticed
        ours = [
            identity for identity in gone if self.lessons.get(identity, (None, ""))[1] == ORIGIN
        ]
        stored = self.store.identities() if ours else set()  # another account may have dropped some
        ours = [i for i in ours if i not in still_wanted and i in stored]
        unlearned = {i for i in ours if all(self.roles.get(f) == EXCLUDED for f in gone[i].folders)}
        if expire_days is not None:
            left = Counter(self.store.label_counts())
            left.subtract(str(self.lessons[identity][0]) for identity in unlearned)
            for identity in sorted(ours, key=lambda identity: gone[identity].gone_since or now):
                label, since = str(self.lessons[identity][0]), gone[identity].gone_since or now
                is_due = now - since >= expire_days * 86400 and identity not in unlearned
                if is_due and left[label] > KEPT_BY_EXPIRY:
                    left[label] -= 1
                    unlearned.add(identity)
        self.store.remove([self.store.known([identity])[identity].id for identity in unlearned])
        self.learner.tally["forgotten"] += len(unlearned)
        self.memory.update_places({i: noticed[i] for i in noticed.keys() - unlearned}, unlearned)
