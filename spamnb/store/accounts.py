"""What the training store remembers of a Maildir account: its files, and where each mail was."""

import os
import time
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from spamnb.store.training import DIRECT, TrainingStore

ORIGIN = "maildir"
IS_BELOW_ROOT = "substr(CAST(folder || '/' AS BLOB), 1, length(?1)) = ?1"


class Glance(NamedTuple):
    """What one reading of a file gave, so that it need not be read again."""

    identity: bytes
    marked: bool  # spamnb's own header calls it spam
    arrived: int | None


class Place(NamedTuple):
    folders: frozenset[str] = frozenset()  # real paths, so that any root above sees them
    sorted_to: str = ""  # where `sort` moved it, once and for all
    gone_since: float | None = None


class AccountMemory:
    def __init__(self, store: TrainingStore, account: str) -> None:
        self.execute, self.execute_many = store.execute, store.connection.executemany
        self.account = os.fsencode(os.path.realpath(account))
        self.root = os.path.join(self.account, b"")

    def glances(self) -> dict[bytes, Glance]:
        query = "SELECT name, identity, marked, arrived FROM maildir_files WHERE account = ?"
        return {row[0]: Glance(*row[1:]) for row in self.execute(query, [self.account])}

    def update_glances(self, new: dict[bytes, Glance], gone: Iterable[bytes]) -> None:
        rows = [(self.account, name, *glance) for name, glance in new.items()]
        self.execute_many("REPLACE INTO maildir_files VALUES (?, ?, ?, ?, ?)", rows)
        query = "DELETE FROM maildir_files WHERE account = ? AND name = ?"
        self.execute_many(query, [(self.account, name) for name in gone])

    def places(self) -> dict[bytes, Place]:
        query = f"SELECT identity, folder, sorted_to, gone_since FROM places WHERE {IS_BELOW_ROOT}"
        alone = cache(lambda folder: frozenset([os.fsdecode(folder)]))
        found: dict[bytes, Place] = {}
        for identity, folder, moved, gone in self.execute(query, [self.root]):
            place = Place(alone(folder), os.fsdecode(moved), gone)
            if other := found.get(identity):
                place = Place(
                    place.folders | other.folders, place.sorted_to or other.sorted_to, gone
                )
            found[identity] = place
        return found

    def update_places(self, new: dict[bytes, Place], gone: Iterable[bytes] = ()) -> None:
        query = f"DELETE FROM places WHERE identity = ?2 AND {IS_BELOW_ROOT}"
        self.execute_many(query, [(self.root, identity) for identity in (*new, *gone)])
        rows = [
            (identity, os.fsencode(folder), os.fsencode(place.sorted_to), place.gone_since)
            for identity, place in new.items()
            for folder in sorted(place.folders)
        ]
        self.execute_many("INSERT INTO places VALUES (?, ?, ?, ?)", rows)


def lessons(store: TrainingStore) -> dict[bytes, tuple[str | None, str]]:
    """Each mail's label and origin. One that the user forgot has no label."""
    found: dict[bytes, tuple[str | None, str]] = {
        identity: (None, DIRECT) for (identity,) in store.execute("SELECT identity FROM forgotten")
    }
    rows = store.execute("SELECT identity, label, origin FROM messages")
    return found | {identity: (label, origin) for identity, label, origin in rows}


def release(store: TrainingStore, identity: bytes) -> None:
    """End the hold that the user's direct word had on a mail."""
    store.execute("DELETE FROM forgotten WHERE identity = ?", [identity])
    store.execute("DELETE FROM taught_in WHERE identity = ?", [identity])
    store.execute("UPDATE messages SET origin = ? WHERE identity = ?", [ORIGIN, identity])


def note_folder(store: TrainingStore, identity: bytes, folder: str) -> None:
    """`folder` is empty for a mail that came through a pipe."""
    row = [identity, os.fsencode(folder), time.time()]
    store.execute("REPLACE INTO taught_in VALUES (?, ?, ?)", row)


def taught_in(store: TrainingStore) -> dict[bytes, tuple[str, float]]:
    """The Maildir folder that a mail was in when the user taught or forgot it, and the time."""
    rows = store.execute("SELECT identity, folder, moment FROM taught_in")
    return {identity: (os.fsdecode(folder), moment) for identity, folder, moment in rows}


def note_sort_target(store: TrainingStore, folder: str) -> None:
    store.execute("INSERT OR IGNORE INTO sort_targets VALUES (?)", [os.fsencode(folder)])


def sort_targets(store: TrainingStore) -> set[str]:
    return {os.fsdecode(folder) for (folder,) in store.execute("SELECT folder FROM sort_targets")}
