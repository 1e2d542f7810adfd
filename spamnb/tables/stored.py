"""Tables in the training store. Each counts whole, and lasts while some file still gives it.

A table is known by a digest of its contents. The rows of a table of texts are ordinary lessons,
whose identities hold that digest. A table of features is stored as one piece. All of these run
inside the caller's transaction.
"""

import json
import os
from collections import Counter

import numpy as np

from spamnb.errors import DataError
from spamnb.store import lessons
from spamnb.store.database import Store
from spamnb.tables.columns import FeatureTable, joined
from spamnb.tables.header import key_of
from spamnb.tables.packing import unpack_table

# A row's identity is that of its text, then its table's digest, then its number.
DIGEST_AT, DIGEST_BYTES = 16, 8


def row_identity(text_identity: bytes, digest: bytes, number: int) -> bytes:
    return text_identity + digest + number.to_bytes(4)


def file_key(path: str, digest: bytes = b"") -> bytes:
    """A pipe is never the same file twice."""
    is_file = path != "-" and os.path.isfile(path) and not path.startswith("/dev/")
    return os.fsencode(os.path.realpath(path)) if is_file else b"-" + digest


def digest_of(store: Store, file: bytes) -> bytes | None:
    row = store.execute("SELECT digest FROM table_files WHERE path = ?", [file]).fetchone()
    return row[0] if row else None


def assign(store: Store, file: bytes, digest: bytes) -> int:
    """Note what the file now gives. Returns how many rows went with what it gave before."""
    before = digest_of(store, file)
    if before == digest:
        return 0
    store.execute("REPLACE INTO table_files VALUES (?, ?)", [file, digest])
    is_used = store.execute("SELECT 1 FROM table_files WHERE digest = ?", [before]).fetchone()
    return drop(store, before) if before and not is_used else 0


def drop(store: Store, digest: bytes) -> int:
    """Returns the number of rows."""
    store.execute("DELETE FROM table_files WHERE digest = ?", [digest])
    query = f"SELECT id FROM lessons WHERE substr(identity, {DIGEST_AT + 1}, ?) = ?"
    ids = [id_ for (id_,) in store.execute(query, [DIGEST_BYTES, digest])]
    lessons.remove(store, ids)
    before = label_counts(store).total()
    if store.execute("DELETE FROM feature_tables WHERE digest = ?", [digest]).rowcount:
        store.mark_changed()
    return len(ids) + before - label_counts(store).total()


def add_features(store: Store, digest: bytes, counts: dict[str, int], record: bytes) -> bool:
    """Whether the table is new."""
    row = [digest, json.dumps(counts), record]
    is_new = store.execute("INSERT OR IGNORE INTO feature_tables VALUES (?, ?, ?)", row).rowcount
    if is_new:
        store.mark_changed()
    return bool(is_new)


def label_counts(store: Store) -> Counter[str]:
    """Of the tables of features."""
    rows = store.execute("SELECT labels FROM feature_tables")
    return sum((Counter(json.loads(labels)) for (labels,) in rows), Counter())


def feature_digests(store: Store) -> list[bytes]:
    return [digest for (digest,) in store.execute("SELECT digest FROM feature_tables")]


def all_features(store: Store) -> FeatureTable:
    """Every stored table of features as one, with the columns matched by name."""
    rows = store.execute("SELECT record FROM feature_tables ORDER BY digest")
    tables = [unpack_table(record) for (record,) in rows]
    if not tables:
        return FeatureTable({}, [], np.empty(0, np.int32))
    by_key = [{key_of(name): column for name, column in t.columns.items()} for t in tables]
    for table, columns in zip(tables, by_key, strict=True):
        if columns.keys() != by_key[0].keys():
            raise DataError(
                f"one table has the columns {', '.join(tables[0].columns)} and another has"
                f" {', '.join(table.columns)}; make them alike, or use another -m"
            )
    merged = {name: joined([own[key_of(name)] for own in by_key]) for name in tables[0].columns}
    names = sorted({name for table in tables for name in table.label_names})
    labels = [
        np.array(list(map(names.index, table.label_names)), np.int32)[table.labels]
        for table in tables
    ]
    return FeatureTable(merged, names, np.concatenate(labels))
