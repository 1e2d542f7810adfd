"""Move mail out of the open folder: with MOVE, or else COPY, STORE and UID EXPUNGE.

Whichever step is the last to happen, the mail is in one folder or in both. If it is in both, the
next try leaves out the COPY. A plain EXPUNGE or a CLOSE is never sent, since it would also destroy
what other clients have marked as deleted.
"""

import re

from spamnb.accounts.account import Folder
from spamnb.accounts.imap.address import key_of
from spamnb.accounts.imap.connection import Connection, Reply, uid_set, uids_in
from spamnb.accounts.imap.folders import ServerFolder
from spamnb.accounts.imap.listing import Listing
from spamnb.errors import InputOutputError, UsageError


class NothingMovedError(InputOutputError):
    """The server has refused, and all is as it was."""


def has_move(connection: Connection) -> bool:
    return b"MOVE" in connection.capabilities


def check_can_move(connection: Connection) -> None:
    if not has_move(connection) and b"UIDPLUS" not in connection.capabilities:
        raise UsageError(
            f"{connection.host} has neither MOVE nor UIDPLUS, so moving a mail could destroy"
            " others; mirror the account with a tool such as mbsync, and sort the Maildir"
        )


def check_can_remove(opened: Reply, folder: Folder) -> None:
    is_kept = all(b"\\deleted" in flags.lower() for flags in opened.code(b"PERMANENTFLAGS"))
    if not opened.is_ok or opened.code(b"READ-ONLY") or not is_kept:
        raise NothingMovedError(
            f"{folder.address} is read-only ({opened.words}); check your rights on the server"
        )


def flags_of(uids: list[int]) -> bytes:
    return b"UID FETCH %b (FLAGS)" % uid_set(uids)


def move(
    connection: Connection, listing: Listing, uids: list[int], target: ServerFolder
) -> dict[int, str]:
    """What each mail that was moved is now called."""
    if not uids:
        return {}
    verb = b"MOVE" if has_move(connection) else b"COPY"
    (done,) = connection.ask(b"UID %b %b %b" % (verb, uid_set(uids), target.quoted))
    new_keys = dict(pair for code in done.code(b"COPYUID") for pair in keys_in(code))
    copied = [uid for uid in uids if uid in new_keys or (done.is_ok and not new_keys)]
    if copied and done.is_ok and not has_move(connection):
        done = remove(connection, copied)
    check_left(connection, listing, uids, bool(copied), done, target)
    return {
        uid: f"{target.address}:{new_keys[uid].decode()}" if new_keys else target.address
        for uid in copied
    }


def finish(connection: Connection, listing: Listing, uids: list[int], target: ServerFolder) -> None:
    """The rest of a move, for mail whose copy is in the target already."""
    if uids:
        check_left(connection, listing, uids, True, remove(connection, uids), target)


def remove(connection: Connection, uids: list[int]) -> Reply:
    (marked,) = connection.ask(b"UID STORE %b +FLAGS.SILENT (\\Deleted)" % uid_set(uids))
    connection.ask(b"UID EXPUNGE %b" % uid_set(uids))
    return marked


def check_left(
    connection: Connection,
    listing: Listing,
    uids: list[int],
    has_copied: bool,
    done: Reply,
    target: ServerFolder,
) -> None:
    """A move can fail halfway, and an OK does not prove that the mail has left."""
    (flags,) = connection.ask(flags_of(uids))
    still_there = dict(listing.entries_in(flags))
    stayed = [uid for uid in uids if still_there.get(uid) or not flags.is_ok]
    if not has_copied and stayed == uids:
        raise NothingMovedError(refusal(done, target))
    if stayed or not done.is_ok:  # the caller's promises stay, for whatever did arrive
        raise InputOutputError(refusal(done, target))
    for uid in set(uids) - still_there.keys():
        listing.mails.pop(uid, None)


def keys_in(copyuid: bytes) -> list[tuple[int, bytes]]:
    """`7 4:5 20:21` says that 4 and 5 became 20 and 21, in a folder whose UIDVALIDITY is 7."""
    validity, old, new = copyuid.split()
    keys = [key_of(int(validity), uid) for uid in uids_in(new)]
    return list(zip(uids_in(old), keys, strict=False))


def refusal(reply: Reply, target: ServerFolder) -> str:
    if re.search(r"(?i)quota", reply.words):
        return (
            f"mail could not be moved to {target.name}, since the account is over its quota"
            f" ({reply.words}); delete some mail, and empty the trash"
        )
    return (
        f"the server did not move all the mail to {target.name} ({reply.words});"
        " check that a mail program can move mail there"
    )
