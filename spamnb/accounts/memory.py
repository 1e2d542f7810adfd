"""What the training store remembers of accounts: their folders, and each copy of a mail.

All of these run inside the caller's transaction.
"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from sys import intern
from typing import NamedTuple

from spamnb.accounts.account import Entry
from spamnb.accounts.rules import SORT, UNDO
from spamnb.store.database import Store

COLUMNS = (
    "key, appeared, gone_since, identity, trace, dated, mark, arrived, put_by, came_from,"
    " is_repeat, verdict"
)


@dataclass(slots=True, eq=False)
class Copy:
    folder: str
    key: bytes
    appeared: int  # the number of the look that first listed it
    gone_since: float | None = None
    # From reading it. Until then the identity is None.
    identity: bytes | None = None
    trace: int | None = None  # with `dated`, it tells one delivery from another; None if unknown
    dated: float = 0
    mark: str = ""
    arrived: int | None = None
    # Its history, as in rules.Facts.
    put_by: str = ""
    came_from: str = ""
    is_repeat: bool = False
    verdict: str = ""  # the last that `sort` gave it
    entry: Entry | None = None  # from this look's listing; it is not stored


class KnownFolder(NamedTuple):
    role: str = ""  # at the last `train`
    purpose: str = ""  # JUNK or UNSURE, if `sort` has taken it for that
    watched_from_look: int | None = None  # these two are set when `watch` first starts on it
    watched_from_time: float | None = None


def known_folders(store: Store) -> dict[str, KnownFolder]:
    rows = store.execute("SELECT * FROM folders")
    return {os.fsdecode(address): KnownFolder(*rest) for address, *rest in rows}


def save_folder(store: Store, address: str, folder: KnownFolder) -> None:
    store.execute("REPLACE INTO folders VALUES (?, ?, ?, ?, ?)", [os.fsencode(address), *folder])


def copies_in(store: Store, folder: str) -> Iterator[Copy]:
    query = f"SELECT {COLUMNS} FROM copies WHERE folder = ?"
    for row in store.execute(query, [os.fsencode(folder)]):
        copy = Copy(folder, *row)
        copy.mark, copy.put_by = intern(copy.mark), intern(copy.put_by)
        yield copy


def moved_by_spamnb(store: Store) -> Iterator[Copy]:
    """In any account."""
    query = f"SELECT folder, {COLUMNS} FROM copies WHERE put_by IN (?, ?)"
    for folder, *rest in store.execute(query, [SORT, UNDO]):
        yield Copy(os.fsdecode(folder), *rest)


def save_copies(store: Store, changed: Iterable[Copy], dropped: Iterable[Copy]) -> None:
    keys = [(os.fsencode(copy.folder), copy.key) for copy in dropped]
    store.execute_many("DELETE FROM copies WHERE folder = ? AND key = ?", keys)
    rows = (
        (
            *(os.fsencode(c.folder), c.key, c.appeared, c.gone_since),
            *(c.identity, c.trace, c.dated, c.mark, c.arrived),
            *(c.put_by, c.came_from, c.is_repeat, c.verdict),
        )
        for c in changed
    )
    store.execute_many(f"REPLACE INTO copies (folder, {COLUMNS}) VALUES (?{', ?' * 12})", rows)


def places_of(store: Store, identity: bytes) -> list[tuple[str, bytes]]:
    """The folder and the key of each copy that was there at the last look."""
    query = "SELECT folder, key FROM copies WHERE identity = ? AND gone_since IS NULL"
    return [(os.fsdecode(folder), key) for folder, key in store.execute(query, [identity])]


def keys_read_in(store: Store, folder: str) -> set[bytes]:
    query = "SELECT key FROM copies WHERE folder = ? AND identity IS NOT NULL"
    return {key for (key,) in store.execute(query, [os.fsencode(folder)])}
