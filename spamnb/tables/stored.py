"""Tables in the training store. Each counts whole, and lasts while some file still gives it."""

import json
import os
from collections import Counter

from spamnb.store.training import TrainingStore
from spamnb.tables.columns import FeatureTable
from spamnb.tables.packing import pack_table, unpack_table

ORIGIN = "table"
# A row's identity is that of its text, then its table's digest, then its number.
DIGEST_AT, DIGEST_BYTES = 16, 8


def row_identity(text_identity: bytes, digest: bytes, number: int) -> bytes:
    return text_identity + digest + number.to_bytes(4)


class Tables:
    def __init__(self, store: TrainingStore) -> None:
        self.store, self.execute = store, store.execute

    def assign(self, path: str, digest: bytes) -> int:
        """Note what the file now gives. Returns how many rows went with what it gave before."""
        before = self.digest_of(path)
        self.execute("REPLACE INTO table_files VALUES (?, ?)", [key_of(path, digest), digest])
        is_used = self.execute("SELECT 1 FROM table_files WHERE digest = ?", [before]).fetchone()
        return self.drop(before) if before and not is_used else 0

    def digest_of(self, path: str) -> bytes | None:
        query = "SELECT digest FROM table_files WHERE path = ?"
        row = self.execute(query, [key_of(path, b"")]).fetchone()
        return row[0] if row else None

    def drop(self, digest: bytes) -> int:
        """Returns the number of rows."""
        self.execute("DELETE FROM table_files WHERE digest = ?", [digest])
        query = f"SELECT id FROM messages WHERE substr(identity, {DIGEST_AT + 1}, ?) = ?"
        ids = [row for (row,) in self.execute(query, [DIGEST_BYTES, digest])]
        self.store.remove(ids)
        before = self.label_counts().total()
        if self.execute("DELETE FROM feature_tables WHERE digest = ?", [digest]).rowcount:
            self.store.mark_changed()
        return len(ids) + before - self.label_counts().total()

    def put_features(self, digest: bytes, table: FeatureTable) -> bool:
        """Whether it is new."""
        if self.execute("SELECT 1 FROM feature_tables WHERE digest = ?", [digest]).fetchone():
            return False
        row = [digest, json.dumps(table.label_counts()), pack_table(table)]
        self.execute("INSERT INTO feature_tables VALUES (?, ?, ?)", row)
        self.store.mark_changed()
        return True

    def label_counts(self) -> Counter[str]:
        rows = self.execute("SELECT labels FROM feature_tables")
        return sum((Counter(json.loads(labels)) for (labels,) in rows), Counter())

    def digests(self) -> list[bytes]:
        return [digest for (digest,) in self.execute("SELECT digest FROM feature_tables")]

    def features(self) -> list[FeatureTable]:
        rows = self.execute("SELECT record FROM feature_tables ORDER BY digest")
        return [unpack_table(record) for (record,) in rows]


def key_of(path: str, digest: bytes) -> bytes:
    """A pipe is never the same file twice."""
    is_file = path != "-" and os.path.isfile(path) and not path.startswith("/dev/")
    return os.fsencode(os.path.realpath(path)) if is_file else b"-" + digest
