"""The training store: what was learned, and under which label. The model is derived from it."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from typing import Any, NamedTuple

from spamnb.bayes.settings import Settings
from spamnb.errors import DataError
from spamnb.store.database import check_format, set_up
from spamnb.store.paths import store_path

DIRECT = "direct"  # the origin of what the user taught; others are "maildir" and "table"


class Record(NamedTuple):
    """One message, ready for the store."""

    identity: bytes
    label: str
    source: str
    arrived: int | None
    content: bytes
    header_size: int
    tokens: bytes


class Known(NamedTuple):
    id: int
    label: str
    origin: str
    header_size: int


class TrainingStore:
    def __init__(self, connection: sqlite3.Connection, model: str, expected_id: str | None) -> None:
        """`expected_id` is what the model file says that its store is."""
        self.connection, self.execute = connection, connection.execute
        self.model, self.expected_id = model, expected_id

    @contextmanager
    def transaction(self, writes: bool = True, commits: bool = True) -> Iterator[None]:
        """All or nothing. Writers wait here for each other."""
        self.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
        try:
            if not check_format(self.connection, self.model):
                set_up(self.connection)
                self.set("id", os.urandom(8).hex())
            if self.expected_id not in (None, self.get("id")):
                raise not_its_store(self.model)
            yield
            if writes and commits:
                self.execute("COMMIT")
        finally:
            self.connection.rollback()

    def get(self, key: str, default: Any = None) -> Any:
        row = self.execute("SELECT value FROM meta WHERE key = ?", [key]).fetchone()
        return row[0] if row else default

    def set(self, key: str, value: str | int) -> None:
        self.execute("REPLACE INTO meta VALUES (?, ?)", [key, value])

    def mark_changed(self) -> None:
        """Random, not counted, so that a store from a backup cannot pass for today's."""
        self.set("revision", int.from_bytes(os.urandom(7)))

    @property
    def revision(self) -> int:
        return int(self.get("revision", 0))

    @property
    def settings(self) -> Settings:
        return Settings(**json.loads(self.get("settings", "{}")))

    def save_settings(self, settings: Settings) -> None:
        if settings != self.settings:
            self.set("settings", json.dumps(settings._asdict()))
            self.mark_changed()

    def keep_tokens_of(self, tokenizer: str) -> None:
        """Empty the cache of tokens if another tokenizer filled it."""
        if self.get("tokenizer") != tokenizer:
            self.execute("DELETE FROM tokens")
            self.set("tokenizer", tokenizer)
            self.mark_changed()

    def label_counts(self) -> dict[str, int]:
        return dict(self.execute("SELECT label, count(*) FROM messages GROUP BY label"))

    def typical_arrival(self, label: str) -> int | None:
        """The median."""
        query = "SELECT arrived FROM messages WHERE label = ? AND arrived ORDER BY arrived"
        dates = self.execute(query, [label]).fetchall()
        return dates[len(dates) // 2][0] if dates else None

    def identities(self) -> Set[bytes]:
        return {identity for (identity,) in self.execute("SELECT identity FROM messages")}

    def known(self, identities: Sequence[bytes]) -> dict[bytes, Known]:
        query = "SELECT identity, id, label, origin, header_size FROM messages WHERE identity IN"
        rows = self.execute(f"{query} ({','.join('?' * len(identities))})", identities)
        return {row[0]: Known(*row[1:]) for row in rows}

    def add(self, records: Sequence[Record], origin: str) -> None:
        if not records:
            return
        (last,) = self.execute("SELECT coalesce(max(id), 0) FROM messages").fetchone()
        numbered = list(enumerate(records, last + 1))
        self.connection.executemany(
            "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                (row, r.identity, r.label, origin, os.fsencode(r.source), r.arrived, r.header_size)
                for row, r in numbered
            ],
        )
        contents = [(row, record.content) for row, record in numbered]
        self.connection.executemany("INSERT INTO contents VALUES (?, ?)", contents)
        self.cache_tokens([(row, record.tokens) for row, record in numbered])
        self.mark_changed()

    def keep_barer_copy(self, known: Known, record: Record) -> None:
        """Of two copies, keep the one with fewer added headers, whichever came first."""
        if record.header_size > known.header_size:
            return
        if record.header_size == known.header_size and record.tokens >= self.tokens_of(known.id):
            return
        self.execute(
            "UPDATE messages SET header_size = ?, arrived = ? WHERE id = ?",
            [record.header_size, record.arrived, known.id],
        )
        self.execute("REPLACE INTO contents VALUES (?, ?)", [known.id, record.content])
        self.cache_tokens([(known.id, record.tokens)])
        self.mark_changed()

    def relabel(self, known: Known, label: str, origin: str) -> None:
        if (label, origin) != (known.label, known.origin):
            query = "UPDATE messages SET label = ?, origin = ? WHERE id = ?"
            self.execute(query, [label, origin, known.id])
        if label != known.label:
            self.mark_changed()

    def remove(self, ids: Sequence[int]) -> None:
        for table in ("messages", "contents", "tokens"):
            self.connection.executemany(f"DELETE FROM {table} WHERE id = ?", [[row] for row in ids])
        if ids:
            self.mark_changed()

    def forget(self, identities: Iterable[bytes]) -> None:
        """Remember the wish, so that the next `--maildir` run does not learn the mail again."""
        rows = [[identity] for identity in identities]
        self.connection.executemany("REPLACE INTO forgotten VALUES (?)", rows)

    def cache_tokens(self, rows: Iterable[tuple[int, bytes]]) -> None:
        self.connection.executemany("REPLACE INTO tokens VALUES (?, ?)", rows)

    def tokens_of(self, row: int) -> bytes:
        found = self.execute("SELECT hashes FROM tokens WHERE id = ?", [row]).fetchone()
        return bytes(found[0]) if found else b""

    def content_of(self, row: int) -> bytes | None:
        found = self.execute("SELECT record FROM contents WHERE id = ?", [row]).fetchone()
        return found[0] if found else None

    def without_tokens(self) -> list[int]:
        query = "SELECT id FROM messages WHERE id NOT IN (SELECT id FROM tokens)"
        return [row for (row,) in self.execute(query)]

    def in_fitting_order(self, columns: str) -> sqlite3.Cursor:
        """By identity: sums of floats then come out the same whatever the order of learning."""
        return self.execute(f"SELECT {columns} FROM messages ORDER BY identity")

    def all_tokens(self) -> Iterator[tuple[int, bytes]]:
        """With each message's id, in the order that is quickest to read."""
        return self.execute("SELECT id, hashes FROM tokens")


def not_its_store(model: str) -> DataError:
    return DataError(
        f"the training store of {model} is missing, and a refit would wipe the model;"
        f" put its own {store_path(model)} back, or start a new model with -m"
    )
