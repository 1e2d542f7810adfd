"""Where a piped mail lies now. A lesson holds until the mail moves, and a pipe names no folder."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from spamnb.accounts import memory
from spamnb.accounts.account import Entry
from spamnb.accounts.folders import SIDES
from spamnb.accounts.maildir import entries_in
from spamnb.errors import SpamnbError
from spamnb.sources.reader import Reader
from spamnb.store.database import Store, open_store
from spamnb.text.reading import identified

MOST_READ = 200  # of the files that are new since the last look, since the user is waiting
SEARCH_SECONDS, PATIENCE_SECONDS = 0.5, 0.2


def folder_of(model: str, identity: bytes) -> str:
    """Among the Maildirs that the store knows. Empty if it is in none, or the store is busy."""
    with suppress(SpamnbError, OSError), open_store(model) as store:
        with store.reading(PATIENCE_SECONDS):
            folders = memory.known_folders(store)
            remembered = memory.places_of(store, identity)
        for folder, key in remembered:
            if os.path.isabs(folder) and any(entry.key == key for entry in entries_in(folder)):
                return folder
        local = [
            own for own, known in folders.items() if known.role in SIDES and os.path.isdir(own)
        ]
        reader = Reader(fail=lambda _: None)
        for folder, entry in islice(new_files(store, local), MOST_READ):
            for message in reader.file(entry.source, None, is_named=False):
                if identified(message, unwrap=True).identity == identity:
                    return folder
    return ""


def new_files(store: Store, folders: list[str]) -> Iterator[tuple[str, Entry]]:
    """Those that no look has read, from the folder that changed last."""
    deadline = time.monotonic() + SEARCH_SECONDS
    for folder in sorted(folders, key=last_change, reverse=True):
        if time.monotonic() > deadline:
            return
        with store.reading(PATIENCE_SECONDS):
            known = memory.keys_read_in(store, folder)
        yield from ((folder, own) for own in reversed(entries_in(folder)) if own.key not in known)


def last_change(folder: str) -> float:
    inside = [os.path.join(folder, name) for name in ("cur", "new")]
    return max((os.path.getmtime(path) for path in inside if os.path.isdir(path)), default=0)
