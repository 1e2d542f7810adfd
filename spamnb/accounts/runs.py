"""Record what `sort` or `watch` does to an account as a run, which `undo` can take back."""

import os
import time
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from spamnb.accounts.look import Look
from spamnb.accounts.memory import Copy
from spamnb.accounts.moving import move_copies
from spamnb.accounts.rules import SORT
from spamnb.message import HAM
from spamnb.printable import listed
from spamnb.store import history
from spamnb.store.database import Store


class Move(NamedTuple):
    identity: bytes
    source: str
    target: str
    look: int  # the number of the look that made it


def moves_of(store: Store, run: int) -> list[Move]:
    rows = store.execute("SELECT identity, source, target, look FROM moves WHERE run = ?", [run])
    return [Move(key, os.fsdecode(old), os.fsdecode(new), look) for key, old, new, look in rows]


def move_as_a_run(
    look: Look, targets: Mapping[Copy, str], spam: Collection[Copy], command: str
) -> dict[Copy, str]:
    """What each copy that was moved is now called. Those in `spam` count for the track record."""
    store, run = look.store, 0

    def begin_run(_: Store) -> None:
        nonlocal run
        run = history.next_number(store)
        history.add(store, command, "was interrupted while moving mail", details_of(look))
        rows = [
            (run, copy.identity, os.fsencode(copy.folder), os.fsencode(target), look.number)
            for copy, target in targets.items()
        ]
        store.execute_many("INSERT INTO moves VALUES (?, ?, ?, ?, ?)", rows)

    moved = move_copies(look, targets, SORT, begin_run)
    # A copy that was delivered to another folder at the same time must not seem to come later.
    others = [own for own in look.folders if look.side_of(own) == HAM]
    look.list_folders(set(others) - set(targets.values()))
    with store.writing():
        look.save(store)
        if moved:
            ways = Counter(f"to {look.folders[targets[copy]].name}" for copy in moved)
            history.set_summary(store, run, f"moved {listed(ways)}")
            junked = [copy.identity or b"" for copy in moved if copy in spam]
            history.add_events(store, [(own, history.SORTED, time.time()) for own in junked], run)
        elif look.claimed:
            history.set_summary(store, run, what_was_claimed(look))
        else:
            history.discard(store, run)
    look.mark_saved()
    return moved


def save_without_moves(look: Look, command: str) -> None:
    """It is a run only if it took a folder for a purpose."""
    if not look.has_news:
        return
    with look.store.writing():
        look.save(look.store)
        if look.claimed:
            history.add(look.store, command, what_was_claimed(look), details_of(look))
    look.mark_saved()


def what_was_claimed(look: Look) -> str:
    taken = [f"{look.folders[own].name} for {look.role_of(own)}" for own in look.claimed]
    return f"took {' and '.join(taken)} mail"


def details_of(look: Look) -> dict[str, Any]:
    return {"account": look.account.address, "claimed": look.claimed}
