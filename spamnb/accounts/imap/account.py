"""An IMAP server as an account.

Reading changes nothing: folders are opened with EXAMINE, and mail is fetched with BODY.PEEK. Only
`moving.py` opens a folder for writing. Round trips cost more than anything else, so commands go
out together where they can, and a folder that STATUS shows to be unchanged is not listed again.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from urllib.parse import unquote

from imapclient.datetime_util import format_criteria_date, parse_to_datetime

from spamnb.accounts.account import Entry, Fetched, Folder, Login, check_named_folders
from spamnb.accounts.imap import moving
from spamnb.accounts.imap.address import Address, key_of, uid_in
from spamnb.accounts.imap.connection import Line, Reply, in_groups, uid_set
from spamnb.accounts.imap.downloads import DAILY_BYTES, Downloads, is_allowed
from spamnb.accounts.imap.folders import INBOX, server_folders, with_roles
from spamnb.accounts.imap.half_moved import copies_left_in
from spamnb.accounts.imap.listing import UID, Listing, uids_found
from spamnb.accounts.imap.login import log_in
from spamnb.errors import MissingError, TryAgainError
from spamnb.message import MAX_MESSAGE_BYTES, Message
from spamnb.sources import roles
from spamnb.sources.reader import Reader

FETCH_BYTES = 16 << 20
SIZE = re.compile(rb"(?i)\bRFC822\.SIZE (\d+)")
DATE = re.compile(rb'(?i)\bINTERNALDATE "([^"]*)"')


class Server:
    is_remote = True

    def __init__(self, address: Address, login: Login, reader: Reader, model: str | None) -> None:
        """Downloads are counted beside the model, if there is one."""
        self.url, self.address, self.reader = address, address.account, reader
        self.inbox = address.of_folder([INBOX])
        self.downloads = Downloads(self.address, model)
        self.is_at_limit = False
        self.listings: dict[str, Listing] = {}
        self.statuses: dict[str, bytes] | None = None  # asked for at most once in a look
        self.open_folder = ""
        self.connection = log_in(address, login)
        self.on_server = server_folders(self.connection, address)
        self.are_folders_fresh = True

    def close(self) -> None:
        self.connection.close()
        self.downloads.save()

    def folders(self, junk: Sequence[str] = (), excluded: Sequence[str] = ()) -> list[Folder]:
        """Each look starts with this."""
        if not self.are_folders_fresh:
            self.on_server = server_folders(self.connection, self.url)
        self.are_folders_fresh, self.statuses, self.is_at_limit = False, None, False
        self.listings = {key: own for key, own in self.listings.items() if key in self.on_server}
        if self.inbox not in self.on_server:
            raise MissingError(f"{self.inbox} has been deleted or renamed; name another folder")
        found = list(self.on_server.values())
        check_named_folders(self.address, [own.name for own in found], [*junk, *excluded])
        return with_roles(found, junk, excluded)

    def folder_called(self, typed: str) -> Folder:
        """As an address prints it, or as a mail program shows it."""
        folders = with_roles(list(self.on_server.values()), (), ())
        for found in (
            [own for own in folders if own.address == f"{self.address}/{typed}"],
            [own for own in folders if own.name in (typed, unquote(typed))],
            [own for own in folders if roles.is_called(own.name, unquote(typed))],
        ):
            if len(found) == 1:
                return found[0]
        names = ", ".join(own.name for own in folders)
        raise MissingError(f"{self.address} has no folder {typed!r}; name one of: {names}")

    def entries(self, folder: Folder) -> list[Entry]:
        return list(filter(None, self.listing(folder.address).mails.values()))

    def stamp(self, address: str) -> Hashable:
        return self.listing(address).version

    def wait(self, seconds: float) -> None:
        """The inbox's stamp must be the last thing that was asked for."""
        self.connection.wait(seconds)

    def listing(self, address: str) -> Listing:
        """The inbox is always asked for anew, which leaves it open for `wait`."""
        old = self.listings.get(address)
        status = self.status_of(address) if old and address != self.inbox else b""
        if old and status and status == old.status and not old.are_flags_stale:
            return old
        self.listings[address] = self.updated(old or Listing(address), status)
        return self.listings[address]

    def status_of(self, address: str) -> bytes:
        """Those of all the listed folders are asked for at once."""
        if self.statuses is None:
            # STATUS is not meant for the open folder, and some servers give old figures for it.
            asked = [own for own in self.listings if own not in (self.inbox, self.open_folder)]
            items = b"MESSAGES UIDNEXT UIDVALIDITY UNSEEN" + b" HIGHESTMODSEQ" * self.has_modseq
            commands = [b"STATUS %b (%b)" % (self.on_server[own].quoted, items) for own in asked]
            self.statuses = {
                own: b"".join(found[0] for found in reply.find(rb"\* STATUS .*"))
                for own, reply in zip(asked, self.connection.ask(*commands), strict=True)
            }
        return self.statuses.get(address, b"")

    @property
    def has_modseq(self) -> bool:
        return b"CONDSTORE" in self.connection.capabilities

    def updated(self, listing: Listing, status: bytes) -> Listing:
        opened, flags = self.open(listing.address, listing.question())
        counts = [int(found[1]) for found in opened.find(rb"\* (\d+) EXISTS")] or [0]
        validity = opened.number(b"UIDVALIDITY")
        if validity != listing.validity:
            listing, was_known = Listing(listing.address, validity), bool(listing.validity)
            if was_known and opened.is_ok:  # the question was about UIDs that are now void
                (flags,) = self.connection.ask(listing.question())
        if opened.is_ok:
            listing.take(flags)
        if not opened.is_ok or (counts[-1] and not flags.is_ok):
            refusal = flags if opened.is_ok else opened
            self.reader.failed(
                TryAgainError(f"{listing.address} cannot be read ({refusal.words}); try again")
            )
            return listing
        if len(listing.mails) != counts[-1]:
            (search,) = self.connection.ask(b"UID SEARCH ALL")
            listing.keep_only(uids_found(search) if search.is_ok else set(listing.mails))
        listing.modseq = opened.number(b"HIGHESTMODSEQ") * self.has_modseq
        listing.status = status
        return listing

    def open(self, address: str, *commands: bytes, verb: bytes = b"EXAMINE") -> list[Reply]:
        """Open a folder and ask about it, in one round trip."""
        opening = b"%b %b" % (verb, self.on_server[address].quoted)
        replies = self.connection.ask(opening + b" (CONDSTORE)" * self.has_modseq, *commands)
        self.open_folder = address if replies[0].is_ok else ""
        return replies

    def ask_about(self, listing: Listing, *commands: bytes) -> list[Reply]:
        """No replies if the folder has gone, or has been numbered anew, since it was listed."""
        if self.open_folder == listing.address:
            return self.connection.ask(*commands)
        opened, *replies = self.open(listing.address, *commands)
        if opened.number(b"UIDVALIDITY") == listing.validity:
            return replies
        self.open_folder = ""
        return []

    def received_since(self, folder: Folder, moment: float) -> set[bytes]:
        """The keys of that mail, and of a day's more, since the server has its own time zone."""
        listing = self.listings[folder.address]
        if moment not in listing.received_since:
            day = format_criteria_date(date.fromtimestamp(moment - 86400))
            found = self.ask_about(listing, b"UID SEARCH SINCE %b" % day)
            uids = uids_found(found[0]) if found and found[0].is_ok else listing.mails
            listing.received_since[moment] = {key_of(listing.validity, uid) for uid in uids}
        return listing.received_since[moment]

    def fetch(self, folder: Folder, entries: Sequence[Entry]) -> Iterator[Fetched]:
        listing = self.listings[folder.address]
        wanted = by_uid(listing, entries)
        items = b"(INTERNALDATE BODY.PEEK[]<0.%d>)" % MAX_MESSAGE_BYTES
        for uids, size in downloads_of(self.within_limit(listing, self.sizes_of(folder, entries))):
            self.downloads.add(size)
            for line in self.connection.stream(b"UID FETCH %b %b" % (uid_set(uids), items)):
                uid = UID.search(line.text)
                if uid and line.literals and (entry := wanted.pop(int(uid[1]), None)):
                    message = Message(entry.source, line.literals[0][:MAX_MESSAGE_BYTES])
                    yield Fetched(entry, message, date_in(line))
            if not (end := Reply([line])).is_ok:
                self.reader.note(f"{folder.address}: some mail was not given out ({end.words})")

    def sizes_of(self, folder: Folder, entries: Sequence[Entry]) -> dict[int, int]:
        """By UID, of as much of each mail as is read."""
        listing = self.listings[folder.address]
        wanted = by_uid(listing, entries)
        groups = in_groups(sorted(wanted))
        commands = [b"UID FETCH %b (RFC822.SIZE)" % uid_set(uids) for uids in groups]
        return {
            int(uid[1]): min(int(size[1]), MAX_MESSAGE_BYTES)
            for reply in (self.ask_about(listing, *commands) if commands else [])
            for text, _ in reply.lines
            if (size := SIZE.search(text)) and (uid := UID.search(text)) and int(uid[1]) in wanted
        }

    def within_limit(self, listing: Listing, sizes: dict[int, int]) -> dict[int, int]:
        """The newest come first."""
        used, first_of_newest, allowed = self.downloads.bytes_used(), listing.first_of_newest, {}
        for uid, size in sorted(sizes.items(), reverse=True):
            if is_allowed(used + size, is_newest=uid >= first_of_newest):
                allowed[uid], used = size, used + size
        if len(allowed) < len(sizes) and not self.is_at_limit:
            self.is_at_limit = True
            self.reader.note(
                f"{self.address}: {DAILY_BYTES // 10**6:,} MB of mail is the limit for one day,"
                " since providers block accounts that download more; the rest waits for tomorrow"
            )
        return allowed

    def check_moving(self, target: Folder) -> None:
        moving.check_can_move(self.connection)

    def move(self, folder: Folder, entries: Sequence[Entry], target: Folder) -> dict[bytes, str]:
        self.statuses = None  # the target may have changed since they were asked for
        has_move = moving.has_move(self.connection)
        copied = {} if has_move else copies_left_in(target, self, folder, entries)
        listing, moved = self.listings[folder.address], dict[bytes, str]()
        on_server = self.on_server[target.address]
        wanted, self.statuses = by_uid(listing, entries), None
        for uids in in_groups(sorted(wanted)):
            opened, flags = self.open(folder.address, moving.flags_of(uids), verb=b"SELECT")
            if opened.is_ok and opened.number(b"UIDVALIDITY") != listing.validity:
                self.open_folder = ""
                break
            # The user may have read, moved or deleted a mail since it was listed.
            same = [uid for uid, entry in listing.entries_in(flags) if wanted.get(uid, 0) == entry]
            half_moved = {uid: copied[uid] for uid in same if uid in copied}
            rest = [uid for uid in same if uid not in copied]
            try:
                moving.check_can_remove(opened, folder)
                moving.finish(self.connection, listing, list(half_moved), on_server)
                moved |= {wanted[uid].key: name for uid, name in half_moved.items()}
                names = moving.move(self.connection, listing, rest, on_server)
            except moving.NothingMovedError as error:
                self.reader.failed(error)
                break
            moved |= {wanted[uid].key: name for uid, name in names.items()}
        return moved


def by_uid(listing: Listing, entries: Sequence[Entry]) -> dict[int, Entry]:
    """Without those whose UIDs have become void."""
    validity = b"%d:" % listing.validity
    return {uid_in(entry.key): entry for entry in entries if entry.key.startswith(validity)}


def downloads_of(sizes: dict[int, int]) -> Iterator[tuple[list[int], int]]:
    """The UIDs for each command, with their size."""
    for group in in_groups(sorted(sizes)):
        uids, total = [], 0
        for uid in group:
            uids.append(uid)
            total += sizes[uid]
            if total >= FETCH_BYTES or uid == group[-1]:
                yield uids, total
                uids, total = [], 0


def date_in(line: Line) -> float:
    with suppress(ValueError, OverflowError):
        if found := DATE.search(line.text):
            return float(parse_to_datetime(found[1], normalise=False).timestamp())
    return 0
