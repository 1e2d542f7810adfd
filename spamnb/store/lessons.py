"""The lessons in the training store: each message that was learned, and its label.

All of these run inside the caller's transaction.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from spamnb.store.database import Store

# Where a lesson came from. What the user taught directly outranks what an account's folders say.
DIRECT, ACCOUNT = "direct", "account"
# What ends a hold: any move to another folder, or only a move into or out of junk. UNSEEN is the
# latter, for a mail that may have moved before it was taught. At the next look it becomes MOVED.
MOVED, CROSSED, UNSEEN = "moved", "crossed", "unseen"
KEYS_AT_ONCE = 500


class Standing(NamedTuple):
    """What is said of a message, as opposed to the message itself."""

    label: str
    origin: str
    is_correction: bool
    lay_in: int | None = None  # a checksum of the path of its folder, mbox or table


class Stored(NamedTuple):
    id: int
    standing: Standing
    run: int  # the one that last changed its standing
    source: str
    arrived: int | None
    rank: int  # of two copies of a message, the one with the lower rank is kept


class Hold(NamedTuple):
    """Keeps an account's folders from overruling the user, until the user moves the mail.

    A direct lesson is held even before it has one of these. accounts/holds.py has the whole story.
    """

    folder: str  # where the mail was; empty until an account shows it
    until: str
    label: str = ""  # after `undo`: it holds only against this label, which was taken back


def select(store: Store, query: str, column: str, keys: Collection[Any] | None) -> Iterator[Any]:
    """The rows that have one of these keys in the column, or with None all rows."""
    if keys is None:
        yield from store.execute(query)
        return
    if len(keys) > KEYS_AT_ONCE and not store.execute(f"{query} LIMIT 1").fetchone():
        return  # a first run would look up each of its messages in vain
    wanted = list(keys)
    for at in range(0, len(wanted), KEYS_AT_ONCE):
        some = wanted[at : at + KEYS_AT_ONCE]
        yield from store.execute(f"{query} WHERE {column} IN ({','.join('?' * len(some))})", some)


def stored(store: Store, identities: Collection[bytes]) -> dict[bytes, Stored]:
    columns = "identity, id, label, origin, is_correction, lay_in, run, source, arrived, rank"
    rows = select(store, f"SELECT {columns} FROM lessons", "identity", identities)
    return {
        identity: Stored(id_, Standing(*standing), run, os.fsdecode(source), arrived, rank)
        for identity, id_, *standing, run, source, arrived, rank in rows
    }


def standings(store: Store, identities: Collection[bytes] | None = None) -> dict[bytes, Standing]:
    query = "SELECT identity, label, origin, is_correction FROM lessons"
    shared: dict[Any, Standing] = {}  # there are only a few, and there may be very many lessons
    return {
        row[0]: shared.get(row[1:]) or shared.setdefault(row[1:], Standing(*row[1:]))
        for row in select(store, query, "identity", identities)
    }


def starting_with(store: Store, prefix: bytes) -> list[bytes]:
    """The identities that do."""
    query = "SELECT identity FROM lessons WHERE identity BETWEEN ? AND ?"
    return [identity for (identity,) in store.execute(query, [prefix, prefix + b"\xff" * 32])]


def next_id(store: Store) -> int:
    """No id is used twice, since a refit reads the store in several steps."""
    query = "SELECT coalesce(max(seq), 0) FROM main.sqlite_sequence WHERE name = 'lessons'"
    return int(store.execute(query).fetchone()[0]) + 1


def label_counts(store: Store) -> dict[str, int]:
    return dict(store.execute("SELECT label, count(*) FROM lessons GROUP BY label"))


def typical_arrival(store: Store, label: str) -> int | None:
    """The median."""
    query = "SELECT arrived FROM lessons WHERE label = ? AND arrived ORDER BY arrived"
    dates = store.execute(query, [label]).fetchall()
    return dates[len(dates) // 2][0] if dates else None


def records(store: Store, ids: Collection[int]) -> dict[int, bytes]:
    return dict(select(store, "SELECT id, record FROM contents", "id", ids))


def set_standings(store: Store, changed: Mapping[int, Standing], run: int) -> None:
    query = "UPDATE lessons SET label = ?, origin = ?, is_correction = ?, lay_in = ?, run = ?"
    store.execute_many(f"{query} WHERE id = ?", [(*own, run, id_) for id_, own in changed.items()])


def remove(store: Store, ids: Sequence[int]) -> None:
    rows = [[id_] for id_ in ids]
    its_identity = "(SELECT identity FROM lessons WHERE id = ?)"
    store.execute_many(f"DELETE FROM replaced WHERE identity = {its_identity}", rows)
    for table in ("lessons", "contents", "tokens"):
        store.execute_many(f"DELETE FROM {table} WHERE id = ?", rows)
    if ids:
        store.mark_changed()


def rename(store: Store, formers: Mapping[bytes, bytes]) -> None:
    """Give today's identities to mail that is stored under those of format 1."""
    old = stored(store, formers)
    pairs = [(identity, former) for former, identity in formers.items()]
    for table in ("lessons", "holds", "copies"):
        store.execute_many(f"UPDATE OR IGNORE {table} SET identity = ? WHERE identity = ?", pairs)
    # What is left was stored under both identities, and the later word holds.
    remove(store, [lesson.id for lesson in stored(store, old).values()])
    store.execute_many("DELETE FROM holds WHERE identity = ?", [[former] for former in formers])
    if old:
        store.mark_changed()


def holds(store: Store, identities: Collection[bytes] | None = None) -> dict[bytes, Hold]:
    rows = select(store, "SELECT identity, folder, until, label FROM holds", "identity", identities)
    return {identity: Hold(os.fsdecode(folder), *rest) for identity, folder, *rest in rows}


def set_holds(store: Store, changed: Mapping[bytes, Hold | None], run: int = 0) -> None:
    store.execute_many(
        "REPLACE INTO holds VALUES (?, ?, ?, ?, ?)",
        [(key, os.fsencode(own.folder), *own[1:], run) for key, own in changed.items() if own],
    )
    lifted = [[identity] for identity, hold in changed.items() if not hold]
    store.execute_many("DELETE FROM holds WHERE identity = ?", lifted)


def anchor_holds(store: Store, anchored: Mapping[bytes, Hold]) -> None:
    """Set their folders, and leave each to the run that made it."""
    store.execute_many(
        "INSERT INTO holds VALUES (?, ?, ?, ?, 0)"
        " ON CONFLICT (identity) DO UPDATE SET folder = excluded.folder, until = excluded.until",
        [(key, os.fsencode(hold.folder), *hold[1:]) for key, hold in anchored.items()],
    )


def release(store: Store, identities: Iterable[bytes]) -> None:
    """Hand these mails back to their account's folders."""
    for identity in identities:
        store.execute("DELETE FROM holds WHERE identity = ?", [identity])
        store.execute("UPDATE lessons SET origin = ? WHERE identity = ?", [ACCOUNT, identity])
