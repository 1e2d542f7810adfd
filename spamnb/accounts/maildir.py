"""A Maildir as an account."""

import os
import re
import socket
import time
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import count

from spamnb.accounts.account import Entry, Fetched, Folder, check_named_folders, keyword_among
from spamnb.accounts.keywords import name_in
from spamnb.errors import MissingError, TryAgainError, UsageError
from spamnb.message import HAM
from spamnb.rights import rename, rights_along
from spamnb.sources import maildir, roles
from spamnb.sources.reader import Reader

SIZES = re.compile(r",[SW]=\d+")
MOVES = count(1)
POLL_SECONDS = 0.5
COARSEST_CLOCK_SECONDS = 2


class Maildir:
    is_remote = is_at_limit = False

    def __init__(self, top: str, reader: Reader, inbox: str = "", others: Sequence[str] = ()):
        """`others` are Maildirs that count as its folders, wherever they lie."""
        if not os.path.isdir(top):
            raise MissingError(f"{top} is not a folder; name the top of a Maildir account")
        # Files are opened by the path as given, so that root takes the rights of its first owner.
        self.top, self.address, self.reader = top, os.path.realpath(top), reader
        self.others, self.are_folders_fresh = others, True
        self.find_folders()
        inboxes = [own for own, name in self.names.items() if name.upper() == maildir.INBOX]
        self.inbox = os.path.realpath(inbox) if inbox else next(iter(inboxes), "")

    def find_folders(self) -> None:
        by_name = maildir.folders(self.top)
        if not by_name:
            fix = "name a folder that has cur/ and new/ in it"
            raise UsageError(f"{self.top} holds no Maildir; {fix}")
        self.names = {os.path.realpath(path): name for name, path in by_name.items()}
        self.paths = {os.path.realpath(path): path for path in by_name.values()}
        for path in self.others:
            self.paths.setdefault(os.path.realpath(path), path)
            self.names.setdefault(os.path.realpath(path), path)

    @classmethod
    def around(cls, given: str, reader: Reader, others: Sequence[str] = ()) -> "Maildir":
        """The account to sort, from its top or from one of its folders, which is then the inbox."""
        if not os.path.isdir(given):
            raise MissingError(f"{given} is not a folder; name a Maildir, or imaps://USER@HOST")
        if not maildir.is_maildir(given):
            account = cls(given, reader, others=others)
            if not account.inbox:
                raise UsageError(f"{given} has no inbox; name the Maildir to sort")
            return account
        parent, name = os.path.split(os.path.abspath(given))
        is_subfolder = name.startswith(".") and maildir.is_maildir(parent)
        is_beside_junk = name.upper() == maildir.INBOX and not any(
            roles.role_of(own) == roles.JUNK for own in maildir.folders(given)
        )
        return cls(parent if is_subfolder or is_beside_junk else given, reader, given, others)

    def folders(self, junk: Sequence[str] = (), excluded: Sequence[str] = ()) -> list[Folder]:
        if not self.are_folders_fresh:
            self.find_folders()
        self.are_folders_fresh = False
        check_named_folders(self.top, list(self.names.values()), [*junk, *excluded])
        return [
            Folder(name, address, roles.role_of(name, junk, excluded) or HAM)
            for address, name in self.names.items()
        ]

    def entries(self, folder: Folder) -> list[Entry]:
        return entries_in(self.paths[folder.address])

    def received_since(self, folder: Folder, moment: float) -> None:
        """A file's time may be anything."""

    def stamp(self, address: str) -> Hashable:
        """A second change can get the same time as the first, so a time counts again once old."""
        times = []
        for name in ("cur", "new"):
            with suppress(FileNotFoundError):
                times.append(os.stat(os.path.join(self.paths.get(address, address), name)).st_ctime)
        return tuple((own, time.time() > own + COARSEST_CLOCK_SECONDS) for own in times)

    def wait(self, seconds: float) -> None:
        time.sleep(min(seconds, POLL_SECONDS))

    def fetch(self, folder: Folder, entries: Sequence[Entry]) -> Iterator[Fetched]:
        for entry in entries:
            if message := next(self.reader.file(entry.source, None, is_named=False), None):
                try:
                    dated = os.stat(entry.source).st_mtime
                except FileNotFoundError:  # it has just been renamed; the next look will see it
                    continue
                yield Fetched(entry, message, dated)

    def check_moving(self, target: Folder) -> None:
        if maildir.is_thunderbirds(self.paths[target.address]):
            raise UsageError(
                f"{self.top} is Thunderbird's, whose index would not see a move; sort the account"
                " on its server, with an imaps:// address"
            )

    def move(self, folder: Folder, entries: Sequence[Entry], target: Folder) -> dict[bytes, str]:
        """By renaming, so nothing is ever copied or deleted."""
        source, to, moved = self.paths[folder.address], self.paths[target.address], {}
        for entry in entries:
            subfolder, old = entry.source.split(os.sep)[-2:]
            try:
                name = fresh_name(name_in(to, source, old))
                if not os.path.isdir(os.path.join(to, subfolder)):
                    with rights_along(to):
                        os.makedirs(os.path.join(to, subfolder), exist_ok=True)
                rename(entry.source, os.path.join(to, subfolder, name))
                moved[entry.key] = os.path.join(to, subfolder, name)
            except FileNotFoundError:  # the user got to it first
                continue
            except (OSError, TryAgainError) as error:
                self.reader.failed(error)
        return moved


def entries_in(folder: str) -> list[Entry]:
    meanings, found = maildir.keywords(folder), []
    new = os.path.join(folder, "new", "")
    for name, flags, path, inode in maildir.entries(folder):
        if "T" not in flags and "D" not in flags:
            found.append(
                Entry(
                    key=os.fsencode(f"{name}/{inode}"),
                    source=path,
                    is_read="S" in flags,
                    is_valued="F" in flags or "R" in flags,
                    keyword=keyword_among([meanings.get(f, "") for f in flags]) if meanings else "",
                    is_untouched=path.startswith(new) and ",U=" not in name,  # U is a sync tool's
                )
            )
    return found


def fresh_name(old: str) -> str:
    """Without the old folder's UID, which mbsync and offlineimap would take for one of the new."""
    name = maildir.split_name(old)[0]
    host = re.sub(r"[^\w.-]", "_", socket.gethostname())
    seconds, micros = divmod(time.time_ns() // 1000, 1_000_000)
    sizes = "".join(SIZES.findall(name))
    return f"{seconds}.M{micros}P{os.getpid()}Q{next(MOVES)}.{host}{sizes}{old[len(name) :]}"
