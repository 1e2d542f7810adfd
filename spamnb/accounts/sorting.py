"""Move the spam in a Maildir to its junk folder. Nothing is copied or deleted."""

import os
import re
import socket
import time
from collections.abc import Iterator
from itertools import count

from spamnb.accounts.maildir import Folder, folders_of, glances_at, messages_at
from spamnb.bayes.verdicts import Result
from spamnb.classifying.classifier import Classifier
from spamnb.errors import MissingError, UsageError
from spamnb.message import HAM, SPAM
from spamnb.sources import maildir, roles
from spamnb.sources.reader import Reader
from spamnb.store.accounts import AccountMemory, Place, lessons, note_sort_target, sort_targets
from spamnb.store.training import TrainingStore

LEFT_ALONE = set("SFTDR")  # read, flagged, trashed, draft, replied to
SIZES = re.compile(r",[SW]=\d+")
MOVES = count(1)


class Sorter:
    def __init__(self, given: str, to: str | None, reader: Reader) -> None:
        if not os.path.isdir(given):
            raise MissingError(f"{given} is not a folder; name a Maildir")
        self.reader = reader
        self.inbox, self.account = inbox_and_account(os.path.realpath(given))
        folders = folders_of(self.account)
        self.junk = junk_folder(self.account, folders, to)
        named_junk = {folder.path for folder in folders if folder.role == roles.JUNK}
        self.is_named_junk, self.junk_folders = self.junk in named_junk, {self.junk, *named_junk}
        self.is_inbox = any(
            f.path == self.junk and f.name.upper() == maildir.INBOX for f in folders
        )
        self.account = os.path.commonpath([self.account, self.junk])
        if os.path.samefile(self.inbox, self.junk):
            raise UsageError(f"{given} is the junk folder itself; name the inbox")

    def run(self, classifier: Classifier, store: TrainingStore, dry_run: bool) -> Iterator[Result]:
        """The spam that was moved, or would be."""
        entries = maildir.entries(self.inbox)
        unread = [(entry.path, None) for entry in entries if not LEFT_ALONE & set(entry.flags)]
        results = classifier.classify_all(messages_at(self.reader, unread))
        spam = {result.source: result for result in results if result.verdict == SPAM}
        if not spam:
            return
        identities = {path: glance.identity for path, glance in glances_at(self.reader, spam)}
        memory = AccountMemory(store, self.account)
        # Stored before the move, so that after a crash it is not taken for the user's own.
        with store.transaction(commits=not dry_run):
            self.claim_target(store)
            places, taught = memory.places(), lessons(store)
            before = {path: places.get(identity, Place()) for path, identity in identities.items()}
            chosen = {
                path: identity
                for path, identity in identities.items()
                if taught.get(identity, (None,))[0] != HAM
                and not before[path].sorted_to
                and not self.junk_folders & before[path].folders
            }
            memory.update_places(
                {
                    i: Place(before[path].folders | {self.inbox}, self.junk)
                    for path, i in chosen.items()
                }
            )
        # A run of `train --maildir` waits for this, so it never sees a move half recorded.
        with store.transaction(commits=not dry_run):
            moved = [path for path in chosen if dry_run or self.move(path)]
            after = {identity: before[path] for path, identity in chosen.items()}
            for path in moved:
                folders = before[path].folders - {self.inbox} | {self.junk}
                after[chosen[path]] = Place(folders, self.junk)
            memory.update_places(after)
        yield from map(spam.__getitem__, moved)

    def claim_target(self, store: TrainingStore) -> None:
        """A fresh folder becomes junk. One in use does not: a slip must not relabel its ham."""
        if self.is_named_junk or self.junk in sort_targets(store):
            return
        if self.is_inbox or any("S" in entry.flags for entry in maildir.entries(self.junk)):
            self.reader.note(
                f"{self.junk} is in use for other mail, so `train --maildir` takes it for a ham"
                " folder; if it is for junk, give that command --junk"
            )
        else:
            note_sort_target(store, self.junk)

    def move(self, path: str) -> bool:
        subfolder, old = path.split(os.sep)[-2:]
        try:
            os.makedirs(os.path.join(self.junk, subfolder), exist_ok=True)
            os.rename(path, os.path.join(self.junk, subfolder, fresh_name(old)))
        except FileNotFoundError:  # the user got to it first
            return False
        except OSError as error:
            self.reader.failed(error)
            return False
        return True


def fresh_name(old: str) -> str:
    """Without the old folder's UID, which mbsync and offlineimap would take for one of the new."""
    name = maildir.split_name(old)[0]
    host = re.sub(r"[^\w.-]", "_", socket.gethostname())
    seconds, micros = divmod(time.time_ns() // 1000, 1_000_000)
    sizes = "".join(SIZES.findall(name))
    return f"{seconds}.M{micros}P{os.getpid()}Q{next(MOVES)}.{host}{sizes}{old[len(name) :]}"


def inbox_and_account(given: str) -> tuple[str, str]:
    """From an account, or from one of its folders."""
    parent, name = os.path.split(given)
    if not maildir.is_maildir(given):
        for folder in folders_of(given):
            if folder.name.upper() == maildir.INBOX:
                return folder.path, given
        raise UsageError(f"{given} has no inbox; name the Maildir to sort")
    is_subfolder = name.startswith(".") and maildir.is_maildir(parent)
    is_beside_junk = name.upper() == maildir.INBOX and not any(
        folder.role == roles.JUNK for folder in folders_of(given)
    )
    return given, parent if is_subfolder or is_beside_junk else given


def junk_folder(account: str, folders: list[Folder], to: str | None) -> str:
    found = [f for f in folders if f.role == roles.JUNK]
    if to:
        found = [folder for folder in folders if roles.is_called(folder.name, to)]
        if not found and maildir.is_maildir(to):
            return os.path.realpath(to)
    if len(found) != 1:
        problem = "more than one" if found else "no"
        names = ", ".join(folder.name for folder in found or folders)
        wanted = f"folder {to!r}" if to else "junk folder"
        error = UsageError if found else MissingError
        raise error(
            f"{account} has {problem} {wanted} among: {names}; name one that exists with --to"
        )
    return found[0].path
