"""Find the copies that an interrupted move has left, on a server without MOVE.

A kill between COPY and EXPUNGE leaves a mail in both folders. Its copy is among the newest in the
target, and has the same date and bytes, so nothing needs to be remembered in order to find it.
"""

from collections.abc import Sequence
from hashlib import sha256
from typing import TYPE_CHECKING, cast

from spamnb.accounts.account import Entry, Folder
from spamnb.accounts.imap.address import uid_in
from spamnb.accounts.imap.listing import NEWEST
from spamnb.message import MAX_MESSAGE_BYTES

if TYPE_CHECKING:
    from spamnb.accounts.imap.account import Server


def copies_left_in(
    target: Folder, server: "Server", folder: Folder, entries: Sequence[Entry]
) -> dict[int, str]:
    """By the UID of each original that has one, what its copy is called."""
    newest = server.entries(target)[-len(entries) - NEWEST :]
    our_sizes, their_sizes = server.sizes_of(folder, entries), server.sizes_of(target, newest)
    # Only mail whose size is on both sides is downloaded. Mail that is cut short proves nothing.
    shared = (set(our_sizes.values()) & set(their_sizes.values())) - {MAX_MESSAGE_BYTES}
    ours = [own for own in entries if our_sizes.get(uid_in(own.key)) in shared]
    theirs = [own for own in newest if their_sizes.get(uid_in(own.key)) in shared]
    originals, copies = by_content(server, folder, ours), by_content(server, target, theirs)
    return {uid_in(originals[same].key): copies[same].source for same in originals.keys() & copies}


def by_content(
    server: "Server", folder: Folder, entries: Sequence[Entry]
) -> dict[tuple[float, bytes], Entry]:
    return {
        (own.dated, sha256(cast(bytes, own.message.data)).digest()): own.entry
        for own in server.fetch(folder, entries)
    }
