"""What recent runs did, for `undo` and for the track record. It holds no text of any mail.

All of these run inside the caller's transaction.
"""

import json
import time
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from spamnb.store.database import Store
from spamnb.store.lessons import Stored

KEPT_DAYS = 30
# The events of the track record.
SORTED, RESCUED, JUNKED = "sorted", "rescued", "junked"


class Run(NamedTuple):
    number: int
    moment: float
    command: str
    summary: str
    is_routine: bool  # it only scanned an account
    is_undone: bool
    details: dict[str, Any]  # what undoing it takes: "settings", "tables", "account"


def oldest_kept() -> float:
    return time.time() - KEPT_DAYS * 86400


def next_number(store: Store) -> int:
    return int(store.get("last run", 0)) + 1


def add(
    store: Store, command: str, summary: str, details: dict[str, Any], is_routine: bool = False
) -> None:
    """Record a run under `next_number`, and drop what has grown too old."""
    number = next_number(store)
    row = [number, time.time(), command, summary, is_routine, json.dumps(details)]
    store.execute("INSERT INTO runs VALUES (?, ?, ?, ?, ?, 0, ?)", row)
    store.set("last run", number)
    for table in ("runs", "events"):
        store.execute(f"DELETE FROM {table} WHERE moment < ?", [oldest_kept()])
    for table in ("replaced", "moves"):
        store.execute(f"DELETE FROM {table} WHERE run < (SELECT min(number) FROM runs)")


def set_summary(store: Store, number: int, summary: str) -> None:
    store.execute("UPDATE runs SET summary = ? WHERE number = ?", [summary, number])


def discard(store: Store, number: int) -> None:
    store.execute("DELETE FROM runs WHERE number = ?", [number])


def runs(store: Store) -> list[Run]:
    rows = store.execute("SELECT * FROM runs WHERE moment >= ? ORDER BY number", [oldest_kept()])
    return [Run._make([*row[:-1], json.loads(row[-1])]) for row in rows]


def keep_replaced(store: Store, run: int, lessons: Mapping[bytes, Stored]) -> None:
    """Note how these lessons stood before the run changed them."""
    rows = [(run, identity, *old.standing, old.run) for identity, old in lessons.items()]
    store.execute_many("REPLACE INTO replaced VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def add_events(store: Store, events: Iterable[tuple[bytes, str, float]], run: int = 0) -> None:
    """Each is a mail's identity, what happened to it, and when. A mail counts once for a kind."""
    oldest = oldest_kept()
    rows = [(identity, kind, moment, run) for identity, kind, moment in events if moment >= oldest]
    store.execute_many("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?)", rows)


def track_record(store: Store) -> dict[str, int]:
    query = "SELECT kind, count(*) FROM events WHERE moment >= ? GROUP BY kind"
    return dict.fromkeys((SORTED, RESCUED, JUNKED), 0) | dict(store.execute(query, [oldest_kept()]))
